"""The opcodes, registers and limits under each header."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from codemotion.languages.assembly.opengl.nv_instructions import (
    COMPARISONS,
    ONE_CODE,
    PACKS,
    UNPACKS,
    mnemonics,
)
from codemotion.languages.assembly.program import Instruction, IoRole, RegFile, Register, Semantic
from codemotion.source import Stage

_VP10 = "ADD DP3 DP4 DST EXP LIT LOG MAD MAX MIN MOV MUL RCP SGE SLT"
_VP11 = f"{_VP10} ABS DPH RCC SUB"
_OPCODES = {
    "!!VP1.0": f"{_VP10} ARL RSQ",
    "!!VP1.1": f"{_VP11} ARL RSQ",
    "!!VP2.0": f"{_VP11} ARA ARL_VECTOR ARR BRA CAL COS EX2 FLR FRC LG2 RET RSQ_SIGNED SIN SSG "
    f"{COMPARISONS}",
    "!!FP1.0": "ADD COS DDX DDY DP3 DP4 DST EX2 FLR FRC KIL_IF LG2 LIT LRP MAD MAX MIN MOV MUL POW "
    f"RCP RFL RSQ_SIGNED SIN SUB TEX TXD TXP X2D {COMPARISONS} {' '.join(PACKS + UNPACKS)}",
}

_SETS = {f"TEX{number}": Semantic(IoRole.TEXCOORD, number) for number in range(8)}
_VARYINGS = {
    "COL0": Semantic(IoRole.COLOR),
    "COL1": Semantic(IoRole.COLOR, 1),
    "FOGC": Semantic(IoRole.FOG),
    **_SETS,
}
_VERTEX_OUTPUTS = {
    "HPOS": Semantic(IoRole.POSITION),
    "BFC0": Semantic(IoRole.BACK_COLOR),
    "BFC1": Semantic(IoRole.BACK_COLOR, 1),
    "PSIZ": Semantic(IoRole.POINT_SIZE),
    **_VARYINGS,
}
_CLIP_DISTANCES = {f"CLP{number}": Semantic(IoRole.CLIP_DISTANCE, number) for number in range(6)}
_FRAGMENT_OUTPUTS = {
    "COLR": Semantic(IoRole.RENDER_TARGET),
    "COLH": Semantic(IoRole.RENDER_TARGET),
    "DEPR": Semantic(IoRole.DEPTH),
}
_ATTRIBUTES = {"OPOS": 0, "WGHT": 1, "NRML": 2, "COL0": 3, "COL1": 4, "FOGC": 5}
_ATTRIBUTES |= {name: 8 + semantic.number for name, semantic in _SETS.items()}


@dataclass(frozen=True, eq=False)
class NvProfile:
    header: str
    stage: Stage
    mnemonics: Mapping[str, Instruction]
    registers: Mapping[str, Register]  # under every spelling, without blanks
    parameters: tuple[Register, ...]  # the numbered ones
    limits: Mapping[str, int]

    @property
    def is_first_generation(self) -> bool:
        """It has no conditions, no absolute values, and one lane of one address register."""
        return self.header.startswith("!!VP1")


@cache
def profile_for(header: str) -> NvProfile:
    return _fragment(header) if header == "!!FP1.0" else _vertex(header)


def _vertex(header: str) -> NvProfile:
    is_second = header == "!!VP2.0"
    instructions, temporaries, slots = (256, 16, 256) if is_second else (128, 12, 96)
    parameters = tuple(Register(RegFile.ENVIRONMENT, f"c[{n}]", n) for n in range(slots))
    registers = [
        *parameters,
        *(Register(RegFile.TEMPORARY, f"R{number}") for number in range(temporaries)),
        *(Register(RegFile.ADDRESS, f"A{number}") for number in range(1 + is_second)),
        *(Register(RegFile.INPUT, f"v[{number}]") for number in range(16)),
        *_named(RegFile.OUTPUT, "o", _VERTEX_OUTPUTS | (_CLIP_DISTANCES if is_second else {})),
    ]
    names = {register.name: register for register in registers}
    names |= {f"v[{name}]": names[f"v[{number}]"] for name, number in _ATTRIBUTES.items()}
    if is_second:
        names["CC"] = Register(RegFile.SINK, "RC")
    limits = {
        "vertex_instructions": instructions,
        "vertex_temporaries": temporaries,
        "vertex_parameters": slots,
    }
    table = mnemonics(_OPCODES[header].split(), ONE_CODE if is_second else {})
    return NvProfile(header, Stage.VERTEX, table, names, parameters, limits)


def _fragment(header: str) -> NvProfile:
    parameters = tuple(Register(RegFile.LOCAL, f"p[{number}]", number) for number in range(64))
    registers = [
        *parameters,
        *(Register(RegFile.TEMPORARY, f"R{number}") for number in range(32)),
        *(Register(RegFile.TEMPORARY, f"H{number}", half=True) for number in range(64)),
        Register(RegFile.SINK, "RC"),
        Register(RegFile.SINK, "HC", half=True),
        *_named(RegFile.INPUT, "f", {"WPOS": Semantic(IoRole.POSITION), **_VARYINGS}),
        *_named(RegFile.OUTPUT, "o", _FRAGMENT_OUTPUTS),
    ]
    names = {register.name: register for register in registers}
    limits = {"instructions": 1024, "temporaries": 32, "local_slots": len(parameters)}
    table = mnemonics(_OPCODES[header].split(), ONE_CODE, ["_SAT"], has_precisions=True)
    return NvProfile(header, Stage.FRAGMENT, table, names, parameters, limits)


def _named(file: RegFile, letter: str, semantics: Mapping[str, Semantic]) -> list[Register]:
    return [
        Register(file, f"{letter}[{name}]", semantic=semantic, half=name == "COLH")
        for name, semantic in semantics.items()
    ]
