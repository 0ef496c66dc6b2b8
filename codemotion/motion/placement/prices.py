"""What each choice costs on a target, in units of one four-lane instruction.

Preferences are priced too, far below anything real, so that they only ever break ties.
"""

from functools import cache

from codemotion.ir.sites import Work, WorkKind, scalar_amounts
from codemotion.targets import Target
from codemotion.targets.usage import lane_amounts

CHANGE = 1e-4  # leave the text alone
NEW_INTERPOLATOR = 1e-3  # leave interpolators free
SWIZZLE = 3e-3  # but spend them on unswizzled coordinates
REGROUPING = 5e-3  # and the author's formulas above all
SHARED_INTERPOLATOR = 1e-2  # fill the wholly unused ones first
VERTEX_INSTRUCTION = 1e-2


class Prices:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._unit = target.price(instructions=1, alu=1, **lane_amounts(4)) or 1.0
        self.work = cache(self._work)
        self.input = self._of(attributes=1)
        self.lane = self._of(input_lanes=1)
        self.parameter_lane = self._of(parameter_lanes=1)
        self.edit = target.edit_price
        self.carries_uniforms = target.carries_uniforms
        self.dependent_read = self._of(dependent_reads=1)
        self.swizzle = self._of(swizzled_coordinates=1) + self.dependent_read
        if target.rules.copies_swizzled_coordinates:
            self.swizzle += self._of(instructions=1, alu=1, copies=1)
        self.keeps_vectors_whole = target.rules.keeps_vectors_whole
        self.reads_upper_half = target.rules.reads_upper_half
        self.interpolator = self.input + self._of(interpolators=1)

    def of_work(self, work: Work) -> float:
        count, lanes = work.count, min(len(work.values), 4)
        if work.scalars is None or work.kind is not WorkKind.ARITHMETIC:
            return self.work(work.kind, lanes) * count
        if self._target.rules.hoists_uniform_work and work.is_uniform:
            return 0.0
        scalars = scalar_amounts(work.scalars)
        return self._of(instructions=count, alu=count, alu_lanes=lanes * count, **scalars)

    def _work(self, kind: WorkKind, lanes: int) -> float:
        match kind:
            case WorkKind.ARITHMETIC | WorkKind.BRANCH:
                return self._of(instructions=1, alu=1, **lane_amounts(lanes))
            case WorkKind.COPY:
                return self._of(instructions=1, alu=1, copies=1)
            case WorkKind.LOOKUP | WorkKind.KILL:
                return self._of(instructions=1, lookups=1)

    def _of(self, **amounts: float) -> float:
        return self._target.price(**amounts) / self._unit
