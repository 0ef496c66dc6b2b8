"""ARB's registers and words. Only forms that the specifications and Mesa accept are written."""

from collections.abc import Iterator
from itertools import count

from codemotion.languages.arb.bindings import parse_parameter
from codemotion.languages.arb.options import reserved_words
from codemotion.languages.assembly.dialect import Reader
from codemotion.languages.assembly.opengl.spelling import OpenGLSpelling
from codemotion.languages.assembly.program import IoRole, RegFile, Register, Sampler, Semantic
from codemotion.source import ShaderError, Stage


class ArbDialect(OpenGLSpelling):
    def __init__(self, read: Reader, stage: Stage, nv_level: int) -> None:
        super().__init__(read, stage)
        self.reserved_words = reserved_words(stage, nv_level)
        if nv_level:
            self.target = "nv"

    def carrier(self, number: int) -> Register:
        is_vertex = self.stage is Stage.VERTEX
        file, root = (RegFile.OUTPUT, "result") if is_vertex else (RegFile.INPUT, "fragment")
        return Register(
            file, f"{root}.texcoord[{number}]", semantic=Semantic(IoRole.TEXCOORD, number)
        )

    def spare_parameters(self) -> Iterator[Register]:
        """Only local slots: an environment slot is shared with programs that we never see."""
        return (Register(RegFile.LOCAL, f"program.local[{number}]", number) for number in count())

    def parameter(self, name: str, stage: Stage) -> Register | None:
        try:
            return parse_parameter(name, stage)
        except ShaderError:
            return None

    def spell_sampler(self, sampler: Sampler) -> str:
        return f"texture[{sampler.unit}], {sampler.target.spelling}"
