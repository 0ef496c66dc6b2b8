"""Says what became of each piece of fragment work under a plan, and why."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, walk
from codemotion.ir.plan import (
    Carried,
    Constants,
    Fetch,
    Hosted,
    Plan,
    Regrouped,
    Reused,
    Sum,
    parts,
)
from codemotion.ir.sites import Listing, Work, WorkKind
from codemotion.motion.legality.rates import Rates
from codemotion.motion.legality.reasons import Reason
from codemotion.source import Span

CarrierLanes = tuple[int, tuple[int, ...]]  # an interpolator, and lanes of it


class Action(StrEnum):
    MOVED = "moved"
    PRECOMPUTED = "precomputed"
    MERGED = "merged"
    REGROUPED = "regrouped"
    FOLDED = "folded"
    REMOVED = "removed"  # dead, a needless copy, or a repeat of earlier work
    STAYED = "stayed"


class WorkOutcome(NamedTuple):
    span: Span
    action: Action
    carriers: tuple[CarrierLanes, ...] = ()
    reason: Reason | None = None
    coordinate_reason: Reason | None = None  # of a lookup: why its coordinate is computed here
    clashes: tuple[str, ...] = ()  # the uniforms behind `UNIFORM_CLASH`


class _Causes(NamedTuple):
    """What replaced the sites that a piece of work used to feed."""

    kinds: frozenset[type] = frozenset()
    carriers: frozenset[CarrierLanes] = frozenset()
    is_fetched: bool = False  # some site now reads its value from a carrier, with no arithmetic

    def union(self, other: "_Causes") -> "_Causes":
        is_fetched = self.is_fetched or other.is_fetched
        return _Causes(self.kinds | other.kinds, self.carriers | other.carriers, is_fetched)


def work_outcomes(
    listing: Listing, rates: Rates, plan: Plan, has_room: bool
) -> Iterator[WorkOutcome]:
    """`has_room` tells whether an interpolator is still free after the plan."""
    alive = set(listing.effects)
    causes = dict.fromkeys(listing.works, _Causes())
    editable: set[Work] = set()  # a site that reads it could be replaced
    for reader in (None, *reversed(listing.works)):
        for site in reader.operands if reader else listing.outputs:
            if not site.fixed or (reader in editable and reader and not reader.count):
                editable.update(site.producers)
            if reader and reader not in alive:
                cause = causes[reader]
            elif site in plan.replacements:
                used = list(parts(new := plan.replacements[site]))
                if isinstance(new, Regrouped):
                    used += (p for each in new.way.gathered for p in parts(plan.replacements[each]))
                    alive.update(*(each.producers for each in new.way.work.operands))
                alive.update(*(p.available.producers for p in used if isinstance(p, Reused)))
                kinds = frozenset(Sum if isinstance(p, Sum | Regrouped) else type(p) for p in used)
                places = ((p.interpolator, p.lanes) for p in used if isinstance(p, Carried))
                cause = _Causes(kinds, frozenset(places), Carried in kinds and Sum not in kinds)
            else:
                alive.update(site.producers)
                continue
            for producer in site.producers:
                causes[producer] = causes[producer].union(cause)
    for span in listing.dropped:
        yield WorkOutcome(span, Action.REMOVED)
    reasons: dict[Node, Reason] = {}
    for work in listing.works:
        if not work.count:
            continue
        if work in alive:
            reason = _reason(work, rates, has_room, work in editable)
            reasons |= dict.fromkeys(work.values, reason)
            of_coordinate = _coordinate_reason(work, reasons)
            clashes = _clashes(work) if reason is Reason.UNIFORM_CLASH else ()
            yield WorkOutcome(work.span, Action.STAYED, (), reason, of_coordinate, clashes)
        else:
            yield _outcome_of_dead(work, rates, causes[work])


def _coordinate_reason(work: Work, reasons: Mapping[Node, Reason]) -> Reason | None:
    """`reasons` has the values of the earlier work that stays."""
    lookups = (value for value in work.values if value.op is ops.SAMPLE)
    lookup = next(lookups, None) if work.kind is WorkKind.LOOKUP else None
    lanes = lookup.args[: lookup.data.dimensions] if lookup else ()
    found = {reasons[lane] for lane in lanes if lane in reasons and not lane.is_leaf}
    first = next((each for each in Reason if each in found), None)
    return Reason.TEXTURE_DATA if first is Reason.LOOKUP else first


def _clashes(work: Work) -> tuple[str, ...]:
    uniforms = (node.data for node in walk(work.values) if node.op is ops.UNIFORM)
    return tuple(dict.fromkeys(each.name for each in uniforms if not each.declarable))


def _outcome_of_dead(work: Work, rates: Rates, causes: _Causes) -> WorkOutcome:
    facts = [rates[value] for value in work.values]
    carriers = tuple(sorted(causes.carriers))
    if Hosted in causes.kinds and all(fact.hostable for fact in facts):
        return WorkOutcome(work.span, Action.PRECOMPUTED)
    if Fetch in causes.kinds:
        return WorkOutcome(work.span, Action.MERGED, carriers)
    if causes.is_fetched and not any(fact.obstacle for fact in facts):
        return WorkOutcome(work.span, Action.MOVED, carriers)
    if Sum in causes.kinds:
        return WorkOutcome(work.span, Action.REGROUPED, carriers)
    return WorkOutcome(work.span, Action.FOLDED if Constants in causes.kinds else Action.REMOVED)


def _reason(work: Work, rates: Rates, has_room: bool, is_editable: bool) -> Reason:
    if work.kind in (WorkKind.LOOKUP, WorkKind.KILL):
        return Reason.LOOKUP
    if work.kind is WorkKind.BRANCH:
        return Reason.BRANCH
    coordinate_only = all(map(rates.only_reaches_coordinates, work.values))
    if refusal := rates.carrier_requirements(work.values, coordinate_only).refusal:
        return refusal
    if not is_editable:
        return Reason.NOT_EDITABLE
    return Reason.NO_GAIN if has_room else Reason.NO_ROOM
