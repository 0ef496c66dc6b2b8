"""Sets the values that `--texel-size` and `--texel-step` name to one texel of a scene."""

from collections.abc import Callable
from contextlib import ExitStack

from codemotion.gl.canvas import Canvas
from codemotion.gl.scene import RECTANGLES, DrawCall
from codemotion.languages.drawing.drawable import GL, Drawable, Loaded, PairInterface
from codemotion.verify.conditions import Lane, Parameter, Texels

Measure = Callable[[Lane, DrawCall], float]  # what the vertex program passes down in a scene

_SECANT_STEPS = 6


class VertexOutputProbe:
    """A `Measure` that asks the driver, by drawing the vertex output."""

    def __init__(self, gl: GL, cleanup: ExitStack, canvas: Canvas, pair: Drawable) -> None:
        self._gl, self._cleanup, self._canvas, self._pair = gl, cleanup, canvas, pair
        self._probes: dict[Lane, Loaded] = {}

    def __call__(self, output: Lane, scene: DrawCall) -> float:
        if output not in self._probes:
            probe = self._pair.showing(output).load(self._gl)
            self._probes[output] = self._cleanup.enter_context(probe)
        picture = self._canvas.draw(self._probes[output], scene)
        return float(picture[len(picture) // 2, len(picture) // 2, 0])


def set_texels(
    scene: DrawCall,
    interface: PairInterface,
    texels: Texels,
    size: tuple[int, int],
    *,
    along_rows: bool,
    fixed: frozenset[Parameter],
    measure: Measure,
) -> DrawCall:
    width, height = 1 / size[0], 1 / size[1]
    if interface.samplers and all(sampler.target in RECTANGLES for sampler in interface.samplers):
        width = height = 1.0
    wanted = dict(zip(texels.size or (), (width, height), strict=False))
    if texels.step:
        wanted |= zip(texels.step, (width, 0.0) if along_rows else (0.0, height), strict=True)
    for lane, value in wanted.items():
        if lane.passed_down:
            scene = _solve(scene, interface, lane, value, fixed, measure)
        elif lane.parameter in scene.parameters and lane.parameter not in fixed:
            scene = _with_lane(scene, lane.parameter, lane.lane, value)
    return scene


def _solve(
    scene: DrawCall,
    interface: PairInterface,
    output: Lane,
    wanted: float,
    fixed: frozenset[Parameter],
    measure: Measure,
) -> DrawCall:
    """Adjusts one parameter behind the output, by the secant method, until the output is right."""
    for origin in sorted(
        interface.passed_down.get((output.parameter.name, output.lane), ()), key=repr
    ):
        if isinstance(origin.source, str) or origin.source in fixed:
            continue
        guess = wanted
        last: tuple[float, float] | None = None
        for _ in range(_SECANT_STEPS):
            value = 1 / guess if origin.inverted and guess else guess
            trial = _with_lane(scene, origin.source, origin.lane, value)
            error = measure(output, trial) - wanted
            if abs(error) <= 1e-6 * wanted:
                return trial
            if last and error == last[1]:
                break
            step = error * (guess - last[0]) / (error - last[1]) if last else -(wanted or 1.0)
            guess, last = guess - step, (guess, error)
    return scene


def _with_lane(scene: DrawCall, parameter: Parameter, lane: int, value: float) -> DrawCall:
    lanes = scene.parameters[parameter].copy()
    lanes[lane] = value
    return scene.with_parameters({parameter: lanes})
