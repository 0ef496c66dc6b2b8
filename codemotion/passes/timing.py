"""How long each pass of a graph takes, and so the whole frame."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from codemotion.gl import Driver, Timing
from codemotion.gl.timing import FEWEST_ROUNDS, time_workloads
from codemotion.gl.workloads import UsedInputs, UsedTexture
from codemotion.ir.promises import OptionError
from codemotion.passes.drawing.renderer import Renderer
from codemotion.passes.graph import INPUT, PassGraph, RenderPass, Sampling


@dataclass(frozen=True)
class PassWorkload:
    inputs: UsedInputs
    _renderer: Renderer
    _name: str
    drawn: float = 1.0

    def prepare(self) -> None:
        """A renderer sets its own state, as a host must for each pass."""

    def repeated(self, repeats: int) -> Callable[[], None]:
        return partial(self._renderer.draw_pass, self._name, repeats)


def time_graphs(
    graphs: Sequence[PassGraph],
    pixels: Any,
    *,
    size: tuple[int, int] | None = None,
    rounds: int = 20,
    driver: Driver | None = None,
) -> list[Timing]:
    """A frame of each, relative to the first. A timing's `passes` has those that it sums."""
    if not (isinstance(graphs, Sequence) and graphs) or rounds < FEWEST_ROUNDS:
        raise OptionError(f"timing needs a list of graphs, and at least {FEWEST_ROUNDS} rounds")
    with ExitStack() as cleanup:
        opened = driver or cleanup.enter_context(Driver())
        renderers = [cleanup.enter_context(Renderer(opened, each, pixels, size)) for each in graphs]
        return time_workloads(opened, [pass_workloads(each, {}) for each in renderers], rounds)


def pass_workloads(renderer: Renderer, names: Mapping[str, str]) -> dict[str, PassWorkload]:
    """Draws frames until every earlier one that a pass reads is there.

    `names` says where lookup textures came from, and under "" the input.
    """
    reads = [read for each in renderer.drawn_passes for read in each.samplers.values()]
    for _ in range(1 + max((read.frames_ago for read in reads), default=0)):
        renderer.draw()
    return {
        each.name: PassWorkload(_inputs(renderer, each, names), renderer, each.name)
        for each in renderer.drawn_passes
    }


def _inputs(renderer: Renderer, each: RenderPass, names: Mapping[str, str]) -> UsedInputs:
    def described(read: Sampling) -> UsedTexture:
        source = read.source or INPUT
        surface, lookup = renderer.surface(source), renderer.graph.textures.get(source)
        name = names.get("" if source == INPUT else source) or getattr(lookup, "name", source)
        ago = f", {read.frames_ago} back" * bool(read.frames_ago)
        filtering = {"unstated": "nearest, as none is stated"}.get(read.filter, read.filter)
        filtering += " with mipmaps" * read.mipmaps
        stored = surface.formats[read.target]
        return UsedTexture(name + ago, surface.extent.picture, stored, filtering, read.wrap)

    textures = {name: described(read) for name, read in each.samplers.items()}
    values = dict(sorted(renderer.uniforms[each.name].items()))
    size, formats = renderer.sizes[each.name], ", ".join(each.format)
    return UsedInputs(size, formats, "", textures, values, {}, each.fragment.name)
