"""Has the real RetroArch draw libretro's shaders and their rewrites for `--host retroarch`.

    xvfb-run -s '-screen 0 1024x768x24' python -m bench.retroarch [--target mali400] [--save DIR]

Needs Debian's `retroarch`, CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. docs/figures.md has
the method. The exit status is 1 if a rewrite does not load or does not match.
"""

import argparse
import os
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

import codemotion
from bench import retroarch_host, workers
from bench.corpus.subjects import Subject, real_glsl_subjects
from bench.printing import table
from bench.retroarch_host import HEIGHT, WIDTH, matching_share

SHARES = {3: 0.999, 2.5: 0.99}  # of the pixels that must match, by scale


class Match(NamedTuple):
    name: str
    shares: dict[float, float]  # of the pixels that match, by scale; empty if one did not load
    fault: str = ""
    is_flat: bool = False  # the original draws one colour, so a match says little


@lru_cache(maxsize=4)  # an original is set against each of its rewrites
def screenshot(shader: str, scale: float) -> np.ndarray | None:
    """A preset of one pass, with nearest filtering. None if it fails to load."""
    with TemporaryDirectory() as name:
        preset = Path(name) / "a.glslp"
        preset.write_text("shaders = 1\nshader0 = a.glsl\nfilter_linear0 = false\n")
        preset.with_suffix(".glsl").write_bytes(shader.encode("utf-8", "surrogateescape"))
        return retroarch_host.screenshot(preset, (round(WIDTH * scale), round(HEIGHT * scale)))


def compare(
    subject: Subject, save: Path | None, targets: list[str | None], native: bool
) -> list[Match]:
    """One for each distinct rewrite."""
    optimize = partial(codemotion.optimize, subject.vertex, subject.fragment, host="retroarch")
    try:
        results = [optimize(target=target) for target in targets]
        results += (optimize(target=each, native=True) for each in targets if each and native)
    except codemotion.ShaderError:
        return []
    texts = dict.fromkeys(each.fragment for each in results)
    return [_match(subject, text, save) for text in texts if text != subject.fragment]


def _match(subject: Subject, rewritten: str, save: Path | None) -> Match:
    shares = {}
    for scale in SHARES:
        before, after = (screenshot(text, scale) for text in (subject.fragment, rewritten))
        if before is None or after is None:
            return Match(subject.name, {}, "original" if before is None else "rewrite")
        shares[scale] = matching_share(before, after)
        if save and shares[scale] < SHARES[scale]:
            save.mkdir(parents=True, exist_ok=True)
            both = Image.fromarray(np.hstack([before, after]).astype(np.uint8))
            both.save(save / f"{Path(subject.name).stem}-{scale}.png")
    return Match(subject.name, shares, is_flat=bool((before == before[0, 0]).all()))


def report(matches: list[Match]) -> bool:
    drawn = [each for each in matches if each.shares]
    misses = {s: [m for m in drawn if m.shares[s] < least] for s, least in SHARES.items()}
    rows = []
    for scale, missed in misses.items():
        names = (f"{Path(each.name).stem} ({each.shares[scale]:.2%})" for each in missed)
        exact = sum(each.shares[scale] == 1 for each in drawn)
        rows.append((f"{scale}x", f"{SHARES[scale]:.1%}", len(drawn), exact, ", ".join(names) or 0))
    print(table(("Scale", "Bar", "Drawn", "Match in every pixel", "Below the bar"), rows))
    faults = {
        which: [m.name for m in matches if m.fault == which] for which in ("original", "rewrite")
    }
    print(
        f"\nOf {len(matches)} rewrites, {len(faults['rewrite'])} do not load, and the originals of "
        f"{len(faults['original'])} do not. {sum(m.is_flat for m in drawn)} draw one flat colour."
    )
    print(*(f"  {which}: {name}" for which in faults for name in faults[which]), sep="\n")
    return not (faults["rewrite"] or any(misses.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only shaders with this in their name")
    parser.add_argument("--target", action="append", default=[None], help="as well as no target")
    parser.add_argument("--native", action="store_true", help="each target with --native too")
    parser.add_argument("--save", type=Path, help="a folder for the pictures that do not match")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    listed = (each for each in real_glsl_subjects() if each.name.startswith("libretro/"))
    subjects = [each for each in listed if arguments.match in each.name]
    job = partial(compare, save=arguments.save, targets=arguments.target, native=arguments.native)
    found = workers.each(job, subjects, arguments.jobs)
    raise SystemExit(not report([each for own in found for each in own]))


if __name__ == "__main__":
    main()
