"""The filters and reductions that are timed, each also in SciPy or NumPy and in OpenCV."""

from functools import partial

import cv2
import numpy as np
from scipy import ndimage

from codemotion.pipeline import filters, stencil

STEPS = 20
SCIPY, OPENCV = "SciPy or NumPy", "OpenCV"
GAUSSIAN, MEDIAN, JACOBI = "Gaussian, sigma 2", "Median, 3x3", f"{STEPS} Jacobi steps"
SUM, SQUARES, ARGMAX = "Sum", "Sum of squares, fused", "Argmax"
CROSS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32) / 4
SQUARE = stencil(lambda u: u * u)


def repeated(step, image):
    for _ in range(STEPS):
        image = step(image)
    return image


# Ours, SciPy's or NumPy's, and OpenCV's.
WORKLOADS = {
    GAUSSIAN: (
        lambda device, image: device.run(filters.gaussian(2), image),
        lambda image: ndimage.gaussian_filter(image, (2, 2, 0), mode="nearest"),
        lambda image: cv2.GaussianBlur(image, (17, 17), 2, borderType=cv2.BORDER_REPLICATE),
    ),
    JACOBI: (
        lambda device, image: device.run(filters.jacobi(), image, steps=STEPS),
        partial(repeated, lambda u: ndimage.convolve(u, CROSS[..., None], mode="nearest")),
        partial(repeated, lambda u: cv2.filter2D(u, -1, CROSS, borderType=cv2.BORDER_REPLICATE)),
    ),
    MEDIAN: (
        lambda device, image: device.run(filters.median(3), image),
        lambda image: ndimage.median_filter(image, 3, mode="nearest"),
        lambda image: cv2.medianBlur(image, 3),
    ),
    SUM: (
        lambda device, image: device.reduce("sum", image),
        np.sum,
        lambda image: sum(cv2.sumElems(image)),
    ),
    SQUARES: (
        lambda device, image: device.reduce("sum", image, of=SQUARE),
        lambda image: np.square(image).sum(),
        lambda image: cv2.norm(image, cv2.NORM_L2SQR),
    ),
    ARGMAX: (lambda device, image: device.reduce("argmax", image), np.argmax, None),
}


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def contenders(title, devices, image):
    """A call for each device and library. Each is run once, to compile it and check its result."""
    ours, *theirs = WORKLOADS[title]
    calls = {name: partial(ours, device, image) for name, device in devices.items()}
    calls |= {n: partial(f, image) for n, f in zip((SCIPY, OPENCV), theirs, strict=True) if f}
    expected = calls[SCIPY]()
    tolerance = 1e-4 * (np.asarray(expected).dtype.kind == "f")
    for name in calls.keys() - {SCIPY}:
        np.testing.assert_allclose(calls[name](), expected, rtol=tolerance, err_msg=name)
    return calls
