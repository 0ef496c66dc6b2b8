"""Draws a scene with both pairs, and says which pixels differ by more than rounding.

No fixed tolerance would do: a normalized vector raised to the 64th power magnifies a rounding error
a thousandfold, and a copy does not magnify it at all. So the tolerance is measured for each pixel.
Where the pictures differ, the original is drawn again with a *nudge*: its attributes, and then all
its operands, are changed by a few ULPs. A pixel may differ by a small multiple of how far it moved.

Each nudge is tried in both directions. A smooth value moves both ways. A value at a step, such as
`floor` of a whole number, jumps in one direction only, and one at a test for equality jumps to the
same result in both. A jump excuses nothing unless the user tolerates steps. The exception is a huge
lookup coordinate, which a nudge moves by a good part of a texel. There a texel's edge looks like a
step, so a move in either direction counts as rounding.

A few nudges only sample the possible roundings. If just a few pixels remain unexplained, many more
are tried, smaller ones included, since a large nudge can jump over a narrow spike. None is larger
than the first, so more tries never excuse a difference that rounding cannot cause.

In GLSL only the coordinates of lookups are nudged, and uniforms stand in for the other operands.
That cannot show the rounding of a sum with a large literal, so GLSL's nudges and tolerances are
wider.
"""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from codemotion.gl.canvas import Canvas, drawn_pixels
from codemotion.gl.context import GlContext
from codemotion.gl.scene import ORDINARY_TURNS, SMALL_TEXTURE, DrawCall, RandomDraws, screen_scene
from codemotion.gl.texel_sizes import TexelSizes
from codemotion.gl.textures import BoundTextures
from codemotion.languages.drawing.drawable import Drawable, Loaded
from codemotion.source import ShaderError
from codemotion.verify.arithmetic import Mask
from codemotion.verify.conditions import Array, Conditions, Parameter
from codemotion.verify.verdict import CLOSE, Tally

_NUDGE = 2.0**-20  # eight ULPs of 1
_DETAIL_NUDGE = 2.0**-8  # of a mipmap level: OpenGL lets the level of detail be approximate
_ALWAYS_ALLOWED = 2.0**-19  # times 1 + |value|, for the rounding of the last instruction
_MARGIN = 4
_GLSL_WIDENING = 4  # GLSL's factor on the nudges' size and number, and on `_ALWAYS_ALLOWED`
_INPUT_NUDGES, _OPERAND_NUDGES = 2, 12
_FEW_PIXELS, _SECOND_LOOK = 4, (1, 1 / 4, 1 / 16) * 100  # the size of each further nudge
_JUMP = 2.0**-10  # a nudge that moves a value further than this has crossed a step
_MOST_ON_STEPS = 0.05  # the share of a random scene's pixels that may fall across a step
# The same for a steered scene, whose large coordinates round so coarsely that the edge of a flat
# patch looks like a step. A step that depends on a parameter changes more pixels than this.
_MOST_ON_EDGES = 0.25
_DETAIL_JUMP = 2.0**-5
_INTEGER_NUDGES = 8
_LARGE_INTEGER = 16  # a sum with such an integer rounds by more than the float nudges show


@dataclass(frozen=True)
class Draw:
    scene: DrawCall
    before: Array
    after: Array
    error: Array  # zero where nothing is claimed, or rounding excuses the pixel
    wrong: Mask  # by lane
    agreeing: Mask  # by pixel
    tally: Tally


class Judge:
    def __init__(
        self,
        context: GlContext,
        cleanup: ExitStack,
        original: Drawable,
        rewritten: Drawable,
        conditions: Conditions,
        seed: int,
        size: int,
    ) -> None:
        self._gl, self._cleanup = context.gl, cleanup
        self._conditions, self._seed, self._size = conditions, seed, size
        self._pair = original
        self._widening = _GLSL_WIDENING if original.build else 1
        self._interfaces = [original.interface, rewritten.interface]
        self._original, self._rewritten = self._load(original), self._load(rewritten)
        self._random = np.random.default_rng(seed)
        written = original.interface.targets
        targets = 1 + max(
            (target for target, _ in written | rewritten.interface.targets), default=0
        )
        # Unwritten lanes of a written target are undefined. An unwritten target must stay clear.
        used = {target for target, _ in written}
        claimed = [(t, n) in written or t not in used for t in range(targets) for n in range(4)]
        self._claimed = np.array([*claimed, True])
        self._is_color = np.arange(len(self._claimed)) < len(claimed)
        # A steered input affects the whole draw, so a smaller picture is enough.
        self._small = Canvas(context, cleanup, size // 2, targets=targets, depth=True)
        self._canvas = self._whole = Canvas(context, cleanup, size, targets=targets, depth=True)
        self._is_steered = False
        self._draws = RandomDraws(self._interfaces, conditions, seed)
        self._is_screen_aligned = bool(conditions.viewport and conditions.viewport.screen_aligned)
        draws_quads = conditions.texels or self._is_screen_aligned
        self.steered_turns = () if draws_quads else self._draws.steered_turns
        self._texel_sizes = TexelSizes(self._gl, cleanup, self._canvas, original, conditions)
        self._texture_size = (SMALL_TEXTURE, SMALL_TEXTURE)
        if texels := conditions.texels:
            square = texels.size and texels.size[0] == texels.size[1]
            self._texture_size = texels.texture_size or (size if square else 2 * size, size)
        self._textures = BoundTextures(
            context, cleanup, self._interfaces, self._texture_size, seed, varied=not texels
        )

    def draw(self, turn: int, *, is_extra: bool = False) -> Draw:
        """An extra draw follows enough agreeing ones, to find a fault that rounding hid in them.

        Such a fault covers many pixels, so an extra draw ignores a few stray ones.
        """
        scene = self._scene(turn)
        self._is_steered = turn >= ORDINARY_TURNS
        self._canvas = self._small if self._is_steered else self._whole
        side = self._size // 2 if self._is_steered else self._size
        scene = scene.in_viewport(self._conditions, (side, side))
        before = self._canvas.draw(self._original, scene)
        after = self._canvas.draw(self._rewritten, scene.with_uploads(self._conditions))
        free = self._breaks_promises(scene, before)
        error = _distance(before, after)
        error[:, :, ~self._claimed] = error[free] = 0
        scale = 1 + np.where(np.isfinite(before), np.abs(before), 0)
        excess = error - self._widening * _ALWAYS_ALLOWED * scale
        wrong = excess > 0
        if wrong.any():
            wrong = self._beyond_rounding(scene, before, excess, scale, is_extra)
        if wrong.any() and self._defined_pixels:  # the probe costs a compilation, so it comes last
            probe = self._canvas.draw(self._defined_pixels, scene)
            free |= probe[..., 3] == 0
            is_coarse = probe[..., :1] == 0
            if (wrong & is_coarse)[~free].any():
                wrong &= self._beyond_rounding(scene, before, excess, scale, is_extra, is_coarse)
        wrong[free] = False
        error[free] = 0
        shown = (drawn_pixels(before) | drawn_pixels(after)) & ~free
        # Depth varies over any triangle, so it does not count as variety in the picture.
        expected = np.where(self._is_color, before, 0)
        lanes = (each[shown][:, self._claimed].T for each in (expected, error / scale, wrong))
        tally = Tally.of(*lanes)
        is_close, differs = (error <= CLOSE * scale).all(axis=-1), wrong.any(axis=-1)
        error[~is_close & ~differs] = 0
        return Draw(scene, before, after, error, wrong, shown & is_close & ~differs, tally)

    def _scene(self, turn: int) -> DrawCall:
        conditions = self._conditions
        if not (conditions.texels or self._is_screen_aligned):
            for sampler in self._textures.samplers:
                palette = self._draws.palette(sampler, turn)
                self._textures.paint(sampler, palette, self._draws.texture_size(sampler, turn))
            return self._draws.call(turn)
        size, pixels, seed = self._texture_size, (self._size, self._size), self._seed << 16 | turn
        scene = screen_scene(
            self._interfaces, conditions, seed, pixels=pixels, texels=size, varied=True
        )
        if not conditions.texels:
            return scene
        return self._texel_sizes.fit(scene, size, along_rows=turn % 2 == 0)

    def _breaks_promises(self, scene: DrawCall, before: Array) -> Mask:
        """Pixels where the scene is not one that the user vouched for."""
        outside = np.zeros(before.shape[:2], dtype=np.bool_)
        if self._conditions.finite_values:
            outside |= ~np.isfinite(before[..., self._claimed]).all(axis=-1)
        if self._conditions.texels:
            # Only on a texel's centre do the two filters agree.
            self._textures.filter(linear=False)
            shift = _distance(before, self._canvas.draw(self._original, scene))
            self._textures.filter(linear=True)
            outside |= (shift > _JUMP * (1 + np.abs(before)))[..., self._claimed].any(axis=-1)
        return outside

    def _beyond_rounding(
        self,
        scene: DrawCall,
        before: Array,
        excess: Array,
        scale: Array,
        is_extra: bool,
        is_coarse: Mask | bool = False,
    ) -> Mask:
        if self._pair.interface.biased:
            excess = excess - _MARGIN * self._moved_by_detail(scene, before)
        wrong = excess > 0
        on_step = np.zeros_like(wrong)
        first_look = (1,) * (_INPUT_NUDGES + self._widening * _OPERAND_NUDGES)
        drawn = int(drawn_pixels(before).sum())
        for attempt, size in enumerate((*first_look, *_SECOND_LOOK)):
            if is_second_look := attempt >= len(first_look):
                left = self._unexcused(wrong, on_step, drawn).any(axis=-1).sum()
                if not 0 < left <= _FEW_PIXELS:
                    break
                if is_extra:
                    return np.zeros_like(wrong)
            # The instrumented copy costs a compilation, so it waits until it is needed.
            pair, factors = (self._original, ()) if attempt < _INPUT_NUDGES else self._with_rounding
            # Measured from the copy's own picture, so that a fault in the copy excuses nothing.
            if attempt == _INPUT_NUDGES:
                exact = scene.with_parameters(dict.fromkeys(factors, np.ones(4)))
                before = self._canvas.draw(pair, exact)
            pictures = [self._canvas.draw(pair, each) for each in self._nudge(scene, factors, size)]
            up, down = (_distance(before, picture) for picture in pictures)
            further, apart = np.maximum(up, down), _distance(*pictures)
            nearer = np.minimum(np.minimum(up, down), apart)
            jumped = (further > _JUMP * scale) & np.logical_not(is_coarse)
            # In the second look a jump excuses nothing: two steps could imitate a smooth move.
            wrong &= excess > _MARGIN * np.where(jumped, 0 if is_second_look else nearer, further)
            on_step |= apart > _JUMP * scale if self._is_steered else jumped
            if not wrong.any():
                break
        return self._unexcused(wrong, on_step, drawn)

    def _unexcused(self, wrong: Mask, on_step: Mask, drawn: int) -> Mask:
        """Leaves out the pixels that fell the other way on a step, where that is tolerated."""
        flipped = np.asarray(wrong.any(axis=-1) & ~(wrong & ~on_step).any(axis=-1))
        if self._is_steered:
            return wrong & ~flipped[..., None] if flipped.sum() <= _MOST_ON_EDGES * drawn else wrong
        are_few = self._conditions.texels or flipped.sum() <= _MOST_ON_STEPS * drawn
        return wrong & ~flipped[..., None] if self._conditions.tolerant_steps and are_few else wrong

    def _moved_by_detail(self, scene: DrawCall, before: Array) -> Array:
        moves = []
        for levels in (_DETAIL_NUDGE, -_DETAIL_NUDGE):
            self._textures.shift_detail(levels)
            moves.append(_distance(before, self._canvas.draw(self._original, scene)))
        self._textures.shift_detail(0)
        further, nearer = np.maximum(*moves), np.minimum(*moves)
        return np.asarray(np.where(further > _DETAIL_JUMP, nearer, further))

    def _nudge(
        self, scene: DrawCall, factors: tuple[Parameter, ...], size: float
    ) -> list[DrawCall]:
        """Two scenes, equally far from `scene` in opposite directions."""
        # An interpolator's error grows with the largest vertex value, not with the pixel's own.
        nudge = size * self._widening * _NUDGE
        shifts = {
            name: self._random.uniform(-nudge, nudge, rows.shape) * np.abs(rows).max(axis=0)
            for name, rows in scene.attributes.items()
        }
        exact = {name: scene.parameters[name] for name in sorted(self._pair.interface.inexact)}
        exact |= dict.fromkeys(factors, np.ones(4))
        errors = {name: exact[name] * self._random.uniform(-nudge, nudge, 4) for name in exact}
        multiple = self._random.integers(1, _INTEGER_NUDGES + 1)
        for name in self._draws.integers.intersection(scene.parameters):
            # In steps of a power of two, so that neighbours move alike and keep their difference.
            exact[name] = value = scene.parameters[name]
            step = np.exp2(np.floor(np.log2(np.maximum(1, abs(value) * nudge / _INTEGER_NUDGES))))
            # An integer that is tested for equality selects a mode, so it is not nudged.
            modes = [
                t.value for t in self._pair.interface.thresholds if t.input == name and not t.side
            ]
            is_rounded = (abs(value) >= _LARGE_INTEGER) & ~np.isin(value, modes)
            errors[name] = np.where(is_rounded, multiple * step, 0)
        return [
            replace(
                scene.with_parameters({n: exact[n] + sign * errors[n] for n in exact}),
                attributes={n: rows + sign * shifts[n] for n, rows in scene.attributes.items()},
            )
            for sign in (1, -1)
        ]

    @cached_property
    def _with_rounding(self) -> tuple[Loaded, tuple[Parameter, ...]]:
        pair, factors = self._pair.with_rounding()
        copy = None if pair is self._pair else self._load_probe(pair)
        return (copy, factors) if copy else (self._original, ())

    @cached_property
    def _defined_pixels(self) -> Loaded | None:
        pair = self._pair.showing_defined_pixels()
        return self._load_probe(pair) if pair else None

    def _load_probe(self, pair: Drawable) -> Loaded | None:
        """A probe is larger than the user's pair. If the driver refuses it, it excuses nothing."""
        try:
            return self._load(pair)
        except ShaderError:
            return None

    def _load(self, pair: Drawable) -> Loaded:
        return self._cleanup.enter_context(pair.load(self._gl))


def _distance(first: Array, second: Array) -> Array:
    """NaN equals NaN, and is infinitely far from any number."""
    distance = np.abs(first - second)
    if (unordered := np.isnan(distance)).any():
        equal = (first == second) | (np.isnan(first) & np.isnan(second))
        return np.where(equal, 0, np.where(unordered, np.inf, distance))
    return distance
