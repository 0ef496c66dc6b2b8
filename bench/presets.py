"""Compares what `codemotion run` draws of real presets with the real RetroArch's screenshot.

    xvfb-run -s '-screen 0 1024x768x24' python -m bench.presets [--match crt] [--cache DIR]

Needs Debian's `retroarch`, CODEMOTION_REAL_SHADERS, and `real-presets.tsv` beside the file that
CODEMOTION_SHADER_LIST names. docs/figures.md has the method. The exit status is 1 below the goal.
"""

import argparse
import csv
import hashlib
import os
import random
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from bench import workers
from bench.printing import table
from bench.retroarch_host import FRAMES, matching_share, screenshot, source_picture
from codemotion import OptionError, ShaderError
from codemotion.gl import DriverError
from codemotion.passes import Preset, read_preset, render

SIZE = (700, 525)  # 3.5 times the picture, so that some pixels lie between two texels
SHARE, GOAL = 0.99, 0.95  # of the pixels of a preset, and of the presets


class Outcome(NamedTuple):
    name: str
    share: float | None  # None if RetroArch does not load it
    refusal: str = ""  # ours
    is_flat: bool = False  # RetroArch draws one colour, so a match says little
    is_exact: bool = False


def _root() -> Path:
    return Path(os.environ["CODEMOTION_REAL_SHADERS"])


def cached_screenshot(preset: Preset, cache: Path | None) -> np.ndarray | None:
    key = hashlib.sha256(repr(SIZE).encode() + b"".join(map(Path.read_bytes, preset.files)))
    path = cache and cache / f"{preset.path.stem}-{key.hexdigest()[:16]}.png"
    if path and path.exists():
        return np.asarray(Image.open(path))
    pixels = screenshot(preset.path, SIZE)
    if path and pixels is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(path)
    return pixels


def compare(path: Path, cache: Path | None) -> Outcome:
    try:
        preset = read_preset(path)
        ours = render(preset.graph, np.asarray(source_picture()), size=SIZE, frames=FRAMES)
    except (ShaderError, OptionError, DriverError) as error:
        share = None if screenshot(path, SIZE) is None else 0.0
        message = getattr(error, "message", str(error))
        return Outcome(path.stem, share, message.replace(f"{_root()}{os.sep}", ""))
    if (theirs := cached_screenshot(preset, cache)) is None:
        return Outcome(path.stem, None)
    is_flat, is_exact = (theirs == theirs[0, 0]).all(), (theirs == ours[..., :3]).all()
    return Outcome(path.stem, matching_share(ours, theirs), "", bool(is_flat), bool(is_exact))


def report(groups: dict[str, list[Outcome]]) -> bool:
    rows, notes, is_met = [], [], True
    for group, outcomes in groups.items():
        drawn = [each for each in outcomes if each.share is not None]
        missed = [each for each in drawn if each.share < SHARE]
        exact, flat = sum(e.is_exact for e in drawn), sum(e.is_flat for e in drawn)
        rows.append((group, len(outcomes), len(drawn), len(drawn) - len(missed), exact, flat))
        notes += (f"{e.name}: {e.refusal or f'{e.share:.1%} of the pixels match'}" for e in missed)
        for each in (each for each in outcomes if each.share is None):
            ours = f"nor does codemotion: {each.refusal}" if each.refusal else "but codemotion does"
            notes.append(f"{each.name}: RetroArch does not load it, {ours}")
        is_met &= len(missed) <= (1 - GOAL) * len(drawn)
    columns = "Presets", "Tried", "RetroArch loads", "Match", "In every bit", "One flat colour"
    print(table(columns, rows), "", *(f"- {note}" for note in notes), sep="\n")
    return is_met


def listed_presets() -> tuple[list[Path], list[Path]]:
    """With all the others, in a random order that never changes."""
    root = _root()
    with Path(os.environ["CODEMOTION_SHADER_LIST"]).with_name("real-presets.tsv").open() as file:
        listed = [root / row["repo"] / row["path"] for row in csv.DictReader(file, delimiter="\t")]
    others = sorted(set(root.rglob("*.glslp")) - set(listed))
    random.Random(1).shuffle(others)
    return listed, others


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only presets with this in their path")
    parser.add_argument("--others", type=int, default=0, help="also so many that are not listed")
    parser.add_argument("--cache", type=Path, help="a folder that keeps RetroArch's screenshots")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    listed, others = listed_presets()
    groups = {}
    for group, paths in {"Listed": listed, "Others, at random": others[: arguments.others]}.items():
        if chosen := [path for path in paths if arguments.match in path.as_posix()]:
            job = partial(compare, cache=arguments.cache)
            groups[group] = list(workers.each(job, chosen, arguments.jobs))
    raise SystemExit(not report(groups))


if __name__ == "__main__":
    main()
