"""What each release was asked to write. Recording and the tests make the same requests."""

import json
import shlex
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from click.testing import CliRunner

from codemotion.pipeline import Device, Schedule, associative, filters, stencil
from tests.released.surface import command_line

HERE = Path(__file__).parent
INPUTS = HERE / "inputs"
RELEASES = sorted(path.name for path in (HERE / "releases").glob("*"))

# Each runs in a copy of `inputs`, with `--format json`.
COMMANDS = {
    "optimize": "optimize project -j1 -o out",
    "optimize-glsl": "optimize glsl",
    "optimize-texel-size": "optimize project/taps/size.fp --config texel-size.toml",
    "optimize-texel-step": "optimize project/taps/step.fp --config texel-step.toml",
    "optimize-error": "optimize invalid.fp",
    "check": "check project/offset_a.fp --config empty.toml --target targets/small.toml",
    "check-error": "check invalid.fp",
    "explain": "explain project/quad.vp project/scaled.fp --config empty.toml",
    "verify-same": "verify project/offset_a.fp project/offset_a.fp --config empty.toml",
    "verify-different": "verify project/offset_a.fp project/offset_b.fp --config empty.toml",
    "bench": "bench project/quad.vp project/offset_a.fp --config empty.toml --size 16 --rounds 8",
}


def folder_of(release):
    return HERE / "releases" / release


def run(command, **options):
    return CliRunner().invoke(
        command_line(), shlex.split(command), catch_exceptions=False, **options
    )


def json_output(name):
    done = run(f"{COMMANDS[name]} --format json")
    return {"status": done.exit_code, "output": json.loads(done.stdout)}


@stencil
def _heat(u, *, rate=0.2):
    return u + rate * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u)


IMAGE = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
# Every knob is held, so the winners do not depend on the machine. None is a default.
_FOR_FILTERS = Schedule(group=(1, 2), width=2, tile=(8, 32), fuse=False, steps=2)
_FOR_REDUCTIONS = Schedule(group=(1, 8), width=2, variant="tree")
# The job, the further arguments of `tune` and `source`, and the schedule.
TUNINGS = {
    "chain": (filters.box(3) | filters.laplace(), {}, _FOR_FILTERS),
    "stencil": (_heat, {}, _FOR_FILTERS),
    "sum": ("sum", {"of": stencil(lambda a: a * a)}, _FOR_REDUCTIONS),
    "argmax": ("argmax", {}, _FOR_REDUCTIONS),
    "operator": (associative(lambda p, q: p + q - p * q, identity=0), {}, _FOR_REDUCTIONS),
}


@contextmanager
def sample_device():
    """OpenCL under a fixed name, because a cache entry is only for the device that it names."""
    import pyopencl

    names = [
        (pyopencl.Platform, "name", "Sample platform"),
        (pyopencl.Device, "name", "Sample device"),
        (pyopencl.Device, "version", "OpenCL 1.2"),
        (pyopencl.Device, "driver_version", "1.0"),
    ]
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(mock.patch.object(*name))
        yield stack.enter_context(Device("opencl"))


SHAPE = (12, 12)
_NPY_HEADER_BYTES = 128


def open_array(path):
    """For reading and writing. A marked .npy is mapped directly, since `np.load` refuses it."""
    if path.suffix == ".zarr":
        import zarr

        return zarr.open_array(path, mode="r+")
    offset = _NPY_HEADER_BYTES if path.suffix == ".npy" else 0
    return np.memmap(path, np.float32, "r+", offset, SHAPE)
