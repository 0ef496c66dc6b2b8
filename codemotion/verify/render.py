"""Draws one scene with an original pair and with its rewrite."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from codemotion.verify.arithmetic import NAN, Arithmetic, Mask, Perturbed, Values
from codemotion.verify.conditions import Parameter
from codemotion.verify.executable import Invocation, Kind, Pair, Port, Textures
from codemotion.verify.raster import WINDOW_SIZE, clip_position, interpolate, project
from codemotion.verify.scene import Scene
from codemotion.verify.texels import BilinearTextures, Grid
from codemotion.verify.textures import Waves

_PLAIN = Arithmetic()


@dataclass(frozen=True)
class RenderedPair:
    """What one pair computed."""

    vertex: Mapping[str, Values]
    interpolated: Mapping[str, Values]
    fragment: Mapping[str, Values]
    killed: Values  # 1, 0 or undefined
    targets: Mapping[str, str]  # the name of each fragment output, by what the host knows it as

    def read(self, port: Port) -> Values:
        """What this pair wrote where `port`, of either pair, goes."""
        if port.kind is Kind.KILL:
            return self.killed
        own = port._replace(name=self.targets.get(port.link or port.name, ""))
        return read_port(self.fragment, own, (self.killed.shape[2], self.killed.shape[3]))


def read_port(outputs: Mapping[str, Values], port: Port, points: tuple[int, int]) -> Values:
    """The port's lanes at every point of every draw. A missing output is undefined."""
    if port.name not in outputs:
        return np.full((len(port.lanes), 1, *points), NAN)
    values = outputs[port.name][list(port.lanes)]
    return np.broadcast_to(values, (*values.shape[:2], *points))


class Rendering:
    def __init__(self, original: Pair, rewritten: Pair, scene: Scene, screen: Values) -> None:
        """`screen` holds the screen-space weights of the pixels to shade."""
        self.original = original
        self.rewritten = rewritten
        self.scene = scene
        self.vertices = (scene.draws, 3)
        self.pixels = (scene.draws, screen.shape[3])
        self._fragments = project(scene, screen)
        self._waves = Waves(scene)
        # Real shaders add to variables that they never set, and most drivers start those at zero.
        self._unwritten = np.where(scene.uniform("unwritten", 1) < 0.5, NAN, np.float32(0))

        vertex = self._shade_vertices(original, scene.parameter, _PLAIN)
        texels = scene.conditions.texels
        self._grid = Grid(scene, self._waves, texels, vertex) if texels else None
        self.before = self._shade_pixels(original, vertex, _PLAIN, original=True)
        vertex = self._shade_vertices(rewritten, scene.uploaded, _PLAIN)
        self.after = self._shade_pixels(rewritten, vertex, _PLAIN, original=False)

    def perturbed(self, attempt: int) -> RenderedPair:
        """The original again, in runs with noise."""
        random = self.scene.generator(f"noise {attempt}")
        tolerant = self.scene.conditions.tolerant_steps
        arithmetic = Perturbed(random, self.vertices, tolerant)
        vertex = self._shade_vertices(self.original, self.scene.parameter, arithmetic)
        vertex = {name: arithmetic.operand(values) for name, values in vertex.items()}
        arithmetic = Perturbed(random, self.pixels, tolerant)
        return self._shade_pixels(self.original, vertex, arithmetic, original=True)

    def promised(self) -> Mask:
        """The pixels at which the random values keep the user's promises."""
        kept = np.ones((1, 1, *self.pixels), bool)
        if self._grid:
            # If most pixels break the promise, the program's own offsets do, and the few that
            # keep it (where a step is zero, say) prove nothing.
            kept &= ~self._grid.misaligned & (self._grid.misaligned.mean() < 0.5)
        clip = clip_position(self.original.vertex.interface, self.before.vertex, self._fragments)
        if clip is not None:
            kept &= clip[3:] > 0  # the rest are behind the eye, and never drawn
        if self.scene.conditions.finite_values:
            for port in self.rewritten.vertex.interface.outputs:
                if port.kind in (Kind.SMOOTH, Kind.LINEAR, Kind.FLAT):
                    finite = np.isfinite(read_port(self.after.vertex, port, self.vertices))
                    steady = np.all(finite, axis=3, keepdims=True)
                    # A lane that is never finite is undefined, which no promise excuses.
                    kept &= (steady | ~steady.any(axis=2, keepdims=True)).all(axis=0)
        return kept

    def _shade_vertices(
        self, pair: Pair, parameter: Callable[[Parameter], Values], arithmetic: Arithmetic
    ) -> Mapping[str, Values]:
        ports = pair.vertex.interface.inputs
        inputs = {port.name: self.scene.attribute(port.link or port.name) for port in ports}
        return pair.vertex.run(
            Invocation(inputs, parameter, self._waves, arithmetic, WINDOW_SIZE, self._unwritten)
        )

    def _shade_pixels(
        self, pair: Pair, vertex: Mapping[str, Values], arithmetic: Arithmetic, *, original: bool
    ) -> RenderedPair:
        interface = pair.fragment.interface
        inputs = interpolate(pair.vertex.interface, vertex, interface, self._fragments, arithmetic)
        parameter = self.scene.parameter if original else self.scene.uploaded
        textures: Textures = self._waves
        if self._grid:
            textures = BilinearTextures(self._grid, self._waves, original=original)
        outputs = pair.fragment.run(
            Invocation(inputs, parameter, textures, arithmetic, WINDOW_SIZE, self._unwritten)
        )
        killed: Values = np.zeros((1, 1, *self.pixels), np.float32)
        for port in interface.outputs:
            if port.kind is Kind.KILL:
                killed = read_port(outputs, port, self.pixels)
        targets = {port.link or port.name: port.name for port in interface.outputs}
        return RenderedPair(vertex, inputs, outputs, killed, targets)
