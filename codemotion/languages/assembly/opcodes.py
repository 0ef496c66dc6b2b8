"""The one table of opcodes: their shape, their stages and the lanes they read.

What an opcode computes is stated twice, on purpose: `semantics.py` builds graph nodes, and
`interpreter/formulas.py` computes numbers. The verifier could not catch a wrong formula that it
shared. To be drawn by a driver, it also needs a row in `drawing/to_glsl/formulas.py`.

A name stands for one meaning. Where dialects spell two meanings alike, each has a row of its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from codemotion.source import Stage

Lanes = tuple[int, ...]
Reads = tuple[Lanes, Lanes, Lanes, Lanes]  # of one operand, for each result lane
X, Y, Z, W = XYZW = (0, 1, 2, 3)


class Form(Enum):
    """How an instruction is written."""

    VECTOR = auto()
    SCALAR = auto()  # every operand names one lane
    EXTENDED_SWIZZLE = auto()
    ADDRESS = auto()  # writes an address register from one lane
    LOOKUP = auto()
    KILL = auto()  # has no destination
    FLOW = auto()  # a label, a branch, the edge of a block, or an operation on the call stack


@dataclass(frozen=True, eq=False)
class Opcode:
    name: str
    arity: int
    form: Form
    stages: frozenset[Stage]  # those in which plain ARB has it
    # For each operand and each result lane, the operand lanes (after the swizzle) that it needs.
    # A lookup's depend on its target as well: see `Instruction.lanes_read`.
    reads: tuple[Reads, ...]

    @cached_property
    def is_texture(self) -> bool:
        """Whether it counts against the limits on texture instructions."""
        return self.form in (Form.LOOKUP, Form.KILL)

    @property
    def is_lanewise(self) -> bool:
        return self.form is Form.VECTOR and all(read == _SAME for read in self.reads)

    def __repr__(self) -> str:
        return self.name


def _all(*lanes: int) -> Reads:
    return (lanes, lanes, lanes, lanes)


_SAME: Reads = ((X,), (Y,), (Z,), (W,))
_CROSS: Reads = ((Y, Z), (Z, X), (X, Y), ())
_BOTH = frozenset(Stage)
_VERTEX = frozenset({Stage.VERTEX})
_FRAGMENT = frozenset({Stage.FRAGMENT})

ARB_OPCODES: dict[str, Opcode] = {
    name: Opcode(name, len(reads), form, stages, tuple(reads))
    for name, form, stages, reads in (
        ("ABS", Form.VECTOR, _BOTH, [_SAME]),
        ("ADD", Form.VECTOR, _BOTH, [_SAME] * 2),
        ("ARL", Form.ADDRESS, _VERTEX, [_all(X)]),
        ("CMP", Form.VECTOR, _FRAGMENT, [_SAME] * 3),
        ("COS", Form.SCALAR, _FRAGMENT, [_all(X)]),
        ("DP3", Form.VECTOR, _BOTH, [_all(X, Y, Z)] * 2),
        ("DP4", Form.VECTOR, _BOTH, [_all(*XYZW)] * 2),
        ("DPH", Form.VECTOR, _BOTH, [_all(X, Y, Z), _all(*XYZW)]),
        ("DST", Form.VECTOR, _BOTH, [((), (Y,), (Z,), ()), ((), (Y,), (), (W,))]),
        ("EX2", Form.SCALAR, _BOTH, [_all(X)]),
        ("EXP", Form.SCALAR, _VERTEX, [((X,), (X,), (X,), ())]),
        ("FLR", Form.VECTOR, _BOTH, [_SAME]),
        ("FRC", Form.VECTOR, _BOTH, [_SAME]),
        ("KIL", Form.KILL, _FRAGMENT, [_SAME]),
        ("LG2", Form.SCALAR, _BOTH, [_all(X)]),
        ("LIT", Form.VECTOR, _BOTH, [((), (X,), (X, Y, W), ())]),
        ("LOG", Form.SCALAR, _VERTEX, [((X,), (X,), (X,), ())]),
        ("LRP", Form.VECTOR, _FRAGMENT, [_SAME] * 3),
        ("MAD", Form.VECTOR, _BOTH, [_SAME] * 3),
        ("MAX", Form.VECTOR, _BOTH, [_SAME] * 2),
        ("MIN", Form.VECTOR, _BOTH, [_SAME] * 2),
        ("MOV", Form.VECTOR, _BOTH, [_SAME]),
        ("MUL", Form.VECTOR, _BOTH, [_SAME] * 2),
        ("POW", Form.SCALAR, _BOTH, [_all(X)] * 2),
        ("RCP", Form.SCALAR, _BOTH, [_all(X)]),
        ("RSQ", Form.SCALAR, _BOTH, [_all(X)]),
        ("SCS", Form.SCALAR, _FRAGMENT, [((X,), (X,), (), ())]),
        ("SGE", Form.VECTOR, _BOTH, [_SAME] * 2),
        ("SIN", Form.SCALAR, _FRAGMENT, [_all(X)]),
        ("SLT", Form.VECTOR, _BOTH, [_SAME] * 2),
        ("SUB", Form.VECTOR, _BOTH, [_SAME] * 2),
        ("SWZ", Form.EXTENDED_SWIZZLE, _BOTH, [_SAME]),
        ("TEX", Form.LOOKUP, _FRAGMENT, [_all()]),
        ("TXB", Form.LOOKUP, _FRAGMENT, [_all(W)]),
        ("TXP", Form.LOOKUP, _FRAGMENT, [_all(W)]),
        ("XPD", Form.VECTOR, _BOTH, [_CROSS] * 2),
    )
}

_DOT3, _DOT4 = _all(X, Y, Z), _all(*XYZW)
_XYZ_TO_XYZ: Reads = ((X, Y, Z), (X, Y, Z), (X, Y, Z), ())


def _matrix(columns: int, rows: int) -> list[Reads]:
    """A vector, then one operand for each row."""

    def for_lanes(*results: int) -> Reads:
        x, y, z, w = (XYZW[:columns] * (lane in results) for lane in XYZW)
        return x, y, z, w

    return [for_lanes(*range(rows)), *map(for_lanes, range(rows))]


_EXTENDED: tuple[tuple[str, Form, list[Reads]], ...] = (
    ("ARA", Form.VECTOR, [((X, Z), (Y, W), (X, Z), (Y, W))]),
    ("ARL_VECTOR", Form.VECTOR, [_SAME]),
    ("ARR", Form.VECTOR, [_SAME]),  # rounds to the nearest; also `mova`
    ("CMP_AT_LEAST", Form.VECTOR, [_SAME] * 3),  # a >= 0 ? b : c
    ("DDX", Form.VECTOR, [_SAME]),
    ("DDY", Form.VECTOR, [_SAME]),
    ("DIV", Form.VECTOR, [_SAME, _all(X)]),
    ("DP2", Form.VECTOR, [_all(X, Y)] * 2),
    ("DP2A", Form.VECTOR, [_all(X, Y), _all(X, Y), _all(X)]),
    ("EXPP", Form.SCALAR, [_all(X)]),  # EX2 at low precision
    ("KIL_IF", Form.KILL, []),  # on its condition
    ("LG2_ABS", Form.SCALAR, [_all(X)]),
    ("LOGP", Form.SCALAR, [_all(X)]),  # LG2_ABS at low precision
    ("M3X2", Form.VECTOR, _matrix(3, 2)),
    ("M3X3", Form.VECTOR, _matrix(3, 3)),
    ("M3X4", Form.VECTOR, _matrix(3, 4)),
    ("M4X3", Form.VECTOR, _matrix(4, 3)),
    ("M4X4", Form.VECTOR, _matrix(4, 4)),
    ("NRM", Form.VECTOR, [_XYZ_TO_XYZ]),  # leaves w undefined
    ("NRM_XYZW", Form.VECTOR, [((X, Y, Z), (X, Y, Z), (X, Y, Z), XYZW)]),  # scales w as well
    ("PK2H", Form.VECTOR, [_all(X, Y)]),
    ("PK2US", Form.VECTOR, [_all(X, Y)]),
    ("PK4B", Form.VECTOR, [_DOT4]),
    ("PK4UB", Form.VECTOR, [_DOT4]),
    ("POW_ABS", Form.SCALAR, [_all(X)] * 2),
    ("RCC", Form.SCALAR, [_all(X)]),
    ("RFL", Form.VECTOR, [_XYZ_TO_XYZ] * 2),
    ("RSQ_SIGNED", Form.SCALAR, [_all(X)]),  # NaN for a negative operand
    *((name, Form.VECTOR, [_SAME] * 2) for name in ("SEQ", "SFL", "SGT", "SLE", "SNE", "STR")),
    ("SGN", Form.VECTOR, [_SAME, _all(), _all()]),  # SSG, with two scratch registers
    ("SINCOS", Form.SCALAR, [((X,), (X,), (), ()), _all(), _all()]),  # SCS, with two constants
    ("SSG", Form.VECTOR, [_SAME]),
    ("TXD", Form.LOOKUP, [_all()] * 3),
    ("TXL", Form.LOOKUP, [_all(W)]),
    *((name, Form.SCALAR, [_all(X)]) for name in ("UP2H", "UP2US", "UP4B", "UP4UB")),
    ("X2D", Form.VECTOR, [((X,), (Y,), (X,), (Y,)), _all(X, Y), ((X, Y), (Z, W), (X, Y), (Z, W))]),
    # These act if any lane of their condition holds, or if they have none.
    *((name, Form.FLOW, []) for name in ("BRA", "BRK", "CAL", "IF", "RET")),
    # These compare their operands by the instruction's `comparison`.
    *((name, Form.FLOW, [_all(X)] * 2) for name in ("BRK_COMPARE", "IF_COMPARE")),
    *((name, Form.FLOW, []) for name in ("ELSE", "ENDIF", "ENDLOOP", "ENDREP", "LABEL", "NOP")),
    ("LOOP", Form.FLOW, [_DOT3]),  # count, start and step; the destination is the counter
    ("REP", Form.FLOW, [_all(X)]),
    ("POPA", Form.FLOW, []),
    ("PUSHA", Form.FLOW, [_DOT4]),
)

OPCODES = ARB_OPCODES | {
    name: Opcode(name, len(reads), form, frozenset(), tuple(reads))
    for name, form, reads in _EXTENDED
}


def lane_letters(lanes: Iterable[int]) -> str:
    return "".join("xyzw01"[lane] for lane in lanes)


def spell_lanes(lanes: Iterable[int]) -> str:
    """A mask or a swizzle with its dot; nothing if it changes nothing."""
    letters = lane_letters(lanes)
    return "" if letters == "xyzw" else f".{letters}"


def spell_swizzle(swizzle: Sequence[int]) -> str:
    return spell_lanes(swizzle[:1] if len(set(swizzle)) == 1 else swizzle)
