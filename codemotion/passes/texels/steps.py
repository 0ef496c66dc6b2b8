"""Adds the passes that pay, and then fuses those that need not be passes of their own.

Each change is proved. The whole graph is then drawn, where there is a driver, and the change is
dropped if its picture is further from the original's than is allowed.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from codemotion.motion.texels.prices import PassPrices
from codemotion.optimize.options import Options
from codemotion.passes.graph import Format, PassGraph
from codemotion.passes.macros import unknown_macros
from codemotion.passes.texels import MAX_ERROR, PassChange
from codemotion.passes.texels.adding import NOT_FOR_ES, Loss, PassAdder
from codemotion.passes.texels.costs import FrameCosts
from codemotion.passes.texels.fusing import fused
from codemotion.passes.texels.reading import PassReading
from codemotion.passes.trials import PixelTolerance, Trials
from codemotion.source.recursion import deep_recursion
from codemotion.verify import Verdict

_ROUNDING = 1.0  # level, by which two compilations of one formula may differ
_MOST_ADDED, _MOST_TRIED = 3, 6  # for one pass
_WORTH_FUSING = 0.02  # of the frame
_NOT_GUARDED = "it depends on a switch that has an #undef, or that differs between versions"


@deep_recursion()
def add_passes(
    graph: PassGraph, options: Options, max_error: float = MAX_ERROR
) -> tuple[PassGraph, list[PassChange], list[str]]:
    """With the changes, and the reasons why passes that would have paid were not added.

    The shaders that change are right only in the new graph, but keep their files' names.
    """
    with ExitStack() as cleanup:
        motion = _PassMotion(graph, options, max_error, Trials(graph, cleanup))
        for each in graph.passes:
            for _ in range(_MOST_ADDED):
                if not motion.add_pass_for(each.name):
                    break
        for each in motion.graph.passes[1:]:
            motion.fuse(each.name)
    return motion.graph, motion.changes, motion.refusals


class _PassMotion:
    def __init__(
        self, graph: PassGraph, options: Options, max_error: float, trials: Trials
    ) -> None:
        self.graph, self.changes, self.added = graph, list[PassChange](), set[str]()
        self.refusals: list[str] = []
        self._max_error, self._trials, self._loss = max_error, trials, Loss.NONE
        self._reading, self._prices = PassReading(options), PassPrices.of(options.target)
        es_version = options.target.es_version if options.target else 0
        self._adder = PassAdder(self._reading, self._prices, es_version)

    def add_pass_for(self, name: str) -> bool:
        if macros := unknown_macros(self.graph[name], self._reading.open_macros):
            why = f"the host or the driver decides {', '.join(macros)}"
            self.refusals.append(f"left {name} as one pass: {why}")
        refusals: dict[str, str] = {}
        for split in self._adder.splits(self.graph, name)[:_MOST_TRIED]:
            what = f"a pass for {name}, which holds {split.holds} as {split.stored_as}"
            new, added, refusal = self._adder.applied(self.graph, split)
            if new:
                only = ", for desktop OpenGL only" * (NOT_FOR_ES[1] in new[added].fragment.text)
                change = PassChange(added, f"added {what}{only}", split.saving, None)
                measure = partial(self._is_close, split.loss)
                guarded = partial(self._adder.with_guards, self.graph, new, split, added, measure)
                if not (refusal := self._try_change(new, change, split.loss, guarded)):
                    self.added.add(added)
                    return True
            refusals.setdefault(what, refusal)
        self.refusals += (f"refused {what}: {why}" for what, why in refusals.items())
        return False

    def fuse(self, name: str) -> None:
        number = [each.name for each in self.graph.passes].index(name)
        first = self.graph.passes[number - 1].name
        costs = FrameCosts(self._reading, self.graph, self._prices)
        saving = costs.of_passing_through(first) / costs.frame()
        is_worthwhile = saving >= _WORTH_FUSING or name in self.added
        # A framebuffer may round a tie the other way than the formula that stands for it.
        is_8_bit = self.graph[first].format == (Format.RGBA8,)
        if not is_worthwhile or (is_8_bit and self._adder.magnifies_errors(self.graph, first)):
            return
        if new := fused(self._reading, self.graph, number):
            change = PassChange(name, f"appended {name} to {first}", saving, None)
            if not self._try_change(new, change, Loss.LAST_BITS if is_8_bit else Loss.NONE):
                self.added.discard(name)

    def _try_change(
        self,
        new: PassGraph,
        change: PassChange,
        loss: Loss,
        guarded: Callable[[], PassGraph | None] | None = None,
    ) -> str:
        """Makes the change if its picture is right, and otherwise says why not.

        `guarded` gives `new` with guards for its switches. That is slow, so it comes last.
        """
        rounds, worst = loss is Loss.DIGITS, max(loss, self._loss)
        so_far = [each.error or 0 for each in self.changes]
        allowed = self._max_error if rounds else max([_ROUNDING, *so_far])
        tolerance = PixelTolerance(allowed, share=0)
        found = self._trials.difference(new, is_thorough=worst > Loss.NONE, tolerance=tolerance)
        if found and found.verdict is Verdict.DIFFERENT:
            return found.message
        if rounds and not found:
            return "its rounding cannot be measured, with no driver or with a blank picture"
        if not (final := guarded() if guarded else new):
            return _NOT_GUARDED
        self.graph, self._loss = final, worst
        self.changes.append(change._replace(error=found.levels if found else None))
        return ""

    def _is_close(self, loss: Loss, old: PassGraph, new: PassGraph) -> bool:
        """For one change with edited switches. It may use what the earlier ones have left."""
        rounds, so_far = loss is Loss.DIGITS, max([0, *(each.error or 0 for each in self.changes)])
        tolerance = PixelTolerance(max(0, self._max_error - so_far) if rounds else _ROUNDING, 0)
        found = self._trials.difference(new, is_thorough=True, tolerance=tolerance, against=old)
        return found.verdict is Verdict.SAME if found else not rounds
