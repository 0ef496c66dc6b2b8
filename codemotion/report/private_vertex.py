"""The lines of host code to change for a fragment shader to get a vertex shader of its own."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from codemotion.ir.promises import Promise
from codemotion.motion.legality.reasons import Reason
from codemotion.project.outcomes import PairOutcomes

if TYPE_CHECKING:
    from codemotion.embedded.bindings import CallSite

_LONGEST_CODE = 120
_FROM_SHARING = (Reason.NO_ROOM, Reason.NO_VERTEX_PROGRAM, Reason.UNIFORM_CLASH)


def line_to_change(site: "CallSite", path: Path) -> str:
    where = site.source.locate(site.span.start)
    old = "the default one" if site.is_default else f"`{_shortened(site.source[site.span])}`"
    when = ", only when this fragment shader is the one chosen" * site.is_shared
    return f"At {where}, give {path} as the vertex shader in place of {old}{when}: {_line(site)}"


def offers(outcomes: PairOutcomes) -> Iterator[str]:
    """For the pairs whose work stays because their vertex shader is full, or is not theirs."""
    lines = [
        f"  {pair.fragment.label}: change {site.source.locate(site.span.start)}: {_line(site)}"
        for pair, outcome in outcomes.items()
        if Promise.NEW_VERTEX_PROGRAM not in pair.options.assumptions
        and pair.can_have_own_vertex
        and any(step.reason in _FROM_SHARING for step in outcome.reasons)
        for site in pair.sites
    ]
    if lines:
        yield "more may move with a private vertex shader, which new-vertex-program would write:"
        yield from dict.fromkeys(lines)


def _line(site: "CallSite") -> str:
    return _shortened(site.source[site.source.line_at(site.span.start)])


def _shortened(code: str) -> str:
    code = " ".join(code.split())
    return code if len(code) <= _LONGEST_CODE else code[:_LONGEST_CODE] + "..."
