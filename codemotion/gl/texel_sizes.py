"""Sets the values that `--texel-size` and `--texel-step` name to one texel of a scene."""

from contextlib import ExitStack

from codemotion.gl.canvas import Canvas
from codemotion.gl.scene import DrawCall
from codemotion.languages.drawing.drawable import GL, Drawable, Loaded
from codemotion.verify.conditions import Conditions, Lane, Parameter, Texels

_SECANT_STEPS = 6


class TexelSizes:
    """A value that the vertex program passes down is measured by drawing it on `canvas`."""

    def __init__(
        self, gl: GL, cleanup: ExitStack, canvas: Canvas, pair: Drawable, conditions: Conditions
    ) -> None:
        self._gl, self._cleanup, self._canvas, self._pair = gl, cleanup, canvas, pair
        self._texels, self._constants = conditions.texels or Texels(), conditions.constants
        self._probes: dict[Lane, Loaded] = {}

    def fit(self, scene: DrawCall, size: tuple[int, int], *, along_rows: bool = True) -> DrawCall:
        """The scene, for textures of this size."""
        texels, samplers = self._texels, self._pair.interface.samplers
        width, height = 1 / size[0], 1 / size[1]
        if samplers and all(sampler.target.is_rectangle for sampler in samplers):
            width = height = 1.0
        named = size if texels.is_inverted else (width, height)
        wanted = dict(zip(texels.size or (), named, strict=False))
        if texels.step:
            wanted |= zip(texels.step, (width, 0.0) if along_rows else (0.0, height), strict=True)
        for lane, value in wanted.items():
            if lane.passed_down:
                scene = self._solve(scene, lane, value)
            elif lane.parameter in scene.parameters and lane.parameter not in self._constants:
                scene = _with_lane(scene, lane.parameter, lane.lane, value)
        return scene

    def _solve(self, scene: DrawCall, output: Lane, wanted: float) -> DrawCall:
        """Adjusts one parameter behind the output until that is right, by the secant method."""
        origins = self._pair.interface.passed_down.get((output.parameter.name, output.lane), ())
        for origin in sorted(origins, key=repr):
            if isinstance(origin.source, str) or origin.source in self._constants:
                continue
            guess = wanted
            last: tuple[float, float] | None = None
            for _ in range(_SECANT_STEPS):
                value = 1 / guess if origin.inverted and guess else guess
                trial = _with_lane(scene, origin.source, origin.lane, value)
                error = self._measure(output, trial) - wanted
                if abs(error) <= 1e-6 * wanted:
                    return trial
                if last and error == last[1]:
                    break
                step = error * (guess - last[0]) / (error - last[1]) if last else -(wanted or 1.0)
                guess, last = guess - step, (guess, error)
        return scene

    def _measure(self, output: Lane, scene: DrawCall) -> float:
        if output not in self._probes:
            probe = self._pair.showing(output).load(self._gl)
            self._probes[output] = self._cleanup.enter_context(probe)
        picture = self._canvas.draw(self._probes[output], scene)
        return float(picture[len(picture) // 2, len(picture) // 2, 0])


def _with_lane(scene: DrawCall, parameter: Parameter, lane: int, value: float) -> DrawCall:
    lanes = scene.parameters[parameter].copy()
    lanes[lane] = value
    return scene.with_parameters({parameter: lanes})
