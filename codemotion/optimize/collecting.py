"""Makes the result of each pair from the final state of its group."""

from collections.abc import Iterable, Iterator, Sequence

from codemotion.ir.promises import TAP_MERGING, Promise
from codemotion.languages import Link, Program
from codemotion.optimize.conditions import conditions_needed
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task, linked, warning_on
from codemotion.optimize.host_tasks import (
    HostTask,
    constant_task,
    duties,
    profile_tasks,
    upload_task,
)
from codemotion.optimize.result import Programs, Rewrite, Step
from codemotion.source import Diagnostic, Edit, Source, apply_edits
from codemotion.verify import Conditions


def collect_results(task: Task, state: GroupState) -> list[Rewrite]:
    return [_result(task, state, *each) for each in zip(task.pairs, task.links, strict=True)]


def rewritten_text(source: Source, results: Sequence[Rewrite]) -> str:
    """The file, with every program in it that the results have rewritten."""
    changes = (each for r in results for each in zip(r.original, r.rewritten, strict=True))
    return _with_programs(source, changes)


def _with_programs(source: Source, changes: Iterable[tuple[Program | None, Program | None]]) -> str:
    edits = {Edit(a.span, b.text) for a, b in changes if a and b and a.source == source}
    return apply_edits(source.text, edits)


def _result(task: Task, state: GroupState, original: Programs, link: Link) -> Rewrite:
    # `start` differs from `original` if a new vertex program stands in for fixed function.
    start, rewritten = linked(task.group.programs, link), linked(state.programs, link)
    gain, conditions = state.gains[link], conditions_needed(task, state, link)
    before, after, promises = gain.before, gain.after, set(gain.promises)
    if Promise.NEW_VERTEX_PROGRAM in task.assumptions and rewritten.vertex is not start.vertex:
        promises.add(Promise.NEW_VERTEX_PROGRAM)
    todo = _todo(task, state, link, promises, conditions) if rewritten != start else []
    if start.vertex and not original.vertex:
        if rewritten.vertex is start.vertex:
            rewritten = rewritten._replace(vertex=None)
        else:
            caveats = task.language.stand_in(original.fragment).caveats
            todo += (HostTask(Promise.NEW_VERTEX_PROGRAM, caveat) for caveat in caveats)
        before, after = (task.language.usage(*pair, task.target) for pair in (original, rewritten))
    changes = list(zip(task.group.programs, state.programs, strict=True))
    used = {each.promise for each in todo}
    if Promise.NEW_VERTEX_PROGRAM in used:
        used |= promises & {Promise.EXCLUSIVE_PAIR}
    source, outcomes = start.fragment.source, state.outcomes.get(link.fragment, {})
    saved = before.instructions - after.instructions
    steps = (Step(source.locate(s.start), s, source[s], *outcomes[s]) for s in sorted(outcomes))
    vertex = rewritten.vertex and start.vertex
    return Rewrite(
        vertex=_with_programs(vertex.source, changes) if vertex else None,
        fragment=_with_programs(source, changes),
        changed=original.texts != rewritten.texts,
        target=task.target,
        before=before,
        after=after,
        gain_from_motion=saved - min(gain.cleanup, saved),
        gain_from_cleanup=min(gain.cleanup, saved),
        steps=tuple(steps),
        promises=tuple(promise for promise in Promise if promise in used),
        todo=tuple(todo),
        warnings=tuple(_warnings(task, state, start)),
        evidence=state.evidence.get(link),
        skipped=state.skipped.get(link),
        native=state.native.get(link),
        original=original,
        rewritten=rewritten,
        conditions=conditions,
    )


def _warnings(task: Task, state: GroupState, pair: Programs) -> Iterator[Diagnostic]:
    files = {program.source.name for program in pair if program}
    yield from (each for each in dict.fromkeys(state.warnings) if each.location.file in files)
    given = task.assumptions
    if Promise.NEW_VERTEX_PROGRAM in given and pair.vertex is None:
        message = "no vertex program was made: it needs inputs that fixed function does not give"
        yield warning_on(pair.fragment, message)
    is_merged = any(gain.promises >= TAP_MERGING for gain in state.gains.values())
    if given.allows_tap_merging and not (given.has_texel_scale or is_merged):
        message = "taps can be merged only with a texture size, a texel size or a texel step"
        yield warning_on(pair.fragment, message)
    elif len(given.promises & TAP_MERGING) == 1:
        message = "taps can be merged only with both linear-filtering and texel-aligned"
        yield warning_on(pair.fragment, message)


def _todo(
    task: Task,
    state: GroupState,
    link: Link,
    promises: set[Promise],
    conditions: Conditions,
) -> list[HostTask]:
    given = task.assumptions
    todo = duties(promises, given.profile_promises) + list(
        map(upload_task, state.uploads_for(link))
    )
    for (stage, name), value in conditions.constants.items():
        readers = (n for n in link if n is not None and stage in (None, state.programs[n].stage))
        if any(name in state.parameters[index] for index in readers):
            todo.append(constant_task(stage, name, value))
    programs = filter(None, linked(task.group.programs, link))
    configuration = (text for each in programs for text in task.language.fixed_by_host(each))
    return todo + profile_tasks(conditions, configuration)
