"""Texture lookups as nodes."""

import re
from collections.abc import Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, LookupInfo, Values
from codemotion.languages.glsl import tree

_LOOKUP = re.compile(r"(texture|shadow)(?!Size|Query)\w*")
_PLAIN = re.compile(r"texture(1D|2D|2DRect)?")
_SAMPLER = re.compile(
    r"[iu]?sampler(?:(?P<axes>\d)D(?P<rect>Rect)?|(?P<cube>Cube))?(?P<array>Array)?"
)


def is_lookup(call: tree.Builtin) -> bool:
    return bool(_LOOKUP.fullmatch(call.name)) and len(call.arguments) > 1


def sample(graph: Graph, call: tree.Builtin, args: Sequence[Values]) -> Values:
    sampler = call.arguments[0].type.name
    shape = _SAMPLER.match(sampler)
    assert shape
    dimensions = 3 if shape["cube"] else int(shape["axes"] or 2)
    is_simple = sampler in ("sampler1D", "sampler2D", "sampler2DRect") and len(args) == 2
    # Versions name the plain lookup differently, but it is the same value in each.
    (texture,) = args[0]
    is_named = texture.op is ops.UNIFORM
    is_plain = is_simple and is_named and bool(_PLAIN.fullmatch(call.name))
    operands = tuple(node for arg in args[1:] for node in arg) + (texture,) * (not is_named)
    function = (texture if is_named else None, call.name, tuple(map(len, args)))
    # Choosing an array layer or an integer texel is a step, like a shadow comparison.
    compares = "Shadow" in sampler or bool(shape["array"]) or sampler[0] in "iu"
    key, is_normalized = texture if is_plain else function, not shape["rect"]
    name = texture.data.name if is_named else ""
    lookups = (
        LookupInfo(key, channel, dimensions, is_plain, is_normalized, compares, name)
        for channel in range(call.type.size)
    )
    return tuple([graph.node(ops.SAMPLE, operands, lookup) for lookup in lookups])
