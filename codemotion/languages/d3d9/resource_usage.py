"""Counts resources where Direct3D's rules differ from ARB's."""

from collections.abc import Sequence

from codemotion.languages.assembly.program import Instruction, RegFile, Register, registers_in


def registers_reached(instructions: Sequence[Instruction], bank: str) -> int:
    """A device's limit is on the highest number, however few registers are in use."""
    numbers = (register.name.removeprefix(bank) for register in registers_in(instructions))
    return 1 + max((int(number) for number in numbers if number.isdigit()), default=-1)


def dependent_order(instructions: Sequence[Instruction]) -> int:
    """The highest order of any lookup, as the reference page of `texld` defines it.

    A lookup is dependent if it reads a temporary or writes one that has been written. Its order is
    one more than that of any lookup on which those temporaries' contents depend.
    """
    orders: dict[Register, dict[int, int]] = {}
    highest = 0
    for instruction in instructions:
        destination = instruction.destination
        if not destination:
            continue
        found = [
            orders.get(operand.register, {}).get(operand.swizzle[lane], 0)
            for number, operand in enumerate(instruction.operands)
            if operand.register.file is RegFile.TEMPORARY
            for lane in instruction.lanes_read(number, destination.mask)
        ]
        order = max(found, default=0)
        if instruction.sampler:
            found += orders.get(destination.register, {}).values()
            order = max(found, default=-1) + 1
            highest = max(highest, order)
        orders.setdefault(destination.register, {}).update(dict.fromkeys(destination.mask, order))
    return highest
