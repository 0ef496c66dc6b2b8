"""Improves a group in rounds, until a round finds nothing better.

A rewrite can uncover more: a lane that is no longer used, a temporary that is now free. Each round
reads the last one's text afresh, so the final round sees just what a second run would see. That is
why a second run changes nothing. Every round must rank strictly better, so they come to an end.

Partners that are rewritten one at a time are all planned first, to share out the free rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from codemotion.ir.graph import Graph
from codemotion.languages import Group, Program
from codemotion.languages.language import CannotRewriteError, Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.optimize.dump import Dump
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task
from codemotion.optimize.lane_allotment import Claim, allot_lanes
from codemotion.optimize.native_choice import choose_on_chip
from codemotion.optimize.plan_choice import (
    Candidate,
    PlanChoice,
    choose_plan,
    is_improvement,
    rank_of,
)
from codemotion.optimize.recording import Recorder
from codemotion.source import Stage


def improve(task: Task, dump: Dump) -> GroupState:
    state = GroupState(task.group.programs)
    turns, claims = [], []
    for part in task.language.turns(task.group):
        turn = _Turn(task, part, state, dump)
        if claim := turn.claim():
            turns.append(turn)
            claims.append(claim)
        else:
            turn.finish()
    if shares := allot_lanes(task, claims):
        for number, lanes in shares.items():
            turns[number].run(lanes)
        # Parts of rows are left, and a partner may be able to share what a later one has added.
        while sum(turn.run() for turn in turns):
            pass
    else:
        for turn in turns:
            turn.run()
    for turn in turns:
        turn.finish()
    return state


class _Spelled(NamedTuple):
    candidate: Candidate
    group: Group
    rewriter: Rewriter


class _Turn:
    """The rounds of one part of a group. Other parts may change its vertex program meanwhile."""

    def __init__(self, task: Task, part: Group, state: GroupState, dump: Dump) -> None:
        self._task, self._state, self._dump = task, state, dump
        self._group = replace(part, programs=state.programs, originals=task.group.programs)
        self._current = _lower(task, self._group)
        self._recorder = Recorder(state, self._group, self._current)
        self._rates, self._choice = self._planned(task)

    def claim(self) -> Claim | None:
        best = self._choice.best
        return best and Claim(self._current, self._rates, best)

    def run(self, lanes: int | None = None) -> bool:
        """Until nothing improves, or for one round within so many lanes. True if anything did."""
        task, state, before = self._task, self._state, self._state.programs
        is_stale = before != self._group.programs
        if is_stale:
            self._group = replace(self._group, programs=before)
            self._current = _lower(task, self._group)
        if lanes is not None:
            task = replace(task, lanes=lanes)
        if is_stale or task is not self._planned_for:
            self._rates, self._choice = self._planned(task)
        while self._apply(task):
            self._rates, self._choice = self._planned(self._task)
            if lanes is not None:
                break
        return state.programs != before

    def finish(self) -> None:
        self._recorder.record_end(self._current, self._rates)

    def _planned(self, task: Task) -> tuple[dict[int, Rates], PlanChoice]:
        current, dump, self._planned_for = self._current, self._dump, task
        dump.lowered(current.lowered, self._state.programs)
        rates = _classify(task, current, self._state)
        dump.classified(current.lowered, rates)
        if task.is_native:
            choice = choose_on_chip(task, self._group, current, rates)
        else:
            choice = choose_plan(task, current, rates)
        dump.placed(choice.best and choice.best.plan)
        if task.is_native or not choice.best:  # a later round solves anew, but skips a crashed plan
            self._recorder.warn(choice.failure)
        return rates, choice

    def _apply(self, task: Task) -> bool:
        choice, state = self._choice, self._state
        self._choice = choice._replace(best=None, runners_up=())
        gains, refusals = list[_Spelled](), []
        for candidate in filter(None, (choice.best, *choice.runners_up)):
            try:
                programs = choice.programs or candidate.draft.programs()
                _require_storable(task, programs)
            except CannotRewriteError as why:
                refusals += [why] * (candidate is choice.best)
                continue
            following = replace(
                self._group,
                programs=programs,
                reserved=state.parameters,
                uploads=(*self._group.uploads, *candidate.draft.uploads),
            )
            relowered = _lower(self._task, following)
            if is_improvement(task, self._current, relowered):  # the text, and not just the draft
                gains.append(_Spelled(candidate, following, relowered))
        if not gains:
            for refusal in refusals:
                self._recorder.warn(str(refusal), refusal.__cause__)
            return False
        best, following, relowered = min(gains, key=lambda each: rank_of(task, each.rewriter.usage))
        self._dump.rewritten(state.programs, following.programs)
        self._recorder.record_round(
            self._current, self._rates, choice._replace(best=best), relowered
        )
        state.programs, self._group, self._current = following.programs, following, relowered
        return True


def _require_storable(task: Task, programs: Sequence[Program]) -> None:
    for old, new in zip(task.group.programs, programs, strict=True):
        if why := old.source.why_not_storable(new.source.text):
            raise CannotRewriteError(why)


def _lower(task: Task, group: Group) -> Rewriter:
    return task.language.lower(group, Graph(), task.assumptions, task.target)


def _classify(task: Task, current: Rewriter, state: GroupState) -> dict[int, Rates]:
    lowered, given = current.lowered, task.assumptions
    # What an earlier round left to the host reads as a parameter, but need not be finite.
    unbounded = {lane for lane, formula in state.uploaded().items() if not formula.finite}
    is_limited = "vertex_instructions" in task.target.limits
    return {
        listing.program: Rates(listing, lowered, given, unbounded, is_limited)
        for listing in lowered.listings
        if listing.stage is Stage.FRAGMENT or task.host_precomputes
    }
