"""The back ends, by name. Each is imported only when it is opened."""

from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module

from codemotion.gl import DriverError
from codemotion.pipeline.backends.base import Backend
from codemotion.pipeline.errors import PipelineError

# Best first, where no back end has a GPU. Opening one raises `DriverError`, saying what to install,
# if it is not present.
_CLASSES = {
    "opencl": ("compute.opencl", "OpenClBackend"),
    "gl": ("opengl.backend", "GlslBackend"),
    "arb": ("opengl.backend", "ArbBackend"),
    "webgpu": ("compute.webgpu", "WebGpuBackend"),
    "numpy": ("reference", "NumpyBackend"),
}
NAMES = tuple(_CLASSES)
_ON_A_GPU = ("opencl", "webgpu", "gl")  # best first; arb uses the same driver as gl


def preferred(found: Mapping[str, bool]) -> str:
    """The best of the back ends that opened, given whether each runs in software."""
    on_a_gpu = (name for name in _ON_A_GPU if not found.get(name, True))
    return next(on_a_gpu, None) or min(found, key=NAMES.index)


def open_backend(name: str | None) -> Backend:
    if name is None:
        return _open_best()
    if name not in NAMES:
        raise PipelineError(f"unknown back end {name!r}: choose from {', '.join(NAMES)}")
    module, class_name = _CLASSES[name]
    backend: Backend = getattr(import_module(f"{__name__}.{module}"), class_name)()
    return backend


def _open_best() -> Backend:
    """Opens back ends in turn, since only an open one can report whether it has a GPU."""
    opened: dict[str, Backend] = {}
    for name in (*_ON_A_GPU, "numpy"):
        with suppress(DriverError):
            opened[name] = open_backend(name)
            if not opened[name].is_software:
                break
    best = opened.pop(preferred({name: each.is_software for name, each in opened.items()}))
    for each in opened.values():
        each.close()
    return best
