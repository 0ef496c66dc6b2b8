"""Finds what an assembly pair reads and writes, by the names that scenes use."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.languages.assembly.inputs_outputs import parameter_of
from codemotion.languages.assembly.interpreter.thresholds import find_thresholds
from codemotion.languages.assembly.opcodes import XYZW, Form
from codemotion.languages.assembly.program import (
    PARAMETER_FILES,
    AssemblyProgram,
    IoRole,
    RegFile,
    Register,
    Sampler,
    Semantic,
    written_outputs,
)
from codemotion.languages.assembly.symbolic import symbolic_stage
from codemotion.languages.drawing.drawable import Origin, PairInterface, Range, TextureUnit
from codemotion.languages.drawing.origins import OriginFinder
from codemotion.proof import CannotModelError, SymbolicStage
from codemotion.source import Stage
from codemotion.verify.conditions import Parameter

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


def registers_read(program: AssemblyProgram) -> set[Register]:
    named = {
        use.register
        for instruction in program.instructions
        for use in (*instruction.operands, instruction.condition)
        if use
    }
    return {register for each in named for register in each.elements or (each,)}


def attribute_of(register: Register) -> str:
    """A vertex input by ARB's name for it, which is the one that scenes use."""
    numbered = re.fullmatch(r"v\[?(\d+)\]?", register.name)
    generic = f"vertex.attrib[{numbered[1]}]" if numbered else register.name
    return _ALIASES.get(register.name, generic)


def sampler_of(sampler: Sampler, stage: Stage) -> TextureUnit:
    """Each stage gets textures of its own, as in Direct3D."""
    return TextureUnit(sampler.unit + _FIRST_VERTEX_UNIT * (stage is Stage.VERTEX), sampler.target)


def find_interface(vertex: AssemblyProgram | None, fragment: AssemblyProgram) -> PairInterface:
    semantics = {each.name: each.semantic for each in registers_read(fragment) if each.semantic}
    inputs = set(semantics.values())
    programs = [program for program in (vertex, fragment) if program]
    parameters = {
        parameter_of(register, program.stage)
        for program in programs
        for register in registers_read(program)
        if register.file in PARAMETER_FILES
    }
    if vertex:
        read = registers_read(vertex)
        attributes = {r.name: attribute_of(r) for r in read if r.file is RegFile.INPUT}
    else:
        attributes = {name: found for name, s in semantics.items() if (found := _fixed_input(s))}
        parameters |= {
            Parameter(None, f"state.matrix.texture[{number}].row[{row}]")
            for role, number in inputs
            if role is IoRole.TEXCOORD
            for row in XYZW
        }
    bindings = _AssemblyBindings(attributes, has_vertex=vertex is not None)
    origins = OriginFinder({program.stage: _values(program) for program in programs}, bindings)
    names = set(attributes.values())
    written = written_outputs(vertex.instructions if vertex else ())
    outputs = {each.semantic.role: each.name for each in written if each.semantic}
    if not vertex or vertex.options.position_invariant:
        position = _POSITION
        names.add("vertex.position")
        parameters |= _MVP
    else:
        position = origins.of_output(outputs.get(IoRole.POSITION, ""))
    lookups = [
        (sampler_of(instruction.sampler, program.stage), instruction.opcode.name)
        for program in programs
        for instruction in program.instructions
        if instruction.sampler
    ]
    indexed = {p.stage for p in programs for i in p.instructions for o in i.operands if o.relative}
    return PairInterface(
        attributes=frozenset(names),
        parameters=frozenset(parameters | _FOG if fragment.options.fog else parameters),
        samplers=frozenset(sampler for sampler, _ in lookups),
        biased=frozenset(sampler for sampler, opcode in lookups if opcode in ("TXB", "TXL", "TXD")),
        targets=frozenset(
            (register.semantic.number, lane)
            for to in filter(None, (each.destination for each in fragment.instructions))
            for register in to.register.elements or (to.register,)
            if register.semantic and register.semantic.role is IoRole.RENDER_TARGET
            for lane in to.mask
        ),
        reads_colors=any(semantic.role is IoRole.COLOR for semantic in inputs),
        reads_window_position=Semantic(IoRole.POSITION) in inputs,
        writes_back_colors=IoRole.BACK_COLOR in outputs,
        position=position,
        coordinates=origins.coordinates(),
        passed_down=origins.passed_down(),
        ranges=dict(each for program in programs for each in _controls(program)),
        thresholds=tuple(each for program in programs for each in find_thresholds(program)),
        bounds=frozenset(each for each in parameters if each.stage in indexed),
        has_branches=any(i.opcode.form is Form.FLOW for p in programs for i in p.instructions),
    )


def _controls(program: AssemblyProgram) -> Iterator[tuple[Parameter, Range]]:
    """The parameters that hold a loop's whole numbers, or a truth value."""
    for instruction in program.instructions:
        uses = [(instruction.condition.register, _BOOLEAN)] if instruction.condition else []
        if instruction.opcode.name in ("REP", "LOOP"):
            uses.append((instruction.operands[0].register, _LOOP))
        for register, values in uses:
            if register.file in PARAMETER_FILES:
                yield parameter_of(register, program.stage), values


def _fixed_input(semantic: Semantic) -> str | None:
    """The attribute that fixed function passes to a fragment input."""
    if semantic.role is IoRole.COLOR:
        return "vertex.color.secondary" if semantic.number else "vertex.color"
    return f"vertex.texcoord[{semantic.number}]" if semantic.role is IoRole.TEXCOORD else None


def _values(program: AssemblyProgram) -> SymbolicStage:
    """If its flow control cannot be followed, the instructions are taken in the order written."""
    try:
        return symbolic_stage(program, Graph())
    except CannotModelError:
        straight = tuple(i for i in program.instructions if i.opcode.form is not Form.FLOW)
        return symbolic_stage(replace(program, instructions=straight), Graph())


class _AssemblyBindings(NamedTuple):
    attributes: Mapping[str, str]  # by the name of the input register that each feeds
    has_vertex: bool

    def origin(self, leaf: Node) -> Origin | None:
        if leaf.op is ops.UNIFORM:
            return Origin(Parameter(leaf.data.stage, leaf.data.name), leaf.data.lane)
        is_varying = leaf.op is ops.INPUT and self.has_vertex  # Direct3D has a v0 in each stage
        name = None if is_varying else self.attributes.get(leaf.data.name)
        return Origin(name, leaf.data.lane) if name else None

    def lookups(self, node: Node, stage: Stage) -> Iterator[tuple[TextureUnit, Values]]:
        if node.op is ops.SAMPLE:
            sampler, _ = node.data.sampler
            yield sampler_of(sampler, stage), node.args
