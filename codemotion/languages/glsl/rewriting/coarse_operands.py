"""Tells where GLSL ES would compute the author's text less precisely than a carrier needs it.

An operation is as precise as its most precise operand. Moved locals are made precise, but uniforms,
varyings, constants and copied functions keep their qualifiers. The graph has one node for a value,
however precisely each text computes it. So a coarse text may stand in only for its like.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, cached_property

from codemotion.ir.graph import Node, walk
from codemotion.ir.sites import Site, Use, WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.regrouping_rules import slow_in, values_of
from codemotion.languages.glsl.lowering.trace import Computation, OperandRead
from codemotion.languages.glsl.rewriting.evaluations import Evaluation, general
from codemotion.languages.glsl.rewriting.slicing import expression_at
from codemotion.languages.glsl.tree import Place, Storage, Unit
from codemotion.languages.glsl.tree_queries import all_nodes, io_vectors, nodes_by_place
from codemotion.languages.glsl.types import Base, Precision
from codemotion.source import Span

_LABELS = ("operator", "name", "lanes", "number")  # what tells two nodes of one class apart


class CoarseOperands:
    def __init__(self, pair: LoweredPair) -> None:
        self._pair, self._unit = pair, pair.builds[0].fragment_unit
        self.names: set[str] = set()  # of vectors and variables that are coarse in some build
        self._functions: set[Span] = set()  # those that hold a float coarsely
        for build in (each for each in pair.builds if each.setting.es and each.vertex_unit):
            finest, unit = pair.finest_precision(build.fragment_unit), build.fragment_unit
            declared = (*_globals(unit), *_globals(build.vertex_unit or unit))
            self.names.update(n for n, own in declared if Precision.NONE < own < finest)
            self._functions.update(f.span for f in unit.functions if _holds_below(f, finest, unit))
        self._roundings = cache(self._coarse_roundings)

    def is_coarse(self, evaluation: Evaluation) -> bool:
        """Whether it has no precise operand. A parameter may be replaced by a coarse argument."""
        operands = list(_operands(expression_at(evaluation, self._unit))) if self.names else []
        coarse = (each.name in self.names or each.storage is Storage.PARAMETER for each in operands)
        return bool(operands) and all(coarse)

    def coarsens(self, evaluation: Evaluation, readers: Sequence[Site]) -> bool:
        """Whether the text rounds coarsely where that of a reader which it would serve does not.

        `1.0 / size` equals `1.0 / s` with a precise copy `s`, and the factor of `p / size` too.
        """
        if not (self.names or self._functions) or not (own := self._roundings(evaluation.place)):
            return False
        values = {node for each in self._readings[evaluation.place] for node in each.nodes}
        written = (site for site in readers if site.use is not Use.GATHERED)
        served = (site for site in written if not values.isdisjoint(walk(general(site.values))))
        return not self._made_by_regrouping(readers).isdisjoint(walk(values)) or any(
            not own <= self._roundings(self._pair.addresses[site].place) for site in served
        )

    def _coarse_roundings(self, place: Place) -> set[Hashable]:
        """The coarse operations and functions that go into the expression there."""
        found, seen = set[Hashable](), set[Computation | None]()
        pending = list(self._readings[place])
        while pending:
            for made in {each.producer for each in pending.pop().value} - seen:
                seen.add(made)
                if made:
                    pending += made.readings
                    found.update(f for f in self._functions if made.span.start in range(*f))
                    if made.kind is WorkKind.ARITHMETIC:
                        found |= self._operations[made.span]
        return found

    @cached_property
    def _readings(self) -> dict[Place | None, list[OperandRead]]:
        """A swizzle's count for its operand as well."""
        found, nodes = defaultdict(list), nodes_by_place(self._unit)
        for reading in self._pair.builds[0].trace.readings:
            found[reading.place].append(reading)
            if isinstance(node := nodes.get(reading.place), tree.Swizzle):
                found[node.operand.place].append(reading)
        return found

    @cached_property
    def _operations(self) -> dict[Span, set[Hashable]]:
        """The spelling of each coarse one. Those within a macro share its span."""
        found: dict[Span, set[Hashable]] = defaultdict(set)
        for node in all_nodes(self._unit):
            is_operation = isinstance(node, tree.Binary | tree.Builtin)
            coarse = (each.name in self.names for each in _operands(node))
            if is_operation and next(coarse, False) and all(coarse):
                found[node.span].add(tuple(map(_label, tree.descendants(node))))
        return found

    def _made_by_regrouping(self, readers: Sequence[Site]) -> set[Node]:
        made: set[Node] = set()
        for form in self._pair.regrouped.values():
            if new := [slow for slow, sites in form.sites.items() if sites[0] in readers]:
                made |= {*walk(values_of(new))} - {*walk(values_of(slow_in(form.found.old)))}
        return made


def _globals(unit: Unit) -> Iterator[tuple[str, Precision]]:
    for each in io_vectors(unit).values():
        yield from ((each.name, each.precision), (each.variable.name, each.precision))
    yield from ((v.name, v.precision) for v in unit.variables if "const" in v.qualifiers)


def _holds_below(function: tree.Function, finest: Precision, unit: Unit) -> bool:
    """The statements of `main` are not copied with their qualifiers."""
    if function is unit.main:
        return False
    nodes = tree.descendants(function.body)
    variables = (
        *function.parameters,
        *(n.variable for n in nodes if isinstance(n, tree.Declarator)),
    )
    held = [(function.returns, function.precision), *((v.type, v.precision) for v in variables)]
    return any(t.without_array.base is Base.FLOAT and Precision.NONE < p < finest for t, p in held)


def _operands(node: tree.Node) -> Iterator[tree.Variable]:
    """The variables that lend it their precision, which an index does not."""
    pending = [node]
    while pending:
        match node := pending.pop():
            case tree.Name(variable):
                yield variable
            case tree.Index(operand):
                pending.append(operand)
            case _:
                pending += tree.children(node)


def _label(node: tree.Node) -> Hashable:
    match node:
        case tree.Name(variable):
            return variable
        case tree.Literal(value):
            return value
    return type(node).__name__, *(getattr(node, field, None) for field in _LABELS)
