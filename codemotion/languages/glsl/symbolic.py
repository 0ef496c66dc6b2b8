"""Describes one configuration of a shader for the proof: exactly what its text computes."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache, reduce

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Input, Interpolation, Node, Uniform, Values
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.declared import declarations, linked_name
from codemotion.languages.glsl.lowering.lookups import is_lookup
from codemotion.languages.glsl.lowering.statements import Executor
from codemotion.languages.glsl.lowering.trace import TooHard, Value
from codemotion.languages.glsl.tree import Expression, Precision, Storage, Unit, Variable
from codemotion.languages.glsl.types import Base
from codemotion.proof import DISCARD, CannotModelError, Held, SymbolicStage, Varying
from codemotion.source import Stage
from codemotion.verify.conditions import Parameter

_COLORS = {"gl_Color": "Color", "gl_SecondaryColor": "SecondaryColor"}
_BUILT_IN_VARYINGS = ("gl_TexCoord", "gl_FogFragCoord", "gl_ClipDistance", *_COLORS)
_ONLY_PASSED_ON = (
    "gl_TexCoord",
    "gl_FogFragCoord",
    *(f"gl_{side}{color}" for side in ("Front", "Back") for color in _COLORS.values()),
)


def symbolic_stage(
    unit: Unit, graph: Graph, constants: Mapping[Parameter, tuple[float, ...]]
) -> SymbolicStage:
    """`constants` are put in from the start, since they may decide how often a loop runs."""
    varyings: dict[Node, Varying] = {}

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

    executor = _PrecisionExecutor(graph, initial, unit)
    try:
        trace = executor.run(unit)
    except TooHard as why:
        raise CannotModelError(str(why)) from None
    outputs, links, fixed = {}, {}, {DISCARD[0]}
    for variable, value in trace.outputs.items():
        is_passed_on = variable.span or variable.name in _ONLY_PASSED_ON
        for (name, lane, keys), scalar in zip(_lanes(variable), value, strict=True):
            if scalar.node.op is not ops.UNDEFINED:
                outputs[name, lane] = scalar.node
                links.update(dict.fromkeys(keys, scalar.node))
                fixed.update([] if is_passed_on and unit.stage is Stage.VERTEX else [name])
    if unit.stage is Stage.FRAGMENT:
        tests = dict.fromkeys([graph.constant(0), *trace.discards])
        outputs[DISCARD] = reduce(lambda a, b: graph.apply(ops.OR, a, b), tests)
    return SymbolicStage(
        outputs,
        frozenset(fixed),
        trace.feedback,
        declarations(unit),
        links,
        varyings,
        tuple(executor.precisions),
        booleans=frozenset(
            name
            for variable in unit.variables
            if variable.storage is Storage.UNIFORM
            for name, type_ in variable.type.vectors(variable.name)
            if type_.base is Base.BOOL
        ),
        oversized_loops=executor.oversized_loops,
    )


def _lanes(variable: Variable) -> Iterator[tuple[str, int, tuple[Hashable, ...]]]:
    """Each scalar's vector and lane, and the links that can feed it or that it feeds.

    If both stages give a location, that decides. Otherwise the name does.
    """
    vectors = variable.type.vectors(variable.name)
    linked = variable.type.vectors(linked_name(variable))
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


def _varying(variable: Variable, lane: int, links: tuple[Hashable, ...]) -> Varying:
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
    return Varying(mode, links, back, "centroid" in words)


class _PrecisionExecutor(Executor):
    """Also notes the precisions at which GLSL ES may compute or store each value."""

    def __init__(self, graph: Graph, initial: Callable[[Variable], Values], unit: Unit) -> None:
        super().__init__(graph, initial)
        self.precisions: dict[Held, None] = {}
        self._has_precisions = any(variable.precision for variable in unit.variables)
        self._default = unit.main.default_precision
        self._precision = cache(self._own_precision)

    def evaluate(self, expression: Expression) -> Value:
        value = super().evaluate(expression)
        if self._has_precisions and (precision := self._precision(expression)):
            is_stored = isinstance(expression, tree.Name | tree.Assignment | tree.Call)
            for node, _ in value:
                self.precisions[Held(node, precision, is_stored)] = None
        return value

    def _own_precision(self, expression: Expression) -> Precision:
        """An operation is as precise as its most precise operand. NONE if none has a precision."""
        if expression.type.base is Base.BOOL:
            return Precision.NONE
        match expression:
            case tree.Name(variable):
                return variable.precision
            case tree.Index(operand) | tree.Assignment(_, operand) | tree.Binary(",", _, operand):
                return self._precision(operand)
            case tree.Builtin() if is_lookup(expression):
                return self._precision(expression.arguments[0])
            case tree.Call(function):
                return function.precision
            case tree.Member():
                return self._default  # the tree has no precision for a member
        operands = (each for each in tree.children(expression) if isinstance(each, Expression))
        return max(map(self._precision, operands), default=Precision.NONE)
