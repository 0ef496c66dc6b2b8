"""The gallery's GLSL filters."""

from functools import cache

import codemotion
from bench.gallery import SHADERS

FOLDER = SHADERS / "glsl"
NAMES = sorted(path.stem for path in FOLDER.iterdir() if path.suffix in (".frag", ".glsl"))
CONTROLS = sorted(path.stem for path in (FOLDER / "controls").glob("*.frag"))
# A loop, a helper function, a macro, and a rotation by a uniform angle.
IDIOMS = ("blur_loop", "sobel_helper", "sharpen_macro", "rotate")


def texts(name):
    """The vertex text and the fragment text. A control is `controls/NAME`."""
    suffixes = (".glsl", ".glsl") if (FOLDER / f"{name}.glsl").exists() else (".vert", ".frag")
    return tuple((FOLDER / f"{name}{suffix}").read_text() for suffix in suffixes)


@cache
def optimized(name, target=None):
    return codemotion.optimize(*texts(name), target=target)


def rewritten(name, target=None):
    result = optimized(name, target)
    return result.vertex, result.fragment
