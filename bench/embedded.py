"""Rewrites whole projects whose code binds their shaders, and counts them on the chips' compilers.

    python -m bench.embedded [--chip mali400] [--project pixi]

CODEMOTION_REAL_SHADERS names a folder with checkouts of pixijs/filters and BradLarson/GPUImage2.
"""

import argparse
import os
from pathlib import Path
from statistics import geometric_mean

from bench.chips import breaks
from bench.native import PHONES
from bench.printing import table
from codemotion.native import NativeChange
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.steps import optimize_pairs
from codemotion.project import Settings, load_project
from codemotion.project.changes import batches
from codemotion.project.outcomes import PairOutcome
from codemotion.source import Stage
from codemotion.targets import load_target

# By host: the folder, and what the names of the fragment shaders that are counted hold.
PROJECTS = {
    "pixi": ("pixijs/filters/src", ""),
    "gpuimage": ("BradLarson/GPUImage2/framework/Source", "ConvertedShaders_GLES"),
}
WAYS = {"shared": (), "private": ("new-vertex-program",)}
CHIPS = ("mali400", "vc4", "v3d", "adreno320")


def rows_of(host: str, way: str, target: str, chips: list[str]) -> list[tuple[object, ...]]:
    folder, counted = PROJECTS[host]
    settings = Settings(target=target, assume=WAYS[way], host=host)
    project = load_project([Path(os.environ["CODEMOTION_REAL_SHADERS"], folder)], settings)
    results = {}
    for job in project.jobs:
        if any(counted in pair.fragment.label for pair in job.pairs):
            results |= zip(job.pairs, optimize_pairs(job.programs, job.options), strict=True)
    # Only what can be written back into its file counts.
    outcomes = {pair: PairOutcome.of(result) for pair, result in results.items()}
    kept = {pair for batch in batches(project, outcomes) for pair in batch.pairs}
    files = [f for f in project.files if Stage.FRAGMENT in f.stages and counted in f.source.name]
    gaining = {pair.fragment for pair in kept if outcomes[pair].verdict == "helped"}
    head = f"{host}, {way}", f"{sum(bool(f.programs) for f in files)} of {len(files)}", len(gaining)
    rows = []
    for chip in chips:
        changes = [
            NativeChange(*native_counts([old, new if pair in kept else old], load_target(chip)))
            for pair, result in results.items()
            for old, new in [(result.original, result.rewritten)]
        ]
        taken = [each for each in changes if not each.before.refused and each.before.cost]
        ratios = [1 if new.refused else new.cost / old.cost for old, new in taken]
        moved = [ratio for ratio in ratios if ratio != 1] or [1]
        counts = len(taken), sum(r < 1 for r in ratios), sum(r > 1 for r in ratios)
        means = (f"{each:.3f}" for each in (geometric_mean(moved), geometric_mean(ratios)))
        rows.append((*head, chip, *counts, f"{max(ratios):.2f}", sum(map(breaks, taken)), *means))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chip", choices=PHONES, action="append")
    parser.add_argument("--project", choices=PROJECTS, action="append")
    parser.add_argument("--target", default="gles2")
    arguments = parser.parse_args()
    rows = [
        row
        for host in arguments.project or PROJECTS
        for way in WAYS
        for row in rows_of(host, way, arguments.target, arguments.chip or list(CHIPS))
    ]
    headings = "Project", "Read", "Gain", "Chip", "Pairs", "Helped", "Hurt", "Worst", "Broken"
    print(table((*headings, "Those that changed", "All"), rows))
    print(f"\nThe target is `{arguments.target}`.")


if __name__ == "__main__":
    main()
