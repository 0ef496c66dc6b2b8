"""What a host does to GLSL files before it compiles them. All of it is pasting text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d+(?:[ \t]+\w+)?)", re.MULTILINE)
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"]+)"', re.MULTILINE)


class Stages(NamedTuple):
    """The texts that the compiler gets. With no vertex shader, fixed function stands in."""

    vertex: str | None
    fragment: str


@dataclass(frozen=True)
class Setting:
    """One host's choices, which the optimizer never sees."""

    version: str | None = None  # in place of the file's own
    prepends: str = ""
    fragment_prepends: str = ""
    edits: tuple[tuple[str, str], ...] = ()  # the user's replacements, which flip switches
    uniforms: Mapping[str, float] = field(default_factory=dict)

    def stages(self, files: Mapping[str, str], vertex: str | None, fragment: str) -> Stages:
        """A file that holds both stages is compiled with VERTEX or FRAGMENT defined."""
        is_single = vertex == fragment
        return Stages(
            vertex and self._text(files, vertex, "#define VERTEX\n" * is_single),
            self._text(files, fragment, "#define FRAGMENT\n" * is_single + self.fragment_prepends),
        )

    def _text(self, files: Mapping[str, str], name: str, own_prepends: str) -> str:
        text = _with_includes(files, name)
        for old, new in self.edits:
            text = text.replace(old, new)
        version = self.version or stated_version(text) or "110"
        return f"#version {version}\n{self.prepends}{own_prepends}{_VERSION.sub('', text)}\n"


def stated_version(text: str) -> str | None:
    found = _VERSION.search(text)
    return found and found[1]


def _with_includes(files: Mapping[str, str], name: str) -> str:
    return _INCLUDE.sub(lambda found: _with_includes(files, found[1]), files[name])
