"""Reads host profiles from TOML: the built-in ones and a user's own."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from codemotion.ir.promises import OptionError, Promise
from codemotion.ir.ranges import Interval
from codemotion.source.numbers import LARGEST_FLOAT
from codemotion.source.toml_files import boolean, profile_names, read_versioned
from codemotion.source.wording import quoted

FORMAT_VERSION = 1
_KEYS = ("description", "assume", "pragma-parameters", "ranges")
_DECLARATION = re.compile(r"(float|vec[234]) [A-Za-z_]\w*", re.ASCII)
_PROFILES = Path(__file__).parent


@dataclass(frozen=True)
class Host:
    """The defaults are those of a host that is not known."""

    promises: frozenset[Promise] = frozenset()
    ranges: Mapping[str, Interval] = field(default_factory=dict)  # by a uniform's type and name
    pragma_parameters: bool = False  # it keeps a parameter within the range that the shader states


def host_names() -> tuple[str, ...]:
    return profile_names(_PROFILES)


def load_host(name: str | os.PathLike[str]) -> Host:
    """A built-in profile by its name, or the one in a TOML file. Raises `OptionError`."""
    path = _PROFILES / f"{name}.toml" if name in host_names() else Path(name)
    if path.suffix != ".toml" and not path.is_file():
        known = ", ".join(host_names())
        raise OptionError(f"unknown host '{name}': choose {known}, or give a .toml file")
    return read_versioned(path, FORMAT_VERSION, _KEYS, _build, OptionError)


def _build(document: dict[str, Any]) -> Host:
    promises = document.get("assume", [])
    if not isinstance(promises, list) or any(name not in list(Promise) for name in promises):
        raise ValueError(f"'assume' must be a list of promises, from {', '.join(Promise)}")
    pragma_parameters = bool(boolean(document, "pragma-parameters"))
    ranges = document.get("ranges", {})
    if not isinstance(ranges, dict):
        raise ValueError("'ranges' must be a table")
    intervals = {name: _interval(name, ends) for name, ends in ranges.items()}
    return Host(frozenset(map(Promise, promises)), intervals, pragma_parameters)


def _interval(name: str, ends: Any) -> Interval:
    if not _DECLARATION.fullmatch(name):
        raise ValueError(f'a range needs a type and a name, as in "vec2 size", not {quoted(name)}')
    numbers = isinstance(ends, list) and all(type(end) in (int, float) for end in ends)
    if not (numbers and len(ends) == 2 and -LARGEST_FLOAT <= ends[0] <= ends[1] <= LARGEST_FLOAT):
        raise ValueError(f"the range of '{name}' must be two finite numbers, the lower first")
    return Interval(*map(float, ends))
