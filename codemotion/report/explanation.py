"""One result line by line, with what promises would add and the use of the target's limits."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from click import style

from codemotion.motion.legality.reasons import Reason
from codemotion.optimize.coordinate_precision import LARGEST_SAFE_SIZE, count_half_float_lookups
from codemotion.optimize.promise_gains import Offer, Prospects
from codemotion.optimize.result import Rewrite
from codemotion.report.listing import Line, Note, lines_of, notes_on
from codemotion.report.native import native_rows
from codemotion.report.summary import where_and_why
from codemotion.source.diagnostics import printable
from codemotion.source.wording import counted

_WIDEST_COLUMN = 56  # a longer line pushes its own note to the right, and no other
_WIDTH = 100
_LONGEST_GAP = 24  # of lines with no work; a longer run, such as another stage, is cut short
_CONTEXT = 4


def explanation(
    name: str,
    result: Rewrite,
    find_prospects: Callable[[], Prospects | None],
    earlier_passes: Sequence[object] = (),
) -> Iterator[str]:
    """Styled lines. The listing comes before the search for prospects, which can be slow."""
    if result.skipped:
        yield style(printable(f"{name}: skipped"), bold=True)
        yield printable(f"  {where_and_why(result.skipped)}")
        return
    before, after = result.before.instructions, result.after.instructions
    outcome = f"{before} -> {after} instructions" if result.changed else f"{before} instructions"
    heading = f"{name}: {outcome} on {result.target.name}{', unchanged' * (not result.changed)}"
    yield style(printable(heading), bold=True)
    if result.evidence:
        yield printable(f"  The rewrite is {result.evidence}")
    for title, lines in (
        ("", _listing(result)),
        ("Why work stayed", _reasons(result)),
        ("The host must", (printable(task.text) for task in result.todo)),
        ("What promises would add", _prospects(result, find_prospects)),
        ("What an earlier pass would save", (printable(str(each)) for each in earlier_passes)),
        (f"Limits of {printable(result.target.name)}", _limits(result)),
        (f"Compiled for {printable(result.target.chip)}", _native(result)),
        ("Precision of coordinates", _precision(result)),
    ):
        if indented := [f"  {line}" for line in lines]:
            yield ""
            yield from [style(title, bold=True)] if title else []
            yield from indented


def _listing(result: Rewrite) -> Iterator[str]:
    lines = lines_of(result.original.fragment, result.steps)
    digits = len(str(lines[-1].number))
    widths = (len(line.text) for line in lines if line.steps)
    column = max((width for width in widths if width <= _WIDEST_COLUMN), default=0)

    def shown(line: Line) -> Iterator[str]:
        start = f"{style(f'{line.number:{digits}}', dim=True)}  {line.text:{column}}"
        notes = "; ".join(map(_note, notes_on(line)))
        if len(line.steps) > 1 and len(line.text) > _WIDEST_COLUMN:
            yield from (start, f"{'':{digits + 2 + max(column, _WIDEST_COLUMN // 2)}}  {notes}")
        else:
            yield f"{start}  {notes}".rstrip()

    for has_work, run in groupby(lines, key=lambda line: bool(line.steps)):
        texts = [text for line in run for text in shown(line)]
        if not has_work and len(texts) > _LONGEST_GAP:
            texts[_CONTEXT:-_CONTEXT] = [style(f"{'':{digits}}  ...", dim=True)]
        yield from texts


def _note(note: Note) -> str:
    if note.reasons:
        blockers = note.coordinate_reasons
        lookup = f"lookup (coordinate: {', '.join(blockers)})" if blockers else Reason.LOOKUP
        others = (
            each for each in note.reasons if each not in blockers or each is Reason.TEXTURE_DATA
        )
        reasons = (lookup if each is Reason.LOOKUP else each for each in others)
        return style(f"stayed: {', '.join(reasons)}", fg="yellow")
    where = " to " if note.action == "moved" else ", using "
    return style(note.action + where * bool(note.carriers) + ", ".join(note.carriers), fg="green")


def _reasons(result: Rewrite) -> Iterator[str]:
    counts = Counter(step.reason for step in result.steps if step.reason)
    width = max(map(len, counts), default=0)
    for reason, count in counts.most_common():
        yield f"{count:4}  {reason.value:{width}}  {reason.description}"
        details = (each for step in result.steps if step.reason is reason for each in step.details)
        yield from (f"{'':{6 + width}}  {printable(each)}" for each in dict.fromkeys(details))


def _prospects(result: Rewrite, find: Callable[[], Prospects | None]) -> Iterator[str]:
    if not (prospects := find()):
        return
    for offer in prospects.offers:
        given = [str(promise) for promise in offer.promises]
        given += [f"--host {offer.host}"] * bool(offer.host)
        if offer.texture_size:
            given.append("--texture-size {}x{}".format(*offer.texture_size))
        names = " and ".join(filter(None, [", ".join(given[:-1]), given[-1]]))
        yield f"with {names}: {style(', '.join(_gains(result, offer)), fg='green')}"
    if prospects.useless:
        text = f"nothing with {', '.join(prospects.useless)}"
        yield from textwrap.wrap(text, _WIDTH - 2, subsequent_indent="  ", break_on_hyphens=False)
    if prospects.lacks_texel_size:
        yield "taps may yet merge, given --texture-size, --texel-size or --texel-step"


def _gains(result: Rewrite, offer: Offer) -> Iterator[str]:
    target, old, new = result.target, result.after, offer.result.after

    def change(resource: str, noun: str) -> Iterator[str]:
        if saved := old[resource] - new[resource]:
            yield f"{abs(saved)} {'fewer' if saved > 0 else 'more'} {noun}{'s' * (abs(saved) > 1)}"

    changes = [*change("instructions", "instruction"), *change("lookups", "lookup")]
    yield from changes
    if target.excess(new) < target.excess(old):
        yield f"closer to fitting {target.name}" if target.exceeded(new) else f"fits {target.name}"
    elif not changes and target.cost(new) < target.cost(old):
        yield f"{1 - target.cost(new) / target.cost(old):.1%} cheaper on {target.name}"
    elif not changes:
        yield from change("vertex_instructions", "vertex instruction")


def _limits(result: Rewrite) -> Iterator[str]:
    limits = result.target.limits
    width = max(map(len, limits), default=0)
    yield f"{'':{width}}  before   after   limit" if limits else "none"
    for name, limit in limits.items():
        before, after = result.before[name], result.after[name]
        remark = style(f"  over by {after - limit}", fg="red") if after > limit else ""
        if after <= limit < before:
            remark = style("  now fits", fg="green")
        yield f"{name:{width}} {before:7} {after:7} {limit:7}{remark}"


def _native(result: Rewrite) -> Iterator[str]:
    if not result.native:
        return
    if rows := native_rows(result.native):
        width = max(len(row.name) for row in rows)
        yield f"{'':{width}}  before   after"
        yield from (f"{name:{width}} {before:>7} {after:>7}" for name, before, after in rows)
    if refused := result.native.before.refused:
        yield printable(f"The original has no counts: {refused}")


def _precision(result: Rewrite) -> Iterator[str]:
    before, after = count_half_float_lookups(result)
    if not before:
        return
    text = (
        f"The coordinates of {counted(before, 'lookup')} pass through half floats, and can miss "
        f"their texels in a texture of over {LARGEST_SAFE_SIZE} a side. "
    )
    if after < before:
        text += (
            f"The move cures {before - after} of them on a driver that hands each varying "
            "straight to its lookup, with 24 bits. Mesa 25.0 does not: it packs small varyings "
            "together and reads those as half floats, even one that was precise before the move."
        )
    else:
        text += "This rewrite cures none." if result.changed else "No move was made to cure it."
    yield from textwrap.wrap(text, _WIDTH - 2)
