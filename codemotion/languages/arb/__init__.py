"""ARB_vertex_program and ARB_fragment_program: their spelling and their rules."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from codemotion.languages.arb.fixed_function import stand_in_for
from codemotion.languages.assembly.language import AssemblyLanguage
from codemotion.languages.assembly.program import AssemblyProgram
from codemotion.languages.language import Stages, StandIn

if TYPE_CHECKING:
    from codemotion.languages.drawing.drawable import Check, Drawable


class Arb(AssemblyLanguage):
    name = "arb"

    def stand_in(self, fragment: AssemblyProgram) -> StandIn:
        return stand_in_for(fragment)

    def is_translated(self, program: AssemblyProgram) -> bool:
        return program.language != self.name  # Mesa does not load NV's programs

    def drawables(self, pairs: Sequence[Stages], check: "Check") -> Iterable[Sequence["Drawable"]]:
        if any(self.is_translated(each) for pair in pairs for each in pair if each):
            return super().drawables(pairs, check)
        from codemotion.languages.arb.drawable import ArbPair

        return [[ArbPair(*pair) for pair in pairs]]
