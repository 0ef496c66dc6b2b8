"""Times whole frames of real presets, before and after baking parameters and adding passes.

    xvfb-run -s '-screen 0 1024x768x24' python -m bench.frame_times --retroarch [--match crt]

Needs what `bench.presets` does. docs/figures.md has the method. With `--keep DIR`, rewritten
presets stay there, and are not made again. The exit status is 1 below a goal.
"""

import argparse
import hashlib
import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from bench.presets import listed_presets
from bench.printing import table
from bench.retroarch_host import matching_share, screenshot, source_picture
from bench.timing import interleaved
from bench.workers import processor_time
from codemotion.gl import Driver
from codemotion.optimize.options import Options, make_options
from codemotion.passes import PassGraph, Renderer, preset_files, read_preset
from codemotion.passes.optimizing import optimize_passes
from codemotion.passes.restructuring import Restructuring, restructure

SIZE = (900, 675)  # 4.5 times the picture
MATCH_SIZE = (800, 600)  # at 4.5x, some pixels lie on the edge between two texels
HEAVY, GOAL, SHARE = 5, 0.70, 0.998  # plain copies; the mean time; the pixels that match
NOISE = 0.03  # what one graph differs by from itself, on a busy machine
COPY = Path(__file__).with_name("plain_copy.glslp")
SETTINGS = {
    "Baked": Restructuring(bake_parameters=True),
    "Passes": Restructuring(add_passes=True),
    "Both": Restructuring(bake_parameters=True, add_passes=True),
}
_ROUNDS, _RETROARCH_ROUNDS = 31, 3
_RETROARCH_SECONDS, _FEW_FRAMES = 1.2, 3


class Timed(NamedTuple):
    name: str
    copies: float  # the original's time over a plain copy's
    ratios: dict[str, float]  # by setting, and then in RetroArch
    share: float | None = None  # of the pixels that match in RetroArch; 0 if it does not load


def open_driver() -> Driver:
    """llvmpipe on one thread, so that other work on the machine does not change its CPU time."""
    os.environ.update(GALLIUM_DRIVER="llvmpipe", LP_NUM_THREADS="0")
    driver = Driver()
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"  # so that RetroArch's runs all start alike
    return driver


def frame_times(driver: Driver, graphs: Sequence[PassGraph], rounds: int = _ROUNDS) -> list[float]:
    """The CPU time that each takes for a frame. They are drawn in turn, after one to warm up."""

    def finish_frame(renderer: Renderer) -> None:
        renderer.draw()
        with driver.job() as (context, _):
            context.gl.glFinish()

    with ExitStack() as cleanup:
        picture = np.asarray(source_picture())
        renderers = [cleanup.enter_context(Renderer(driver, g, picture, SIZE)) for g in graphs]
        frames = {number: partial(finish_frame, each) for number, each in enumerate(renderers)}
        times = interleaved(frames, 1 + rounds)
    return _paired(np.transpose([[each.processor for each in own[1:]] for own in times.values()]))


def _paired(times: np.ndarray) -> list[float]:
    """By each column's median ratio to the first, since a machine's speed changes over rounds."""
    return list(np.median(times[:, 0]) * np.median(times / times[:, :1], axis=0))


def rewritten(path: Path, folder: Path, steps: Restructuring, options: Options) -> Path:
    """The preset itself if nothing changes. Settings that give the same passes share a folder."""
    preset = read_preset(path)
    graph = restructure(preset.graph, steps, options).graph
    names = " ".join(each.fragment.name for each in graph.passes)  # a new text has a new name
    folder /= f"{path.stem}-{hashlib.sha256(names.encode()).hexdigest()[:8]}"
    root = os.path.commonpath([os.path.abspath(each.parent) for each in preset.files])

    def place(file: Path) -> Path:
        return folder / os.path.relpath(file, root)

    if not folder.exists():
        new = optimize_passes(graph, options, Restructuring()).graph
        files = preset_files(preset, new, place) if new.passes != preset.graph.passes else {}
        folder.mkdir(parents=True)
        for file, data in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
    return place(path) if place(path).exists() else path


def retroarch_frame_times(paths: Sequence[Path], counts: Sequence[int]) -> list[float]:
    """What a long run takes more than a short one, for each frame."""
    times = np.empty((_RETROARCH_ROUNDS, len(paths), 2))
    for turn, number, is_long in np.ndindex(times.shape):
        start = processor_time()
        screenshot(paths[number], SIZE, frames=_FEW_FRAMES + is_long * counts[number])
        times[turn, number, is_long] = processor_time() - start
    return _paired((times[..., 1] - times[..., 0]) / counts)


def measure(driver: Driver, path: Path, folder: Path, arguments: argparse.Namespace) -> Timed:
    original, options = (
        read_preset(path).graph,
        make_options(host="retroarch", target=arguments.target),
    )
    own, copy = frame_times(driver, [original, read_preset(COPY).graph])
    is_heavy = own >= HEAVY * copy
    # A light preset is rewritten too, since it must not come out wrong either.
    settings = arguments.only if is_heavy else arguments.only[-1:]
    paths = {each: rewritten(path, folder, SETTINGS[each], options) for each in settings}
    distinct = list(dict.fromkeys([path, *paths.values()]))
    times = frame_times(driver, [read_preset(each).graph for each in distinct])
    ratios = {name: times[distinct.index(each)] / times[0] for name, each in paths.items()}
    timed, last = Timed(path.stem, own / copy, ratios), paths[settings[-1]]
    if not arguments.retroarch:
        return timed
    if last == path:
        return timed._replace(ratios=ratios | {"In RetroArch": 1.0})
    expected, drawn = (screenshot(each, MATCH_SIZE, frames=_FEW_FRAMES) for each in (path, last))
    if expected is None:
        return timed
    if is_heavy and drawn is not None:
        # The rewrite may be many times faster, and has to run long enough as well.
        counts = [
            round(_RETROARCH_SECONDS / (own * r + copy)) + 1 for r in (1, ratios[settings[-1]])
        ]
        before, after = retroarch_frame_times((path, last), counts)
        if min(before, after) <= 0:
            raise SystemExit(f"{path.stem}: a long run took no longer; is the machine busy?")
        ratios["In RetroArch"] = after / before
    return timed._replace(share=0.0 if drawn is None else matching_share(expected, drawn))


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
    parser.add_argument("--target", help="by default the shaders' own")
    parser.add_argument("--keep", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    listed, others = listed_presets()
    paths = others[: arguments.others] if arguments.others else listed
    timed = []
    with TemporaryDirectory() as temporary, open_driver() as driver:
        folder = arguments.keep or Path(temporary)
        for path in (each for each in paths if arguments.match in each.as_posix()):
            timed.append(measure(driver, path, folder, arguments))
            name, copies, ratios, share = timed[-1]
            print(
                f"  {name}: {copies:.1f}", *(f"{r:.2f}" for r in ratios.values()), share, flush=True
            )
    raise SystemExit(not report(timed, arguments.only))


if __name__ == "__main__":
    main()
