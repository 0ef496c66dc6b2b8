"""A program's lines with the steps on each, and two versions of a program set side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from codemotion.languages import Program
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.work_outcomes import Action
from codemotion.optimize.result import Programs, Step
from codemotion.source import Source
from codemotion.source.diagnostics import printable
from codemotion.source.mapped import MappedSource
from codemotion.source.text import LINE_END


class Line(NamedTuple):
    number: int  # in the file
    text: str  # safe to show: no control characters and no undecodable bytes
    steps: tuple[Step, ...] = ()  # those that start on it

    @property
    def is_gone(self) -> bool:
        return bool(self.steps) and all(step.action is not Action.STAYED for step in self.steps)


class Note(NamedTuple):
    action: Action
    carriers: tuple[str, ...]
    reasons: tuple[Reason, ...]
    coordinate_reasons: tuple[Reason, ...]


class Row(NamedTuple):
    old: Line | None
    new: Line | None

    @property
    def differs(self) -> bool:
        return not self.old or not self.new or self.old.text != self.new.text


def pair_name(pair: Programs) -> str:
    return printable(" + ".join(dict.fromkeys(_name_of(each.source) for each in pair if each)))


def _name_of(source: Source) -> str:
    is_inside = isinstance(source, MappedSource) and source.start > 0
    return f"{source.name}:{source.locate(0).line}" if is_inside else source.name


def lines_of(
    program: Program | None, steps: Sequence[Step] = (), file: str | None = None
) -> list[Line]:
    """Numbered as in `file` if given: rewriting one program of a file shifts those after it."""
    if program is None:
        return []
    if isinstance(program.source, MappedSource):
        return list(_mapped_lines(program, steps))
    by_line = defaultdict(list)
    for step in steps:
        by_line[step.location.line].append(step)
    start = file.find(program.text) if file else -1
    source = Source(file) if file and start >= 0 else program.source
    first = source.locate(start if start >= 0 else program.span.start).line
    return [
        Line(number, printable(text).expandtabs(4).rstrip(), tuple(by_line[number]))
        for number, text in enumerate(LINE_END.split(program.text.rstrip("\r\n")), first)
    ]


def _mapped_lines(program: Program, steps: Sequence[Step]) -> Iterator[Line]:
    """The shader's own lines, numbered as in the host file, where several may share one."""
    source, (start, end) = program.source, program.span
    start = max(start, len(source.preamble) if isinstance(source, MappedSource) else 0)
    for text in source.text[start:end].rstrip().split("\n"):
        own = tuple(step for step in steps if 0 <= step.span.start - start < len(text))
        yield Line(source.locate(start).line, printable(text).expandtabs(4).rstrip(), own)
        start += len(text) + 1


def new_lines_of(old: Program | None, new: Program | None, file: str | None) -> list[Line]:
    """A rewritten program's lines, without those that the host puts in front."""
    lines = lines_of(new, file=file)
    if not (old and isinstance(old.source, MappedSource)) or new is old:
        return lines
    first = old.source.locate(old.span.start).line
    own = lines[old.source.preamble.count("\n") :]
    return [line._replace(number=number) for number, line in enumerate(own, first)]


def notes_on(line: Line) -> list[Note]:
    """One for each action on the line, which in GLSL may hold many steps. What stayed is last."""
    notes = []
    for action in sorted(dict.fromkeys(s.action for s in line.steps), key=Action.STAYED.__eq__):
        steps = [step for step in line.steps if step.action is action]
        carriers = dict.fromkeys(carrier for step in steps for carrier in step.carriers)
        reasons = dict.fromkeys(step.reason for step in steps if step.reason)
        blockers = dict.fromkeys(s.coordinate_reason for s in steps if s.coordinate_reason)
        notes.append(Note(action, tuple(carriers), tuple(reasons), tuple(blockers)))
    return notes


def side_by_side(old: Sequence[Line], new: Sequence[Line]) -> list[Row]:
    """A removed line gets an empty cell beside it, so an edited line is next to its new form."""
    kept = {line.text for line in new}
    gone = [line for line in reversed(old) if line.is_gone and line.text not in kept]
    staying = sorted(set(old).difference(gone), key=lambda line: line.number)
    texts = [line.text for line in staying], [line.text for line in new]
    rows = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, *texts).get_opcodes():
        for left, right in zip_longest(staying[start:end], new[new_start:new_end]):
            while left and gone and gone[-1].number < left.number:
                rows.append(Row(gone.pop(), None))
            rows.append(Row(left, right))
    return rows + [Row(line, None) for line in reversed(gone)]
