"""The registers of a running program, and what one instruction does to them."""

import numpy as np

from codemotion.languages.assembly.inputs_outputs import (
    CLIP_POSITION,
    FOG_COORDINATE,
    parameter_of,
)
from codemotion.languages.assembly.interpreter.formulas import (
    ABSORBING_FORMULAS,
    FORMULAS,
    VERTEX_FORMULAS,
    compare,
    dot,
    saturate,
    vector,
)
from codemotion.languages.assembly.interpreter.number_formats import narrowed
from codemotion.languages.assembly.opcodes import XYZW, Form, W
from codemotion.languages.assembly.program import (
    VERTEX_POSITION,
    ZERO,
    AssemblyProgram,
    Destination,
    Fog,
    Instruction,
    IoRole,
    NumberFormat,
    Operand,
    RegFile,
    Register,
    Relative,
    Sampler,
)
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Stage
from codemotion.verify import Addressing, Invocation, Lookup, Values
from codemotion.verify.arithmetic import Mask

_UNDEFINED = np.full((4, 1, 1, 1), np.nan, np.float32)
_ZEROS = np.zeros((4, 1, 1, 1), np.float32)
_ORIGIN = vector(0, 0, 0, 1)
_WRITABLE = (RegFile.TEMPORARY, RegFile.ADDRESS, RegFile.OUTPUT, RegFile.CONDITION, RegFile.SINK)
_ADDRESSING = {
    TextureTarget.CUBE: Addressing.DIRECTION,
    TextureTarget.RECT: Addressing.TEXELS,
    TextureTarget.SHADOW_RECT: Addressing.TEXELS,
}


class RegisterMachine:
    """The registers during one run. Arrays are never changed in place, so they may be shared."""

    def __init__(self, program: AssemblyProgram, invocation: Invocation) -> None:
        self._program = program
        self._invocation = invocation
        self._arithmetic = invocation.arithmetic
        self._formulas = VERTEX_FORMULAS if program.stage is Stage.VERTEX else FORMULAS
        if program.dialect.zero_absorbs:
            self._formulas = self._formulas | ABSORBING_FORMULAS
        self.active: Mask | None = None  # the points that are running, if not all are
        self._tables: dict[str, Values] = {}
        self.registers: dict[str, Values] = {}
        self.killed: Values = np.zeros((1, 1, 1, 1), np.float32)

    def execute(self, instruction: Instruction) -> None:
        opcode, destination = instruction.opcode, instruction.destination
        scalar = opcode.form in (Form.SCALAR, Form.ADDRESS)
        operands = [self._read(operand, scalar) for operand in instruction.operands]
        if destination is None:
            self._kill(instruction, operands)
            return
        storage = NumberFormat.HALF if destination.register.half else NumberFormat.FULL
        precision = (
            storage if instruction.precision is NumberFormat.DEFAULT else instruction.precision
        )
        if instruction.sampler:
            result = self._look_up(instruction, instruction.sampler, *operands)
        else:
            if not (instruction.is_exact or opcode.name.startswith("UP")):
                operands = [narrowed(each, precision, self._arithmetic) for each in operands]
            result = self._formulas[opcode.name](self._arithmetic, *operands)
        if instruction.saturate or instruction.signed_saturate:
            result = saturate(result) if instruction.saturate else np.clip(result, -1, 1)
        for format_ in dict.fromkeys(() if instruction.is_exact else (precision, storage)):
            result = narrowed(result, format_, self._arithmetic)
        enabled = self.enabled(instruction)
        self.store(destination, result, enabled)
        if instruction.sets:
            self.store(Destination(instruction.sets, destination.mask), result, enabled)

    def enabled(self, instruction: Instruction) -> Values | None:
        """In each lane, whether its condition holds: 1, 0 or undefined."""
        if instruction.condition is None:
            return None
        register, test, swizzle = instruction.condition
        return compare(test, self._arithmetic, self.fetch(register).take(swizzle, axis=0), _ZEROS)

    def is_taken(self, instruction: Instruction) -> Values:
        if instruction.comparison:
            a, b = (self._read(operand, scalar=True) for operand in instruction.operands)
            return compare(instruction.comparison, self._arithmetic, a, b)
        enabled = self.enabled(instruction)
        return 1 - _ZEROS[:1] if enabled is None else _any_lane(enabled)

    def whole_numbers(self, operand: Operand) -> Values:
        return self._arithmetic.floor(self._read(operand, scalar=False))

    def transform_position(self) -> None:
        position = self.fetch(VERTEX_POSITION)
        rows = [self._state(f"state.matrix.mvp.row[{row}]") for row in XYZW]
        self.registers[CLIP_POSITION.name] = vector(*(dot(row, position) for row in rows))

    def apply_fog(self, target: str, fog: Fog) -> None:
        distance = self.fetch(FOG_COORDINATE)[:1]
        density, _, end, scale = self._state("state.fog.params")[:, None]
        if fog is Fog.LINEAR:
            clear = saturate((end - distance) * scale)
        else:
            clear = saturate(np.exp(-((density * distance) ** (1 if fog is Fog.EXP else 2))))
        color = self._arithmetic.operand(self.output(target))
        fogged = clear * color + (1 - clear) * self._state("state.fog.color")
        self.registers[target] = vector(*fogged[:W, None], color[W:])

    def _state(self, name: str) -> Values:
        return self.fetch(Register(RegFile.SHARED_STATE, name))

    def output(self, name: str) -> Values:
        is_preset = self._program.dialect.starts_at_zero and self._program.stage is Stage.VERTEX
        return self.registers.get(name, _ORIGIN if is_preset else _UNDEFINED)

    def fetch(self, register: Register) -> Values:
        if register.file is RegFile.OUTPUT:
            return self.output(register.name)
        if register.file in _WRITABLE:
            is_preset = self._program.dialect.starts_at_zero or register.file is RegFile.CONDITION
            return self.registers.get(register.name, _ZEROS if is_preset else _UNDEFINED)
        if register.file is RegFile.LITERAL:
            return np.array(register.value, np.float32).reshape(4, 1, 1, 1)
        if register.file is RegFile.INPUT:
            return self._input(register)
        return self._invocation.parameter(parameter_of(register, self._program.stage))

    def _input(self, register: Register) -> Values:
        values = self._invocation.inputs[register.name]
        if register.semantic == FOG_COORDINATE.semantic:
            return vector(values[:1], 0, 0, self._program.dialect.fog_w)
        if register.semantic and register.semantic.role is IoRole.FACING:
            return vector(2 * values[:1] - 1, 0, 0, 1)
        if register.semantic == CLIP_POSITION.semantic:
            x, y, z, w = values[:, None]
            if self._program.options.origin_upper_left:
                y = self._invocation.window_height - y
            shift = 0.5 if self._program.options.pixel_center_integer else 0
            return vector(x - shift, y - shift, z, w)
        return values

    def _address(self, relative: Relative) -> Values:
        address: Values = self.fetch(relative.address)[relative.lane] + relative.offset
        return address

    def _index(self, array: Register, relative: Relative) -> Values:
        if array.elements[0].file is RegFile.INPUT:  # these vary from point to point
            values, address = _UNDEFINED, self._address(relative)
            for number, input_ in enumerate(array.elements):
                values = np.where(address == number, self.fetch(input_), values)
            return values
        if array.name not in self._tables:
            # One more element, undefined, answers for every address that is out of range.
            elements = np.broadcast_arrays(*map(self.fetch, array.elements), _UNDEFINED)
            self._tables[array.name] = np.stack(elements, axis=1)[:, :, 0, :, 0]
        table = self._tables[array.name]
        address = self._address(relative)
        size = len(array.elements)
        element = np.where((address >= 0) & (address < size), address, size).astype(np.intp)
        return table[:, element, np.arange(table.shape[2])[:, None]]

    def _read(self, operand: Operand, scalar: bool) -> Values:
        if operand.relative:
            values = self._index(operand.register, operand.relative)
        else:
            values = self.fetch(operand.register)
        swizzle = operand.swizzle[:1] if scalar else operand.swizzle
        if max(swizzle) >= ZERO:
            values = vector(*values[:, None], 0, 1)
        if swizzle != XYZW:
            values = values.take(swizzle, axis=0)
        if operand.absolute:
            values = np.abs(values)
        if any(operand.negate):
            signs = [-1 if negated else 1 for negated in operand.negate[: len(swizzle)]]
            values = values * np.array(signs, np.float32).reshape(-1, 1, 1, 1)
        return self._arithmetic.operand(values)

    def store(self, destination: Destination, values: Values, enabled: Values | None) -> None:
        register, mask = destination.register, destination.mask
        if relative := destination.relative:
            address = self._address(relative)
            for number, element in enumerate(register.elements):
                is_hit = (address == number) * (1 - _ZEROS if enabled is None else enabled)
                self.store(Destination(element, mask), values, is_hit)
            return
        old = self.fetch(register)
        if enabled is not None:
            values = np.where(enabled == 1, values, np.where(enabled == 0, old, _UNDEFINED))
        if self.active is not None:
            values = np.where(self.active, values, old)
        if len(mask) < 4:
            values = np.where(np.array([n in mask for n in XYZW]).reshape(4, 1, 1, 1), values, old)
        elif len(values) == 1:
            values = values.repeat(4, axis=0)
        self.registers[register.name] = values

    def _kill(self, instruction: Instruction, operands: list[Values]) -> None:
        kills = self.is_taken(instruction)
        for operand in operands:
            kills = kills * _any_lane(self._arithmetic.less(operand, 0))
        if self.active is not None:
            kills = np.where(self.active, kills, 0)
        self.killed = _any_lane(vector(self.killed, kills))

    def _look_up(
        self, instruction: Instruction, sampler: Sampler, operand: Values, *gradients: Values
    ) -> Values:
        level = operand[W:] if instruction.opcode.name == "TXL" else None
        if gradients:
            across, upward = (each[: len(sampler.target.coordinates)] for each in gradients)
            level = np.log2(1 + np.maximum(dot(across, across), dot(upward, upward))) / 2
        if instruction.opcode.name == "TXP":
            operand = operand / self._arithmetic.singular(operand[W:])
        lookup = Lookup(
            f"texture[{sampler.unit}]",
            _ADDRESSING.get(sampler.target, Addressing.NORMALIZED),
            operand[: len(sampler.target.coordinates)],
            bias=operand[W:] if instruction.opcode.name == "TXB" else None,
            reference=operand[2:3] if sampler.target.is_shadow else None,
            level=level,
        )
        texel = self._invocation.textures.sample(lookup, self._arithmetic)
        return texel if sampler.swizzle == XYZW else texel.take(sampler.swizzle, axis=0)


def _any_lane(truths: Values) -> Values:
    """True if any lane is true, even if the others are undefined."""
    return np.where((truths == 1).any(axis=0), 1, truths.sum(axis=0))[None]
