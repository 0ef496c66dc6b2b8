"""Gives new literals a `def`.

A `def` holds only while its own shader runs, and hides what the host put in that register. So it
is safe in any register that the shader cannot read otherwise. With relative addressing there is no
such register, and only values that an existing `def` holds can be used.

An instruction reads one constant register, so its literals go into the same one where they fit.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from codemotion.languages.assembly.builders import swizzle_for
from codemotion.languages.assembly.opcodes import XYZW, Lanes
from codemotion.languages.assembly.program import Instruction, Operand, RegFile, Register
from codemotion.languages.language import CannotRewriteError

LaneValues = Mapping[int, float]  # by lane
Place = tuple[int, Lanes]  # a register's number, and the swizzle that reads the values from it


class LiteralPool:
    def __init__(
        self, defined: Iterable[Register], free: Iterator[int], swizzles: Collection[Lanes] | None
    ) -> None:
        self._held: dict[int, LaneValues] = {r.number: dict(enumerate(r.value)) for r in defined}
        self._free = free
        self._swizzles = swizzles

    def placed(self, instructions: Sequence[Instruction]) -> list[Instruction]:
        places = [self._place(instruction) for instruction in instructions]
        return [
            replace(each, operands=tuple(map(self._reading, each.operands, found)))
            if found
            else each
            for each, found in zip(instructions, places, strict=True)
        ]

    def _reading(self, operand: Operand, place: Place | None) -> Operand:
        if place is None:
            return operand
        number, swizzle = place
        value = tuple(self._held[number].get(lane, 0.0) for lane in XYZW)
        register = Register(RegFile.LITERAL, f"c{number}", number, value=value)
        return replace(operand, register=register, swizzle=swizzle, spelling="")

    def _place(self, instruction: Instruction) -> list[Place | None]:
        """For each operand, or empty if there is nothing to place."""
        operands = instruction.operands
        literals = [n for n, o in enumerate(operands) if o.register.file is RegFile.LITERAL]
        new = [n for n in literals if not operands[n].register.name]
        if not new:
            return []
        mask = instruction.destination.mask if instruction.destination else XYZW

        def values(number: int) -> LaneValues:
            operand, lanes = operands[number], instruction.lanes_read(number, mask) or (0,)
            return {lane: operand.register.value[operand.swizzle[lane]] for lane in lanes}

        movable = [n for n in literals if not operands[n].implied and instruction.opcode.arity < 4]
        together = self._store([values(n) for n in movable]) if movable[1:] else None
        places = dict(zip(movable, together, strict=True)) if together else {}
        for number in () if places else new:
            if not (found := self._store([values(number)])):
                raise CannotRewriteError("no constant register is free for a new def")
            places[number] = found[0]
        return [places.get(number) for number in range(len(operands))]

    def _store(self, wanted: Sequence[LaneValues]) -> list[Place] | None:
        """All in one register: the one that has to take the fewest new values."""
        fits = {n: fit for n, held in self._held.items() if (fit := self._fit(held, wanted))}
        number = min(fits, key=lambda n: len(fits[n][0]) - len(self._held[n]), default=None)
        if number is None:
            if not (fit := self._fit({}, wanted)) or (number := next(self._free, None)) is None:
                return None
            fits[number] = fit
        self._held[number], swizzles = fits[number]
        return [(number, swizzle) for swizzle in swizzles]

    def _fit(
        self, held: LaneValues, wanted: Sequence[LaneValues]
    ) -> tuple[LaneValues, list[Lanes]] | None:
        held, swizzles = dict(held), []
        for values in wanted:
            options = [_any_swizzle(held, values)] if self._swizzles is None else self._swizzles
            outcomes = [(new, s) for s in options if s and (new := _with_values(held, values, s))]
            if not outcomes:
                return None
            held, swizzle = min(outcomes, key=lambda outcome: len(outcome[0]))
            swizzles.append(swizzle)
        return held, swizzles


def _with_values(held: LaneValues, values: LaneValues, swizzle: Lanes) -> dict[int, float] | None:
    """The register with the values stored where this swizzle reads them; None on a clash."""
    new = dict(held)
    return new if all(new.setdefault(swizzle[n], v) == v for n, v in values.items()) else None


def _any_swizzle(held: LaneValues, values: LaneValues) -> Lanes | None:
    new, selectors = dict(held), {}
    for lane, value in values.items():
        lanes = (lane, *XYZW)
        places = [n for n in lanes if new.get(n) == value] or [n for n in lanes if n not in new]
        if not places:
            return None
        selectors[lane] = places[0]
        new[selectors[lane]] = value
    return swizzle_for(selectors)
