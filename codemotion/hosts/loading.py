"""Reads host profiles from TOML: the built-in ones and a user's own."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from codemotion.hosts import conventions
from codemotion.hosts.conventions import CodeConventions, read_conventions
from codemotion.ir.promises import Assumptions, OptionError, Promise, UsualFrame, Viewport
from codemotion.ir.ranges import Interval
from codemotion.source.numbers import LARGEST_FLOAT
from codemotion.source.toml_files import (
    boolean,
    macros,
    profile_names,
    read_versioned,
    refuse_unknown,
    string,
    strings,
    subtable,
)
from codemotion.source.wording import quoted

FORMAT_VERSION = 1
_KEYS = (
    *("description", "assume", "pragma-parameters", "ranges", "defines", "default-versions"),
    *("viewport", "screen-aligned", "shared-parameters", "only-if-read", "unless-read"),
    *("typical-text", "price-edits", "usual-frame", "links-sections-together"),
    *("attribute-ranges", "single-sampled"),
    *conventions.KEYS,
)
_NAME = r"[A-Za-z_][\w.\[\]]*?"
_VIEWPORT = re.compile(rf"(1 ?/ ?)?({_NAME})(?:\.([xyzw])([xyzw]))?", re.ASCII)
_READ = re.compile(rf"(vertex:)?{_NAME}", re.ASCII)
_SLOT = re.compile(r"program\.(env|local)\[(0|[1-9]\d*)\]", re.ASCII)
_GLSL_VERSIONS = (100, 110, 120, 130, 140, 150, 300, 330)
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_DECLARATION = re.compile(rf"(float|vec[234]) {_IDENTIFIER.pattern}", re.ASCII)
_LONGEST_SIDE = 16384
_PROFILES = Path(__file__).parent


@dataclass(frozen=True)
class Host:
    """The defaults are those of a host that is not known."""

    assumptions: Assumptions = field(default_factory=Assumptions)
    defines: tuple[tuple[str, str], ...] = ()  # the macros that it puts before every shader
    default_versions: tuple[int, ...] = ()  # of GLSL, for a file that states none
    typical_text: tuple[str, ...] = ()
    conventions: CodeConventions = field(default_factory=CodeConventions)

    def recognizes(self, pairs: Iterable[Iterable[str | None]]) -> bool:
        """Whether the pairs' texts look like this host's. It only ever leads to a suggestion."""
        text = "\n".join(each for pair in pairs for each in pair if each)
        return bool(self.typical_text) and all(each in text for each in self.typical_text)


def host_names() -> tuple[str, ...]:
    return profile_names(_PROFILES)


def load_host(name: str | os.PathLike[str]) -> Host:
    """A built-in profile by its name, or the one in a TOML file. Raises `OptionError`."""
    path = _PROFILES / f"{name}.toml" if name in host_names() else Path(name)
    if path.suffix != ".toml" and not path.is_file():
        known = ", ".join(host_names())
        raise OptionError(f"unknown host '{name}': choose {known}, or give a .toml file")
    return read_versioned(path, FORMAT_VERSION, _KEYS, _build, OptionError)


def spelled_macros(defines: Mapping[str, object]) -> tuple[tuple[str, str], ...]:
    """A define whose value is None or True is 1, as a bare -D makes it."""
    spelled = {n: "1" if v is None or v is True else str(v) for n, v in defines.items()}
    for name, value in spelled.items():
        if not _IDENTIFIER.fullmatch(name) or re.search(r"[\r\n\\]", value):
            raise OptionError(
                f"cannot define {name!r} as {value!r}: give a name and one line of text"
            )
    return tuple(spelled.items())


def _build(document: dict[str, Any]) -> Host:
    promises = document.get("assume", [])
    if not isinstance(promises, list) or any(name not in list(Promise) for name in promises):
        raise ValueError(f"'assume' must be a list of promises, from {', '.join(Promise)}")
    pragma_parameters = bool(boolean(document, "pragma-parameters"))
    together = bool(boolean(document, "links-sections-together"))
    assumptions = Assumptions(
        frozenset(map(Promise, promises)),
        has_profile=True,
        profile_promises=frozenset(map(Promise, promises + [Promise.EXCLUSIVE_PAIR] * together)),
        links_sections_together=together,
        ranges=_ranges(document, "ranges", _DECLARATION, 'a type and a name, as in "vec2 size"'),
        attribute_ranges=_ranges(document, "attribute-ranges", _IDENTIFIER, "an attribute's name"),
        single_sampled=bool(boolean(document, "single-sampled")),
        pragma_parameters=pragma_parameters,
        prices_edits=bool(boolean(document, "price-edits")),
        viewport=_viewport(document),
        shared_parameters=_names(document, "shared-parameters", _SLOT, "program.env[0]"),
        only_if_read=_names(document, "only-if-read", _READ, "fragment.position"),
        unless_read=_names(document, "unless-read", _READ, "vertex:program.env[4]"),
        usual_frame=_usual_frame(document),
    )
    return Host(
        assumptions,
        spelled_macros(macros(document, "defines")),
        _versions(document),
        strings(document, "typical-text"),
        read_conventions(document),
    )


def _viewport(document: dict[str, Any]) -> Viewport | None:
    text, is_aligned = string(document, "viewport"), bool(boolean(document, "screen-aligned"))
    if text is None:
        return None
    if not (match := _VIEWPORT.fullmatch(text)) or (match[3] and match[3] == match[4]):
        examples = '"resolution", "sizes.zw" or "1 / program.env[1]"'
        raise ValueError(f"'viewport' must be like {examples}, not {quoted(text)}")
    lanes = "xyzw".index(match[3] or "x"), "xyzw".index(match[4] or "y")
    return Viewport(match[2], lanes, bool(match[1]), is_aligned)


def _usual_frame(document: dict[str, Any]) -> UsualFrame | None:
    if "usual-frame" not in document:
        return None
    table = subtable(document, "usual-frame")
    refuse_unknown(table, ("size", "textures", "uniforms", "attributes"))

    def named(key: str) -> Iterable[tuple[str, Any]]:
        return subtable(table, key).items()

    textures = {name: _size(name, each) for name, each in named("textures")}
    uniforms = {name: _numbers(name, each, range(1, 5)) for name, each in named("uniforms")}
    attributes = {name: _numbers(name, each, range(2, 3)) for name, each in named("attributes")}
    return UsualFrame(_size("size", table.get("size")), textures, uniforms, attributes)


def _size(key: str, given: Any) -> tuple[int, ...]:
    sides = _numbers(key, given, range(2, 3))
    if not all(side.is_integer() and 1 <= side <= _LONGEST_SIDE for side in sides):
        raise ValueError(f"{quoted(key)} must be two whole numbers from 1 to {_LONGEST_SIDE}")
    return tuple(map(int, sides))


def _numbers(key: str, given: Any, lengths: range) -> tuple[float, ...]:
    is_list = isinstance(given, list) and len(given) in lengths
    if not (is_list and all(type(n) in (int, float) and abs(n) <= LARGEST_FLOAT for n in given)):
        count = " to ".join(map(str, sorted({lengths[0], lengths[-1]})))
        raise ValueError(f"{quoted(key)} must be a list of {count} finite numbers")
    return tuple(map(float, given))


def _names(
    document: dict[str, Any], key: str, pattern: re.Pattern[str], example: str
) -> frozenset[str]:
    for name in (names := strings(document, key)):
        if not pattern.fullmatch(name):
            raise ValueError(f"'{key}' needs names such as \"{example}\", not {quoted(name)}")
    return frozenset(names)


def _versions(document: dict[str, Any]) -> tuple[int, ...]:
    versions = document.get("default-versions", [])
    if not isinstance(versions, list) or any(each not in _GLSL_VERSIONS for each in versions):
        raise ValueError(f"'default-versions' must be a list of numbers from {_GLSL_VERSIONS}")
    return tuple(map(int, versions))


def _ranges(
    document: dict[str, Any], key: str, pattern: re.Pattern[str], wanted: str
) -> dict[str, Interval]:
    for name in (table := subtable(document, key)):
        if not pattern.fullmatch(name):
            raise ValueError(f"a range needs {wanted}, not {quoted(name)}")
    return {name: _interval(name, ends) for name, ends in table.items()}


def _interval(name: str, ends: Any) -> Interval:
    numbers = isinstance(ends, list) and all(type(end) in (int, float) for end in ends)
    if not (numbers and len(ends) == 2 and -LARGEST_FLOAT <= ends[0] <= ends[1] <= LARGEST_FLOAT):
        raise ValueError(f"the range of '{name}' must be two finite numbers, the lower first")
    return Interval(*map(float, ends))
