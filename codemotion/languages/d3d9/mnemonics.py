"""The one table of Direct3D's instructions: number, arguments, versions and cost in slots.

Versions and slots are from the "Instructions" page of each version in Microsoft's reference.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

from codemotion.languages.d3d9.profiles import ShaderVersion
from codemotion.source import Stage

COMPARISONS = ("gt", "eq", "ge", "lt", "ne", "le")  # numbered from 1 in bytecode
_NEVER = range(0)


class Mnemonic(NamedTuple):
    """`shape` has a letter for each argument.

    d  destination      s  source            x  source of one lane   m  first row of a matrix
    u  declared         k  tested by a kill  S  sampler              t  scratch temporary
    b  bool or p0       i  integer constant  L  aL                   l  label
    F  float            I  integer           B  true or false
    """

    name: str
    code: int
    shape: str
    vertex: range  # of `ShaderVersion.level`
    pixel: range
    opcode: str = ""  # the register machine's
    slots: int = 1
    control: int = 0

    @property
    def is_declaration(self) -> bool:
        return self.shape.startswith("u")

    @property
    def rows(self) -> int:
        """Of a matrix macro, which takes a slot for each."""
        return self.slots if "m" in self.shape else 0


def _from(first: int, last: int = 30) -> range:
    return range(first, last + 1)


_ALL, _TWO, _TWO_X, _THREE, _ONE = _from(10), _from(20), _from(21), _from(30), _from(10, 14)


def _comparing(name: str, code: int, shape: str, opcode: str, slots: int) -> Iterator[Mnemonic]:
    for control, test in enumerate(COMPARISONS, 1):
        meaning = opcode.format(test.upper())
        yield Mnemonic(f"{name}_{test}", code, shape, _TWO_X, _TWO_X, meaning, slots, control)


_TABLE = (
    Mnemonic("nop", 0, "", _ALL, _ALL, "NOP"),
    Mnemonic("mov", 1, "ds", _ALL, _ALL, "MOV"),
    Mnemonic("add", 2, "dss", _ALL, _ALL, "ADD"),
    Mnemonic("sub", 3, "dss", _ALL, _ALL, "SUB"),
    Mnemonic("mad", 4, "dsss", _ALL, _ALL, "MAD"),
    Mnemonic("mul", 5, "dss", _ALL, _ALL, "MUL"),
    Mnemonic("rcp", 6, "dx", _ALL, _TWO, "RCP"),
    Mnemonic("rsq", 7, "dx", _ALL, _TWO, "RSQ"),
    Mnemonic("dp3", 8, "dss", _ALL, _ALL, "DP3"),
    Mnemonic("dp4", 9, "dss", _ALL, _from(12), "DP4"),
    Mnemonic("min", 10, "dss", _ALL, _TWO, "MIN"),
    Mnemonic("max", 11, "dss", _ALL, _TWO, "MAX"),
    Mnemonic("slt", 12, "dss", _ALL, _NEVER, "SLT"),
    Mnemonic("sge", 13, "dss", _ALL, _NEVER, "SGE"),
    Mnemonic("exp", 14, "dx", _ONE, _NEVER, "EX2", 10),
    Mnemonic("exp", 14, "dx", _TWO, _TWO, "EX2"),
    Mnemonic("log", 15, "dx", _ONE, _NEVER, "LG2_ABS", 10),
    Mnemonic("log", 15, "dx", _TWO, _TWO, "LG2_ABS"),
    Mnemonic("lit", 16, "ds", _ONE, _NEVER, "LIT"),
    Mnemonic("lit", 16, "ds", _TWO, _NEVER, "LIT", 3),
    Mnemonic("dst", 17, "dss", _ALL, _NEVER, "DST"),
    Mnemonic("lrp", 18, "dsss", _NEVER, _ONE, "LRP"),
    Mnemonic("lrp", 18, "dsss", _TWO, _TWO, "LRP", 2),
    Mnemonic("frc", 19, "ds", _ONE, _NEVER, "FRC", 3),
    Mnemonic("frc", 19, "ds", _TWO, _TWO, "FRC"),
    Mnemonic("m4x4", 20, "dsm", _ALL, _TWO, "M4X4", 4),
    Mnemonic("m4x3", 21, "dsm", _ALL, _TWO, "M4X3", 3),
    Mnemonic("m3x4", 22, "dsm", _ALL, _TWO, "M3X4", 4),
    Mnemonic("m3x3", 23, "dsm", _ALL, _TWO, "M3X3", 3),
    Mnemonic("m3x2", 24, "dsm", _ALL, _TWO, "M3X2", 2),
    Mnemonic("call", 25, "l", _TWO, _TWO_X, "CAL", 2),
    Mnemonic("callnz", 26, "lb", _TWO, _TWO_X, "CAL", 3),
    Mnemonic("loop", 27, "Li", _TWO, _THREE, "LOOP", 3),
    Mnemonic("ret", 28, "", _TWO, _TWO_X, "RET"),
    Mnemonic("endloop", 29, "", _TWO, _THREE, "ENDLOOP", 2),
    Mnemonic("label", 30, "l", _TWO, _TWO_X, "LABEL", 0),
    Mnemonic("dcl", 31, "u", _ALL, _TWO, slots=0),
    Mnemonic("pow", 32, "dxx", _TWO, _TWO, "POW_ABS", 3),
    Mnemonic("crs", 33, "dss", _TWO, _TWO, "XPD", 2),
    Mnemonic("sgn", 34, "dstt", _TWO, _NEVER, "SGN", 3),
    Mnemonic("abs", 35, "ds", _TWO, _TWO, "ABS"),
    Mnemonic("nrm", 36, "ds", _TWO, _TWO, "NRM_XYZW", 3),
    Mnemonic("sincos", 37, "dxss", _from(20, 21), _from(20, 21), "SINCOS", 8),
    Mnemonic("sincos", 37, "dx", _THREE, _THREE, "SCS", 8),
    Mnemonic("rep", 38, "i", _TWO, _TWO_X, "REP", 3),
    Mnemonic("endrep", 39, "", _TWO, _TWO_X, "ENDREP", 2),
    Mnemonic("if", 40, "b", _TWO, _TWO_X, "IF", 3),
    *_comparing("if", 41, "xx", "IF_COMPARE", 3),
    Mnemonic("else", 42, "", _TWO, _TWO_X, "ELSE"),
    Mnemonic("endif", 43, "", _TWO, _TWO_X, "ENDIF"),
    Mnemonic("break", 44, "", _TWO_X, _TWO_X, "BRK"),
    *_comparing("break", 45, "xx", "BRK_COMPARE", 3),
    Mnemonic("mova", 46, "ds", _TWO, _NEVER, "ARR"),
    Mnemonic("defb", 47, "uB", _TWO, _TWO_X, slots=0),
    Mnemonic("defi", 48, "uIIII", _TWO, _TWO_X, slots=0),
    Mnemonic("texkill", 65, "k", _NEVER, _from(10, 21), "KIL"),
    Mnemonic("texkill", 65, "k", _NEVER, _THREE, "KIL", 2),
    Mnemonic("texld", 66, "dsS", _NEVER, _TWO, "TEX"),
    Mnemonic("texldp", 66, "dsS", _NEVER, _from(20, 21), "TXP", 1, 1),
    Mnemonic("texldp", 66, "dsS", _NEVER, _THREE, "TXP", 3, 1),
    Mnemonic("texldb", 66, "dsS", _NEVER, _from(20, 21), "TXB", 1, 2),
    Mnemonic("texldb", 66, "dsS", _NEVER, _THREE, "TXB", 6, 2),
    Mnemonic("expp", 78, "dx", _ONE, _NEVER, "EXP"),
    Mnemonic("expp", 78, "dx", _TWO, _NEVER, "EXPP"),
    Mnemonic("logp", 79, "dx", _ALL, _NEVER, "LOGP"),
    Mnemonic("def", 81, "uFFFF", _ALL, _ALL, slots=0),
    Mnemonic("cmp", 88, "dsss", _NEVER, _from(12), "CMP_AT_LEAST"),
    Mnemonic("dp2add", 90, "dssx", _NEVER, _TWO, "DP2A", 2),
    Mnemonic("dsx", 91, "ds", _NEVER, _TWO_X, "DDX", 2),
    Mnemonic("dsy", 92, "ds", _NEVER, _TWO_X, "DDY", 2),
    Mnemonic("texldd", 93, "dsSss", _NEVER, _TWO_X, "TXD", 3),
    *_comparing("setp", 94, "dss", "S{}", 1),
    Mnemonic("texldl", 95, "dsS", _THREE, _THREE, "TXL", 2),
    Mnemonic("breakp", 96, "b", _TWO_X, _TWO_X, "BRK", 3),
    # Only ps_1_x has the rest. They are recognized, and never run.
    *(
        Mnemonic(name, code, shape, _NEVER, _from(first, last))
        for name, code, shape, first, last in (
            ("texcoord", 64, "d", 10, 13),
            ("texcrd", 64, "ds", 14, 14),
            ("tex", 66, "d", 10, 13),
            ("texld", 66, "ds", 14, 14),
            ("texbem", 67, "ds", 10, 13),
            ("texbeml", 68, "ds", 10, 13),
            ("texreg2ar", 69, "ds", 10, 13),
            ("texreg2gb", 70, "ds", 10, 13),
            ("texm3x2pad", 71, "ds", 10, 13),
            ("texm3x2tex", 72, "ds", 10, 13),
            ("texm3x3pad", 73, "ds", 10, 13),
            ("texm3x3tex", 74, "ds", 10, 13),
            ("texm3x3spec", 76, "dss", 10, 13),
            ("texm3x3vspec", 77, "ds", 10, 13),
            ("cnd", 80, "dsss", 10, 14),
            ("texreg2rgb", 82, "ds", 12, 13),
            ("texdp3tex", 83, "ds", 12, 13),
            ("texm3x2depth", 84, "ds", 13, 13),
            ("texdp3", 85, "ds", 12, 13),
            ("texm3x3", 86, "ds", 12, 13),
            ("texdepth", 87, "d", 14, 14),
            ("bem", 89, "dss", 14, 14),
            ("phase", 0xFFFD, "", 14, 14),
        )
    ),
)
ALL_NAMES = frozenset(row.name for row in _TABLE)


@cache
def mnemonics_of(profile: ShaderVersion) -> Mapping[str, Mnemonic]:
    is_vertex = profile.stage is Stage.VERTEX
    return {
        row.name: row for row in _TABLE if profile.level in (row.vertex if is_vertex else row.pixel)
    }
