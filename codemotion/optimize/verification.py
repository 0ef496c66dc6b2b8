"""One verdict from the proof and the interpreter, over every way of compiling two pairs.

    The proof says     Sampling agrees      Sampling finds a difference
    proved             same, proved         different: rounding shows, or lowering is at fault
    not applicable     same, sampled        different
    unequal            inconclusive         different
    refuted            different, with no need to sample

Formulas that are not equal never end as the same: where they differ may be where no sample fell.
Where they are equal, no fault can hide in the pixels that rounding excuses, so those may be many.
Enough others must still agree.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache, partial

from codemotion.languages import language_of
from codemotion.languages.language import Language, Run
from codemotion.optimize.conditions import conditions_needed
from codemotion.optimize.dump import Dump
from codemotion.optimize.group_state import GroupState
from codemotion.optimize.grouping import Task, linked, warning_on
from codemotion.optimize.result import Programs
from codemotion.proof import ProofResult, ProofStatus, Prover, SymbolicPair
from codemotion.source.recursion import deep_recursion
from codemotion.verify import Comparison, Conditions, Evidence, Verdict, compare
from codemotion.verify.linking import link_fault

_NO_RUN = Comparison(Verdict.INCONCLUSIVE, "The two stages compile in no common way.")


def keep_if_verified(task: Task, state: GroupState, dump: Dump) -> GroupState:
    """If any rewritten pair fails, the whole group goes back, since its pairs share programs."""
    failures = []
    for link in task.group.links:
        before, after = linked(task.group.programs, link), linked(state.programs, link)
        if before != after:
            conditions = conditions_needed(task, state, link)
            comparison = verify_pair(before, after, conditions)
            dump.verified(comparison)
            state.evidence[link] = comparison.evidence
            if not comparison.same:
                message = f"left as it is, because a rewrite did not verify: {comparison.message}"
                failures.append(warning_on(before.fragment, message))
            elif task.target.edit_price and (harm := _harm_elsewhere(before, after, conditions)):
                message = f"left as it is, because it differs without the host's macros: {harm}"
                failures.append(warning_on(before.fragment, message))
    return state.abandoned(task.group.programs, failures) if failures else state


def _harm_elsewhere(original: Programs, rewritten: Programs, conditions: Conditions) -> str:
    """An edit that is sent upstream must also leave the branches that a profile rules out working.

    The contract does not cover those, so only a difference counts, and not a lack of proof.
    """
    read = language_of(original.fragment).for_any_host
    before, after = (Programs(v and read(v), read(f)) for v, f in (original, rewritten))
    if before == original:
        return ""
    comparison = verify_pair(before, after, conditions)
    return comparison.message if comparison.verdict is Verdict.DIFFERENT else ""


@deep_recursion()
def verify_pair(
    original: Programs, rewritten: Programs, conditions: Conditions, drawn: Comparison | None = None
) -> Comparison:
    """Proves and samples. A missing vertex program is stood in for by fixed-function vertices."""
    language = language_of(original.fragment)
    stand_in = cache(lambda: language.stand_in(original.fragment).program)
    before, after = ((pair.vertex or stand_in(), pair.fragment) for pair in (original, rewritten))
    comparison = verify_runs(language, language.runs(before, after), conditions, drawn)
    is_unrefuted = comparison.same or comparison is _NO_RUN
    if is_unrefuted and (difference := language.untried_difference(before, after)):
        tried = "They agree in every configuration tried, but" if comparison.same else "Not run:"
        message = f"{tried} {difference}."
        return Comparison(Verdict.INCONCLUSIVE, message, evidence=Evidence(False, difference))
    return comparison


def verify_runs(
    language: Language, runs: Iterable[Run], conditions: Conditions, drawn: Comparison | None = None
) -> Comparison:
    """`drawn` is what a driver found, and takes the place of the interpreter's samples."""
    prover = Prover(conditions)
    symbolic = cache(lambda stage: language.symbolic(stage, prover.graph, conditions))

    def describe(run: Run) -> tuple[SymbolicPair, SymbolicPair]:
        stages = list(map(symbolic, run.stages))
        return SymbolicPair(*stages[:2]), SymbolicPair(*stages[2:])

    sampled: dict[Hashable, Comparison] = {}
    comparisons = []
    for run in runs:
        if run.rewritten is None:
            return Comparison(Verdict.DIFFERENT, f"It does not compile {run.label}.")
        # `compare` checks this too, but runs that compute alike share one call of it.
        if fault := link_fault(run.original, run.rewritten):
            return _labelled(Comparison(Verdict.DIFFERENT, fault, math.inf), run)
        proof = prover.compare(partial(describe, run))
        if proof.status is ProofStatus.REFUTED:
            return _labelled(Comparison(Verdict.DIFFERENT, proof.reason, math.inf), run)
        key = proof.computation or run.stages
        if key not in sampled:
            sampled[key] = drawn or compare(run.original, run.rewritten, conditions)
        if sampled[key].verdict is Verdict.DIFFERENT:
            return _labelled(sampled[key], run)
        comparison = _combined(proof, sampled[key])
        comparisons.append(comparison if comparison.same else _labelled(comparison, run))
    if not comparisons:
        return _NO_RUN
    weakest = min(comparisons, key=lambda each: (each.same, _is_proved(each)))
    unproved = (each.evidence for each in comparisons if not _is_proved(each))
    return replace(weakest, evidence=next(unproved, weakest.evidence))


def _combined(proof: ProofResult, sampled: Comparison) -> Comparison:
    evidence = Evidence(proof.status is ProofStatus.PROVED, proof.reason)
    if evidence.proved and sampled.lacks_only_proof:
        message = "The formulas are equal, and the pictures differ by no more than rounding."
        sampled = replace(sampled, verdict=Verdict.SAME, message=message, lacks_only_proof=False)
    if proof.status is not ProofStatus.UNEQUAL:
        return replace(sampled, evidence=evidence)
    message = f"No sample shows a difference, but {proof.reason}."
    return replace(sampled, verdict=Verdict.INCONCLUSIVE, message=message, evidence=evidence)


def _is_proved(comparison: Comparison) -> bool:
    return comparison.evidence is not None and comparison.evidence.proved


def _labelled(comparison: Comparison, run: Run) -> Comparison:
    label = f" Compiled {run.label}." if run.label else ""
    return replace(comparison, message=comparison.message + label)
