"""Small GLSL pairs around a given body, for tests of the optimizer."""

import codemotion
from bench.harness.contract import check_picture, check_text

VERTEX = """attribute vec4 position;
attribute vec2 coordinate;
varying vec2 uv;

void main()
{
    gl_Position = position;
    uv = coordinate;
}
"""
HEADER = """uniform sampler2D image;
uniform vec2 texel;
uniform float amount;
varying vec2 uv;
"""


def fragment(body, before=""):
    return f"{HEADER}{before}\nvoid main()\n{{\n    {body}\n}}\n"


def in_version(text, version):
    """The same shader for a version that has `in` and `out`."""
    is_vertex = "gl_Position" in text
    text = text.replace("attribute", "in").replace("varying", "out" if is_vertex else "in")
    text = text.replace("texture2D", "texture").replace("gl_FragColor", "color")
    precision = "precision highp float;\n" * (version.endswith("es") and not is_vertex)
    return f"#version {version}\n{precision}{'' if is_vertex else 'out vec4 color;'}\n{text}"


def rewritten(driver, vertex, fragment, **options):
    """Optimizes a pair, and holds the result to the contract and to the driver."""
    result = codemotion.optimize(vertex, fragment, **options)
    assert not result.warnings
    check_text(vertex, fragment, result, **options)
    assert not result.changed or check_picture(driver, result)
    return result


def reasons(result):
    return {step.text: str(step.reason) for step in result.reasons}
