"""Gives a pass's work of the texel rate to a new pass, which follows the texture that it reads.

The new pass has that texture's size, so every size and coordinate keeps its meaning. It reads the
texture as the old pass did, and is read with the nearest filter and the same wrap mode. Textures
with mipmaps, earlier frames and lookup textures are left alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import partial
from itertools import chain, count
from pathlib import PurePath
from typing import NamedTuple, cast

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.ir.pass_listing import (
    CurvePlan,
    PackingPlan,
    TexelPlan,
    Texture,
    is_size,
    size,
    texture_of,
)
from codemotion.ir.ranges import ANY, Interval
from codemotion.languages.language import Dialect
from codemotion.motion.texels.coordinates import Coordinates
from codemotion.motion.texels.curves import curve_plans, with_roots
from codemotion.motion.texels.packing import packing_plans
from codemotion.motion.texels.prices import PassPrices
from codemotion.motion.texels.rates import TexelRates
from codemotion.motion.texels.storage import Needs, needs_of, stepped_values
from codemotion.passes.graph import (
    INPUT,
    RETROARCH,
    Filtering,
    Format,
    PassGraph,
    RenderPass,
    Sampling,
    Scale,
    words_in,
)
from codemotion.passes.notices import WORK_MOVED, with_notice
from codemotion.passes.retroarch.reading import MAX_PASSES
from codemotion.passes.retroarch.rebinding import rebound
from codemotion.passes.texels.costs import FrameCosts
from codemotion.passes.texels.reading import PassReading, ReadPass
from codemotion.passes.texels.switches import Measure, SwitchGuards
from codemotion.proof.across_passes import Inlined, same_picture
from codemotion.source import Source
from codemotion.source.diagnostics import printable
from codemotion.source.wording import counted

# Shares that a new pass must save by the prices. Smaller modelled gains have measured as losses.
_OF_THE_PASS, _OF_THE_FRAME = 0.15, 0.1
_NOT_EDITABLE = "its lookups, or the names by which later passes read textures, cannot be edited"
NOT_FOR_ES = (
    "#ifdef GL_ES",
    "#error Made for desktop OpenGL. For OpenGL ES, give codemotion a target such as gles2.",
    "#endif",
)


class Loss(IntEnum):
    """What a change does to the values that pass through a texture."""

    NONE = auto()
    LAST_BITS = auto()  # which a shader seldom shows, so drawing looks harder if it can
    DIGITS = auto()  # which it often does, so drawing has to say how much


class Split(NamedTuple):
    """One way to add a pass."""

    reader: str
    plan: TexelPlan
    format: Format
    loss: Loss
    saving: float  # as a share of the frame

    @property
    def holds(self) -> str:
        if isinstance(plan := self.plan, PackingPlan):
            return f"{counted(len(plan.fields), 'value')} of each texel and its neighbours"
        lookups = {each.args for each in plan.remaining & cast("CurvePlan", plan).redirected}
        return f"what was applied to {counted(len(lookups), 'lookup')}"

    @property
    def stored_as(self) -> str:
        are_roots = isinstance(self.plan, CurvePlan) and self.plan.are_roots
        return f"{self.format}{' square roots' * are_roots}"


class AppliedSplit(NamedTuple):
    graph: PassGraph | None
    name: str  # of the new pass
    refusal: str = ""  # why there is no graph


def rates_of(read: ReadPass, texture: Texture) -> TexelRates:
    shader, inputs = read
    graph, listing = inputs.graph, shader.listing
    sizes = {*size(graph, texture.picture_size), *size(graph, texture.texture_size)}

    def is_given(uniform: Node) -> bool:
        return uniform in sizes or (uniform in inputs.given and shader.can_declare(uniform))

    coordinates = Coordinates(graph, listing.position, inputs.own_size)
    return TexelRates(graph, listing, texture, coordinates, shader.operations, is_given)


@dataclass(frozen=True)
class PassAdder:
    reading: PassReading
    prices: PassPrices
    es_version: int  # of the target, or 0

    def splits(self, graph: PassGraph, name: str) -> list[Split]:
        """Those that are worth a pass, the best first."""
        is_full = graph.host == RETROARCH and len(graph.passes) >= MAX_PASSES
        if is_full or not (read := self.reading.usual(graph, name)):
            return []
        costs, found = FrameCosts(self.reading, graph, self.prices), []
        for plan in self._plans(graph, name, read, costs):
            texels = self._range_of(graph, cast("Sampling", plan.texture.reading))
            needs = needs_of(plan, read.shader.listing, read.inputs.ranges, texels)
            for each, stored, loss in self._stored(graph, name, plan, needs) if needs else ():
                saved = costs.of(name) - costs.with_plan(name, each, stored)
                if saved >= _OF_THE_PASS * costs.of(name):
                    found.append(Split(name, each, stored, loss, saved / costs.frame()))
        worthwhile = (each for each in found if each.saving >= _OF_THE_FRAME)
        return sorted(worthwhile, key=lambda each: -each.saving)

    def applied(self, graph: PassGraph, split: Split) -> AppliedSplit:
        names = (f"{split.reader}-texels{n if n > 1 else ''}" for n in count(1))
        taken = {each.name for each in graph.passes} | graph.textures.keys()
        name = next(each for each in names if each not in taken)
        if new := self._with_pass(graph, split, name, is_guarded=False):
            unproved = self._unproved(graph, new, split, name)
            if needed := [each for each in unproved if self.es_version or not each.es]:
                where = " on OpenGL ES" * all(each.es for each in needed)
                return AppliedSplit(None, name, f"it was not proved to draw the same{where}")
            if unproved or (split.format is Format.FLOAT and not self.es_version):
                new = self._with_pass(graph, split, name, is_guarded=True)
        return AppliedSplit(new, name, "" if new else _NOT_EDITABLE)

    def _plans(
        self, graph: PassGraph, name: str, read: ReadPass, costs: FrameCosts
    ) -> Iterator[TexelPlan]:
        for texture in dict.fromkeys(filter(None, map(texture_of, read.shader.listing.live()))):
            sampling = cast("Sampling", texture.reading)
            if not sampling.frames_ago and sampling.source not in graph.textures:
                rates = rates_of(read, texture)
                yield from curve_plans(rates)
                if costs.pixels[name] > costs.pixels[sampling.source or INPUT]:
                    yield from packing_plans(rates, self.prices)

    def _range_of(self, graph: PassGraph, read: Sampling) -> Interval:
        if read.source == INPUT:
            is_unit = graph.host == RETROARCH or self.es_version == 100
        else:
            is_unit = graph[read.source or ""].format[read.target] in (Format.RGBA8, Format.SRGB)
        return Interval(0, 1) if is_unit else ANY

    def _stored(
        self, graph: PassGraph, name: str, plan: TexelPlan, needs: Needs
    ) -> Iterator[tuple[TexelPlan, Format, Loss]]:
        if not needs.has_reals:
            yield plan, Format.RGBA8, Loss.NONE
            return
        if self.es_version != 100:
            yield plan, Format.FLOAT, Loss.LAST_BITS if needs.is_rounded else Loss.NONE
        is_safe = needs.may_round and needs.fits_unit and self._trials_suffice(graph, name)
        if is_safe and not self.magnifies_errors(graph, name):
            yield plan, Format.RGBA8, Loss.DIGITS
            if isinstance(plan, CurvePlan):
                yield with_roots(self.reading.values, plan), Format.RGBA8, Loss.DIGITS
            if not needs.has_bits:
                yield plan, Format.SRGB, Loss.DIGITS

    def _trials_suffice(self, graph: PassGraph, name: str) -> bool:
        """They draw colours from 0 to 1, and vary only the uniforms that have a stated range."""
        if graph.host == RETROARCH:
            return True
        reads = chain([self.reading.usual(graph, name)], self._read_after(graph, name))
        return self.es_version == 100 and all(read and not _unranged(read) for read in reads)

    def magnifies_errors(self, graph: PassGraph, name: str) -> bool:
        """Whether a later pass compares what it reads, or an error could build up over frames."""
        reads = (read for each in graph.passes for read in each.samplers.values())
        if any(read.frames_ago and read.source != INPUT for read in reads):
            return True
        return any(
            not read or any(n.op is ops.SAMPLE for n in stepped_values(read.shader.listing))
            for read in self._read_after(graph, name)
        )

    def _read_after(self, graph: PassGraph, name: str) -> Iterator[ReadPass | None]:
        names = [each.name for each in graph.passes]
        return (self.reading.usual(graph, each) for each in names[names.index(name) + 1 :])

    def _with_pass(
        self, graph: PassGraph, split: Split, name: str, is_guarded: bool
    ) -> PassGraph | None:
        old, plan, read = graph[split.reader], split.plan, self.reading.usual(graph, split.reader)
        assert read
        sampling = cast("Sampling", plan.texture.reading)
        stored = Sampling(name, filter=Filtering.NEAREST, wrap=sampling.wrap)
        passes = [self._with_every_sampler(graph, each) for each in graph.passes]
        position = {each.name: n for n, each in enumerate(passes)}
        samplers = passes[position[old.name]].samplers
        lookups = {node for node in plan.remaining if texture_of(node) == plan.texture}
        if isinstance(plan, CurvePlan) and self._redirects_all(read, plan, lookups):
            sampler, samplers = (
                None,
                {k: stored if v == sampling else v for k, v in samplers.items()},
            )
        else:
            words = words_in(old.fragment.text) | graph.textures.keys()
            sampler = next(each for n in count() if (each := f"Texels{n or ''}") not in words)
            samplers = {sampler: stored, **samplers}
        if not (text := read.shader.reading_new_pass(plan, sampler)):
            return None
        text = read.shader.without_dead_code(text)
        fragment = with_notice(Source(text, old.fragment.name), WORK_MOVED)
        vertex = fragment if old.vertex == old.fragment else old.vertex
        passes[position[old.name]] = replace(
            old, fragment=fragment, vertex=vertex, samplers=samplers
        )
        heading = [*_heading(old, split), *(NOT_FOR_ES if is_guarded else ())]
        path = PurePath(old.fragment.name)
        source = Source(
            read.shader.new_pass(plan, heading), str(path.with_name(f"{path.stem}-texels.glsl"))
        )
        added = RenderPass(
            source,
            source,
            name=name,
            size=Scale(1, sampling.source),
            format=split.format,
            samplers={"Texture": sampling},
            uniforms={k: v for k, v in old.uniforms.items() if k in words_in(source.text)},
            frame_count_mod=old.frame_count_mod,
        )
        after = position.get(sampling.source or INPUT, -1)
        passes[after + 1 : after + 2] = added, _sized_by(passes[after + 1], added)
        new = replace(graph, passes=tuple(passes))
        return rebound(new) if graph.host == RETROARCH else new

    def _redirects_all(self, read: ReadPass, plan: CurvePlan, lookups: set[Node]) -> bool:
        calls = read.shader.listing.calls
        return all(lookups.isdisjoint(calls[each]) for each in calls.keys() - plan.calls)

    def _with_every_sampler(self, graph: PassGraph, each: RenderPass) -> RenderPass:
        """In RetroArch, a sampler with a name of the author's own reads the pass before."""
        if graph.host != RETROARCH or not (read := self.reading.usual(graph, each.name)):
            return each
        own = (
            n for n in read.shader.listing.samplers if n.removeprefix("ruby") not in each.samplers
        )
        return replace(
            each, samplers=dict.fromkeys(own, each.samplers["Texture"]) | {**each.samplers}
        )

    def _unproved(self, old: PassGraph, new: PassGraph, split: Split, added: str) -> list[Dialect]:
        """The dialects in which a pass that had compiled is not shown to draw what it did."""
        unproved = []
        for name in _changed(old, new):
            dialects = self.reading.dialects(old, name)
            readable = [n for n in dialects if self.reading.read(old, name, n)]
            unproved += [Dialect(0, es=False)] * (not readable)
            unproved += (n for n in readable if not self._proves(old, new, name, n, split, added))
        return unproved

    def with_guards(
        self, old: PassGraph, new: PassGraph, split: Split, added: str, measure: Measure
    ) -> PassGraph | None:
        """`measure` says whether a rounded split is still close enough after an edit."""
        loading = [n for n in self.reading.dialects(new, added) if self.reading.read(new, added, n)]
        has_es = any(each.es for each in loading)
        for name in _changed(old, new):
            dialects = [n for n in self.reading.dialects(old, name) if has_es or not n.es]
            proves = partial(self._proves_edited, name, split, added)
            guards, rounds = SwitchGuards(old, name, new, name), split.loss is not Loss.NONE
            if not (guarded := guards.added(dialects, proves, measure if rounds else None)):
                return None
            new = guarded
        return new

    def _proves_edited(
        self, name: str, split: Split, added: str, old: PassGraph, new: PassGraph, dialect: Dialect
    ) -> bool:
        """After an edit of switches, which may also undo what the proof takes from the plan."""
        if not self._proves(old, new, name, dialect, split, added):
            return False
        if name != split.reader:
            return True
        shader, inputs = cast("ReadPass", self.reading.read(new, name, dialect))
        listing, texture = shader.listing, split.plan.texture
        stored = next(each for each in new[name].samplers.values() if each.source == added)
        reads = [n for n in listing.live() if texture_of(n) == inputs.texture_for(stored)]
        fields = split.plan.fields.values() if isinstance(split.plan, PackingPlan) else ()
        exact = {each.channel for each in fields if each.width}
        rounded = (n for n in reads if split.loss is not Loss.NONE and n.data.channel not in exact)
        if not stepped_values(listing).isdisjoint(rounded):
            return False
        places = Coordinates(inputs.graph, listing.position, inputs.own_size)
        return all(
            places.address(texture, at) and (not fields or places.is_own_texel(texture, at))
            for at in {each.args for each in reads}
        )

    def _proves(
        self, old: PassGraph, new: PassGraph, name: str, dialect: Dialect, split: Split, added: str
    ) -> bool:
        before, after = (self.reading.read(each, name, dialect) for each in (old, new))
        if not (before and after and (texels := self.reading.read(new, added, dialect))):
            return False
        stored = next((v for v in new[name].samplers.values() if v.source == added), None)
        inlined = None
        if stored and name == split.reader:
            fields = split.plan.fields if isinstance(split.plan, PackingPlan) else {}
            texture = after.inputs.texture_for(stored)
            inlined = Inlined(texture, texels.shader.listing, fields=fields)
        return same_picture(before.shader.listing, after.shader.listing, None, inlined)


def _changed(old: PassGraph, new: PassGraph) -> list[str]:
    pairs = ((each, new[each.name]) for each in old.passes)
    return [a.name for a, b in pairs if (a.fragment, a.samplers) != (b.fragment, b.samplers)]


def _unranged(read: ReadPass) -> list[Node]:
    """The uniforms that it needs, and that a user may set to anything."""
    live = list(read.shader.listing.live())
    samplers = {node.data.sampler for node in live if node.op is ops.SAMPLE}
    uniforms = (n for n in live if n.op is ops.UNIFORM and n not in samplers and not is_size(n))
    return [node for node in uniforms if node.data.name not in read.inputs.ranges]


def _sized_by(each: RenderPass, added: RenderPass) -> RenderPass:
    """A preset can scale a pass only from the one before it."""
    if not (each.size and added.size):
        return each
    followed = added.size[0].of
    across, down = (replace(s, of=added.name) if s.of == followed else s for s in each.size)
    return replace(each, size=(across, down))


def _heading(reader: RenderPass, split: Split) -> list[str]:
    name = printable(PurePath(reader.fragment.name).name).replace("\\", "/")
    kind = "its neighbours" if isinstance(split.plan, PackingPlan) else "nothing else"
    return [
        f"// Taken out of {name} by codemotion.",
        f"// This depends on one texel and {kind}, so it is computed once for each texel.",
        "// After a change to that shader or to one of its #defines, split the original again.",
    ]
