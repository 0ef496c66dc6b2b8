"""Reads the TOML files that users write: settings, targets and host profiles."""

import tomllib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

from codemotion.source.wording import did_you_mean, quoted

Table = dict[str, Any]
Built = TypeVar("Built")

_MAX_BYTES = 2**20


def read_versioned(
    path: Path,
    version: int,
    keys: Collection[str],
    build: Callable[[Table], Built],
    error_type: type[ValueError],
) -> Built:
    """`build` raises `ValueError` for a bad value. Every fault is raised with the file's name."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"the file is longer than the limit of {_MAX_BYTES:,} bytes")
        document = tomllib.loads(data.decode("utf-8-sig"))
        stated = document.get("version")
        if type(stated) is not int or stated != version:
            raise ValueError(f"expected 'version = {version}', before any table")
        refuse_unknown(document, ("version", *keys))
        return build(document)
    except OSError as error:
        why = error.strerror
    except UnicodeError:
        why = "a TOML file must be saved as UTF-8"
    except RecursionError:
        why = "values are nested too deeply"
    except (ValueError, OverflowError) as error:
        why = str(error)
    raise error_type(f"{path}: {why}")


def refuse_unknown(found: Iterable[str], keys: Collection[str], prefix: str = "") -> None:
    for key in found:
        if key not in keys:
            hint = did_you_mean(key, keys) or f": expected one of {', '.join(keys)}"
            raise ValueError(f"unknown key {quoted(prefix + key)}{hint}")


def string(table: Table, key: str) -> str | None:
    value = table.get(key)
    if value is not None and not isinstance(value, str):
        raise ValueError(f"'{key}' must be a string")
    return value


def strings(table: Table, key: str) -> tuple[str, ...]:
    value = table.get(key, [])
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise ValueError(f"'{key}' must be a string or a list of strings")
    return tuple(values)


def boolean(table: Table, key: str) -> bool | None:
    value = table.get(key)
    if value is not None and not isinstance(value, bool):
        raise ValueError(f"'{key}' must be true or false")
    return value


def subtable(table: Table, key: str) -> Table:
    value = table.get(key, {})
    if not isinstance(value, dict):
        raise ValueError(f"'{key}' must be a table")
    return value


def macros(table: Table, key: str) -> Table:
    value = table.get(key, {})
    if not isinstance(value, dict) or not all(
        each is True or type(each) in (int, float, str) for each in value.values()
    ):
        raise ValueError(f"'{key}' must be a table such as {{ TAPS = 7, FAST = true }}")
    return value


def profile_names(folder: Path) -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in folder.glob("*.toml")))
