"""Pictures of results, drawn by the local driver and encoded to sit inside a page."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from codemotion import gl
from codemotion.gl.preview import Picture, Preview, sample_image
from codemotion.optimize.result import Rewrite
from codemotion.source import ShaderError

# One level of an 8-bit target comes out mid-grey, and float rounding stays black.
DIFFERENCE_GAIN = 128
_ROUNDING = 1e-3  # a relative range below this may be noise, which is not worth stretching
_UNDEFINED = (1, 0, 1)
_FAINTEST = 0.35  # with less range on screen than this, a picture is stretched


@dataclass(frozen=True)
class Render:
    """The pictures are data URIs."""

    before: str
    after: str
    difference: str
    largest_error: float
    stretched: tuple[float, float] | None  # the values shown as black and white, unless 0 and 1
    is_blank: bool  # the original is one colour all over


class Renders(NamedTuple):
    by_result: Sequence[Render | str | None]  # a string says why a rewritten pair has no pictures
    note: str  # names the driver, or says why there is none
    source: str | None = None  # the image that went in


def render_all(results: Sequence[Rewrite]) -> Renders:
    """Draws the pairs that changed."""
    nothing = [None] * len(results)
    if not any(result.changed for result in results):
        return Renders(nothing, "")
    try:
        driver = gl.Driver()
    except gl.DriverError as error:
        return Renders(nothing, f"There are no pictures: {error}")
    image = sample_image()
    with driver:
        renders = [_render(driver, each, image) if each.changed else None for each in results]
    note = f"Drawn by {driver.name}."
    if gl.is_translated(*(result.original for result in results if result.changed)):
        note += f" NV and Direct3D programs are drawn {gl.TRANSLATED}."
    return Renders(renders, note, _data_uri(to_8_bits(image[..., :3])))


def to_8_bits(colors: NDArray[Any]) -> NDArray[np.uint8]:
    """RGB rows, with NaN as magenta."""
    shown = np.where(np.isnan(colors).any(axis=-1, keepdims=True), _UNDEFINED, colors)
    return np.asarray(np.rint(255 * np.clip(shown, 0, 1)), np.uint8)


def _render(driver: gl.Driver, result: Rewrite, image: Picture) -> Render | str:
    try:
        pairs = next(gl.drawables(driver, result.original, result.rewritten))
        with driver.job() as (context, cleanup):
            preview = Preview(context, cleanup, pairs, result.conditions, image)
            before, after = preview.picture(0), preview.picture(1)
    except ShaderError as error:
        return error.message
    except gl.DriverError as error:
        return str(error)
    with np.errstate(all="ignore"):
        # Where the original is NaN, nothing is claimed.
        error_by_lane = np.where((before == after) | np.isnan(before), 0, np.abs(before - after))
        errors = np.nan_to_num(error_by_lane, nan=np.inf, posinf=np.inf).max(axis=-1)
        stretched = _range_to_stretch(before[..., :3])
        low, high = stretched or (0, 1)
        shown = [to_8_bits((each[..., :3] - low) / (high - low)) for each in (before, after)]
        return Render(
            _data_uri(shown[0]),
            _data_uri(shown[1]),
            _data_uri(to_8_bits(np.dstack([DIFFERENCE_GAIN * errors] * 3))),
            float(errors.max()),
            stretched,
            not np.ptp(shown[0], axis=(0, 1)).any(),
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
