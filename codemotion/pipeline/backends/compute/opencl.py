"""The OpenCL back end, on PyOpenCL."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from codemotion.gl import DriverError
from codemotion.pipeline.backends.base import Buffer, Limits, Pixels, Views
from codemotion.pipeline.backends.compute.backend import (
    LARGEST_BUFFER,
    LONGEST_SIDE,
    ComputeBackend,
)
from codemotion.pipeline.backends.compute.capabilities import Capabilities
from codemotion.pipeline.backends.compute.emitter import Launch
from codemotion.pipeline.backends.compute.syntax import KernelSignature, OpenClSyntax
from codemotion.pipeline.geometry import Shape, Window, three_axes

_ALIGNMENT = 4096  # bytes; some drivers copy host memory that is less aligned
_MAX_LOCAL_BYTES = 1 << 20  # on a CPU, local memory helps only while it fits the cache
_ORDERED_ATOMICS = {"__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_scope_device"}


class _BuiltProgram(NamedTuple):
    built: Any
    idle: list[Any]  # a kernel holds its arguments, so launches that overlap need one each


class OpenClBackend(ComputeBackend):
    name = "opencl"
    syntax = OpenClSyntax

    def __init__(self) -> None:
        cl = self._cl = self._import_api("pyopencl", "PyOpenCL")
        device = _best_device(cl)
        with self._driver_errors():
            self._context = cl.Context([device])
            self._queue = cl.CommandQueue(self._context)
        self._marker: Any = None
        self.is_software = self.shares_memory = bool(device.type & cl.device_type.CPU)
        self.has_float64 = "cl_khr_fp64" in device.extensions.split()
        self.description = f"{device.name.strip()}, {device.platform.name.strip()}"
        self.limits = Limits(
            LONGEST_SIDE,
            min(device.max_mem_alloc_size, LARGEST_BUFFER),
            default_memory=min(device.global_mem_size, Limits.default_memory),
            transfer_cost=20 if self.is_software else 400,
            copies_inputs=not self.shares_memory,
            views=Views.SLABS if self.shares_memory else Views.NONE,
        )
        caps = Capabilities(
            max_group_size=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            # Some drivers keep a kernel's arguments in local memory too.
            local_bytes=min(device.local_mem_size, _MAX_LOCAL_BYTES) - 1024,
            max_arrays=device.max_parameter_size // 8 - 2,
            max_width=16,
            native_width=max(4, device.native_vector_width_float) if self.is_software else 1,
            cores=device.max_compute_units if self.is_software else 1,
            has_fma=bool(device.single_fp_config & cl.device_fp_config.FMA),
            has_subgroups="cl_khr_subgroup_shuffle" in device.extensions.split(),
            orders_groups=self.is_software and _c_features(cl, device) >= _ORDERED_ATOMICS,
        )
        super().__init__(caps, f"{device.version}; {device.driver_version}")

    def allocate(self, shape: Shape) -> Any:
        flags, size = self._cl.mem_flags, shape.pixels * shape.pixel_bytes
        with self._driver_errors():
            if not self.shares_memory:
                return self._cl.Buffer(self._context, flags.READ_WRITE, size)
            # NumPy asks for huge pages, and PoCL does not.
            memory = np.empty(size + _ALIGNMENT, np.uint8)
            memory = memory[-memory.ctypes.data % _ALIGNMENT :][:size]
            return self._cl.Buffer(self._context, flags.USE_HOST_PTR, hostbuf=memory)

    def free(self, buffer: Buffer) -> None:
        if self.shares_memory:
            self.finish()  # no kernel may outlive NumPy's memory
        buffer.handle.release()

    def upload(self, pixels: Pixels, buffer: Buffer) -> None:
        with self._driver_errors():
            self._cl.enqueue_copy(self._queue, buffer.handle, pixels)

    def download(self, buffer: Buffer, window: Window, pixels: Pixels) -> None:
        window, pixel = window.in_volume(), buffer.shape.pixel_bytes
        (front, top, left), (planes, rows, columns) = window.start, window.size
        _, all_rows, all_columns = three_axes(buffer.shape.sides, 1)
        with self._driver_errors():
            self._cl.enqueue_copy(
                self._queue,
                pixels,
                buffer.handle,
                buffer_origin=(left * pixel, top, front),
                host_origin=(0, 0, 0),
                region=(columns * pixel, rows, planes),
                buffer_pitches=(all_columns * pixel, all_rows * all_columns * pixel),
                host_pitches=(columns * pixel, rows * columns * pixel),
            )

    @contextmanager
    def host_buffer(self, pixels: Pixels, is_output: bool) -> Iterator[Buffer]:
        cl, flags = self._cl, self._cl.mem_flags
        access = flags.READ_WRITE if is_output else flags.READ_ONLY
        with self._driver_errors():
            handle = cl.Buffer(self._context, access | flags.USE_HOST_PTR, hostbuf=pixels)
            try:
                yield Buffer(Shape.of(pixels), handle)
                if is_output:  # only a mapping promises that the host's memory is up to date
                    mapped, _ = cl.enqueue_map_buffer(
                        self._queue,
                        handle,
                        cl.map_flags.READ,
                        0,
                        pixels.size,
                        pixels.dtype,
                        is_blocking=False,
                    )
                    mapped.base.release(self._queue)
            finally:
                self._queue.finish()  # no kernel may outlive the caller's memory
                handle.release()

    def compile(self, source: str, signature: KernelSignature) -> Any:
        # Subgroups and ordered atomics came with OpenCL C 2.0. A compiler assumes 1.2 unless told.
        is_third = self._context.devices[0].version.startswith("OpenCL 3")
        is_modern = signature.subgroups or bool(signature.sequence_buffers)
        options = ["-w", *[f"-cl-std=CL{3 if is_third else 2}.0"] * is_modern]
        with self._driver_errors(), warnings.catch_warnings():
            warnings.simplefilter("ignore", self._cl.CompilerWarning)
            return _BuiltProgram(self._cl.Program(self._context, source).build(options), [])

    def enqueue(self, program: Any, launch: Launch, handles: Sequence[Any]) -> None:
        cl, items, floats = self._cl, launch.signature.items, launch.signature.local_floats
        with self._driver_errors():
            has_counters = bool(launch.signature.sequence_buffers)
            access = cl.mem_flags.READ_WRITE if has_counters else cl.mem_flags.READ_ONLY
            flags = access | cl.mem_flags.COPY_HOST_PTR
            arguments = [cl.Buffer(self._context, flags, hostbuf=launch.numbers), *handles]
            if floats:
                arguments.append(cl.LocalMemory(floats * (8 if launch.is_double else 4)))
            try:
                kernel = program.idle.pop()
            except IndexError:
                kernel = cl.Kernel(program.built, "run")
            for number, argument in enumerate(arguments):
                kernel.set_arg(number, argument)
            cl.enqueue_nd_range_kernel(self._queue, kernel, (launch.groups * items,), (items,))
            program.idle.append(kernel)

    def shorten_queue(self) -> None:
        """Leaves the device some work, so that it never waits for Python."""
        with self._driver_errors():
            earlier, self._marker = self._marker, self._cl.enqueue_marker(self._queue)
            if earlier:
                earlier.wait()

    def finish(self) -> None:
        with self._driver_errors():
            self._queue.finish()

    @contextmanager
    def _driver_errors(self) -> Iterator[None]:
        try:
            yield
        except self._cl.Error as error:
            advice = ": give the run a smaller memory=" * isinstance(error, self._cl.MemoryError)
            raise DriverError(f"OpenCL failed: {error}{advice}") from error


def _c_features(cl: Any, device: Any) -> set[str]:
    with suppress(cl.Error, AttributeError):  # the query came with OpenCL 3.0
        return {each.name for each in device.opencl_c_features}
    return set()


def _best_device(cl: Any) -> Any:
    devices = []
    with suppress(cl.Error):  # the loader raises if there is no platform
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                devices += [
                    d for d in platform.get_devices() if d.available and d.compiler_available
                ]
    if not devices:
        raise DriverError(
            "no OpenCL device was found: install your GPU's OpenCL driver, or PoCL for the "
            "processor (on Debian and Ubuntu, apt install pocl-opencl-icd)"
        )
    return max(
        devices,
        key=lambda d: (
            not d.type & cl.device_type.CPU,
            not d.host_unified_memory,
            d.global_mem_size,
        ),
    )
