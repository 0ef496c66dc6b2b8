"""Each step's output as text, for `codemotion explain --dump`. The format may change freely."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import unified_diff
from itertools import islice

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, walk
from codemotion.ir.plan import Carried, Expression, Plan
from codemotion.ir.sites import Listing, Lowered
from codemotion.languages import Program
from codemotion.motion.legality.rates import Rates
from codemotion.source import Stage
from codemotion.verify import Comparison


class Dump:
    """With no `write`, it does nothing. The lines are generators, so they then cost nothing."""

    def __init__(self, write: Callable[[str], None] | None = None) -> None:
        self._write = write

    def lowered(self, lowered: Lowered, programs: Sequence[Program]) -> None:
        for listing in _fragments(lowered):
            self._section("lower", _listing_lines(listing, programs[listing.program]))

    def classified(self, lowered: Lowered, rates: Mapping[int, Rates]) -> None:
        for listing in _fragments(lowered):
            self._section("classify", _rate_lines(listing, rates[listing.program]))

    def placed(self, plan: Plan | None) -> None:
        self._section("place", _plan_lines(plan) if plan else ["no plan is a gain"])

    def rewritten(self, old: Sequence[Program], new: Sequence[Program]) -> None:
        self._section("rewrite", _diff_lines(old, new))

    def verified(self, comparison: Comparison) -> None:
        lines = [f"{comparison.verdict}: {comparison.message}", str(comparison.evidence or "")]
        self._section("verify", filter(None, lines))

    def _section(self, step: str, lines: Iterable[str]) -> None:
        if self._write:
            for line in (f"== {step}", *lines):
                self._write(line)


def _fragments(lowered: Lowered) -> Iterator[Listing]:
    return (listing for listing in lowered.listings if listing.stage is Stage.FRAGMENT)


def _nodes(listing: Listing) -> Iterator[Node]:
    return walk(value for work in listing.works for value in work.values)


def _names(values: Iterable[Node]) -> str:
    return " ".join(f"%{value.id}" for value in values)


def _listing_lines(listing: Listing, program: Program) -> Iterator[str]:
    for node in _nodes(listing):
        if node.op is ops.CONSTANT:
            operands = f"{node.data.value:g}"
        elif node.op in (ops.INPUT, ops.UNIFORM):
            operands = f"{node.data.name}.{'xyzw'[node.data.lane]}"
        elif node.op is ops.SAMPLE:
            operands = f"{'rgba'[node.data.channel]} at {_names(node.args)}"
        else:
            operands = _names(node.args)
        yield f"%{node.id} = {node.op} {operands}"
    for work in listing.works:
        yield f"work {work.position} makes {_names(work.values)}: {program.source[work.span]}"


def _rate_lines(listing: Listing, rates: Rates) -> Iterator[str]:
    groups: dict[str, list[Node]] = {}
    for node in _nodes(listing):
        fact = rates[node]
        notes = [
            fact.rate.name.lower().replace("_", "-"),
            fact.obstacle,
            rates.reaches_step(node) and "reaches-step",
        ]
        groups.setdefault(", ".join(map(str, filter(None, notes))), []).append(node)
    yield from (f"{label}: {_names(nodes)}" for label, nodes in groups.items())


def _plan_lines(plan: Plan) -> Iterator[str]:
    for carrier in plan.carriers:
        lane = Carried(carrier.interpolator, (carrier.lane,))
        yield f"{_source(lane)} carries {_names(carrier.values.values())}"
    for site, expression in plan.replacements.items():
        yield f"work {site.position} takes {_names(site.values)} from {_source(expression)}"


def _source(expression: Expression) -> str:
    if not isinstance(expression, Carried):
        return f"a new expression: {type(expression).__name__}"
    return f"interpolator {expression.interpolator}.{''.join('xyzw'[n] for n in expression.lanes)}"


def _diff_lines(old: Sequence[Program], new: Sequence[Program]) -> Iterator[str]:
    # Both stages of a libretro file have the whole file as their text.
    for before, after in dict.fromkeys((a.text, b.text) for a, b in zip(old, new, strict=True)):
        diff = unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm="")
        yield from (line for line in islice(diff, 2, None) if not line.startswith("@@"))
