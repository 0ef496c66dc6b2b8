"""Users' own shaders as passes."""

import re

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from codemotion import ShaderError
from codemotion.pipeline import PipelineError, filters, shader_pair, stencil
from tests.support.pipeline import noise

# Each gives gain times the right-hand neighbour in the first input, plus the second input.
ARB = """!!ARBfp1.0
TEMP a, b;
MAD a, program.local[0], {1, 0, 0, 0}, fragment.texcoord[0];
TEX a, a, texture[0], 2D;
TEX b, fragment.texcoord[1], texture[1], 2D;
MAD result.color, a, program.env[2], b;
END
"""
FRAGMENT = """
uniform sampler2D first, second;
uniform vec2 texel;
uniform float gain;
varying vec2 uv;
void main() {
    gl_FragColor = gain * texture2D(first, uv + vec2(texel.x, 0.0)) + texture2D(second, uv);
}
"""
BUILT_IN = "varying vec2 uv; void main() { gl_Position = ftransform(); uv = gl_MultiTexCoord0.xy; }"
NAMED = """
attribute vec2 aTexCoord;
attribute vec4 aPosition;
uniform mat4 transform;
varying vec2 uv;
void main() { gl_Position = transform * aPosition; uv = aTexCoord; }
"""
GLSL_OPTIONS = {"parameters": {"gain": 2}, "texel_size": "texel"}
PAIRS = {
    "arb": (None, ARB, {"parameters": {"program.env[2]": 2}, "texel_size": "program.local[0]"}),
    "built-in attributes": (BUILT_IN, FRAGMENT, GLSL_OPTIONS),
    "named attributes": (NAMED, FRAGMENT, GLSL_OPTIONS),
    "ES": (NAMED, "precision highp float;" + FRAGMENT, GLSL_OPTIONS),
}
INVERT = """!!ARBfp1.0
TEMP a;
TEX a, fragment.texcoord[0], texture[0], 2D;
SUB result.color, 1, a;
END
"""


@pytest.mark.parametrize("name", PAIRS)
def test_a_pair_is_a_pass_like_any_other(gl, name):
    vertex, fragment, options = PAIRS[name]
    chain = shader_pair(vertex, fragment, halo=(0, 1), **options) | filters.jacobi()
    a, b = noise(30, 41), noise(30, 41, seed=1)
    whole = gl.run(chain, a, b, boundary="wrap")
    expected = gl.run(filters.jacobi(), 2 * np.roll(a, -1, 1) + b, boundary="wrap")
    assert_allclose(whole, expected, atol=1e-6)
    assert_array_equal(gl.run(chain, a, b, boundary="wrap", memory=20_000), whole)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_pair_sees_integers_as_fractions(gl, dtype):
    image = np.arange(256, dtype=dtype).reshape(16, 16)
    assert_array_equal(gl.run(shader_pair(None, INVERT), image), ~image, strict=True)


def test_faults_are_named(gl, reference):
    image = noise(30, 30)
    with pytest.raises(ShaderError, match="4:1"):
        shader_pair(None, INVERT.replace("SUB", "SUBTRACT"))
    with pytest.raises(PipelineError, match="no parameter 'gian'; they have gain, texel"):
        shader_pair(BUILT_IN, FRAGMENT, parameters={"gian": 2})
    with pytest.raises(PipelineError, match="reads the parameter 'gain'"):
        gl.run(shader_pair(BUILT_IN, FRAGMENT, texel_size="texel"), image, image)
    with pytest.raises(PipelineError, match="as RECT"):
        gl.run(shader_pair(None, INVERT.replace("2D", "RECT")), image)
    with pytest.raises(PipelineError, match="only if it states its halo"):
        gl.run(shader_pair(None, INVERT), image, memory=5000)
    with pytest.raises(PipelineError, match="needs OpenGL"):
        reference.run(shader_pair(None, INVERT), image)
    assert_array_equal(gl.run(shader_pair(None, INVERT), image), 1 - image)


def test_parameters_are_the_declared_uniforms_and_their_parts():
    fragment = """
    struct Layer { sampler2D image; float gain; };
    uniform Layer layer;
    uniform sampler2D second, first;
    uniform float unused[2];
    varying vec2 uv;
    void main() { gl_FragColor = texture2D(first, uv); }
    """
    assert shader_pair(BUILT_IN, fragment).passes[0].samplers == ("second", "first")
    known = "layer, layer.gain, layer.image, unused, unused[0], unused[1]"
    with pytest.raises(PipelineError, match=f"they have {re.escape(known)}$"):
        shader_pair(BUILT_IN, fragment, parameters={"uv": 0})
    for declaration in ("samplerCube other", "sampler2D other[2]"):
        with pytest.raises(PipelineError, match="'other' must be a sampler2D"):
            shader_pair(BUILT_IN, f"uniform {declaration};{fragment}")


def test_a_cached_pair_keeps_the_sign_of_a_zero(gl):
    fragment = "uniform float k; void main() { gl_FragColor = vec4(1.0 / k); }"
    for zero, expected in ((0.0, np.inf), (-0.0, -np.inf)):
        pair = shader_pair(BUILT_IN, fragment, parameters={"k": zero})
        assert_array_equal(gl.run(pair, noise(2, 2)), expected)


def with_colour(expression, **options):
    vertex = "#version 130\nin vec4 p; in vec2 s; out vec2 uv; void main() { gl_Position=p; uv=s; }"
    head = "#version 130\nuniform sampler2D t; in vec2 uv; out vec4 o;"
    return shader_pair(vertex, f"{head} void main() {{ o = {expression}; }}", **options)


@pytest.mark.parametrize(
    ("colour", "message"),
    [
        ("texture(t, uv) + 0.01 * textureOffset(t, uv, ivec2(0, -2))", "beyond its halo"),
        ("uv.y > 0.98 ? vec4(0) : texture(t, uv)", "the pixel's place"),
        ("uv.x < 0.01 ? vec4(0) : texture(t, uv)", "the pixel's place"),
        ("texture(t, fract(uv + vec2(0, 1) / vec2(textureSize(t, 0))))", "beyond its halo"),
        ("texture(t, uv) * uv.y", "the pixel's place"),
        ("texture(t, uv) * float(textureSize(t, 0).x)", "texture's size"),
        ("texture(t, uv) * step(100.0, gl_FragCoord.y)", "computes with gl_FragCoord"),
    ],
)
def test_a_halo_that_is_not_kept_is_refused_in_tiles(gl, colour, message):
    pair, image = with_colour(colour, halo=1), noise(150, 130)
    assert_array_equal(gl.run(pair, image), gl.run(with_colour(colour), image))
    with pytest.raises(PipelineError, match=message):
        gl.run(pair, image, memory="50KiB")
    with pytest.raises(PipelineError, match=message):
        gl.run(pair, da.from_array(image, 50))


@pytest.mark.parametrize(
    ("colour", "boundary"),
    [
        ("uv.y * float(textureSize(t, 0).y) < 1.0 ? vec4(0) : texture(t, uv)", "nearest"),
        ("texture(t, fract(uv + vec2(0, 1) / vec2(textureSize(t, 0))))", "wrap"),
    ],
)
def test_a_shader_may_treat_the_edge_itself_within_its_halo(gl, colour, boundary):
    pair, image = with_colour(colour, halo=1), noise(150, 130)
    tiled = gl.run(pair, image, boundary=boundary, memory="50KiB")
    assert_array_equal(tiled, gl.run(pair, image, boundary=boundary))


def test_the_window_position_may_place_lookups_in_tiles(gl):
    pair, image = with_colour("texelFetch(t, ivec2(gl_FragCoord.xy), 0)", halo=0), noise(90, 70)
    assert_array_equal(gl.run(pair, image, memory="20KiB"), image)
    text = "!!ARBfp1.0\nSGE result.color, fragment.position.y, 80;\nEND\n"
    with pytest.raises(PipelineError, match=r"fragment\.position"):
        gl.run(shader_pair(None, text, halo=0), image, memory="20KiB")


def test_further_inputs_may_be_integers(gl):
    vertex, fragment, options = PAIRS["arb"]
    pair, a = shader_pair(vertex, fragment, halo=1, **options), noise(30, 41)
    mask = np.random.default_rng(0).integers(0, 256, a.shape, np.uint8)
    chain = pair | stencil(lambda u, mask: u + mask)
    whole = gl.run(chain, a, mask, boundary="wrap")
    assert_allclose(whole, 2 * np.roll(a, -1, 1) + mask / 255 + mask, atol=1e-4)
    assert_array_equal(gl.run(chain, a, mask, boundary="wrap", memory=20_000), whole)
    with pytest.raises(PipelineError, match="mirror"):
        gl.run(pair, a, a, boundary="mirror")
