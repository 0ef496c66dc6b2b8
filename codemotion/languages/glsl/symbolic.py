"""Describes one configuration of a shader for the proof: exactly what its text computes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, Interpolation, Node, Uniform, Values
from codemotion.ir.loops import Feedback
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.statements import StatementTracer
from codemotion.languages.glsl.lowering.texture_lookups import is_lookup
from codemotion.languages.glsl.lowering.trace import Scalar, UnsupportedError, Value
from codemotion.languages.glsl.lowering.trace_cache_key import nodes_that_run, trace_key
from codemotion.languages.glsl.proof_interface import declared_interface
from codemotion.languages.glsl.tree import Expression, Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import has_high_result
from codemotion.languages.glsl.types import Base, Precision
from codemotion.proof import DISCARD, CannotModelError, PrecisionUse, SymbolicStage, VaryingLink
from codemotion.source import Stage
from codemotion.verify.conditions import Parameter

_COLORS = {"gl_Color": "Color", "gl_SecondaryColor": "SecondaryColor"}
_BUILT_IN_VARYINGS = ("gl_TexCoord", "gl_FogFragCoord", "gl_ClipDistance", *_COLORS)
_ONLY_PASSED_ON = (
    "gl_TexCoord",
    "gl_FogFragCoord",
    *(f"gl_{side}{color}" for side in ("Front", "Back") for color in _COLORS.values()),
)


Constants = Mapping[Parameter, tuple[float, ...]]


class _Evaluation(NamedTuple):
    """One symbolic run. Expressions are known by their number, so equal trace keys share it."""

    values: Mapping[int, Collection[Node]]
    outputs: Mapping[int, Value]  # by an expression that names the variable
    varyings: Mapping[Node, VaryingLink]
    discards: Sequence[Node]
    feedback: Feedback
    oversized_loops: int


_evaluations: WeakKeyDictionary[Graph, dict[Hashable, _Evaluation]] = WeakKeyDictionary()


def _evaluate(unit: Unit, graph: Graph, constants: Constants, any_macros: bool) -> _Evaluation:
    varyings: dict[Node, VaryingLink] = {}

    def leaf(variable: Variable, name: str, lane: int, links: tuple[Hashable, ...]) -> Node:
        if variable.storage is Storage.UNIFORM:
            known = constants.get(Parameter(None, name), ())
            if lane < len(known):
                return graph.constant(known[lane])
            return graph.node(ops.UNIFORM, data=Uniform(name, lane))
        is_fetched = variable.storage is Storage.OUTPUT and "inout" in variable.qualifiers
        if variable.storage is not Storage.INPUT and not is_fetched:
            return graph.node(ops.UNDEFINED)
        if unit.stage is Stage.VERTEX:
            return graph.node(ops.ATTRIBUTE, data=Input(name, lane))
        node = graph.node(ops.INPUT, data=Input(name, lane))
        if not is_fetched and (variable.span or variable.name in _BUILT_IN_VARYINGS):
            varyings[node] = _varying(variable, lane, links)
        return node

    @cache
    def initial(variable: Variable) -> Values:
        return tuple(leaf(variable, *each) for each in _lanes(variable))

    executor = _RecordingTracer(graph, initial, any_macros)
    try:
        trace = executor.run(unit)
    except UnsupportedError as why:
        raise CannotModelError(str(why)) from None
    nodes = list(enumerate(nodes_that_run(unit)))
    named = {n.variable: at for at, n in nodes if isinstance(n, tree.Name | tree.Declarator)}
    return _Evaluation(
        {at: executor.values[node] for at, node in nodes if node in executor.values},
        {named[variable]: value for variable, value in trace.outputs.items()},
        varyings,
        trace.discards,
        trace.feedback,
        executor.oversized_loops,
    )


def symbolic_stage(
    unit: Unit, graph: Graph, constants: Constants, *, any_macros: bool = False
) -> SymbolicStage:
    """`constants` are put in from the start, since they may decide how often a loop runs.

    With `any_macros`, each number in an adjustable macro is an unknown, as a uniform is. Both
    arguments must be the same in every call with one graph.
    """
    known, shape = _evaluations.setdefault(graph, {}), trace_key(unit)
    if shape not in known:
        known[shape] = _evaluate(unit, graph, constants, any_macros)
    evaluation, nodes = known[shape], nodes_that_run(unit)
    outputs, links, fixed = {}, {}, {DISCARD[0]}
    for at, value in evaluation.outputs.items():
        variable = cast("tree.Name", nodes[at]).variable
        is_passed_on = variable.span or variable.name in _ONLY_PASSED_ON
        for (name, lane, keys), scalar in zip(_lanes(variable), value, strict=True):
            if scalar.node.op is not ops.UNDEFINED:
                outputs[name, lane] = scalar.node
                links.update(dict.fromkeys(keys, scalar.node))
                fixed.update([] if is_passed_on and unit.stage is Stage.VERTEX else [name])
    if unit.stage is Stage.FRAGMENT:
        tests = dict.fromkeys([graph.constant(0), *evaluation.discards])
        outputs[DISCARD] = reduce(lambda a, b: graph.apply(ops.OR, a, b), tests)
    return SymbolicStage(
        outputs,
        frozenset(fixed),
        evaluation.feedback,
        declared_interface(unit),
        links,
        evaluation.varyings,
        _precisions(unit, {nodes[at]: values for at, values in evaluation.values.items()}),
        booleans=frozenset(
            name
            for variable in unit.variables
            if variable.storage is Storage.UNIFORM
            for name, type_ in variable.type.vectors(variable.name)
            if type_.base is Base.BOOL
        ),
        oversized_loops=evaluation.oversized_loops,
        clip_position={n: value for (name, n), value in outputs.items() if name == "gl_Position"},
        window_axes={graph.node(ops.INPUT, data=Input("gl_FragCoord", n)): n for n in (0, 1)},
    )


def _lanes(variable: Variable) -> Iterator[tuple[str, int, tuple[Hashable, ...]]]:
    """Each scalar's vector and lane, and the links that can feed it or that it feeds.

    If both stages give a location, that decides. Otherwise the name does.
    """
    vectors = variable.type.vectors(variable.name)
    linked = variable.type.vectors(variable.linked_name)
    for slot, ((name, type_), (link, _)) in enumerate(zip(vectors, linked, strict=True)):
        for lane in range(type_.size):
            named, placed = (link, lane), (link, lane, "has a location")
            links: tuple[Hashable, ...]
            if variable.location is None:
                links = (named, placed) if variable.storage is Storage.INPUT else (named,)
            else:
                other = named if variable.storage is Storage.INPUT else placed
                links = ((variable.location + slot, lane), other)
            yield name, lane, links


def _varying(variable: Variable, lane: int, links: tuple[Hashable, ...]) -> VaryingLink:
    words, mode, back = variable.qualifiers, Interpolation.PERSPECTIVE, None
    if color := _COLORS.get(variable.name):
        is_plain = not words - {"in", "smooth"} and (color, lane) != ("SecondaryColor", 3)
        mode = Interpolation.COLOR if is_plain else Interpolation.HOST_DEPENDENT
        links, back = ((f"gl_Front{color}", lane),), (f"gl_Back{color}", lane)
    elif variable.block and words & {"flat", "noperspective", "centroid"}:
        mode = Interpolation.UNMATCHED  # the tree does not say which members they belong to
    elif "flat" in words:
        mode = Interpolation.FLAT
    elif "noperspective" in words:
        mode = Interpolation.LINEAR
    return VaryingLink(mode, links, back, "centroid" in words)


class _RecordingTracer(StatementTracer):
    def __init__(
        self, graph: Graph, initial: Callable[[Variable], Values], any_macros: bool
    ) -> None:
        super().__init__(graph, initial)
        self._any_macros = any_macros
        self.values: dict[tree.Node, dict[Node, None]] = defaultdict(dict)  # of each expression

    def evaluate(self, expression: Expression) -> Value:
        value = super().evaluate(expression)
        seen = self.values[expression]
        for node, _ in value:
            seen[node] = None
        return value

    def _literal(self, literal: tree.Literal) -> Value:
        if not (self._any_macros and literal.adjustable_name):
            return super()._literal(literal)
        # Two texts may give one macro different defaults, so the value is part of the name.
        name = f"{literal.adjustable_name} = {literal.value}"
        return (Scalar(self._graph.node(ops.UNIFORM, data=Uniform(name, 0))),)


def _precisions(
    unit: Unit, values: Mapping[tree.Node, Collection[Node]]
) -> tuple[PrecisionUse, ...]:
    """The precisions at which GLSL ES may compute or store each value."""
    if not any(variable.precision for variable in unit.variables):
        return ()

    @cache
    def precision_of(expression: Expression) -> Precision:
        """An operation is as precise as its most precise operand. NONE if none has a precision."""
        if expression.type.base is Base.BOOL:
            return Precision.NONE
        match expression:
            case tree.Name(variable):
                return variable.precision
            case tree.Index(operand) | tree.Assignment(_, operand) | tree.Binary(",", _, operand):
                return precision_of(operand)
            case tree.Builtin() if is_lookup(expression):
                return precision_of(expression.arguments[0])
            case tree.Call(function):
                return function.precision
            case tree.Member():
                return expression.precision
            case tree.Builtin() if has_high_result(expression):
                return Precision.HIGH
        operands = (each for each in tree.children(expression) if isinstance(each, Expression))
        return max(map(precision_of, operands), default=Precision.NONE)

    held: dict[tuple[Node, int, bool], None] = {}
    for expression, nodes in values.items():
        if precision := precision_of(expression):
            is_stored = isinstance(
                expression, tree.Name | tree.Member | tree.Assignment | tree.Call
            )
            for node in nodes:
                held[node, precision, is_stored] = None
    return tuple(map(PrecisionUse._make, held))
