"""Estimates what is left of a fragment program after a driver's own optimizer.

Such a driver drops dead code, shares equal values, reads through copies, renames registers and
reorders. A rewrite that does only the same gains nothing there, and can upset the driver's
vectorizer. So lanes are numbered by value, and an instruction counts only if it makes a new one.
Indirections follow the flow of data alone, and literals share registers.

A Radeon has a unit for three lanes and a unit for one, and issues an instruction to each at once.
Those at the same distance from the inputs are independent, so they count as paired where they fit.
That lowers the cost, but is too hopeful to hold against the limit on arithmetic.

It knowingly misses the driver's algebra.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.analysis.reaching_definitions import UNWRITTEN
from codemotion.languages.assembly.opcodes import XYZW, Form, W
from codemotion.languages.assembly.program import ZERO, Instruction, RegFile, Register
from codemotion.languages.texture_target import TextureTarget
from codemotion.targets import Rules

# native_swizzles, in Mesa's src/gallium/drivers/r300/compiler/r300_fragprog_swizzle.c.
_COLOR_SWIZZLES = ((0, 1, 2), (1, 2, 0), (2, 0, 1), (3, 2, 1), *((n,) * 3 for n in (*XYZW, ZERO)))
_RECTANGLES = (TextureTarget.RECT, TextureTarget.SHADOW_RECT)


class _Unit(Enum):
    COLOR = auto()  # three lanes
    ALPHA = auto()  # one
    EITHER = auto()
    BOTH = auto()


class _Value(NamedTuple):
    location: Register | int | None  # or the position that computes it; None for a literal
    lane: float  # or the literal itself
    negated: bool = False

    def __neg__(self) -> "_Value":
        if self.location is None:
            return _Value(None, -self.lane)
        return _Value(self.location, self.lane, not self.negated)


_Vector = dict[int, _Value]


class DriverEstimate:
    def __init__(self, flow: DataFlow, rules: Rules) -> None:
        counted = ("alu", "alu_lanes", "multiply_adds", "copies", "lookups", "swizzled_coordinates")
        self.resources = dict.fromkeys(counted, 0)
        self._flow = flow
        self._rules = rules
        self._results: list[_Vector] = []
        self._known: dict[Hashable, _Value] = {}
        self._phases: dict[Hashable, int] = {}  # the indirection that makes each computed location
        self._depths: dict[Hashable, int] = {}  # of the longest chain behind each computed location
        self._units: dict[int, Counter[_Unit]] = defaultdict(Counter)  # needed at each depth
        self._gathered: set[Hashable] = set()
        self._literals: list[list[float]] = []
        self._input_lanes = flow.input_lanes() if rules.keeps_vectors_whole else {}
        self._forms: dict[Hashable, Hashable] = {}  # of two-lane results: all but the literals
        self._unjoined: set[Hashable] = set()  # the forms of sums that wait for a second
        for position in range(len(flow.instructions)):
            self._results.append(self._number(position) if flow.is_needed(position) else {})
        self.resources["alu"] += self.resources["copies"]
        self.paired = sum(map(_pairs, self._units.values())) * rules.pairs_narrow_instructions
        self.resources["indirections"] = max(self._phases.values(), default=1)
        self.literal_registers = sum(map(bool, self._literals))

    def _number(self, position: int) -> _Vector:
        instruction = self._flow.instructions[position]
        operands = [self._operand(position, n) for n in range(len(instruction.operands))]
        if instruction.is_copy:
            if instruction.destination and instruction.destination.register.file is RegFile.OUTPUT:
                is_computed = all(isinstance(v.location, int) for v in operands[0].values())
                self.resources["copies"] += not is_computed
            return operands[0]
        operation = (
            instruction.opcode,
            instruction.saturate,
            instruction.sampler,
            instruction.precision,
        )
        results, new = {}, []
        whole = self._rules.keeps_vectors_whole and tuple(tuple(o.values()) for o in operands)
        for lane in self._flow.live[position] or (0,):  # a kill has no result
            inputs = tuple(
                operand[read]
                for n, operand in enumerate(operands)
                for read in instruction.lanes_read(n, (lane,))
            )
            key = operation, whole, inputs, None if instruction.opcode.is_lanewise else lane
            if key not in self._known:
                self._known[key] = _Value(position, lane)
                new.append(lane)
            results[lane] = self._known[key]
        if new:
            self._count(position, operands, len(new))
        return results

    def _operand(self, position: int, index: int) -> _Vector:
        operand = self._flow.instructions[position].operands[index]
        register, writers = operand.register, self._flow.writers[position][index]
        vector = {}
        for lane in self._flow.reads[position][index]:
            stored = operand.swizzle[lane]
            if stored >= ZERO or register.file is RegFile.LITERAL:
                value = _Value(None, stored - ZERO if stored >= ZERO else register.value[stored])
            elif (writer := writers.get(stored, UNWRITTEN)) != UNWRITTEN:
                value = self._results[writer][stored]
            else:
                value = _Value(register, stored)
            vector[lane] = -value if operand.negate[lane] else value
        return vector

    def _count(self, position: int, operands: list[_Vector], lanes: int) -> None:
        instruction = self._flow.instructions[position]
        phase = max(
            (self._phases.get(v.location, 0) for o in operands for v in o.values()), default=0
        )
        depth = self._depths[position] = 1 + max(
            (self._depths.get(v.location, 0) for o in operands for v in o.values()), default=0
        )
        gathered = sum(map(self._gather, operands))
        if instruction.opcode.is_texture:
            self.resources["lookups"] += 1
            prepared = self._prepare(position, operands[0]) or gathered
            phase = max(phase, 1 if prepared else 0) + 1
        else:
            self.resources["alu"] += 1
            self.resources["alu_lanes"] += lanes
            self.resources["multiply_adds"] += lanes * (instruction.opcode.name == "MAD")
            self._units[depth][_unit_for(instruction, lanes)] += 1
            if lanes == 2 and self._rules.keeps_vectors_whole:
                sources = (frozenset(v.location for v in each.values()) for each in operands)
                self._forms[position] = instruction.opcode, *sources
        self._phases[position] = max(phase, 1)

    def _gather(self, vector: _Vector) -> bool:
        """Counts the copies that bring an operand into one register; whether it was scattered."""
        locations = {value.location for value in vector.values()}
        scattered, key = len(locations) > 1, tuple(vector.items())
        if (scattered or None in locations) and key not in self._gathered:
            self._gathered.add(key)
            if scattered:  # computed lanes can be written in place
                self.resources["copies"] += sum(
                    not isinstance(location, int) for location in locations
                )
            if numbers := {lane: v.lane for lane, v in vector.items() if v.location is None}:
                self._store(numbers)
        return scattered

    def _store(self, numbers: dict[int, float]) -> None:
        """Puts a literal into the first register that has room, which decides its swizzle."""
        distinct = dict.fromkeys(filter(None, numbers.values()))  # 0 is a swizzle
        held = next((r for r in self._literals if len({*r, *distinct}) <= len(XYZW)), None)
        if held is None:
            self._literals.append(held := [])
        held += [number for number in distinct if number not in held]
        swizzle = {lane: ZERO if n == 0 else held.index(n) for lane, n in numbers.items()}
        self.resources["copies"] += self._splits(swizzle)

    def _prepare(self, position: int, coordinate: _Vector) -> bool:
        """Counts the driver's own work on a coordinate; whether there is any."""
        instruction = self._flow.instructions[position]
        locations = {value.location for value in coordinate.values()}
        if instruction.opcode.form is Form.KILL:
            return True
        if len(locations) > 1:
            return False
        (location,) = locations
        swizzled = any(v.lane != lane or v.negated for lane, v in coordinate.items())
        if self._rules.keeps_vectors_whole and location is not None:
            self._count_copy_out(location, len(coordinate))
        else:
            self.resources["swizzled_coordinates"] += swizzled
        if not self._rules.copies_swizzled_coordinates:
            return False
        constant = location is None or (
            isinstance(location, Register) and location.file is not RegFile.INPUT
        )
        scaled = bool(instruction.sampler and instruction.sampler.target in _RECTANGLES)
        if is_copied := swizzled or constant or scaled:
            self.resources["copies"] += 1 + self._splits({n: v.lane for n, v in coordinate.items()})
        return is_copied

    def _count_copy_out(self, location: Register | int, lanes: int) -> None:
        """A coordinate that is part of a wider vector is copied out of it."""
        if isinstance(location, Register):
            width = len(self._input_lanes.get(location, ()))
        else:
            width = len(self._flow.live[location])
        self.resources["swizzled_coordinates"] += width > lanes
        if (form := self._forms.pop(location, None)) is not None:
            self._unjoined ^= {form}
            if form not in self._unjoined:  # it has joined an earlier sum, and both are copied out
                self.resources["swizzled_coordinates"] += 2

    def _splits(self, swizzle: Mapping[int, float]) -> bool:
        """Whether the colour unit needs a second instruction to read these lanes."""
        return self._rules.limits_color_swizzles and not any(
            all(lane == W or native[lane] == source for lane, source in swizzle.items())
            for native in _COLOR_SWIZZLES
        )


def _unit_for(instruction: Instruction, lanes: int) -> _Unit:
    if instruction.opcode.form is Form.SCALAR:
        return _Unit.ALPHA
    if not instruction.opcode.is_lanewise:
        return _Unit.COLOR if instruction.opcode.name == "DP3" else _Unit.BOTH
    return {1: _Unit.EITHER, len(XYZW): _Unit.BOTH}.get(lanes, _Unit.COLOR)


def _pairs(needed: Counter[_Unit]) -> int:
    color, alpha, either = needed[_Unit.COLOR], needed[_Unit.ALPHA], needed[_Unit.EITHER]
    return min(color + either, alpha + either, (color + alpha + either) // 2)
