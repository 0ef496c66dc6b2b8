"""Turns a photograph into an inked drawing, with no transfer between the passes.

python examples/photo.py OUTPUT.jpg [PHOTO]

With no PHOTO, it draws a noisy landscape of its own.
"""

import sys

import numpy as np
from PIL import Image, ImageOps

from codemotion.pipeline import Device, filters, stencil


@stencil
def ink(u, *, strength=0.03):
    """Darkens the edges."""
    slope = np.hypot(u[0, 1] - u[0, -1], u[1, 0] - u[-1, 0])
    return u * np.clip(1.15 - strength * slope, 0, 1)


@stencil
def flatten(u, *, step=24):
    """Pointwise, so it is fused into the pass before it."""
    return step * np.floor(u / step + 0.5)


def landscape(size=512):
    """Mountains at sunset above a lake, with the noise of a poor camera."""
    random, shore = np.random.default_rng(7), 0.7
    y, x = np.mgrid[:size, :size] / size
    depth = np.maximum(y - shore, 0)
    x = x + 0.07 * depth * np.sin(170 * depth**0.5)  # ripples
    y = y - 3.1 * depth  # the lake mirrors what is above the shore

    sky = np.array([(35, 45, 110), (150, 80, 150), (250, 130, 100), (255, 205, 120)])
    image = np.dstack([np.interp(y, (0, 0.18, 0.34, 0.48), channel) for channel in sky.T])

    def paint(opacity, color):
        image[:] += np.clip(opacity, 0, 1)[..., None] * (color - image)

    sun = np.hypot(x - 0.64, y - 0.29)
    paint(0.9 * np.exp(-7 * sun), (255, 200, 120))
    paint(size * (0.085 - sun), (255, 245, 205))
    ranges = {0.42: (160, 90, 140), 0.5: (105, 60, 125), 0.58: (55, 40, 95), 0.66: (20, 25, 55)}
    for level, color in ranges.items():
        ridge = level + sum(
            np.interp(x, np.linspace(0, 1, n), random.uniform(-1, 1, n)) * (0.8 - level) / n
            for n in (5, 11, 23, 47, 97)
        )
        paint(size * (y - ridge), color)
        paint(np.minimum(2.2 * (y - ridge), 0.8 - level), (245, 170, 165))  # mist
    paint(np.minimum(size * depth, 0.3 - 0.5 * depth), (40, 70, 140))

    image += random.normal(0, 4, image.shape)
    image[random.random(x.shape) < 0.005] = 255  # hot pixels
    return np.uint8(image.clip(0, 255))


def main(output, path=None):
    if path is None:
        photo = landscape()
    else:
        photo = np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))
    smooth = filters.median(3) | filters.gaussian(1.2)
    with Device() as device:
        pictures = [device.run(chain, photo) for chain in (smooth, smooth | ink | flatten)]
    Image.fromarray(np.hstack([photo, *pictures])).save(output)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
