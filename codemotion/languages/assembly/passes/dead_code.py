"""Dead-code elimination and copy coalescing, on a program with virtual registers.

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

from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.analysis.reaching_definitions import UNWRITTEN, Cell, cell
from codemotion.languages.assembly.builders import MOV, swizzle_for
from codemotion.languages.assembly.dialect import AssemblyDialect
from codemotion.languages.assembly.opcodes import Form
from codemotion.languages.assembly.passes.virtual_registers import renamed
from codemotion.languages.assembly.program import Instruction, RegFile, Register


def remove_dead_code(
    instructions: Sequence[Instruction], dialect: AssemblyDialect, copies: bool = True
) -> DataFlow:
    while True:
        flow = DataFlow(instructions)
        needed = flow.needed()
        if len(needed) == len(instructions) and copies and flow.is_straight_line:
            needed = _coalesce(flow, dialect)
        if len(needed) == len(instructions):
            return flow
        instructions = needed


def _coalesce(flow: DataFlow, dialect: AssemblyDialect) -> list[Instruction]:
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


def _redirect_producers(
    flow: DataFlow, index: int, touched: dict[Cell, int]
) -> dict[int, Instruction]:
    """The producers of a copy as they would be without it, or nothing if it has to stay."""
    copy = flow.instructions[index]
    source, destination = copy.operands[0], copy.destination
    assert destination
    if source.register.file is not RegFile.TEMPORARY or any(source.negate) or source.absolute:
        return {}
    if source.register.half or not copy.is_exact or copy.signed_saturate:
        return {}  # one of the two stores rounds or clamps in a way that the other would not
    lanes_by_writer: dict[int, dict[int, int]] = {}
    for lane in flow.live[index]:
        writer = flow.writers[index][0][source.swizzle[lane]]
        if writer == UNWRITTEN or touched.get(cell(destination.register, lane), -1) > writer:
            return {}
        lanes_by_writer.setdefault(writer, {})[lane] = source.swizzle[lane]
    redirected = {}
    for writer, lanes in lanes_by_writer.items():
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
    """With its results moved: `{X: Z}` gives in x what was in z. None if it cannot."""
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


def forward_copies(flow: DataFlow, copies: Collection[Register]) -> list[Instruction]:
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
    return list(renamed(kept[::-1], sources))
