"""The fixed-function state behind GLSL's built-in uniforms, by the names that scenes use."""

import re
from collections.abc import Iterable

from codemotion.verify.conditions import Parameter

_COLORS = "ambient diffuse specular"
# A pattern for the variables, and the settings behind them: a prefix, then each ending.
_SETTINGS = (
    ("ModelView|Projection|Normal", "matrix.mvp.", "row[0] row[1] row[2] row[3]"),
    ("TextureMatrix", "matrix.texture[{}].", "row[0] row[1] row[2] row[3]"),
    ("LightSource|LightProduct", "light[{}].", _COLORS),
    ("LightSource", "light[{}].", "position attenuation spot.direction"),
    ("Front.*(Material|Product)", "material.", f"{_COLORS} emission shininess"),
    ("Back.*(Material|Product)", "material.back.", f"{_COLORS} emission shininess"),
    ("LightModel", "lightmodel.", "ambient"),
    ("EyePlane", "texgen[{}].eye.", "s t r q"),
    ("ObjectPlane", "texgen[{}].object.", "s t r q"),
    ("TextureEnvColor", "texenv[{}].", "color"),
    ("ClipPlane", "clip[{}].", "plane"),
    ("Fog", "fog.", "color params"),
    ("Point", "point.", "size attenuation"),
    ("DepthRange", "depth.", "range"),
)


def state_behind(variable: str, indices: Iterable[int] = range(8)) -> set[Parameter]:
    """What to set so that a built-in uniform, or these elements of it, hold no mere defaults."""
    return {
        Parameter(None, f"state.{prefix.format(index)}{ending}")
        for index in indices
        for pattern, prefix, endings in _SETTINGS
        if re.search(pattern, variable) and not variable.startswith("gl_Max")
        for ending in endings.split()
    }
