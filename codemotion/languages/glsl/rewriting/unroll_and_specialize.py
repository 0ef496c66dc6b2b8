"""Replaces single evaluations of expressions, writing out the loops, calls and macros on the way.

The replacements form a tree of paths. Each step of it is spelled from the author's own text with
the replacements below it made, so names, layout and inner macros come through:

- a loop becomes one copy of its body for each iteration;
- a call goes to a copy of its function, which takes the replacements as extra arguments;
- a macro invocation becomes its body, with the arguments put in.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from textwrap import dedent

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.evaluation_paths import (
    Iteration,
    Specialization,
    Step,
    Unrolling,
)
from codemotion.languages.glsl.lowering.merge_traces import EditAddress
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.preprocessing.lexer import would_join
from codemotion.languages.glsl.rewriting.expression_printer import ATOM, SIGNED, Text, float_type
from codemotion.languages.glsl.rewriting.ifdef_generation import joined
from codemotion.languages.glsl.rewriting.line_insertion import CONTINUATION, glsl_layout
from codemotion.languages.glsl.rewriting.new_variables import FreshNames
from codemotion.languages.glsl.tree import Expansion, Unit
from codemotion.languages.glsl.tree_queries import lends_precision, nodes_at, parents
from codemotion.source import Edit, Source, Span
from codemotion.source.numbers import spell_float
from codemotion.source.text import C_COMMENT

_LazyEdit = tuple[Span, Callable[[], str]]
_CONTEXT = 80
_PARENTHESIS = re.compile(rf"{C_COMMENT.pattern}|[()]", C_COMMENT.flags)
_DIRECTIVE = re.compile(r"^[ \t]*#", re.MULTILINE)
_SHORT_BLOCK = re.compile(r"\{(?:(?!/[/*])[^{}\\]){,130}\}")
_ALIGNMENT = re.compile(r"  +(?=\))")  # of a parenthesis, which new text would put out of line
_KEPT = re.compile(r"\x01(\d+):(\d+)\x01")


def kept_text(span: Span) -> str:
    """Stands in a replacement for a part of the old text, with the replacements within that."""
    return f"\x01{span.start}:{span.end}\x01"


def _span_of(kept: re.Match[str]) -> Span:
    return Span(int(kept[1]), int(kept[2]))


@dataclass
class _Scope:
    """The replacements within one iteration, call or macro invocation."""

    texts: dict[Span, Text] = field(default_factory=dict)
    inner: dict[Step, "_Scope"] = field(default_factory=dict)

    def all_texts(self) -> Iterator[tuple[dict[Span, Text], Span]]:
        yield from ((self.texts, span) for span in sorted(self.texts))
        for scope in self.inner.values():
            yield from scope.all_texts()


class Specializer:
    def __init__(
        self, source: Source, names: FreshNames, precision: str | None, units: Collection[Unit]
    ) -> None:
        """`precision` qualifies new parameters. None means that none can be declared."""
        self._source = source
        self._names, self._units = names, units
        self.copied: dict[str, Span] = {}  # the function that each new name is a copy of
        self._precision = precision
        self._layout = glsl_layout(source)
        self._copies: dict[Span, dict[str, str]] = {}  # for each function, each copy's name by text
        self._prototypes: dict[int, dict[str, None]] = {}  # by where each is to stand
        self._parameters: dict[tuple[Span, int], str] = {}  # by function and number
        self._stems: dict[Span, str] = {}  # what the names of the carriers read there share
        self._parameter = cache(lambda stem, _number: names.like(stem))
        self._in_place: tuple[_LazyEdit, ...] = ()  # they hold in every call, so in a copy too

    def edits(self, replacements: Mapping[EditAddress, Text]) -> list[Edit]:
        root = _Scope()
        for (path, span), text in replacements.items():
            scope = root
            for step in path:
                scope = scope.inner.setdefault(step, _Scope())
            scope.texts[span] = text
            name = text.text.split(".")[0]
            stem = re.match(r"[A-Za-z]\w*?(?=_?\d*\b)", self._names.stem_of(name))
            if stem and self._names.is_new(name):
                self._stems[span] = _shared_stem(self._stems.get(span, stem[0]), stem[0])
        macros: dict[Step, _Scope] = {
            step: inner for step, inner in root.inner.items() if isinstance(step, Expansion)
        }
        self._in_place = tuple(self._changes(_Scope(root.texts, macros)))
        whole = Span(0, len(self._source.text))
        edits = list(self._padded(self._edits(whole, self._changes(root))))
        for function, copies in self._copies.items():
            gap = self._source.newline_at(function.end) + self._layout.line_break(function.start)
            texts = (gap + text.replace("\0", name, 1) for text, name in copies.items())
            edits.append(Edit(Span(function.end, function.end), "".join(texts)))
        for start, prototypes in self._prototypes.items():
            line_break = self._layout.line_break(start)
            edits.append(Edit(Span(start, start), "".join(p + line_break for p in prototypes)))
        return edits

    def _edits(self, within: Span, changes: list[_LazyEdit]) -> list[Edit]:
        """Only the outermost: an unrolled loop, say, applies the changes inside it itself."""
        edits, done = [], within.start
        for span, spell in sorted(changes, key=lambda change: (change[0].start, -change[0].end)):
            if done <= span.start and span.end <= within.end:
                text = _KEPT.sub(lambda kept: self._spelled(_span_of(kept), changes), spell())
                edits.append(Edit(span, text))
                done = span.end
        return edits

    def _spelled(self, span: Span, changes: list[_LazyEdit]) -> str:
        spelled, done = "", span.start
        for (start, end), text in [*self._edits(span, changes), Edit(Span(span.end, span.end), "")]:
            for piece in (self._source.text[done:start], text):
                spelled += " " * would_join(spelled, piece) + piece
            done = end
        return spelled

    def _padded(self, edits: list[Edit]) -> Iterator[Edit]:
        text, before, done = self._source.text, "", 0
        for span, new in edits:
            before = text[done : span.start] or before
            new = " " * would_join(before, new) + new
            if span.start < span.end and (alignment := _ALIGNMENT.match(text, span.end)):
                span = Span(span.start, alignment.end())
            yield Edit(span, new + " " * would_join(new or before, text[span.end : span.end + 1]))
            before, done = new or before, span.end

    def _changes(self, scope: _Scope, inherited: tuple[_LazyEdit, ...] = ()) -> list[_LazyEdit]:
        changes: list[_LazyEdit] = [
            (s, partial(self._parenthesized, s, t)) for s, t in scope.texts.items()
        ]
        loops: dict[Unrolling, dict[int, _Scope]] = {}
        for step, inner in scope.inner.items():
            if isinstance(step, Iteration):
                loops.setdefault(step.unrolling, {})[step.number] = inner
            elif isinstance(step, Specialization):
                changes += self._specialize_call(step, inner)
            else:
                changes.append((step.invocation, partial(self._expanded, step, inner, changes)))
        for loop, iterations in loops.items():
            changes.append((loop.loop, partial(self._unrolled, loop, iterations, changes)))
        changes += inherited  # in place: the callbacks above hold this list
        return changes

    def _parenthesized(self, span: Span, text: Text) -> str:
        """The replacement, in parentheses unless what surrounds it makes them needless."""
        before, after = self._before(span), self._source.text[span.end : span.end + _CONTEXT]
        # Between commas it could be a macro's argument, which may be pasted next to anything.
        is_whole_value = re.search(r"[^=!<>]=\s*$", before) and re.match(r"\s*;", after)
        is_bare = text.binds == ATOM or is_whole_value or self._is_whole_argument(span)
        spelled = text.text if is_bare else text.at(ATOM)
        return self._layout.keeping_comments(span, spelled)

    def _is_whole_argument(self, span: Span) -> bool:
        """Whether it is one of a call's arguments wherever it ends up, through macros too."""
        calls = (tree.Builtin, tree.Call, tree.Construct)
        found = [parents(u).get(node) for u in self._units for node in nodes_at(span, u)]
        after = self._source.text[span.end : span.end + _CONTEXT].lstrip()
        is_listed = self._before(span).rstrip()[-1:] in ("(", ",") and after[:1] in (",", ")")
        return is_listed and bool(found) and all(isinstance(each, calls) for each in found)

    def _before(self, span: Span) -> str:
        return self._source.text[max(0, span.start - _CONTEXT) : span.start]

    def _expanded(self, expansion: Expansion, scope: _Scope, outer: list[_LazyEdit]) -> str:
        around = [change for change in outer if change[0] != expansion.invocation]
        arguments = tuple(
            (mention, partial(self._spelled, expansion.arguments[number], around))
            for mention, number in expansion.parameters
        )
        body = self._spelled(expansion.body, self._changes(scope, arguments))
        is_ended = self._source.text.startswith(";", expansion.invocation.end)
        body = CONTINUATION.sub(" ", body.removesuffix(";") if is_ended else body)
        lost = (c for c in C_COMMENT.findall(self._source[expansion.invocation]) if c not in body)
        return self._layout.line_break(expansion.invocation.start).join([*lost, body])

    def _specialize_call(self, call: Specialization, scope: _Scope) -> list[_LazyEdit]:
        inside = self._inside_parentheses(call.name.end)
        extra: list[str] = []

        def name() -> str:
            declared = []
            passed = scope.all_texts() if self._precision is not None else ()
            for texts, span in passed:
                is_new = texts[span].text not in extra
                extra.extend([texts[span].text] * is_new)
                if (key := (call.function, extra.index(texts[span].text))) not in self._parameters:
                    self._parameters[key] = self._parameter(self._stems.get(span, "value"), key[1])
                parameter, size = self._parameters[key], texts[span].size
                texts[span] = Text(parameter, ATOM, size)
                declared += [joined(self._precision or "", float_type(size), parameter)] * is_new
            changes = [(call.function_name, lambda: "\0"), *self._changes(scope, self._in_place)]
            parameters = self._inside_parentheses(call.function_name.end)
            changes += [self._appended(parameters, declared)] * bool(declared)
            copies = self._copies.setdefault(call.function, {})
            text = self._spelled(call.function, changes)
            if text not in copies:
                copies[text] = self._names.like(self._source[call.function_name])
                self.copied[copies[text]] = call.function
            if call.caller_start is not None:
                header = self._spelled(Span(call.function.start, call.body_start), changes)
                prototype = C_COMMENT.sub("", header).replace("\0", copies[text]).rstrip() + ";"
                self._prototypes.setdefault(call.caller_start, {})[prototype] = None
            return copies[text]

        # A macro may repeat the argument that holds the call. `name` runs first and fills `extra`.
        return [(call.name, cache(name)), self._appended(inside, extra)]

    def _inside_parentheses(self, offset: int) -> Span:
        """The inside of the parentheses that open at or after `offset`."""
        depth, start = 0, offset
        for match in _PARENTHESIS.finditer(self._source.text, offset):
            if match.group() == "(":
                depth, start = depth + 1, start if depth else match.end()
            elif match.group() == ")" and not (depth := depth - 1):
                return Span(start, match.start())
        raise UnsupportedError("a call's parentheses are hidden in a macro", Span(offset, offset))

    def _appended(self, inside: Span, items: list[str]) -> _LazyEdit:
        if C_COMMENT.sub("", self._source[inside]).strip() in ("", "void"):
            return inside, lambda: self._layout.keeping_comments(inside, ", ".join(items))
        return Span(inside.end, inside.end), lambda: "".join(f", {item}" for item in items)

    def _unrolled(
        self, loop: Unrolling, iterations: Mapping[int, _Scope], outer: list[_LazyEdit]
    ) -> str:
        layout, text = self._layout, self._source[loop.body]
        around = tuple(change for change in outer if change[0] != loop.loop)
        numbers = [str(int(n)) if loop.type == "int" else spell_float(n) for n in loop.counts]
        mentions = None if _DIRECTIVE.search(text) else loop.mentions
        line, statements = layout.line_break(loop.loop.start), []
        inner = line + ("\t" if "\t" in line else "    ")
        redeclares = re.compile(rf"[\w,]\s*\b{loop.counter}\s*[=;[]")
        for number, value in enumerate(numbers[:-1]):
            literal = Text(value, SIGNED if value.startswith("-") else ATOM)
            named: list[Span] = []  # the mentions that are left, and cannot be literals
            counter = tuple(
                (span, partial(self._number, span, literal, loop, named)) for span in mentions or ()
            )
            changes = self._changes(iterations.get(number, _Scope()), around + counter)
            body = self._spelled(loop.body, changes)
            is_block = body.startswith("{") and not _DIRECTIVE.search(text)
            if mentions is None or named:
                counter_is = f"const {loop.precise_type or loop.type} {loop.counter} = {value};"
                is_plain = is_block and not redeclares.search(text)
                inside = _unwrapped(body[1:-1], inner) if is_plain else body
                body = f"{{{inner}{counter_is}{inner}{inside}{line}}}"
            elif is_block and loop.has_scope and _SHORT_BLOCK.fullmatch(" ".join(text.split())):
                body = " ".join(body.split())  # so that the iterations read as a table
            elif is_block and loop.has_scope:
                body = f"{{{inner}{_unwrapped(body[1:-1], inner)}{line}}}"
            elif is_block:
                body = _unwrapped(body[1:-1], line)
            statements.append(body)
        if not loop.is_own_counter:
            statements.append(f"{loop.counter} = {numbers[-1]};")
        heading = (
            f"// The loop over {loop.counter} is unrolled, so that each step reads its own varying."
        )
        has_room = not self._source.text[
            self._source.line_at(loop.loop.start).start : loop.loop.start
        ].strip()
        spelled = line.join([heading] * has_room + statements)
        before = C_COMMENT.sub("", self._source.text[: loop.loop.start]).rstrip()
        is_in_block = before.endswith((";", "{", "}")) and not self._layout.ends_in_comment(spelled)
        spelled = spelled if is_in_block else f"{{{line}{spelled}{line}}}"
        return layout.keeping_comments(Span(loop.loop.start, loop.body.start), spelled)

    @cached_property
    def _takes_signs(self) -> bool:
        """Whether no macro puts a sign in front of an argument, or a swizzle after it."""
        text = CONTINUATION.sub(" ", self._source.text)
        return "include" not in text and not any(
            re.search(rf"[-+]\s*{name}\b|\b{name}\s*[.[#]|#\s*{name}\b", body)
            for parameters, body in re.findall(r"#\s*define\s+\w+\(([^)]*)\)(.*)", text)
            for name in re.findall(r"\w+", parameters)
        )

    def _number(self, span: Span, literal: Text, loop: Unrolling, named: list[Span]) -> str:
        """A loop counter's value, with a sign in parentheses unless that is plainly needless."""
        before = self._before(span).rstrip()
        is_index = before.endswith("[") and self._source.text[span.end :].lstrip().startswith("]")
        if (
            loop.precise_type
            and not is_index
            and any(lends_precision(span, u) for u in self._units)
        ):
            named.append(span)
            return loop.counter
        is_swizzled = self._source.text.startswith(".", span.end)
        is_safe = (
            before.endswith(("float(", "[")) or self._is_whole_argument(span)
        ) and not is_swizzled
        is_safe = is_safe or (before.endswith(("(", ",")) and not is_swizzled and self._takes_signs)
        return literal.text if is_safe else literal.at(ATOM)


def _shared_stem(first: str, second: str) -> str:
    """A parameter that takes `westCoord` and `eastCoord` is `coord`."""
    if first == second:
        return first
    return "coord" if "coord" in first.lower() and "coord" in second.lower() else "value"


def _unwrapped(inside: str, line_break: str) -> str:
    """A block's statements, indented as the block was."""
    lines = dedent(inside.replace("\r\n", "\n").strip("\n").rstrip()).split("\n")
    return line_break.join(lines).strip()
