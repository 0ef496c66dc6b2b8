"""Collects statement-sized edits, keeping a text's indentation, line ends and comments."""

import re
from collections.abc import Sequence
from itertools import takewhile

from codemotion.source.edits import Edit
from codemotion.source.text import LINE_END, Source, Span

_BLANKS = re.compile(r"[ \t]*")
_SPACE = re.compile(r"\s*")
_BLANK_LINES = re.compile(r"(?:[ \t]*(?:\r\n?|\n))+")
_AFTER_BLANK_LINE = re.compile(r"(\{|\n|\r(?!\n))[ \t]*(?:\r\n?|\n)\Z")
_LONGEST_HEADING = 2000


class Layout:
    def __init__(
        self,
        source: Source,
        marks: tuple[str, ...],
        comments: re.Pattern[str] | None = None,
        switches: re.Pattern[str] | None = None,
    ) -> None:
        """Each mark starts a comment that ends with its line; `comments` finds any kind.

        `switches` finds what a user may uncomment. That is not about the code beside it.
        """
        self.source = source
        self._marks = marks
        self._comment = comments or re.compile(re.escape(marks[0]) + r"[^\r\n]*")
        self._switches = switches
        self._insertions: dict[int, list[str]] = {}
        self._replacements: list[Edit] = []
        self._deletions: list[Span] = []

    def replace(self, span: Span, text: str) -> None:
        self._replacements.append(Edit(span, self.keeping_comments(span, text)))

    def delete(self, span: Span, with_comments: bool = False) -> None:
        """`with_comments` is for a statement that reappears elsewhere, comments and all."""
        if with_comments:
            self._deletions.append(self.with_trailing_comment(span))
        elif self._comment.search(self.source[span]):
            self.replace(span, "")
        else:
            self._deletions.append(span)

    def delete_up_to_next(self, span: Span) -> None:
        """With the comments in it, and the blank lines between it and what follows."""
        following = _SPACE.match(self.source.text, span.end)
        assert following
        self._replacements.append(Edit(Span(span.start, following.end()), ""))

    def replace_statement(self, span: Span, statements: Sequence[str], with_comments: bool) -> None:
        text = self.line_break(span.start).join(statements)
        if with_comments:
            span = self.with_trailing_comment(span)
        rest_of_line = self.source.text[span.end : self.source.line_at(span.end).end]
        if self.ends_in_comment(text) and rest_of_line.strip():
            text += self.line_break(span.start)
        self._replacements.append(
            Edit(span, text if with_comments else self.keeping_comments(span, text))
        )

    def insert_before(self, offset: int, statements: Sequence[str], first: bool = False) -> None:
        """`first` puts them ahead of other statements inserted there, but under their heading."""
        inserted = self._insertions.setdefault(offset, [])
        heading = takewhile(lambda line: line.startswith(self._marks), inserted)
        at = len(list(heading)) if first else len(inserted)
        inserted[at:at] = statements

    def with_trailing_comment(self, span: Span) -> Span:
        comment = self._comment.match(self.source.text, self._skip_blanks(span.end))
        return Span(span.start, comment.end()) if comment else span

    def trailing_comment(self, offset: int) -> str:
        """The comment that ends the line from `offset` on, with the blanks in front of it."""
        rest = self.source.text[offset : self.source.line_at(offset).end].rstrip()
        found = self._comment.match(rest.lstrip())
        return rest if found and found[0] == rest.lstrip() and not rest.endswith("\\") else ""

    def comments_in(self, span: Span) -> list[str]:
        return self._comment.findall(self.source.text, *span)

    def has_switch(self, span: Span) -> bool:
        """Whether a comment there holds one."""
        return bool(self._switches and any(map(self._switches.search, self.comments_in(span))))

    def is_comment_at(self, offset: int) -> bool:
        return bool(self._comment.match(self.source.text, offset))

    def above_heading(self, offset: int) -> int:
        """Where the line comments start that stand right above the line at `offset`."""
        text, start = self.source.text, self.source.line_at(offset).start
        if text[start:offset].strip():
            return offset
        first = start
        while 0 < first > start - _LONGEST_HEADING:
            line = self.source.line_at(first - 1)
            if not self.source[line].lstrip().startswith(self._marks) or self.has_switch(line):
                break
            first = line.start
        return offset if "*/" in text[first:start] else first

    def indent_at(self, offset: int) -> str:
        start = self.source.line_at(offset).start
        return self.source.text[start : self._skip_blanks(start)]

    def keeping_comments(self, span: Span, text: str) -> str:
        """`text`, after the comments that were inside `span`."""
        comments = self._comment.findall(self.source[span])
        if self.has_switch(span):  # a directive has to start its line
            comments.insert(0, "")
        return self.line_break(span.start).join([*comments, text]) if comments else text

    def ends_in_comment(self, text: str) -> bool:
        """Whether more text on the same line would be commented out."""
        return any(mark in LINE_END.split(text)[-1] for mark in self._marks)

    def edits(self) -> list[Edit]:
        insertions = [
            Edit(Span(at, at), "".join(line + self.line_break(at) for line in lines))
            for at, lines in self._insertions.items()
        ]
        return insertions + self._replacements + [Edit(span, "") for span in self._whole_lines()]

    def _whole_lines(self) -> list[Span]:
        """The deletions, with the blanks after them and with any line that they leave empty."""
        runs: list[Span] = []
        for start, end in sorted(self._deletions):
            if runs and runs[-1].end == start:
                start = runs.pop().start
            runs.append(Span(start, self._skip_blanks(end)))
        text, spans = self.source.text, list[Span]()
        for start, end in runs:
            line_start, ending = self.source.line_at(start).start, LINE_END.match(text, end)
            if ending and self._skip_blanks(line_start) == start:
                start, end = line_start, ending.end()
                if spans and spans[-1].end == start:
                    start = spans.pop().start
                # A paragraph that goes takes the blank lines after it along.
                blank = _BLANK_LINES.match(text, end)
                if blank and _AFTER_BLANK_LINE.search(text, max(0, start - 200), start):
                    end = blank.end()
            spans.append(Span(start, end))
        return spans

    def _skip_blanks(self, offset: int) -> int:
        blanks = _BLANKS.match(self.source.text, offset)
        assert blanks
        return blanks.end()

    def line_break(self, offset: int) -> str:
        """A new line that is indented like the one at `offset`."""
        return self.source.newline_at(offset) + self.indent_at(offset)
