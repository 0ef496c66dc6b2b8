"""What the optimizer hands back."""

from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from codemotion.ir.promises import Promise
from codemotion.languages import Program
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.work_outcomes import Action
from codemotion.native import NativeChange
from codemotion.optimize.host_tasks import HostTask
from codemotion.source import Diagnostic, Location, Span
from codemotion.targets import Target, Usage
from codemotion.verify import Conditions, Evidence

Text = TypeVar("Text", str, bytes)


class Programs(NamedTuple):
    vertex: Program | None
    fragment: Program

    @property
    def texts(self) -> tuple[str | None, str]:
        return self.vertex.text if self.vertex else None, self.fragment.text


@dataclass(frozen=True)
class Step:
    """What became of one instruction of the original fragment program."""

    location: Location
    span: Span
    text: str
    action: Action
    carriers: tuple[str, ...] = ()  # where its result now arrives: `fragment.texcoord[1].xy`
    reason: Reason | None = None  # set if it stayed
    coordinate_reason: Reason | None = None  # of a lookup, if its coordinate is still computed
    details: tuple[str, ...] = ()  # for a clash, each uniform and its declarations


@dataclass(frozen=True)
class Result(Generic[Text]):
    """The rewritten pair. If nothing was gained, the texts are the ones that came in."""

    vertex: Text | None
    fragment: Text
    changed: bool
    target: Target
    before: Usage
    after: Usage
    # Fragment instructions saved. Clean-up is what needs no vertex stage and no promise.
    gain_from_motion: int
    gain_from_cleanup: int
    steps: tuple[Step, ...] = field(repr=False)
    promises: tuple[Promise, ...]  # those that were given and needed
    todo: tuple[HostTask, ...]
    warnings: tuple[Diagnostic, ...]
    evidence: Evidence | None  # that the rewrite is right; None if nothing changed
    skipped: Diagnostic | None  # why the pair was not analysed, and where
    # What the chip's compiler made of the pair, before and after; None unless it was asked.
    native: NativeChange | None = field(default=None, kw_only=True)

    @property
    def moves(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.action is Action.MOVED)

    @property
    def reasons(self) -> tuple[Step, ...]:
        """The steps that stayed."""
        return tuple(step for step in self.steps if step.action is Action.STAYED)


@dataclass(frozen=True)
class Rewrite(Result[str]):
    """A result as the package's own code sees it. Only the fields of `Result` are public."""

    original: Programs = field(repr=False, compare=False)
    rewritten: Programs = field(repr=False, compare=False)
    conditions: Conditions = field(repr=False, compare=False)  # under which the two are equal
    timed_faster: bool = field(default=False, repr=False, compare=False)  # by `--measure`
