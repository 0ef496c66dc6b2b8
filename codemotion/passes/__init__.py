"""Graphs of render passes, of your own or from a RetroArch preset."""

from codemotion.passes.graph import PassGraph, RenderPass, Sampling, Scale
from codemotion.passes.retroarch.reading import Preset, read_preset
from codemotion.passes.retroarch.writing import preset_files

__all__ = [
    "PassGraph",
    "Preset",
    "RenderPass",
    "Sampling",
    "Scale",
    "preset_files",
    "read_preset",
]
