"""Checks the r300 and r500 profiles against Mesa's compilers for those chips.

    python -m bench.radeon_agreement

Real shaders join in if CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS are set.
"""

import os
import sys

import codemotion
from bench.corpus.real_assembly import real_pairs
from bench.generators.gaussians import VERTEX, gaussian
from bench.generators.random_arb import random_pair
from bench.native import RADEONS, compile_all
from bench.printing import table
from codemotion.native import UnavailableError

_RANDOM_PAIRS = 120
_COLUMNS = (
    *("Chip", "Programs", "Wrongly fits", "Wrongly exceeds", "Rewritten"),
    *("Fewer", "More", "Made to fit", "Stopped fitting", "Native total"),
)


def row(chip: str, title: str, pairs: list[tuple[str | None, str]]) -> tuple[object, ...]:
    results = [codemotion.optimize(*pair, target=chip) for pair in pairs]
    counts = compile_all([*pairs, *((r.vertex, r.fragment) for r in results)], chip)
    usages = [*(r.before for r in results), *(r.after for r in results)]
    verdicts = [
        (bool(results[0].target.exceeded(usage)), bool(native.refused))
        for usage, native in zip(usages, counts, strict=True)
    ]
    changed = [(counts[n], counts[len(pairs) + n]) for n, r in enumerate(results) if r.changed]
    sizes = [(a.cost, b.cost) for a, b in changed if not (a.refused or b.refused)]
    return (
        chip,
        f"{len(pairs)} {title}",
        verdicts.count((False, True)),
        verdicts.count((True, False)),
        len(changed),
        sum(new < old for old, new in sizes),
        sum(new > old for old, new in sizes),
        sum(bool(old.refused) > bool(new.refused) for old, new in changed),
        sum(bool(old.refused) < bool(new.refused) for old, new in changed),
        f"{sum(old for old, _ in sizes)} to {sum(new for _, new in sizes)}",
    )


def main() -> None:
    corpora = {
        "Gaussians": [(VERTEX, gaussian(taps)) for taps in range(3, 33, 2)],
        "random": [random_pair(seed) for seed in range(_RANDOM_PAIRS)],
    }
    if os.getenv("CODEMOTION_SHADER_LIST") and os.getenv("CODEMOTION_REAL_SHADERS"):
        corpora["real"] = [(pair.vertex, pair.fragment) for pair in real_pairs()]
    try:
        print(
            table(_COLUMNS, [row(chip, *corpus) for chip in RADEONS for corpus in corpora.items()])
        )
    except UnavailableError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
