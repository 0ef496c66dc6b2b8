"""The summary's lines on what a host profile or a promise would add."""

from collections.abc import Iterator, Sequence

from codemotion.ir.promises import Promise
from codemotion.motion.legality.reasons import Reason
from codemotion.project.host_trials import HostTrial
from codemotion.project.outcomes import PairOutcomes
from codemotion.source.wording import counted

# The promises that can lift each reason. Whether they do, and whether that pays, takes a run.
_LIFTED_BY = {
    Reason.NO_VERTEX_PROGRAM: (Promise.NEW_VERTEX_PROGRAM,),
    Reason.FRAGMENT_PARAMETER: (Promise.MIRRORED_PARAMETERS, Promise.HOST_PRECOMPUTES),
    Reason.REACHES_STEP: (Promise.TOLERANT_STEPS, Promise.NEAREST_FILTERING),
    Reason.MAY_BE_INFINITE: (Promise.FINITE_VALUES,),
}


def prospects(outcomes: PairOutcomes, trials: Sequence[HostTrial]) -> Iterator[str]:
    for host, likely, tried, helped, saved in trials:
        more = f"would save {counted(saved, 'more instruction')} in {counted(helped, 'pair')}"
        yield f"--host {host} {more}" + f" of {tried} tried; {likely} look like its own" * (
            likely > tried
        )
    if any(outcome.target.edit_price for outcome in outcomes.values()):
        yield "small gains were left, to keep the edits fit for review; name a --target to take all"
    unhosted = {p: o for p, o in outcomes.items() if not p.options.assumptions.has_profile}
    lines = []
    for reason, promises in _LIFTED_BY.items():
        counts = [
            sum(step.reason is reason for step in outcome.reasons)
            for pair, outcome in unhosted.items()
            if pair.options.assumptions.promises.isdisjoint(promises)
        ]
        if any(counts):
            work, pairs = (
                counted(sum(counts), "computation"),
                counted(sum(map(bool, counts)), "pair"),
            )
            lines.append(f"  {' or '.join(promises)}: {work} in {pairs}")
    if lines:
        yield "held back for want of a promise ('codemotion explain' measures what each would add):"
        yield from lines
