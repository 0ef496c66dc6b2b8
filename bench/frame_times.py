"""Times whole frames of real presets, before and after baking parameters and adding passes.

    xvfb-run -s '-screen 0 1024x768x24' python -m bench.frame_times --retroarch [--match crt]

Needs what `bench.presets` does. docs/figures.md has the method. With `--keep DIR`, rewritten
presets stay there, and are not made again. The exit status is 1 below a goal.
"""

import argparse
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from bench.presets import listed_presets
from bench.printing import table
from bench.retroarch_host import matching_share, screenshot, source_picture
from bench.workers import processor_time
from codemotion.gl import Driver
from codemotion.passes import PassGraph, Renderer, optimize_graph, preset_files, read_preset

SIZE = (900, 675)  # 4.5 times the picture
MATCH_SIZE = (800, 600)  # at 4.5x, some pixels lie on the edge between two texels
HEAVY, GOAL, SHARE = 5, 0.70, 0.998  # plain copies; the mean time; the pixels that match
NOISE = 0.03  # what one graph differs by from itself, on a busy machine
COPY = Path(__file__).with_name("plain_copy.glslp")
SETTINGS = {
    "Neither": {},
    "Baked": {"bake_parameters": True},
    "Passes": {"add_passes": True},
    "Both": {"bake_parameters": True, "add_passes": True},
}
_ROUNDS = 9
_RETROARCH_SECONDS, _FEW_FRAMES = 1.5, 3


class Timed(NamedTuple):
    name: str
    copies: float  # the original's time over a plain copy's
    ratios: dict[str, float]  # by setting, and then in RetroArch
    share: float | None = None  # of the pixels that match in RetroArch; 0 if it does not load


def open_driver() -> Driver:
    """llvmpipe on one thread, so that other work on the machine does not change its CPU time."""
    os.environ.update(GALLIUM_DRIVER="llvmpipe", LP_NUM_THREADS="0")
    return Driver()


def frame_times(driver: Driver, graphs: Sequence[PassGraph]) -> list[float]:
    """The least CPU time that each takes for a frame. They are drawn in turn."""
    times = [np.inf] * len(graphs)
    with ExitStack() as cleanup:
        picture = np.asarray(source_picture())
        renderers = [cleanup.enter_context(Renderer(driver, g, picture, SIZE)) for g in graphs]
        for _ in range(1 + _ROUNDS):
            for number, renderer in enumerate(renderers):
                start = time.process_time()
                renderer.draw()
                with driver.job() as (context, _):
                    context.gl.glFinish()
                times[number] = min(times[number], time.process_time() - start)
    return times


def rewritten(path: Path, folder: Path, options: Mapping[str, bool]) -> Path:
    """The preset itself if nothing changes."""
    preset = read_preset(path)
    root = os.path.commonpath([os.path.abspath(each.parent) for each in preset.files])
    new, unchanged = folder / os.path.relpath(path, root), folder / "unchanged"
    if not (new.exists() or unchanged.exists()):
        result = optimize_graph(preset.graph, **options)
        files = preset_files(preset, result.graph, lambda p: folder / os.path.relpath(p, root))
        for file, data in (files if result.changed else {unchanged: b""}).items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
    return new if new.exists() else path


def retroarch_time(path: Path, frames: int) -> float:
    """Of a frame: what a long run takes more than a short one."""
    times = []
    for count in (_FEW_FRAMES, _FEW_FRAMES + frames):
        start = processor_time()
        screenshot(path, SIZE, frames=count)
        times.append(processor_time() - start)
    return (times[1] - times[0]) / frames


def measure(
    driver: Driver, path: Path, folder: Path, settings: Sequence[str], in_retroarch: bool
) -> Timed:
    original = read_preset(path).graph
    own, copy = frame_times(driver, [original, read_preset(COPY).graph])
    is_heavy = own >= HEAVY * copy
    # A light preset is rewritten too, since it must not come out slower or wrong either.
    settings = settings if is_heavy else settings[-1:]
    paths = {each: rewritten(path, folder / each / path.stem, SETTINGS[each]) for each in settings}
    changed = {name: each for name, each in paths.items() if each != path}
    graphs = [original, *(read_preset(each).graph for each in changed.values())]
    before, *after = frame_times(driver, graphs) if changed else [own]
    ratios = dict.fromkeys(paths, 1.0) | {
        n: t / before for n, t in zip(changed, after, strict=True)
    }
    if not in_retroarch:
        return Timed(path.stem, own / copy, ratios)
    if not (last := changed.get(settings[-1])):
        return Timed(path.stem, own / copy, ratios | {"In RetroArch": 1.0})
    expected, drawn = (screenshot(each, MATCH_SIZE) for each in (path, last))
    if expected is None:
        return Timed(path.stem, own / copy, ratios)
    if is_heavy and drawn is not None:
        frames = round(_RETROARCH_SECONDS / (own + copy)) + _FEW_FRAMES
        ratios["In RetroArch"] = retroarch_time(last, frames) / retroarch_time(path, frames)
    share = 0.0 if drawn is None else matching_share(expected, drawn)
    return Timed(path.stem, own / copy, ratios, share)


def report(timed: Sequence[Timed], settings: Sequence[str]) -> bool:
    heavy = [each for each in timed if each.copies >= HEAVY]
    columns = list(dict.fromkeys(name for each in heavy for name in each.ratios))
    rows, means, slower = [], {}, {}
    for name in columns:
        ratios = [each.ratios[name] for each in heavy if name in each.ratios]
        means[name], slower[name] = geometric_mean(ratios), sum(r > 1 + NOISE for r in ratios)
        faster = sum(ratio < 1 - NOISE for ratio in ratios)
        worst = f"{max(ratios):.2f}"
        rows.append((name, len(ratios), f"{means[name]:.3f}", faster, slower[name], worst))
    print(table(("Options", "Presets", "Time", "Faster", "Slower", "Worst"), rows), end="\n\n")
    cells = (
        (e.name, f"{e.copies:.0f}", *(f"{e.ratios.get(name, np.nan):.2f}" for name in columns))
        for e in sorted(heavy, key=lambda each: each.ratios[settings[-1]])
    )
    print(table(("Preset", "Copies", *columns), list(cells)), end="\n\n")
    if light := [each.ratios[settings[-1]] for each in timed if each.copies < HEAVY]:
        mean = geometric_mean(light)
        print(f"The {len(light)} lighter presets take {mean:.3f}, and at worst {max(light):.2f}.")
    shares = {each.name: each.share for each in timed if each.share is not None}
    missed = [f"{name} ({share:.2%})" for name, share in shares.items() if share < SHARE]
    if shares:
        loading = sum(share > 0 for share in shares.values())
        below = f" Below that: {', '.join(missed)}." * bool(missed)
        print(
            f"RetroArch loads {loading} of {len(shares)} rewritten presets, and "
            f"{len(shares) - len(missed)} match in {SHARE:.1%} of the pixels.{below}"
        )
    return bool(heavy) and means[settings[-1]] <= GOAL and not (slower[settings[-1]] or missed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only presets with this in their path")
    parser.add_argument("--others", type=int, help="in place of the listed ones, so many others")
    parser.add_argument("--only", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--retroarch", action="store_true", help="for the last of the settings")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    listed, others = listed_presets()
    paths = others[: arguments.others] if arguments.others else listed
    timed = []
    with TemporaryDirectory() as temporary, open_driver() as driver:
        folder = arguments.keep or Path(temporary)
        for path in (each for each in paths if arguments.match in each.as_posix()):
            timed.append(measure(driver, path, folder, arguments.only, arguments.retroarch))
            name, copies, ratios, share = timed[-1]
            print(
                f"  {name}: {copies:.1f}", *(f"{r:.2f}" for r in ratios.values()), share, flush=True
            )
    raise SystemExit(not report(timed, arguments.only))


if __name__ == "__main__":
    main()
