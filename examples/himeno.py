"""The Himeno benchmark: Jacobi steps for the pressure's Poisson equation, on 19 points.

python examples/himeno.py OUTPUT.png
"""

import sys

import numpy as np
from PIL import Image

from codemotion.pipeline import Device, Until, stencil

OMEGA = 0.8


@stencil
def himeno(p, a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, source, inside):
    total = (
        a0 * p[1, 0, 0]
        + a1 * p[0, 1, 0]
        + a2 * p[0, 0, 1]
        + b0 * (p[1, 1, 0] - p[1, -1, 0] - p[-1, 1, 0] + p[-1, -1, 0])
        + b1 * (p[0, 1, 1] - p[0, -1, 1] - p[0, 1, -1] + p[0, -1, -1])
        + b2 * (p[1, 0, 1] - p[-1, 0, 1] - p[1, 0, -1] + p[-1, 0, -1])
        + c0 * p[-1, 0, 0]
        + c1 * p[0, -1, 0]
        + c2 * p[0, 0, -1]
        + source
    )
    return p + OMEGA * (total * a3 - p) * inside


def in_numpy(p, *coefficients, steps):
    def at(*offset):
        return p[tuple(slice(1 + n, side - 1 + n) for n, side in zip(offset, p.shape, strict=True))]

    p = p.copy()
    *a, b0, b1, b2, c0, c1, c2, source, inside = (each[1:-1, 1:-1, 1:-1] for each in coefficients)
    for _ in range(steps):
        total = source + a[0] * at(1, 0, 0) + a[1] * at(0, 1, 0) + a[2] * at(0, 0, 1)
        total += c0 * at(-1, 0, 0) + c1 * at(0, -1, 0) + c2 * at(0, 0, -1)
        for i, j in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            total += i * j * (b0 * at(i, j, 0) + b1 * at(0, i, j) + b2 * at(i, 0, j))
        at(0, 0, 0)[...] += OMEGA * (total * a[3] - at(0, 0, 0)) * inside
    return p


def problem(shape):
    """The benchmark's own start. `inside` is 0 on the faces, which therefore keep their values."""
    height = np.linspace(0, 1, shape[0], dtype=np.float32)[:, None, None]
    constants = (1, 1, 1, 1 / 6, 0, 0, 0, 1, 1, 1, 0)
    inside = np.pad(np.ones([side - 2 for side in shape], np.float32), 1)
    arrays = (np.full(shape, each, np.float32) for each in constants)
    return [np.broadcast_to(height**2, shape).copy(), *arrays, inside]


def main(output):
    arrays = problem((33, 33, 65))
    residual = stencil(lambda p, before: ((p - before) / OMEGA) ** 2)
    settled = Until("sum", of=residual, below=1e-5, every=20)
    with Device() as device:
        pressure = device.run(himeno, *arrays, steps=5000, until=settled)
    error = abs(pressure - in_numpy(*arrays, steps=settled.steps)).max()
    print(f"The residual is {settled.value:.2e} after {settled.steps} steps.")
    print(f"The largest difference from NumPy is {error:.1e}.")
    change = (pressure - arrays[0])[:, 16]
    glow = np.clip(3 * change[..., None] / change.max() - (0, 1, 2), 0, 1)
    Image.fromarray(np.uint8(255 * glow)).resize((390, 198), Image.NEAREST).save(output)
    return error


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
