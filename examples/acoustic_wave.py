"""A pulse of sound meets a faster layer. The volume's differences are of the eighth order.

python examples/acoustic_wave.py OUTPUT.png
"""

import sys

import numpy as np
from PIL import Image

from codemotion.pipeline import Device, stencil

# Of a second derivative, by the distance from the centre.
WEIGHTS = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)


@stencil
def wave(u, before, courant):
    """`courant` is (speed * time step / spacing)². The step is stable where it is below 0.2."""
    laplacian = 3 * WEIGHTS[0] * u
    for n in range(1, 5):
        around = u[-n, 0, 0] + u[n, 0, 0] + u[0, -n, 0] + u[0, n, 0] + u[0, 0, -n] + u[0, 0, n]
        laplacian += WEIGHTS[n] * around
    return 2 * u - before + courant * laplacian, u


def in_numpy(u, before, courant, *, steps):
    for _ in range(steps):
        padded, laplacian = np.pad(u, 4), 0
        for axis in range(3):
            for n in range(-4, 5):
                window = [slice(4, -4)] * 3
                window[axis] = slice(4 + n, 4 + n + u.shape[axis])
                laplacian += WEIGHTS[abs(n)] * padded[tuple(window)]
        u, before = 2 * u - before + courant * laplacian, u
    return u, before


def main(output):
    z, y, x = np.indices((72, 64, 96), np.float32)
    pulse = np.exp(-((z - 26) ** 2 + (y - 32) ** 2 + (x - 48) ** 2) / 6)
    courant = np.where(z > 40 + x / 12, np.float32(0.18), np.float32(0.07))
    fields, frames = (pulse, pulse), []
    with Device() as device:
        for _ in range(3):
            fields = device.run(wave, *fields, courant, steps=32, boundary="constant")
            frames.append(fields[0][:, 32] / abs(fields[0]).max())
    error = abs(fields[0] - in_numpy(pulse, pulse, courant, steps=96)[0]).max()
    print(f"After 96 steps, the largest difference from NumPy is {error:.1e}.")
    pressure, rock = np.hstack(frames)[..., None], np.tile(courant[:, 32], 3)[..., None]
    colours = (1 - rock) * (1 - (pressure * (0, 1, 1)).clip(0) + (pressure * (1, 1, 0)).clip(max=0))
    Image.fromarray(np.uint8(255 * colours)).resize((864, 216), Image.BICUBIC).save(output)
    return error


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
