"""The types, variables and constants that GLSL provides."""

from functools import cache
from typing import NamedTuple

from codemotion.languages.glsl.parsing.version_features import NEVER, GlslDialect
from codemotion.languages.glsl.tree import Storage, Variable
from codemotion.languages.glsl.types import (
    INT,
    VOID,
    Base,
    GlslType,
    Precision,
    array,
    matrix,
    vector,
)
from codemotion.source import Stage

# The lanes that address a texel, and those that a derivative or an offset has.
SAMPLER_SHAPES = {
    "1D": (1, 1),
    "2D": (2, 2),
    "3D": (3, 3),
    "Cube": (3, 3),
    "2DRect": (2, 2),
    "1DArray": (2, 1),
    "2DArray": (3, 2),
    "CubeArray": (4, 3),
    "Buffer": (1, 1),
    "2DMS": (2, 2),
    "2DMSArray": (3, 2),
    "ExternalOES": (2, 2),
}
_SIZES = (2, 3, 4)

TYPES: dict[str, GlslType] = {
    "void": VOID,
    **{
        vector(base, rows).name: vector(base, rows)
        for base in (Base.BOOL, Base.INT, Base.UINT, Base.FLOAT)
        for rows in (1, *_SIZES)
    },
    **{f"mat{size}": matrix(size, size) for size in _SIZES},
    **{f"mat{columns}x{rows}": matrix(columns, rows) for columns in _SIZES for rows in _SIZES},
    **{
        name: GlslType(name, Base.SAMPLER)
        for shape in SAMPLER_SHAPES
        for name in (*(f"{kind}sampler{shape}" for kind in ("", "i", "u")), f"sampler{shape}Shadow")
    },
}

# The least that an implementation may offer; only array sizes rest on these values.
CONSTANTS = {
    f"gl_{name}": value
    for value, names in {
        -8: "MinProgramTexelOffset",
        2: "MaxTextureUnits",
        7: "MaxProgramTexelOffset",
        8: "MaxLights MaxClipPlanes MaxClipDistances MaxTextureCoords MaxDrawBuffers "
        "MaxVaryingVectors",
        16: "MaxVertexAttribs MaxTextureImageUnits MaxVertexTextureImageUnits "
        "MaxCombinedTextureImageUnits MaxFragmentUniformVectors MaxVertexOutputVectors "
        "MaxFragmentInputVectors",
        32: "MaxVaryingFloats",
        64: "MaxVaryingComponents MaxFragmentUniformComponents MaxVertexOutputComponents "
        "MaxFragmentInputComponents",
        128: "MaxVertexUniformVectors",
        512: "MaxVertexUniformComponents",
    }.items()
    for name in names.split()
}

_STRUCTS = {
    "DepthRangeParameters": "float near far diff",
    "PointParameters": "float size sizeMin sizeMax fadeThresholdSize distanceConstantAttenuation "
    "distanceLinearAttenuation distanceQuadraticAttenuation",
    "MaterialParameters": "vec4 emission ambient diffuse specular; float shininess",
    "LightSourceParameters": "vec4 ambient diffuse specular position halfVector; "
    "vec3 spotDirection; float spotExponent spotCutoff spotCosCutoff constantAttenuation "
    "linearAttenuation quadraticAttenuation",
    "LightModelParameters": "vec4 ambient",
    "LightModelProducts": "vec4 sceneColor",
    "LightProducts": "vec4 ambient diffuse specular",
    "FogParameters": "vec4 color; float density start end scale",
}
for _name, _members in _STRUCTS.items():
    _groups = [group.split() for group in _members.split(";")]
    _fields = tuple((label, TYPES[kind]) for kind, *labels in _groups for label in labels)
    TYPES[f"gl_{_name}"] = GlslType(f"gl_{_name}", Base.STRUCT, fields=_fields)


class _Variables(NamedTuple):
    stage: Stage | None
    storage: Storage
    declarations: str  # names without their `gl_`; [] is an array of eight
    since: tuple[int, int] = (110, NEVER)
    es_precision: Precision = Precision.HIGH


_VERTEX, _FRAGMENT = Stage.VERTEX, Stage.FRAGMENT
_IN, _OUT, _UNIFORM = Storage.INPUT, Storage.OUTPUT, Storage.UNIFORM
_ALWAYS, _MEDIUM = (110, 100), Precision.MEDIUM
_MATRICES = " ".join(
    f"{name}Matrix{form}{'[]' * (name == 'Texture')}"
    for name in ("ModelView", "Projection", "ModelViewProjection", "Texture")
    for form in ("", "Inverse", "Transpose", "InverseTranspose")
)
_PLANES = " ".join(f"{space}Plane{axis}[]" for space in ("Eye", "Object") for axis in "STRQ")
_COORDINATES = " ".join(f"MultiTexCoord{unit}" for unit in range(8))
_GROUPS = (
    _Variables(_VERTEX, _OUT, "vec4 Position; float PointSize", _ALWAYS),
    _Variables(_VERTEX, _IN, "int VertexID InstanceID", (130, 300)),
    _Variables(_VERTEX, _IN, "int InstanceIDARB InstanceIDEXT", _ALWAYS),
    _Variables(_VERTEX, _IN, f"vec4 Vertex Color SecondaryColor {_COORDINATES}"),
    _Variables(_VERTEX, _IN, "vec3 Normal; float FogCoord"),
    _Variables(_VERTEX, _OUT, "vec4 FrontColor BackColor FrontSecondaryColor BackSecondaryColor"),
    _Variables(_VERTEX, _OUT, "vec4 ClipVertex TexCoord[]; float FogFragCoord"),
    _Variables(_VERTEX, _OUT, "float ClipDistance[]", (130, 300)),
    _Variables(
        _FRAGMENT, _IN, "vec4 FragCoord; bool FrontFacing; vec2 PointCoord", _ALWAYS, _MEDIUM
    ),
    _Variables(_FRAGMENT, _IN, "vec4 LastFragData[] LastFragColorARM", (NEVER, 100), _MEDIUM),
    _Variables(_FRAGMENT, _IN, "vec4 Color SecondaryColor TexCoord[]; float FogFragCoord"),
    _Variables(_FRAGMENT, _IN, "float ClipDistance[]; int PrimitiveID Layer SampleID", (130, 300)),
    _Variables(_FRAGMENT, _IN, "vec2 SamplePosition", (130, 300), _MEDIUM),
    _Variables(_FRAGMENT, _OUT, "vec4 FragColor FragData[]", _ALWAYS, _MEDIUM),
    _Variables(_FRAGMENT, _OUT, "float FragDepth", (110, 300)),
    _Variables(_FRAGMENT, _OUT, "float FragDepthEXT", (NEVER, 100)),
    _Variables(None, _UNIFORM, "gl_DepthRangeParameters DepthRange", _ALWAYS),
    _Variables(None, _UNIFORM, f"mat4 {_MATRICES}; mat3 NormalMatrix; float NormalScale"),
    _Variables(None, _UNIFORM, f"vec4 ClipPlane[] TextureEnvColor[] {_PLANES}"),
    _Variables(None, _UNIFORM, "gl_PointParameters Point; gl_FogParameters Fog"),
    _Variables(None, _UNIFORM, "gl_MaterialParameters FrontMaterial BackMaterial"),
    _Variables(None, _UNIFORM, "gl_LightSourceParameters LightSource[]"),
    _Variables(None, _UNIFORM, "gl_LightModelParameters LightModel"),
    _Variables(
        None, _UNIFORM, "gl_LightModelProducts FrontLightModelProduct BackLightModelProduct"
    ),
    _Variables(None, _UNIFORM, "gl_LightProducts FrontLightProduct[] BackLightProduct[]"),
)


def builtin_type(name: str, dialect: GlslDialect) -> GlslType | None:
    found = TYPES.get(name)
    if found and found.base is Base.UINT and not dialect.has(130, 300):
        return None
    if found and found.is_matrix and "x" in name and not dialect.has(120, 300):
        return None
    return found


def builtin_variable(name: str, dialect: GlslDialect) -> Variable | None:
    """A constant such as `gl_MaxLights` is a `const` uniform: the driver decides its value."""
    if name in CONSTANTS:
        precision = Precision.MEDIUM if dialect.es else Precision.NONE
        return Variable(name, INT, Storage.UNIFORM, precision, frozenset({"const"}))
    kind, group = _variables(dialect.stage).get(name, (VOID, None))
    if not group or not dialect.has(*group.since):
        return None
    is_es3 = dialect.es and dialect.version >= 300
    if is_es3 and name in ("gl_FragColor", "gl_FragData"):
        return None
    precision = Precision.HIGH if is_es3 and name == "gl_FragCoord" else group.es_precision
    has_precision = dialect.es and kind.base is not Base.BOOL
    return Variable(name, kind, group.storage, precision if has_precision else Precision.NONE)


def is_desktop_only(name: str, stage: Stage) -> bool:
    """Whether it is a built-in variable that no version of ES has, such as `gl_Vertex`."""
    return name in _variables(stage) and _variables(stage)[name][1].since[1] == NEVER


@cache
def _variables(stage: Stage) -> dict[str, tuple[GlslType, _Variables]]:
    variables = {}
    for group in _GROUPS:
        if group.stage in (stage, None):
            for kind, *names in map(str.split, group.declarations.split(";")):
                for name in names:
                    full = array(TYPES[kind], 8) if name.endswith("[]") else TYPES[kind]
                    variables[f"gl_{name.removesuffix('[]')}"] = full, group
    return variables
