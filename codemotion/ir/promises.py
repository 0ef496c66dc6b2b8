"""What a user can vouch for about the host, beyond a drop-in replacement."""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.ir.ranges import Interval

# Steps from a texel to its neighbours, each along one axis and given as an (x, y) offset.
TexelAxes = tuple[tuple[Node, Node], ...]


class Promise(StrEnum):
    MIRRORED_PARAMETERS = "mirrored-parameters"
    HOST_PRECOMPUTES = "host-precomputes"
    NEW_VERTEX_PROGRAM = "new-vertex-program"
    EXCLUSIVE_PAIR = "exclusive-pair"
    SMOOTH_COLORS = "smooth-colors"
    TOLERANT_STEPS = "tolerant-steps"
    FINITE_VALUES = "finite-values"
    LINEAR_FILTERING = "linear-filtering"
    TEXEL_ALIGNED = "texel-aligned"
    CHEAP_FLAT = "cheap-flat"
    NEAREST_FILTERING = "nearest-filtering"


TAP_MERGING = frozenset({Promise.LINEAR_FILTERING, Promise.TEXEL_ALIGNED})


class TexelCentres(NamedTuple):
    """Narrows `TAP_MERGING` to the lookups of one sampler at whole texels from an attribute."""

    sampler: str
    attribute: str
    size: str  # the uniform whose x and y count the texture's texels


@dataclass(frozen=True)
class Viewport:
    """One that starts at the window's origin. A uniform holds its size, or the reciprocal."""

    name: str
    lanes: tuple[int, int] = (0, 1)
    is_reciprocal: bool = False
    screen_aligned: bool = False  # every vertex has w = 1

    def in_pixels(self, graph: Graph, share: Node, stated: Node) -> Node:
        """A share of the width or height, given the uniform's lane for that axis."""
        size = graph.apply(ops.RECIPROCAL, stated) if self.is_reciprocal else stated
        return graph.multiply(share, size)


class UsualFrame(NamedTuple):
    """One quad over the viewport, as the host often draws it. Pairs of numbers are x and y."""

    size: tuple[int, ...]
    textures: Mapping[str, tuple[int, ...]]  # their sizes, by sampler
    uniforms: Mapping[str, tuple[float, ...]]
    attributes: Mapping[str, tuple[float, ...]]  # at the far corner; they are 0 at the near one


@dataclass(frozen=True)
class Assumptions:
    """The promises and the facts that go with them. Names are spelled as the language does."""

    promises: frozenset[Promise] = frozenset()
    constants: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    texture_size: tuple[int, int] | None = None
    texel_size: str | None = None  # its x and y are one texel's width and height
    texel_step: str | None = None  # leads from a texel to the next, along a row or a column
    ranges: Mapping[str, Interval] = field(default_factory=dict)  # by a uniform's type and name
    pragma_parameters: bool = False  # the ranges that the shader itself states hold too
    # Values that the host may also give a uniform, as a preset does. They widen its range.
    parameter_values: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    preset_values: tuple[Mapping[str, tuple[float, ...]], ...] = ()  # what each preset sets
    nearest_samplers: frozenset[str] = frozenset()  # `nearest-filtering` holds for these alone
    texel_centres: TexelCentres | None = None
    has_profile: bool = False  # a host was named
    profile_promises: frozenset[Promise] = frozenset()  # those that it, or a preset, gave
    prices_edits: bool = False  # its shaders are reviewed, so an edit must be worth reading
    viewport: Viewport | None = None
    shared_parameters: frozenset[str] = frozenset()  # assembly slots that are alike in both stages
    # Those two facts hold only for programs that read all of the first and none of the second.
    only_if_read: frozenset[str] = frozenset()
    unless_read: frozenset[str] = frozenset()
    links_sections_together: bool = False  # which is `exclusive-pair`, for a file with both stages
    usual_frame: UsualFrame | None = None  # whose pixels must not change, even those on a step
    linear_samplers: frozenset[str] = frozenset()  # known to blend, which the usual frame then does
    attribute_ranges: Mapping[str, Interval] = field(default_factory=dict)  # by name
    single_sampled: bool = False  # so a varying lies within the range of its vertices

    def __contains__(self, promise: Promise) -> bool:
        return promise in self.promises

    def is_nearest(self, sampler: str) -> bool:
        return Promise.NEAREST_FILTERING in self.promises or sampler in self.nearest_samplers

    @property
    def has_texel_scale(self) -> bool:
        return any((self.texture_size, self.texel_size, self.texel_step, self.texel_centres))

    @property
    def allows_tap_merging(self) -> bool:
        return self.promises >= TAP_MERGING

    def for_programs_reading(self, reads: Iterable[Set[str]]) -> "Assumptions":
        """`reads` has each pair's inputs and parameters, a vertex program's after `vertex:`."""
        holds = all(self.only_if_read <= each and not self.unless_read & each for each in reads)
        return self if holds else replace(self, viewport=None, shared_parameters=frozenset())

    def texel_axes(self, graph: Graph, named: Callable[[int], Node]) -> TexelAxes:
        """`named` gives the x or the y of whichever value the user named."""
        if self.texture_size:
            width, height = (graph.constant(1 / texels) for texels in self.texture_size)
        elif self.has_texel_scale:
            width, height = named(0), named(1)
        else:
            return ()
        zero = graph.constant(0)
        return ((width, height),) if self.texel_step else ((width, zero), (zero, height))


class OptionError(ValueError):
    """An option that makes no sense, by itself or for the programs that it was given with."""
