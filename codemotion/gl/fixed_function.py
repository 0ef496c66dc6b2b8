"""Fixed-function state: what each `state.*` binding holds, and how to make the driver hold it.

A *setting* is a vector that the host sets directly, such as a light's position or a row of the
modelview matrix. Every binding is a setting, or is derived from some as the specifications say.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module

import numpy as np

from codemotion.languages.drawing.drawable import GL, vector
from codemotion.verify.conditions import Array

Settings = Callable[[str], Array]

_MATRIX = re.compile(r"state\.matrix\.(\w+(?:\[\d+\])?)(?:\.(\w+))?\.row\[(\d)\]")
_DEFAULTS = re.compile(r"\.front\b|(?<=modelview)\[0\]")


@cache
def setting_name(binding: str) -> str:
    """One spelling for the bindings that may name or leave out a default."""
    return _DEFAULTS.sub("", binding)


def identity_row(name: str) -> Array | None:
    """If the setting is a row of a matrix, that row of the identity."""
    match = _MATRIX.fullmatch(name)
    return vector(*np.eye(4)[int(match[3])]) if match else None


def make_legal(name: str, value: Array) -> Array:
    """Folds any vector into the range and the shape that OpenGL allows the setting."""
    x, y, z, w = size = np.abs(value)
    match _parse(name)[0]:
        case ["material", *_, "shininess"]:
            return vector(min(8 * x, 128), 0, 0, 1)
        case ["light", "attenuation"] | ["point", "attenuation"]:
            return vector(x, y, z, min(w, 128) if "light" in name else 1)
        case ["light", "spot", "direction"]:
            return vector(*value[:3], w / (1 + w))
        case ["fog" | "texenv", "color"]:
            return vector(*size / (1 + size))
        case ["fog", "params"]:
            return vector(x, -y, z + 1, 1 / (y + z + 1))
        case ["depth", "range"]:
            near, far = 0.4 * x / (1 + x), 1 - 0.4 * y / (1 + y)
            return vector(near, far, far - near, 1)
        case ["point", "size"]:
            return vector(x + 1, y, y + z + 1, w)
    return value


def derive(binding: str, settings: Settings) -> Array:
    """The value that a program reads from `binding`."""
    name = setting_name(binding)
    if found := _MATRIX.fullmatch(name):
        matrix = _matrix(found[1], settings)
        if found[2] in ("inverse", "invtrans"):
            matrix = np.linalg.pinv(matrix).astype(np.float64)
        if found[2] in ("transpose", "invtrans"):
            matrix = matrix.T
        return np.array(matrix[int(found[3])])
    words, index = _parse(name)
    material = "state.material.back" if "back" in words else "state.material"
    match words:
        case ["light", "half"]:
            towards_light = _unit(settings(f"state.light[{index}].position")[:3])
            return vector(*_unit(towards_light + vector(0, 0, 1)), 1)
        case ["lightprod", *_, color]:
            surface = settings(f"{material}.{color}")
            return vector(*(settings(f"state.light[{index}].{color}") * surface)[:3], surface[3])
        case ["lightmodel", *_, "scenecolor"]:
            ambient = settings("state.lightmodel.ambient") * settings(f"{material}.ambient")
            scene = ambient + settings(f"{material}.emission")
            return vector(*scene[:3], settings(f"{material}.diffuse")[3])
    return settings(name)


def upload(gl: GL, settings: Mapping[str, Array]) -> None:
    """Matrices come last, since OpenGL transforms positions and planes as they are set."""
    gl.glMatrixMode(gl.GL_MODELVIEW)
    gl.glLoadIdentity()
    gl.glDepthRange(0, 1)
    matrices = set()
    for name, value in settings.items():
        if found := _MATRIX.fullmatch(name):
            matrices.add(found[1])
        else:
            _upload_vector(gl, name, value.tolist())
    for name in matrices:
        _upload_matrix(gl, name, _matrix(name, settings.__getitem__))


def reset_matrices(gl: GL) -> None:
    for name in ("modelview", "projection", *(f"texture[{unit}]" for unit in range(8))):
        _upload_matrix(gl, name, np.eye(4))


def _upload_matrix(gl: GL, name: str, matrix: Array) -> None:
    match _parse(f"state.{name}"):
        case ["modelview"], 0:
            gl.glMatrixMode(gl.GL_MODELVIEW)
        case ["projection"], _:
            gl.glMatrixMode(gl.GL_PROJECTION)
        case ["texture"], unit:
            gl.glActiveTexture(gl.GL_TEXTURE0 + unit)
            gl.glMatrixMode(gl.GL_TEXTURE)
        case ["program"], index:
            gl.glMatrixMode(import_module("OpenGL.GL.ARB.vertex_program").GL_MATRIX0_ARB + index)
        case _:  # vertex blending's matrices, which keep their default in every draw
            return
    gl.glLoadMatrixf(np.ascontiguousarray(matrix.T, dtype=np.float32))


def _upload_vector(gl: GL, name: str, value: list[float]) -> None:
    def constant(word: str) -> int:
        return int(getattr(gl, f"GL_{word.upper()}"))

    def scalars(setter: Callable[[int, float], None], names: Iterable[str], start: int = 0) -> None:
        for word, lane in zip(names, value[start:], strict=False):
            setter(constant(word), lane)

    words, index = _parse(name)
    light = gl.GL_LIGHT0 + index
    match words:
        case ["material", *face, kind]:
            lanes = value[:1] if kind == "shininess" else value
            gl.glMaterialfv(gl.GL_BACK if face else gl.GL_FRONT, constant(kind), lanes)
        case ["light", "attenuation"]:
            terms = [f"{term}_attenuation" for term in ("constant", "linear", "quadratic")]
            scalars(lambda *setting: gl.glLightf(light, *setting), [*terms, "spot_exponent"])
        case ["light", "spot", "direction"]:
            gl.glLightfv(light, gl.GL_SPOT_DIRECTION, value[:3])
            gl.glLightf(light, gl.GL_SPOT_CUTOFF, float(np.degrees(np.arccos(value[3]))))
        case ["light", kind]:
            gl.glLightfv(light, constant(kind), value)
        case ["lightmodel", "ambient"]:
            gl.glLightModelfv(gl.GL_LIGHT_MODEL_AMBIENT, value)
        case ["texgen", space, axis]:
            gl.glActiveTexture(gl.GL_TEXTURE0 + index)
            gl.glTexGenfv(constant(axis), constant(f"{space}_plane"), value)
        case ["texenv", "color"]:
            gl.glActiveTexture(gl.GL_TEXTURE0 + index)
            gl.glTexEnvfv(gl.GL_TEXTURE_ENV, gl.GL_TEXTURE_ENV_COLOR, value)
        case ["fog", "color"]:
            gl.glFogfv(gl.GL_FOG_COLOR, value)
        case ["fog", "params"]:
            scalars(gl.glFogf, ["fog_density", "fog_start", "fog_end"])
        case ["clip", "plane"]:
            gl.glClipPlane(gl.GL_CLIP_PLANE0 + index, value)
        case ["point", "size"]:
            gl.glPointSize(value[0])
            limits = ["point_size_min", "point_size_max", "point_fade_threshold_size"]
            scalars(gl.glPointParameterf, limits, start=1)
        case ["point", "attenuation"]:
            gl.glPointParameterfv(gl.GL_POINT_DISTANCE_ATTENUATION, value[:3])
        case ["depth", "range"]:
            gl.glDepthRange(*value[:2])
        case _:
            raise AssertionError(f"{name} is not a setting")


def _matrix(name: str, settings: Settings) -> Array:
    if name == "mvp":
        return _matrix("projection", settings) @ _matrix("modelview", settings)
    return np.array([settings(f"state.matrix.{name}.row[{row}]") for row in range(4)])


def _unit(direction: Array) -> Array:
    return direction / (float(np.linalg.norm(direction)) or 1.0)


def _parse(name: str) -> tuple[list[str], int]:
    """The words after `state`, and the index among them."""
    index = re.search(r"\d+", name)
    return re.findall("[a-z]+", name)[1:], int(index[0]) if index else 0
