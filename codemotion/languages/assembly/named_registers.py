"""Finds the registers that a user's options name: declared constants, and the size of a texel."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from codemotion.ir.promises import Assumptions, OptionError
from codemotion.languages.assembly.program import (
    PARAMETER_FILES,
    AssemblyProgram,
    RegFile,
    Register,
)
from codemotion.source import Stage


def with_binding_names(given: Assumptions, programs: Sequence[AssemblyProgram]) -> Assumptions:
    """Replaces declared names by their bindings, since a rewrite may remove a declaration."""

    def binding(text: str, name: str, stage: Stage, files: Collection[RegFile]) -> str:
        own = [program for program in programs if program.stage is stage]
        found = {_lookup(program, name) for program in own}
        bound = {program.dialect.parameter(name, stage) for program in own or programs}
        registers = {each for each in found | bound if each}
        if len(registers) > 1:
            raise OptionError(f"'{text}' names different things in programs that share a partner")
        if not registers or (register := registers.pop()).file not in files:
            raise OptionError(
                f"'{text}' is neither a binding, such as 'program.local[0]', nor the name of a "
                f"host-set value in the {stage} program"
            )
        return register.name

    def constant(text: str) -> str:
        stage, name = _split_stage(text)
        return f"{stage}:{binding(text, name, stage, PARAMETER_FILES)}"

    def texel(text: str | None) -> str | None:
        if text is None:
            return None
        name, letters = _split_lanes(text)
        return f"{binding(text, name, Stage.FRAGMENT, (*PARAMETER_FILES, RegFile.INPUT))}.{letters}"

    return replace(
        given,
        constants={constant(text): value for text, value in given.constants.items()},
        texel_size=texel(given.texel_size),
        texel_step=texel(given.texel_step),
    )


def with_facts_that_apply(
    given: Assumptions, pairs: Sequence[tuple[AssemblyProgram | None, AssemblyProgram]]
) -> Assumptions:
    """Drops what a host's profile says of other programs. `given` must have binding names."""
    given = given.for_programs_reading(_names_read(*pair) for pair in pairs)
    programs = [program for pair in pairs for program in pair if program]

    def is_bound(name: str, program: AssemblyProgram) -> bool:
        register = program.dialect.parameter(name, program.stage)
        return register is not None and register.name == name

    declared = {_split_stage(text)[1] for text in given.constants}
    shared = (
        n for n in given.shared_parameters - declared if all(is_bound(n, p) for p in programs)
    )
    viewport = given.viewport
    is_usable = viewport and all(
        is_bound(viewport.name, fragment) and _has_usual_window(vertex, fragment)
        for vertex, fragment in pairs
    )
    return replace(
        given, shared_parameters=frozenset(shared), viewport=viewport if is_usable else None
    )


def _names_read(*programs: AssemblyProgram | None) -> set[str]:
    return {
        f"vertex:{register.name}" if program.stage is Stage.VERTEX else register.name
        for program in filter(None, programs)
        for instruction in program.instructions
        for operand in instruction.operands
        for register in operand.register.elements or (operand.register,)
        if register.file in (RegFile.INPUT, *PARAMETER_FILES)
    }


def _has_usual_window(vertex: AssemblyProgram | None, fragment: AssemblyProgram) -> bool:
    """Whether the window position is OpenGL's own, and new code could find the clip position."""
    if fragment.options.origin_upper_left or fragment.options.pixel_center_integer:
        return False
    if fragment.language != "arb" or (vertex and vertex.language != "arb"):
        return False
    if not (vertex and vertex.options.position_invariant):
        return True
    # A program that binds this one cannot also bind `vertex.position`.
    bound = {register.name for symbol in vertex.symbols for register in symbol.registers}
    return "vertex.attrib[0]" not in bound and "vertex:vertex.attrib[0]" not in _names_read(vertex)


def constants_for(
    program: AssemblyProgram, constants: Mapping[str, tuple[float, ...]]
) -> dict[Register, tuple[float, ...]]:
    found = {}
    for text, value in constants.items():
        stage, name = _split_stage(text)
        register = program.dialect.parameter(name, stage)
        if register is None and (named := _lookup(program, name)) and named.name == name:
            register = named if named.file in PARAMETER_FILES else None  # as in NV's DECLARE
        if register and (stage is program.stage or register.file is RegFile.SHARED_STATE):
            found[register] = value
    return found


def named_registers(program: AssemblyProgram, given: Assumptions) -> set[Register]:
    named = set(constants_for(program, given.constants))
    if program.stage is Stage.FRAGMENT and (texel := given.texel_size or given.texel_step):
        named.add(texel_lanes(program, texel)[0])
    return named


def texel_lanes(fragment: AssemblyProgram, text: str) -> tuple[Register, tuple[int, int]]:
    name, letters = _split_lanes(text)
    register = fragment.dialect.parameter(name, Stage.FRAGMENT) or _lookup(fragment, name)
    if register is None:
        raise OptionError(f"'{text}' cannot be a texel: it is no parameter or texture coordinate")
    return register, ("xyzw".index(letters[0]), "xyzw".index(letters[-1]))


def _split_stage(text: str) -> tuple[Stage, str]:
    """A name is the fragment stage's unless it starts with `vertex:`."""
    prefix, _, name = text.strip().rpartition(":")
    if prefix not in ("", *Stage):
        raise OptionError(f"'{text}': the stage must be 'vertex:' or 'fragment:'")
    return Stage(prefix or Stage.FRAGMENT), name


def _split_lanes(text: str) -> tuple[str, str]:
    """`name`, `name.zw`, or `name.x` for the same value on both axes."""
    suffixed = re.fullmatch(r"(.*)\.([xyzw]{1,2})", text.strip())
    return (suffixed[1], suffixed[2]) if suffixed else (text.strip(), "xy")


def _lookup(program: AssemblyProgram, name: str) -> Register | None:
    for symbol in program.symbols:
        if symbol.name == name and not symbol.is_array:
            return symbol.registers[0]
    for instruction in program.instructions:
        for operand in instruction.operands:
            if name in (operand.spelling, operand.register.name):
                return operand.register
    inputs = map(program.dialect.carrier, range(program.dialect.interpolators))
    return next((register for register in inputs if register.name == name), None)
