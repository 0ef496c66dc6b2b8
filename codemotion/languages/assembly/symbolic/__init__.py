"""Describes an assembly program for the proof, by running it symbolically just as it was read.

No analysis of the optimizer's is used: nothing is taken to be dead, and no write is taken to be the
only one.
"""

from collections.abc import Hashable
from functools import partial

from codemotion.ir.graph import Graph, Node
from codemotion.languages.assembly.inputs_outputs import FOG_COORDINATE, interface_of
from codemotion.languages.assembly.opcodes import XYZW, X
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    Fog,
    IoRole,
    Semantic,
    written_outputs,
)
from codemotion.languages.assembly.semantics import transformed_position
from codemotion.languages.assembly.symbolic.paths import PathExplorer
from codemotion.languages.assembly.symbolic.registers import SymbolicRegisters
from codemotion.proof import DISCARD, DeclaredInterface, SymbolicStage
from codemotion.source import Stage
from codemotion.verify import Kind

_INTERPOLATED = (IoRole.COLOR, IoRole.BACK_COLOR, IoRole.TEXCOORD, IoRole.GENERIC, IoRole.FOG)


def symbolic_stage(
    program: AssemblyProgram, graph: Graph, divides_lookups: bool = False
) -> SymbolicStage:
    """With `divides_lookups`, a projective lookup counts as a plain one at the quotient."""
    registers = SymbolicRegisters(program, graph, divides_lookups)
    control = PathExplorer(program, graph, registers)
    state = control.run()
    outputs, links = {}, dict[Hashable, Node]()
    for port in interface_of(program).outputs:
        if port.kind is Kind.KILL or not (register := registers.outputs.get(port.name)):
            continue
        assert register.semantic
        for lane in port.lanes:
            if value := state.get((port.name, lane)):
                outputs[port.name, lane] = links[register.semantic, lane] = value
    if program.stage is Stage.FRAGMENT:
        outputs[DISCARD] = registers.held(state, DISCARD)
        if program.options.fog:
            outputs["the fog distance", X] = registers.read(state, FOG_COORDINATE, X)
    clip = {
        lane: links[key] for lane in XYZW if (key := (Semantic(IoRole.POSITION), lane)) in links
    }
    if program.options.position_invariant:
        clip = {n: transformed_position(graph, n, partial(registers.read, {})) for n in XYZW}
    return SymbolicStage(
        outputs,
        frozenset({DISCARD[0], *fixed_outputs(program)}),
        control.feedback,
        _declarations(program),
        links,
        registers.varyings,
        clamps_colors=program.dialect.clamps_colors,
        clip_position=clip,
        window_axes=registers.window_axes,
    )


def fixed_outputs(program: AssemblyProgram) -> set[str]:
    """Those that it writes and fixed hardware reads."""
    passed = set(_INTERPOLATED) - ({IoRole.FOG} if program.dialect.has_fixed_fog else set())
    written = written_outputs(program.instructions)
    return {each.name for each in written if each.semantic and each.semantic.role not in passed}


def _declarations(program: AssemblyProgram) -> DeclaredInterface:
    options = (
        f"the option {name}{f' {value.name}' if isinstance(value, Fog) else ''}"
        for name, value in vars(program.options).items()
        if value
    )
    usages = program.dialect.attribute_usages
    attributes = {f"attribute {name}": usage for name, usage in usages.items()}
    parameters = {f"parameter {s.name}": s.initial for s in program.symbols if s.initial}
    return DeclaredInterface(attributes | parameters, required=frozenset(options))
