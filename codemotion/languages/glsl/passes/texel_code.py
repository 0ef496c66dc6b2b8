"""Writes functions of texels as GLSL statements, under the names that their author gave them."""

import re
from collections.abc import Callable, Iterable, Mapping

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Type, Uniform, Values, walk
from codemotion.ir.pass_listing import Names
from codemotion.ir.whole_numbers import TRUTHS
from codemotion.languages.glsl.rewriting.expression_printer import (
    CHOICE,
    NamedLane,
    Printer,
    TermBuilder,
    VectorTerm,
)
from codemotion.languages.glsl.rewriting.new_variables import FreshNames

_TESTS = {(ops.LESS, False): "lessThan", (ops.EQUAL, False): "equal", (ops.EQUAL, True): "notEqual"}

NewName = Callable[[str], str]  # the name that is wanted, or one like it


def names_beside(taken: Iterable[str]) -> NewName:
    return FreshNames(frozenset({*taken, "main"})).like


class _Terms(TermBuilder):
    constant_name: Callable[[Values, VectorTerm], str | None]

    def _vector(self, values: Values) -> VectorTerm:
        term = super()._vector(values)
        name = self.constant_name(values, term)
        return VectorTerm(name, (), len(values)) if name else term

    def truth(self, value: Node) -> VectorTerm:
        return self._as_bool(value)

    def _lanewise(self, values: Values) -> VectorTerm | None:
        if len(values) > 1 and all(value.op is ops.AT_LEAST for value in values):
            parts = [(self.of(tuple(v.args[n] for v in values)), CHOICE) for n in (1, 0)]
            return VectorTerm("step({}, {})", parts, len(values))
        is_negated = all(value.op is ops.NOT for value in values)
        tests = [value.args[0] for value in values] if is_negated else values
        test = _TESTS.get((tests[0].op, is_negated))
        if test and len(values) > 1 and len({each.op for each in tests}) == 1:
            parts = [(self.of(tuple(each.args[n] for each in tests)), CHOICE) for n in (0, 1)]
            return VectorTerm(f"vec{len(values)}({test}({{}}, {{}}))", parts, len(values))
        return super()._lanewise(values)


class TexelCode:
    """`lines` grows with each call. `leaves` says how the shader reads uniforms and varyings."""

    def __init__(self, graph: Graph, leaves: Mapping[Node, NamedLane], namer: NewName) -> None:
        self.lines: list[str] = []
        self._graph, self._namer = graph, namer
        self._lanes = dict(leaves)
        self._held: dict[Node, Node] = {}  # each value that a variable holds, as a leaf
        self._terms = _Terms(graph, self._lanes.__getitem__)
        self._terms.constant_name = self._constant_name
        self._constants: dict[Values, str] = {}

    def read_texels(
        self, results: Values, names: Names, spelled: Callable[[int, int], str]
    ) -> None:
        """`spelled` gives the text of the `vec4` of the neighbour at an offset."""
        taps: dict[Values, list[Node]] = {}
        for node in (each for each in walk(results) if each.op is ops.SAMPLE):
            taps.setdefault(node.args, []).append(node)
        named = {
            values[0].args: name
            for name, values in reversed(names)
            if all(each.op is ops.SAMPLE and each.args == values[0].args for each in values)
        }
        for at in sorted(taps, key=lambda each: [n.data.value for n in reversed(each)]):
            name = self._namer(named.get(at, "texel"))
            self.lines.append(f"vec4 {name} = {spelled(*(int(n.data.value) for n in at))};")
            for node in taps[at]:
                self._hold(node, NamedLane(name, 4, node.data.channel))

    def compute(self, results: Values, names: Names) -> None:
        """A statement for each of the author's variables that the results need."""
        if undefined := [node for node in walk(results) if node.op is ops.UNDEFINED]:
            self.lines.append(f"float {(name := self._namer('unset'))}; // as in the original")
            self._hold(undefined[0], NamedLane(name, 1, 0))
        needed = {node for node in walk(results) if not (node.is_leaf or node in self._held)}
        groups = []
        for name, values in names:
            if len(set(values)) > 1 and all(each.op is ops.CONSTANT for each in values):
                self._constants.setdefault(values, name)
            if lanes := tuple(dict.fromkeys(each for each in values if each in needed)):
                needed.difference_update(lanes)
                groups.append((name, lanes))
        for wanted, lanes in sorted(groups, key=lambda each: max(node.id for node in each[1])):
            is_truth = len(lanes) == 1 and lanes[0].op in TRUTHS
            values = self._in_variables(lanes)
            term = self._terms.truth(values[0]) if is_truth else self._terms.of(values)
            text, name = self._spell(term), self._namer(wanted)
            self.lines.append(f"{term.type} {name} = {text};")
            for lane, node in enumerate(lanes):
                self._hold(node, NamedLane(name, len(lanes), lane, not is_truth))

    def expression(self, values: Values) -> str:
        return self._spell(self._terms.of(self._in_variables(values)))

    def _constant_name(self, values: Values, term: VectorTerm) -> str | None:
        """A vector of literals that the author named is declared when it is first used."""
        if values not in self._constants:
            return None
        name = self._namer(self._constants[values])
        self.lines.append(f"const {term.type} {name} = {term.form};")
        return name

    def _hold(self, node: Node, lane: NamedLane) -> None:
        type_ = Type.FLOAT if lane.is_float else Type.BOOLEAN
        data = Uniform(f"variable {lane.name}", lane.lane, bounded=False)
        self._held[node] = self._graph.node(ops.UNIFORM, data=data, type_=type_)
        self._lanes[self._held[node]] = lane

    def _in_variables(self, values: Values) -> Values:
        return self._graph.substitute(values, self._held.get)

    def _spell(self, term: VectorTerm) -> str:
        printer = Printer([term], lambda _: self._namer("part"))
        text = printer.spell(term).text
        self.lines += (f"{type_} {name} = {value};" for type_, name, value in printer.locals)
        return re.sub(r"\* 0\.003921569\b", "/ 255.0", text)
