"""ARB_vertex_program and ARB_fragment_program: their spelling and their rules."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from codemotion.languages.arb.fixed_function import stand_in_for
from codemotion.languages.assembly.language import AssemblyLanguage
from codemotion.languages.assembly.program import AssemblyProgram, IoRole, registers_in
from codemotion.languages.language import Stages, StandIn
from codemotion.source import Diagnostic, ShaderError
from codemotion.targets import Target

if TYPE_CHECKING:
    from codemotion.languages.drawing.drawable import Check, Drawable


class Arb(AssemblyLanguage):
    name = "arb"

    def stand_in(self, fragment: AssemblyProgram) -> StandIn:
        return stand_in_for(fragment)

    def faults_in_loading(
        self, vertex: AssemblyProgram | None, fragment: AssemblyProgram | None, target: Target
    ) -> Iterator[Diagnostic]:
        for program in filter(None, (vertex, fragment)):
            if program.is_refused:
                yield ShaderError.at(program.skip_reason, program.source, program.span).diagnostic
            yield from islice(_missing_coordinates(program, target), 1)

    def is_translated(self, program: AssemblyProgram) -> bool:
        return program.language != self.name  # Mesa does not load NV's programs

    def drawables(self, pairs: Sequence[Stages], check: "Check") -> Iterable[Sequence["Drawable"]]:
        if any(self.is_translated(each) for pair in pairs for each in pair if each):
            return super().drawables(pairs, check)
        from codemotion.languages.arb.drawable import ArbPair

        return [[ArbPair(*pair) for pair in pairs]]


def _missing_coordinates(program: AssemblyProgram, target: Target) -> Iterator[Diagnostic]:
    """OpenGL numbers its sets of texture coordinates, so a high one fails though few are used."""
    if (count := target.limits.get("interpolators")) is None:
        return
    for instruction in program.instructions:
        for register in registers_in([instruction]):
            semantic = register.semantic
            if semantic and semantic.role is IoRole.TEXCOORD and semantic.number >= count:
                message = (
                    f"{register.name} is past the {count} interpolators of target {target.name}"
                )
                span = instruction.span or program.span
                yield ShaderError.at(message, program.source, span).diagnostic
