"""Turns a revision into edits of the original text, as few and as small as possible.

Instructions that stay in order are edited operand by operand. New ones take the places of deleted
ones. No comment is lost: one whose code has moved goes to the vertex program.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, takewhile
from operator import ne

from codemotion.languages.assembly.program import AssemblyProgram, Instruction, RegFile, SymbolList
from codemotion.languages.assembly.revision import MovingComments, Revision
from codemotion.languages.assembly.rewriting.alignment import realigned
from codemotion.source import Edit, Span, Stage, apply_edits
from codemotion.source.layout import Layout
from codemotion.source.removal import remove

_MOVED_HERE = "Moved here from the fragment program."
# Doom 3 would take `END` or a header in a comment for the end or the start of a program. dhewm3
# looks in the fragment program for the word that turns its gamma correction off.
_READ_BY_HOSTS = re.compile("END|!!|nodhewm3gammahack")


def edits_for(revision: Revision, moving: MovingComments | None) -> list[Edit]:
    """A fragment program adds to `moving` the comments that it gives up. A vertex one gets them."""
    return _Editor(revision, moving).edits()


def takes_comments(vertex: Revision) -> bool:
    """Whether new code ends it, under a heading."""
    is_extended = bool(vertex.instructions) and vertex.instructions[-1].span is None
    return is_extended and _can_end_comments(vertex.original)


def _can_end_comments(program: AssemblyProgram) -> bool:
    """Mesa does not end a comment at a lone CR."""
    return program.source.newline_at(program.body.end) != "\r"


class _Editor:
    def __init__(self, revision: Revision, moving: MovingComments | None) -> None:
        self._moving = moving
        self._deleted: list[Span] = []
        self._operand_edits: dict[Span, list[Edit]] = {}  # of the instructions that stay in place
        self._revision = revision
        self._program = program = revision.original
        self._dialect = dialect = program.dialect
        self._layout = Layout(program.source, dialect.comment_marks, dialect.comments)
        self._originals = {_span(each): each for each in program.instructions}
        self._declared_at = {s.name: d.span.end for d in program.declarations for s in d.symbols}
        self._staying = {symbol.name for symbol in revision.symbols}
        self._redeclared: dict[str, None] = {}  # temporaries that are new, or now needed earlier
        self._first_use = program.body.end

    def edits(self) -> list[Edit]:
        layout = self._layout
        instructions = self._revision.instructions
        unmoved = _longest_increasing(
            [each.span.start if each.span else None for each in instructions]
        )
        moved = {each.span for at, each in enumerate(instructions) if at not in unmoved}
        originals = iter(self._originals)
        pending: list[Instruction] = []
        for at, instruction in enumerate([*instructions, None]):
            if instruction and at not in unmoved:
                pending.append(instruction)
                continue
            here = instruction.span if instruction else None
            removed = list(takewhile(partial(ne, here), originals))
            self._fill(removed, pending, here, moved)
            pending = []
            if instruction and here:
                changes = list(self._changes(self._in_scope(instruction, here.start)))
                self._operand_edits[here] = changes
                for edit in changes:
                    layout.replace(*edit)
        for declaration in self._program.declarations:
            self._prune(declaration)
        if self._redeclared and not self._dialect.temporary_prefix:
            self._declare(list(self._redeclared))
        for edit in realigned(layout, self._program.instructions, self._operand_edits):
            layout.replace(*edit)
        self._delete()
        return layout.edits()

    def _delete(self) -> None:
        layout, spans = self._layout, sorted(self._deleted)
        moving = self._moving if self._program.stage is Stage.FRAGMENT else None
        keeping = {
            span.start
            for span in spans
            for around in [
                Span(layout.above_heading(span.start), layout.source.line_at(span.end).end)
            ]
            if not self._has_moved(span, moving) or _READ_BY_HOSTS.search(layout.source[around])
        }
        for above, trailing, _ in remove(layout, spans, keeping).values():
            if moving:
                moving.texts.extend(each.strip() for each in (*above, trailing) if each)

    def _has_moved(self, span: Span, moving: MovingComments | None) -> bool:
        """A write to an output never moves. Its comment fits the instruction that took it over."""
        if not moving or span not in self._originals:
            return bool(moving)
        destination = self._originals[span].destination
        is_output = destination and destination.register.file is not RegFile.TEMPORARY
        return span in moving.moved and not is_output

    def _fill(
        self,
        removed: list[Span],
        inserted: list[Instruction],
        following: Span | None,
        moved: set[Span | None],
    ) -> None:
        """Between two unmoved instructions, puts the inserted ones in place of the removed."""
        layout, program = self._layout, self._program
        is_exit = following is None or self._originals[following].opcode.name == "RET"
        appended = is_exit and program.stage is Stage.VERTEX
        slots = {} if appended else self._slots(removed, inserted)
        for span in removed:
            if span in slots:
                statements = [self._spell(each, span.start) for each in slots[span]]
                layout.replace_statement(span, statements, with_comments=span in moved)
            elif span in moved:
                layout.delete(span, with_comments=True)
            else:
                self._deleted.append(span)
        if inserted and not slots:
            offset = following.start if following else program.body.end
            mark = self._dialect.comment_marks[0]
            arriving = self._moving.texts if self._moving else ()
            is_headed = appended and _can_end_comments(program)
            heading = [f"{mark} {_MOVED_HERE}", *arriving] * is_headed
            layout.insert_before(offset, heading + [self._spell(each, offset) for each in inserted])

    def _slots(
        self, removed: list[Span], inserted: list[Instruction]
    ) -> dict[Span, list[Instruction]]:
        """A new instruction goes, if it can, where an old one wrote the same register."""
        writers: dict[str, list[int]] = {}
        for number, span in enumerate(removed):
            writers.setdefault(_written(self._originals[span]), []).append(number)
        slots: dict[Span, list[Instruction]] = {}
        waiting: list[Instruction] = []
        first_free = 0
        for new in inserted:
            waiting.append(new)
            numbers = [] if new.span else writers.get(_written(new), [])
            if (at := bisect_left(numbers, first_free)) < len(numbers):
                slots[removed[numbers[at]]], waiting, first_free = waiting, [], numbers[at] + 1
        if waiting and removed:
            slots.setdefault(removed[min(first_free, len(removed) - 1)], []).extend(waiting)
        return slots

    def _declare(self, names: list[str]) -> None:
        """Fragment temporaries join the author's last list. Moved code has a list of its own."""
        earlier = [
            symbol
            for symbol in self._revision.symbols
            if symbol.registers[0].file is RegFile.TEMPORARY
            and not (symbol.alias_of or symbol.registers[0].half)
            and self._declared_at[symbol.name] <= self._first_use
            and symbol.name not in self._redeclared
        ]
        if earlier and self._program.stage is Stage.FRAGMENT:
            end = earlier[-1].span.end
            self._layout.replace(Span(end, end), "".join(f", {name}" for name in names))
        else:
            declaration = f"TEMP {', '.join(names)};"
            self._layout.insert_before(self._first_use, [declaration], first=True)

    def _spell(self, instruction: Instruction, offset: int) -> str:
        instruction = self._in_scope(instruction, offset)
        if instruction.span is None:
            return self._dialect.spell_instruction(instruction)
        start, end = self._layout.with_trailing_comment(instruction.span)
        changes = [
            Edit(Span(a - start, b - start), self._layout.keeping_comments(Span(a, b), text))
            for (a, b), text in self._changes(instruction)
        ]
        return apply_edits(self._program.source[Span(start, end)], changes)

    def _in_scope(self, instruction: Instruction, offset: int) -> Instruction:
        """The instruction, spelled without names that are declared only further down."""
        parts = []
        for part in (instruction.destination, *instruction.operands):
            if part and self._declared_at.get(part.symbol, 0) > offset:
                part = replace(part, spelling="", symbol="")
            is_temporary = part is not None and part.register.file is RegFile.TEMPORARY
            if (
                part
                and is_temporary
                and self._declared_at.get(part.register.name, offset + 1) > offset
            ):
                self._redeclared[part.register.name] = None
                self._first_use = min(self._first_use, offset)
            parts.append(part)
        destination, *operands = parts
        return replace(instruction, destination=destination, operands=tuple(operands))  # type: ignore[arg-type]

    def _changes(self, new: Instruction) -> Iterator[Edit]:
        dialect, old = self._dialect, self._originals[_span(new)]
        was, now = dialect.spell_mnemonic(old), dialect.spell_mnemonic(new)
        if was != now:
            yield Edit(Span(_span(old).start, _span(old).start + len(was)), now)
        if old.destination and new.destination and old.destination.span:
            now = dialect.spell_destination(new.destination)
            if now != dialect.spell_destination(old.destination):
                yield Edit(old.destination.span, now)
        for before, after in zip(old.operands, new.operands, strict=True):
            if before.span and (before != after or before.spelling != after.spelling):
                now = dialect.spell_operand(after, new.opcode.form)
                if now != dialect.spell_operand(before, old.opcode.form):
                    yield Edit(before.span, now)

    def _prune(self, declaration: SymbolList) -> None:
        symbols = declaration.symbols
        stays = [s.name in self._staying and s.name not in self._redeclared for s in symbols]
        if not any(stays):
            self._deleted.append(declaration.span)
            return
        for staying, run in groupby(range(len(symbols)), stays.__getitem__):
            if not staying:
                first, *_, last = [*run] * 2
                # A run of names goes with the commas before it, or after it if it leads the list.
                span = (
                    Span(symbols[first - 1].span.end, symbols[last].span.end)
                    if first
                    else Span(symbols[0].span.start, symbols[last + 1].span.start)
                )
                self._layout.replace(span, "")


def _written(instruction: Instruction) -> str:
    return instruction.destination.register.name if instruction.destination else ""


def _span(instruction: Instruction) -> Span:
    assert instruction.span
    return instruction.span


def _longest_increasing(offsets: Sequence[int | None]) -> set[int]:
    """The indices of a longest increasing subsequence: the instructions that need not move."""
    tails: list[int] = []
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for index, offset in enumerate(offsets):
        if offset is not None:
            length = bisect_left(tails, offset)
            previous[index] = ends[length - 1] if length else None
            tails[length : length + 1], ends[length : length + 1] = [offset], [index]
    run = set()
    at = ends[-1] if ends else None
    while at is not None:
        run.add(at)
        at = previous[at]
    return run
