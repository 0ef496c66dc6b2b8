"""Deletes the branches and operands that constants have made idle.

The shader is run symbolically in each configuration. An `if` whose condition has one value in every
run gives way to that arm. An expression that always equals one of its operands gives way to that
operand, and one that is always the same number to that number:

    if (CURVATURE > 0.5) uv = warp(uv);           ->
    color = mix(color, glow(uv), GLOW);           ->    color = color;

A lane of a varying that the vertex shader always sets to zero is zero here too. Interpolation
would round any other number.

Arithmetic on constants alone is left for the driver to fold, so that the author's names stay.

A product with zero may count as zero. That is untrue of an infinite factor, but GLSL lets a
compiler assume the same as soon as the zero is a constant.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from functools import cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.operations import Operation
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.open_macro_values import OpenTextTracer
from codemotion.languages.glsl.lowering.trace import Value, nodes_of
from codemotion.languages.glsl.preprocessing.lexer import split_file, would_join
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.languages.glsl.tree import Expression, Storage, Unit, Variable, ordinary_span
from codemotion.languages.glsl.tree_queries import is_alike_in
from codemotion.languages.glsl.types import Base
from codemotion.source import Edit, Source, Span, Stage

_OPERATORS = tree.Unary | tree.Binary | tree.Conditional
_COMPUTED = tree.Binary | tree.Conditional | tree.Builtin | tree.Call

# What stands for a node: the text of one of its parts, and whether that needs parentheses; or new
# text, which is empty for a statement that can go.
Replacement = tuple[Span, bool] | str


Lanes = Set[tuple[str, int]]  # of varyings, by name


def zero_varyings(vertex_units: Iterable[Unit], drops_zero_products: bool) -> Lanes:
    return set.intersection(*(_Folder(u, drops_zero_products).zeros() for u in vertex_units))


def folding_edits(
    source: Source, units: Sequence[Unit], drops_zero_products: bool, zeros: Lanes
) -> list[Edit]:
    choices: dict[Span, list[Replacement]] = {}
    for unit in units:
        for span, offered in _Folder(unit, drops_zero_products, zeros).choices():
            choices[span] = [each for each in choices.get(span, offered) if each in offered]
    layout, edits = glsl_layout(source), list[Edit]()
    deleted: list[Span] = []
    for span in sorted(choices, key=lambda span: (span.start, -span.end)):
        if not choices[span] or any(span.start in range(*each) for each in deleted):
            continue
        own = _edits(source, span, choices[span][0])
        has_directives = any(split_file(source).directives_in(edit.span) for edit in own)
        has_switches = any(layout.has_switch(edit.span) for edit in own)
        if not (has_directives or has_switches) and is_alike_in(tree.Place(span), units):
            deleted += (edit.span for edit in own)
            if choices[span][0]:
                edits += own
            else:
                layout.delete(span, with_comments=True)
    return edits + layout.edits()


def _edits(source: Source, span: Span, replacement: Replacement) -> list[Edit]:
    """The text around a part is deleted, so that there can be further edits within the part."""
    if isinstance(replacement, str):
        edits = [Edit(span, replacement)]
    else:
        part, is_enclosed = replacement
        opening, closing = "()" if is_enclosed else ("", "")
        edits = [
            Edit(Span(span.start, part.start), opening),
            Edit(Span(part.end, span.end), closing),
        ]
    if would_join(source.text[span.start - 1], "x"):  # as in `return(a ? b : c)`
        edits[0] = edits[0]._replace(text=f" {edits[0].text}")
    return edits


class _ZeroAbsorbingGraph(Graph):
    def apply(self, op: Operation, *args: Node, fused: Hashable = None) -> Node:
        if op is ops.MULTIPLY and any(each.equals(0) for each in args):
            return self.constant(0)
        return super().apply(op, *args, fused=fused)


class _Folder(OpenTextTracer):
    def __init__(self, unit: Unit, drops_zero_products: bool, zeros: Lanes = frozenset()) -> None:
        graph = _ZeroAbsorbingGraph() if drops_zero_products else Graph()
        zeros = zeros if unit.stage is Stage.FRAGMENT else frozenset()
        super().__init__(graph, _unknowns(graph, zeros), unit.open_text)
        self._unit = unit
        self._seen: dict[tree.Node, set[Values]] = defaultdict(set)
        self._equal_operands: dict[tree.Node, list[Expression]] = {}
        self._operands: dict[Expression, Values] = {}  # of the expression that is being evaluated
        self.run(unit)

    def evaluate(self, expression: Expression) -> Value:
        siblings, self._operands = self._operands, {}
        value = super().evaluate(expression)
        nodes, operands, self._operands = nodes_of(value), self._operands, siblings
        siblings[expression] = nodes
        self._seen[expression].add(nodes)
        candidates = self._equal_operands.get(expression, operands)
        self._equal_operands[expression] = [e for e in candidates if operands.get(e) == nodes]
        return value

    def zeros(self) -> set[tuple[str, int]]:
        return {
            (variable.name, lane)
            for variable, value in self.trace.outputs.items()
            if _is_linked_by_name(variable)
            for lane, node in enumerate(nodes_of(value))
            if node.is_exact_constant and node.equals(0)
        }

    def choices(self) -> Iterator[tuple[Span, list[Replacement]]]:
        """What could stand for each piece of text that this configuration may run."""
        # Text that was not analysed may call a function with other arguments.
        is_open = any(each.name in self._text.words for each in self._unit.functions[:-1])
        for root in (*self._unit.declarations, *self._unit.functions):
            is_known = not is_open or root is self._unit.main
            for parent in tree.descendants(root):
                for node in tree.children(parent):
                    test = node.condition if isinstance(node, tree.If) else node
                    if (span := ordinary_span(node.place)) and (test in self._seen or not is_known):
                        yield span, list(self._replacements(node, parent)) if is_known else []

    def _replacements(self, node: tree.Node, parent: tree.Node) -> Iterator[Replacement]:
        if isinstance(node, tree.If):
            yield from self._taken_arm(node, parent)
        elif isinstance(node, _COMPUTED) and self._is_pure(node):
            if (number := self._constant(node)) and self._does_work(node):
                yield from _literal(number, node)
            operands = tree.children(node)
            for kept in self._equal_operands[node]:
                dropped = (each for each in operands if each is not kept)
                is_gain = isinstance(node, tree.Call) or any(map(self._does_work, dropped))
                span = ordinary_span(kept.place)
                if span and is_gain and kept in operands and kept.type == node.type:
                    is_operand = isinstance(parent, _OPERATORS | tree.Access)
                    yield span, is_operand and isinstance(kept, _OPERATORS)

    def _taken_arm(self, branch: tree.If, parent: tree.Node) -> Iterator[Replacement]:
        if not (test := self._constant(branch.condition)) or not self._is_pure(branch.condition):
            return
        arm = branch.otherwise if test[0].equals(0) else branch.then
        if arm is None:
            yield "" if isinstance(parent, tree.Block) else "{}"
        elif (span := ordinary_span(arm.place)) and not isinstance(arm, tree.Declaration):
            yield span, False

    def _constant(self, node: tree.Node) -> Values | None:
        only, *others = self._seen.get(node) or [()]
        return only if not others and all(each.is_exact_constant for each in only) else None

    def _is_pure(self, node: Expression) -> bool:
        is_open = any(isinstance(n, Expression) and n.is_open for n in tree.descendants(node))
        return not (is_open or self._effects.writes(node))

    def _does_work(self, node: tree.Node) -> bool:
        """Whether some part of it is not a constant, is interpolated, or is never run."""
        return any(
            part not in self._seen
            or (isinstance(part, tree.Name) and part.variable.storage is Storage.INPUT)
            or any(each.op is not ops.CONSTANT for value in self._seen[part] for each in value)
            for part in tree.descendants(node)
        )


def _is_linked_by_name(variable: Variable) -> bool:
    return bool(variable.span) and not variable.block and variable.location is None


def _unknowns(graph: Graph, zeros: Lanes) -> Callable[[Variable], Values]:
    @cache
    def initial(variable: Variable) -> Values:
        is_varying = variable.storage is Storage.INPUT and _is_linked_by_name(variable)
        return tuple(
            graph.constant(0)
            if is_varying and (variable.name, lane) in zeros
            else graph.node(ops.OPAQUE, data=(variable, lane))
            for lane in range(variable.type.size)
        )

    return initial


def _literal(value: Values, node: Expression) -> Iterator[str]:
    type_ = node.type
    if type_.base is Base.BOOL and not value[1:]:
        yield "false" if value[0].equals(0) else "true"
    elif type_.base is Base.FLOAT and not type_.is_matrix and all(v.equals(0) for v in value):
        yield f"{type_.name}(0.0)" if value[1:] else "0.0"
