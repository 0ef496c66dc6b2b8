"""Keeps write masks within what the Direct3D runtime accepts. No used value changes.

The runtime refuses a shader that reads a component which nothing wrote, even if the result is never
used. It wants a matrix macro's mask whole, the writes to an oT# to add up to .x, .xy, .xyz or
.xyzw, and a vs_3_0 output to supply every component that the pixel shader declares.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.builders import build, literal, operand_for
from codemotion.languages.assembly.opcodes import XYZW, Lanes
from codemotion.languages.assembly.program import (
    Instruction,
    IoRole,
    RegFile,
    Register,
    written_outputs,
)
from codemotion.languages.d3d9.registers import RegisterTable
from codemotion.source import Stage

MATRICES = {"M4X4": "DP4", "M4X3": "DP4", "M3X4": "DP3", "M3X3": "DP3", "M3X2": "DP3"}


def stored_reads(instruction: Instruction) -> Iterator[tuple[Register, set[int]]]:
    """What the runtime takes the instruction to read, going by its mask."""
    mask = instruction.destination.mask if instruction.destination else XYZW
    for number, operand in enumerate(instruction.operands):
        yield operand.register, {operand.swizzle[n] for n in instruction.lanes_read(number, mask)}


def without_unused_lanes(
    instructions: Sequence[Instruction],
    registers: RegisterTable,
    may_change: Callable[[Instruction], bool],
) -> list[Instruction]:
    """Drops an instruction's unused lanes if they would read unwritten or undeclared ones."""
    flow = DataFlow(instructions)
    present = flow.input_lanes() if registers.profile.stage is Stage.FRAGMENT else {}
    for register, lanes in present.items():
        lanes.update(registers.declared_lanes(register))
    result = []
    for instruction, live in zip(instructions, flow.live, strict=True):
        destination = instruction.destination
        lacks = any(
            not lanes <= present.get(register, set())
            for register, lanes in stored_reads(instruction)
            if register.file is RegFile.TEMPORARY or register.semantic
        )
        has_any_mask = not instruction.sampler and instruction.opcode.name not in MATRICES
        if destination and live and lacks and has_any_mask and may_change(instruction):
            kept = {*live, *XYZW[:3] * (instruction.opcode.name == "NRM_XYZW")}
            destination = replace(destination, mask=tuple(n for n in destination.mask if n in kept))
            instruction = replace(instruction, destination=destination)
        if destination:
            present.setdefault(destination.register, set()).update(destination.mask)
        result.append(instruction)
    return result


def expand_matrix(instruction: Instruction) -> list[Instruction]:
    """A matrix macro that has lost part of its mask becomes dot products."""
    destination, dot = instruction.destination, MATRICES.get(instruction.opcode.name)
    if not (destination and dot) or destination.mask == XYZW[: len(instruction.operands) - 1]:
        return [instruction]
    vector, *rows = (replace(o, span=None, implied=False) for o in instruction.operands)
    dots = (
        build(dot, destination.register, (lane,), vector, rows[lane])
        for lane in destination.mask
        if lane < len(rows)
    )
    traits = {name: getattr(instruction, name) for name in ("saturate", "precision", "condition")}
    return [replace(each, **traits) for each in dots]


def up_to_last(lanes: set[int]) -> Lanes:
    return XYZW[: max(lanes, default=-1) + 1]


def padding_writes(
    instructions: Sequence[Instruction],
    before: Mapping[Register, set[int]],
    registers: RegisterTable,
    has_literals: bool,
) -> Iterator[Instruction]:
    """Dummy writes to the unread output lanes that the runtime requires to be written."""
    after = written_outputs(instructions)
    for register in dict.fromkeys([*before, *after]):
        old, new = before.get(register, set()), after.get(register, set())
        needed = set(old) if registers.profile.major == 3 else set()
        if old != new and register.semantic and register.semantic.role is IoRole.TEXCOORD:
            needed.update(up_to_last(new))
        if gaps := tuple(sorted(needed - new)):
            any_constant = operand_for(registers.get("c", 0), {lane: lane for lane in gaps})
            yield build("MOV", register, gaps, literal({0: 0.0}) if has_literals else any_constant)
