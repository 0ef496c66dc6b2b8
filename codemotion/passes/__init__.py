"""Graphs of render passes, of your own or from a RetroArch preset."""

from codemotion.passes.drawing.renderer import Renderer, render
from codemotion.passes.graph import PassGraph, RenderPass, Sampling, Scale
from codemotion.passes.optimizing import GraphResult, optimize_graph
from codemotion.passes.retroarch.reading import Preset, read_preset
from codemotion.passes.retroarch.writing import preset_files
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
