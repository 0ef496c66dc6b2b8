"""GLSL's texture functions. A name's parts and its sampler's type say what the arguments are."""

from collections.abc import Sequence

import numpy as np

from codemotion.languages.glsl.interpreter.operators import divide, dot
from codemotion.languages.glsl.interpreter.values import join
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.verify import Addressing, Invocation, Lookup, Parameter, Values

_DIMENSIONS = {"1D": 1, "Buffer": 1, "3D": 3, "Cube": 3}  # the rest have two
_ADDRESSING = {"Cube": Addressing.DIRECTION, "Rect": Addressing.TEXELS, "Buffer": Addressing.TEXELS}
_INTEGER_LEVELS = 16


def size_parameter(texture: str) -> Parameter:
    return Parameter(None, f"textureSize({texture})")


class SamplerValue:
    def __init__(self, invocation: Invocation, texture: str, kind: GlslType) -> None:
        self._invocation, self._texture, self._kind = invocation, texture, kind.name
        self._dimensions = next((n for word, n in _DIMENSIONS.items() if word in kind.name), 2)
        modes = (mode for word, mode in _ADDRESSING.items() if word in kind.name)
        self._addressing = next(modes, Addressing.NORMALIZED)

    def look_up(self, name: str, result: GlslType, arguments: Sequence[Values]) -> Values:
        """`arguments` are those after the sampler."""
        if name.startswith("textureSize"):
            return self._size(*arguments)[: result.rows].astype(np.float64)
        floats = [argument.astype(np.float32, copy=False) for argument in arguments]
        describe = self._fetch if name.startswith("texelFetch") else self._filtered
        describe = self._other if "Gather" in name or "Query" in name else describe
        arithmetic = self._invocation.arithmetic
        texel = self._invocation.textures.sample(describe(name, *floats), arithmetic)[: result.rows]
        if result.base is Base.FLOAT:
            return texel.astype(np.float32, copy=False)
        texel = np.abs(texel) if result.base is Base.UINT else texel
        return arithmetic.floor(texel * _INTEGER_LEVELS).astype(np.float64)

    def _filtered(self, name: str, given: Values, *more: Values) -> Lookup:
        arithmetic, dimensions, rest = self._invocation.arithmetic, self._dimensions, list(more)
        given = arithmetic.operand(given)
        if "Proj" in name:
            given = divide(arithmetic, given[:-1], given[-1:])
        place, level, reference = given[:dimensions], None, None
        if "Lod" in name:
            level = rest.pop(0)
        if "Grad" in name:
            # Textures have no mipmaps, so any level will do that depends on every lane.
            level = _digest([rest.pop(0), rest.pop(0)])
        if "Offset" in name:
            place = place + self._from_texels(rest.pop(0))
        if "Array" in self._kind:
            place = join([place, arithmetic.floor(given[dimensions : dimensions + 1] + 0.5)])
        if "Shadow" in self._kind:
            reference = given[min(max(2, len(place)), 3)][None]
        bias = rest[0] if rest else None
        return Lookup(self._texture, self._addressing, place, bias, reference, level)

    def _fetch(self, name: str, given: Values, *more: Values) -> Lookup:
        rest, dimensions = list(more), self._dimensions
        place = given[:dimensions] + (rest.pop() if "Offset" in name else 0) + np.float32(0.5)
        level = rest[0] if rest else None
        place = self._from_texels(place, level)
        if "Array" in self._kind:
            place = join([place, given[dimensions:]])
        return Lookup(self._texture, self._addressing, place, level=level)

    def _other(self, name: str, given: Values, *more: Values) -> Lookup:
        """A gather or a query has a texture of its own, since no filtered lookup can replace it."""
        place, level = self._invocation.arithmetic.operand(given), _digest(more) if more else None
        return Lookup(f"{name}({self._texture})", self._addressing, place, level=level)

    def _from_texels(self, texels: Values, level: Values | None = None) -> Values:
        is_normalized = self._addressing is Addressing.NORMALIZED
        return texels / self._size(level)[: self._dimensions] if is_normalized else texels

    def _size(self, level: Values | None = None) -> Values:
        size = self._invocation.parameter(size_parameter(self._texture))
        if level is None or "MS" in self._kind:
            return size
        dimensions = self._dimensions
        shrunk = np.maximum(1, np.floor(size[:dimensions] / np.exp2(level.astype(np.float32))))
        return join([shrunk, size[dimensions:]])


def _digest(vectors: Sequence[Values]) -> Values:
    lanes = join(vectors)
    return dot(lanes, np.arange(1, len(lanes) + 1, dtype=np.float32).reshape(-1, 1, 1, 1))
