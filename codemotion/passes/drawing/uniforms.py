"""The active uniforms of a linked program, and setting them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from codemotion.languages.drawing.drawable import GL

SAMPLER = "sampler2D"
_SCALARS = {
    "FLOAT": ("float", "", "f"),
    "INT": ("int", "i", "i"),
    "BOOL": ("bool", "b", "i"),
    "UNSIGNED_INT": ("uint", "u", "ui"),
}
_DTYPES = {"f": np.float32, "i": np.int32, "ui": np.uint32}


class UniformKind(NamedTuple):
    name: str  # in GLSL; empty for one that cannot be set here
    numbers: int = 1
    shape: str = "1"  # with `letters`, it names the setter: glUniform<shape><letters>v
    letters: str = "i"


class ActiveUniform(NamedTuple):
    location: int
    kind: UniformKind
    length: int  # 1 unless it is an array

    @property
    def numbers(self) -> int:
        return self.kind.numbers * self.length

    def set(self, gl: GL, numbers: Sequence[float]) -> None:
        """In the current program."""
        _, _, shape, letters = self.kind
        data = np.array(numbers, np.float64)
        data = (data != 0 if self.kind.name[0] == "b" else data).astype(_DTYPES[letters])
        transposed = [False] * shape.startswith("Matrix")
        getattr(gl, f"glUniform{shape}{letters}v")(self.location, self.length, *transposed, data)


def active_uniforms(gl: GL, program: int) -> dict[str, ActiveUniform]:
    kinds, found = _kinds(gl), {}
    for index in range(gl.glGetProgramiv(program, gl.GL_ACTIVE_UNIFORMS)):
        spelled, length, kind = gl.glGetActiveUniform(program, index)
        name = bytes(spelled).rstrip(b"\0").decode().removesuffix("[0]")
        if not name.startswith("gl_"):
            location = gl.glGetUniformLocation(program, name)  # a block's members have none
            known = kinds.get(int(kind)) if location >= 0 else None
            found[name] = ActiveUniform(location, known or UniformKind(""), int(length))
    return found


def _kinds(gl: GL) -> dict[int, UniformKind]:
    kinds = {"SAMPLER_2D": UniformKind(SAMPLER)}
    for base, (scalar, prefix, letters) in _SCALARS.items():
        kinds[base] = UniformKind(scalar, 1, "1", letters)
        for n in (2, 3, 4):
            kinds[f"{base}_VEC{n}"] = UniformKind(f"{prefix}vec{n}", n, str(n), letters)
    for columns, rows in ((c, r) for c in (2, 3, 4) for r in (2, 3, 4)):
        shape = f"{columns}x{rows}" if columns != rows else str(rows)
        kinds[f"FLOAT_MAT{shape}"] = UniformKind(
            f"mat{shape}", columns * rows, f"Matrix{shape}", "f"
        )
    return {int(getattr(gl, f"GL_{name}")): kind for name, kind in kinds.items()}
