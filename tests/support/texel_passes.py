"""Presets for motion between passes, and the driver's verdict on what becomes of them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from codemotion.optimize.options import make_options
from codemotion.passes import preset_files, read_preset, render
from codemotion.passes.restructuring import Restructuring, restructure
from tests.support.presets import preset, write

NEAREST = "filter_linear0 = false\n"
CENTRE = "(floor(uv * TextureSize) + 0.5) * texel"
_RANDOM = np.random.default_rng(3)
# Few colours, so that neighbours are often equal. The darkest is where 8 bits fail.
PICTURE = np.array([(250, 240, 20), (9, 5, 2), (60, 130, 200)], np.uint8)[
    _RANDOM.integers(0, 3, (13, 21))
]


def shader(body, head="", coordinate="TexCoord.xy", declarations="uniform sampler2D Texture;"):
    return f"""{head}
#if defined(VERTEX)
attribute vec4 VertexCoord, TexCoord;
uniform mat4 MVPMatrix;
varying vec2 uv;
void main() {{
    gl_Position = MVPMatrix * VertexCoord;
    uv = {coordinate};
}}
#elif defined(FRAGMENT)
#ifdef GL_ES
precision mediump float;
#endif
uniform vec2 TextureSize, InputSize, OutputSize;
varying vec2 uv;
{declarations}
void main() {{
    vec2 texel = 1.0 / TextureSize;
    {body}
}}
#endif
"""


def curved(curve="pow(c, vec3(2.2))", at="uv", sampler="Texture", then="", **options):
    """Six taps with weights that vary by pixel. The outer ones reach past the picture."""
    options.setdefault("declarations", f"uniform sampler2D {sampler};")
    options["declarations"] += f"""
vec3 fetch(vec2 at) {{
    vec3 c = texture2D({sampler}, at).rgb;
    vec3 light = {curve};
    return light;
}}"""
    body = f"""vec2 at = {at};
    vec3 sum = vec3(0.0);
    for (float i = -3.0; i < 3.0; i += 1.0)
        sum += fetch(at + vec2(i, i) * texel) * (0.1 + 0.06 * fract(uv.x / texel.x + i * 0.3));
    {then}
    gl_FragColor = vec4(sqrt(sum), 1.0);"""
    return shader(body, **options)


def scaler(at="uv", result="mix(E, B, blend)", **options):
    """Edge tests of thirteen texels: four truth values, and a count from 0 to 4."""
    options["declarations"] = options.get("declarations", "uniform sampler2D Texture;") + (
        "\nbool alike(vec3 a, vec3 b) { return length(sin(a) - sin(b)) < 0.1; }"
    )
    taps = dict(zip("ABCDEFGHI", [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)], strict=True))
    taps |= {"L": (-2, 0), "R": (2, 0), "U": (0, -2), "V": (0, 2)}
    reads = "\n    ".join(
        f"vec3 {name} = texture2D(Texture, {at} + vec2({x}.0, {y}.0) * texel).rgb;"
        for name, (x, y) in taps.items()
    )
    body = f"""{reads}
    bvec4 corners = bvec4(alike(B, D) && !alike(A, E), alike(B, F) && !alike(C, E),
                          alike(H, D) && !alike(G, E), alike(H, F) && !alike(I, E));
    int run = int(alike(L, E)) + int(alike(R, E)) + int(alike(U, E)) + int(alike(V, E));
    vec2 f = fract(uv * TextureSize);
    bvec2 row = f.y < 0.5 ? corners.xy : corners.zw;
    bool cut = f.x < 0.5 ? row.x : row.y;
    float blend = float(cut) * 0.5 + float(run) * 0.1 * f.x;
    gl_FragColor = vec4({result}, 1.0);"""
    return shader(body, **options)


class Outcome:
    """Writes a preset, adds passes, and reads the result back from the files that it would have."""

    def __init__(self, *shaders, keys=NEAREST, max_error=1.0, macros=(), **options):
        names = [f"s{number}.glsl" for number in range(len(shaders))]
        write({"p.glslp": preset(*names, keys=keys), **dict(zip(names, shaders, strict=True))})
        original = read_preset("p.glslp")
        steps = Restructuring(add_passes=True, max_error=max_error)
        settings = replace(make_options(host="retroarch", **options), open_macros=frozenset(macros))
        graph, _, self.changes, self.refusals = restructure(original.graph, steps, settings)
        for path, data in preset_files(original, graph, lambda path: "out" / path).items():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        self.original, self.graph = original.graph, read_preset(Path("out/p.glslp")).graph
        self.texts = [each.fragment.text for each in self.graph.passes]
        self.formats = [each.format[0] for each in self.graph.passes]

    def error(self, driver, scale=6, **values):
        """In levels, on another picture and at another scale than the product's own check."""
        size = PICTURE.shape[1] * scale, PICTURE.shape[0] * scale
        first, second = (
            render(each.with_values(values), PICTURE, size=size, frames=3, driver=driver)
            for each in (self.original, self.graph)
        )
        assert first[..., :3].std() > 5
        return abs(first.astype(int) - second)[..., :3].max()
