"""A shader inside a file: the text that its language reads, and the way back into the file.

The language reads the host's preamble, then the string without its common indentation and with a
placeholder for each hole. Code that is not the shader's own arrives by `#include`, since included
text is read and never edited.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from codemotion.embedded import CannotStoreError
from codemotion.embedded.holes import HoleRole, roles_of
from codemotion.embedded.shader import Embedding, Shader
from codemotion.embedded.text import HOLE, Hole, is_assembly
from codemotion.hosts import CodeConventions
from codemotion.languages import Preprocessing, Program, read_all
from codemotion.source import ShaderError, Source, Span
from codemotion.source.mapped import MappedSource

# What a hole is taken for, so that the shader has types. No rewrite relies on the value.
_SAMPLES = ("2.0", "2", "highp", "true", "vec2(2.0)", "vec3(2.0)", "vec4(2.0)", "float", "vec2")
_MOST_READINGS = 40
_LEADING_DIRECTIVES = re.compile(r"(?:\s*#[ \t]*(?:version|define)\b[^\n]*\n)*")
_VERSION = re.compile(r"\s*#[ \t]*version\b[^\n]*")
_UNDECLARED = re.compile(r"'(\w+)' is not declared")
_REMOVED = Hole(known=Source(""))  # text that the host takes out
_FILLED_LINE = re.compile(r"(?<=\n)(?=[ \t]*\S)")


class Excerpt:
    def __init__(self, shader: Shader, conventions: CodeConventions) -> None:
        """Raises `ShaderError` if there is no telling what the compiler gets."""
        self.stage = shader.stage
        value, start = shader.text.value, shader.text.span.start
        word = next((word for word in conventions.unsupported if word in value), None)
        if refusal := shader.refusal or (word and f"the host's profile does not cover '{word}'"):
            raise ShaderError.at(refusal, shader.host, Span(start, start + 1))
        is_prepared = not (shader.is_raw or is_assembly(value))
        own = conventions.preamble(self.stage, shader.preamble + value) if is_prepared else None
        preamble = "\n".join(filter(None, [own and own.text.rstrip(), shader.preamble.strip()]))
        removed = [(re.compile(re.escape(each)), _REMOVED) for each in own.removes] if own else []
        self.shader = shader = replace(shader, replaced=[*shader.replaced, *removed])
        self._host_macros = conventions.macros
        self.text = text = shader.with_holes(shader.text)
        self._included: dict[str, Source] = {}
        self._macros: dict[str, str] = {}
        self._margin = _margin(text.value)
        holes = dict(zip(text.holes, roles_of(text), strict=True))
        # Each placeholder, and whether a line end was added before and after it.
        self._placeholders = {at: self._placeholder(at, role) for at, role in holes.items()}
        self.source = self._mapped(self._preamble(preamble) if preamble else "")

    def _preamble(self, preamble: str) -> str:
        directives = _LEADING_DIRECTIVES.match(preamble + "\n")
        assert directives
        rest = preamble[directives.end() :]
        return directives[0] + self._include(Source(rest, "<preamble>")) + "\n"

    def _include(self, source: Source) -> str:
        name = f"host text {len(self._included)}"
        self._included[name] = source
        return f"#include <{name}>"

    def _placeholder(self, at: int, role: HoleRole) -> tuple[str, str, str]:
        hole, value = self.text.cells[at].hole, self.text.value
        name = f"HOLE_{(self.stage or 'x')[0].upper()}{value.count(HOLE, 0, at)}"
        before = "\n" * bool(value[value.rfind("\n", 0, at) + 1 : at].strip())
        after = "\n" * bool(value[at + 1 :].partition("\n")[0].strip())
        if hole is _REMOVED:
            return "", f"/* {name} */", ""
        if hole and hole.known and role in (HoleRole.STATEMENTS, HoleRole.DECLARATIONS):
            version = _VERSION.match(hole.known.text)
            if not version:
                return before, self._include(hole.known), after
            rest = Source(hole.known.text[version.end() :], hole.known.name)
            return before, f"{version[0].strip()}\n{self._include(rest)}", after
        if role is not HoleRole.COMMENT:
            self._macros[name] = "" if role is HoleRole.STATEMENTS else _SAMPLES[0]
        return "", name, after * (role is HoleRole.STATEMENTS)

    def _mapped(self, preamble: str) -> MappedSource:
        text, (first, last) = self.text, self.text.span
        starts = (line.start() for line in _FILLED_LINE.finditer(text.value))
        margins = {at for start in starts for at in range(start, start + len(self._margin))}
        parts, offsets = [preamble], [first] * len(preamble)
        for at, (char, cell) in enumerate(zip(text.value, text.cells, strict=True)):
            if at not in margins:
                parts.append("".join(self._placeholders[at]) if cell.hole else char)
                offsets += [cell.start] * len(parts[-1])
        return MappedSource(
            "".join(parts),
            text.host.name,
            host=text.host,
            start=first,
            offsets=[*offsets, last],
            preamble=preamble,
            placeholders=tuple(name for _, name, _ in self._placeholders.values()),
        )

    @property
    def is_plain(self) -> bool:
        """Whether it is a whole file, which the compiler gets as it is."""
        return self.shader.embedding is Embedding.FILE and not (
            self.source.preamble or self._placeholders
        )

    def read(self, given: Preprocessing) -> tuple[list[Program], Preprocessing]:
        """Tries other types for the holes for as long as that gets the compiler further."""
        included = (*self._included.items(), *given.named_texts)
        failure: ShaderError | None = None
        pending: Iterator[Mapping[str, str]] = iter([self._macros])
        for _ in range(_MOST_READINGS):
            if (macros := next(pending, None)) is None:
                break
            defines = (*given.defines, *macros.items())
            preprocessing = given._replace(
                defines=defines, named_texts=included, holes=frozenset(self._macros)
            )
            try:
                return read_all(self.source, preprocessing, self.stage), preprocessing
            except ShaderError as error:
                if failure is None or _is_further(error, failure):
                    failure, pending = error, self._other_values(macros, error)
        assert failure
        raise failure

    def _other_values(
        self, macros: Mapping[str, str], error: ShaderError
    ) -> Iterator[dict[str, str]]:
        undeclared = _UNDECLARED.match(error.message)
        if undeclared:
            names = [undeclared[1]] if re.fullmatch(self._host_macros, undeclared[1]) else []
        else:
            lines = {name: self._line_of(name, error.line) for name in macros if macros[name]}
            names = sorted(lines, key=lines.__getitem__)
        for count in (2, len(_SAMPLES)):  # nearly every hole is a number
            for name in names:
                for sample in _SAMPLES[2 * (count > 2) : count]:
                    if sample != macros.get(name):
                        yield {**macros, name: sample}
            if count == 2 and names[1:]:
                yield {**macros, **dict.fromkeys(names[:2], _SAMPLES[1])}

    def _line_of(self, name: str, line: int) -> int:
        """How far its nearest use is from a line."""
        uses = re.finditer(rf"\b{name}\b", self.source.text)
        return min((abs(self.source.locate(use.start()).line - line) for use in uses), default=0)

    def value_of(self, rewritten: str) -> str:
        """What the string must become for the language to read `rewritten`."""
        if why := self.source.why_not_storable(rewritten):
            raise CannotStoreError(why)
        parts = self.source.around_holes(rewritten)[::2]
        for number, (before, _, after) in enumerate(self._placeholders.values()):
            parts[number] = parts[number].removesuffix(before)
            parts[number + 1] = parts[number + 1].removeprefix(after)
        return _FILLED_LINE.sub(self._margin, HOLE.join(parts))

    def standalone(self, rewritten: str) -> str:
        """The rewritten shader as a file of its own, without the host's preamble."""
        text = rewritten.removeprefix(self.source.preamble).strip() + "\n"
        return text.replace("\n", self.shader.host.newline_at(self.text.span.start))


def _margin(value: str) -> str:
    """The indentation that all lines share, but for the first, which may follow a quote."""
    lines = [line for line in value.split("\n")[1:] if line.strip()]
    indents = [line[: len(line) - len(line.lstrip(" \t"))] for line in lines]
    least = min(indents, key=len, default="")
    return least if all(each.startswith(least) for each in indents) else ""


def _is_further(error: ShaderError, earlier: ShaderError) -> bool:
    return (error.line, error.column) > (earlier.line, earlier.column)
