"""Compares two graphs that differ only in their shaders, pass by pass, like any two pairs.

That finds differences that few inputs show. What it takes for granted is tested by `trials.py`,
which draws the graphs whole.
"""

from dataclasses import replace

import numpy as np

from codemotion.ir.promises import TAP_MERGING, Promise
from codemotion.optimize.mirrored_parameters import conditions_between
from codemotion.optimize.options import Options
from codemotion.optimize.verification import verify_pair
from codemotion.passes.facts import with_facts
from codemotion.passes.graph import PassGraph
from codemotion.passes.programs import programs_of
from codemotion.source import Source
from codemotion.verify import Comparison, Verdict

_NO_TEXT = Source("", "")


def compare_shaders(
    first: PassGraph, second: PassGraph, options: Options
) -> dict[str, Comparison] | None:
    """For each pass whose shaders differ. None if the graphs differ in anything else."""
    if _structure(first) != _structure(second):
        return None
    found = {}
    for old, new in zip(first.passes, second.passes, strict=True):
        if [each.text for each in old.sources] != [each.text for each in new.sources]:
            pairs = programs_of(old, first.host), programs_of(new, first.host)
            known = with_facts(options, [(first, old)])
            # No other fragment shader is linked with a pass's vertex shader.
            given = known.assumptions
            given = replace(given, promises=given.promises | {Promise.EXCLUSIVE_PAIR})
            # Merging is granted last, since it is granted for lookups that do not deserve it too.
            unmerged = replace(given, promises=given.promises - TAP_MERGING, texel_centres=None)
            for assumptions in [unmerged] * bool(given.texel_centres) + [given]:
                conditions = conditions_between(*pairs, replace(known, assumptions=assumptions), ())
                found[old.name] = verify_pair(*pairs, conditions)
                if found[old.name].verdict is Verdict.SAME:
                    break
    return found


def _structure(graph: PassGraph) -> object:
    passes = [
        (replace(each, fragment=_NO_TEXT, vertex=None), graph.values_in(each))
        for each in graph.passes
    ]
    textures = {
        name: each.tobytes() if isinstance(each, np.ndarray) else each.read_bytes()
        for name, each in graph.textures.items()
    }
    return passes, textures, graph.host
