"""The OPTION statements that ARB programs can start with, and the words that each level has."""

from functools import cache
from typing import NamedTuple

from codemotion.languages.assembly.opcodes import ARB_OPCODES
from codemotion.languages.assembly.opengl import nv_instructions as nv
from codemotion.languages.assembly.program import Fog, Instruction, ProgramOptions
from codemotion.source import Stage
from codemotion.source.syntax import Node, Passage
from codemotion.source.wording import did_you_mean, quoted

_FOGS = {"ARB_fog_linear": Fog.LINEAR, "ARB_fog_exp": Fog.EXP, "ARB_fog_exp2": Fog.EXP2}
_HINTS = ("ARB_precision_hint_fastest", "ARB_precision_hint_nicest")
_DRAW_BUFFERS = ("ARB_draw_buffers", "ATI_draw_buffers")
_SHADOW = "ARB_fragment_program_shadow"
_UPPER_LEFT = "ARB_fragment_coord_origin_upper_left"
_INTEGER_CENTER = "ARB_fragment_coord_pixel_center_integer"
_INVARIANT = "ARB_position_invariant"

# The second of each stage includes the first.
_NV_LEVELS = {
    "NV_vertex_program2": 1,
    "NV_vertex_program3": 2,
    "NV_fragment_program": 1,
    "NV_fragment_program2": 2,
}

_STAGES = {_INVARIANT: Stage.VERTEX} | dict.fromkeys(
    (*_FOGS, *_HINTS, *_DRAW_BUFFERS, _SHADOW, _UPPER_LEFT, _INTEGER_CENTER), Stage.FRAGMENT
)
_STAGES |= {name: Stage.VERTEX if "vertex" in name else Stage.FRAGMENT for name in _NV_LEVELS}

_ADDED = {
    (Stage.VERTEX, 1): f"ARA ARL_VECTOR ARR BRA CAL COS RCC RET SIN SSG {nv.COMPARISONS}",
    (Stage.VERTEX, 2): "POPA PUSHA TEX TXB TXL TXP",
    (Stage.FRAGMENT, 1): f"DDX DDY RFL TXD X2D {nv.COMPARISONS} {' '.join(nv.PACKS + nv.UNPACKS)}",
    (Stage.FRAGMENT, 2): "BRK CAL DIV DP2 DP2A ELSE ENDIF ENDLOOP ENDREP IF LOOP NRM REP RET TXL",
}
_DECLARATIONS = ("ALIAS", "ATTRIB", "OUTPUT", "PARAM", "TEMP")
KEYWORDS = {Stage.VERTEX: ("ADDRESS", *_DECLARATIONS), Stage.FRAGMENT: _DECLARATIONS}
# The spec leaves CUBE and RECT free, but Mesa does not.
_OWN_WORDS = {Stage.VERTEX: ("vertex",), Stage.FRAGMENT: ("fragment", "texture", "CUBE", "RECT")}


class Features(NamedTuple):
    """The language as one program's header and options set it."""

    stage: Stage
    options: ProgramOptions
    draw_buffers: bool
    shadow: bool
    nv_level: int  # 0 without NVIDIA's options


def read_options(names: list[Node], stage: Stage, passage: Passage) -> Features:
    chosen: set[str] = set()
    for name in names:
        if name not in _STAGES:
            # No guess for another vendor's option: it is real, and changes the language.
            hint = "" if name.startswith("NV_") else did_you_mean(name, _STAGES)
            raise passage.error(f"the option {quoted(name)} is not supported{hint}", name)
        if _STAGES[name] is not stage:
            raise passage.error(f"{quoted(name)} is an option of {_STAGES[name]} programs", name)
        for group in (_FOGS, _HINTS):
            if name in group and (conflicts := chosen.intersection(group) - {name}):
                raise passage.error(f"{quoted(name)} conflicts with {quoted(*conflicts)}", name)
        chosen.add(str(name))
    options = ProgramOptions(
        position_invariant=_INVARIANT in chosen,
        fog=next((fog for name, fog in _FOGS.items() if name in chosen), None),
        origin_upper_left=_UPPER_LEFT in chosen,
        pixel_center_integer=_INTEGER_CENTER in chosen,
    )
    level = max((_NV_LEVELS.get(name, 0) for name in chosen), default=0)
    return Features(stage, options, not chosen.isdisjoint(_DRAW_BUFFERS), _SHADOW in chosen, level)


@cache
def mnemonics_for(stage: Stage, nv_level: int = 0) -> dict[str, Instruction]:
    names = [name for name, opcode in ARB_OPCODES.items() if stage in opcode.stages]
    names += (name for each in range(nv_level) for name in _ADDED[stage, each + 1].split())
    codes = nv.ONE_CODE if nv_level else {}
    if stage is Stage.FRAGMENT:
        clamps = ["_SAT", "_SSAT"] if nv_level > 1 else ["_SAT"]
        return nv.mnemonics(names, codes, clamps, has_precisions=nv_level > 0)
    return (
        nv.mnemonics(names, nv.TWO_CODES, ["_SAT"]) if nv_level > 1 else nv.mnemonics(names, codes)
    )


def reserved_words(stage: Stage, nv_level: int = 0) -> set[str]:
    common = {"END", "OPTION", "program", "result", "state"}
    return common.union(KEYWORDS[stage], mnemonics_for(stage, nv_level), _OWN_WORDS[stage])
