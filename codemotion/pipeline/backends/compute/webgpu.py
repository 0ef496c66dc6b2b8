"""The WebGPU back end, on wgpu, which reaches Vulkan, Metal and Direct3D 12."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np

from codemotion.gl import DriverError
from codemotion.pipeline.backends.base import Buffer, Limits, Pixels
from codemotion.pipeline.backends.compute.backend import (
    LARGEST_BUFFER,
    LONGEST_SIDE,
    ComputeBackend,
)
from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.backends.compute.emitter import Launch
from codemotion.pipeline.backends.compute.syntax import KernelSignature, WgslSyntax
from codemotion.pipeline.geometry import Shape, Window, ceil_div, three_axes

_APIS = {"Vulkan": "Vulkan", "Metal": "Metal", "D3D12": "DX12"}  # adapter name: instance name
_KINDS = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")  # best first
_LLVMPIPE_ITERATIONS = 65535  # beyond this, it ends a shader's loops with no error
_STAGED_BYTES = 1 << 22  # transfers use a staging copy, which the memory budget leaves out


class WebGpuBackend(ComputeBackend):
    name = "webgpu"
    syntax = WgslSyntax

    def __init__(self) -> None:
        self._wgpu = self._import_api("wgpu", "wgpu")
        adapter = _best_adapter(self._wgpu)
        info, features = adapter.info, {"subgroup"} & adapter.features
        with self._driver_errors():
            self._device = adapter.request_device_sync(required_features=list(features))
        limits = self._device.limits
        self.is_software = info["adapter_type"] == "CPU"
        self.description = f"{info['device']}, {info['backend_type']}"
        sizes = limits["max-storage-buffer-binding-size"], limits["max-buffer-size"]
        self.limits = Limits(
            LONGEST_SIDE, min(*sizes, LARGEST_BUFFER), transfer_cost=4 if self.is_software else 400
        )
        self._longest_dispatch = limits["max-compute-workgroups-per-dimension"]
        self._marker = self.allocate(Shape((1,), 1))
        caps = Capabilities(
            max_group_size=min(
                limits["max-compute-invocations-per-workgroup"],
                limits["max-compute-workgroup-size-x"],
            ),
            local_bytes=limits["max-compute-workgroup-storage-size"],
            max_arrays=limits["max-storage-buffers-per-shader-stage"] - 1,
            max_width=4,
            prefers_tiles=not self.is_software,
            has_subgroups=bool(features),
            max_iterations=_LLVMPIPE_ITERATIONS if self.is_software else sys.maxsize,
        )
        super().__init__(caps, f"{info['description']}; wgpu {self._wgpu.__version__}")

    def allocate(self, shape: Shape) -> Any:
        with self._driver_errors():
            usage = "STORAGE|COPY_SRC|COPY_DST"
            return self._device.create_buffer(size=shape.pixels * shape.pixel_bytes, usage=usage)

    def free(self, buffer: Buffer) -> None:
        buffer.handle.destroy()

    def upload(self, pixels: Pixels, buffer: Buffer) -> None:
        data = pixels.reshape(-1).view(np.uint8)
        with self._driver_errors():
            for start in range(0, len(data), _STAGED_BYTES):
                if start:
                    self.finish()
                self._device.queue.write_buffer(buffer.handle, start, data[start:][:_STAGED_BYTES])

    def download(self, buffer: Buffer, window: Window, pixels: Pixels) -> None:
        (_, rows, columns), channels = three_axes(buffer.shape.sides, 1), buffer.shape.channels
        (front, top, left), (_, bottom, right) = window.in_volume()
        band = max(1, _STAGED_BYTES // (4 * columns * channels))
        # A long row is read in parts, and short ones together.
        part = max(1, _STAGED_BYTES // (4 * channels))
        planes = pixels.reshape(-1, bottom - top, right - left, channels)
        starts = product(range(len(planes)), range(top, bottom, band), range(left, right, part))
        with self._driver_errors():
            for z, y, x in starts:
                into = planes[z, y - top :, x - left :][:band, :part]
                first = ((front + z) * rows + y) * columns + x
                count, pixel = (len(into) - 1) * columns + into.shape[1], 4 * channels
                data = self._device.queue.read_buffer(buffer.handle, first * pixel, count * pixel)
                into[...] = np.ndarray(into.shape, np.float32, data, 0, (columns * pixel, pixel, 4))

    def compile(self, source: str, signature: KernelSignature) -> Any:
        # An automatic layout would leave out an array that the formula does not read.
        kinds = [*["read-only-storage"] * (1 + signature.arrays), *["storage"] * signature.outputs]
        entries = [
            {"binding": number, "visibility": "COMPUTE", "buffer": {"type": kind}}
            for number, kind in enumerate(kinds)
        ]
        device = self._device
        with self._driver_errors():
            layout = device.create_bind_group_layout(entries=entries)
            pipeline = device.create_compute_pipeline(
                layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
                compute={"module": device.create_shader_module(code=source), "entry_point": "run"},
            )
        return pipeline, layout

    def enqueue(self, program: Any, launch: Launch, handles: Sequence[Any]) -> None:
        (pipeline, layout), device = program, self._device
        down = ceil_div(launch.groups, self._longest_dispatch)
        with self._driver_errors():
            numbers = device.create_buffer_with_data(data=launch.numbers, usage="STORAGE")
            entries = [
                {"binding": number, "resource": {"buffer": each, "offset": 0, "size": each.size}}
                for number, each in enumerate([numbers, *handles])
            ]
            encoder = device.create_command_encoder()
            commands = encoder.begin_compute_pass()
            commands.set_pipeline(pipeline)
            commands.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
            commands.dispatch_workgroups(ceil_div(launch.groups, down), down)
            commands.end()
            device.queue.submit([encoder.finish()])

    def finish(self) -> None:
        with self._driver_errors():
            self._device.queue.read_buffer(self._marker)  # a read waits for all earlier work

    def close(self) -> None:
        super().close()
        self._marker.destroy()
        self._device.destroy()

    @contextmanager
    def _driver_errors(self) -> Iterator[None]:
        try:
            yield
        except (self._wgpu.GPUError, self._wgpu.GPUPipelineError, RuntimeError) as error:
            raise DriverError(f"WebGPU failed: {error}") from error


def _best_adapter(wgpu: Any) -> Any:
    if sys.platform == "linux" and "XDG_RUNTIME_DIR" not in os.environ:
        # Mesa's layer that sorts GPUs would look for a Wayland display, and print that it failed.
        os.environ.setdefault("NODEVICE_SELECT", "1")
    # By default, wgpu also opens an EGL display, which it would share with the gl back end.
    with suppress(RuntimeError):  # the process has its instance already
        extras = import_module("wgpu.backends.wgpu_native.extras")
        extras.set_instance_extras(backends=list(_APIS.values()))
    adapters = [a for a in wgpu.gpu.enumerate_adapters_sync() if a.info["backend_type"] in _APIS]
    if not adapters:
        raise DriverError(
            "no WebGPU adapter was found: install your GPU's Vulkan driver, or lavapipe for the "
            "processor (on Debian and Ubuntu, apt install mesa-vulkan-drivers)"
        )
    ranks = {kind: rank for rank, kind in enumerate(_KINDS)}
    return min(adapters, key=lambda each: ranks.get(each.info["adapter_type"], ranks["Unknown"]))
