"""Improves a group in rounds, until a round finds nothing better.

A rewrite can uncover more: a lane that is no longer used, a temporary that is now free. Each round
reads the last one's text afresh, so the final round sees just what a second run would see. That is
why a second run changes nothing. Every round must rank strictly better, so they come to an end.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from codemotion.ir.graph import Graph
from codemotion.ir.plan import Plan, Upload
from codemotion.ir.promises import Promise
from codemotion.languages import Group
from codemotion.languages.language import CannotRewriteError, Draft, Rewriter
from codemotion.motion.algebra.polynomials import Algebra
from codemotion.motion.legality.rates import Rates
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.operand_options import Allowed
from codemotion.motion.placement.outcomes import Action, work_outcomes
from codemotion.motion.placement.search import Placement
from codemotion.optimize.group_state import Gain, GroupState, Outcome
from codemotion.optimize.grouping import Task
from codemotion.optimize.options import merging_is_promised
from codemotion.source import Diagnostic, Span, Stage
from codemotion.targets import Usage

Origins = dict[int, dict[Span, Span]]  # for each fragment program, from today's spans to the first


class _Candidate(NamedTuple):
    plan: Plan
    draft: Draft
    violations: Sequence[str]
    rank: tuple[float, ...]

    @property
    def only_cleans(self) -> bool:
        return not (self.plan.carriers or self.plan.promises)


def improve(task: Task) -> GroupState:
    return _Rounds(task).run(task.group)


class _Rounds:
    def __init__(self, task: Task) -> None:
        self._language = task.language
        self._target = task.target
        self._assumptions = task.assumptions
        self._hosts = Promise.HOST_PRECOMPUTES in task.assumptions

    def run(self, group: Group) -> GroupState:
        state = GroupState(group.programs)
        for turn in self._language.turns(group):
            self._improve(replace(turn, programs=state.programs), state)
        return state

    def _improve(self, group: Group, state: GroupState) -> None:
        rewriter = self._lower(group)
        state.warnings += rewriter.lowered.warnings
        for link, usage in zip(group.links, rewriter.usage, strict=True):
            state.gains[link] = Gain(usage, usage)
            if rewriter.lowered.is_abandoned:
                state.skipped[link] = rewriter.lowered.warnings[0]
        origins = {
            listing.program: {s: s for s in (*listing.dropped, *(w.span for w in listing.works))}
            for listing in rewriter.lowered.listings
            if listing.stage is Stage.FRAGMENT
        }
        while True:
            rates = self._classify(rewriter, state)
            for index in group.members:
                known = state.parameters.get(index, frozenset())
                state.parameters[index] = known | rewriter.parameter_names(index)
            failures: list[str] = []
            best, cleaned = self._search(rewriter, rates, failures)
            if not best:
                state.warnings += (_stopped(why, group) for why in failures[:1])
                break
            try:
                programs = best.draft.programs()
            except CannotRewriteError as why:
                state.warnings.append(_stopped(str(why), group, why.__cause__))
                break
            following = self._lower(replace(group, programs=programs, reserved=state.parameters))
            # The text has to be better, not just the draft.
            if (
                following.lowered.is_abandoned
                or self._violations(rewriter.usage, following.usage)
                or not (self._rank(following.usage) < self._rank(rewriter.usage))
            ):
                break
            self._record_outcomes(state, rewriter, rates, best, origins)
            self._record_gains(state, group, following, best, cleaned)
            for index, spans in origins.items():
                steps = best.draft.origins(index, following)
                origins[index] = {new: spans[old] for new, old in steps.items() if old in spans}
            state.programs, rewriter = programs, following
        self._record_outcomes(state, rewriter, rates, None, origins)
        state.uploads = [
            upload
            for upload in state.uploads
            if upload.serves.isdisjoint(group.members) or _is_read(upload, group, rewriter)
        ]

    def _lower(self, group: Group) -> Rewriter:
        return self._language.lower(group, Graph(), self._assumptions, self._target)

    def _classify(self, rewriter: Rewriter, state: GroupState) -> dict[int, Rates]:
        lowered = rewriter.lowered
        # What an earlier round left to the host reads as a parameter, but need not be finite.
        unbounded = {lane for lane, formula in state.uploaded().items() if not formula.finite}
        is_limited = "vertex_instructions" in self._target.limits
        return {
            listing.program: Rates(
                listing, lowered.vertex_stage, self._assumptions.promises, unbounded, is_limited
            )
            for listing in lowered.listings
            if listing.stage is Stage.FRAGMENT or self._hosts
        }

    def _rank(self, usage: Sequence[Usage]) -> tuple[float, ...]:
        return (
            round(sum(map(self._target.excess, usage)), 9),
            round(sum(map(self._target.cost, usage)), 9),
            sum(each.vertex_instructions for each in usage) * self._hosts,
        )

    def _violations(self, before: Sequence[Usage], after: Sequence[Usage]) -> list[str]:
        found: list[str] = []
        for old, new in zip(before, after, strict=True):
            found += self._target.violations(old, new)
            if len(before) > 1 and self._rank([new])[:2] > self._rank([old])[:2]:
                found.append("cost")  # one pair must not pay for another's gain
        return found

    def _search(
        self, rewriter: Rewriter, rates: Mapping[int, Rates], failures: list[str]
    ) -> tuple[_Candidate | None, _Candidate | None]:
        """The best plan that is an improvement, and the best that only cleans up.

        Each failure of the solver is added to `failures`.
        """
        algebra = Algebra(rewriter.lowered.graph)

        def measure(plan: Plan) -> _Candidate:
            draft = rewriter.draft(plan)
            violations = self._violations(rewriter.usage, draft.usage)
            return _Candidate(plan, draft, violations, self._rank(draft.usage))

        def best(placement: Placement) -> _Candidate | None:
            found = placement.best(measure)
            if placement.failure:
                failures.append(f"the solver gave no answer (HiGHS: {placement.failure})")
            return found

        def is_gain(each: _Candidate) -> bool:
            trusts = partial(self._target.trusts, only_cleans=each.only_cleans)
            # A shorter vertex program counts only where the host has taken work out of it.
            counted = 3 if Promise.HOST_PRECOMPUTES in each.plan.promises else 2
            is_better = each.rank[:counted] < self._rank(rewriter.usage)[:counted]
            return is_better and any(map(trusts, rewriter.usage, each.draft.usage))

        axes = rewriter.texel_axes if merging_is_promised(self._assumptions) else None
        place = partial(Placement, rewriter.lowered, algebra, rates, self._target)
        widest = place(Allowed(True, self._hosts, axes))
        full = best(widest)
        cleaned = full if full and full.only_cleans else None
        if not cleaned and widest.may_clean_up:
            cleaned = best(place(Allowed()))
        gains = [each for each in (cleaned, full) if each and is_gain(each)]
        return min(gains, key=lambda each: each.rank, default=None), cleaned

    def _record_gains(
        self,
        state: GroupState,
        group: Group,
        following: Rewriter,
        best: _Candidate,
        cleaned: _Candidate | None,
    ) -> None:
        for number, link in enumerate(group.links):
            gain = state.gains[link]
            if cleaned:
                saved = gain.after.instructions - cleaned.draft.usage[number].instructions
                gain.cleanup += max(saved, 0)
            gain.after = following.usage[number]
            gain.promises |= best.draft.promises
        for upload in best.draft.uploads:
            state.add_upload(upload)

    def _record_outcomes(
        self,
        state: GroupState,
        rewriter: Rewriter,
        rates: Mapping[int, Rates],
        applied: _Candidate | None,
        origins: Origins,
    ) -> None:
        plan = applied.plan if applied else Plan()
        filled = {carrier.interpolator for carrier in plan.carriers}
        has_room = any(not (i.taken or i.number in filled) for i in rewriter.lowered.interpolators)
        for listing in rewriter.lowered.listings:
            spans = origins.get(listing.program, {})
            deleted = applied.draft.deleted(listing.program) if applied else ()
            outcomes: dict[Span, Outcome] = {}
            for found in (
                work_outcomes(listing, rates[listing.program], plan, has_room) if spans else ()
            ):
                if not applied:
                    outcome = Outcome(Action.STAYED, reason=found.reason or Reason.NO_GAIN)
                elif found.action is Action.STAYED and found.span in deleted:
                    outcome = Outcome(Action.REMOVED)
                else:
                    names = tuple(
                        applied.draft.describe_carrier(*place) for place in found.carriers
                    )
                    outcome = Outcome(found.action, names, found.reason)
                if span := spans.get(found.span):
                    outcomes[span] = _combined(outcomes.get(span), outcome)
            state.record(listing.program, outcomes)


def _stopped(why: str, group: Group, cause: object = None) -> Diagnostic:
    """A cause may know the `span` at fault, and its `source` if that is not the fragment's."""
    source = getattr(cause, "source", None) or group.programs[group.links[0].fragment].source
    span = getattr(cause, "span", Span(0, 0))
    return Diagnostic.warning(f"not improved further, because {why}", source, span)


def _is_read(upload: Upload, group: Group, rewriter: Rewriter) -> bool:
    readers = [upload.program] if upload.stage else group.members
    return any(upload.name in rewriter.parameter_names(index) for index in readers)


def _combined(earlier: Outcome | None, later: Outcome) -> Outcome:
    """One piece of text may run several times, as in a loop."""
    if earlier is None or earlier.action is Action.STAYED:
        return later
    return earlier._replace(carriers=tuple(dict.fromkeys(earlier.carriers + later.carriers)))
