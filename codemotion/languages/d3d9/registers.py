"""What a shader's `dcl` and `def` statements make of each register, in the machine's terms."""

from functools import cached_property

from codemotion.languages.assembly.opcodes import Lanes
from codemotion.languages.assembly.program import IoRole, RegFile, Register, Semantic
from codemotion.languages.d3d9.parsing import ParsedShader
from codemotion.languages.d3d9.profiles import USAGES, register_name
from codemotion.languages.d3d9.statements import D3dStatement, DclUsage
from codemotion.source import Stage

_FILES = {
    "r": RegFile.TEMPORARY,
    "a": RegFile.ADDRESS,
    "aL": RegFile.ADDRESS,
    "p": RegFile.CONDITION,
}
_ROLES = {
    "oPos": IoRole.POSITION,
    "oFog": IoRole.FOG,
    "oPts": IoRole.POINT_SIZE,
    "oD": IoRole.COLOR,
    "oT": IoRole.TEXCOORD,
    "oC": IoRole.RENDER_TARGET,
    "oDepth": IoRole.DEPTH,
    "t": IoRole.TEXCOORD,
    "v": IoRole.COLOR,
    "vPos": IoRole.POSITION,
    "vFace": IoRole.FACING,
}
_FIXED_USAGES = {DclUsage("position"): IoRole.POSITION, DclUsage("psize"): IoRole.POINT_SIZE}
_NUMBERED_USAGES = {"texcoord": IoRole.TEXCOORD, "color": IoRole.COLOR}
_USAGE_INDICES = 16
_VARYINGS = 10  # of shader model 3, besides position and point size
_LEAST_CONSTANTS = {1: 96, 2: 256, 3: 256}  # D3DCAPS9.MaxVertexShaderConst


class RegisterTable:
    def __init__(self, shader: ParsedShader) -> None:
        self._shader = shader
        self.profile = profile = shader.profile
        self.declarations: dict[str, D3dStatement] = {}
        for statement in shader.statements:
            if statement.mnemonic.is_declaration:
                self.declarations.setdefault(statement.arguments[0].name, statement)
        is_vertex = profile.stage is Stage.VERTEX
        # The bank of the registers that pass between the stages and can carry a value.
        self.varying_bank = (("t", "oT"), ("v", "o"))[profile.major == 3][is_vertex]
        self.constants_guaranteed = (
            _LEAST_CONSTANTS[profile.major] if is_vertex else profile.registers["c"]
        )
        self._arrays: dict[str, Register] = {}

    def get(self, bank: str, number: int) -> Register:
        name = register_name(bank, number)
        declaration = self.declarations.get(name)
        if bank in _FILES:
            return Register(_FILES[bank], name)
        if bank in ("c", "i", "b"):
            if not declaration:
                return Register(RegFile.ENVIRONMENT, name, number)
            value = tuple(float(n) for n in declaration.numbers * 4)[:4]
            return Register(RegFile.LITERAL, name, number, value=value)
        if bank == "v" and self.profile.stage is Stage.VERTEX:
            return Register(RegFile.INPUT, name)
        modifiers = declaration.modifiers if declaration else ()
        if declaration and declaration.usage:
            semantic = _semantic(declaration.usage)
        else:
            semantic = Semantic(_ROLES.get(bank, IoRole.GENERIC), number)
        file = RegFile.OUTPUT if bank.startswith("o") else RegFile.INPUT
        half, centroid = "pp" in modifiers, "centroid" in modifiers
        return Register(file, name, semantic=semantic, half=half, centroid=centroid)

    def declared_lanes(self, register: Register) -> Lanes:
        declaration = self.declarations.get(register.name)
        return declaration.arguments[0].lanes if declaration else ()

    def array(self, bank: str) -> Register:
        """An index can reach every register of the bank."""
        if bank not in self._arrays:
            size = self.profile.registers[bank]
            if bank == "c":
                size = max(self.constants_guaranteed, 1 + max(self.mentioned_constants))
            elements = tuple(self.get(bank, number) for number in range(size))
            self._arrays[bank] = Register(RegFile.ARRAY, bank, elements=elements)
        return self._arrays[bank]

    @cached_property
    def mentioned_constants(self) -> frozenset[int]:
        return frozenset(
            argument.number + row
            for statement in self._shader.statements
            for argument, letter in zip(statement.arguments, statement.mnemonic.shape, strict=False)
            if argument.bank == "c"
            for row in range(statement.mnemonic.rows if letter == "m" else 1)
        )

    @cached_property
    def indexes_constants(self) -> bool:
        arguments = (a for statement in self._shader.statements for a in statement.arguments)
        return any(argument.bank == "c" and argument.index for argument in arguments)

    @cached_property
    def carriers(self) -> tuple[Register, ...]:
        """TEXCOORD0, TEXCOORD1 and so on, for as long as there is a register for them."""
        bank, count = self.varying_bank, self.profile.registers.get(self.varying_bank, 0)
        every = [self.get(bank, number) for number in range(count)]
        if self.profile.major < 3:
            return tuple(every)
        declared = {r.semantic: r for r in every if r.name in self.declarations}
        varyings = sum(bool(s and s.role not in _FIXED_USAGES.values()) for s in declared)
        free = [r for r in every if r.name not in self.declarations][: max(_VARYINGS - varyings, 0)]
        carriers = []
        for semantic in (Semantic(IoRole.TEXCOORD, number) for number in range(_USAGE_INDICES)):
            if semantic not in declared and not free:
                break
            carriers.append(declared.get(semantic) or free.pop(0)._replace(semantic=semantic))
        return tuple(carriers)


def _semantic(usage: DclUsage) -> Semantic:
    if usage in _FIXED_USAGES:
        return Semantic(_FIXED_USAGES[usage])
    if usage.name in _NUMBERED_USAGES:
        return Semantic(_NUMBERED_USAGES[usage.name], usage.number)
    return Semantic(IoRole.GENERIC, USAGES.index(usage.name) * _USAGE_INDICES + usage.number)
