"""The part of a host's profile that says how its code prepares shaders and binds them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from codemotion.source import Stage
from codemotion.source.toml_files import boolean, refuse_unknown, string, strings, subtable

KEYS = (
    *("embedded", "preamble", "call", "vertex-shaders", "file-names", "aliases", "fallback"),
    *("macro-names", "include-modules", "unsupported"),
)


class Preamble(NamedTuple):
    stage: Stage
    text: str
    removes: tuple[str, ...]
    condition: str  # it is for the shaders that hold this text


class CallRule(NamedTuple):
    names: tuple[str, ...]
    arguments: Mapping[str, str]  # it is for the calls that spell these so
    vertex: str | int | None  # the label or the position of that argument
    default_vertex: str
    is_raw: bool  # no preamble is put in front


@dataclass(frozen=True)
class CodeConventions:
    is_embedded: bool = False
    preambles: tuple[Preamble, ...] = ()
    calls: tuple[CallRule, ...] = ()
    vertex_shaders: Mapping[str, str] = field(default_factory=dict)
    file_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)
    fallback: tuple[str, ...] = ()
    macros: str = ""  # a pattern
    include_modules: str = ""
    unsupported: tuple[str, ...] = ()

    def preamble(self, stage: Stage | None, text: str) -> Preamble | None:
        return next((p for p in self.preambles if p.stage is stage and p.condition in text), None)

    def files_for(self, name: str) -> Iterator[str]:
        """The files from which the build makes a constant of this name."""
        for pattern, files in self.file_names.items():
            if found := re.fullmatch(re.escape(pattern).replace(r"\{\}", r"(\w+)"), name):
                yield from (each.replace("{}", "".join(found.groups())) for each in files)


def read_conventions(document: dict[str, Any]) -> CodeConventions:
    """Raises `ValueError`."""
    shaders, files, aliases = (
        subtable(document, key) for key in ("vertex-shaders", "file-names", "aliases")
    )
    macros = string(document, "macro-names") or ""
    try:
        re.compile(macros)
    except re.error as error:
        raise ValueError(f"'macro-names' must be a regular expression: {error}") from None
    return CodeConventions(
        bool(boolean(document, "embedded")),
        tuple(map(_preamble, _tables(document, "preamble"))),
        tuple(map(_call, _tables(document, "call"))),
        {name: string(shaders, name) or "" for name in shaders},
        {pattern: strings(files, pattern) for pattern in files},
        {spelled: string(aliases, spelled) or "" for spelled in aliases},
        strings(document, "fallback"),
        macros,
        string(document, "include-modules") or "",
        tuple(filter(None, strings(document, "unsupported"))),
    )


def _tables(document: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = document.get(key, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"each {key} needs a table of its own, headed [[{key}]]")
    return tables


def _preamble(table: dict[str, Any]) -> Preamble:
    refuse_unknown(table, ("stage", "text", "removes", "if-text"))
    if table.get("stage") not in list(Stage):
        raise ValueError('a [[preamble]] needs stage = "vertex" or "fragment"')
    text, condition = (string(table, key) or "" for key in ("text", "if-text"))
    return Preamble(Stage(table["stage"]), text, strings(table, "removes"), condition)


def _call(table: dict[str, Any]) -> CallRule:
    refuse_unknown(table, ("name", "arguments", "vertex", "default-vertex", "raw"))
    if not (names := strings(table, "name")):
        raise ValueError("a [[call]] needs a name")
    if type(vertex := table.get("vertex")) not in (str, int, type(None)):
        raise ValueError("'vertex' must be an argument's label, or its position from 0")
    arguments = {label: str(value) for label, value in subtable(table, "arguments").items()}
    default = string(table, "default-vertex") or ""
    return CallRule(names, arguments, vertex, default, bool(boolean(table, "raw")))
