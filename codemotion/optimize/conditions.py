"""Turns promises into the conditions that a comparison of two pairs may take for granted."""

from dataclasses import replace

from codemotion.ir.promises import TAP_MERGING, Assumptions, Promise
from codemotion.languages import Link, language_of
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task, linked
from codemotion.optimize.result import Programs
from codemotion.proof import HostFormula
from codemotion.verify import Conditions, Parameter


def conditions_for(pair: Programs, assumptions: Assumptions) -> Conditions:
    """All that the assumptions grant a comparison of this pair with another."""
    language = language_of(pair.fragment)
    conditions = language.conditions(*pair, language.resolve([pair], assumptions))
    own = {Promise.EXCLUSIVE_PAIR} if conditions.exclusive_pair else set()
    return _granting(conditions, assumptions.promises | own)


def conditions_needed(task: Task, state: GroupState, link: Link) -> Conditions:
    """Only the promises and facts that the rewrite lists, so that the list is verified too."""
    given = task.language.conditions(*linked(task.group.programs, link), task.assumptions)
    uploads = {Parameter(u.stage, u.name): HostFormula(u.lanes) for u in state.uploads_for(link)}
    gain = state.gains[link]
    ranges = {each: ends for each, ends in given.ranges.items() if each.name in gain.ranges}
    return replace(
        _granting(given, gain.promises),
        uploads=uploads,
        ranges=ranges,
        attribute_ranges={
            n: ends for n, ends in given.attribute_ranges.items() if n in gain.ranges
        },
        single_sampled=gain.needs_single_sampling,
        shared={each: same for each, same in given.shared.items() if each.name in gain.carried},
        viewport=given.viewport if gain.carries_window_position else None,
    )


def _granting(conditions: Conditions, promises: frozenset[Promise]) -> Conditions:
    return replace(
        conditions,
        exclusive_pair=Promise.EXCLUSIVE_PAIR in promises,
        smooth_colors=Promise.SMOOTH_COLORS in promises,
        tolerant_steps=Promise.TOLERANT_STEPS in promises,
        finite_values=Promise.FINITE_VALUES in promises,
        texels=conditions.texels if promises >= TAP_MERGING else None,
    )
