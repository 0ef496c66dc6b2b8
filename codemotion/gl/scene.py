"""The inputs of one draw call, as plain data: from a random scene, or as a filter's host gives."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import NamedTuple
from zlib import crc32

import numpy as np

from codemotion import verify
from codemotion.gl import fixed_function
from codemotion.languages.drawing.drawable import (
    Origin,
    PairInterface,
    Range,
    TextureUnit,
    Values,
    vector,
)
from codemotion.languages.drawing.screen_quad import Primitive, Role, ScreenQuad
from codemotion.verify.conditions import Array, Conditions, Parameter
from codemotion.verify.scene import INTEGERS, Recipe
from codemotion.verify.thresholds import VaryingSource, rarest_first

SMALL_TEXTURE = 8  # texels a side, in random scenes
ORDINARY_TURNS = 32

_TRIANGLES = 3
_FEWEST_STEERED, _MOST_STEERED = 4, 48
_ROUND = "nnhhia"
_RECIPES = (
    *map(Recipe, ("pppppp", "ssssss", "ffffff", _ROUND) * (ORDINARY_TURNS // 4)),
    *(
        Recipe(
            "ssssss" if trial % 2 else "pppppp",
            sizes=trial % 6 in (0, 3),
            large_integers=trial % 6 == 2,
            flat_textures=trial % 2 == 1,
            thresholds=True,
        )
        for trial in range(_MOST_STEERED)
    ),
)
_SMOOTH_RECIPES = tuple(each._replace(mix=each.mix.replace(_ROUND, "oooooo")) for each in _RECIPES)


class Shading(NamedTuple):
    """Host state that changes how colours, and only colours, reach the fragment stage."""

    clamped: bool = True
    flat: bool = False
    two_sided: bool = False


@dataclass(frozen=True)
class DrawCall:
    attributes: Mapping[str, Array]  # a row for each vertex
    parameters: Values
    state: Mapping[str, Array]  # the settings behind the `state.*` parameters
    shading: Shading
    choose: Callable[[Parameter], Array] = field(repr=False)
    primitive: Primitive = Primitive.TRIANGLES

    def with_parameters(self, values: Values) -> "DrawCall":
        """GL state can be replaced only where the host sets it directly."""
        parameters, settings = {**self.parameters, **values}, dict(self.state)
        settings |= {
            name: value
            for parameter, value in values.items()
            if (name := fixed_function.setting_name(parameter.name)) in settings
        }
        if any(_is_state(parameter) for parameter in values):
            for parameter in filter(_is_state, self.parameters):
                parameters[parameter] = fixed_function.derive(parameter.name, settings.__getitem__)
        return replace(self, parameters=parameters, state=settings)

    def in_viewport(self, conditions: Conditions, pixels: tuple[int, int]) -> "DrawCall":
        """With the size of the target in the parameter that is known to hold it."""
        if not (viewport := conditions.viewport):
            return self
        value = self._read(viewport.parameter).copy()
        value[list(viewport.lanes)] = np.divide(1, pixels) if viewport.is_reciprocal else pixels
        sharing = [each for each, same in conditions.shared.items() if same == viewport.parameter]
        names = (viewport.parameter, *sharing)
        return self.with_parameters(dict.fromkeys(names, _as_float32(value)))

    def with_uploads(self, conditions: Conditions) -> "DrawCall":
        """What the host gives a rewritten pair."""
        with np.errstate(all="ignore"):
            return self.with_parameters(
                {
                    parameter: np.broadcast_to(formula(self._read), 4)
                    for parameter, formula in conditions.uploads.items()
                }
            )

    def _read(self, parameter: Parameter) -> Array:
        if parameter in self.parameters:
            return self.parameters[parameter]
        if _is_state(parameter):
            return fixed_function.derive(parameter.name, self._setting)
        return self.choose(parameter)

    def _setting(self, name: str) -> Array:
        return self.state[name] if name in self.state else self.choose(Parameter(None, name))


Scene = DrawCall  # its released name


class RandomDraws:
    """The draws of one `verify.Scene`, as perspective triangles that stay on the screen.

    A turn is a draw's number. Those below `ORDINARY_TURNS` have random inputs. The later ones are
    steered: their inputs are chosen to hit the shaders' thresholds, sizes and large integers.
    """

    def __init__(self, interfaces: list[PairInterface], conditions: Conditions, seed: int) -> None:
        self._interfaces, self._conditions, self._seed = interfaces, conditions, seed
        self._placing, self._ranges = _by_lane(interfaces[0].position), _ranges(interfaces)
        domains = {name: kind for each in interfaces for name, kind in each.domains.items()}
        self.integers = {name for name, kind in domains.items() if kind in INTEGERS}
        thresholds = rarest_first(each.thresholds for each in interfaces)
        bounds = frozenset().union(*(each.bounds for each in interfaces))
        scene = partial(
            verify.Scene,
            conditions,
            seed,
            len(_RECIPES),
            domains,
            thresholds=thresholds,
            bounds=bounds,
        )
        self._smooth = scene(recipes=_SMOOTH_RECIPES)
        # Round numbers include zero, whose reciprocal would break the promise of finite values.
        self._scene = self._smooth if conditions.finite_values else scene(recipes=_RECIPES)
        self._parameters, self._attributes = cache(self._parameter), cache(self._attribute)
        self._palettes = cache(self._scene.palette)
        trials = self._scene.trials_needed
        is_sized = any(not _is_state(name) for each in interfaces for name in each.parameters)
        is_textured = any(each.samplers for each in interfaces)
        self.steered_turns = [
            ORDINARY_TURNS + trial
            for trial, recipe in enumerate(
                _RECIPES[ORDINARY_TURNS:][: max(_FEWEST_STEERED, trials)]
            )
            if trial < trials
            or (recipe.sizes and is_sized)
            or (recipe.large_integers and self.integers)
            or (recipe.flat_textures and is_textured)
        ]

    def call(self, turn: int) -> DrawCall:
        first = self._interfaces[0]
        in_texels = {c.origin.source for c in first.coordinates if c.sampler.target.is_rectangle}

        count = len(first.quad.corners) if first.quad.uses_vertex_id else None

        def attribute(name: str) -> Array:
            if name == _position_attribute(first):
                return _triangles(self._seed, turn, name)
            is_scaled = name in in_texels and (turn % 2 == 0 or _RECIPES[turn].flat_textures)
            return np.asarray(self._attributes(name)[turn] * (SMALL_TEXTURE if is_scaled else 1))

        shading = Shading()
        if first.reads_colors and not self._conditions.smooth_colors:
            two_sided = first.writes_back_colors and turn % 4 == 2
            shading = Shading(clamped=turn % 4 != 1, flat=turn % 4 == 3, two_sided=two_sided)
        call = _assemble(
            self._interfaces,
            self._conditions,
            lambda name: attribute(name)[:count],
            lambda name: self._parameters(name)[turn],
            shading,
            exact=self.integers,
        )
        return replace(call, primitive=first.quad.primitive) if count else call

    def palette(self, sampler: TextureUnit, turn: int) -> Array | None:
        """A row for each colour, if the turn's textures are flat."""
        if not _RECIPES[turn].flat_textures:
            return None
        return np.array(self._palettes(f"texture {sampler.unit}")[:, 0, turn].T)

    def texture_size(self, sampler: TextureUnit, turn: int) -> tuple[int, int] | None:
        """If the turn is steered, and a shader asks for it."""
        names = [each.measured[sampler] for each in self._interfaces if sampler in each.measured]
        if turn < ORDINARY_TURNS or not names:
            return None
        width, height = self._scene.parameter(names[0])[:2, 0, turn, 0]
        return int(width), int(height)

    def _parameter(self, name: Parameter) -> Array:
        """A row for each turn."""
        first, scene = self._interfaces[0], self._scene
        chance = scene.uniform(f"{name.stage} {name.name}", 8).astype(np.float64)
        nudge = 2 * chance[:4, 0, :, 0].T - 1
        if (row := fixed_function.identity_row(name.name)) is not None:
            places_vertices = "modelview" in name.name or "projection" in name.name
            return np.asarray(row + nudge * (0.12 if places_vertices else 0.45))
        if name in self._ranges:
            usual = _within(self._ranges[name], chance[:4])
            usual[:, :, 0] = self._ranges[name].usual
        elif name in first.sizes:
            usual = _size(*np.rint(SMALL_TEXTURE * (0.5 + chance[:2])))
        else:
            usual = scene.numbers(chance).astype(np.float64)
        is_free = name in self.integers or not (name in self._ranges or _is_state(name))
        values = scene.steered(name, usual, chance, enlarge=is_free)
        if name in first.nonzero and name not in self._ranges:
            values = np.where(values == 0, 1, values)
        rows = np.array(values[:, 0, :, 0].T, np.float64)
        for lane in range(4):
            if origin := self._placing.get((name, lane)):
                if name not in self._ranges and name not in first.sizes:
                    rows[:, lane] = origin.neutral + 0.12 * nudge[:, lane]
                else:
                    rows[:, lane] = usual[lane, 0, :, 0]
        return rows

    def _attribute(self, name: str) -> Array:
        """For each turn, a row for each vertex. Only the last triangle tries thresholds."""
        values = self._smooth.numbers(self._smooth.uniform(name, 8, 3 * _TRIANGLES))
        values[..., -3:] = self._smooth.at_thresholds(VaryingSource.ATTRIBUTE, values[..., -3:])
        return values[:, 0].transpose(1, 2, 0).astype(np.float64)


def screen_scene(
    interfaces: list[PairInterface],
    conditions: Conditions,
    seed: int,
    *,
    pixels: tuple[int, int],
    texels: tuple[int, int],
    quad: ScreenQuad | None = None,
    varied: bool = False,
    stretched: bool = False,
) -> DrawCall:
    """A quad over the whole target, a texel to a pixel, as a filter's host would draw it.

    Transforms are identities, and whatever else shifts a lookup is one texel. `quad` replaces the
    first pair's own. `varied` puts a ramp in place of a constant attribute, so that misuse shows.
    `stretched` fits the whole of a texture to the target, whatever their sizes.
    """
    first, ranges = interfaces[0], _ranges(interfaces)
    chosen: dict[tuple[str | Parameter, int], float] = {}
    in_texels = set()
    for origin, sampler, axis in sorted(first.coordinates, key=repr):
        texel = 1 if sampler.target.is_rectangle else 1 / texels[axis % 2]
        shift = 1 / texel if origin.inverted else texel
        chosen[origin.source, origin.lane] = shift if origin.identity is None else origin.identity
        if sampler.target.is_rectangle:
            in_texels.add(origin.source)
    for place, origin in _by_lane(first.position).items():
        chosen[place] = origin.neutral

    def parameter(name: Parameter) -> Array:
        if (row := fixed_function.identity_row(name.name)) is not None:
            return row
        if name in ranges:
            return vector(*[ranges[name].usual] * 4)
        if name in first.sizes:
            is_target = "Output" in name.name or (stretched and "esolution" in name.name)
            return _size(*(pixels if is_target else texels))
        value = _generator(seed, 0, name).uniform(0.25, 0.75, 4)
        return vector(*(chosen.get((name, lane), value[lane]) for lane in range(4)))

    quad = quad or first.quad
    roles = attribute_roles(first, quad)

    def attribute(name: str) -> Array:
        role = roles.get(name)
        if role is Role.COORDINATES:
            scale = np.divide(
                texels if stretched else pixels, (1, 1) if name in in_texels else texels
            )
            return quad.values(role) * vector(*scale, 1, 1)
        if role is Role.POSITION or (role and not varied):
            return quad.values(role)
        ramp = quad.values(Role.COORDINATES)[:, [0, 1, 1, 0]] / 4
        return _generator(seed, 0, name).uniform(0.25, 0.5, 4) + ramp

    call = _assemble(interfaces, conditions, attribute, parameter, Shading())
    return replace(call, primitive=quad.primitive).in_viewport(conditions, pixels)


def attribute_roles(interface: PairInterface, quad: ScreenQuad) -> dict[str, Role]:
    """By their names in a scene. One with no role gets a ramp."""
    placing = {each.origin.source for each in interface.coordinates if not each.origin.lane}
    roles = {n: Role.COORDINATES for n in interface.attributes if "texcoord" in n or n in placing}
    roles[_position_attribute(interface)] = Role.POSITION
    return roles | {interface.attribute_names[name]: role for name, role in quad.roles.items()}


def _assemble(
    interfaces: list[PairInterface],
    conditions: Conditions,
    attribute: Callable[[str], Array],
    parameter: Callable[[Parameter], Array],
    shading: Shading,
    exact: Container[Parameter] = (),
) -> DrawCall:
    """The `exact` parameters are not rounded to float32."""
    constants = {
        _key(name): np.resize(vector(*value), 4) for name, value in conditions.constants.items()
    }
    settings: dict[str, Array] = {}

    def choose(name: Parameter) -> Array:
        name = conditions.shared.get(name, name)
        value = constants.get(_key(name))
        if value is None:
            value = parameter(name)
            value = fixed_function.make_legal(name.name, value) if _is_state(name) else value
        return value.copy() if name in exact else _as_float32(value)

    def setting(name: str) -> Array:
        if name not in settings:
            settings[name] = choose(Parameter(None, name))
        return settings[name]

    parameters = {
        name: fixed_function.derive(name.name, setting) if _is_state(name) else choose(name)
        for name in {name for interface in interfaces for name in interface.parameters}
    }
    names = {name for interface in interfaces for name in interface.attributes}
    if "vertex.attrib[0]" not in names:
        names.add("vertex.position")  # OpenGL emits a vertex only for one of these two
    attributes = {name: _as_float32(attribute(name)) for name in sorted(names)}
    # A quad that is fitted to the texels has to keep its size.
    for own, ends in () if conditions.texels else conditions.attribute_ranges.items():
        if (name := interfaces[0].attribute_names.get(own, "")) in attributes:
            attributes[name] = _as_float32(_reflected_into(*ends, attributes[name]))
    return DrawCall(attributes, parameters, settings, shading, choose)


def _reflected_into(low: float, high: float, values: Array) -> Array:
    """Clipping would leave many triangles at one end of the range."""
    width = (high - low) or 1
    return np.asarray(
        np.clip(low + np.abs((values - low + width) % (2 * width) - width), low, high)
    )


def _ranges(interfaces: list[PairInterface]) -> dict[Parameter, Range]:
    return {name: each for one in reversed(interfaces) for name, each in one.ranges.items()}


def _within(limits: Range, shares: Array) -> Array:
    """Maps numbers from 0 to 1 into the range."""
    _, low, high, step = limits
    if step <= 0:
        return low + shares * (high - low)
    return np.minimum(high, low + step * np.floor(shares * ((high - low) / step + 1)))


def _size(width: float | Array, height: float | Array) -> Array:
    return np.array([width, height, 1 / width, 1 / height], np.float64)


@lru_cache(maxsize=1024)
def _triangles(seed: int, turn: int, name: str) -> Array:
    """Large, since slivers interpolate badly. Some cross the edge of the view, to be clipped."""
    generator, shape = _generator(seed, turn, name), (_TRIANGLES, 3)
    winding = np.resize([1, -1], (_TRIANGLES, 1))
    angle = winding * np.arange(3) * 2 * np.pi / 3 + generator.uniform(-0.3, 0.3, shape)
    angle += generator.uniform(0, 2 * np.pi, (_TRIANGLES, 1))
    radius = generator.uniform(0.7, 1.2, shape)
    centre = generator.uniform(-0.4, 0.4, (2, _TRIANGLES, 1))
    x, y = centre + radius * [np.cos(angle), np.sin(angle)]
    corners = np.stack([x, y, generator.uniform(-0.5, 0.5, shape), np.ones(shape)], axis=-1)
    return np.asarray(corners * generator.uniform(0.6, 1.6, (*shape, 1))).reshape(-1, 4)


def _position_attribute(interface: PairInterface) -> str:
    names = sorted(o.source for o in interface.position if isinstance(o.source, str))
    return "vertex.position" if "vertex.position" in names or not names else names[0]


def _by_lane(origins: Iterable[Origin]) -> dict[tuple[str | Parameter, int], Origin]:
    return {(origin.source, origin.lane): origin for origin in sorted(origins, key=repr)}


def _generator(seed: int, turn: int, name: object) -> np.random.Generator:
    """Each input has its own stream, so its value does not depend on what else is read."""
    return np.random.default_rng([seed, turn, crc32(repr(name).encode())])


def _is_state(parameter: Parameter) -> bool:
    return parameter.name.startswith("state.")


def _key(parameter: Parameter) -> Parameter:
    if _is_state(parameter):
        return Parameter(None, fixed_function.setting_name(parameter.name))
    return parameter


def _as_float32(value: Array) -> Array:
    return value.astype(np.float32).astype(np.float64)
