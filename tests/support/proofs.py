"""Runs the proof alone, so that a test of it cannot pass on the strength of sampling."""

from dataclasses import replace

import codemotion
from codemotion.languages import language_of
from codemotion.optimize.conditions import conditions_for
from codemotion.optimize.options import make_options
from codemotion.optimize.result import Programs
from codemotion.proof import ProofStatus, Prover, SymbolicPair


def programs(vertex, fragment):
    return Programs(
        codemotion.parse(vertex, name="a.vert"), codemotion.parse(fragment, name="a.frag")
    )


def outcome(original, rewritten, uploads=None, **options):
    """The first that is not a proof, among all the ways of compiling two pairs of texts."""
    old, new = programs(*original), programs(*rewritten)
    language = language_of(old.fragment)
    conditions = conditions_for(old, make_options(**options).assumptions)
    conditions = replace(conditions, uploads=uploads or {})
    prover = Prover(conditions)
    for run in language.runs(old, new):

        def describe(run=run):
            stages = [language.symbolic(each, prover.graph, conditions) for each in run.stages]
            return SymbolicPair(*stages[:2]), SymbolicPair(*stages[2:])

        if (found := prover.compare(describe).status) is not ProofStatus.PROVED:
            return found
    return ProofStatus.PROVED
