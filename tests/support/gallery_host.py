"""A GPGPU host for the gallery: arrays in, one full-screen pass on the driver, an array out."""

import numpy as np

from bench.gallery import programs
from codemotion.gl import Pair
from codemotion.gl.canvas import Canvas
from codemotion.gl.scene import screen_scene
from codemotion.source import Stage
from codemotion.verify.conditions import Conditions, Parameter


def run_pass(
    driver, texts, todo, textures, *, size=256, scale=1, fragment=(), vertex=(), linear=False
):
    """Draws `size` pixels a side with a texture coordinate that advances `scale` texels a pixel.

    `fragment` and `vertex` are each stage's local parameters. Of a rewrite, this host knows only
    the texts and the to-do list, as a user's does.
    """
    pair = Pair(*programs(*texts))
    values = {
        Parameter(stage, f"program.local[{slot}]"): (*lanes, 0, 0, 0)[:4]
        for stage, bank in ((Stage.FRAGMENT, fragment), (Stage.VERTEX, vertex))
        for slot, lanes in enumerate(bank)
    }
    inputs = {"vertex:" * (key.stage is Stage.VERTEX) + key.name: v for key, v in values.items()}
    values |= {Parameter(t.stage, t.parameter): t.compute(inputs) for t in todo if t.compute}
    unset = {p for p in pair.interface.parameters if p.stage} - values.keys()
    assert not unset, "the program reads parameters that nobody told the host to set"
    reach, whole = (size * scale, size * scale), (size, size)
    scene = screen_scene([pair.interface], Conditions(values), 0, pixels=reach, texels=whole)
    with driver.job() as (context, cleanup):
        canvas = Canvas(context, cleanup, size, targets=1, depth=True)
        for sampler in pair.interface.samplers:
            _bind(context.gl, cleanup, sampler, textures[sampler.unit], linear)
        return canvas.draw(cleanup.enter_context(pair.load(context.gl)), scene)[..., :4]


def _bind(gl, cleanup, sampler, texels, linear):
    target = getattr(gl, sampler.target.gl_name)
    handle = int(gl.glGenTextures(1))
    cleanup.callback(gl.glDeleteTextures, [handle])
    gl.glActiveTexture(gl.GL_TEXTURE0 + sampler.unit)
    gl.glBindTexture(target, handle)
    height, width, _ = texels.shape
    data = texels.astype(np.float32).tobytes()
    gl.glTexImage2D(target, 0, gl.GL_RGBA32F, width, height, 0, gl.GL_RGBA, gl.GL_FLOAT, data)
    for axis in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
        gl.glTexParameteri(target, axis, gl.GL_CLAMP_TO_EDGE)
    for which in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
        gl.glTexParameteri(target, which, gl.GL_LINEAR if linear else gl.GL_NEAREST)
