"""ARB's registers and words. Only forms that the specifications and Mesa accept are written."""

from collections.abc import Collection, Iterator
from itertools import count

from codemotion.languages.arb.bindings import RESERVED, parse_parameter
from codemotion.languages.arb.nv_options import extended_mnemonics
from codemotion.languages.assembly.dialect import Reader
from codemotion.languages.assembly.opengl.spelling import OpenGLSpelling
from codemotion.languages.assembly.program import (
    AssemblyProgram,
    IoRole,
    RegFile,
    Register,
    Sampler,
    Semantic,
)
from codemotion.source import ShaderError, Stage


class ArbDialect(OpenGLSpelling):
    def __init__(self, read: Reader, stage: Stage, nv_level: int) -> None:
        super().__init__(read)
        self._reserved = RESERVED[stage]
        if nv_level:
            self.target = "nv"
            self._reserved = self._reserved.union(extended_mnemonics(stage, nv_level))

    def reserved_words(self) -> Collection[str]:
        return self._reserved

    def carrier(self, program: AssemblyProgram, number: int) -> Register:
        is_vertex = program.stage is Stage.VERTEX
        file, root = (RegFile.OUTPUT, "result") if is_vertex else (RegFile.INPUT, "fragment")
        return Register(
            file, f"{root}.texcoord[{number}]", semantic=Semantic(IoRole.TEXCOORD, number)
        )

    def spare_parameters(self, program: AssemblyProgram) -> Iterator[Register]:
        """Only local slots: an environment slot is shared with programs that we never see."""
        return (Register(RegFile.LOCAL, f"program.local[{number}]", number) for number in count())

    def parameter(self, name: str, stage: Stage) -> Register | None:
        try:
            return parse_parameter(name, stage)
        except ShaderError:
            return None

    def spell_sampler(self, sampler: Sampler) -> str:
        return f"texture[{sampler.unit}], {sampler.target.spelling}"
