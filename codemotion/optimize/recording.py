"""Records what each round did, in terms of the original text, for the results."""

from collections.abc import Mapping
from functools import cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Interpolation, walk
from codemotion.ir.plan import Plan, Upload
from codemotion.languages import Group
from codemotion.languages.language import Rewriter
from codemotion.motion.legality.rates import Rates
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.work_outcomes import Action, work_outcomes
from codemotion.optimize.group_state import Gain, GroupState, Outcome
from codemotion.optimize.plan_choice import Candidate, PlanChoice
from codemotion.source import Diagnostic, Span, Stage


class Recorder:
    def __init__(self, state: GroupState, group: Group, first: Rewriter) -> None:
        self._state, self._group = state, group
        state.warnings += first.lowered.warnings
        for link, usage in zip(group.links, first.usage, strict=True):
            state.gains[link] = Gain(usage, usage)
            if first.lowered.is_abandoned:
                state.skipped[link] = first.lowered.warnings[0]
        self._record_parameters(first)
        # For each fragment program, from the spans of the current text to those of the original.
        self._origins = {
            listing.program: {s: s for s in (*listing.dropped, *(w.span for w in listing.works))}
            for listing in first.lowered.listings
            if listing.stage is Stage.FRAGMENT
        }

    def record_round(
        self, old: Rewriter, rates: Mapping[int, Rates], choice: PlanChoice, new: Rewriter
    ) -> None:
        best, clean_up = choice.best, choice.clean_up
        assert best
        self._record_outcomes(old, rates, best)
        behind = list(walk(v for carrier in best.plan.carriers for v in carrier.values.values()))
        modes = {node.data.interpolation for node in behind if node.op is ops.INPUT}
        for number, link in enumerate(self._group.links):
            gain = self._state.gains[link]
            if clean_up:
                saved = gain.after.instructions - clean_up.draft.usage[number].instructions
                gain.cleanup += max(saved, 0)
            gain.after = new.usage[number]
            gain.promises |= best.draft.promises
            gain.ranges |= old.lowered.graph.ranges_used
            gain.needs_single_sampling |= old.lowered.graph.single_sampling_used
            gain.carried |= {node.data.name for node in behind if node.op is ops.UNIFORM}
            gain.carries_window_position |= Interpolation.WINDOW in modes
        for upload in best.draft.uploads:
            self._state.add_upload(upload)
        for index, spans in self._origins.items():
            moves = best.draft.origins(index, new).items()
            self._origins[index] = {now: spans[was] for now, was in moves if was in spans}
        self._record_parameters(new)

    def record_end(self, last: Rewriter, rates: Mapping[int, Rates]) -> None:
        """Says why the remaining work stayed, and drops the uploads that nothing reads any more."""

        def is_needed(upload: Upload) -> bool:
            readers = [upload.program] if upload.stage else members
            is_ours = not upload.serves.isdisjoint(members)
            return not is_ours or any(upload.name in last.parameter_names(n) for n in readers)

        members = self._group.members
        self._record_outcomes(last, rates, None)
        self._state.uploads = list(filter(is_needed, self._state.uploads))

    def warn(self, why: str, cause: object = None) -> None:
        """A cause may know the `span` at fault, and its `source` if that is not the fragment's."""
        if why:
            fragment = self._group.programs[self._group.links[0].fragment]
            source = getattr(cause, "source", None) or fragment.source
            span = getattr(cause, "span", Span(0, 0))
            message = f"not improved further, because {why}"
            self._state.warnings.append(Diagnostic.warning(message, source, span))

    def _record_parameters(self, current: Rewriter) -> None:
        known = self._state.parameters
        for index in self._group.members:
            known[index] = known.get(index, frozenset()) | current.parameter_names(index)

    def _record_outcomes(
        self, current: Rewriter, rates: Mapping[int, Rates], applied: Candidate | None
    ) -> None:
        plan = applied.plan if applied else Plan()
        filled = {carrier.interpolator for carrier in plan.carriers}
        has_room = any(not (i.taken or i.number in filled) for i in current.lowered.interpolators)
        describe = cache(current.lowered.describe_clash)
        for listing in current.lowered.listings:
            if not (spans := self._origins.get(listing.program)):
                continue
            deleted = applied.draft.deleted(listing.program) if applied else ()
            outcomes: dict[Span, Outcome] = {}
            for work in work_outcomes(listing, rates[listing.program], plan, has_room):
                if not applied:
                    reason = work.reason or Reason.NO_GAIN
                    details = dict.fromkeys(filter(None, map(describe, work.clashes)))
                    outcome = Outcome(
                        Action.STAYED, (), reason, work.coordinate_reason, (*details,)
                    )
                elif work.action is Action.STAYED and work.span in deleted:
                    outcome = Outcome(Action.REMOVED)
                else:
                    names = tuple(applied.draft.describe_carrier(*each) for each in work.carriers)
                    outcome = Outcome(work.action, names, work.reason)
                if span := spans.get(work.span):
                    outcomes[span] = _combined(outcomes.get(span), outcome)
            self._state.record(listing.program, outcomes)


def _combined(earlier: Outcome | None, later: Outcome) -> Outcome:
    """One piece of text may run several times, as in a loop."""
    if earlier is None or earlier.action is Action.STAYED:
        of_coordinate = later.coordinate_reason or (earlier and earlier.coordinate_reason)
        return later._replace(coordinate_reason=of_coordinate) if later.reason else later
    return earlier._replace(carriers=tuple(dict.fromkeys(earlier.carriers + later.carriers)))
