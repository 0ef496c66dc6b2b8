"""Says where the cost of libretro's shaders lies once `--host retroarch` has moved all that pays.

    python -m bench.remaining_work [--match crt]

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. docs/figures.md has the method.
"""

import argparse
import os
from collections import Counter
from dataclasses import replace

from bench import workers
from bench.corpus.subjects import Subject, programs, real_glsl_subjects
from bench.printing import table
from codemotion.ir.graph import Graph
from codemotion.ir.sites import Work, WorkKind
from codemotion.languages import Group, Link, language_of
from codemotion.motion.legality.rates import Rate, Rates
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.prices import Prices
from codemotion.optimize.options import make_options
from codemotion.optimize.steps import optimize_pairs
from codemotion.source import ShaderError
from codemotion.source.recursion import deep_recursion
from codemotion.targets import load_target

HOST, CHIPS = "retroarch", ("mali400", "vc4")


def kind_of(work: Work, rates: Rates) -> str:
    if work.kind is not WorkKind.ARITHMETIC or not work.values:
        return "Lookups and kills"
    facts = [rates[value] for value in work.values]
    if any(fact.obstacle is Reason.TEXTURE_DATA for fact in facts):
        return "Per pixel, on texels"
    if any(fact.rate is Rate.PER_FRAGMENT for fact in facts):
        return "Per pixel, on positions"
    coordinate_only = all(map(rates.only_reaches_coordinates, work.values))
    refusal = rates.carrier_requirements(work.values, coordinate_only).refusal
    if refusal in (Reason.REACHES_STEP, Reason.MAY_BE_INFINITE):
        return f"Per draw or affine, but `{refusal}`"
    return "Per draw or affine, but " + ("held otherwise" if refusal else "not worth a carrier")


@deep_recursion()
def shares_of(subject: Subject) -> dict[str, dict[str, float]]:
    """For each chip, each kind's share of what the rewrite costs at that chip's prices."""
    try:
        pair = programs(subject.vertex, subject.fragment, HOST)
    except ShaderError:
        return {}
    options = make_options(target=replace(load_target(CHIPS[0]), noise=0), host=HOST)
    vertex, fragment = optimize_pairs([pair], options)[0].rewritten
    group = Group((fragment, vertex), (Link(1, 0),))
    lowered = (
        language_of(fragment).lower(group, Graph(), options.assumptions, options.target).lowered
    )
    (listing,) = lowered.listings
    rates = Rates(listing, lowered, options.assumptions, has_vertex_limit=False)
    distinct = {work.values: work for work in listing.works if work.kind is not WorkKind.COPY}
    shares = {}
    for chip in CHIPS:
        prices, costs = Prices(load_target(chip)), Counter()
        for work in distinct.values():
            costs[kind_of(work, rates)] += prices.of_work(work)
        if total := costs.total():
            shares[chip] = {kind: cost / total for kind, cost in costs.items()}
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only shaders with this in their name")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    listed = (each for each in real_glsl_subjects() if each.name.startswith("libretro/"))
    subjects = [each for each in listed if arguments.match in each.name]
    found = [each for each in workers.each(shares_of, subjects, arguments.jobs) if each]
    sums = {chip: sum((Counter(each[chip]) for each in found), Counter()) for chip in CHIPS}
    rows = [
        (kind, *(f"{sums[chip][kind] / len(found):.1%}" for chip in CHIPS))
        for kind, _ in sums[CHIPS[0]].most_common()
    ]
    print(table((f"Mean share in {len(found)} shaders", *CHIPS), rows))


if __name__ == "__main__":
    main()
