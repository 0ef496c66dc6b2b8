"""Small GLSL ES 1.00 pairs for the chips' targets."""

VERTEX = """#version 100
attribute vec4 position;
attribute vec2 coordinate;
varying vec2 uv;
void main() {
    gl_Position = position;
    uv = coordinate;
}
"""


def fragment(body):
    return f"""#version 100
precision highp float;
uniform sampler2D image;
uniform vec2 texel;
uniform float knob;
varying vec2 uv;
void main() {{
    vec4 color = texture2D(image, uv);
{body}
    gl_FragColor = color;
}}
"""


def taps(offsets):
    return "\n".join(f"    color += texture2D(image, uv + {at}) * 0.{n}1;" for n, at in offsets)


BLUR = fragment(taps((n, f"vec2({n}.0, 0.5) * texel") for n in range(1, 7)))
LITERAL_BLUR = fragment(taps((n, f"vec2(0.0{n}, 0.00{n + 1})") for n in range(1, 7)))
WAVE = fragment("    color *= cos(knob * 3.0) * sin(knob);")
