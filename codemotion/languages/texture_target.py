"""The kinds of texture that a lookup can read."""

from codemotion.source.enums import KeyEnum


class TextureTarget(KeyEnum):
    """Its spelling in assembly, the lanes that locate a texel, GLSL's type and OpenGL's target."""

    TEXTURE_1D = ("1D", (0,), "sampler1D", "GL_TEXTURE_1D")
    TEXTURE_2D = ("2D", (0, 1), "sampler2D", "GL_TEXTURE_2D")
    TEXTURE_3D = ("3D", (0, 1, 2), "sampler3D", "GL_TEXTURE_3D")
    CUBE = ("CUBE", (0, 1, 2), "samplerCube", "GL_TEXTURE_CUBE_MAP")
    RECT = ("RECT", (0, 1), "sampler2DRect", "GL_TEXTURE_RECTANGLE")
    SHADOW_1D = ("SHADOW1D", (0,), "sampler1DShadow", "GL_TEXTURE_1D")
    SHADOW_2D = ("SHADOW2D", (0, 1), "sampler2DShadow", "GL_TEXTURE_2D")
    SHADOW_RECT = ("SHADOWRECT", (0, 1), "sampler2DRectShadow", "GL_TEXTURE_RECTANGLE")

    def __init__(self, spelling: str, coordinates: tuple[int, ...], glsl: str, gl: str) -> None:
        self.spelling, self.glsl_type, self.gl_name = spelling, glsl, gl
        self.coordinates = coordinates
        self.is_shadow = spelling.startswith("SHADOW")  # compares with the z lane
        self.is_rectangle = spelling.endswith("RECT")  # addressed in texels, and has no mipmaps
