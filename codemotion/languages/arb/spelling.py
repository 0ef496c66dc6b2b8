"""Writes ARB text, strictly: only forms that the specifications and Mesa both accept."""

from collections.abc import Collection, Iterator
from itertools import count

from codemotion.languages.arb.bindings import RESERVED, parse_parameter
from codemotion.languages.arb.extensions import extended_mnemonics
from codemotion.languages.assembly.dialect import Reader
from codemotion.languages.assembly.program import (
    File,
    Program,
    Register,
    Role,
    Sampler,
    Semantic,
)
from codemotion.languages.assembly.spelling import OpenGLSpelling
from codemotion.source import ShaderError, Stage


class ArbSpelling(OpenGLSpelling):
    def __init__(self, read: Reader, stage: Stage, nv_level: int) -> None:
        super().__init__(read)
        self._reserved = RESERVED[stage]
        if nv_level:
            self.target = "nv"
            self._reserved = self._reserved.union(extended_mnemonics(stage, nv_level))

    def reserved_words(self) -> Collection[str]:
        return self._reserved

    def carrier(self, program: Program, number: int) -> Register:
        is_vertex = program.stage is Stage.VERTEX
        file, root = (File.OUTPUT, "result") if is_vertex else (File.INPUT, "fragment")
        return Register(
            file, f"{root}.texcoord[{number}]", semantic=Semantic(Role.TEXCOORD, number)
        )

    def spare_parameters(self, program: Program) -> Iterator[Register]:
        """Only local slots: an environment slot is shared with programs that we never see."""
        return (Register(File.LOCAL, f"program.local[{number}]", number) for number in count())

    def parameter(self, name: str, stage: Stage) -> Register | None:
        try:
            return parse_parameter(name, stage)
        except ShaderError:
            return None

    def spell_sampler(self, sampler: Sampler) -> str:
        return f"texture[{sampler.unit}], {sampler.target.spelling}"
