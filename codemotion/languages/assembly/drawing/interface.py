"""Finds what an assembly pair reads, and which inputs place its vertices and its lookups.

The tracing only guides the choice of inputs. If it guesses badly, a comparison draws too little
and says so; it cannot make two different pictures count as the same.
"""

import re
from collections.abc import Iterator, Mapping

from codemotion.languages.assembly.opcodes import XYZW, Form
from codemotion.languages.assembly.program import (
    File,
    Instruction,
    Operand,
    Program,
    Register,
    Role,
    Sampler,
    Semantic,
)
from codemotion.languages.assembly.thresholds import find_thresholds
from codemotion.languages.drawing.drawable import (
    Coordinate,
    Origin,
    PairInterface,
    Range,
    TextureUnit,
)
from codemotion.source import Stage
from codemotion.verify.conditions import Parameter

Origins = frozenset[Origin]
Varyings = Mapping[tuple[Semantic | None, int], Origins]

_PARAMETERS = (File.LOCAL, File.ENVIRONMENT, File.SHARED_STATE, File.STAGE_STATE)
_PRODUCTS = ("MUL", "MAD", "DP2", "DP2A", "DP3", "DP4", "DPH")
_MATRICES = ("M3X2", "M3X3", "M3X4", "M4X3", "M4X4")
_POSITION = frozenset(Origin("vertex.position", lane) for lane in XYZW)
_MVP = {Parameter(None, f"state.matrix.mvp.row[{row}]") for row in XYZW}
_FOG = {Parameter(None, "state.fog.color"), Parameter(None, "state.fog.params")}
_FIRST_VERTEX_UNIT = 16
_LOOP, _BOOLEAN = Range(2, 0, 3, step=1), Range(1, 0, 1, step=1)
# NV's attributes are the conventional ones under other names: NV_vertex_program, table X.2.
_ALIASES = {
    "v[0]": "vertex.position",
    "v[3]": "vertex.color",
    "v[4]": "vertex.color.secondary",
    **{f"v[{8 + unit}]": f"vertex.texcoord[{unit}]" for unit in range(8)},
}


def registers_read(program: Program) -> set[Register]:
    named = {
        use.register
        for instruction in program.instructions
        for use in (*instruction.operands, instruction.condition)
        if use
    }
    return {register for each in named for register in each.elements or (each,)}


def registers_written(program: Program) -> set[Register]:
    named = {i.destination.register for i in program.instructions if i.destination}
    return {register for each in named for register in each.elements or (each,)}


def attribute_of(register: Register) -> str:
    """A vertex input by ARB's name for it, which is the one that scenes use."""
    numbered = re.fullmatch(r"v\[?(\d+)\]?", register.name)
    generic = f"vertex.attrib[{numbered[1]}]" if numbered else register.name
    return _ALIASES.get(register.name, generic)


def sampler_of(sampler: Sampler, stage: Stage) -> TextureUnit:
    """Each stage gets textures of its own, as in Direct3D."""
    return TextureUnit(sampler.unit + _FIRST_VERTEX_UNIT * (stage is Stage.VERTEX), sampler.target)


def parameter_of(register: Register, stage: Stage) -> Parameter:
    return Parameter(None if register.file is File.SHARED_STATE else stage, register.name)


def find_interface(vertex: Program | None, fragment: Program) -> PairInterface:
    inputs = {register.semantic for register in registers_read(fragment) if register.semantic}
    programs = [program for program in (vertex, fragment) if program]
    parameters = {
        parameter_of(register, program.stage)
        for program in programs
        for register in registers_read(program)
        if register.file in _PARAMETERS
    }
    if vertex:
        outputs = _Trace(vertex, {}).outputs()
        varyings = {(register.semantic, lane): held for (register, lane), held in outputs.items()}
        attributes = {attribute_of(r) for r in registers_read(vertex) if r.file is File.INPUT}
    else:
        outputs = {}
        varyings, attributes, matrices = _fixed_function(inputs)
        parameters |= matrices
    position = frozenset().union(*(varyings.get((Semantic(Role.POSITION), n), ()) for n in XYZW))
    if not vertex or vertex.options.position_invariant:
        position = _POSITION
        attributes.add("vertex.position")
        parameters |= _MVP
    trace = _Trace(fragment, varyings)
    lookups = [
        (sampler_of(instruction.sampler, program.stage), instruction.opcode.name)
        for program in programs
        for instruction in program.instructions
        if instruction.sampler
    ]
    indexed = {p.stage for p in programs for i in p.instructions for o in i.operands if o.relative}
    return PairInterface(
        attributes=frozenset(attributes),
        parameters=frozenset(parameters | _FOG if fragment.options.fog else parameters),
        samplers=frozenset(sampler for sampler, _ in lookups),
        biased=frozenset(sampler for sampler, opcode in lookups if opcode in ("TXB", "TXL", "TXD")),
        targets=frozenset(
            (register.semantic.number, lane)
            for register, lane in trace.outputs()
            if register.semantic and register.semantic.role is Role.RENDER_TARGET
        ),
        reads_colors=any(semantic.role is Role.COLOR for semantic in inputs),
        reads_window_position=Semantic(Role.POSITION) in inputs,
        writes_back_colors=any(s and s.role is Role.BACK_COLOR for s, _ in varyings),
        position=position,
        coordinates=frozenset(trace.coordinates),
        passed_down={(register.name, lane): held for (register, lane), held in outputs.items()},
        ranges=dict(each for program in programs for each in _controls(program)),
        thresholds=tuple(each for program in programs for each in find_thresholds(program)),
        bounds=frozenset(each for each in parameters if each.stage in indexed),
        has_branches=any(i.opcode.form is Form.FLOW for p in programs for i in p.instructions),
    )


def _controls(program: Program) -> Iterator[tuple[Parameter, Range]]:
    """The parameters that hold a loop's whole numbers, or a truth value."""
    for instruction in program.instructions:
        uses = [(instruction.condition.register, _BOOLEAN)] if instruction.condition else []
        if instruction.opcode.name in ("REP", "LOOP"):
            uses.append((instruction.operands[0].register, _LOOP))
        for register, values in uses:
            if register.file in _PARAMETERS:
                yield parameter_of(register, program.stage), values


def _fixed_function(
    inputs: set[Semantic],
) -> tuple[dict[tuple[Semantic | None, int], Origins], set[str], set[Parameter]]:
    varyings: dict[tuple[Semantic | None, int], Origins] = {}
    attributes, matrices = set(), set()
    for semantic in inputs:
        if semantic.role is Role.TEXCOORD:
            name = f"vertex.texcoord[{semantic.number}]"
            rows = (f"state.matrix.texture[{semantic.number}].row[{row}]" for row in XYZW)
            matrices |= {Parameter(None, row) for row in rows}
        elif semantic.role is Role.COLOR:
            name = "vertex.color.secondary" if semantic.number else "vertex.color"
        else:
            continue
        attributes.add(name)
        varyings |= {(semantic, lane): frozenset({Origin(name, lane)}) for lane in XYZW}
    return varyings, attributes, matrices


class _Trace:
    """Runs a program with sets of origins in place of numbers, straight past its branches."""

    def __init__(self, program: Program, varyings: Varyings) -> None:
        self._stage = program.stage
        self._varyings = varyings
        self._held: dict[tuple[Register, int], Origins] = {}
        self.coordinates: set[Coordinate] = set()
        for instruction in program.instructions:
            if sampler := instruction.sampler:
                self.coordinates |= {
                    Coordinate(origin, sampler_of(sampler, self._stage), axis)
                    for axis in sampler.target.coordinates
                    for origin in self._read(instruction.operands[0], axis)
                }
            if destination := instruction.destination:
                results = {n: frozenset(self._result(instruction, n)) for n in destination.mask}
                is_certain = not (instruction.condition or destination.relative)
                for register in destination.register.elements or (destination.register,):
                    for lane, origins in results.items():
                        kept = () if is_certain else self._held.get((register, lane), ())
                        self._held[register, lane] = origins.union(kept)

    def outputs(self) -> dict[tuple[Register, int], Origins]:
        return {place: held for place, held in self._held.items() if place[0].file is File.OUTPUT}

    def _result(self, instruction: Instruction, result: int) -> Iterator[Origin]:
        if instruction.sampler:
            return
        for index, operand in enumerate(instruction.operands):
            for lane in instruction.lanes_read(index, (result,)):
                for origin in self._read(operand, lane):
                    if instruction.opcode.name in ("RCP", "RCC"):
                        yield origin._replace(inverted=not origin.inverted)
                    elif instruction.opcode.name in _MATRICES and index:
                        yield origin._replace(identity=float(lane == result))
                    elif self._scales_attribute(instruction, index, lane):
                        yield origin._replace(identity=_identity(instruction, index, lane, result))
                    else:
                        yield origin

    def _scales_attribute(self, instruction: Instruction, index: int, lane: int) -> bool:
        if instruction.opcode.name not in _PRODUCTS or index > 1:
            return False
        factor, other = instruction.operands[index], instruction.operands[1 - index]
        return factor.register.file in (*_PARAMETERS, File.ARRAY) and any(
            isinstance(origin.source, str) for origin in self._read(other, lane)
        )

    def _read(self, operand: Operand, position: int) -> Origins:
        register, lane = operand.register, operand.swizzle[position]
        if lane not in XYZW:
            return frozenset()
        if register.file is File.TEMPORARY:
            return self._held.get((register, lane), frozenset())
        if register.file is File.INPUT:
            if self._stage is Stage.FRAGMENT:
                return self._varyings.get((register.semantic, lane), frozenset())
            return frozenset({Origin(attribute_of(register), lane)})
        return frozenset(
            Origin(parameter_of(element, self._stage), lane)
            for element in register.elements or (register,)
            if element.file in _PARAMETERS
        )


def _identity(instruction: Instruction, index: int, lane: int, result: int) -> float:
    """A dot product takes a matrix's row, a product with a spread lane its column."""
    assert instruction.destination
    mask, other = instruction.destination.mask, instruction.operands[1 - index].swizzle
    if not instruction.opcode.is_lanewise:
        return float(lane == mask[0])
    is_column = len(set(other)) == 1 and len(mask) > 1
    return float(other[lane] == result or not is_column)
