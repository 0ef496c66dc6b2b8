"""The signatures of GLSL's own functions."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from codemotion.languages.glsl.parsing.builtin_variables import SAMPLER_SHAPES, TYPES
from codemotion.languages.glsl.parsing.version_features import NEVER, GlslDialect
from codemotion.languages.glsl.types import FLOAT, INT, Base, GlslType, matrix, vector
from codemotion.source import Stage


class Signature(NamedTuple):
    returns: GlslType
    parameters: tuple[GlslType, ...]
    outputs: tuple[int, ...] = ()  # the parameters that are written


# F, I, U and B are floats, ints, uints and bools of one size; M is a matrix. The result comes
# first, and & marks an output.
_TABLE = {
    (110, 100): {
        "radians degrees sin cos tan asin acos atan exp log exp2 log2 sqrt inversesqrt abs sign "
        "floor ceil fract normalize dFdx dFdy fwidth": "F F",
        "atan pow reflect": "F F F",
        "mod min max": "F F F; F F float",
        "clamp": "F F F F; F F float float",
        "mix": "F F F F; F F F float",
        "step": "F F F; F float F",
        "smoothstep": "F F F F; F float float F",
        "length": "float F",
        "distance dot": "float F F",
        "cross": "vec3 vec3 vec3",
        "faceforward": "F F F F",
        "refract": "F F F float",
        "matrixCompMult": "M M M",
        "lessThan lessThanEqual greaterThan greaterThanEqual equal notEqual": "B F F; B I I; B U U",
        "equal notEqual": "B B B",
        "any all": "bool B",
        "not": "B B",
    },
    (110, NEVER): {
        "ftransform": "vec4",
        "noise1": "float F",
        "noise2": "vec2 F",
        "noise3": "vec3 F",
        "noise4": "vec4 F",
    },
    (130, 300): {
        "sinh cosh tanh asinh acosh atanh trunc round roundEven": "F F",
        "abs sign": "I I",
        "min max": "I I I; I I int; U U U; U U uint",
        "clamp": "I I I I; I I int int; U U U U; U U uint uint",
        "mix": "F F F B",
        "modf": "F F &F",
        "isnan isinf": "B F",
    },
    (140, 300): {
        "inverse": "mat2 mat2; mat3 mat3; mat4 mat4",
        "determinant": "float mat2; float mat3; float mat4",
    },
    (330, 300): {
        "floatBitsToInt": "I F",
        "floatBitsToUint": "U F",
        "intBitsToFloat": "F I",
        "uintBitsToFloat": "F U",
    },
    (400, 300): {
        "packSnorm2x16 packUnorm2x16 packHalf2x16": "uint vec2",
        "unpackSnorm2x16 unpackUnorm2x16 unpackHalf2x16": "vec2 uint",
    },
    (400, 310): {
        "fma": "F F F F",
        "dFdxFine dFdyFine fwidthFine dFdxCoarse dFdyCoarse fwidthCoarse": "F F",
        "packSnorm4x8 packUnorm4x8": "uint vec4",
        "unpackSnorm4x8 unpackUnorm4x8": "vec4 uint",
    },
}
_GENERIC = {"F": Base.FLOAT, "I": Base.INT, "U": Base.UINT, "B": Base.BOOL}
_SIZES = (2, 3, 4)
_SAMPLER = re.compile(r"([iu]?)sampler(\w+?)(Shadow)?")
_LOOKUP = re.compile(
    r"(?P<verb>texture|shadow|texelFetch)(?P<query>Size|Gather|QueryLod|QueryLOD)?"
    r"(?P<shape>[123]D(?:Rect|Array)?|Cube|Buffer)?(?P<projective>Proj)?(?P<level>Lod|Grad)?"
    r"(?P<offset>Offset)?(?P<vendor>ARB|EXT|OES|NV)?"
)


@lru_cache(maxsize=4096)
def signatures(name: str, first: GlslType | None, dialect: GlslDialect) -> list[Signature]:
    """`first` is the type of the first argument if that is a sampler."""
    if first:
        return _lookups(name, first, dialect)
    if name == "ftransform" and dialect.stage is not Stage.VERTEX:
        return []
    has_extension = dialect.enables("bit_encoding", "packing", "derivative_control")
    return [
        signature
        for since, signature in _table().get(name, ())
        if dialect.has(*since) or (has_extension and since[0] >= 330)
    ]


def is_builtin(name: str) -> bool:
    """In any version."""
    found = _LOOKUP.fullmatch(name)
    return name in _table() or bool(found and (found["verb"] != "shadow" or found["shape"]))


def builtin_names() -> list[str]:
    return [*_table(), "texture", "texture2D", "textureCube", "textureLod", "texelFetch"]


@cache
def _table() -> dict[str, list[tuple[tuple[int, int], Signature]]]:
    table: dict[str, list[tuple[tuple[int, int], Signature]]] = {}
    for since, rows in _TABLE.items():
        for names, patterns in rows.items():
            found = [each for pattern in patterns.split(";") for each in _instances(pattern)]
            for name in names.split():
                table.setdefault(name, []).extend((since, signature) for signature in found)
    shapes = [(columns, rows) for columns in _SIZES for rows in _SIZES]
    table["transpose"] = [((120, 300), Signature(matrix(r, c), (matrix(c, r),))) for c, r in shapes]
    table["outerProduct"] = [
        ((120, 300), Signature(matrix(c, r), (vector(Base.FLOAT, r), vector(Base.FLOAT, c))))
        for c, r in shapes
    ]
    return table


def _instances(pattern: str) -> list[Signature]:
    words = pattern.replace("&", "").split()
    outputs = tuple(at for at, word in enumerate(pattern.split()[1:]) if word.startswith("&"))
    if "M" in words:
        bindings = [{"M": matrix(columns, rows)} for columns in _SIZES for rows in _SIZES]
    else:
        bindings = [{key: vector(b, rows) for key, b in _GENERIC.items()} for rows in (1, *_SIZES)]
    found = ([binding.get(word) or TYPES[word] for word in words] for binding in bindings)
    return list(dict.fromkeys(Signature(each[0], tuple(each[1:]), outputs) for each in found))


def _lookups(name: str, sampler: GlslType, dialect: GlslDialect) -> list[Signature]:
    """A lookup's name spells out its parameters, so they are derived rather than listed."""
    form, kind = _LOOKUP.fullmatch(name), _SAMPLER.fullmatch(sampler.name)
    if not form or not kind:
        return []
    prefix, shape, is_shadow = kind[1], kind[2], bool(kind[3])
    if form["shape"]:
        is_removed = dialect.es and dialect.version >= 300 and not form["vendor"]
        if is_removed or form["shape"] != shape.replace("ExternalOES", "2D"):
            return []
    elif not dialect.has(130, 300) and not (form["query"] and dialect.extensions):
        return []
    lanes, axes = SAMPLER_SHAPES[shape]
    texel = TYPES[f"{prefix}vec4"]
    level = () if shape in ("2DRect", "Buffer") else (INT,)
    offset = (vector(Base.INT, axes),) if form["offset"] else ()
    if form["query"] == "Size":
        size = vector(Base.INT, lanes - shape.startswith("Cube"))
        return [Signature(size, (sampler, *(() if "MS" in shape else level)))]
    if form["verb"] == "texelFetch":
        return [Signature(texel, (sampler, vector(Base.INT, lanes), *level, *offset))]
    if form["query"] == "Gather":
        start = (sampler, vector(Base.FLOAT, lanes), *((FLOAT,) if is_shadow else ()), *offset)
        return [Signature(texel, start), Signature(texel, (*start, INT))]
    if form["query"]:
        return [Signature(TYPES["vec2"], (sampler, vector(Base.FLOAT, axes)))]
    if is_shadow:
        lanes = min(max(lanes + 1, 3), 4)
        texel = texel if form["verb"] == "shadow" and not dialect.es else FLOAT
    detail = {"Lod": (FLOAT,), "Grad": (vector(Base.FLOAT, axes),) * 2}.get(form["level"], ())
    return [
        Signature(texel, (sampler, vector(Base.FLOAT, width), *detail, *offset, *bias))
        for width in (sorted({min(lanes + 1, 4), 4}) if form["projective"] else (lanes,))
        for bias in ([()] if detail else [(), (FLOAT,)])
    ]
