"""Marks the lookups that may be shadow lookups, in dialects where only the host knows.

With a depth texture bound, such a lookup compares the texel with its coordinate's z. So z is kept
wherever the text suggests that use: the lookup is projective or gives its level, or z was written
under a write mask and nothing else reads it. A plain lookup whose z merely came along with x and y
is taken not to compare; otherwise no tap of an ordinary filter could move.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.analysis.reaching_definitions import UNWRITTEN
from codemotion.languages.assembly.opcodes import XYZW, Z
from codemotion.languages.assembly.program import AssemblyProgram, Instruction

_USUAL_FOR_SHADOWS = ("TXP", "TXL")


@lru_cache(maxsize=4)  # lowering and `LimitFitter` both call it
def with_possible_shadows(program: AssemblyProgram) -> Sequence[Instruction]:
    instructions = program.instructions
    if program.dialect.names_shadow_lookups or not any(map(_could_compare, instructions)):
        return instructions
    marked = [
        replace(each, sampler=each.sampler._replace(may_compare=True))
        if each.sampler and _could_compare(each)
        else each
        for each in instructions
    ]
    plain, comparing = DataFlow(instructions), DataFlow(marked)

    def suggests_shadow(position: int) -> bool:
        lookup = instructions[position]
        lane = lookup.operands[0].swizzle[Z]
        writer = comparing.writers[position][0].get(lane)
        if writer == UNWRITTEN:
            return False
        if lookup.opcode.name in _USUAL_FOR_SHADOWS:
            return True
        destination = None if writer is None else instructions[writer].destination
        is_masked_write = destination is not None and destination.mask != XYZW
        return writer is not None and is_masked_write and lane not in plain.live[writer]

    return [
        new if new is not old and suggests_shadow(position) else old
        for position, (old, new) in enumerate(zip(instructions, marked, strict=True))
    ]


def _could_compare(instruction: Instruction) -> bool:
    return instruction.sampler is not None and Z not in instruction.sampler.target.coordinates
