"""Appends a pass to the one before it, if each of its pixels is a function of that one's pixel.

The two must have one size, and nothing else may read the first. What storing the first one's
result did to it is kept: 8 bits clamp and round it. An added pass that is fused so has moved its
work to the end of the pass that makes the texture.
"""

import re
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from codemotion.ir import operations as ops
from codemotion.ir.graph import Values
from codemotion.ir.pass_listing import CHANNELS, FunctionOf, Texture, texture_of
from codemotion.languages.language import Dialect
from codemotion.motion.texels.coordinates import Coordinates
from codemotion.passes.graph import RETROARCH, Format, PassGraph, RenderPass
from codemotion.passes.notices import WORK_MOVED, with_notice
from codemotion.passes.retroarch.disputed_values import has_same_parameters
from codemotion.passes.retroarch.rebinding import rebound
from codemotion.passes.texels.adding import NOT_FOR_ES, rates_of
from codemotion.passes.texels.reading import PassReading, ReadPass
from codemotion.passes.texels.switches import SwitchGuards
from codemotion.proof.across_passes import Inlined, same_picture
from codemotion.source import Source
from codemotion.source.diagnostics import printable

_PARAMETER = re.compile(r"^#pragma parameter[^\r\n]*", re.MULTILINE)


def fused(reading: PassReading, graph: PassGraph, number: int) -> PassGraph | None:
    """With pass `number` appended to the one before. The result has the later one's name."""
    first, second = graph.passes[number - 1 : number + 1]
    if not _are_neighbours(graph, first, second):
        return None
    maker, reader = (reading.usual(graph, each.name) for each in (first, second))
    if not (maker and reader and (function := _function(maker, reader, first))):
        return None
    texture, colour, function_of = function
    is_8_bit = first.format == (Format.RGBA8,)
    comment = f"From {printable(PurePath(second.fragment.name).name)}, which was the next pass."
    if not (
        text := maker.shader.followed_by(reader.shader, colour, function_of, is_8_bit, comment)
    ):
        return None
    # The menu has the parameters that any pass states, with the last range that is given.
    lines = _PARAMETER.findall(second.fragment.text)
    if lines := [*lines, *(NOT_FOR_ES if NOT_FOR_ES[1] in second.fragment.text else ())]:
        newline = first.fragment.newline_at(0)
        text = text.rstrip("\0") + newline + "".join(line + newline for line in lines)
    source = with_notice(Source(text, first.fragment.name), WORK_MOVED)
    both = replace(
        first,
        fragment=source,
        vertex=source if first.vertex == first.fragment else first.vertex,
        name=second.name,
        format=second.format,
        alias=second.alias,
        uniforms={**second.uniforms, **first.uniforms},
    )
    passes = (*graph.passes[: number - 1], both, *graph.passes[number + 1 :])
    new: PassGraph | None = replace(graph, passes=passes)
    if not (new := new and (rebound(new) if graph.host == RETROARCH else new)):
        return None
    if not has_same_parameters(graph, new):
        return None
    for each in new.passes:
        inlined = texture if each.name == second.name else None
        is_changed = inlined or each.fragment != graph[each.name].fragment
        if not is_changed:
            continue
        # The appended pass may have told apart versions that the new text does not.
        dialects = [*reading.dialects(new, each.name), *reading.dialects(graph, each.name)]
        dialects = [
            n
            for n in dict.fromkeys(dialects)
            if all(reading.read(graph, name, n) for name in (each.name, first.name))
        ]
        proves = partial(_proves, reading, each.name, first, inlined)
        if not (dialects and all(proves(graph, new, n) for n in dialects)):
            return None
        guards = SwitchGuards(graph, first.name if inlined else each.name, new, each.name)
        if not (guarded := guards.added(dialects, proves)):
            return None
        new = guarded
    return new


def _are_neighbours(graph: PassGraph, first: RenderPass, second: RenderPass) -> bool:
    others = [each for each in graph.passes if each is not second]
    uses = [read.source for each in others for read in each.samplers.values()]
    uses += (scale.of for each in others for scale in each.size or ())
    is_exact = first.format in ((Format.RGBA8,), (Format.FLOAT,))
    return is_exact and first.name not in uses and not first.alias and not second.format[1:]


def _function(
    maker: ReadPass, reader: ReadPass, first: RenderPass
) -> tuple[Texture, Values, FunctionOf] | None:
    """The reader's colour as a function of the maker's, with the texture that lies between."""
    made, listing, graph = maker.shader.listing, reader.shader.listing, reader.inputs.graph
    reads = [node for node in listing.live() if node.op is ops.SAMPLE]
    textures = set(map(texture_of, reads))
    if len(textures) != 1 or not (texture := textures.pop()):
        return None
    sampling, own_size = texture.reading, reader.inputs.own_size
    if getattr(sampling, "source", "") != first.name or texture.picture_size != own_size:
        return None
    rates, colour = rates_of(reader, texture), tuple(listing.outputs.values())
    if len(colour) != CHANNELS or listing.discards or not all(each in rates for each in colour):
        return None
    is_drawn_whole = Coordinates(graph, made.position, own_size).fills_target
    if not (is_drawn_whole and rates.coordinates.fills_target):
        return None
    if not all(rates.coordinates.is_own_texel(texture, each.args) for each in reads):
        return None
    if len({rates[each] for each in reads}) != 1:
        return None
    origin = rates[reads[0]].offset or ()
    function_of = rates.functions(lambda rate: rate.offset if rate.offset == origin else None)
    return texture, tuple(rates.function(each, origin) for each in colour), function_of


def _proves(
    reading: PassReading,
    name: str,
    first: RenderPass,
    texture: Texture | None,
    old: PassGraph,
    new: PassGraph,
    dialect: Dialect,
) -> bool:
    before, maker = (reading.read(old, each, dialect) for each in (name, first.name))
    if not (before and maker and (after := reading.read(new, name, dialect))):
        return False
    is_8_bit = first.format == (Format.RGBA8,)
    inlined = texture and Inlined(texture, maker.shader.listing, True, is_8_bit)
    return same_picture(before.shader.listing, after.shader.listing, inlined)
