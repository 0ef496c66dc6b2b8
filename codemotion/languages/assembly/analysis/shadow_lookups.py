"""Marks the lookups that may be shadow lookups, in dialects where only the host knows.

With a depth texture bound, such a lookup compares the texel with its coordinate's z. So z is kept
wherever the text suggests that use: the lookup is projective or gives its level, or z was written
under a write mask and nothing else reads it. A plain lookup whose z merely came along with x and y
is taken not to compare; otherwise no tap of an ordinary filter could move.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from codemotion.languages.assembly.analysis.liveness import MERGED, DataFlow
from codemotion.languages.assembly.analysis.reaching_definitions import INITIAL, UNWRITTEN, cell
from codemotion.languages.assembly.opcodes import XYZW, Z
from codemotion.languages.assembly.program import AssemblyProgram, Instruction

_USUAL_FOR_SHADOWS = ("TXP", "TXL")


def with_possible_shadows(
    program: AssemblyProgram, editable_partners: Iterable[AssemblyProgram] = ()
) -> Sequence[Instruction]:
    """The writes of those vertex programs count too, since they would go if nothing read them."""
    instructions = program.instructions
    if program.dialect.names_shadow_lookups or not any(map(_could_compare, instructions)):
        return instructions
    marked = list(map(_comparing, instructions))
    plain, comparing = DataFlow(instructions), DataFlow(marked)
    written = (each.destination for partner in editable_partners for each in partner.instructions)
    masked = {
        (result.register.semantic, lane)
        for result in filter(None, written)
        if result.register.semantic and result.mask != XYZW
        for lane in result.mask
    }

    def is_reference(writer: int, lane: int) -> bool:
        destination = instructions[writer].destination
        return bool(destination and destination.mask != XYZW and lane not in plain.live[writer])

    def suggests_shadow(position: int) -> bool:
        lookup = instructions[position]
        register, lane = lookup.operands[0].register, lookup.operands[0].swizzle[Z]
        writer = comparing.writers[position][0].get(lane)
        if writer == UNWRITTEN:
            return False
        if _is_usual(lookup):
            return True
        if writer is None:
            is_masked = (register.semantic, lane) in masked
            return is_masked and lane not in plain.input_lanes().get(register, ())
        if writer != MERGED:
            return is_reference(writer, lane)
        writers = comparing.reaching[position][cell(register, lane)] - INITIAL
        return any(is_reference(each, lane) for each in writers)

    return [
        new if new is not old and suggests_shadow(position) else old
        for position, (old, new) in enumerate(zip(instructions, marked, strict=True))
    ]


def with_usual_shadows(
    original: AssemblyProgram, rewritten: AssemblyProgram
) -> tuple[AssemblyProgram, AssemblyProgram]:
    """For the proof: each with all its projective and explicit-level lookups marked, or none.

    Marks must match from one text to the next, so none is made if the original lacks one.
    """
    if original.dialect.names_shadow_lookups:
        return original, rewritten
    marked = _with_usual_marked(original)
    pairs = zip(marked.instructions, with_possible_shadows(original), strict=True)
    if any(_is_usual(a) and a != b for a, b in pairs):
        return original, rewritten
    return marked, _with_usual_marked(rewritten)


def _with_usual_marked(program: AssemblyProgram) -> AssemblyProgram:
    marked = (_comparing(each) if _is_usual(each) else each for each in program.instructions)
    return replace(program, instructions=tuple(marked))


def _is_usual(lookup: Instruction) -> bool:
    return lookup.opcode.name in _USUAL_FOR_SHADOWS


def _comparing(instruction: Instruction) -> Instruction:
    if instruction.sampler and _could_compare(instruction):
        return replace(instruction, sampler=instruction.sampler._replace(may_compare=True))
    return instruction


def _could_compare(instruction: Instruction) -> bool:
    return instruction.sampler is not None and Z not in instruction.sampler.target.coordinates
