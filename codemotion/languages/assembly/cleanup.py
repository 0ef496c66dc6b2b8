"""Drops dead code and needless copies from a program with virtual registers.

An instruction is dead if no output or kill depends on any lane that it writes. A copy is needless
if it is the only reader of the instructions behind it, which can then write its destination
themselves, provided that nothing looks at that destination in between:

    MAD sum, texel, weight, sum;      becomes      MAD result.color, texel, weight, sum;
    MOV result.color, sum;

Both leave every used value bit for bit as it was. Copies whose readers could read the source
instead are left to placement, which sees them in the value graph.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from codemotion.languages.assembly.building import MOV, swizzle_for
from codemotion.languages.assembly.dialect import Dialect
from codemotion.languages.assembly.flow import Flow
from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.program import File, Instruction, Register
from codemotion.languages.assembly.reaching import UNWRITTEN, Cell, cell
from codemotion.languages.assembly.virtual import with_registers


def clean(instructions: Sequence[Instruction], dialect: Dialect, copies: bool = True) -> Flow:
    while True:
        flow = Flow(instructions)
        needed = flow.needed()
        if len(needed) == len(instructions) and copies and flow.is_plain:
            needed = _coalesce(flow, dialect)
        if len(needed) == len(instructions):
            return flow
        instructions = needed


def _coalesce(flow: Flow, dialect: Dialect) -> list[Instruction]:
    result: list[Instruction | None] = list(flow.instructions)
    touched: dict[Cell, int] = {}  # when each lane was last read or written
    for index, instruction in enumerate(flow.instructions):
        redirected = _redirect_producers(flow, index, touched) if instruction.opcode is MOV else {}
        if redirected and all(
            result[at] is flow.instructions[at] and dialect.accepts_result(producer)
            for at, producer in redirected.items()
        ):
            result[index] = None
            for at, producer in redirected.items():
                result[at] = producer
        for operand, writers in zip(instruction.operands, flow.writers[index], strict=True):
            touched.update((cell(operand.register, lane), index) for lane in writers)
        if destination := instruction.destination:
            touched.update((cell(destination.register, lane), index) for lane in destination.mask)
    return [instruction for instruction in result if instruction]


def _redirect_producers(flow: Flow, index: int, touched: dict[Cell, int]) -> dict[int, Instruction]:
    """The producers of a copy as they would be without it, or nothing if it has to stay."""
    copy = flow.instructions[index]
    source, destination = copy.operands[0], copy.destination
    assert destination
    if source.register.file is not File.TEMPORARY or any(source.negate) or source.absolute:
        return {}
    if source.register.half or not copy.is_exact or copy.signed_saturate:
        return {}  # one of the two stores rounds or clamps in a way that the other would not
    deliveries: dict[int, dict[int, int]] = {}
    for lane in flow.live[index]:
        writer = flow.writers[index][0][source.swizzle[lane]]
        if writer == UNWRITTEN or touched.get(cell(destination.register, lane), -1) > writer:
            return {}
        deliveries.setdefault(writer, {})[lane] = source.swizzle[lane]
    redirected = {}
    for writer, lanes in deliveries.items():
        producer = _with_lanes(flow.instructions[writer], lanes)
        if producer is None or producer.signed_saturate or set(flow.readers[writer]) != {index}:
            return {}
        redirected[writer] = replace(
            producer,
            destination=replace(destination, mask=tuple(lanes)),
            saturate=producer.saturate or copy.saturate,
        )
    return redirected


def _with_lanes(instruction: Instruction, lanes: dict[int, int]) -> Instruction | None:
    """The instruction, made to give in each key's lane what it gave in the value's."""
    opcode = instruction.opcode
    computes = opcode.form in (Form.VECTOR, Form.SCALAR)
    replicates = computes and all(len(set(reads)) == 1 for reads in opcode.reads)
    if replicates or all(new == old for new, old in lanes.items()):
        return instruction
    if not opcode.is_lanewise or instruction.sampler:
        return None
    operands = tuple(
        replace(o, swizzle=swizzle_for({new: o.swizzle[old] for new, old in lanes.items()}))
        for o in instruction.operands
    )
    return replace(instruction, operands=operands)


def forward_copies(flow: Flow, copies: Collection[Register]) -> list[Instruction]:
    """Drops the unswizzled copies into `copies` whose source lasts as long as they do."""
    next_write: dict[Cell, int] = {}
    sources: dict[Register, Register] = {}
    kept = []
    for index in reversed(range(len(flow.instructions))):
        instruction = flow.instructions[index]
        destination = instruction.destination
        if destination and destination.register in copies:
            source, last_use = instruction.operands[0].register, max(flow.readers[index], default=0)
            if all(next_write.get(cell(source, n), last_use) >= last_use for n in flow.live[index]):
                sources[destination.register] = source
                continue
        if destination:
            next_write.update((cell(destination.register, n), index) for n in destination.mask)
        kept.append(instruction)

    def forwarded(register: Register) -> Register:
        return sources.get(register, register) if register.file is File.TEMPORARY else register

    return [with_registers(instruction, forwarded) for instruction in reversed(kept)]
