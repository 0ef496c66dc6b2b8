"""The kinds of texture that a lookup can read."""

from codemotion.source.enums import KeyEnum


class TextureTarget(KeyEnum):
    """Each kind of texture: its spelling, and the lanes that locate a texel."""

    TEXTURE_1D = ("1D", (0,))
    TEXTURE_2D = ("2D", (0, 1))
    TEXTURE_3D = ("3D", (0, 1, 2))
    CUBE = ("CUBE", (0, 1, 2))
    RECT = ("RECT", (0, 1))
    SHADOW_1D = ("SHADOW1D", (0,))
    SHADOW_2D = ("SHADOW2D", (0, 1))
    SHADOW_RECT = ("SHADOWRECT", (0, 1))

    def __init__(self, spelling: str, coordinates: tuple[int, ...]) -> None:
        self.spelling = spelling
        self.coordinates = coordinates
        self.is_shadow = spelling.startswith("SHADOW")  # compares with the z lane
