"""Pictures of results, drawn by the local driver and encoded to sit inside a page."""

from base64 import b64encode
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from codemotion import gl
from codemotion.gl.preview import Picture, Preview, sample_image
from codemotion.ir.promises import OptionError
from codemotion.optimize.result import Rewrite
from codemotion.passes import PassGraph, render, time_graphs
from codemotion.passes.retroarch.reading import default_graph
from codemotion.passes.sample_picture import SIZE, own_size, sample_picture
from codemotion.passes.sizes import Size
from codemotion.source import ShaderError, Source

# One level of an 8-bit target comes out mid-grey, and float rounding stays black.
DIFFERENCE_GAIN = 128
_ROUNDING = 1e-3  # a relative range below this may be noise, which is not worth stretching
_UNDEFINED = (1, 0, 1)
_FAINTEST = 0.35  # with less range on screen than this, a picture is stretched
_DETAIL_WIDTH = 80  # pixels
_DETAIL_CENTRE = (0.55, 0.46)  # where both test pictures have edges and several colours
_FRAMES = 8  # enough for every earlier frame that a preset can read
_ROUNDS = 10
_MOST_PRESETS = 24  # each adds about a megabyte to the page


@dataclass(frozen=True)
class Render:
    """The pictures are data URIs."""

    before: str
    after: str
    difference: str
    largest_error: float
    stretched: tuple[float, float] | None  # the values shown as black and white, unless 0 and 1
    is_blank: bool  # the original is one colour all over
    details: tuple[str, ...]  # before and after
    window: tuple[float, ...]  # the detail's left, top, width and height, in percent
    size: Size
    source_size: Size


class PresetRewrite(NamedTuple):
    name: str
    original: PassGraph
    rewritten: PassGraph

    @property
    def changed(self) -> bool:
        return self.original.passes != self.rewritten.passes


class DrawnPreset(NamedTuple):
    render: Render | str | None
    timings: Sequence[gl.Timing] = ()  # the original's, and the rewrite's if it changed


class Renders(NamedTuple):
    by_result: Sequence[Render | str | None]  # a string says why a rewritten pair has no pictures
    by_preset: Sequence[DrawnPreset]
    note: str  # names the driver, or says why there is none
    sources: Sequence[str] = ()  # the images that went in


def render_all(results: Sequence[Rewrite], presets: Sequence[PresetRewrite] = ()) -> Renders:
    """Draws the first presets, and the other pairs that changed."""
    nothing = [None] * len(results), [DrawnPreset(None)] * len(presets)
    if not (presets or any(result.changed for result in results)):
        return Renders(*nothing, "")
    try:
        driver = gl.Driver()
    except gl.DriverError as error:
        return Renders(*nothing, f"There are no pictures: {error}")
    in_presets = {each.fragment.name for preset in presets for each in preset.original.passes}
    too_many = DrawnPreset(f"Only the first {_MOST_PRESETS} presets are drawn.")
    with driver:
        renders = [_render_pair(driver, each, in_presets) for each in results]
        drawn = [_draw_preset(driver, each) for each in presets[:_MOST_PRESETS]]
    note = f"Drawn by {driver.name}."
    if gl.is_translated(*(result.original for result in results if result.changed)):
        note += f" NV and Direct3D programs are drawn {gl.TRANSLATED}."
    every = (*renders, *(each.render for each in drawn))
    are_small = {each.source_size == SIZE for each in every if isinstance(each, Render)}
    images = {False: to_8_bits(sample_image()[..., :3]), True: sample_picture()[..., :3]}
    sources = [_data_uri(images[each]) for each in sorted(are_small)]
    return Renders(renders, drawn + [too_many] * (len(presets) - len(drawn)), note, sources)


def to_8_bits(colors: NDArray[Any]) -> NDArray[np.uint8]:
    """RGB rows, with NaN as magenta."""
    shown = np.where(np.isnan(colors).any(axis=-1, keepdims=True), _UNDEFINED, colors)
    return np.asarray(np.rint(255 * np.clip(shown, 0, 1)), np.uint8)


def _draw_preset(driver: gl.Driver, preset: PresetRewrite) -> DrawnPreset:
    graphs = [preset.original, *[preset.rewritten] * preset.changed]
    try:
        pictures = _render_graphs(driver, preset.original, preset.rewritten)
        timings = time_graphs(
            graphs, sample_picture(), size=pictures.size, rounds=_ROUNDS, driver=driver
        )
    except (ShaderError, OptionError, gl.DriverError) as error:
        return DrawnPreset(error.message if isinstance(error, ShaderError) else str(error))
    return DrawnPreset(pictures, timings)


def _render_graphs(driver: gl.Driver, original: PassGraph, rewritten: PassGraph) -> Render:
    is_delayed = any(read.frames_ago for each in original.passes for read in each.samplers.values())
    size, frames = own_size(original, SIZE), _FRAMES if is_delayed else 1
    before, after = (
        np.asarray(render(each, sample_picture(), size=size, frames=frames, driver=driver))[..., :3]
        / np.float32(255)
        for each in (original, rewritten)
    )
    return _compared(before, after, SIZE, None)


def _render_pair(
    driver: gl.Driver, result: Rewrite, in_presets: Collection[str]
) -> Render | str | None:
    source, conditions = result.original.fragment.source, result.conditions
    if not result.changed:
        return None
    if source.name in in_presets:
        return "They are with its preset, above."
    needs_host = conditions.uploads or conditions.constants or conditions.texels
    old, new = (default_graph([each]) for each in (source, Source(result.fragment)))
    if old and new and not needs_host:
        with suppress(ShaderError, OptionError):  # it may need more than RetroArch gives
            return _render_graphs(driver, old, new)
    try:
        pairs = next(gl.drawables(driver, result.original, result.rewritten))
        with driver.job() as (context, cleanup):
            preview = Preview(context, cleanup, pairs, conditions, sample_image())
            before, after = preview.picture(0), preview.picture(1)
    except ShaderError as error:
        return error.message
    except gl.DriverError as error:
        return str(error)
    with np.errstate(all="ignore"):
        return _compared(before, after, preview.size, _range_to_stretch(before[..., :3]))


def _compared(
    before: Picture, after: Picture, source_size: Size, stretched: tuple[float, float] | None
) -> Render:
    sides = np.array(before.shape[1::-1])
    window = np.maximum(1, sides * min(_DETAIL_WIDTH, sides[0] // 4) // sides[0])
    left, top = corner = (sides * _DETAIL_CENTRE - window / 2).astype(int)
    with np.errstate(all="ignore"):
        # Where the original is NaN, nothing is claimed.
        error_by_lane = np.where((before == after) | np.isnan(before), 0, np.abs(before - after))
        errors = np.nan_to_num(error_by_lane, nan=np.inf, posinf=np.inf).max(axis=-1)
        low, high = stretched or (0, 1)
        shown = [to_8_bits((each[..., :3] - low) / (high - low)) for each in (before, after)]
        return Render(
            _data_uri(shown[0]),
            _data_uri(shown[1]),
            _data_uri(to_8_bits(np.dstack([DIFFERENCE_GAIN * errors] * 3))),
            float(errors.max()),
            stretched,
            not np.ptp(shown[0], axis=(0, 1)).any(),
            tuple(_data_uri(each[top:, left:][: window[1], : window[0]]) for each in shown),
            tuple(np.round(100 * np.array([corner, window]) / sides, 1).ravel().tolist()),
            (int(sides[0]), int(sides[1])),
            source_size,
        )


def _range_to_stretch(colors: NDArray[Any]) -> tuple[float, float] | None:
    finite = colors[np.isfinite(colors)]
    if not finite.size:
        return None
    low, high = map(float, np.percentile(finite, [1, 99]))
    is_faint = min(high, 1) - max(low, 0) < _FAINTEST
    return (low, high) if is_faint and high - low > _ROUNDING * max(-low, high) else None


def _data_uri(colors: NDArray[np.uint8]) -> str:
    encoded = BytesIO()
    Image.fromarray(colors).save(encoded, "WEBP", lossless=True, method=2)
    return f"data:image/webp;base64,{b64encode(encoded.getvalue()).decode()}"
