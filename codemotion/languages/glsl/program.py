"""One stage of a GLSL file, read in the configurations that analysis needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from codemotion.languages.glsl.tree import Configuration, Unit
from codemotion.source import Diagnostic, Source, Span, Stage

if TYPE_CHECKING:
    from codemotion.languages.glsl.reading.outlines import Outline
    from codemotion.languages.glsl.reading.words import Directive


class Preprocessing(NamedTuple):
    """What a compiler's -D and -I say."""

    defines: tuple[tuple[str, str], ...] = ()
    include_folders: tuple[str, ...] = ()


class Reader(Protocol):
    """Reads a shader in further ways, when that is asked for."""

    def unit_in(self, configuration: Configuration) -> Unit | None: ...

    def alternatives(self) -> Mapping[Configuration, Unit]: ...

    def outline(self) -> "Outline": ...

    def edition(self, source: Source, configurations: Iterable[Configuration]) -> list[Unit]:
        """An edited text of the same shader, in just these. Raises `ShaderError`."""


@dataclass(frozen=True, eq=False)
class Program:
    stage: Stage
    source: Source = field(repr=False)
    preprocessing: Preprocessing
    # Every version, with every choice of its flags. Open macros have their usual values.
    # The most general comes first: it has the user's defines, and uniforms rather than literals.
    # Configurations that give the same tokens and the same meaning share one `Unit`.
    units: Mapping[Configuration, Unit] = field(repr=False)
    is_sectioned: bool  # the host picks the stage by defining VERTEX or FRAGMENT
    is_exhaustive: bool  # False if the file is too long to read in all of those
    words: frozenset[str] = field(repr=False)  # every identifier in it and in what it includes
    uses_line_numbers: bool  # so an edit that adds a line changes what it computes
    refusals: Mapping[Configuration, Diagnostic] = field(repr=False)  # why others do not compile
    reader: Reader = field(repr=False)
    language: str = "glsl"

    def unit_in(self, configuration: Configuration) -> Unit | None:
        """The shader in any configuration at all, or None if it does not compile there."""
        return self.units.get(configuration) or self.reader.unit_in(configuration)

    @cached_property
    def alternatives(self) -> Mapping[Configuration, Unit]:
        """Configurations beyond `units`, each with another value for one open macro."""
        return self.reader.alternatives()

    @cached_property
    def outline(self) -> "Outline":
        """What its configurations and its alternatives leave untried."""
        _ = self.alternatives
        return self.reader.outline()

    @property
    def untried_branches(self) -> list["Directive"]:
        return [branch.directive for branch in self.outline.untried_branches()]

    @property
    def span(self) -> Span:
        return Span(0, len(self.source.text))

    @property
    def text(self) -> str:
        return self.source.text


class Build(NamedTuple):
    """Configurations of two stages that one host could link."""

    vertex: Configuration | None
    fragment: Configuration
