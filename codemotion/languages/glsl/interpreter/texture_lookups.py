"""GLSL's texture functions. A name's parts and its sampler's type say what the arguments are."""

from collections.abc import Sequence

import numpy as np

from codemotion.languages.glsl.interpreter.operators import divide, dot
from codemotion.languages.glsl.interpreter.values import join
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.verify import Addressing, Invocation, Lookup, Parameter, Values

_DIMENSIONS = {"1D": 1, "Buffer": 1, "3D": 3, "Cube": 3}  # the rest have two
_INTEGER_LEVELS = 16


def size_parameter(texture: str) -> Parameter:
    return Parameter(None, f"textureSize({texture})")


def look_up(
    invocation: Invocation,
    name: str,
    texture: str,
    sampler: GlslType,
    result: GlslType,
    arguments: Sequence[Values],
) -> Values:
    """`arguments` are those after the sampler."""
    if name.startswith("textureSize"):
        size = _size(invocation, texture, sampler, arguments[0] if arguments else None)
        return size[: result.rows].astype(np.float64)
    floats = [argument.astype(np.float32, copy=False) for argument in arguments]
    describe = _fetch if name.startswith("texelFetch") else _filtered
    describe = _other if "Gather" in name or "Query" in name else describe
    lookup = describe(invocation, name, texture, sampler, *floats)
    texel = invocation.textures.sample(lookup, invocation.arithmetic)[: result.rows]
    if result.base is Base.FLOAT:
        return texel.astype(np.float32, copy=False)
    texel = np.abs(texel) if result.base is Base.UINT else texel
    return invocation.arithmetic.floor(texel * _INTEGER_LEVELS).astype(np.float64)


def _filtered(
    invocation: Invocation, name: str, texture: str, sampler: GlslType, given: Values, *more: Values
) -> Lookup:
    arithmetic, rest = invocation.arithmetic, list(more)
    dimensions, addressing = _dimensions(sampler), _addressing(sampler)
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
        offset = rest.pop(0)
        if addressing is Addressing.NORMALIZED:
            offset = offset / _size(invocation, texture, sampler)[:dimensions]
        place = place + offset
    if "Array" in sampler.name:
        place = join([place, arithmetic.floor(given[dimensions : dimensions + 1] + 0.5)])
    if "Shadow" in sampler.name:
        reference = given[min(max(2, len(place)), 3)][None]
    return Lookup(texture, addressing, place, rest[0] if rest else None, reference, level)


def _fetch(
    invocation: Invocation, name: str, texture: str, sampler: GlslType, given: Values, *more: Values
) -> Lookup:
    rest, dimensions, addressing = list(more), _dimensions(sampler), _addressing(sampler)
    place = given[:dimensions] + (rest.pop() if "Offset" in name else 0) + np.float32(0.5)
    level = rest[0] if rest else None
    if addressing is Addressing.NORMALIZED:
        place = place / _size(invocation, texture, sampler, level)[:dimensions]
    if "Array" in sampler.name:
        place = join([place, given[dimensions:]])
    return Lookup(texture, addressing, place, level=level)


def _other(
    invocation: Invocation, name: str, texture: str, sampler: GlslType, given: Values, *more: Values
) -> Lookup:
    """A gather or a query reads a texture of its own, since no filtered lookup can replace it."""
    place, level = invocation.arithmetic.operand(given), _digest(more) if more else None
    return Lookup(f"{name}({texture})", _addressing(sampler), place, level=level)


def _digest(vectors: Sequence[Values]) -> Values:
    lanes = join(vectors)
    return dot(lanes, np.arange(1, len(lanes) + 1, dtype=np.float32).reshape(-1, 1, 1, 1))


def _size(
    invocation: Invocation, texture: str, sampler: GlslType, level: Values | None = None
) -> Values:
    size = invocation.parameter(size_parameter(texture))
    if level is None or "MS" in sampler.name:
        return size
    dimensions = _dimensions(sampler)
    shrunk = np.maximum(1, np.floor(size[:dimensions] / np.exp2(level.astype(np.float32))))
    return join([shrunk, size[dimensions:]])


def _dimensions(sampler: GlslType) -> int:
    return next((count for word, count in _DIMENSIONS.items() if word in sampler.name), 2)


def _addressing(sampler: GlslType) -> Addressing:
    if "Cube" in sampler.name:
        return Addressing.DIRECTION
    in_texels = "Rect" in sampler.name or "Buffer" in sampler.name
    return Addressing.TEXELS if in_texels else Addressing.NORMALIZED
