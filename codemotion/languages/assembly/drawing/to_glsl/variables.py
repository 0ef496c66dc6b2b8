"""Where each register lives in GLSL. A declaration is collected when its name is first asked."""

import math
import re
from collections.abc import Iterable

import numpy as np

from codemotion.languages.assembly.drawing.interface import attribute_of, sampler_of
from codemotion.languages.assembly.inputs_outputs import parameter_of
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    IoRole,
    RegFile,
    Register,
    Sampler,
    Semantic,
)
from codemotion.languages.drawing.drawable import TextureUnit
from codemotion.languages.drawing.shader_objects import ATTRIBUTES
from codemotion.source import Stage
from codemotion.verify.conditions import Parameter

Entry = Parameter | tuple[float, ...]  # a literal is an entry only where an index can reach it

_VARIABLES = (
    RegFile.TEMPORARY,
    RegFile.ADDRESS,
    RegFile.CONDITION,
    RegFile.SINK,
    RegFile.INPUT,
    RegFile.OUTPUT,
)
_BUILT_IN_ATTRIBUTES = {name: variable for variable, name in ATTRIBUTES.items()}
_WIDENED = {"gl_Normal": "vec4({}, 1.0)", "gl_FogCoord": "vec4({}, 0.0, 0.0, 1.0)"}
_BUILT_IN_SETS = 8
UNWRITTEN = "vec4(0.0, 0.0, 0.0, 1.0)"


class VariableTable:
    def __init__(self, program: AssemblyProgram) -> None:
        self._program = program
        self.uniform_array = f"{program.stage}_parameters"
        self.entries: list[Entry] = []
        self.variables: dict[Register, str] = {}
        self.samplers: dict[TextureUnit, str] = {}
        self._starts: dict[tuple[Entry, ...], int] = {}

    def name(self, register: Register) -> str:
        if register.file is RegFile.LITERAL:
            return f"vec4({', '.join(map(_number, register.value))})"
        if register.file not in _VARIABLES:
            return self.parameter(parameter_of(register, self._program.stage))
        # The author's names may be keywords in GLSL, or hold characters that it does not allow.
        hint = "".join(re.findall("[A-Za-z0-9]", register.name))[:32]
        return self.variables.setdefault(register, f"r{len(self.variables)}_{hint}")

    def parameter(self, parameter: Parameter) -> str:
        return f"{self.uniform_array}[{self._start((parameter,))}]"

    def element(self, array: Register, index: str) -> str:
        """Outside the array it is zero, as NV and Direct3D say. ARB leaves that undefined."""
        elements = array.elements
        if any(element.file in _VARIABLES for element in elements):
            choices = (f"{index} == {n} ? {self.name(each)} : " for n, each in enumerate(elements))
            return f"({''.join(choices)}vec4(0.0))"
        stage = self._program.stage
        entries = (
            e.value if e.file is RegFile.LITERAL else parameter_of(e, stage) for e in elements
        )
        start = self._start((*entries, (0.0,) * 4))
        return f"{self.uniform_array}[{start} + int(min(uint({index}), {len(elements)}u))]"

    def sampler(self, sampler: Sampler) -> str:
        stage = self._program.stage
        name = f"{stage}_texture{len(self.samplers)}"
        return self.samplers.setdefault(sampler_of(sampler, stage), name)

    def registers(self, file: RegFile) -> list[Register]:
        return [register for register in self.variables if register.file is file]

    def semantics(self, file: RegFile) -> list[Semantic]:
        return [register.semantic for register in self.registers(file) if register.semantic]

    def _start(self, entries: tuple[Entry, ...]) -> int:
        if entries not in self._starts:
            self._starts[entries] = len(self.entries)
            self.entries += entries
        return self._starts[entries]


def generic_attribute(register: Register) -> int | None:
    found = re.fullmatch(r"vertex\.attrib\[(\d+)\]", attribute_of(register))
    return int(found[1]) if found else None


def source_of(register: Register, program: AssemblyProgram) -> str:
    """What an input holds."""
    if not register.semantic:
        if (slot := generic_attribute(register)) is not None:
            return f"attribute{slot}"
        # No scene sets the attributes of vertex blending.
        variable = _BUILT_IN_ATTRIBUTES.get(attribute_of(register), UNWRITTEN)
        return _WIDENED.get(variable, "{}").format(variable)
    role, number = register.semantic
    return {
        IoRole.POSITION: "gl_FragCoord",
        IoRole.COLOR: f"gl_{'Secondary' * number}Color" if number < 2 else "",
        IoRole.FOG: f"vec4(gl_FogFragCoord, 0.0, 0.0, {program.dialect.fog_w:.1f})",
        IoRole.FACING: "vec4(gl_FrontFacing ? 1.0 : -1.0, 0.0, 0.0, 1.0)",
    }.get(role) or _varying(register.semantic)


def delivery(semantic: Semantic, value: str, stage: Stage) -> str:
    """The statement that hands an output on."""
    role, number = semantic
    if stage is Stage.FRAGMENT:
        is_depth = role is IoRole.DEPTH
        return f"gl_FragDepth = {value}.z;" if is_depth else f"gl_FragData[{number}] = {value};"
    secondary = "Secondary" * number
    return {
        IoRole.POSITION: f"gl_Position = {value};",
        IoRole.COLOR: f"gl_Front{secondary}Color = {value};" if number < 2 else "",
        IoRole.BACK_COLOR: f"gl_Back{secondary}Color = {value};",
        IoRole.FOG: f"gl_FogFragCoord = {value}.x;",
        IoRole.POINT_SIZE: f"gl_PointSize = {value}.x;",
        IoRole.CLIP_DISTANCE: f"gl_ClipDistance[{number}] = {value}.x;",
    }.get(role) or f"{_varying(semantic)} = {value};"


def own_varyings(semantics: Iterable[Semantic]) -> list[str]:
    """The names of those for which GLSL has no built-in variable."""
    return sorted({_varying(semantic) for semantic in semantics if _is_own(semantic)})


def _is_own(semantic: Semantic) -> bool:
    built_in = {IoRole.TEXCOORD: _BUILT_IN_SETS, IoRole.COLOR: 2, IoRole.GENERIC: 0}
    return semantic.number >= built_in.get(semantic.role, math.inf)


def _varying(semantic: Semantic) -> str:
    role, number = semantic
    return f"varying_{role.name.lower()}{number}" if _is_own(semantic) else f"gl_TexCoord[{number}]"


def _number(value: float) -> str:
    if math.isfinite(value):
        return repr(float(value))
    return f"uintBitsToFloat({np.float32(value).view(np.uint32):#x}u)"
