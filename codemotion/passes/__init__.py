"""Graphs of render passes, of your own or from a RetroArch preset."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from codemotion.passes.graph import PassGraph, RenderPass, Sampling, Scale
from codemotion.passes.optimizing import GraphResult, optimize_graph
from codemotion.passes.retroarch.reading import Preset, read_preset
from codemotion.passes.retroarch.writing import preset_files

if TYPE_CHECKING:
    from codemotion.passes.drawing.renderer import Renderer, render
    from codemotion.passes.timing import time_graphs

__all__ = [
    "GraphResult",
    "PassGraph",
    "Preset",
    "RenderPass",
    "Renderer",
    "Sampling",
    "Scale",
    "optimize_graph",
    "preset_files",
    "read_preset",
    "render",
    "time_graphs",
]

# Every command reads presets, but only those that draw should load the driver's modules.
_DRAWING = {"Renderer": "drawing.renderer", "render": "drawing.renderer", "time_graphs": "timing"}


def __getattr__(name: str) -> Any:
    if name not in _DRAWING:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_DRAWING[name]}"), name)
