"""The `key = value` lines of a preset, each with its place in the text."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from codemotion.source import Diagnostic, ShaderError, Source, Span
from codemotion.source.limits import check_file_length
from codemotion.source.utf16 import utf16_text

Load = Callable[[Path], bytes]

MAX_DEPTH = 16  # of #reference and of #include, as in RetroArch
MAX_FILES = 256  # references and includes followed for one preset

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_VALUE = r'[ \t]*(?:"(?P<quoted>[^"]*)|(?P<bare>[^\s#]*))'
_DIRECTIVE = re.compile(rf"#(?P<key>reference|include) {_VALUE}")
# A key runs up to the next blank, so RetroArch passes over `key=value`.
_ASSIGNMENT = re.compile(rf"[ \t]*(?P<key>[^\s#]+)[ \t]+={_VALUE}")
_WITHOUT_BLANK = re.compile(r"[ \t]*(\w+)=")


@dataclass(frozen=True)
class ConfigLine:
    key: str
    value: str
    source: Source = field(repr=False)
    key_span: Span
    value_span: Span  # within its quotes
    line_span: Span  # with its line end

    def error(self, message: str) -> ShaderError:
        return ShaderError.at(message, self.source, self.value_span)

    def warning(self, message: str) -> Diagnostic:
        return Diagnostic.warning(message, self.source, self.value_span)

    @property
    def is_quoted(self) -> bool:
        return self.source.text[self.value_span.start - 1] == '"'

    def path_from(self, preset: Source) -> Path:
        """The file that the value names, if it is read as a part of `preset`."""
        if not self.value or "\0" in self.value:
            raise self.error(f"'{self.key}' needs the name of a file")
        path = self.value.replace("\\", "/")
        if path.startswith(":"):
            raise self.error(
                "a path that starts with ':' is within RetroArch's own folder, which is not known "
                "here; give it relative to the preset"
            )
        return Path(os.path.normpath(Path(preset.name).parent / os.path.expanduser(path)))


@dataclass
class ConfigFile:
    """A file, with those that it includes."""

    source: Source
    lines: list[ConfigLine] = field(default_factory=list)
    references: list[ConfigLine] = field(default_factory=list)
    includes: list[ConfigLine] = field(default_factory=list)
    first: dict[str, ConfigLine] = field(default_factory=dict)  # of two with one key, it holds
    ignored: dict[str, Diagnostic] = field(default_factory=dict)  # by key

    def get(self, key: str) -> ConfigLine | None:
        """None for an empty value too, which RetroArch itself saves for a key that is not set."""
        line = self.first.get(key)
        return line if line and line.value else None


class ConfigLoader:
    """Reads the files of one preset."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._followed = 0
        self.sources: dict[str, Source] = {}  # every configuration file that was read

    def file_named(self, line: ConfigLine, preset: Source) -> Source:
        path = line.path_from(preset)
        try:
            return Source.from_bytes(self._load(path), str(path))
        except OSError as error:
            raise line.error(f"cannot read {path}: {error.strerror}") from None

    def follow(self, line: ConfigLine, trail: tuple[Source, ...]) -> Source:
        """The file of a #reference or an #include. `trail` has the files that led to it."""
        source = self.file_named(line, line.source)
        if os.path.realpath(source.name) in (os.path.realpath(each.name) for each in trail):
            names = " -> ".join(Path(each.name).name for each in (*trail, source))
            raise line.error(f"this #{line.key} makes a cycle: {names}")
        self._followed += 1
        if len(trail) > MAX_DEPTH or self._followed > MAX_FILES:
            raise line.error(f"a preset may lead to {MAX_FILES} others, at most {MAX_DEPTH} deep")
        return source

    def parse(self, source: Source) -> ConfigFile:
        self._add(config := ConfigFile(source), (source,))
        return config

    def _add(self, config: ConfigFile, trail: tuple[Source, ...]) -> None:
        source = self.sources.setdefault(trail[-1].name, trail[-1])
        check_file_length(source)
        if utf16_text(source.to_bytes()):
            message = "the file is UTF-16, which RetroArch does not load; save it as UTF-8 or ASCII"
            raise ShaderError.at(message, source, Span(0, 0))
        for line, is_directive in _lines(source, config.ignored):
            if not is_directive:
                config.lines.append(line)
                config.first.setdefault(line.key, line)
            elif line.key == "include":
                config.includes.append(line)
                self._add(config, (*trail, self.follow(line, trail)))
            elif not trail[1:]:
                config.references.append(line)


def _lines(source: Source, ignored: dict[str, Diagnostic]) -> Iterator[tuple[ConfigLine, bool]]:
    text = source.text
    for line in _LINE.finditer(text, text.startswith("\ufeff")):
        start, end = line.span(1)
        if found := _DIRECTIVE.match(text, start, end) or _ASSIGNMENT.match(text, start, end):
            value = "bare" if found["quoted"] is None else "quoted"
            spans = Span(*found.span("key")), Span(*found.span(value)), Span(*line.span())
            yield ConfigLine(found["key"], found[value], source, *spans), found.re is _DIRECTIVE
        elif found := _WITHOUT_BLANK.match(text, start, end):
            message = "RetroArch ignores this line: it needs a space before the '='"
            ignored.setdefault(found[1], Diagnostic.warning(message, source, Span(*found.span(1))))
