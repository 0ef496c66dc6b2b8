"""The finer rules of Microsoft's reference, which bind rewrites but not inputs.

Shaders that games ship break some of them, and no runtime was at hand to tell which it enforces.
So an input that breaks one gets only a warning from `check`. A rewrite must not break one more
often than its input did.
"""

from collections.abc import Iterator, Sequence

from codemotion.languages.assembly.opcodes import XYZW, Form, Lanes, W, X, Y, Z
from codemotion.languages.assembly.program import (
    Instruction,
    IoRole,
    RegFile,
    Register,
    written_outputs,
)
from codemotion.languages.d3d9.profiles import ShaderVersion
from codemotion.languages.d3d9.registers import RegisterTable
from codemotion.languages.d3d9.write_masks import MATRICES, stored_reads, up_to_last
from codemotion.source import Stage

PS_2_SWIZZLES: tuple[Lanes, ...] = (
    *(XYZW, *((lane,) * 4 for lane in XYZW)),
    *((Y, Z, X, W), (Z, X, Y, W), (W, Z, Y, X)),
)
CONSTANTS = (RegFile.LITERAL, RegFile.ENVIRONMENT, RegFile.ARRAY)
# Macros are several instructions, which keep their intermediate results in the destination.
MACROS = (*MATRICES, "LRP", "NRM_XYZW", "POW_ABS", "SCS", "SGN", "SINCOS", "XPD")
_MAY_BE_DESTINATION = {"POW_ABS": 0, "LRP": 1}  # the one source, by its number


def operand_violation(instruction: Instruction, number: int, profile: ShaderVersion) -> str:
    """Empty if there is none. A plain temporary never has one."""
    operand, destination = instruction.operands[number], instruction.destination
    register, form = operand.register, instruction.opcode.form
    is_modified = operand.absolute or any(operand.negate)
    is_plain = operand.swizzle == XYZW and not is_modified
    is_coordinate = register.file is RegFile.TEMPORARY or register.name.startswith("t")
    if form is Form.KILL or (form is Form.LOOKUP and profile.is_pixel_2 and number == 0):
        return "" if is_plain and is_coordinate else "a texture instruction reads a plain r# or t#"
    if form is Form.LOOKUP and is_modified:
        return "a coordinate takes no modifier"
    if instruction.opcode.name == "XPD" and operand.swizzle != XYZW:
        return "crs takes no swizzle"
    semantic = destination.register.semantic if destination else None
    if semantic and profile.is_pixel_2 and instruction.opcode.name == "MOV":
        is_allowed = is_plain or (semantic.role is IoRole.DEPTH and not is_modified)
        return "" if is_allowed else "an output is copied with no swizzle or modifier"
    if register.name.startswith("t") and register.file is RegFile.INPUT:
        earlier = [o for o in instruction.operands[:number] if o.register == register]
        if any(other != operand for other in earlier):
            return "an instruction reads a t# in one way"
    if register.file in CONSTANTS and not operand.implied:
        earlier = [o for o in instruction.operands[:number] if o.register.file in CONSTANTS]
        if profile.major == 2 and len(earlier) == 2:
            return "an instruction reads constants at most twice"
        if any(other.absolute != operand.absolute for other in earlier):
            return "either all of an instruction's constants have _abs, or none"
    return ""


def result_violation(instruction: Instruction, profile: ShaderVersion) -> str:
    destination, name = instruction.destination, instruction.opcode.name
    if destination is None:
        return ""
    mask, semantic = destination.mask, destination.register.semantic
    is_lookup = instruction.sampler is not None
    is_depth = bool(semantic and semantic.role is IoRole.DEPTH)
    if instruction.saturate and (is_lookup or name in ("FRC", "SCS", "SINCOS")):
        return "this instruction takes no _sat"
    if profile.is_pixel_2 and semantic:
        is_copy = name == "MOV" and not instruction.saturate and (mask == XYZW or is_depth)
        return "" if is_copy else "an output is written whole, by mov"
    if is_depth and name != "MOV":
        return "depth is written by mov"
    if profile.is_pixel_2 and is_lookup and mask != XYZW:
        return "a lookup writes a whole temporary"
    if semantic and name in MACROS and name not in MATRICES:
        return "a macro writes a temporary"
    if name in MATRICES and mask != XYZW[: len(instruction.operands) - 1]:
        return "a matrix macro writes one component for each row"
    if max(mask) > {"SCS": Y, "SINCOS": Y, "XPD": Z}.get(name, W):
        return "this macro has no result for that component"
    if name == "NRM_XYZW" and mask[:3] != (X, Y, Z):
        return "nrm writes x, y and z"  # or MojoShader, which ports of games use, gets it wrong
    if name == "FRC" and profile.major == 1 and mask not in ((Y,), (X, Y)):
        return "frc writes .y or .xy"
    return ""


def violations(instructions: Sequence[Instruction], registers: RegisterTable) -> Iterator[str]:
    """Each rule, as often as it is broken. Empty strings stand for none."""
    profile = registers.profile
    for instruction in instructions:
        destination = instruction.destination
        yield result_violation(instruction, profile)
        for number, operand in enumerate(instruction.operands):
            yield operand_violation(instruction, number, profile)
            if profile.name == "ps_2_0" and operand.swizzle not in PS_2_SWIZZLES:
                yield "ps_2_0 has only a few swizzles"
        exempt = _MAY_BE_DESTINATION.get(instruction.opcode.name)
        sources = [each.register for n, each in enumerate(instruction.operands) if n != exempt]
        if destination and instruction.opcode.name in MACROS and destination.register in sources:
            yield "a macro's destination is none of its sources"
    yield from _uninitialized_reads(instructions, registers)
    for register, lanes in written_outputs(instructions).items():
        if register.name.startswith("oT") and len(lanes) < len(up_to_last(lanes)):
            yield "the components of an oT# are written from x on"
        if (declared := registers.declared_lanes(register)) and not lanes <= set(declared):
            yield "a component is declared before it is written"


def _uninitialized_reads(
    instructions: Sequence[Instruction], registers: RegisterTable
) -> Iterator[str]:
    """In the order of the text, which is enough to compare a rewrite with its input."""
    written: dict[Register, set[int]] = {}
    is_pixel = registers.profile.stage is Stage.FRAGMENT
    for instruction in instructions:
        for register, lanes in stored_reads(instruction):
            if register.file is RegFile.TEMPORARY and not lanes <= written.get(register, set()):
                yield "a component is written before it is read"
            is_varying = is_pixel and register.file is RegFile.INPUT
            if is_varying and not lanes <= set(registers.declared_lanes(register)):
                yield "a component is declared before it is read"
        if instruction.opcode.name == "SGN":
            for scratch in instruction.operands[1:]:
                written.pop(scratch.register, None)
        if destination := instruction.destination:
            lanes = written.setdefault(destination.register, set())
            if instruction.opcode.name == "SINCOS":
                lanes -= {X, Y, Z}  # it works in those that it does not write
            lanes.update(destination.mask)
