"""Bright parts of a picture glow: python examples/bloom.py INPUT.png OUTPUT.png"""

import sys

import numpy as np
from PIL import Image

from codemotion.passes import PassGraph, RenderPass, optimize_graph, render, time_graphs

HEAD = "uniform sampler2D image, glow; uniform vec2 imageSize, axis; varying vec2 uv;\n"
HEAD += "#define AT(n) texture2D(image, uv + n * axis / imageSize)\nvoid main() { gl_FragColor = "
BRIGHT = HEAD + "max(texture2D(image, uv) - 0.6, 0.0); }"
COPY = HEAD + "texture2D(image, uv); }"
BLUR = HEAD + "0.3 * AT(0.0) + 0.24 * (AT(-1.5) + AT(1.5)) + 0.11 * (AT(-3.5) + AT(3.5)); }"
COMBINE = HEAD + "texture2D(image, uv) + vec4(2.0 * texture2D(glow, uv).rgb, 0.0); }"

threshold = RenderPass(BRIGHT, name="threshold", format="half")
downsample = RenderPass(COPY, name="downsample", format="half", size=0.5)
across = RenderPass(BLUR, name="across", format="half", uniforms={"axis": (1, 0)})
down = RenderPass(BLUR, name="down", format="half", uniforms={"axis": (0, 1)})
combine = RenderPass(COMBINE, name="combine", samplers={"image": "input", "glow": "down"})
bloom = PassGraph([threshold, downsample, across, down, combine])

if __name__ == "__main__":
    picture = np.asarray(Image.open(sys.argv[1]).convert("RGBA"))
    optimized = optimize_graph(bloom).graph
    Image.fromarray(render(optimized, picture)).save(sys.argv[2])
    for name, timing in time_graphs([bloom, optimized], picture)[1].passes.items():
        print(f"{name}: {1000 * timing.seconds:.2f} ms, {timing.ratio:.2f} of its time before")
