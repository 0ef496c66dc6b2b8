"""What the proof asks of a program, whatever its language."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from codemotion.ir.graph import Interpolation, Node
from codemotion.ir.loops import Feedback

OutputLane = tuple[str, int]  # of an output, by name
DISCARD: OutputLane = ("the decision to discard", 0)
PRECISIONS = ("", "lowp", "mediump", "highp")
HIGHEST = len(PRECISIONS) - 1


class CannotModelError(Exception):
    """No proof applies. The message says why, as a clause."""


class VaryingLink(NamedTuple):
    """Where one lane of a fragment input comes from."""

    interpolation: Interpolation
    links: tuple[Hashable, ...]  # the first that the vertex stage writes feeds it
    back: Hashable = None  # of a colour: the link that feeds it on back faces
    centroid: bool = False


class PrecisionUse(NamedTuple):
    """A value that is computed or stored at some precision."""

    value: Node
    precision: int  # an index of PRECISIONS
    is_stored: bool


@dataclass(frozen=True)
class DeclaredInterface:
    """What the host or the linker can see. Each key is a phrase, such as "uniform radius"."""

    own: Mapping[str, str] = field(default_factory=dict)
    varyings: Mapping[str, str] = field(default_factory=dict)
    uniforms: Mapping[str, str] = field(default_factory=dict)  # these may change stage
    required: frozenset[str] = frozenset()  # keys that a rewrite can neither add nor remove


@dataclass(frozen=True, eq=False)
class SymbolicStage:
    """Every output as a function of the stage's own inputs and the host's parameters."""

    outputs: Mapping[OutputLane, Node]  # those that are written
    fixed: frozenset[str]  # the outputs that fixed hardware reads
    feedback: Feedback
    declarations: DeclaredInterface
    links: Mapping[Hashable, Node] = field(default_factory=dict)  # what a vertex stage passes on
    varyings: Mapping[Node, VaryingLink] = field(default_factory=dict)  # what a fragment stage gets
    precisions: Sequence[PrecisionUse] = ()  # empty if the language has none
    booleans: frozenset[str] = frozenset()  # the parameters that can only be 0 or 1
    clamps_colors: bool = True
    oversized_loops: int = 0  # left as loops to save time, though their counts are known
    clip_position: Mapping[int, Node] = field(default_factory=dict)  # a vertex stage's, by lane
    window_axes: Mapping[Node, int] = field(default_factory=dict)  # the x and y of the position


class SymbolicPair(NamedTuple):
    vertex: SymbolicStage
    fragment: SymbolicStage
