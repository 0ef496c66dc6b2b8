"""Describes an assembly program's inputs and outputs in the verifier's terms.

This decides which lanes are compared, so it finds them without the optimizer's tables and helpers.
"""

from codemotion.languages.assembly.opcodes import XYZW, Form, X, Z
from codemotion.languages.assembly.program import (
    VERTEX_POSITION,
    AssemblyProgram,
    IoRole,
    RegFile,
    Register,
    Semantic,
)
from codemotion.source import Stage
from codemotion.verify import Domain, Interface, Kind, Parameter, Port

# What options use without naming it.
KILLED = Port("KIL", Kind.KILL, lanes=(X,))
CLIP_POSITION = Register(RegFile.OUTPUT, "result.position", semantic=Semantic(IoRole.POSITION))
FOG_COORDINATE = Register(RegFile.INPUT, "fragment.fogcoord", semantic=Semantic(IoRole.FOG))

_KINDS = {
    IoRole.POSITION: Kind.POSITION,
    IoRole.COLOR: Kind.COLOR,
    IoRole.BACK_COLOR: Kind.BACK_COLOR,
    IoRole.FOG: Kind.SMOOTH,
    IoRole.POINT_SIZE: Kind.POINT_SIZE,
    IoRole.TEXCOORD: Kind.SMOOTH,
    IoRole.RENDER_TARGET: Kind.TARGET,
    IoRole.DEPTH: Kind.DEPTH,
    IoRole.CLIP_DISTANCE: Kind.SMOOTH,
    IoRole.FACING: Kind.FACING,
    IoRole.GENERIC: Kind.SMOOTH,
}
_EFFECTIVE_LANES = {
    IoRole.FOG: (X,),
    IoRole.POINT_SIZE: (X,),
    IoRole.DEPTH: (Z,),
    IoRole.CLIP_DISTANCE: (X,),
}


def parameter_of(register: Register, stage: Stage) -> Parameter:
    return Parameter(None if register.file is RegFile.SHARED_STATE else stage, register.name)


def interface_of(program: AssemblyProgram) -> Interface:
    read: dict[Register, None] = {}
    written: dict[Register, set[int]] = {}
    domains: dict[Parameter, Domain] = {}
    kills = False
    for instruction in program.instructions:
        kills |= instruction.opcode.form is Form.KILL
        for operand in instruction.operands:
            first, *others = operand.register.elements or (operand.register,)
            if first.file is RegFile.INPUT:
                read.update(dict.fromkeys((first, *others)))
        if destination := instruction.destination:
            for register in destination.register.elements or (destination.register,):
                if register.file is RegFile.OUTPUT:
                    written.setdefault(register, set()).update(destination.mask)
        typed = [
            (o.register, Domain.COUNT)
            for o in instruction.operands
            if instruction.opcode.name in ("LOOP", "REP")
        ]
        if instruction.condition:
            typed.append((instruction.condition.register, Domain.BOOLEAN))
        for register, domain in typed:
            if register.file in (RegFile.LOCAL, RegFile.ENVIRONMENT):
                domains[parameter_of(register, program.stage)] = domain

    traits = set()
    if program.options.position_invariant:
        traits.add("is position-invariant")
        read[VERTEX_POSITION] = None
        written[CLIP_POSITION] = set(XYZW)
    if program.options.fog:
        read[FOG_COORDINATE] = None
    outputs = [_port(register, lanes) for register, lanes in written.items()]
    if any(port.kind is Kind.DEPTH for port in outputs):
        traits.add("replaces depth")
    return Interface(
        tuple(_port(register, set(XYZW)) for register in read),
        (*(port for port in outputs if port.lanes), *[KILLED] * kills),
        frozenset(traits),
        domains,
    )


def _port(register: Register, lanes: set[int]) -> Port:
    if register.semantic is None:
        return Port(register.name, Kind.ATTRIBUTE)
    role, number = register.semantic
    link = f"{(IoRole.COLOR if role is IoRole.BACK_COLOR else role).name} {number}"
    effective = tuple(lane for lane in _EFFECTIVE_LANES.get(role, XYZW) if lane in lanes)
    return Port(register.name, _KINDS[role], link, effective, register.centroid)
