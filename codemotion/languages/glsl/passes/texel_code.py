"""Writes functions of texels as GLSL, with their author's variables and helpers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from textwrap import indent

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Type, Uniform, Values, walk
from codemotion.ir.whole_numbers import TRUTHS
from codemotion.languages.glsl.passes.author_names import AuthorNames, Helper, HelperCall
from codemotion.languages.glsl.rewriting.expression_printer import (
    CHOICE,
    OPERATIONS,
    NamedLane,
    Printer,
    TermBuilder,
    VectorTerm,
)
from codemotion.languages.glsl.rewriting.new_variables import FreshNames

_TESTS = {
    (ops.LESS, False): "lessThan",
    (ops.EQUAL, False): "equal",
    (ops.EQUAL, True): "notEqual",
}


class _Terms(TermBuilder):
    """It also knows the functions that work on texels take: `step`, `length` and vector tests."""

    constant_name: Callable[[Values, VectorTerm], str | None]

    def truth(self, value: Node) -> VectorTerm:
        return self._as_bool(value)

    def _vector(self, values: Values) -> VectorTerm:
        term = super()._vector(values)
        name = self.constant_name(values, term)
        return VectorTerm(name, (), len(values)) if name else term

    def _lanewise(self, values: Values) -> VectorTerm | None:
        size, inner = len(values), values[0].args[:1]
        is_length = size == 1 and values[0].op is ops.ROOT and inner[0].op is ops.DOT
        if is_length and inner[0].args[::2] == inner[0].args[1::2]:
            return VectorTerm("length({})", [(self.of(inner[0].args[::2]), CHOICE)], 1)
        is_negated = all(value.op is ops.NOT for value in values)
        tests = [value.args[0] for value in values] if is_negated else values
        op = tests[0].op
        is_step = op is ops.AT_LEAST and not is_negated
        if (
            size == 1
            or any(t.op is not op for t in tests)
            or not (is_step or (op, is_negated) in _TESTS)
        ):
            return super()._lanewise(values)
        parts = [(self.of(tuple(each.args[n] for each in tests)), CHOICE) for n in (0, 1)]
        if is_step:
            return VectorTerm("step({}, {})", parts[::-1], size)
        return VectorTerm(f"vec{size}({_TESTS[op, is_negated]}({{}}, {{}}))", parts, size)


class TexelFile:
    """What the functions of one file share. `leaves` says how they read uniforms and varyings."""

    def __init__(
        self, graph: Graph, leaves: Mapping[Node, NamedLane], taken: Iterable[str]
    ) -> None:
        self.graph, self.leaves = graph, leaves
        self.names = FreshNames(frozenset({*taken, "main"}))
        self.definitions: list[str] = []  # of helpers, callees first
        self._defined: dict[Helper, str] = {}

    def can_define(self, helper: Helper) -> bool:
        known = {*self.leaves, *(lane for _, lanes in helper.parameters for lane in lanes)}
        parts = walk(helper.result)
        return all(n.op in OPERATIONS or n.op is ops.CONSTANT or n in known for n in parts)

    def name_of(self, helper: Helper) -> str:
        if helper not in self._defined:
            name = self._defined[helper] = self.names.like(helper.name)
            code = TexelCode(self, self.names.copy())
            parameters = [code.take(wanted, lanes) for wanted, lanes in helper.parameters]
            code.compute(helper.result, helper.names)
            result = code.expression(helper.result, helper.type == "bool")
            body = indent("\n".join([*code.lines, f"return {result};"]), "    ")
            self.definitions.append(
                f"{helper.type} {name}({', '.join(parameters)})\n{{\n{body}\n}}"
            )
        return self._defined[helper]


class TexelCode:
    """The body of one function. `lines` grows with each call."""

    def __init__(self, file: TexelFile, names: FreshNames | None = None) -> None:
        self.lines: list[str] = []
        self._file, self._graph, self._names = file, file.graph, names or file.names
        self._lanes = dict(file.leaves)
        self._held: dict[Node, Node] = {}  # each value that has a spelling of its own, as a leaf
        self._terms = _Terms(file.graph, self._lanes.__getitem__)
        self._terms.constant_name = self._constant_name
        self._constants: dict[Values, str] = {}

    def take(self, wanted: str, lanes: Values) -> str:
        """Declares a parameter."""
        self._hold(lanes, name := self._names.like(wanted))
        return f"{f'vec{len(lanes)}' if lanes[1:] else 'float'} {name}"

    def read_texels(
        self, results: Values, names: AuthorNames, spelled: Callable[[int, int], str]
    ) -> None:
        """`spelled` gives the text of the `vec4` of the neighbour at an offset."""
        taps = {node.args: node for node in walk(results) if node.op is ops.SAMPLE}
        named = {
            values[0].args: name
            for name, values in reversed(names.variables)
            if all(each.op is ops.SAMPLE and each.args == values[0].args for each in values)
        }
        for at in sorted(taps, key=lambda each: [n.data.value for n in reversed(each)]):
            name = self._names.like(named.get(at, "texel"))
            self.lines.append(f"vec4 {name} = {spelled(*(int(n.data.value) for n in at))};")
            channels = (taps[at].data._replace(channel=n) for n in range(4))
            self._hold(tuple(self._graph.node(ops.SAMPLE, at, each) for each in channels), name)

    def compute(self, results: Values, names: AuthorNames) -> None:
        """A statement for each of the author's variables that the results need."""
        if undefined := tuple(node for node in walk(results) if node.op is ops.UNDEFINED):
            self._hold(undefined, name := self._names.like("unset"))
            self.lines.append(f"float {name}; // as in the original")
        needed, calls = self._needed(results, names.calls)
        unnamed, variables = set(needed), {}
        for name, values in names.variables:
            if len(set(values)) > 1 and all(each.op is ops.CONSTANT for each in values):
                self._constants.setdefault(values, name)
            if lanes := tuple(dict.fromkeys(each for each in values if each in unnamed)):
                unnamed.difference_update(lanes)
                variables[max(lanes, key=hash)] = name, lanes
        for node in needed:
            if (call := calls.get(node)) and node not in self._held:
                arguments = ", ".join(map(self.expression, call.arguments))
                text = f"{self._file.name_of(call.helper)}({arguments})"
                self._hold(call.result, text, call.helper.type == "bool", replaces=False)
            if node in variables:
                self._declare(*variables[node])

    def expression(self, values: Values, is_truth: bool = False) -> str:
        values = self._graph.substitute(values, self._held.get)
        term = self._terms.truth(values[0]) if is_truth else self._terms.of(values)
        printer = Printer([term], lambda _: self._names.like("part"))
        text = printer.spell(term).text
        self.lines += (f"{type_} {name} = {value};" for type_, name, value in printer.locals)
        return re.sub(r"\* 0\.003921569\b", "/ 255.0", text)

    def _needed(
        self, results: Values, calls: Sequence[HelperCall]
    ) -> tuple[list[Node], dict[Node, HelperCall]]:
        """What this function computes, arguments first, and the part that it leaves to helpers."""
        givers: dict[Node, HelperCall] = {}
        for call in filter(self._can_call, calls):  # an outer call comes after those within it
            latest = max(lane.id for each in call.arguments for lane in each)
            givers |= {lane: call for lane in call.result if lane.id > latest}
        needed, pending = set[Node](), list(results)
        while pending:
            if not ((node := pending.pop()) in needed or node.is_leaf or node in self._held):
                needed.add(node)
                operands = givers[node].arguments if node in givers else [node.args]
                pending += (lane for each in operands for lane in each)
        return sorted(needed, key=hash), givers

    def _can_call(self, call: HelperCall) -> bool:
        parts = walk((lane for each in call.arguments for lane in each), self._held.__contains__)
        is_spelled = all(
            node.op in (*OPERATIONS, ops.CONSTANT) or node in self._held or node in self._lanes
            for node in parts
        )
        return is_spelled and self._file.can_define(call.helper)

    def _declare(self, wanted: str, lanes: Values) -> None:
        is_truth = len(lanes) == 1 and lanes[0].op in TRUTHS
        text, name = self.expression(lanes, is_truth), self._names.like(wanted)
        kind = "bool" if is_truth else f"vec{len(lanes)}" if lanes[1:] else "float"
        self.lines.append(f"{kind} {name} = {text};")
        self._hold(lanes, name, is_truth)

    def _constant_name(self, values: Values, term: VectorTerm) -> str | None:
        """A vector of literals that the author named is declared when it is first used."""
        if values not in self._constants:
            return None
        name = self._names.like(self._constants[values])
        self.lines.append(f"const {term.type} {name} = {term.form};")
        return name

    def _hold(
        self, lanes: Values, text: str, is_truth: bool = False, replaces: bool = True
    ) -> None:
        for number, node in enumerate(lanes):
            if node.op is not ops.CONSTANT and (replaces or node not in self._held):
                data = Uniform(f"held in {text}", number, bounded=False)
                leaf = self._graph.node(
                    ops.UNIFORM, (), data, Type.BOOLEAN if is_truth else Type.FLOAT
                )
                self._held[node] = leaf
                self._lanes[leaf] = NamedLane(text, len(lanes), number, not is_truth)
