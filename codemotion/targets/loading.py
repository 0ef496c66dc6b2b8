"""Reads target profiles from TOML: the built-in ones and a user's own."""

import os
from dataclasses import fields
from functools import cache, partial
from pathlib import Path
from typing import Any

from codemotion.source.toml_files import (
    profile_names,
    read_versioned,
    refuse_unknown,
    string,
    subtable,
)
from codemotion.targets.target import Rules, Target
from codemotion.targets.usage import RESOURCES

FORMAT_VERSION = 1
_KEYS = ("base", *(field.name for field in fields(Target) if field.name != "name"))
_ES_VERSIONS = (0, 100, 300, 310, 320)
_LARGEST = 10**9  # far past any real figure, and well within what the solver takes for finite
_PROFILES = Path(__file__).parent


class TargetError(ValueError):
    """A target that does not exist, or a file that does not describe one."""


def target_names() -> tuple[str, ...]:
    return profile_names(_PROFILES)


def load_target(name: str | os.PathLike[str]) -> Target:
    """A built-in target by its name, or the one that a TOML file describes."""
    if isinstance(name, str) and name in target_names():
        return _built_in(name)
    path = Path(name)
    if path.suffix != ".toml" and not path.is_file():
        known = ", ".join(target_names())
        raise TargetError(f"unknown target '{name}': choose one of {known}, or give a .toml file")
    return _read(path)


@cache
def _built_in(name: str) -> Target:
    return _read(_PROFILES / f"{name}.toml")


def _read(path: Path) -> Target:
    return read_versioned(path, FORMAT_VERSION, _KEYS, partial(_build, path.stem), TargetError)


def _build(name: str, document: dict[str, Any]) -> Target:
    base = Target(name, "", {}, {})
    if "base" in document:
        if document["base"] not in target_names():
            raise ValueError(f"'base' must be one of {', '.join(target_names())}")
        base = _built_in(document["base"])
    span = f"from 0 to {_LARGEST:,}"
    limits = _table(document, "limits", RESOURCES, (int,), f"a whole number {span}")
    costs = _table(document, "costs", RESOURCES, (int, float), f"a number {span}")
    rules = _table(document, "rules", [f.name for f in fields(Rules)], (bool,), "true or false")
    if not any({**base.costs, **costs}.values()):
        raise ValueError("a target needs a cost above 0, in a [costs] table or from a 'base'")
    description = string(document, "description") or ""
    es_version = document.get("es_version", base.es_version)
    if type(es_version) is not int or es_version not in _ES_VERSIONS:
        raise ValueError(f"'es_version' must be one of {', '.join(map(str, _ES_VERSIONS))}")
    least_gain = document.get("least_gain", base.least_gain)
    if type(least_gain) not in (int, float) or not 0 <= least_gain <= _LARGEST:
        raise ValueError(f"'least_gain' must be a number {span}")
    chip = document.get("chip", base.chip)
    if chip != "" and chip not in target_names():
        raise ValueError(f"'chip' must name a built-in target, such as mali400, not {chip!r}")
    return Target(
        name,
        description,
        {**base.limits, **limits},
        {**base.costs, **costs},
        Rules(**(vars(base.rules) | rules)),
        _share(document, "margin", base.margin),
        _share(document, "noise", base.noise),
        es_version,
        chip,
        _share(document, "edit_price", base.edit_price),
        least_gain,
    )


def _share(document: dict[str, Any], name: str, default: float) -> float:
    share: float = document.get(name, default)
    if type(share) not in (int, float) or not 0 <= share < 1:
        raise ValueError(f"'{name}' must be a number, at least 0 and below 1")
    return share


def _table(
    document: dict[str, Any], name: str, keys: Any, types: tuple[type, ...], wanted: str
) -> dict[str, Any]:
    table = subtable(document, name)
    refuse_unknown(table, keys, f"{name}.")
    for key, value in table.items():
        if type(value) not in types or not 0 <= value <= _LARGEST:
            raise ValueError(f"'{name}.{key}' must be {wanted}")
    return table
