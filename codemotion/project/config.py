"""Reads codemotion.toml: the pairs, targets and promises of a tree."""

import glob
import os
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from codemotion.hosts import host_names
from codemotion.ir.promises import OptionError
from codemotion.project.settings import Settings
from codemotion.source.toml_files import (
    boolean,
    macros,
    read_versioned,
    refuse_unknown,
    string,
    strings,
)
from codemotion.source.wording import quoted
from codemotion.targets import target_names

FILE_NAME = "codemotion.toml"
FORMAT_VERSION = 1
_SCALES = ("texture-size", "texel-size", "texel-step")
_SETTINGS = ("target", "native", "host", "assume", "constants", *_SCALES)
# Not for a pair: a file is read once, for all of them.
_PREPROCESSING = ("defines", "include-dirs", "embedded")


@dataclass(frozen=True)
class Entry:
    """One `[[pair]]`: each of its vertex programs is bound with each of its fragment programs."""

    vertices: tuple[Path, ...] | None  # empty for fixed function; None to find them as usual
    fragments: tuple[Path, ...]
    settings: Settings  # the tree's included
    # If set, a fragment program with no other partner gets the first of the vertex programs that
    # writes all that it reads.
    is_fallback: bool = False

    @property
    def paths(self) -> tuple[Path, ...]:
        return (*(self.vertices or ()), *self.fragments)


@dataclass(frozen=True)
class Config:
    folder: Path
    settings: Settings
    entries: tuple[Entry, ...] = ()
    exclude: tuple[str, ...] = ()

    def excludes(self, path: Path) -> bool:
        """A pattern matches a path from this folder, or a bare name at any depth."""
        names = (Path(os.path.relpath(path, self.folder)).as_posix(), path.name)
        return any(fnmatchcase(n, pattern.rstrip("/")) for pattern in self.exclude for n in names)


class Configs:
    """The configuration of each folder: the one given, or else the nearest at or above it."""

    def __init__(self, given: Path | None) -> None:
        self._given = given and read_config(given)
        self._nearest: dict[Path, Config] = {}

    def of(self, folder: Path) -> Config:
        folder = Path(os.path.abspath(folder))
        if self._given:
            return self._given
        if folder not in self._nearest:
            if os.path.isfile(folder / FILE_NAME):
                self._nearest[folder] = read_config(Path(os.path.relpath(folder / FILE_NAME)))
            elif folder == folder.parent:
                self._nearest[folder] = Config(folder, Settings())
            else:
                self._nearest[folder] = self.of(folder.parent)
        return self._nearest[folder]

    def entries(self) -> list[Entry]:
        """Those of every configuration that has been asked for."""
        configs = [self._given] if self._given else self._nearest.values()
        unique = {config.folder: config for config in configs}
        return [entry for config in unique.values() for entry in config.entries]


def read_config(path: Path) -> Config:
    keys = (*_SETTINGS, *_PREPROCESSING, "exclude", "pair")
    build = partial(_config, folder=path.parent)
    return read_versioned(path, FORMAT_VERSION, keys, build, OptionError)


def _config(document: dict[str, Any], folder: Path) -> Config:
    settings = _settings(document, folder, _preprocessing(document, folder))
    tables = document.get("pair", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError("each pair needs a table of its own, headed [[pair]]")
    entries = []
    for number, table in enumerate(tables, 1):
        try:
            entries.append(_entry(table, folder, settings))
        except ValueError as error:
            raise ValueError(f"[[pair]] number {number}: {error}") from None
    exclude = tuple(pattern.replace("\\", "/") for pattern in strings(document, "exclude"))
    return Config(folder, settings, tuple(entries), exclude)


def _entry(table: dict[str, Any], folder: Path, tree: Settings) -> Entry:
    if key := next((key for key in _PREPROCESSING if key in table), None):
        raise ValueError(f"'{key}' holds for the whole tree, so it goes before any [[pair]]")
    refuse_unknown(table, ("vertex", "fragment", "fallback", *_SETTINGS))
    vertices: tuple[Path, ...] | None = None
    if "vertex" in table:
        vertices = () if table["vertex"] is False else _paths(table, "vertex", folder)
    is_fallback = table.get("fallback", False)
    if not isinstance(is_fallback, bool) or (is_fallback and not vertices):
        raise ValueError("'fallback' must be true or false, and needs files in 'vertex'")
    fragments = _paths(table, "fragment", folder)
    return Entry(vertices, fragments, _settings(table, folder, tree), is_fallback)


def _preprocessing(document: dict[str, Any], folder: Path) -> Settings:
    defines = macros(document, "defines")
    folders = [folder / name.replace("\\", "/") for name in strings(document, "include-dirs")]
    if missing := [each for each in folders if not os.path.isdir(each)]:
        raise ValueError(f"'include-dirs' names {missing[0]}, but there is no such folder")
    settings = Settings(
        defines=defines, include_dirs=tuple(folders), embedded=boolean(document, "embedded")
    )
    settings.preprocessing()
    return settings


def _settings(table: dict[str, Any], folder: Path, base: Settings) -> Settings:
    target = _profile(table, "target", target_names(), folder)
    host = _profile(table, "host", host_names(), folder)
    constants = table.get("constants", {})
    if not isinstance(constants, dict) or not all(map(_is_numeric, constants.values())):
        raise ValueError("'constants' must be a table such as \"program.local[0]\" = [1, 0, 0, 0]")
    size = table.get("texture-size")
    if size is not None and not (isinstance(size, list) and size and _is_numeric(size)):
        raise ValueError("'texture-size' must be a width and a height, such as [512, 512]")
    texel = string(table, "texel-size"), string(table, "texel-step")
    native = boolean(table, "native")
    settings = Settings(target, (), constants, size, *texel, native=native, host=host).over(base)
    # A pair's own list replaces the tree's, so that it can also promise less.
    settings = replace(
        settings, assume=strings(table, "assume") if "assume" in table else base.assume
    )
    settings.options()
    return settings


def _profile(table: dict[str, Any], key: str, names: tuple[str, ...], folder: Path) -> str | None:
    """A built-in one's name, or a file's path from the folder."""
    name = string(table, key)
    if name is not None and name not in names and (folder / name).suffix == ".toml":
        return str(folder / name)
    return name


def _paths(table: dict[str, Any], key: str, folder: Path) -> tuple[Path, ...]:
    paths: list[Path] = []
    for written in strings(table, key):
        name = written.replace("\\", "/")
        found = [name]
        if not (folder / name).exists():
            found = sorted(glob.glob(name, root_dir=folder, recursive=True))
        files = [Path(os.path.normpath(folder / n)) for n in found if (folder / n).is_file()]
        if not files:
            raise ValueError(f"'{key}' names {quoted(written)}, but there is no such file")
        paths += files
    if not paths:
        raise ValueError(f"'{key}' must name a file")
    return tuple(dict.fromkeys(paths))


def _is_numeric(value: Any) -> bool:
    return all(type(each) in (int, float) for each in (value if type(value) is list else [value]))
