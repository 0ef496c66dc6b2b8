"""Filters for NumPy arrays of any size, run as shaders that have been through the optimizer."""

from codemotion.gl import DriverError
from codemotion.pipeline import filters
from codemotion.pipeline.chain import Filter, stencil
from codemotion.pipeline.convergence import Until
from codemotion.pipeline.device import Device
from codemotion.pipeline.device_arrays import DeviceArray
from codemotion.pipeline.errors import PipelineError
from codemotion.pipeline.graph_filters import graph_filter
from codemotion.pipeline.reductions import associative
from codemotion.pipeline.schedule import Schedule
from codemotion.pipeline.shader_pairs import shader_pair

__all__ = [
    "Device",
    "DeviceArray",
    "DriverError",
    "Filter",
    "PipelineError",
    "Schedule",
    "Until",
    "associative",
    "filters",
    "graph_filter",
    "shader_pair",
    "stencil",
]
