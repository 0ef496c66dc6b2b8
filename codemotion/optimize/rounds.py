"""Improves a group in rounds, until a round finds nothing better.

A rewrite can uncover more: a lane that is no longer used, a temporary that is now free. Each round
reads the last one's text afresh, so the final round sees just what a second run would see. That is
why a second run changes nothing. Every round must rank strictly better, so they come to an end.
"""

from dataclasses import replace

from codemotion.ir.graph import Graph
from codemotion.languages import Group
from codemotion.languages.language import CannotRewriteError, Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.optimize.dump import Dump
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task
from codemotion.optimize.native_choice import choose_on_chip
from codemotion.optimize.plan_choice import choose_plan, is_improvement
from codemotion.optimize.recording import Recorder
from codemotion.source import Stage


def improve(task: Task, dump: Dump) -> GroupState:
    state = GroupState(task.group.programs)
    for part in task.language.turns(task.group):
        _run_rounds(task, replace(part, programs=state.programs), state, dump)
    return state


def _run_rounds(task: Task, group: Group, state: GroupState, dump: Dump) -> None:
    current = _lower(task, group)
    recorder = Recorder(state, group, current)
    while True:
        dump.lowered(current.lowered, state.programs)
        rates = _classify(task, current, state)
        dump.classified(current.lowered, rates)
        if task.is_native:
            choice = choose_on_chip(task, replace(group, programs=state.programs), current, rates)
        else:
            choice = choose_plan(task, current, rates)
        dump.placed(choice.best and choice.best.plan)
        if task.is_native or not choice.best:  # a later round solves anew, but skips a crashed plan
            recorder.warn(choice.failure)
        if not choice.best:
            break
        try:
            programs = choice.programs or choice.best.draft.programs()
        except CannotRewriteError as why:
            recorder.warn(str(why), why.__cause__)
            break
        following = replace(group, programs=programs, reserved=state.parameters)
        relowered = _lower(task, following)
        if not is_improvement(task, current, relowered):  # the text, and not just the draft
            break
        dump.rewritten(state.programs, following.programs)
        recorder.record_round(current, rates, choice, relowered)
        state.programs, current = following.programs, relowered
    recorder.record_end(current, rates)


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
