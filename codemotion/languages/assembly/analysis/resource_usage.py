"""Counts what a program uses, by the specifications' rules or as a driver compiles it."""

from collections.abc import Collection, Iterator, Sequence
from math import ceil

from codemotion.languages.assembly.analysis.driver_estimate import DriverEstimate
from codemotion.languages.assembly.analysis.liveness import DataFlow
from codemotion.languages.assembly.program import (
    PARAMETER_FILES,
    AssemblyProgram,
    Fog,
    Instruction,
    IoRole,
    RegFile,
    Register,
    Semantic,
    Symbol,
    written_outputs,
)
from codemotion.languages.assembly.revision import ProgramUsage
from codemotion.source import Stage
from codemotion.targets import Rules, Usage
from codemotion.targets.usage import lane_amounts

_FOG_INSTRUCTIONS = {None: 0, Fog.LINEAR: 2, Fog.EXP: 3, Fog.EXP2: 4}
_INVARIANT_POSITION_INSTRUCTIONS = 4
_PARAMETERS = (RegFile.LITERAL, *PARAMETER_FILES)


def count(
    program: AssemblyProgram, symbols: Sequence[Symbol], flow: DataFlow, rules: Rules
) -> ProgramUsage:
    """`symbols` are the declared ones: they count whether or not they are used."""
    stage, options, dialect = program.stage, program.options, program.dialect
    instructions = flow.instructions
    registers = {register for symbol in symbols for register in symbol.registers}
    arrays = {}
    for instruction in instructions:
        for operand in instruction.operands:
            if operand.relative:
                arrays[operand.register.name] = operand.register.elements
            else:
                registers.add(operand.register)
        if instruction.destination:
            registers.add(instruction.destination.register)
    indexed = [
        element
        for elements in arrays.values()
        for element in elements
        if element.file in _PARAMETERS
    ]
    parameters = len({r for r in registers if r.file in _PARAMETERS} - set(indexed)) + len(indexed)
    temporaries = ceil(sum(1 - r.half / 2 for r in registers if r.file is RegFile.TEMPORARY))
    slots = sum(map(dialect.slots, instructions))
    local_slots = max((r.number + 1 for r in registers if r.file is RegFile.LOCAL), default=0)
    if stage is Stage.VERTEX:
        reserved = _INVARIANT_POSITION_INSTRUCTIONS * options.position_invariant
        resources = {
            "vertex_instructions": slots + reserved,
            "vertex_temporaries": temporaries,
            "vertex_parameters": parameters,
            "vertex_local_slots": local_slots,
        }
        outputs = written_outputs(instructions).items()
        written = {register.semantic: lanes for register, lanes in outputs if register.semantic}
        return ProgramUsage(resources | dialect.recount(instructions), written)
    read = {r.semantic: lanes for r, lanes in flow.input_lanes().items() if r.semantic}
    bound = {r.semantic for r in registers if r.file is RegFile.INPUT}
    fog = options.fog is not None
    if fog:
        read.setdefault(Semantic(IoRole.FOG), set()).add(0)
    coordinates = {at: each.operands[0] for at, each in enumerate(instructions) if each.sampler}
    swizzled = {at for at, each in coordinates.items() if each.is_swizzled(flow.reads[at][0])}
    computed = {at for at, each in coordinates.items() if each.register.file is not RegFile.INPUT}
    if rules.driver_optimizes and flow.is_straight_line:
        compiled = DriverEstimate(flow, rules)
        resources, paired = compiled.resources, compiled.paired
        parameters += compiled.literal_registers - sum(r.file is RegFile.LITERAL for r in registers)
    else:
        resources, paired = _as_written(flow, swizzled, rules), 0
    resources["alu"] += _FOG_INSTRUCTIONS[options.fog] + slots - len(instructions)
    resources |= {
        "instructions": resources["alu"] + resources["lookups"] - paired,
        **lane_amounts(resources["alu_lanes"]),
        "temporaries": temporaries + fog,
        "parameters": parameters + 2 * fog,
        "local_slots": local_slots,
        "dependent_reads": len(swizzled | computed),
        "attributes": len(bound | read.keys()),
        "input_lanes": sum(map(len, read.values())),
        "parameter_lanes": sum(map(len, flow.used_lanes(PARAMETER_FILES).values())),
    }
    return ProgramUsage(resources | dialect.recount(instructions), read)


def _as_written(flow: DataFlow, swizzled: set[int], rules: Rules) -> dict[str, int]:
    instructions = flow.instructions
    lookups = sum(instruction.opcode.is_texture for instruction in instructions)
    hidden_copies = len(swizzled) * rules.copies_swizzled_coordinates
    computing = [not (i.opcode.is_texture or i.is_copy) for i in instructions]
    return {
        "alu": len(instructions) - lookups + hidden_copies,
        "lookups": lookups,
        "indirections": max(
            indirection_numbers(instructions, swizzled if hidden_copies else ()), default=1
        ),
        "copies": sum(i.is_copy for i in instructions) + hidden_copies,
        "alu_lanes": sum(
            len(live) * counts for live, counts in zip(flow.live, computing, strict=True)
        ),
        "swizzled_coordinates": len(swizzled),
    }


def count_original(program: AssemblyProgram, rules: Rules) -> ProgramUsage:
    return count(program, program.symbols, DataFlow(program.instructions), rules)


def pair_usage(vertex: ProgramUsage | None, fragment: ProgramUsage | None, rules: Rules) -> Usage:
    vertex, fragment = vertex or ProgramUsage({}, {}), fragment or ProgramUsage({}, {})
    total = sum(each.role is IoRole.TEXCOORD for each in {*vertex.varyings, *fragment.varyings})
    if rules.fog_and_position_take_interpolators:
        total += sum(each.role in (IoRole.FOG, IoRole.POSITION) for each in fragment.varyings)
    return Usage(interpolators=total, **vertex.resources, **fragment.resources)


def indirection_numbers(
    instructions: Sequence[Instruction], copied: Collection[int] = ()
) -> Iterator[int]:
    """The texture indirection that each instruction belongs to, counted from 1.

    The driver copies the coordinates of the lookups in `copied`. One indirection can hold all the
    copies, but those lookups cannot be in the first.
    """
    phase = 1
    written: set[Register] = set()
    used_by_alu: set[Register] = set()
    for position, instruction in enumerate(instructions):
        sources = [o.register for o in instruction.operands if o.register.file is RegFile.TEMPORARY]
        destination = instruction.destination
        results = (
            [destination.register] if destination and not destination.register.semantic else []
        )
        if not instruction.opcode.is_texture:
            used_by_alu.update(sources, results)
        elif (
            not written.isdisjoint(sources)
            or not used_by_alu.isdisjoint(results)
            or (phase == 1 and position in copied)
        ):
            phase += 1
            written.clear()
            used_by_alu.clear()
        written.update(results)
        yield phase
