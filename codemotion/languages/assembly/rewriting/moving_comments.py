"""The comments that follow moved code from a fragment program to its vertex programs."""

from dataclasses import dataclass, field

from codemotion.ir.plan import Carried, Plan, parts
from codemotion.ir.sites import Listing, Work
from codemotion.source import Span


@dataclass(frozen=True)
class MovingComments:
    moved: frozenset[Span]  # instructions; one that is merely cleaned up leaves its comments
    texts: list[str] = field(default_factory=list)  # added as the fragment program is edited

    @classmethod
    def under(cls, plan: Plan, fragment: Listing) -> "MovingComments":
        feeding: set[Work] = set()
        for site, expression in plan.replacements.items():
            if any(isinstance(part, Carried) for part in parts(expression)):
                feeding.update(site.producers)
        for work in reversed(fragment.works):
            if work in feeding:
                feeding.update(*(site.producers for site in work.operands))
        return cls(frozenset(work.span for work in fragment.works if work in feeding))
