"""What an earlier pass would save a pair that comes with no graph."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from codemotion.motion.texels.prices import PassPrices
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs
from codemotion.passes.graph import (
    INPUT,
    RETROARCH,
    Filtering,
    PassGraph,
    RenderPass,
    Sampling,
    used_samplers,
    without_comments,
)
from codemotion.passes.texels.adding import Loss, PassAdder
from codemotion.passes.texels.costs import SCALE
from codemotion.passes.texels.reading import PassReading
from codemotion.source.recursion import deep_recursion

_NUMBERS = re.compile(r"\buniform\s+(?:\w+\s+)?(?:float|vec\d)\s+([\w\s,]+);")
_MOST_SAMPLERS = 4


class PassProspect(NamedTuple):
    sampler: str
    holds: str
    saving: float  # as a share of the pair's cost, with the new pass's own counted
    needs_nearest: bool

    def __str__(self) -> str:
        condition = ", if its filter is nearest" * self.needs_nearest
        return (
            f"about {self.saving:.0%} at {SCALE}x, with a pass over {self.sampler} "
            f"that holds {self.holds}{condition}"
        )


@deep_recursion()
def pass_prospects(pair: Programs, options: Options) -> list[PassProspect]:
    """For each sampler, the best pass that is proved right and stores its values exactly."""
    if pair.fragment.language != "glsl":
        return []
    es_version = options.target.es_version if options.target else 0
    adder = PassAdder(PassReading(options), PassPrices.of(options.target), es_version)
    found: dict[str, PassProspect] = {}
    for filtering in (Filtering.UNSTATED, Filtering.NEAREST):
        for sampler, graph in _graphs(pair, filtering):
            splits = [] if sampler in found else adder.splits(graph, graph.passes[0].name)
            exact = (each for each in splits if each.loss is not Loss.DIGITS)
            if split := next((each for each in exact if adder.applied(graph, each).graph), None):
                needs_nearest = filtering is Filtering.NEAREST
                found[sampler] = PassProspect(sampler, split.holds, split.saving, needs_nearest)
    return list(found.values())


def _graphs(pair: Programs, filtering: Filtering) -> Iterator[tuple[str, PassGraph]]:
    """In each, one sampler reads the input, and nothing is known of the others."""
    fragment, vertex = pair.fragment.source, pair.vertex.source if pair.vertex else None
    read = Sampling(INPUT, filter=filtering)
    if vertex == fragment:
        alone = RenderPass(fragment, fragment, samplers={"Texture": read})
        yield "Texture", PassGraph([alone], host=RETROARCH)
        return
    names = re.findall(r"\w+", " ".join(_NUMBERS.findall(without_comments(fragment.text))))
    uniforms = {name: 1 for name in names if not name.endswith("Size")}
    samplers = used_samplers(RenderPass(fragment, vertex))
    unknown = dict.fromkeys(samplers, Sampling(INPUT, mipmaps=True))
    for sampler in samplers[:_MOST_SAMPLERS]:
        alone = RenderPass(fragment, vertex, samplers=unknown | {sampler: read}, uniforms=uniforms)
        yield sampler, PassGraph([alone])
