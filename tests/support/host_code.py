"""Small shaders to put into host code, and ways to judge what becomes of them."""

import json
from pathlib import Path

from tests.support.small_project import make, optimize, run

VERTEX = """\
attribute vec2 corner;
varying vec2 place;

void main() {
  place = corner * 0.5 + 0.5;
  gl_Position = vec4(corner, 0.0, 1.0);
}"""
FRAGMENT = """\
#ifdef GL_ES
precision highp float;
#endif
uniform sampler2D picture;
uniform vec2 texel;
varying vec2 place;

void main() {
  // The "left" tap isn't 100% \\ needed: {$0}
  vec2 left = place - texel * 1.5;
  vec2 right = place + texel * 1.5;
  gl_FragColor = texture2D(picture, left) + texture2D(picture, right);
}"""
# For literals with no newlines.
FLAT_FRAGMENT = "\n".join(
    line for line in FRAGMENT.split("\n") if not line.lstrip().startswith(("#", "//"))
)


def report(*arguments):
    return json.loads(optimize("--embedded", "--format=json", *arguments or ["."]).stdout)


def partners(*arguments):
    """The vertex shader of each fragment shader, by their labels."""
    found = {}
    for pair in report(*arguments)["pairs"]:
        found.setdefault(pair["fragment"], []).append(pair["vertex"])
    return found


def assert_same_picture(before, after, suffixes=(".vert", ".frag")):
    """Two pairs of texts, drawn by the driver."""
    names = [f"judged/{age}{suffix}" for age in ("old", "new") for suffix in suffixes]
    make(dict(zip(names, (*before, *after), strict=True)))
    run("verify", "--driver", *names)
    for name in names:
        Path(name).unlink()
