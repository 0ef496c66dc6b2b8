"""The size of each picture in a graph."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from codemotion.ir.promises import OptionError
from codemotion.passes.graph import INPUT, OUTPUT, PIXELS, RenderPass

Size = tuple[int, int]  # width and height


class Extent(NamedTuple):
    """A picture lies in the corner of its texture, which a host may make larger."""

    picture: Size
    texture: Size


def checked_size(size: Any) -> Size:
    sides = list(size) if isinstance(size, Iterable) else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise OptionError(f"a size is a width and a height in pixels, not {size!r}")
    return int(sides[0]), int(sides[1])


def picture_sizes(passes: Iterable[RenderPass], source: Size, output: Size) -> dict[str, Size]:
    """By name, with those of the input and the output."""
    sizes = {INPUT: source, OUTPUT: output, PIXELS: (1, 1)}
    for each in passes:
        sides = [
            _scaled(sizes[scale.of or INPUT][axis], scale.factor)
            for axis, scale in enumerate(each.size or ())
        ]
        sizes[each.name] = (sides[0], sides[1]) if sides else output
    del sizes[PIXELS]
    return sizes


def _scaled(side: int, factor: float) -> int:
    """In float32, as in RetroArch, where 0.1 of 250 is 25 and 0.333333 of 300 is 99."""
    return max(1, int(np.float32(min(float(np.float32(factor)) * side, 2.0**31))))
