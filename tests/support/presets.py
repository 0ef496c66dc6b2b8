"""Small shaders and presets in RetroArch's style."""

from pathlib import Path

from click.testing import CliRunner

from codemotion.cli import main


def shader(color, head="", coordinate="TexCoord.xy", position="MVPMatrix * VertexCoord"):
    return f"""{head}
#if defined(VERTEX)
attribute vec4 VertexCoord, TexCoord;
uniform mat4 MVPMatrix;
varying vec2 uv;
void main() {{
    gl_Position = {position};
    uv = {coordinate};
}}
#elif defined(FRAGMENT)
uniform sampler2D Texture, OrigTexture;
uniform vec2 TextureSize, InputSize, OutputSize;
#ifdef PARAMETER_UNIFORM
uniform float GAIN;
#else
#define GAIN 1.0
#endif
varying vec2 uv;
void main() {{
    vec2 texel = 1.0 / TextureSize;
    gl_FragColor = {color};
}}
#endif
"""


def blur(sampler="Texture", **options):
    weights = {-2: 0.1, -1: 0.2, 0: 0.3, 1: 0.25, 2: 0.1, 3: 0.05}
    taps = (
        f"{w} * texture2D({sampler}, uv + vec2({n}.0 * texel.x, 0.0))" for n, w in weights.items()
    )
    return shader(" + ".join(taps), **options)


COPY = shader("texture2D(Texture, uv)")
DIVIDED = shader(
    "texture2D(Texture, uv) * 0.25 * (0.1 + uv.x / GAIN + uv.y * GAIN * GAIN)",
    head='#pragma parameter GAIN "Gain" 1.0 0.5 2.0 0.1',
)
ON_CENTRES = "filter_linear0 = true\nscale_type0 = source\nscale0 = 1.0\n"


def preset(*shaders, keys=""):
    lines = (f"shader{number} = {path}\n" for number, path in enumerate(shaders))
    return f"shaders = {len(shaders)}\n{''.join(lines)}{keys}"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)
