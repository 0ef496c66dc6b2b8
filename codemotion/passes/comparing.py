"""Whether two graphs draw the same picture.

Graphs that differ only in their shaders are compared pass by pass, like any two pairs, which finds
differences that few inputs show. Any two are also drawn whole, which tests what that takes for
granted. No size here puts a pixel's centre on a texel's edge, where the last bit picks the texel.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.gl import Driver
from codemotion.ir.promises import TAP_MERGING, Promise
from codemotion.optimize.mirrored_parameters import conditions_between
from codemotion.optimize.options import Options
from codemotion.optimize.verification import verify_pair
from codemotion.passes.drawing.renderer import Renderer
from codemotion.passes.drawing.surfaces import to_bytes
from codemotion.passes.error_growth import LEVELS
from codemotion.passes.facts import with_facts
from codemotion.passes.graph import Filtering, PassGraph, RenderPass, words_in
from codemotion.passes.programs import programs_of
from codemotion.passes.sample_picture import sample_picture
from codemotion.passes.sizes import Size
from codemotion.passes.trials import MOST_ON_STEPS
from codemotion.source import Source
from codemotion.verify import Comparison, Verdict

# An input and an output. Only the last fills a padded texture, so that its wrap mode shows.
_SIZES = (((97, 71), (291, 213)), ((75, 59), (346, 262)), ((256, 256), (512, 512)))
_ANIMATED_FRAMES = 4
_NO_TEXT = Source("", "")


class Trial(NamedTuple):
    source: Size
    size: Size
    values: Mapping[str, float]  # of the parameters that are not as the graphs set them
    is_smooth: bool  # the host's setting, for samplers with no stated filter

    def __str__(self) -> str:
        words = ["{}x{} drawn at {}x{}".format(*self.source, *self.size)]
        words += ["bilinear where no filter is stated"] * self.is_smooth
        return ", ".join([*words, *(f"{name}={value:g}" for name, value in self.values.items())])


@dataclass(frozen=True)
class PictureComparison:
    verdict: Verdict
    message: str
    largest_error: float  # from 0 to 1
    pictures: tuple[NDArray[np.uint8], ...] = field(default=(), repr=False)  # if they differ


def compare_pictures(driver: Driver, first: PassGraph, second: PassGraph) -> PictureComparison:
    """Only colour counts, since a screen shows no alpha."""
    largest, on_steps, has_contrast, trials = 0, 0, False, list(_trials(first, second))
    for trial in trials:
        frames = (
            _frames(driver, each, trial, _frame_count(first, second)) for each in (first, second)
        )
        for number, (before, after) in enumerate(zip(*map(list, frames), strict=True), 1):
            if before.shape != after.shape:
                return PictureComparison(Verdict.DIFFERENT, f"the sizes differ with {trial}", 1)
            errors = np.abs(before.astype(int) - after).max(axis=-1)
            largest, beyond = max(largest, int(errors.max())), int((errors > LEVELS).sum())
            if beyond > MOST_ON_STEPS * errors.size:
                message = (
                    f"{beyond / errors.size:.1%} of the pixels differ by over {LEVELS} of 255 "
                    f"levels, and at most by {errors.max()}, in frame {number} of {trial}"
                )
                return PictureComparison(Verdict.DIFFERENT, message, largest / 255, (before, after))
            on_steps += beyond
            has_contrast |= bool(np.ptp(before, axis=(0, 1)).max() > LEVELS)
    if not has_contrast:
        return PictureComparison(Verdict.INCONCLUSIVE, "both draw a flat colour", largest / 255)
    message = (
        f"the pictures agree within {min(largest, LEVELS)} of 255 levels in {len(trials)} trials"
    )
    message += f", but for {on_steps} scattered pixels" * bool(on_steps)
    return PictureComparison(Verdict.SAME, message, largest / 255)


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


def _trials(first: PassGraph, second: PassGraph) -> Iterator[Trial]:
    """As the graphs are; then with each parameter that they set alike at random."""
    ours, theirs = (graph.values_in(graph.passes[0]) for graph in (first, second))
    shared = [
        each
        for name, each in first.parameters.items()
        if name in second.parameters and ours[name] == theirs[name] and each.low < each.high
    ]
    reads = (read for g in (first, second) for each in g.passes for read in each.samplers.values())
    is_unstated = any(read.filter is Filtering.UNSTATED for read in reads)
    yield Trial(*_SIZES[0], {}, False)
    yield Trial(*_SIZES[1], {}, is_unstated)
    generator = np.random.default_rng(0)
    for _ in range(2 if shared else 0):
        values = {}
        for each in shared:
            step = each.step if each.step and each.step > 0 else (each.high - each.low) / 10
            steps = np.rint(generator.random() * (each.high - each.low) / step)
            values[each.name] = min(each.high, each.low + step * float(steps))
        yield Trial(*_SIZES[0], values, False)
    yield Trial(*_SIZES[2], {}, False)


def _frame_count(*graphs: PassGraph) -> int:
    passes = [each for graph in graphs for each in graph.passes]
    history = max(
        (read.frames_ago for each in passes for read in each.samplers.values()), default=0
    )
    is_animated = any("FrameCount" in words_in(each.fragment.text) for each in passes)
    return max(history + 1, _ANIMATED_FRAMES if is_animated else 1)


def _frames(driver: Driver, graph: PassGraph, trial: Trial, count: int) -> Iterator[NDArray[Any]]:
    """The picture moves, so that earlier frames differ from the present one."""
    if trial.is_smooth:
        graph = replace(graph, passes=tuple(map(_smoothed, graph.passes)))
    pixels = sample_picture(trial.source)
    with Renderer(driver, graph.with_values(trial.values), pixels, trial.size) as renderer:
        for number in range(count):
            renderer.upload(np.roll(pixels, 3 * number, axis=1))
            renderer.draw()
            colors = renderer.read()[..., :3]
            yield colors if colors.dtype == np.uint8 else to_bytes(colors)


def _smoothed(each: RenderPass) -> RenderPass:
    samplers = {
        name: replace(read, filter=Filtering.LINEAR) if read.filter is Filtering.UNSTATED else read
        for name, read in each.samplers.items()
    }
    return replace(each, samplers=samplers)
