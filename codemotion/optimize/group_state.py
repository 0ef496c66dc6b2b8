"""A group of programs on its way through the optimizer, and what has been done to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node
from codemotion.ir.plan import Upload
from codemotion.ir.promises import Promise
from codemotion.languages import Link
from codemotion.motion.legality.reasons import Reason
from codemotion.motion.placement.work_outcomes import Action
from codemotion.native import NativeChange
from codemotion.source import Diagnostic, Span
from codemotion.targets import Usage
from codemotion.verify import Evidence


class Outcome(NamedTuple):
    action: Action
    carriers: tuple[str, ...] = ()
    reason: Reason | None = None
    coordinate_reason: Reason | None = None
    details: tuple[str, ...] = ()


@dataclass
class Gain:
    before: Usage
    after: Usage
    cleanup: int = 0  # the instructions that clean-up alone would have saved
    promises: frozenset[Promise] = frozenset()
    ranges: frozenset[str] = frozenset()  # the uniforms and attributes whose ranges it may rely on
    carried: frozenset[str] = frozenset()  # the parameters that carriers are made from
    carries_window_position: bool = False
    needs_single_sampling: bool = False


@dataclass
class GroupState:
    """Programs are known by their index. Spans and names are those of the original texts."""

    programs: tuple[Any, ...]
    gains: dict[Link, Gain] = field(default_factory=dict)
    outcomes: dict[int, dict[Span, Outcome]] = field(default_factory=dict)
    parameters: dict[int, frozenset[str]] = field(default_factory=dict)  # all that it ever read
    uploads: list[Upload] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    skipped: dict[Link, Diagnostic] = field(default_factory=dict)  # those not analysed, and why
    evidence: dict[Link, Evidence | None] = field(default_factory=dict)
    native: dict[Link, NativeChange] = field(default_factory=dict)
    _formulas: Graph = field(default_factory=Graph)  # outlives the graphs of the rounds

    def record(self, program: int, outcomes: Mapping[Span, Outcome]) -> None:
        """Work that has moved keeps that outcome, even if its replacement stays later."""
        known = self.outcomes.setdefault(program, {})
        for span, outcome in outcomes.items():
            if span not in known or known[span].action is Action.STAYED:
                known[span] = outcome

    def uploaded(self) -> dict[tuple[int | None, str, int], Node]:
        """The formula of each lane that the host is to upload, by program, name and lane."""
        return {
            (upload.program if upload.stage else None, upload.name, lane): value
            for upload in self.uploads
            for lane, value in upload.lanes.items()
        }

    def uploads_for(self, link: Link) -> list[Upload]:
        return [u for u in self.uploads if u.program in link and link.fragment in u.serves]

    def add_upload(self, upload: Upload) -> None:
        """Restates it in terms of the parameters that the original programs had."""
        known = self.uploaded()

        def formula(node: Node) -> Node | None:
            if node.op is ops.UNIFORM and (node.data.program, *node.data[:2]) in known:
                return known[node.data.program, *node.data[:2]]
            return self._formulas.node(node.op, data=node.data) if node.is_leaf else None

        values = self._formulas.substitute(upload.lanes.values(), formula)
        upload = replace(upload, lanes=dict(zip(upload.lanes, values, strict=True)))
        for at, old in enumerate(self.uploads):
            if (old.program, old.name) == (upload.program, upload.name):  # a mirror is used again
                lanes, serves = {**old.lanes, **upload.lanes}, old.serves | upload.serves
                self.uploads[at] = replace(old, lanes=lanes, serves=serves)
                return
        self.uploads.append(upload)

    def abandoned(self, originals: tuple[Any, ...], why: list[Diagnostic]) -> "GroupState":
        """As if nothing had been done."""
        outcomes = {
            program: {
                span: outcome._replace(
                    action=Action.STAYED, carriers=(), reason=outcome.reason or Reason.UNVERIFIED
                )
                for span, outcome in known.items()
            }
            for program, known in self.outcomes.items()
        }
        gains = {link: Gain(each.before, each.before) for link, each in self.gains.items()}
        return GroupState(
            originals, gains, outcomes, warnings=self.warnings + why, skipped=self.skipped
        )
