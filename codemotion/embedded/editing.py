"""Turns a new value for a string into edits of the file that spells it.

Only the characters that differ are touched. A new line is broken as the nearest old one is, be that
with `\\n" +`, a comma or a backslash, so the edit needs to know nothing of the host's language.
Nothing here is trusted: the caller parses the edited file again, and compares the strings.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from codemotion.embedded import CannotStoreError
from codemotion.embedded.text import HOLE, Cell, HostText, Quoting, comment_pattern, is_assembly
from codemotion.source import Edit, Span

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_TOKEN = re.compile(r"//[^\n]*|/\*.*?\*/|#[^\n]*|[\w.]+|[ \t]+|.", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_ONLY_JOINS = re.compile(r"[\s+,\\|]*")
# Lines are paired up by their whole text, and the rest by how they start.
_LINE_KEYS: tuple[Callable[[str], object], ...] = (str, lambda line: tuple(line.split()[:2]))


def host_edits(text: HostText, value: str) -> list[Edit]:
    """`value` has the same holes as the text, which stay as they are."""
    editor, offset = _StringEditor(text), 0
    edits: list[Edit] = []
    for old, new in zip(text.value.split(HOLE), value.split(HOLE), strict=True):
        for span, inserted in _differences(_LINE.findall(old), _LINE.findall(new), offset):
            edits += editor.replace(span, inserted)
        offset += len(old) + 1
    return edits


def _differences(old: list[str], new: list[str], offset: int, level: int = 0) -> Iterator[Edit]:
    starts = list(accumulate(map(len, old), initial=offset))
    if level == len(_LINE_KEYS):
        blocks = [("".join(old), "".join(new))]
        blocks = list(zip(old, new, strict=True)) if len(old) == len(new) else blocks
        for start, (was, now) in zip(starts, blocks, strict=False):
            are_whole = all(each[-1:] in "\n" for each in (was, now))
            if are_whole and (len(old) != len(new) or "#" in (was.strip()[:1], now.strip()[:1])):
                yield Edit(Span(start, start + len(was)), now)
            else:
                yield _trimmed(was, now, start)
        return
    was_keys, now_keys = (list(map(_LINE_KEYS[level], lines)) for lines in (old, new))
    for _, a, b, c, d in SequenceMatcher(None, was_keys, now_keys, autojunk=False).get_opcodes():
        if old[a:b] != new[c:d]:
            yield from _differences(old[a:b], new[c:d], starts[a], level + 1)


def _trimmed(old: str, new: str, offset: int) -> Edit:
    """Without the tokens that the two start and end with."""
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    while was and now and was[-1] == now[-1]:
        del was[-1], now[-1]
    same = next((n for n, (a, b) in enumerate(zip(was, now, strict=False)) if a != b), None)
    same = min(len(was), len(now)) if same is None else same
    start = offset + len("".join(was[:same]))
    return Edit(Span(start, start + len("".join(was[same:]))), "".join(now[same:]))


class _StringEditor:
    def __init__(self, text: HostText) -> None:
        self._text, self._cells, self._value = text, text.cells, text.value
        self._breaks = [at for at, char in enumerate(self._value[:-1]) if char == "\n"]

    def replace(self, span: Span, inserted: str) -> Iterator[Edit]:
        if inserted:
            yield self._insertion(span, inserted)
        for at in range(*span):
            cell, is_last = self._cells[at], at == span.end - 1
            if not cell.is_gap and is_last and self._value[at] != "\n":
                yield Edit(Span(cell.start, cell.end), "")
            elif self._joins_plainly(at):
                yield Edit(Span(cell.start, self._cells[at + 1].start), "")
            elif not cell.is_gap:
                yield Edit(Span(cell.start, cell.end), "")

    def _insertion(self, span: Span, inserted: str) -> Edit:
        at = span.start
        before = [(cell.end, cell.quoting) for cell in self._cells[max(at - 1, 0) : at]]
        after = [(cell.start, cell.quoting) for cell in self._cells[at : at + 1]]
        if before and self._cells[at - 1].is_gap and after:
            before = []  # it ends in another literal than the one that it starts in
        goes_after = span.end > at or self._value[at - 1 : at] == "\n"
        for offset, quoting in after + before if goes_after else before + after:
            if quoting:
                return Edit(Span(offset, offset), self._spelled(inserted, quoting, at))
        raise CannotStoreError("a rewrite would add text where there is no literal")

    def _spelled(self, text: str, quoting: Quoting, at: int) -> str:
        is_flat = self._text.is_flat
        if (model := self._nearest_break(quoting, at)) is None:
            line_break = " " if is_flat else quoting.newline
            text = re.sub(r"\s*\n\s*", "\n", text) if is_flat else text
        else:
            line_break = self._text.host.text[
                self._cells[model].start : self._cells[model + 1].start
            ]
            # Whole lines between real newlines are safe, whatever the other lines are like.
            ends = self._cells[at - 1].char, self._cells[model].char, text[-1]
            is_flat &= ends != ("\n", "\n", "\n")
        lines = (self._without_line_comments(text) if is_flat else text).split("\n")
        spelled = [
            f"{quoting.newline}{quoting.spell(line.strip())}{quoting.newline}"
            if is_flat and _DIRECTIVE.match(line)
            else quoting.spell(line)
            for line in lines
        ]
        return line_break.join(spelled)

    def _without_line_comments(self, text: str) -> str:
        def closed(comment: re.Match[str]) -> str:
            if comment[0].startswith("/*"):
                return comment[0]
            is_unfit = is_assembly(self._value) or "*/" in comment[0]
            return "" if is_unfit else f"/*{comment[0][2:].rstrip()} */"

        lines = (
            (line, comment_pattern(self._value).sub(closed, line)) for line in _LINE.findall(text)
        )
        return "".join(new for old, new in lines if new.strip() or not old.strip())

    def _nearest_break(self, quoting: Quoting, near: int) -> int | None:
        """A line end whose spelling, up to the start of the next line, can be repeated."""
        breaks = sorted(self._breaks, key=lambda at: abs(at - near))
        usable = (at for at in breaks if self._cells[at].quoting == quoting)
        return next(filter(self._joins_plainly, usable), None)

    def _joins_plainly(self, at: int) -> bool:
        """Whether the gap after a character can be deleted or repeated, and nothing be lost."""
        pair: Sequence[Cell] = self._cells[at : at + 2]
        quoting = pair[0].quoting
        if len(pair) < 2 or not quoting or pair[1].quoting != quoting:
            return False
        gap = self._text.host.text[pair[0].start if pair[0].is_gap else pair[0].end : pair[1].start]
        if self._text.has_fixed_count and "," in gap:
            return False
        for quote in sorted((quoting.opening, quoting.closing), key=len, reverse=True):
            gap = gap.replace(quote, "")
        return bool(_ONLY_JOINS.fullmatch(gap))
