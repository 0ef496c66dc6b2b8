"""One stage of a GLSL file, with its unit in each configuration that is analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from codemotion.languages.glsl.tree import Configuration, Unit
from codemotion.source import Diagnostic, Source, Span, Stage

if TYPE_CHECKING:
    from codemotion.languages.glsl.reading.configuration_search import GlslReader


class Preprocessing(NamedTuple):
    """What a compiler's -D and -I say, and what a host's profile does."""

    defines: tuple[tuple[str, str], ...] = ()
    include_folders: tuple[str, ...] = ()
    always_defined: tuple[tuple[str, str], ...] = ()  # unlike `defines`, never tried otherwise
    default_versions: tuple[int, ...] = ()  # all that a file with no `#version` is compiled as
    named_texts: tuple[tuple[str, Source], ...] = ()  # what `#include` finds before any file
    holes: frozenset[str] = frozenset()  # those `defines` that stand for text filled in at run time


@dataclass(frozen=True, eq=False)
class GlslShader:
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
    compile_errors: Mapping[Configuration, Diagnostic] = field(repr=False)  # of the rest
    reader: "GlslReader" = field(repr=False)  # reads it in further configurations on demand
    language: str = "glsl"

    def unit_in(self, configuration: Configuration) -> Unit | None:
        """The shader in any configuration at all, or None if it does not compile there."""
        return self.units.get(configuration) or self.reader.unit_in(configuration)

    def is_section_for(self, fragment: "GlslShader") -> bool:
        """Whether it is the VERTEX section of that file."""
        return self.is_sectioned and self.text == fragment.text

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

    def describe(self) -> str:
        return self.fragment.with_macros(self.vertex.macros if self.vertex else ()).describe()
