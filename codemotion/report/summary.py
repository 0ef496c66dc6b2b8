"""What a run gained, in the shape of a shader-db report, and what the host must now do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from codemotion.ir.promises import Promise
from codemotion.optimize.host_tasks import HostTask
from codemotion.project import ProjectPair
from codemotion.project.changes import new_vertex_file
from codemotion.project.outcomes import PairOutcome, PairOutcomes
from codemotion.report.private_vertex import line_to_change, offers
from codemotion.source import Diagnostic
from codemotion.source.diagnostics import printable
from codemotion.source.wording import counted

VERDICTS = ("helped", "hurt", "unchanged")
_MOST_FACTS = 12  # a folder of presets has hundreds of parameters

_RESOURCES = {
    "instructions": "fragment instructions",
    "lookups": "texture instructions",
    "indirections": "indirections",
    "interpolators": "interpolators",
    "vertex_instructions": "vertex instructions",
}


def skip_reason(message: str) -> str:
    """From the warning about a pair that was skipped."""
    return message.removeprefix("left as it is, because ")


def where_and_why(skipped: Diagnostic) -> str:
    return f"{skipped.location}: {skip_reason(skipped.message)}"


def host_tasks(pair: ProjectPair, outcome: PairOutcome, folder: Path | None) -> list[HostTask]:
    """The pair's to-do list, with the file of its new vertex program. `folder` is the output's."""
    path = new_vertex_path(pair, outcome, folder)
    texts = [line_to_change(site, path) for site in pair.sites] if path else []
    texts = texts or [f"Load the new vertex program from {path}."] * bool(path)
    return [*(HostTask(Promise.NEW_VERTEX_PROGRAM, text) for text in texts), *outcome.todo]


def new_vertex_path(pair: ProjectPair, outcome: PairOutcome, folder: Path | None) -> Path | None:
    name = new_vertex_file(pair, outcome)
    return name and (folder / name.relative if folder else name.path)


def summary(outcomes: PairOutcomes, folder: Path | None, formulas: bool) -> list[str]:
    sections = [
        [_pair_line(pair, each) for pair, each in outcomes.items() if each.changed or each.skipped],
        list(_totals([each for each in outcomes.values() if not each.skipped])),
        list(_verdicts(outcomes)),
        list(_todo(outcomes, folder, formulas)),
        list(offers(outcomes)),
    ]
    return [printable(line) for lines in sections if lines for line in (*lines, "")]


def _pair_line(pair: ProjectPair, outcome: PairOutcome) -> str:
    if outcome.skipped:
        return f"{'skipped:':<10} {pair.name}: {where_and_why(outcome.skipped)}"
    change = _change(outcome.before.instructions, outcome.after.instructions)
    for resource in ("dependent_reads", "floors"):
        counts = outcome.before[resource], outcome.after[resource]
        if outcome.before.instructions <= outcome.after.instructions and counts[1] < counts[0]:
            change += f", {resource.replace('_', ' ')} {_change(*counts)}"
    if outcome.native and not outcome.native.after.refused:
        old, new = outcome.native
        counted_there = f"refused -> {new.cost}" if old.refused else _change(old.cost, new.cost)
        change = f"{counted_there} {new.unit} on {outcome.target.chip}; by estimate {change}"
    elif (target := outcome.target).chip and target.es_version:
        # Four-lane instructions say little of a phone, where a varying can cost what it saves.
        costs = (round(target.cost(each), 1) for each in (outcome.before, outcome.after))
        change += f"; estimated cost on {target.chip} {_change(*costs)}"
    return f"{outcome.verdict + ':':<10} {pair.name}: {change}"


def _change(old: float, new: float) -> str:
    return f"{old} -> {new}" + (f" ({(new - old) / old:+.1%})" if old and old != new else "")


def _totals(outcomes: Sequence[PairOutcome]) -> Iterator[str]:
    if not (changed := [outcome for outcome in outcomes if outcome.changed]):
        return

    def total(among: Sequence[PairOutcome], resource: str) -> str:
        return _change(
            sum(each.before[resource] for each in among),
            sum(each.after[resource] for each in among),
        )

    rows = [("", "total in all pairs", "in changed pairs")]
    chips = {each.target.chip: each.native.after.unit for each in changed if each.native}
    rows += (
        (f"{unit} on {chip}", _native_total(outcomes, chip), _native_total(changed, chip))
        for chip, unit in chips.items()
    )
    rows += (
        (label, total(outcomes, resource), total(changed, resource))
        for resource, label in _RESOURCES.items()
        if any(each.before[resource] != each.after[resource] for each in changed)
    )
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    yield from (f"{row[0]:<{first}}   {row[1]:<{second}}   {row[2]}" for row in rows)
    motion = sum(each.gain_from_motion for each in changed)
    movers = sum(each.gain_from_motion > 0 for each in changed)
    cleanup = sum(each.gain_from_cleanup for each in changed)
    yield ""
    yield f"saved by motion:   {counted(motion, 'instruction')} in {counted(movers, 'pair')}"
    yield f"saved by clean-up: {counted(cleanup, 'instruction')}"


def _native_total(outcomes: Sequence[PairOutcome], chip: str) -> str:
    own = (each.native for each in outcomes if each.native and each.target.chip == chip)
    taken = [each for each in own if not each.before.refused]
    return _change(sum(each.before.cost for each in taken), sum(each.after.cost for each in taken))


def _verdicts(outcomes: PairOutcomes) -> Iterator[str]:
    counts = Counter("skipped" if each.skipped else each.verdict for each in outcomes.values())
    shown = (*VERDICTS, "skipped") if counts["skipped"] else VERDICTS
    yield "   ".join(f"{verdict}: {counts[verdict]}" for verdict in shown)
    if kinds := Counter(each.evidence.kind for each in outcomes.values() if each.evidence):
        yield f"proved: {kinds['proved']}   sampled: {kinds['sampled']}"
    for pair, outcome in outcomes.items():
        if outcome.evidence and not outcome.evidence.proved:
            yield f"sampled: {pair.name}: {outcome.evidence.reason}"
    if alone := sum(pair.programs.vertex is None for pair in outcomes):
        yield f"with no vertex program: {alone}"
    yield from (f"now fits {o.target.name}: {p.name}" for p, o in outcomes.items() if o.now_fits)
    for pair, outcome in outcomes.items():
        if exceeded := outcome.target.exceeded(outcome.after):
            yield f"still exceeds {outcome.target.name}: {pair.name} ({', '.join(exceeded)})"


def _todo(outcomes: PairOutcomes, folder: Path | None, formulas: bool) -> Iterator[str]:
    if used := [p for p in Promise if any(p in outcome.promises for outcome in outcomes.values())]:
        yield f"promises used: {', '.join(used)}"
    if facts := Counter(t.text for each in outcomes.values() for t in each.todo if t.from_profile):
        yield "relied on from the host's profile:"
        yield from (
            f"  - {text} ({counted(n, 'pair')})" for text, n in facts.most_common(_MOST_FACTS)
        )
        if more := max(0, len(facts) - _MOST_FACTS):
            yield f"  - and {more} more, which --format json lists"
    has_formulas = False
    for pair, outcome in outcomes.items():
        if tasks := [t for t in host_tasks(pair, outcome, folder) if not t.from_profile]:
            yield f"to do in the host, for {pair.name}:"
        for task in tasks:
            yield f"  - {task.text}"
            if task.promise is Promise.HOST_PRECOMPUTES and task.c:
                has_formulas = True
                yield from (f"      {line}" for line in task.c.splitlines() if formulas)
    if has_formulas and not formulas:
        yield "--formulas prints the computations as C."
