"""Decides whether two pairs draw the same picture.

Vertex outputs, depth and kills must be equal. Colours may differ by rounding, and how much
rounding can do is measured at each pixel by running the original with noise. Noise only ever
widens the tolerance, so it is added a few runs at a time, and only while something still differs.
"""

from collections.abc import Sequence

import numpy as np

from codemotion.verify.arithmetic import CLEAN, NOISE, NOISY, Mask, Values
from codemotion.verify.comparison import Comparison, mismatch_at
from codemotion.verify.conditions import Conditions
from codemotion.verify.executable import Kind, Pair, Port
from codemotion.verify.linking import link_fault
from codemotion.verify.raster import scatter
from codemotion.verify.render import Rendering, read_port
from codemotion.verify.scene import Scene
from codemotion.verify.thresholds import rarest_first
from codemotion.verify.verdict import CLOSE, Tally, Verdict

_DRAWS, _PIXELS = 128, 4
_SECOND_TRY = 8  # times as many draws, if the first try is inconclusive
_ENOUGH = 16  # pixels
_NOISE_ATTEMPTS = 6
_MARGIN = 3  # times the largest change that noise made
_NO_PROMISES = Conditions()
_KILL = Port("the decision to discard", Kind.KILL, lanes=(0,))


def compare(
    original: Pair,
    rewritten: Pair,
    conditions: Conditions = _NO_PROMISES,
    *,
    seed: int = 0,
    effort: int = 1,
) -> Comparison:
    """Draws random triangles with both pairs. `effort` multiplies their number."""
    if seed < 0 or effort < 1:
        raise ValueError("seed must be at least 0, and effort at least 1")
    for before, after in zip(original, rewritten, strict=True):
        for trait in sorted(before.interface.traits ^ after.interface.traits):
            which = "original" if trait in before.interface.traits else "rewritten"
            return Comparison(Verdict.DIFFERENT, f"Only the {which} program {trait}.", np.inf)
    if fault := link_fault(original, rewritten):
        return Comparison(Verdict.DIFFERENT, fault, np.inf)
    programs = (*rewritten, *original)
    domains = {key: kind for each in programs for key, kind in each.interface.domains.items()}
    thresholds = rarest_first(each.interface.thresholds for each in programs)
    bounds = frozenset().union(*(each.interface.bounds for each in programs))
    with np.errstate(all="ignore"):
        for draws in (_DRAWS * effort, _DRAWS * effort * _SECOND_TRY):
            scene = Scene(conditions, seed, draws, domains, thresholds=thresholds, bounds=bounds)
            rendering = Rendering(original, rewritten, scene, scatter(scene, _PIXELS))
            comparison = _judge_vertices(rendering) or _judge_pixels(rendering)
            if comparison.verdict is not Verdict.INCONCLUSIVE:
                break
    return comparison


class _Check:
    """One output of both pairs, at the points where the original defines it."""

    def __init__(self, port: Port, expected: Values, actual: Values, where: Mask, exact: bool):
        self.port = port
        self.expected = expected
        self.actual = actual
        self.defined = where & ~np.isnan(expected)
        self.error = np.where(self.defined, _distance(expected, actual), 0)
        self.exact = exact
        self.scale: Values = np.zeros_like(self.error)
        if not exact and self.error.any():
            # A result near zero may come from cancellation, so the output's typical size is added.
            size = np.where(np.isfinite(expected), np.abs(expected), 0)
            typical = np.sort(size.reshape(len(size), -1))[:, size[0].size // 2]
            self.scale = size + np.minimum(typical, 1).reshape(-1, 1, 1, 1)
        self.tolerance = NOISE * self.scale

    @property
    def failing(self) -> Mask:
        # An undefined tolerance allows anything; an infinite one, anything that is defined.
        allowed: Mask = (self.error <= self.tolerance) | np.isnan(self.tolerance)
        return ~allowed

    @property
    def relative_error(self) -> Values:
        return np.where(self.error == 0, 0, self.error / self.scale)

    @property
    def largest_agreeing(self) -> float:
        return float(self.error.max(where=self.relative_error <= CLOSE, initial=0))

    def widen(self, runs: Values) -> None:
        if not self.exact and runs.shape[1] > 1:
            spread = _distance(runs[:, CLEAN], runs[:, NOISY]).max(axis=1, keepdims=True)
            self.tolerance = np.maximum(self.tolerance, NOISE * self.scale + _MARGIN * spread)


def _judge_vertices(rendering: Rendering) -> Comparison | None:
    exclusive = rendering.scene.conditions.exclusive_pair
    for port in rendering.original.vertex.interface.outputs:
        if exclusive and port.kind not in (Kind.POSITION, Kind.POINT_SIZE):
            continue
        expected = read_port(rendering.before.vertex, port, rendering.vertices)
        actual = read_port(rendering.after.vertex, port, rendering.vertices)
        if (expected == actual).all():
            continue
        check = _Check(port, expected, actual, np.ones(expected.shape, bool), exact=True)
        if check.failing.any():
            return _different(rendering, check, "vertex")
    return None


def _judge_pixels(rendering: Rendering) -> Comparison:
    conditions = rendering.scene.conditions
    before, after = rendering.before, rendering.after

    promised = rendering.promised()
    drawn = promised & (before.killed != 1) & (after.killed != 1)
    checks = [_Check(_KILL, before.killed, after.killed, promised, exact=False)]
    for port in rendering.original.fragment.interface.outputs:
        if port.kind is not Kind.KILL:
            expected = before.read(port)
            where = drawn & np.isfinite(expected) if conditions.finite_values else drawn
            exact = port.kind is Kind.DEPTH and not conditions.tolerant_steps
            checks.append(_Check(port, expected, after.read(port), where, exact))

    for attempt in range(_NOISE_ATTEMPTS):
        if not any(check.failing.any() for check in checks):
            break
        noisy = rendering.perturbed(attempt)
        for check in checks:
            check.widen(noisy.read(check.port))
    tally = _tally(checks)
    verdict = tally.verdict(_ENOUGH)
    if verdict is Verdict.DIFFERENT:
        return _different(rendering, next(c for c in checks if c.failing.any()), "pixel")
    message = f"Too little to tell: {tally.shortfall}."
    if verdict is Verdict.SAME:
        message = f"The pictures agree at all {tally.agreeing} pixels compared."
        message += f" Rounding excuses {tally.excused} more." * bool(tally.excused)
    largest = max(check.largest_agreeing for check in checks)
    return Comparison(verdict, message, largest, lacks_only_proof=tally.lacks_only_proof(_ENOUGH))


def _tally(checks: Sequence[_Check]) -> Tally:
    kill, *outputs = checks
    # GLSL declares targets that nothing writes, and those are no part of the picture.
    outputs = [check for check in outputs if check.defined.any()]
    if not outputs:
        return Tally(differing=int(kill.failing.sum()))
    # A kill can make a pixel excused or different, but equal kills alone are no agreement.
    arrays = [(0 * kill.expected, kill.relative_error, kill.failing, kill.defined)]
    arrays += [(c.expected, c.relative_error, c.failing, c.defined) for c in outputs]
    expected, error, wrong, claimed = (
        np.concatenate(each).reshape(-1, kill.error.size) for each in zip(*arrays, strict=True)
    )
    return Tally.of(expected, error, wrong, claimed)


def _different(rendering: Rendering, check: _Check, point: str) -> Comparison:
    failing = check.failing
    error = np.where(np.isnan(check.error), np.inf, check.error)
    # A wrong number explains more than an undefined one, so it ranks first.
    excess = np.where(np.isfinite(error), error / (check.tolerance + NOISE), 0)
    worst = np.unravel_index(np.where(failing, excess, -1).argmax(), failing.shape)
    row, _, draw, at = map(int, worst)
    lane = check.port.lanes[row]
    expected, actual = float(check.expected[worst]), float(check.actual[worst])
    if check.port is _KILL:
        outcome = "may discard" if np.isnan(actual) else "discards" if actual else "draws"
        opposite = "discards" if expected else "draws"
        message = f"The rewrite {outcome} a pixel that the original {opposite}."
    else:
        found = "undefined" if np.isnan(actual) else str(np.float32(actual))
        message = (
            f"At one {point}, {check.port.name}.{'xyzw'[lane]} is {found}"
            f" where the original gives {np.float32(expected)!s}."
        )
    mismatch = mismatch_at(rendering, check.port.name, lane, (expected, actual), draw, at)
    return Comparison(Verdict.DIFFERENT, message, float(error[failing].max()), mismatch)


def _distance(left: Values, right: Values) -> Values:
    """Zero between equal infinities."""
    return np.where(left == right, 0, np.abs(left - right))
