"""What a built-in host profile would add, for shaders that look like that host's.

Only a few jobs are run again, those with the most work held back, so that a large tree takes hardly
any longer. Every figure comes from a rewrite that was made and verified.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codemotion.hosts import host_names, load_host
from codemotion.motion.legality.reasons import Reason
from codemotion.optimize.options import with_profile
from codemotion.project.jobs import Job
from codemotion.project.running import FinishedJob, run_here

_MOST_TRIED = 3  # jobs, for each host
_LONGEST = 300  # instructions of a job; longer ones take seconds
_LIFTED = (
    Reason.REACHES_STEP,
    Reason.MAY_BE_INFINITE,
    Reason.WINDOW_POSITION,
    Reason.FRAGMENT_PARAMETER,
)


class HostTrial(NamedTuple):
    host: str
    likely: int  # pairs that look like the host's, and have work that a profile can free
    tried: int
    helped: int
    saved: int  # instructions, beyond what was saved with no profile


def host_trials(finished: Sequence[FinishedJob]) -> Iterator[HostTrial]:
    """For the jobs that name no host. A host that helps none of those tried is left out."""
    blocked = [
        each
        for each in finished
        if not each.job.options.assumptions.has_profile and _held_back(each)
    ]
    blocked.sort(key=_held_back, reverse=True)
    for name in host_names() if blocked else ():
        host = load_host(name)
        likely = [
            each for each in blocked if host.recognizes(pair.texts for pair in each.job.programs)
        ]
        short = [e for e in likely if sum(o.before.instructions for o in e.outcomes) <= _LONGEST]
        tried = short[:_MOST_TRIED]
        jobs = [Job(each.job.pairs, with_profile(each.job.options, host)) for each in tried]
        savings = [
            old.after.instructions - new.after.instructions
            for before, after in zip(tried, run_here(jobs), strict=True)
            for old, new in zip(before.outcomes, after.outcomes, strict=False)
        ]
        if sum(savings) > 0:
            pairs = sum(len(each.outcomes) for each in likely)
            yield HostTrial(name, pairs, len(savings), sum(n > 0 for n in savings), sum(savings))


def _held_back(finished: FinishedJob) -> int:
    return sum(step.reason in _LIFTED for each in finished.outcomes for step in each.reasons)
