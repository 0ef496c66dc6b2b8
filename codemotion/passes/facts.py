"""What graphs of passes guarantee to a shader, as options for the optimizer.

One shader may serve several passes and presets, so a fact counts only if it holds in each of them,
and a parameter's range covers every value that any of them gives it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from codemotion.ir.promises import TAP_MERGING, Promise, TexelCentres
from codemotion.optimize.options import Options
from codemotion.passes.error_growth import tolerates_merging
from codemotion.passes.graph import (
    INPUT,
    OUTPUT,
    PIXELS,
    RETROARCH,
    Filtering,
    PassGraph,
    RenderPass,
    without_comments,
)
from codemotion.source.pragma_parameters import pragma_parameters

_RETROARCH_CENTRES = TexelCentres("Texture", "TexCoord", "TextureSize")
_BY_COLUMNS = r"\+".join(rf"VertexCoord\.{lane}\*MVPMatrix\[{n}\]" for n, lane in enumerate("xyzw"))
_PLAIN_POSITION = re.compile(rf"gl_Position=(?:MVPMatrix\*VertexCoord|{_BY_COLUMNS});")
_REDEFINED = re.compile(r"#\s*define\s+(?:MVPMatrix|VertexCoord)\b")


def with_facts(options: Options, uses: Sequence[tuple[PassGraph, RenderPass]]) -> Options:
    """For a shader that nothing else uses. `options` should name the host already."""
    options = with_parameter_values(options, [graph for graph, _ in uses])
    given = options.assumptions
    reads = [_read_with(each, Filtering.NEAREST) for _, each in uses]
    nearest = given.nearest_samplers | frozenset.intersection(*reads)
    linear = frozenset.intersection(*(_read_with(each, Filtering.LINEAR) for _, each in uses))
    given = replace(given, nearest_samplers=nearest, linear_samplers=linear)
    is_promised = given.promises & TAP_MERGING or given.has_texel_scale
    tolerates = partial(tolerates_merging, open_macros=options.open_macros)
    checks = (_draws_on_centres, tolerates)  # the second must read shaders
    if not is_promised and all(check(*use) for check in checks for use in uses):
        promises = given.promises | TAP_MERGING
        given = replace(given, promises=promises, texel_centres=_RETROARCH_CENTRES)
    own = options.assumptions.promises
    facts = (TAP_MERGING | {Promise.NEAREST_FILTERING}) - own
    return replace(
        options, assumptions=replace(given, profile_promises=given.profile_promises | facts)
    )


def with_parameter_values(options: Options, graphs: Sequence[PassGraph]) -> Options:
    """A parameter is set by name in every pass, so another pass's range for it counts too."""
    values: dict[str, set[float]] = defaultdict(set)
    for graph in graphs:
        sources = {source for each in graph.passes for source in each.sources}
        for stated in (each for source in sources for each in pragma_parameters(source.text)):
            values[stated.name] |= {stated.default, stated.low, stated.high}
        for numbers in (graph.values, *(each.uniforms for each in graph.passes)):
            for name, lanes in numbers.items():
                values[name] |= set(lanes)
    for name, lanes in options.assumptions.parameter_values.items():
        values[name] |= set(lanes)
    ends = {name: (min(each), max(each)) for name, each in values.items()}
    presets = (*options.assumptions.preset_values, *(each.values for each in graphs))
    given = replace(options.assumptions, parameter_values=ends, preset_values=presets)
    return replace(options, assumptions=given)


def _read_with(each: RenderPass, filtering: Filtering) -> frozenset[str]:
    reads = each.samplers.items()
    return frozenset(name for name, read in reads if read.filter is filtering and not read.mipmaps)


def _draws_on_centres(graph: PassGraph, each: RenderPass) -> bool:
    """Whether `Texture` is bilinear, and `TexCoord` is the centre of one of its texels.

    The wrap mode does not matter: each of them gives a whole texel for a centre past the edge.
    """
    sampler = _RETROARCH_CENTRES.sampler
    if graph.host != RETROARCH or sampler not in _read_with(each, Filtering.LINEAR):
        return False
    code = without_comments(each.fragment.text)
    plain = _PLAIN_POSITION.findall("".join(code.split()))
    if not plain or len(plain) < code.count("gl_Position") or _REDEFINED.search(code):
        return False
    source = each.samplers[sampler].source or INPUT
    return all(_extent(graph, each.name, axis) == _extent(graph, source, axis) for axis in (0, 1))


def _extent(graph: PassGraph, name: str, axis: int) -> tuple[object, ...]:
    """A width or a height, as what it starts from and the factors, each of which is rounded."""
    if name in (INPUT, OUTPUT, PIXELS) or name in graph.textures:
        return (name,)
    if not (size := graph[name].size):
        return ("screen",)  # which may be rotated
    factor, of = size[axis].factor, size[axis].of or INPUT
    return _extent(graph, of, axis) + (factor,) * (factor != 1)
