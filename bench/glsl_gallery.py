"""The gallery's GLSL filters."""

from functools import cache

import codemotion
from bench.gallery import SHADERS, programs
from codemotion.languages.glsl.reading import builds
from codemotion.languages.glsl.reading.text_for_driver import driver_text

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


def for_compiler(vertex, fragment):
    """The texts as a host would hand them over, in the pair's most general build."""
    pair = programs(vertex, fragment)
    return tuple(map(driver_text, pair, builds(*pair)[0]))
