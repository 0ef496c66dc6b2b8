"""The Himeno benchmark and the acoustic wave in Devito and in Numba, each on all cores.

A rival takes the arrays, and returns a function that takes so many steps and gives the first field.
It has its own padded copies by then, and steps in place, so no copy is ever timed.
"""

import devito
import numba
import numpy as np

from examples.acoustic_wave import WEIGHTS
from examples.himeno import OMEGA

VERSIONS = f"Devito {devito.__version__} with OpenMP, Numba {numba.__version__}"
devito.configuration["language"] = "openmp"
devito.configuration["log-level"] = "ERROR"
_WEIGHTS, _OMEGA = tuple(np.float32([3 * WEIGHTS[0], *WEIGHTS[1:]])), np.float32(OMEGA)


def _functions(grid, arrays):
    functions = [
        devito.Function(name=f"f{n}", grid=grid, space_order=0) for n in range(len(arrays))
    ]
    for function, array in zip(functions, arrays, strict=True):
        function.data[:] = array
    return functions


def _stepper(equation, field, slots):
    operator, now = devito.Operator(equation), [0]

    def run(steps):
        operator.apply(time_m=now[0], time_M=now[0] + steps - 1)
        now[0] += steps
        return field.data[now[0] % slots]

    return run


def devito_wave(start, before, courant):
    grid = devito.Grid(start.shape, extent=[side - 1 for side in start.shape])
    u = devito.TimeFunction(name="u", grid=grid, time_order=2, space_order=8)
    u.data[0], u.data[2] = start, before
    (courant,) = _functions(grid, [courant])
    laplacian = u.laplace.evaluate.subs(grid.spacing_map)
    return _stepper(devito.Eq(u.forward, 2 * u - u.backward + courant * laplacian), u, 3)


def devito_himeno(start, *coefficients):
    grid = devito.Grid(start.shape)
    p = devito.TimeFunction(name="p", grid=grid, space_order=1)
    p.data[:] = start
    a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, source, inside = _functions(grid, coefficients)

    def at(*offset):
        return p[
            (grid.stepping_dim, *(d + n for d, n in zip(grid.dimensions, offset, strict=True)))
        ]

    total = source + a0 * at(1, 0, 0) + a1 * at(0, 1, 0) + a2 * at(0, 0, 1)
    total += c0 * at(-1, 0, 0) + c1 * at(0, -1, 0) + c2 * at(0, 0, -1)
    total += b0 * (at(1, 1, 0) - at(1, -1, 0) - at(-1, 1, 0) + at(-1, -1, 0))
    total += b1 * (at(0, 1, 1) - at(0, -1, 1) - at(0, 1, -1) + at(0, -1, -1))
    total += b2 * (at(1, 0, 1) - at(-1, 0, 1) - at(1, 0, -1) + at(-1, 0, -1))
    return _stepper(devito.Eq(p.forward, p + OMEGA * (total * a3 - p) * inside), p, 2)


@numba.njit(parallel=True, fastmath=True)
def _wave_step(u, before, courant):
    """Overwrites `before` with the next step. Indices from 0 up let Numba vectorize."""
    for z in numba.prange(courant.shape[0]):
        k = z + 4
        for y in range(courant.shape[1]):
            j = y + 4
            for x in range(courant.shape[2]):
                i = x + 4
                laplacian = _WEIGHTS[0] * u[k, j, i]
                for n in range(1, 5):
                    along = u[k - n, j, i] + u[k + n, j, i] + u[k, j - n, i] + u[k, j + n, i]
                    laplacian += _WEIGHTS[n] * (along + u[k, j, i - n] + u[k, j, i + n])
                change = courant[z, y, x] * laplacian - before[k, j, i]
                before[k, j, i] = u[k, j, i] + u[k, j, i] + change


def numba_wave(start, before, courant):
    fields = [np.pad(start, 4), np.pad(before, 4)]

    def run(steps):
        for _ in range(steps):
            _wave_step(*fields, courant)
            fields.reverse()
        return fields[0][4:-4, 4:-4, 4:-4]

    return run


@numba.njit(parallel=True, fastmath=True)
def _himeno_step(p, new, a0, a1, a2, a3, b0, b1, b2, c0, c1, c2, source, inside):
    for z in numba.prange(p.shape[0] - 2):
        i = z + 1
        for y in range(p.shape[1] - 2):
            j = y + 1
            for x in range(p.shape[2] - 2):
                k = x + 1

                total = (
                    a0[i, j, k] * p[i + 1, j, k]
                    + a1[i, j, k] * p[i, j + 1, k]
                    + a2[i, j, k] * p[i, j, k + 1]
                    + b0[i, j, k]
                    * (p[i + 1, j + 1, k] - p[i + 1, y, k] - p[z, j + 1, k] + p[z, y, k])
                    + b1[i, j, k]
                    * (p[i, j + 1, k + 1] - p[i, y, k + 1] - p[i, j + 1, x] + p[i, y, x])
                    + b2[i, j, k]
                    * (p[i + 1, j, k + 1] - p[z, j, k + 1] - p[i + 1, j, x] + p[z, j, x])
                    + c0[i, j, k] * p[z, j, k]
                    + c1[i, j, k] * p[i, y, k]
                    + c2[i, j, k] * p[i, j, x]
                    + source[i, j, k]
                )
                change = (total * a3[i, j, k] - p[i, j, k]) * inside[i, j, k]
                new[i, j, k] = p[i, j, k] + _OMEGA * change


def numba_himeno(start, *coefficients):
    fields = [start.copy(), start.copy()]

    def run(steps):
        for _ in range(steps):
            _himeno_step(*fields, *coefficients)
            fields.reverse()
        return fields[0]

    return run


@numba.njit(parallel=True)
def copy(source, target):
    """The plain copy that bandwidths are compared with."""
    for z in numba.prange(source.shape[0]):
        for n in range(source.shape[1]):
            target[z, n] = source[z, n]


RIVALS = {
    "Himeno": {"Devito": devito_himeno, "Numba": numba_himeno},
    "Acoustic wave": {"Devito": devito_wave, "Numba": numba_wave},
}
