"""What each opcode computes, as nodes of the value graph, one result lane at a time."""

from collections.abc import Callable, Mapping, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, LookupInfo, Node
from codemotion.ir.operations import Operation
from codemotion.languages.assembly.opcodes import Opcode, W, X, Y, Z
from codemotion.languages.assembly.program import Instruction
from codemotion.languages.texture_target import TextureTarget

Vector = Mapping[int, Node]  # an operand: only the lanes that the opcode table says are read
Formula = Callable[[Graph, Sequence[Vector], int], Node]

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
    graph: Graph, instruction: Instruction, operands: Sequence[Vector], lane: int
) -> Node:
    if instruction.sampler:
        value = _sample(graph, instruction, operands, lane)
    elif formula := instruction.opcode.nodes or FORMULAS.get(instruction.opcode.name):
        value = formula(graph, operands, lane)
    else:
        name = (instruction.opcode, lane if _differs_by_lane(instruction.opcode) else None)
        value = graph.node(ops.OPAQUE, _needed(instruction, operands, lane), name)
    if instruction.saturate:
        value = graph.apply(ops.SATURATE, value)
    if instruction.signed_saturate:
        value = graph.apply(ops.MAXIMUM, value, graph.constant(-1))
        value = graph.apply(ops.MINIMUM, value, graph.constant(1))
    if instruction.is_exact:
        return value
    assert instruction.destination
    how = (instruction.opcode, instruction.precision, instruction.destination.register.half)
    return graph.node(ops.NARROWED, (value, *_needed(instruction, operands, lane)), how)


def _differs_by_lane(opcode: Opcode) -> bool:
    """Whether equal operands can give different results in different lanes."""
    return not (opcode.is_lanewise or opcode.name in _ALIKE_IN_EVERY_LANE)


def _needed(instruction: Instruction, operands: Sequence[Vector], lane: int) -> tuple[Node, ...]:
    return tuple(
        operand[read]
        for number, operand in enumerate(operands)
        for read in instruction.lanes_read(number, (lane,))
    )


def _sample(graph: Graph, instruction: Instruction, operands: Sequence[Vector], lane: int) -> Node:
    assert instruction.sampler
    target, modifies = instruction.sampler.target, instruction.opcode.name != "TEX"
    lookup = LookupInfo(
        (instruction.sampler, instruction.opcode),
        lane,
        len(target.coordinates),
        plain=target in _PLAIN_TARGETS and not (modifies or instruction.sampler.compares),
        normalized=target is not TextureTarget.RECT,
        compares=instruction.sampler.compares,
    )
    return graph.node(ops.SAMPLE, tuple(v for each in operands for v in each.values()), lookup)


def _lanewise(op: Operation) -> Formula:
    return lambda graph, operands, lane: graph.apply(op, *(operand[lane] for operand in operands))


def _scalar(op: Operation) -> Formula:
    return lambda graph, operands, _: graph.apply(op, *(operand[X] for operand in operands))


def _copy(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    return operands[0][lane]


def _subtract(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    return graph.add(operands[0][lane], graph.negate(operands[1][lane]))


def _multiply_add(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    a, b, c = (operand[lane] for operand in operands)
    return graph.add(graph.multiply(a, b), c, fused="MAD")


def _blend(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    share, a, b = (operand[lane] for operand in operands)
    rest = graph.add(graph.constant(1), graph.negate(share))
    return graph.add(graph.multiply(share, a), graph.multiply(rest, b), fused="LRP")


def _compare(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    test, if_negative, otherwise = (operand[lane] for operand in operands)
    is_negative = graph.apply(ops.LESS, test, graph.constant(0))
    return graph.apply(ops.SELECT, is_negative, if_negative, otherwise)


def _dot(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    a, b = operands
    factors = (f for n in b for f in (a.get(n) or graph.constant(1), b[n]))  # DPH has no a.w
    return graph.apply(ops.DOT, *factors)


def _cross(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    if lane == W:
        return graph.node(ops.UNDEFINED, data="XPD")
    (a, b), first, second = operands, (lane + 1) % 3, (lane + 2) % 3
    subtrahend = graph.negate(graph.multiply(a[second], b[first]))
    return graph.add(graph.multiply(a[first], b[second]), subtrahend, fused="XPD")


def _distance(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    a, b = operands
    if lane == Y:
        return graph.multiply(a[Y], b[Y])
    return graph.constant(1) if lane == X else a[Z] if lane == Z else b[W]


def _sine_cosine(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    if lane in (Z, W):
        return graph.node(ops.UNDEFINED, data="SCS")
    return graph.apply(ops.COSINE if lane == X else ops.SINE, operands[0][X])


def _lighting(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    (a,) = operands
    if lane == Z:  # the stages may compute this power to different accuracies
        return graph.node(ops.OPAQUE, (a[X], a[Y], a[W]), "LIT")
    return graph.apply(ops.MAXIMUM, a[X], graph.constant(0)) if lane == Y else graph.constant(1)


def _approximation(name: str) -> Formula:
    def formula(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
        if lane == W:
            return graph.constant(1)
        return graph.node(ops.OPAQUE, (operands[0][X],), (name, lane))

    return formula


def _compare_at_least(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    test, if_not_negative, otherwise = operands
    return _compare(graph, (test, otherwise, if_not_negative), lane)


def _swapped(op: Operation) -> Formula:
    return lambda graph, operands, lane: graph.apply(op, operands[1][lane], operands[0][lane])


def _of_magnitude(op: Operation) -> Formula:
    def formula(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
        first, *others = (operand[X] for operand in operands)
        return graph.apply(op, graph.apply(ops.ABSOLUTE, first), *others)

    return formula


def _signed_inverse_root(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    return graph.apply(ops.RECIPROCAL, graph.apply(ops.ROOT, operands[0][X]))


def _divide(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    reciprocal = graph.apply(ops.RECIPROCAL, operands[1][X])
    return graph.apply(ops.MULTIPLY, operands[0][lane], reciprocal, fused="DIV")


def _dot_add(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    return graph.add(_dot(graph, operands[:2], lane), operands[2][X], fused="DP2A")


def _transform(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    if lane + 1 >= len(operands):
        return graph.node(ops.UNDEFINED, data="matrix")
    return _dot(graph, (operands[0], operands[lane + 1]), lane)


def _normalize(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    (a,) = operands
    if lane not in a:
        return graph.node(ops.UNDEFINED, data="NRM")
    square = graph.apply(ops.DOT, *(a[n] for n in (X, X, Y, Y, Z, Z)))
    return graph.apply(ops.MULTIPLY, a[lane], graph.apply(ops.INVERSE_ROOT, square), fused="NRM")


def _transform_2d(graph: Graph, operands: Sequence[Vector], lane: int) -> Node:
    a, b, c = operands
    row = lane % 2
    turned = graph.apply(ops.DOT, b[X], c[2 * row], b[Y], c[2 * row + 1])
    return graph.add(a[row], turned, fused="X2D")


# An opcode that has no row is opaque.
FORMULAS: dict[str, Formula] = {
    **{name: _lanewise(op) for name, op in LANEWISE.items()},
    **{name: _scalar(op) for name, op in SCALAR.items()},
    "CMP": _compare,
    "DP3": _dot,
    "DP4": _dot,
    "DPH": _dot,
    "DST": _distance,
    "EXP": _approximation("EXP"),
    "LIT": _lighting,
    "LOG": _approximation("LOG"),
    "LRP": _blend,
    "MAD": _multiply_add,
    "MOV": _copy,
    "SCS": _sine_cosine,
    "SUB": _subtract,
    "SWZ": _copy,
    "XPD": _cross,
    "ARL_VECTOR": _lanewise(ops.FLOOR),
    "CMP_AT_LEAST": _compare_at_least,
    "DIV": _divide,
    "DP2": _dot,
    "DP2A": _dot_add,
    "LG2_ABS": _of_magnitude(ops.LOG2),
    **dict.fromkeys(("M3X2", "M3X3", "M3X4", "M4X3", "M4X4"), _transform),
    **dict.fromkeys(("NRM", "NRM_XYZW"), _normalize),
    "POW_ABS": _of_magnitude(ops.POWER),
    "RSQ_SIGNED": _signed_inverse_root,
    "SGT": _swapped(ops.LESS),
    "SLE": _swapped(ops.AT_LEAST),
    "X2D": _transform_2d,
}
