"""The host's side of many random draws, for the interpreter and the driver alike.

A value depends only on the seed and its name, so two pairs see the same one whatever else they
read, and the two stages' parameter banks differ. Some draws get values that chance would miss:
the sizes of real images, large integers, flat textures, and the programs' own thresholds.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple
from zlib import crc32

import numpy as np

from codemotion.verify.arithmetic import Mask, Values
from codemotion.verify.conditions import Array, Conditions, Parameter
from codemotion.verify.executable import Domain
from codemotion.verify.thresholds import Input, Threshold, VaryingSource

PALETTE_SIZE = 4
INTEGERS = (Domain.INTEGER, Domain.UNSIGNED)


class Recipe(NamedTuple):
    """How one draw chooses its values."""

    mix: str  # six styles; each number has one of them, picked at random
    sizes: bool = False  # many parameters are whole, like the size of an image
    large_integers: bool = False
    flat_textures: bool = False
    thresholds: bool = False


# A number is uniform between two bounds, then rounded down to a multiple of the third unless 0.
_STYLES = {
    "u": (0, 1, 0),  # most shaders are written for this range, and saturate outside it
    "p": (0.05, 1, 0),
    "o": (-0.5, 1.5, 0),
    "s": (-1, 1, 0),
    "t": (-0.02, 0.02, 0),  # small coordinates round little, so a small offset shows
    "f": (-4, 4, 0),
    "m": (-6, 6, 0),
    "l": (-100, 100, 0),
    "i": (-2, 4, 1),  # round numbers land on steps and poles
    "n": (-1, 2, 1),
    "h": (0, 1.5, 0.5),
    "q": (0, 1.25, 0.25),
    "a": (0, 4, 1),  # addresses
    "0": (0, 0, 0),
}
_MIXES = (
    *("uuuuuu", "ssssss", "tttttt", "iiiiii", "uuuuuu", "ustmli", "qqqqqq", "uuuutt"),
    *("aaaaaa", "mmmmmm", "uuuuq0", "0000uq", "nnnnnn", "ssttq0", "tttttt", "aauuum"),
)
_RECIPES = tuple(
    Recipe(
        mix,
        sizes=number in (4, 7),
        large_integers=number == 0,
        flat_textures=repeat in (4, 5),
        thresholds=repeat >= 5,
    )
    for repeat in range(8)
    for number, mix in enumerate(_MIXES)
)
_CONSTANT_ATTRIBUTES = 0.15
_COMMON_SIZES = np.array([*(2**n for n in range(13)), 224, 240, 320, 480, 640, 720, 1080, 1920])
_NEIGHBOUR = 2.0**-12  # relative; far beyond rounding, so that both pairs see the same side
_SMALLEST_BOUND, _LARGEST_BOUND = 0.5, 16  # as a step or a limit, these let nested loops end soon
_SMALLEST = 1e-8  # of a threshold but zero; products of smaller ones would underflow
_LIMITS = {
    Domain.REAL: (-(2**32), 2**32),
    Domain.INTEGER: (-(2**31), 2**31 - 1),
    Domain.UNSIGNED: (0, 2**32 - 1),
    Domain.COUNT: (0, 255),
    Domain.BOOLEAN: (0, 1),
    Domain.TEXTURE_SIZE: (1, 2**14),
}


class Scene:
    def __init__(
        self,
        conditions: Conditions,
        seed: int,
        draws: int,
        domains: Mapping[Parameter, Domain],
        only: int | None = None,
        *,
        thresholds: Sequence[Threshold] = (),
        bounds: Container[Parameter] = (),
        recipes: tuple[Recipe, ...] = _RECIPES,
    ):
        """The recipes share the draws, in order. With `only`, the scene is that one draw."""
        self.conditions = conditions
        self.seed = seed
        self._domains = domains
        self._all_draws = draws
        self._thresholds, self._recipes = thresholds, recipes
        self._kept = slice(None) if only is None else slice(only, only + 1)
        self._styles, flags = _tabulate(recipes)
        recipe_ids = np.arange(draws) * len(recipes) // draws
        self._bounds, self._recipe_ids = bounds, recipe_ids[self._kept, None]
        self._sized, self._large, self.has_flat_textures, self._tries = flags[:, self._recipe_ids]
        self._trials = np.cumsum(flags[-1, recipe_ids])[self._kept, None] - 1
        self._choices = _choices(thresholds, domains, conditions)
        self.draws = len(self._recipe_ids)
        self._shared = self.uniform("shared", 5)
        self.attributes: dict[str, Values] = {}  # those read so far
        self.parameters: dict[Parameter, Values] = {}
        self.uploads: dict[Parameter, Values] = {}

    def only(self, draw: int) -> "Scene":
        return Scene(
            self.conditions,
            self.seed,
            self._all_draws,
            self._domains,
            draw,
            thresholds=self._thresholds,
            bounds=self._bounds,
            recipes=self._recipes,
        )

    @property
    def trials_needed(self) -> int:
        """How many draws it takes to try every threshold and neighbour."""
        lanes = (each for lanes in self._choices.values() for each in lanes.values())
        return 2 * max(map(len, lanes), default=0)

    def generator(self, key: str) -> np.random.Generator:
        name = crc32(key.encode("utf-8", "surrogateescape"))
        return np.random.default_rng((self.seed << 32) | name)

    def uniform(self, key: str, lanes: int, points: int = 1) -> Values:
        """Numbers from 0 up to 1."""
        shape = (lanes, 1, self._all_draws, points)
        return self.generator(key).random(shape, np.float32)[:, :, self._kept]

    def attribute(self, name: str) -> Values:
        if name not in self.attributes:
            chance = self.uniform(f"attribute {name}", 9, 3)
            values = self.numbers(chance)
            constant = chance[8, ..., :1] < _CONSTANT_ATTRIBUTES
            values = np.where(constant, values[..., :1], values)
            values = self.at_thresholds(VaryingSource.ATTRIBUTE, values)
            ends = self.conditions.attribute_ranges.get(name)
            self.attributes[name] = _within(*ends, values, chance) if ends else values
        return self.attributes[name]

    def parameter(self, parameter: Parameter) -> Values:
        """As the original pair sees it."""
        parameter = self.conditions.shared.get(parameter, parameter)
        if parameter not in self.parameters:
            chance = self.uniform(f"{parameter.stage} {parameter.name}", 8)
            values = self._in_domain(self._domains.get(parameter, Domain.REAL), chance)
            values = self.steered(parameter, values, chance)
            self._fit_texels(parameter, values, chance)
            if (viewport := self.conditions.viewport) and viewport.parameter == parameter:
                size = _sizes(chance[:2])
                values[list(viewport.lanes)] = 1 / size if viewport.is_reciprocal else size
            for lane, value in enumerate(self.conditions.constants.get(parameter, ())):
                values[lane] = value
            self.parameters[parameter] = values
        return self.parameters[parameter]

    def uploaded(self, parameter: Parameter) -> Values:
        """As the rewritten pair sees it."""
        formula = self.conditions.uploads.get(parameter)
        if formula is None:
            return self.parameter(parameter)
        if parameter not in self.uploads:
            rows = np.broadcast_to(formula(self._rows), (self.draws, 4))
            is_whole = self._domains.get(parameter) in INTEGERS
            exact = np.ascontiguousarray(rows.T, np.float64)[:, None, :, None]
            self.uploads[parameter] = exact if is_whole else exact.astype(np.float32)
        return self.uploads[parameter]

    def window_size(self, usual: int) -> Values:
        """Two lanes."""
        sizes = _sizes(self.uniform("window", 2))
        return np.where(self._sized, np.maximum(sizes, usual), usual)

    def palette(self, texture: str) -> Values:
        """The colours of a flat texture, as points: zeros, black or white, and two others."""
        chance = self.uniform(f"palette {texture}", 4, PALETTE_SIZE)
        colors: Values = np.rint(chance * 255) / 255
        colors[..., 0] = 0
        colors[:3, ..., 1], colors[3, ..., 1] = chance[0, ..., 1] < 0.5, 1
        for lane, choices in self._choices.get(VaryingSource.TEXEL, {}).items():
            colors[lane, ..., 2] = choices[self._recipe_ids[:, 0] // 2 % len(choices)]
            colors[lane, ..., 3] = choices[(chance[lane, ..., 3] * len(choices)).astype(int)]
        return colors

    def numbers(self, chance: Values) -> Values:
        """Four lanes in each draw's styles, from eight of `uniform`."""
        letters = (chance[4:8] * self._styles.shape[1]).astype(np.intp)
        bounds = self._styles[self._recipe_ids, letters]
        low, high, step = bounds[..., 0], bounds[..., 1], bounds[..., 2]
        values: Values = low + (high - low) * chance[:4]
        values = np.where(step > 0, np.floor(values / np.maximum(step, 0.25)) * step, values)
        return np.where(values == 0, 1, values) if self.conditions.finite_values else values

    def steered(
        self, parameter: Parameter, usual: Values, chance: Values, *, enlarge: bool = True
    ) -> Values:
        """The usual values, but for the draws that ask for others."""
        values = self._enlarged(parameter, usual, chance) if enlarge else usual
        values = self.at_thresholds(parameter, values)
        if parameter in self._bounds:
            is_small = (values >= _SMALLEST_BOUND) & (values <= _LARGEST_BOUND)
            values = np.where(is_small, values, usual)
        ends = self.conditions.ranges.get(parameter)
        return _within(*ends, values, chance) if ends else values

    def _enlarged(self, parameter: Parameter, values: Values, chance: Values) -> Values:
        """With sizes and large integers, in the draws that ask for them."""
        domain = self._domains.get(parameter, Domain.REAL)
        if domain is not Domain.REAL and domain not in INTEGERS:
            return values
        # An input, its texture and the output are often of one size.
        sizes = _sizes(np.where(chance[5:6] < 0.25, self._shared[:4], chance[:4]))
        values = np.where(self._sized & (chance[4:5] < 0.5), sizes, values)
        if domain is Domain.REAL:
            return values
        # Float32 holds none of these, and they lie close together, as readings of a clock do.
        start = np.floor(np.exp2(25 + 5.9 * self._shared[4:].astype(np.float64)))
        return np.where(self._large, start + np.floor(64 * chance[:4]), values)

    def at_thresholds(self, name: Input, values: Values) -> Values:
        """With the input's thresholds and their neighbours, in the draws that ask for them.

        Parameters take theirs in order in the even trials, and at random in the odd ones, so that
        nested conditions hold together. Other inputs take theirs in the odd trials only.
        """
        if name not in self._choices:
            return values
        is_parameter, is_even = isinstance(name, Parameter), self._trials % 2 == 0
        chance, values = self.uniform(f"thresholds {name}", 4), values.copy()
        for lane, choices in self._choices[name].items():
            place, is_tried = self._trials // 2 % len(choices), ~is_even
            if is_parameter:
                at_random = (1.5 * chance[lane] ** 2 * len(choices)).astype(int)
                place = np.where(is_even, place, at_random)
                is_tried = place < len(choices)
            chosen = choices.take(place, mode="clip")
            values[lane] = np.where(self._tries & is_tried, chosen, values[lane])
        return values

    def _rows(self, parameter: Parameter) -> Array:
        return self.parameter(parameter)[:, 0, :, 0].T.astype(np.float64)

    def _in_domain(self, domain: Domain, chance: Values) -> Values:
        if domain is Domain.REAL:
            return self.numbers(chance)
        if domain is Domain.TEXTURE_SIZE:
            return np.where(self._sized, _sizes(chance[:4]), np.floor(np.exp2(1 + 8 * chance[:4])))
        if domain is Domain.BOOLEAN:
            return np.floor(2 * chance[:4])
        # Integers bound loops, index arrays and pick modes, so the smallest are the commonest.
        whole = np.floor(9 * chance[:4] ** 1.5)
        if domain is Domain.INTEGER:
            whole = np.where(chance[4:8] < 0.1, -1 - whole, whole)
        return np.where(whole == 0, 1, whole) if self.conditions.finite_values else whole

    def _fit_texels(self, parameter: Parameter, values: Values, chance: Values) -> None:
        """Makes the lanes that are promised to hold a texel's size, or a step, hold one."""
        texels = self.conditions.texels
        if texels is None:
            return
        if self._domains.get(parameter) is Domain.TEXTURE_SIZE:
            for number, side in enumerate(texels.texture_size or ()):
                values[number] = side
        for axis, lane in enumerate(texels.size or texels.step or ()):
            if lane.parameter == parameter and not lane.passed_down:
                size = 1 / np.floor(8 + 504 * chance[lane.lane] ** 2)
                if not texels.size:
                    direction = np.floor(4 * self.uniform("step direction", 1)[0])
                    size = size * (direction % 2 == axis) * np.where(direction < 2, 1, -1)
                values[lane.lane] = np.rint(1 / size) if texels.is_inverted else size


def _choices(
    thresholds: Sequence[Threshold], domains: Mapping[Parameter, Domain], conditions: Conditions
) -> dict[Input, dict[int, Array]]:
    """For each lane, first a value for which each comparison holds, then the other neighbours."""
    found: dict[Input, dict[int, dict[float, None]]] = defaultdict(lambda: defaultdict(dict))
    for rank, (name, lane, value, side) in product(range(3), thresholds):
        domain = domains.get(name, Domain.REAL) if isinstance(name, Parameter) else Domain.REAL
        way = (side + rank + 1) % 3 - 1
        number = value + way * _NEIGHBOUR * (abs(value) or 1)
        if domain is not Domain.REAL or name is VaryingSource.WINDOW:
            number = round(value) + way
        elif name is VaryingSource.ATTRIBUTE and conditions.tolerant_steps and not way:
            continue  # the promise excuses a few pixels on a step, not a triangle that lies on one
        low, high = _LIMITS[domain] if isinstance(name, Parameter) else (-(2**16), 2**16)
        is_usable = abs(number) >= _SMALLEST if number else not conditions.finite_values
        if is_usable and low <= number <= high:
            found[name][lane][number] = None
    return {
        name: {lane: np.array(list(numbers), np.float64) for lane, numbers in lanes.items()}
        for name, lanes in found.items()
    }


def _within(low: float, high: float, values: Values, chance: Values) -> Values:
    """Those outside the range are drawn again: some at its ends, and the rest mostly small."""
    share = np.clip(1.2 * chance[:4].astype(np.float64) - 0.1, 0, 1)
    again = low * (high / low) ** share**2 if low > 0 else low + (high - low) * share
    is_inside = (values >= low) & (values <= high)
    return np.where(is_inside, values, np.clip(again, low, high)).astype(values.dtype)


def _sizes(chance: Values) -> Values:
    """Half are common sizes, and the rest lie anywhere from 2 to 4096."""
    common = _COMMON_SIZES.take((2 * chance * len(_COMMON_SIZES)).astype(int), mode="clip")
    return np.where(chance < 0.5, common, np.floor(np.exp2(22 * chance - 10))).astype(np.float32)


@cache
def _tabulate(recipes: tuple[Recipe, ...]) -> tuple[Values, Mask]:
    """The bounds of each recipe's styles, and a row for each of its flags."""
    bounds = np.array([[_STYLES[letter] for letter in each.mix] for each in recipes], np.float32)
    return bounds, np.array([each[1:] for each in recipes]).T
