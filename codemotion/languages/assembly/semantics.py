"""What each opcode computes, as nodes of the value graph, one result lane at a time.

A formula takes the graph, and then the scalars that the opcode table says the lane reads. So DP2's
gets `a.x, a.y, b.x, b.y`, and that of DST's z gets just `a.z`.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import chain

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, LookupInfo, Node
from codemotion.ir.operations import Operation
from codemotion.languages.assembly.opcodes import XYZW, Opcode, W, X, Y, Z
from codemotion.languages.assembly.program import (
    VERTEX_POSITION,
    Instruction,
    RegFile,
    Register,
    Sampler,
)
from codemotion.languages.texture_target import TextureTarget

Formula = Callable[..., Node]

# The opcodes that are one operation, lane by lane or from scalar operands.
LANEWISE = {
    "ABS": ops.ABSOLUTE,
    "ADD": ops.ADD,
    "FLR": ops.FLOOR,
    "FRC": ops.FRACTION,
    "MAX": ops.MAXIMUM,
    "MIN": ops.MINIMUM,
    "MUL": ops.MULTIPLY,
    "SGE": ops.AT_LEAST,
    "SLT": ops.LESS,
}
SCALAR = {
    "ARL": ops.FLOOR,
    "COS": ops.COSINE,
    "EX2": ops.EXP2,
    "LG2": ops.LOG2,
    "POW": ops.POWER,
    "RCP": ops.RECIPROCAL,
    "RSQ": ops.INVERSE_ROOT,
    "SIN": ops.SINE,
}
_ALIKE_IN_EVERY_LANE = ("EXPP", "LOGP", "PK2H", "PK2US", "PK4B", "PK4UB", "RCC", "SGN")
_PLAIN_TARGETS = (TextureTarget.TEXTURE_1D, TextureTarget.TEXTURE_2D, TextureTarget.RECT)


def result_of(
    graph: Graph, instruction: Instruction, operands: Sequence[Mapping[int, Node]], lane: int
) -> Node:
    opcode = instruction.opcode
    lanes_read = operands if instruction.sampler else [reads[lane] for reads in opcode.reads]
    read = tuple(each[n] for each, lanes in zip(operands, lanes_read, strict=True) for n in lanes)
    if instruction.sampler:
        value = graph.node(ops.SAMPLE, read, _lookup(instruction.sampler, opcode, lane))
    elif opcode.name in _FORMULAS:
        value = _FORMULAS[opcode.name](graph, *read)
    elif opcode.name in _FORMULAS_BY_LANE:
        value = _FORMULAS_BY_LANE[opcode.name][lane](graph, *read)
    else:
        is_alike = opcode.is_lanewise or opcode.name in _ALIKE_IN_EVERY_LANE
        value = graph.node(ops.OPAQUE, read, (opcode, None if is_alike else lane))
    if instruction.saturate:
        value = graph.apply(ops.SATURATE, value)
    if instruction.signed_saturate:
        value = graph.apply(ops.MAXIMUM, value, graph.constant(-1))
        value = graph.apply(ops.MINIMUM, value, graph.constant(1))
    if instruction.is_exact:
        return value
    assert instruction.destination
    how = (opcode, instruction.precision, instruction.destination.register.half)
    return graph.node(ops.NARROWED, (value, *read), how)


def transformed_position(graph: Graph, lane: int, read: Callable[[Register, int], Node]) -> Node:
    """A lane of the clip position under `position_invariant`."""
    row = Register(RegFile.SHARED_STATE, f"state.matrix.mvp.row[{lane}]")
    return _dot(graph, *(read(each, n) for each in (row, VERTEX_POSITION) for n in XYZW))


def is_plain_lookup(sampler: Sampler, opcode: Opcode) -> bool:
    return sampler.target in _PLAIN_TARGETS and opcode.name == "TEX" and not sampler.compares


def _lookup(sampler: Sampler, opcode: Opcode, lane: int) -> LookupInfo:
    return LookupInfo(
        (sampler, opcode),
        lane,
        len(sampler.target.coordinates),
        plain=is_plain_lookup(sampler, opcode),
        normalized=sampler.target is not TextureTarget.RECT,
        compares=sampler.compares,
    )


def _applied(op: Operation) -> Formula:
    return lambda graph, *values: graph.apply(op, *values)


def _opaque(name: Hashable) -> Formula:
    return lambda graph, *values: graph.node(ops.OPAQUE, values, name)


def _undefined(name: str) -> Formula:
    return lambda graph: graph.node(ops.UNDEFINED, data=name)


def _one(graph: Graph) -> Node:
    return graph.constant(1)


def _copy(graph: Graph, a: Node) -> Node:
    return a


def _blend(graph: Graph, share: Node, a: Node, b: Node) -> Node:
    rest = graph.add(graph.constant(1), graph.negate(share))
    return graph.add(graph.multiply(share, a), graph.multiply(rest, b), fused="LRP")


def _compare(graph: Graph, test: Node, if_negative: Node, otherwise: Node) -> Node:
    is_negative = graph.apply(ops.LESS, test, graph.constant(0))
    return graph.apply(ops.SELECT, is_negative, if_negative, otherwise)


def _dot(graph: Graph, *values: Node) -> Node:
    """One vector's lanes, then the other's."""
    a, b = values[: len(values) // 2], values[len(values) // 2 :]
    return graph.apply(ops.DOT, *chain(*zip(a, b, strict=True)))


def _cross(graph: Graph, a1: Node, a2: Node, b1: Node, b2: Node) -> Node:
    subtrahend = graph.negate(graph.multiply(a2, b1))
    return graph.add(graph.multiply(a1, b2), subtrahend, fused="XPD")


def _normalized(lane: int, graph: Graph, *a: Node) -> Node:
    scale = graph.apply(ops.INVERSE_ROOT, _dot(graph, *a[:W], *a[:W]))
    return graph.apply(ops.MULTIPLY, a[lane], scale, fused="NRM")


def _divide(graph: Graph, a: Node, b: Node) -> Node:
    return graph.apply(ops.MULTIPLY, a, graph.apply(ops.RECIPROCAL, b), fused="DIV")


# An opcode that is in neither table is opaque.
_FORMULAS: dict[str, Formula] = {
    **{name: _applied(op) for name, op in (LANEWISE | SCALAR).items()},
    **dict.fromkeys(("DP2", "DP3", "DP4"), _dot),
    "ARL_VECTOR": _applied(ops.FLOOR),
    "CMP": _compare,
    "CMP_AT_LEAST": lambda graph, test, a, b: _compare(graph, test, b, a),
    "DIV": _divide,
    "DP2A": lambda graph, *values: graph.add(_dot(graph, *values[:4]), values[4], fused="DP2A"),
    "DPH": lambda graph, x, y, z, *b: _dot(graph, x, y, z, graph.constant(1), *b),
    "LG2_ABS": lambda graph, a: graph.apply(ops.LOG2, graph.apply(ops.ABSOLUTE, a)),
    "LRP": _blend,
    "MAD": lambda graph, a, b, c: graph.add(graph.multiply(a, b), c, fused="MAD"),
    "MOV": _copy,
    "POW_ABS": lambda graph, a, b: graph.apply(ops.POWER, graph.apply(ops.ABSOLUTE, a), b),
    "RSQ_SIGNED": lambda graph, a: graph.apply(ops.RECIPROCAL, graph.apply(ops.ROOT, a)),
    "SGT": lambda graph, a, b: graph.apply(ops.LESS, b, a),
    "SLE": lambda graph, a, b: graph.apply(ops.AT_LEAST, b, a),
    "SUB": lambda graph, a, b: graph.add(a, graph.negate(b)),
    "SWZ": _copy,
    "X2D": lambda graph, a, *factors: graph.add(a, _dot(graph, *factors), fused="X2D"),
}
_SINE_COSINE = [_applied(ops.COSINE), _applied(ops.SINE), _undefined("SCS"), _undefined("SCS")]
_FORMULAS_BY_LANE: dict[str, Sequence[Formula]] = {
    "DST": [_one, Graph.multiply, _copy, _copy],
    "EXP": [*(_opaque(("EXP", lane)) for lane in (X, Y, Z)), _one],
    # The stages may compute the power in z to different accuracies.
    "LIT": [_one, lambda g, x: g.apply(ops.MAXIMUM, x, g.constant(0)), _opaque("LIT"), _one],
    "LOG": [*(_opaque(("LOG", lane)) for lane in (X, Y, Z)), _one],
    "M3X2": [_dot, _dot, _undefined("matrix"), _undefined("matrix")],
    **dict.fromkeys(("M3X3", "M4X3"), (_dot, _dot, _dot, _undefined("matrix"))),
    **dict.fromkeys(("M3X4", "M4X4"), (_dot, _dot, _dot, _dot)),
    "NRM": [*(partial(_normalized, lane) for lane in (X, Y, Z)), _undefined("NRM")],
    "NRM_XYZW": [partial(_normalized, lane) for lane in (X, Y, Z, W)],
    "SCS": _SINE_COSINE,
    "SINCOS": _SINE_COSINE,
    "XPD": [_cross, _cross, _cross, _undefined("XPD")],
}
