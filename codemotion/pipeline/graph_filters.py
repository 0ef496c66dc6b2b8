"""A graph of passes as a filter."""

from codemotion.passes import PassGraph
from codemotion.pipeline.chain import Filter
from codemotion.pipeline.errors import PipelineError, whole_number
from codemotion.pipeline.passes import GraphPass


def graph_filter(graph: PassGraph, *, frames: int = 1) -> Filter:
    """Draws so many frames of the array, starting afresh each time, and gives the last.

    The array is both the graph's input and its output's size. The graph is drawn as it is, with its
    own wrap modes in place of the run's boundary, and never in tiles.
    """
    if not isinstance(graph, PassGraph):
        raise PipelineError(f"expected a PassGraph, not a {type(graph).__name__}")
    if graph.passes[-1].format[1:]:
        raise PipelineError(
            "a filter has one result, but the last pass has several render targets: "
            "combine them in a further pass, or use codemotion.passes.render"
        )
    return Filter("graph of passes", (GraphPass(graph, whole_number(frames, "frames", 1)),))
