"""A small picture to show a filter on, and the size at which a graph would show it."""

import numpy as np
from numpy.typing import NDArray

from codemotion.passes.graph import INPUT, OUTPUT, PassGraph
from codemotion.passes.sizes import Size, picture_sizes

SIZE = (160, 120)
_USUAL_SCALE, _LARGEST_SCALE = 4, 6
_BARS = ((1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0))
_DITHER = np.array([[0, 2], [3, 1]]) / 4


def sample_picture(size: Size = SIZE) -> NDArray[np.uint8]:
    """Pixel art, in RGBA: flat colours, outlines at many slopes, dithering, fine lines and a ramp.

    Those are what scalers, CRT and LCD filters each treat in their own way.
    """
    rows, columns = np.mgrid[: size[1], : size[0]]
    x, y = (columns + 0.5) * 160 / size[0], (rows + 0.5) * 120 / size[1]
    band = np.floor(y / 14 + _DITHER[rows % 2, columns % 2])[..., None]
    rgb = np.array([40, 90, 200]) + band * np.array([26, 22, 8])

    def outlined(inside: NDArray[np.bool_], color: tuple[int, int, int]) -> None:
        padded = np.pad(inside, 1)
        beside = padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]
        rgb[beside] = 20, 16, 32
        rgb[inside] = color

    outlined(np.hypot(x - 128, y - 24) < 13, (255, 220, 70))
    outlined(y > 38 + np.abs(x - 30), (130, 110, 160))
    outlined(y > 70 - 9 * np.sin(x / 17), (60, 170, 80))
    outlined((np.abs(x - 80) < 14) & (np.abs(y - 66) < 12), (240, 225, 190))
    outlined((y > 38 + 0.8 * np.abs(x - 80)) & (y < 54), (210, 50, 45))
    outlined((np.abs(x - 73) < 3) & (np.abs(y - 71) < 7), (120, 70, 30))
    outlined(np.hypot(x - 86, y - 63) < 4, (90, 220, 255))
    rgb[y > 88] = (
        np.where(x < 53, columns, np.where(x < 107, rows, rows + columns))[y > 88, None] % 2 * 255
    )
    rgb[y > 96] = 255 * np.array(_BARS)[(x / 20).astype(int)][y > 96]
    rgb[y > 108] = (x * 255 / 160)[y > 108, None]
    return np.dstack([rgb.clip(0, 255), np.full_like(x, 255)]).astype(np.uint8)


def own_size(graph: PassGraph, source: Size) -> Size:
    """The whole multiple of the input that the graph itself enlarges to, or else four times it."""
    small, large = (picture_sizes(graph.passes, source, (n, n)) for n in (1000, 2000))
    fixed = (size for name, size in small.items() if size == large[name] and name != OUTPUT)
    scales = [height // small[INPUT][1] for _, height in fixed]
    scale = min(max(scales), _LARGEST_SCALE)
    if scale < 2 or (scale == 2 and small[graph.passes[-1].name] != large[graph.passes[-1].name]):
        scale = _USUAL_SCALE  # a pass that fills the screen wants room for its detail
    return scale * source[0], scale * source[1]
