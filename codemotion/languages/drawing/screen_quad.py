"""The vertices with which a filter's host covers its target, and what each attribute holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

import numpy as np

from codemotion.ir.promises import OptionError
from codemotion.verify.conditions import Array


class Role(StrEnum):
    POSITION = "position"  # from -1 to 1
    COORDINATES = "coordinates"  # from 0 to 1
    ONE = "one"  # in every lane, as a white vertex colour is
    ZERO = "zero"


class Primitive(IntEnum):
    """With OpenGL's numbers."""

    TRIANGLES = 4
    STRIP = 5
    FAN = 6


@dataclass(frozen=True)
class ScreenQuad:
    roles: Mapping[str, Role] = field(default_factory=dict)  # by the shader's name for each
    # Where each vertex lands on the target. A lone triangle reaches beyond 0 to 1.
    corners: tuple[tuple[float, float], ...] = ((0, 0), (1, 0), (0, 1), (1, 1))
    primitive: Primitive = Primitive.STRIP
    uses_vertex_id: bool = False  # the shader places the vertices by their numbers alone

    def values(self, role: Role) -> Array:
        """Four lanes for each vertex."""
        corners = np.array(self.corners, np.float64)
        if role in (Role.ONE, Role.ZERO):
            return np.full((len(corners), 4), float(role is Role.ONE))
        xy = 2 * corners - 1 if role is Role.POSITION else corners
        return np.hstack([xy, np.tile([0, 1], (len(corners), 1))])

    def with_roles(self, stated: Mapping[str, str]) -> "ScreenQuad":
        """Raises `OptionError` for an unknown attribute or role."""
        for name, role in stated.items():
            if name not in self.roles:
                names = ", ".join(sorted(self.roles)) or "none"
                raise OptionError(
                    f"the vertex shader reads no attribute '{name}'; it reads {names}"
                )
            if role not in list(Role):
                raise OptionError(f"unknown role '{role}': choose from {', '.join(Role)}")
        return replace(self, roles={**self.roles, **{n: Role(role) for n, role in stated.items()}})
