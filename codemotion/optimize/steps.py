"""The optimizer from end to end. The steps of one round are in `rounds.py`."""

from collections.abc import Sequence
from functools import partial

from codemotion.optimize.collecting import collect_results
from codemotion.optimize.dump import Dump
from codemotion.optimize.grouping import Task, connected
from codemotion.optimize.native_choice import keep_if_no_dearer
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs, Rewrite
from codemotion.optimize.rounds import improve
from codemotion.optimize.usual_frame import keep_usual_frame
from codemotion.optimize.verification import keep_if_verified
from codemotion.source.recursion import deep_recursion

_SILENT = Dump()


@deep_recursion()
def optimize_pairs(
    pairs: Sequence[Programs], options: Options, dump: Dump = _SILENT
) -> list[Rewrite]:
    """One result for each pair. Pairs that share a program object are rewritten to agree on it."""
    results: dict[int, Rewrite] = {}
    for members in connected(pairs, options):
        task = Task.of([pairs[member] for member in members], options)
        state = improve(task, dump)
        state = keep_usual_frame(task, state, partial(improve, dump=dump))
        state = keep_if_verified(task, state, dump)
        state = keep_if_no_dearer(task, state) if task.is_native else state
        results.update(zip(members, collect_results(task, state), strict=True))
    return [results[index] for index in range(len(pairs))]
