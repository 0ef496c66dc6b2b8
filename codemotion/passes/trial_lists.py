"""The pictures, sizes, frames and parameters with which two graphs are drawn and compared.

There are two lists. One measures the rounding in a change of our own, so it has few sizes and many
values. The other looks for any difference between two graphs, so it varies sizes and filters. No
size here puts a pixel's centre on a texel's edge, where the last bit picks the texel.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from codemotion.passes.graph import RETROARCH, Filtering, PassGraph, words_in
from codemotion.passes.sample_picture import sample_picture
from codemotion.passes.sizes import Size
from codemotion.source.pragma_parameters import PragmaParameter

_WIDTH, _HEIGHT = 70, 54  # no power of two, so that a host pads it
# An input and an output. The scale is even, so that no pixel lies on the centre of a texel either.
_SMALL = (_WIDTH, _HEIGHT), (4 * _WIDTH, 4 * _HEIGHT)
# Shaders take over 400 rows for an interlaced picture.
_LARGE = (9 * _WIDTH, 9 * _HEIGHT), (18 * _WIDTH, 18 * _HEIGHT)
_MAGNIFIED = (_WIDTH, _HEIGHT), (8 * _WIDTH, 8 * _HEIGHT)  # as from 240 rows to 4K
_ODD, _UNEVEN = ((97, 71), (291, 213)), ((75, 59), (346, 262))
_UNPADDED = (256, 256), (512, 512)  # it fills its texture, so that the wrap mode shows
_FEEDBACK_FRAMES, _ANIMATED_FRAMES = 3, 4
_LATE_FRAME = 1001  # after any fade
_MOST_STEPS = 8  # a parameter with no more is a choice of modes, and each one is tried
_MOST_WHOLE_STEPS = 32  # likewise, if it takes whole numbers alone
_RANDOM_SETTINGS = 12


class Trial(NamedTuple):
    picture: Callable[[Size], NDArray[np.uint8]]
    source: Size
    size: Size
    is_smooth: bool = False  # the host's setting, for samplers with no stated filter
    values: tuple[tuple[str, float], ...] = ()  # of parameters that are not as the graphs set them
    frames: range = range(1)
    speed: int = 0  # texels that the picture moves each frame, so that earlier frames differ

    def __str__(self) -> str:
        words = ["{}x{} drawn at {}x{}".format(*self.source, *self.size)]
        words += ["bilinear where no filter is stated"] * self.is_smooth
        return ", ".join([*words, *(f"{name}={value:g}" for name, value in self.values)])


def trials_of_change(changed: PassGraph, is_thorough: bool) -> Iterator[Trial]:
    """If it `is_thorough`, the parameters that are left and the size are varied as well."""
    picture = _opaque_patches if changed.host == RETROARCH else _patches
    yield Trial(picture, *_SMALL, frames=range(_FEEDBACK_FRAMES))
    yield Trial(picture, *_SMALL, frames=range(_LATE_FRAME, _LATE_FRAME + 1))
    if is_thorough:
        yield from (Trial(picture, *_SMALL, values=(*each.items(),)) for each in _settings(changed))
        yield Trial(picture, *_LARGE)
        yield Trial(picture, *_MAGNIFIED)


def trials_of_pair(first: PassGraph, second: PassGraph) -> Iterator[Trial]:
    """As the graphs are, and with the parameters that they set alike at random."""
    passes = first.passes + second.passes
    reads = [read for each in passes for read in each.samplers.values()]
    is_unstated = any(read.filter is Filtering.UNSTATED for read in reads)
    is_animated = any("FrameCount" in words_in(each.fragment.text) for each in passes)
    history = max((read.frames_ago for read in reads), default=0)
    frames = range(max(history + 1, _ANIMATED_FRAMES if is_animated else 1))
    moving = partial(Trial, sample_picture, frames=frames, speed=3)
    yield moving(*_ODD)
    yield moving(*_UNEVEN, is_smooth=is_unstated)
    yield from (moving(*_ODD, values=(*each.items(),)) for each in _shared_settings(first, second))
    yield moving(*_UNPADDED)


def _settings(graph: PassGraph) -> Iterator[Mapping[str, float]]:
    """Each parameter alone, and then all at once."""
    choices = {name: _choices(each) for name, each in graph.parameters.items()}
    yield from ({name: value} for name, values in choices.items() for value in values)
    random = np.random.default_rng(0)
    for _ in range(_RANDOM_SETTINGS * (len(choices) > 1)):
        yield {name: float(random.choice(values)) for name, values in choices.items()}


def _choices(parameter: PragmaParameter) -> list[float]:
    """The ends of its range, and its steps or else its whole numbers if there are few."""
    low, high = parameter.low, parameter.high
    own = parameter.step or np.inf
    most = _MOST_WHOLE_STEPS if own == 1 else _MOST_STEPS
    for start, step in ((low, own), (np.ceil(low), 1)):
        if 0 < (high - low) / step <= most:
            return sorted({low, *np.arange(start, high, step).tolist(), high})
    return [low, high]


def _shared_settings(first: PassGraph, second: PassGraph) -> Iterator[Mapping[str, float]]:
    ours, theirs = (graph.values_in(graph.passes[0]) for graph in (first, second))
    shared = [
        each
        for name, each in first.parameters.items()
        if name in second.parameters and ours[name] == theirs[name] and each.low < each.high
    ]
    generator = np.random.default_rng(0)
    for _ in range(2 if shared else 0):
        values = {}
        for each in shared:
            step = each.step if each.step and each.step > 0 else (each.high - each.low) / 10
            steps = np.rint(generator.random() * (each.high - each.low) / step)
            values[each.name] = min(each.high, each.low + step * float(steps))
        yield values


def _patches(size: Size) -> NDArray[np.uint8]:
    """Patches of every grey, dark ones, noise, and pixel art whose neighbours are often equal."""
    random = np.random.default_rng(0)
    y, x = np.mgrid[:_HEIGHT, :_WIDTH]
    palette = random.integers(0, 256, (3, 3))
    picture = palette[np.where(y % 18 < 9, (x + y // 2) // 3, random.integers(0, 3, x.shape)) % 3]
    picture[16:48, :16] = np.arange(256).reshape(16, 16, 1).repeat(2, axis=0)
    picture[:16, :16] = random.integers(0, 24, (4, 4, 3)).repeat(4, axis=0).repeat(4, axis=1)
    picture[-12:, -24:] = random.integers(0, 256, (12, 24, 3))
    # The greys and the dark patches are premultiplied.
    picture = np.dstack([picture, np.where(x < 16, picture.max(axis=-1), 255)])
    return np.tile(picture.astype(np.uint8), (size[1] // _HEIGHT, size[0] // _WIDTH, 1))


def _opaque_patches(size: Size) -> NDArray[np.uint8]:
    return _patches(size)[..., :3]
