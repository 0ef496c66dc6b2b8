"""A program's new instructions and resource counts, before they are turned into text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from codemotion.languages.assembly.program import AssemblyProgram, Instruction, Semantic, Symbol
from codemotion.source import Span


class ProgramUsage(NamedTuple):
    """One program's part of a pair's usage."""

    resources: dict[str, int]
    varyings: dict[Semantic, set[int]]  # the lanes that it writes, or that it really reads


@dataclass(frozen=True)
class Revision:
    """Instructions that have a span are the original's, edited or not."""

    original: AssemblyProgram
    instructions: Sequence[Instruction]
    symbols: Sequence[Symbol]  # those that stay declared
    counts: ProgramUsage


class MovingComments(NamedTuple):
    """Those that follow moved code from a fragment program to its vertex programs."""

    moved: frozenset[Span]  # instructions; one that is merely cleaned up leaves its comments
    texts: list[str]  # added as the fragment program is edited
