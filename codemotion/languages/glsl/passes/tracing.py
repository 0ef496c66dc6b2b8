"""Lowers one pass of a graph to a `PassListing`, in one version of GLSL.

A varying keeps its vertex value only if that is affine, and so survives interpolation. An output
that is never written counts as zero, which is one of the values that GLSL allows it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Input, Interpolation, Node, Uniform, Values, walk
from codemotion.ir.pass_listing import Bypass, PassInputs, PassListing, Texture, lookup, size
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.expressions import State
from codemotion.languages.glsl.lowering.statements import StatementTracer
from codemotion.languages.glsl.lowering.trace import (
    Computation,
    Scalar,
    UnsupportedError,
    Value,
    nodes_of,
)
from codemotion.languages.glsl.passes.author_names import AuthorNames, Helper, HelperCall
from codemotion.languages.glsl.side_effects import is_written_back, root_of
from codemotion.languages.glsl.tree import Expression, Place, Storage, Unit, Variable
from codemotion.languages.glsl.types import Base
from codemotion.source import Span

# With no mipmaps, a bias, a level or a gradient changes nothing.
_LOOKUPS = {f"texture{d}{how}" for d in ("", "2D") for how in ("", "Lod", "Grad")}
_FETCHES = {"texelFetch": None, "texelFetchOffset": 3}  # each with the place of its offset
_OFFSETS = {"textureOffset": 2, "textureLodOffset": 3, **_FETCHES}
_NOT_SMOOTH = {"flat", "noperspective", "centroid"}
_MOST_OPERANDS = 8


class BypassText(NamedTuple):
    outer: Span
    inner: Span
    lanes: int  # of the outer
    inner_lanes: int
    is_atom: bool  # the inner binds as tightly as a name


class TracedPass(NamedTuple):
    listing: PassListing
    leaves: Mapping[Node, tuple[Variable, int]]  # how the fragment shader names each
    calls: Mapping[Hashable, Sequence[tree.Builtin]]
    names: AuthorNames


def trace_pass(vertex: Unit, fragment: Unit, inputs: PassInputs) -> TracedPass:
    """Raises `UnsupportedError` if either stage is past what lowering takes."""
    first = _PassTracer(inputs, lambda variable: inputs.attribute(variable.name))
    passed = {v.linked_name: nodes_of(value) for v, value in first.run(vertex).outputs.items()}

    def varying(variable: Variable) -> Values | None:
        values = passed.get(variable.linked_name, ())
        if len(values) != variable.type.size:
            return None
        is_smooth = _NOT_SMOOTH.isdisjoint(variable.qualifiers) and variable.span is not None
        return tuple(
            inputs.graph.node(ops.INPUT, (v,), Input(variable.name, n, Interpolation.PERSPECTIVE))
            if v.uniform or (is_smooth and _is_affine(v))
            else inputs.graph.node(ops.OPAQUE, (v,), ("interpolated", variable.qualifiers))
            for n, v in enumerate(values)
        )

    second = _PassTracer(inputs, varying)
    trace = second.run(fragment)
    outputs = {
        (variable.name * (len(trace.outputs) > 1), lane): scalar.node
        for variable, value in sorted(trace.outputs.items(), key=lambda each: each[0].name)
        for lane, scalar in enumerate(value)
    }
    listing = PassListing(
        outputs,
        tuple(trace.discards),
        passed.get("gl_Position", ()),
        trace.feedback,
        frozenset(first.samplers | second.samplers),
        {place: frozenset(nodes) for place, nodes in second.lookups.items()},
        {place: next(iter(each)) for place, each in second.values.items() if len(each) == 1},
        second.bypasses(),
    )
    return TracedPass(listing, second.leaves, second.calls, second.names)


def _is_affine(value: Node) -> bool:
    for node in walk([value], lambda each: each.uniform):
        if node.uniform or node.op is ops.ATTRIBUTE or node.op.linearity is ops.Linearity.SUM:
            continue
        if node.op.linearity is ops.Linearity.CHOICE and node.args[0].uniform:
            continue
        pairs = zip(node.args[::2], node.args[1::2], strict=False)
        if node.op.linearity is not ops.Linearity.PRODUCTS:
            return False
        if not all(a.uniform or b.uniform for a, b in pairs):
            return False
    return True


def _is_plain(function: tree.Function) -> bool:
    """Whether it takes float vectors alone, and gives one or a truth value."""
    types = [each.type for each in function.parameters]
    types += [function.returns] * (function.returns.name != "bool")
    is_passed_in = bool(function.parameters) and not any(map(is_written_back, function.parameters))
    return is_passed_in and all(each.base is Base.FLOAT and not each.is_matrix for each in types)


class _PassTracer(StatementTracer):
    def __init__(self, inputs: PassInputs, varying: Callable[[Variable], Values | None]) -> None:
        super().__init__(inputs.graph, cache(self._initial_value))
        self.samplers: set[str] = set()
        self.leaves: dict[Node, tuple[Variable, int]] = {}
        self.lookups: dict[Hashable, set[Node]] = defaultdict(set)
        self.calls: dict[Hashable, list[tree.Builtin]] = defaultdict(list)
        self.values: dict[Hashable, set[Values]] = defaultdict(set)
        self.names = AuthorNames()
        self._helpers: dict[tree.Function, Helper | None] = {}
        self._inputs, self._varying = inputs, varying
        self._textures: dict[Node, Texture | None] = {}
        self._places: dict[Computation | None, Hashable] = {}  # of each lookup
        self._operands: list[list[tuple[Expression, Value]]] = [[]]  # that hold only lookups
        self._evaluations = Counter[Expression]()
        self._pairs: dict[tuple[Expression, Expression], list[tuple[Value, Value]]] = {}

    def bypasses(self) -> dict[Hashable, Bypass]:
        found: dict[BypassText, list[tuple[Value, Value]]] = defaultdict(list)
        partial = set()
        for (outer, inner), evaluations in self._pairs.items():
            if text := _bypass_text(outer, inner):
                found[text] += evaluations
                if len(evaluations) < self._evaluations[outer]:
                    partial.add(text)
        return {
            text: Bypass(
                [(a.node, b.node) for pair in each for a, b in zip(*pair, strict=False)],
                frozenset(self._places[b.producer] for _, inner in each for b in inner),
            )
            for text, each in found.items()
            if text not in partial
        }

    def _initial_value(self, variable: Variable) -> Values:
        graph, name, count = self._graph, variable.name, variable.type.size
        if variable.storage not in (Storage.UNIFORM, Storage.INPUT):
            is_output = variable.storage is Storage.OUTPUT
            return (graph.constant(0) if is_output else graph.node(ops.UNDEFINED),) * count
        if variable.type.name == "sampler2D":
            self.samplers.add(name)
            leaf = graph.node(ops.UNIFORM, data=Uniform(repr(self._inputs.reading(name)), 0))
            self._textures[leaf] = self._inputs.texture(name)
            return (leaf,)
        if variable.storage is Storage.UNIFORM:
            known = self._inputs.uniform(name, variable.type.name)
            own = (graph.node(ops.UNIFORM, data=Uniform(name, n)) for n in range(count))
        else:
            known = self._varying(variable)
            own = (graph.node(ops.INPUT, data=Input(name, n)) for n in range(count))
        values = known[:count] if known and len(known) >= count else tuple(own)
        for lane, node in enumerate(values):
            self.leaves.setdefault(node, (variable, lane))
        return values

    def copy(self, expression: Expression) -> Value:
        """A lookup stays its own producer through any number of copies."""
        return self.evaluate(expression)

    def invoke(self, function: tree.Function) -> Value:
        self._operands.append([])  # its expressions are no operands of the call
        helper = self._helper(function)
        arguments = [nodes_of(self.load(each)) for each in function.parameters] if helper else []
        value = super().invoke(function)
        self._operands.pop()
        if helper:
            passed = chain.from_iterable(arguments)
            given = dict(zip(chain(*(n for _, n in helper.parameters)), passed, strict=True))
            # A global that it reads may have changed since it was first called.
            if self._graph.substitute(helper.result, given.get) == nodes_of(value):
                self.names.calls.append(HelperCall(helper, arguments, nodes_of(value)))
        return value

    def _helper(self, function: tree.Function) -> Helper | None:
        if function not in self._helpers:
            self._helpers[function] = self._formula_of(function) if _is_plain(function) else None
        return self._helpers[function]

    def _formula_of(self, function: tree.Function) -> Helper | None:
        inner = _PassTracer(self._inputs, self._varying)
        inner.state, inner._helpers, parameters = dict(self.state), self._helpers, []
        for each in function.parameters:
            lanes = (Input(f"parameter at {each.span}", n) for n in range(each.type.size))
            leaves = tuple(self._graph.node(ops.ATTRIBUTE, data=lane) for lane in lanes)
            inner.state[each] = tuple(map(Scalar, leaves))
            parameters.append((each.name, leaves))
        try:
            result = nodes_of(StatementTracer.invoke(inner, function))
        except UnsupportedError:
            return None
        constants = [n for n in self.names.variables if all(v.op is ops.CONSTANT for v in n[1])]
        inner.names.variables += constants
        return Helper(function.name, function.returns.name, parameters, result, inner.names)

    def execute(self, statement: tree.Statement | None) -> Value:
        super().execute(statement)
        for each in statement.declarators if isinstance(statement, tree.Declaration) else ():
            if each.initializer and each.variable in self.state:
                self._name(each.variable, self.state[each.variable])
        return ()

    def _selected(self, span: Span, test: Scalar, key: object, other: State) -> Value:
        value = super()._selected(span, test, key, other)
        if isinstance(key, Variable):
            self._name(key, value)
        return value

    def _name(self, variable: Variable, value: Value) -> None:
        if 0 < len(value) <= 4 and variable.storage is not Storage.OUTPUT:
            self.names.variables.append((variable.name, nodes_of(value)))

    def evaluate(self, expression: Expression) -> Value:
        self._operands.append([])
        value = super().evaluate(expression)
        operands, type_, place = self._operands.pop(), expression.type, expression.place
        self._evaluations[expression] += 1
        if isinstance(expression, tree.Assignment) and (target := root_of(expression.target)):
            self._name(target, value)
        is_vector = type_.base in (Base.FLOAT, Base.INT, Base.BOOL) and not type_.is_matrix
        if is_vector and place and not self._effects.writes(expression):
            if all(each.producer in self._places for each in value):
                operands = [(expression, value)]
            else:
                self._record(expression, value, operands)
        self._operands[-1] += operands[:_MOST_OPERANDS]
        return value

    def _record(
        self, expression: Expression, value: Value, operands: list[tuple[Expression, Value]]
    ) -> None:
        is_read = isinstance(expression, tree.Name | tree.Access | tree.Literal)
        if not is_read and tree.ordinary_span(expression.place):
            self.values[expression.place, expression.type].add(nodes_of(value))
        if expression.type.base is Base.FLOAT and len(operands) <= _MOST_OPERANDS:
            for inner, held in operands:
                if len(held) >= len(value):
                    self._pairs.setdefault((expression, inner), []).append((value, held))

    def _builtin(self, call: tree.Builtin) -> Value:
        if call.name == "ftransform" and (position := self._inputs.fixed_position()):
            return tuple(map(Scalar, position))
        is_known = call.name in _LOOKUPS or call.name in _OFFSETS or call.name == "textureSize"
        if not is_known or self._effects.writes(call):
            return super()._builtin(call)
        if not (texture := self._textures.get(self.evaluate(call.arguments[0])[0].node)):
            return super()._builtin(call)
        graph, sides = self._graph, size(self._graph, texture.texture_size)
        if call.name == "textureSize":
            return tuple(map(Scalar, sides))
        at, texel = nodes_of(self.evaluate(call.arguments[1])), self._reciprocals(sides)
        if call.name in _FETCHES:
            centres = (graph.add(each, graph.constant(0.5)) for each in at)
            at = tuple(map(graph.multiply, centres, texel))
        if number := _OFFSETS.get(call.name):
            offset = nodes_of(self.evaluate(call.arguments[number]))
            at = tuple(map(graph.add, at, map(graph.multiply, offset, texel)))
        value = self.trace.compute(call.span, lookup(graph, texture, at), [])
        sampler = call.arguments[0].place
        place = self._places[value[0].producer] = sampler.span if sampler else call
        self.lookups[place].update(nodes_of(value))
        self.calls[place].append(call)
        return value

    def _reciprocals(self, values: Values) -> Values:
        return tuple(self._graph.apply(ops.RECIPROCAL, each) for each in values)


def _bypass_text(outer: Expression, inner: Expression) -> BypassText | None:
    """An expression that is the whole of a macro is edited in the macro's definition."""
    if not (outer.place and inner.place):
        return None
    span, depth = _innermost(outer.place, inner.place)
    is_inside = span.start <= inner.place.span.start and inner.place.span.end <= span.end
    if depth != len(inner.place.expansions) or not is_inside:
        return None
    is_atom = isinstance(inner, tree.Name | tree.Access | tree.Builtin | tree.Call | tree.Construct)
    return BypassText(span, inner.place.span, outer.type.size, inner.type.size, is_atom)


def _innermost(outer: Place, inner: Place) -> tuple[Span, int]:
    span, depth = outer.span, len(outer.expansions)
    for expansion in inner.expansions[depth:]:
        if expansion.invocation != span:
            break
        span, depth = expansion.body, depth + 1
    return span, depth
