"""A decided rewrite, as plain data that knows no language.

Each replacement is a small tree of vector expressions with one component for each value of its
site. An expression object that appears twice is computed once.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from codemotion.ir.graph import Interpolation, Node, Values
from codemotion.ir.promises import Promise
from codemotion.ir.sites import AvailableExpression, Regrouping, Site, Work
from codemotion.source import Stage


@dataclass(frozen=True, eq=False)
class Constants:
    values: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Read:
    """Lanes of one input or parameter that the program already has."""

    leaves: Values


@dataclass(frozen=True, eq=False)
class Reused:
    available: AvailableExpression
    components: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Carried:
    interpolator: int
    lanes: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Hosted:
    """Values that the host computes into a new parameter."""

    values: Values


@dataclass(frozen=True, eq=False)
class Negated:
    operand: "Expression"


@dataclass(frozen=True, eq=False)
class Sum:
    """A sum of terms, each one factor or the product of two."""

    terms: tuple[tuple["Expression", ...], ...]
    saturated: bool = False


@dataclass(frozen=True, eq=False)
class HomogeneousDot(Sum):
    """One term, `dot(a, b.xyz) + b.w` for a three-component `a`, in every component."""


@dataclass(frozen=True, eq=False)
class Fetch:
    """A new lookup from the texture that `like` reads."""

    like: Work
    coordinate: "Expression"
    channels: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Regrouped:
    """One of the site's own regroupings. The plan replaces its gathered operands too."""

    way: Regrouping


Expression = Constants | Read | Reused | Carried | Hosted | Negated | Sum | Fetch | Regrouped


@dataclass(frozen=True)
class Carrier:
    """One interpolator lane, for the vertex partners of the given fragment programs to write."""

    interpolator: int
    lane: int
    values: Mapping[int, Node]  # by fragment program; the nodes are equal up to rounding
    interpolation: Interpolation = Interpolation.PERSPECTIVE  # the same for all four lanes


@dataclass(frozen=True)
class Plan:
    replacements: Mapping[Site, Expression] = field(default_factory=dict)
    carriers: tuple[Carrier, ...] = ()
    hosted: frozenset[Node] = frozenset()  # parts of the carriers that the host computes
    promises: frozenset[Promise] = frozenset()  # those that it relies on
    vectors: tuple[Values, ...] = ()  # what the carriers hold, as the replacements read it


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and everything in it."""
    yield expression
    match expression:
        case Negated(operand) | Fetch(coordinate=operand):
            yield from parts(operand)
        case Sum(terms):
            for term in terms:
                for factor in term:
                    yield from parts(factor)


@dataclass(frozen=True)
class Upload:
    """A new parameter that a rewrite reads, and what the host must put in its lanes."""

    program: int
    name: str
    lanes: Mapping[int, Node]
    stage: Stage | None  # None if linked stages share it
    serves: frozenset[int]  # the fragment programs that need it
