"""What the value graph forgets: where in the text values are read, and what work makes them.

A language describes each program as a `Listing`. Positions order its work; they mean nothing else.
"""

from collections.abc import Callable, Collection, Container, Hashable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Interpolation, Node, Values, walk
from codemotion.ir.operations import Operation
from codemotion.source import Diagnostic, Span, Stage

UPPER_HALF = (2, 3)


class WorkKind(Enum):
    ARITHMETIC = auto()
    COPY = auto()
    LOOKUP = auto()
    KILL = auto()
    BRANCH = auto()


class Use(Enum):
    OPERAND = auto()
    COORDINATE = auto()  # some targets charge for reading one through a swizzle
    GATHERED = auto()  # an operand that only a regrouping has
    OUTPUT = auto()  # a value that is not computed here takes a copy to get there


@dataclass(frozen=True, eq=False)
class Work:
    """One instruction or expression. It dies when no site needs it."""

    position: int
    span: Span
    kind: WorkKind
    values: Values  # the lanes of its result that are used
    operands: tuple["Site", ...] = field(repr=False)
    count: int = 1  # of instructions; an expression may take none, or several
    # The scalar operations that it takes. None if each instruction has one for each value.
    scalars: frozenset[Node] | None = field(default=None, repr=False)

    @property
    def is_uniform(self) -> bool:
        """Whether it is arithmetic on uniforms alone. An input is not known before rasterizing."""
        is_constant = self.kind is WorkKind.ARITHMETIC and all(v.uniform for v in self.values)
        return is_constant and not any(node.op is ops.INPUT for node in walk(self.values))


def scalar_amounts(scalars: Collection[Node], given: Container[Node] = ()) -> dict[str, int]:
    """What the operations come to, by the names of a target's resources.

    `given` has values that come from another stage.
    """
    lanes = transcendentals = reciprocals = sines = fused = steps = floors = comparisons = 0
    per_pixel = 0
    for node in scalars:
        own = len(node.args) // 2 if node.op is ops.DOT else 1
        lanes += own
        per_pixel += 0 if node.uniform else own
        transcendentals += node.op.approximate * len(node.args)  # a power is a log and an exp
        reciprocals += node.op is ops.RECIPROCAL
        sines += node.op.trigonometric
        terms = (arg.args[0] if arg.op is ops.NEGATE else arg for arg in node.args)
        products = (t for t in terms if t.op is ops.MULTIPLY and t not in given)
        fused += node.op is ops.ADD and any(product not in scalars for product in products)
        steps += node.op.step
        floors += node.op in (ops.FLOOR, ops.FRACTION)
        comparisons += node.op in ops.COMPARISONS
    return {
        "scalar_operations": lanes,
        "per_pixel_operations": per_pixel,
        "transcendentals": transcendentals,
        "curves": transcendentals - reciprocals,
        "sines": sines,
        "multiply_adds": fused,
        "step_operations": steps,
        "floors": floors,
        "comparisons": comparisons,
    }


@dataclass(frozen=True, eq=False)
class Site:
    """A place that reads a vector, and could as well read an equal one from elsewhere."""

    position: int
    use: Use
    values: Values
    lanes: tuple[int, ...]  # the lane in which each value is wanted
    producers: tuple[Work, ...] = field(repr=False)
    inputs: Values = ()  # the fragment inputs that it reads directly
    swizzled: bool = False
    fixed: bool = False  # the text cannot be edited here
    expansions_needed: int = 0  # the loops, calls or macros that an edit here must write out
    regroupings: tuple["Regrouping", ...] = field(default=(), repr=False)
    # Each of those expansions, with the number of characters that it adds.
    written_out: tuple[tuple[Hashable, int], ...] = field(default=(), repr=False)
    is_named: bool = False  # its values are all that one of the author's variables ever holds

    @property
    def reads_upper_half(self) -> bool:
        """Whether it is swizzled, but only as the `zw` of one input."""
        if not self.swizzled or len({each.data.name for each in self.inputs}) != 1:
            return False
        return tuple(each.data.lane for each in self.inputs) == UPPER_HALF

    @property
    def uncopied(self) -> Values:
        """Its values but for those that a copy brings, which are read at the copy's own site."""
        copies = (work for work in self.producers if work.kind is WorkKind.COPY)
        copied = {value for work in copies for value in work.values}
        return tuple(value for value in self.values if value not in copied)


@dataclass(frozen=True, eq=False)
class Regrouping:
    """Work that could take the place of a site's producers, with their slow operands gathered.

    One that gathers nothing is just a cheaper form of the same work.
    """

    work: Work  # its operands are some of the old ones, and the gathered
    gathered: tuple[Site, ...]  # nothing computes these yet, so each must be replaced
    changed: Values  # the values that it rounds differently or skips, wherever the text runs
    keeps_signs: bool  # it cannot turn a zero into a small negative number

    @property
    def edit(self) -> Hashable:
        """Equal for all evaluations of one text."""
        return self.gathered or self.work.span


@dataclass(frozen=True, eq=False)
class AvailableExpression:
    """A vector that exists once its producers have run, and could be kept for later work."""

    position: int
    values: Values
    lanes: tuple[int, ...]
    producers: tuple[Work, ...] = field(repr=False)


@dataclass(frozen=True, eq=False)
class Listing:
    program: int  # its index in the group
    stage: Stage
    works: tuple[Work, ...]
    outputs: tuple[Site, ...]
    effects: tuple[Work, ...]  # needed whether or not anything reads them
    available: tuple[AvailableExpression, ...]
    exact: Values  # values at which a last-bit change shows, besides the graph's own steps
    dropped: tuple[Span, ...] = ()  # work that is dead, or a needless copy, under any plan
    unreadable: frozenset[Node] = frozenset()  # inputs and parameters that new code must not name
    # For a merged value, what it may also be but is only computed further on, as in a loop.
    feedback: Mapping[Node, Values] = field(default_factory=dict)
    # False for source that people maintain and a compiler tidies: only motion is worth an edit.
    may_be_regrouped: bool = True
    zero_absorbs: bool = False  # zero times infinity is zero here, but not for the host or for NaN
    differentiated: Values = ()  # those of which it takes the slope between neighbouring pixels
    has_homogeneous_dot: bool = False  # as one instruction
    # For a site whose values are another form of what it reads, such as a projective one: those.
    restated: Mapping[Values, Values] = field(default_factory=dict)


@dataclass(frozen=True)
class Interpolator:
    number: int
    taken: Mapping[int, Node | None]  # lanes in use, with their value where it may be shared
    releasable: bool = False  # all four lanes come free if no site goes on reading it


@dataclass(frozen=True)
class WrittenCarrier:
    """One that the vertex program writes for another partner. Reading it too takes no row."""

    number: int  # not that of any `Interpolator`
    values: Values
    interpolation: Interpolation


@dataclass(frozen=True)
class VertexStage:
    """What moved code may be made of."""

    operations: frozenset[Operation]
    has_select: bool = False  # otherwise it multiplies by 0 and 1
    has_flat_outputs: bool = False
    copies_steps: bool = False  # it can compute a per-draw step just as the text has it
    has_literals: bool = True  # otherwise the host has to upload them, as it does parameters
    takes_uploads: bool = True  # it has a parameter slot that no index can reach
    linker_merges_lanes: bool = False  # the linker does, so a value costs one lane however carried


@dataclass(frozen=True, eq=False)
class Lowered:
    """A group of programs, as the motion pass sees it."""

    graph: Graph
    listings: tuple[Listing, ...]
    interpolators: tuple[Interpolator, ...]
    vertex_stage: VertexStage
    warnings: tuple[Diagnostic, ...] = ()
    is_abandoned: bool = False  # it was past what the language can lower, so nothing is counted
    written: tuple[WrittenCarrier, ...] = field(default=(), kw_only=True)
    # Why the vertex stage cannot declare the uniform that has a vector of this name.
    describe_clash: Callable[[str], str] = field(default=lambda _: "", kw_only=True)
