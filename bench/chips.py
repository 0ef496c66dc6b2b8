"""Counts real GLSL pairs and their rewrites with the chips' own compilers.

    python -m bench.chips [--chip mali400] [--match libretro --host retroarch]

Needs CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. docs/figures.md has the method. The exit
status is 1 if a bar is missed.
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from bench import workers
from bench.corpus.halves import is_fitted_on
from bench.corpus.preset_values import defaults_by_shader
from bench.corpus.subjects import Subject, programs, real_glsl_subjects
from bench.native import PHONES
from bench.printing import table
from bench.released_engine import rewrites_at
from codemotion.native import NativeChange
from codemotion.optimize.native_counts import native_counts
from codemotion.optimize.options import make_options
from codemotion.optimize.result import Programs
from codemotion.optimize.steps import optimize_pairs
from codemotion.passes import PassGraph, RenderPass
from codemotion.passes.baking import bake
from codemotion.passes.programs import programs_of
from codemotion.source import ShaderError
from codemotion.targets import Target, load_target

OWN, NATIVE, SAFE, UNFITTED = "own target", "`--native`", "`gles2`", "`sgx`"
FIRST_RELEASE = "9df253b"  # the last commit before any chip was asked
RELEASED = f"`gles2` at {FIRST_RELEASE}"
DEAREST, DEAREST_WHEN_SAFE, DEARER_SHARE = 1.03, 1.05, 0.1


class Count(NamedTuple):
    name: str
    chip: str
    setting: str
    is_rewritten: bool
    change: NativeChange

    @property
    def ratio(self) -> float:
        """1 if the chip refuses the rewrite, which `is_broken` counts."""
        before, after = self.change
        return 1.0 if after.refused or not before.cost else after.cost / before.cost

    @property
    def is_broken(self) -> bool:
        return self.change.breaks


def baked(
    pair: Programs, path: Path, folder: Path, host: str | None, chip: Target | None
) -> Programs:
    """With its parameters at their defaults. `folder` has the presets that use the file."""
    graph = PassGraph([RenderPass(pair.fragment.source, pair.vertex.source)], host=host)
    defaults = defaults_by_shader(folder).get(path.resolve(), {})
    graph = replace(graph, values={k: v for k, v in defaults.items() if k not in graph.parameters})
    return programs_of(bake(graph, chip=chip)[0].passes[0], host)


def counts_of(
    subject: Subject,
    chips: Sequence[str],
    host: str | None,
    settings: Sequence[str],
    bakes: bool,
    released: Mapping[str, Sequence[str]],
) -> list[Count]:
    """For the chips that take the original. `released` has the first release's rewrites."""
    try:
        pair = programs(subject.vertex, subject.fragment, host)
    except ShaderError:
        return []

    @cache
    def rewrite(target: str, native: bool = False) -> tuple[Programs, bool]:
        if target == RELEASED:
            texts = released.get(subject.name)
            return programs(texts[0], texts[1], host) if texts else pair, bool(texts)
        options = make_options(target=target, native=native, host=host)
        start = pair
        if bakes:
            root = Path(os.environ["CODEMOTION_REAL_SHADERS"])
            start = baked(pair, root / subject.name, root, host, options.target if native else None)
        (result,) = optimize_pairs([start], options)
        return result.rewritten, result.changed

    counts = []
    for chip in chips:
        target = load_target(chip)
        if native_counts([pair], target)[0].refused:
            continue
        ways = {OWN: (chip,), NATIVE: (chip, True), SAFE: ("gles2",), UNFITTED: ("sgx",)}
        for setting in settings:
            rewritten, is_changed = rewrite(*ways.get(setting, (setting,)))
            change = NativeChange(*native_counts([pair, rewritten], target))
            counts.append(Count(subject.name, chip, setting, is_changed, change))
    return counts


def _mean(counts: Sequence[Count]) -> float:
    return geometric_mean([each.ratio for each in counts] or [1])


def _row(chip: str, setting: str, counts: Sequence[Count]) -> tuple[object, ...]:
    ratios = [each.ratio for each in counts]
    halves = ([c for c in counts if is_fitted_on(c.name) == half] for half in (True, False))
    return (
        f"{chip}, {setting}",
        len(counts),
        sum(ratio < 1 for ratio in ratios),
        sum(ratio > 1 for ratio in ratios),
        sum(ratio > DEAREST for ratio in ratios),
        f"{max(ratios):.2f}",
        sum(each.is_broken for each in counts),
        *(f"{_mean(some):.3f}" for some in (*halves, counts)),
    )


def _misses(by_row: dict[tuple[str, str], list[Count]]) -> Iterator[str]:
    bars = {OWN: DEAREST, NATIVE: 1, SAFE: DEAREST_WHEN_SAFE}
    for (chip, setting), counts in by_row.items():
        for each in counts if setting in bars else ():
            if each.ratio > bars[setting] or each.is_broken:
                how = "stops compiling or spills" if each.is_broken else f"is at {each.ratio:.2f}"
                yield f"{chip}, {setting}: {each.name.rpartition('/')[2]} {how}"
    for rival in (RELEASED, UNFITTED):
        chips = [chip for chip, setting in by_row if setting == rival]
        if behind := [c for c in chips if _mean(by_row[c, OWN]) >= _mean(by_row[c, rival])]:
            yield f"the own target's mean does not beat that of {rival} on {', '.join(behind)}"


def report(counts: Sequence[Count]) -> bool:
    by_row = defaultdict(list)
    for each in sorted(counts, key=lambda each: PHONES.index(each.chip)):
        by_row[each.chip, each.setting].append(each)
    headings = ("Chip and target", "Pairs", "Helped", "Hurt", "By over 3%", "Worst", "Broken")
    rows = [_row(*key, own) for key, own in by_row.items()]
    print(table((*headings, "Fitted half", "Held-out half", "All"), rows))
    safe = [each for each in counts if each.setting == SAFE and each.is_rewritten]
    rewrites, dearer = {c.name for c in safe}, {c.name for c in safe if c.ratio > 1}
    if safe:
        print(f"\nOf {len(rewrites)} rewrites for `gles2`, {len(dearer)} are dearer on some chip.")
    misses = list(_misses(by_row))
    misses += ["that is over one in ten"] * (len(dearer) > DEARER_SHARE * len(rewrites))
    if misses:
        print(f"\nMissed: {'; '.join(misses)}.")
    return not misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chip", choices=PHONES, action="append")
    parser.add_argument("--match", default="", help="only pairs with this in their name")
    parser.add_argument("--host", help="a host profile for every pair")
    parser.add_argument("--bake-parameters", action="store_true")
    parser.add_argument("--only-own", action="store_true", help="leave out the other targets")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    subjects = [each for each in real_glsl_subjects() if arguments.match in each.name]
    others = () if arguments.only_own else (SAFE, UNFITTED, RELEASED)
    job = partial(
        counts_of,
        chips=arguments.chip or PHONES,
        host=arguments.host,
        settings=(OWN, NATIVE, *others),
        bakes=arguments.bake_parameters,
        released=rewrites_at(FIRST_RELEASE, subjects, "gles2") if others else {},
    )
    found = workers.each(job, subjects, arguments.jobs)
    raise SystemExit(not report([count for own in found for count in own]))


if __name__ == "__main__":
    main()
