"""The optimizer from end to end: improve, verify, report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from codemotion.host import HostTask, constant_task, duties, formula_for, upload_task
from codemotion.ir.plan import Upload
from codemotion.ir.promises import TAP_MERGING, Assumptions, Promise
from codemotion.languages import Group, Language, Link, Program, language_of
from codemotion.options import Options, merging_is_promised
from codemotion.progress import Outcome, Progress
from codemotion.proof import HostFormula
from codemotion.result import Programs, Result, Step
from codemotion.rounds import Rounds
from codemotion.source import Diagnostic, Edit, ShaderError, Source, Span, apply_edits
from codemotion.source.headroom import headroom
from codemotion.targets import Target
from codemotion.verification import verify_runs
from codemotion.verify import Comparison, Conditions, Evidence, Verdict
from codemotion.verify.conditions import Parameter


@headroom()
def optimize_pairs(pairs: Sequence[Programs], options: Options) -> list[Result[str]]:
    """One result for each pair. Pairs that share a program object are rewritten to agree on it."""
    results: dict[int, Result[str]] = {}
    is_private = Promise.NEW_VERTEX_PROGRAM in options.assumptions
    for members in connected(pairs, through_vertices=not is_private):
        outcome = _Job([pairs[member] for member in members], options).run()
        results.update(zip(members, outcome, strict=True))
    return [results[index] for index in range(len(pairs))]


def connected(pairs: Sequence[Programs], through_vertices: bool = True) -> list[list[int]]:
    """The indices of the pairs, in the sets that must be optimized together."""
    sets: dict[Program, list[int]] = {}

    def shared(index: int) -> list[Program]:
        vertex, fragment = pairs[index]
        return [fragment, vertex] if vertex and through_vertices else [fragment]

    for index in range(len(pairs)):
        members = sorted({index, *(m for each in shared(index) for m in sets.get(each, ()))})
        sets.update((program, members) for member in members for program in shared(member))
    return sorted({members[0]: members for members in sets.values()}.values())


def rewritten_text(source: Source, results: Sequence[Result[str]]) -> str:
    """The file, with every program in it that the results have rewritten."""
    pairs = (
        (old, new) for r in results for old, new in zip(r._original, r._rewritten, strict=True)
    )
    return _with_programs(source, list(pairs))


def _with_programs(source: Source, pairs: Sequence[tuple[Program | None, Program | None]]) -> str:
    edits = {Edit(old.span, new.text) for old, new in pairs if old and new and old.source == source}
    return apply_edits(source.text, edits)


def conditions_for(pair: Programs, assumptions: Assumptions) -> Conditions:
    """All that the assumptions grant a comparison of this pair with another."""
    language = language_of(pair.fragment)
    conditions = language.conditions(*pair, language.resolve([pair], assumptions))
    return _granting(conditions, assumptions.promises)


@headroom()
def verify_pair(
    original: Programs, rewritten: Programs, conditions: Conditions, drawn: Comparison | None = None
) -> Comparison:
    """Proves and samples. A missing vertex program is stood in for by fixed-function vertices."""
    language = language_of(original.fragment)
    stand_in = cache(lambda: language.stand_in(original.fragment).program)
    before, after = ((pair.vertex or stand_in(), pair.fragment) for pair in (original, rewritten))
    comparison = verify_runs(language, language.runs(before, after), conditions, drawn)
    if comparison.same and (difference := language.untried_difference(before, after)):
        message = f"They agree in every configuration tried, but {difference}."
        return Comparison(Verdict.INCONCLUSIVE, message, evidence=Evidence(False, difference))
    return comparison


def target_for(programs: Iterable[Program | None], options: Options) -> Target:
    present = [program for program in programs if program]
    return options.target or language_of(present[0]).default_target(present)


def _granting(conditions: Conditions, promises: frozenset[Promise]) -> Conditions:
    return replace(
        conditions,
        exclusive_pair=Promise.EXCLUSIVE_PAIR in promises,
        smooth_colors=Promise.SMOOTH_COLORS in promises,
        tolerant_steps=Promise.TOLERANT_STEPS in promises,
        finite_values=Promise.FINITE_VALUES in promises,
        texels=conditions.texels if promises >= TAP_MERGING else None,
    )


class _Job:
    """One connected group, from its programs to a result for each of its pairs."""

    def __init__(self, pairs: Sequence[Programs], options: Options) -> None:
        self._pairs = pairs
        self._language = language = _common_language(pairs)
        self._target = target_for((program for pair in pairs for program in pair), options)
        self._assumptions = language.resolve(pairs, options.assumptions)
        self._is_private = Promise.NEW_VERTEX_PROGRAM in self._assumptions
        index: dict[Program, int] = {}
        self._evidence: dict[Link, Evidence | None] = {}
        self._links = []
        for vertex, fragment in pairs:
            if vertex is None and self._is_private:
                stand_in = language.stand_in(fragment)
                vertex = stand_in.program if stand_in.is_usable else None
            first = None if vertex is None else index.setdefault(vertex, len(index))
            self._links.append(Link(first, index.setdefault(fragment, len(index))))
        self._group = Group(tuple(index), tuple(dict.fromkeys(self._links)))

    def run(self) -> list[Result[str]]:
        progress = Rounds(self._language, self._target, self._assumptions).run(self._group)
        if doubts := list(self._doubts(progress)):
            progress = progress.abandoned(self._group.programs)
            progress.warnings += doubts
            self._evidence.clear()
        return [
            self._result(*each, progress) for each in zip(self._pairs, self._links, strict=True)
        ]

    def _doubts(self, progress: Progress) -> Iterator[Diagnostic]:
        for link in self._group.links:
            before, after = _pair(self._group.programs, link), _pair(progress.programs, link)
            if before != after:
                comparison = verify_pair(before, after, self._conditions(link, progress))
                self._evidence[link] = comparison.evidence
                if not comparison.same:
                    message = (
                        f"left as it is, because a rewrite did not verify: {comparison.message}"
                    )
                    yield _warning(message, before.fragment)

    def _conditions(self, link: Link, progress: Progress) -> Conditions:
        """Only the promises that the rewrite says it needs, so that the list is verified too."""
        given = self._language.conditions(*_pair(self._group.programs, link), self._assumptions)
        uploads = {
            Parameter(each.stage, each.name): HostFormula(formula_for(each), each.lanes)
            for each in _uploads(link, progress)
        }
        return replace(_granting(given, progress.tallies[link].promises), uploads=uploads)

    def _result(self, original: Programs, link: Link, progress: Progress) -> Result[str]:
        start, rewritten = _pair(self._group.programs, link), _pair(progress.programs, link)
        tally, conditions = progress.tallies[link], self._conditions(link, progress)
        before, after, promises = tally.before, tally.after, set(tally.promises)
        if self._is_private and rewritten.vertex is not start.vertex:
            promises.add(Promise.NEW_VERTEX_PROGRAM)
        todo = self._todo(link, progress, promises, conditions) if rewritten != start else []
        if start.vertex and not original.vertex:
            if rewritten.vertex is start.vertex:
                rewritten = rewritten._replace(vertex=None)
            else:
                caveats = self._language.stand_in(original.fragment).caveats
                todo += (HostTask(Promise.NEW_VERTEX_PROGRAM, caveat) for caveat in caveats)
            before, after = (self._language.usage(*p, self._target) for p in (original, rewritten))
        changes = list(zip(self._group.programs, progress.programs, strict=True))
        used = {task.promise for task in todo}
        if Promise.NEW_VERTEX_PROGRAM in used:
            used |= promises & {Promise.EXCLUSIVE_PAIR}
        gain = before.instructions - after.instructions
        return Result(
            _with_programs(start.vertex.source, changes)
            if rewritten.vertex and start.vertex
            else None,
            _with_programs(start.fragment.source, changes),
            self._target,
            before,
            after,
            gain - min(tally.cleanup, gain),
            min(tally.cleanup, gain),
            tuple(_steps(start.fragment.source, progress.outcomes.get(link.fragment, {}))),
            tuple(promise for promise in Promise if promise in used),
            tuple(todo),
            tuple(self._warnings(start, progress)),
            original,
            rewritten,
            conditions,
            evidence=self._evidence.get(link),
            skipped=progress.skipped.get(link),
        )

    def _warnings(self, pair: Programs, progress: Progress) -> Iterator[Diagnostic]:
        files = {program.source.name for program in pair if program}
        yield from (
            each for each in dict.fromkeys(progress.warnings) if each.location.file in files
        )
        if self._is_private and pair.vertex is None:
            message = (
                "no vertex program was made: it needs inputs that fixed function does not give"
            )
            yield _warning(message, pair.fragment)
        given = self._assumptions
        has_scale = given.texture_size or given.texel_size or given.texel_step
        is_merged = any(tally.promises >= TAP_MERGING for tally in progress.tallies.values())
        if merging_is_promised(given) and not (has_scale or is_merged):
            message = "taps can be merged only with a texture size, a texel size or a texel step"
            yield _warning(message, pair.fragment)
        elif len(given.promises & TAP_MERGING) == 1:
            message = "taps can be merged only with both linear-filtering and texel-aligned"
            yield _warning(message, pair.fragment)

    def _todo(
        self, link: Link, progress: Progress, promises: set[Promise], conditions: Conditions
    ) -> list[HostTask]:
        todo = duties(promises) + list(map(upload_task, _uploads(link, progress)))
        for (stage, name), value in conditions.constants.items():
            readers = (
                n for n in link if n is not None and stage in (None, progress.programs[n].stage)
            )
            if any(name in progress.parameters[index] for index in readers):
                todo.append(constant_task(stage, name, value))
        return todo


def _common_language(pairs: Sequence[Programs]) -> Language:
    first = pairs[0].fragment
    for program in (program for pair in pairs for program in pair if program):
        if language_of(program).name != language_of(first).name:
            ours, theirs = program.language.upper(), first.language.upper()
            message = f"this is {ours}, but its partner {first.source.name} is {theirs}"
            raise ShaderError.at(message, program.source, _start(program))
    return language_of(first)


def _pair(programs: Sequence[Program], link: Link) -> Programs:
    return Programs(None if link.vertex is None else programs[link.vertex], programs[link.fragment])


def _uploads(link: Link, progress: Progress) -> list[Upload]:
    return [u for u in progress.uploads if u.program in link and link.fragment in u.serves]


def _steps(source: Source, outcomes: Mapping[Span, Outcome]) -> Iterator[Step]:
    for span in sorted(outcomes):
        yield Step(source.locate(span.start), span, source[span], *outcomes[span])


def _start(program: Program) -> Span:
    return Span(program.span.start, program.span.start)


def _warning(message: str, program: Program) -> Diagnostic:
    return Diagnostic.warning(message, program.source, _start(program))
