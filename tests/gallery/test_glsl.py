"""The GLSL filters compute what SciPy does, before and after, and gain on a real compiler."""

from functools import partial

import numpy as np
import pytest
from scipy import ndimage

from bench import glsl_gallery
from bench.harness.contract import check_with_glslang
from bench.native import compile_all
from codemotion.native import UnavailableError
from tests.support import glslang
from tests.support.driver import unavailable
from tests.support.gallery_references import CROSS, IMAGE, SIDE, TEXEL
from tests.support.glsl_gallery_host import run_pass

# The last bit of a coordinate is 2e-5 of a texel, and neighbouring texels differ by up to 1.
TOLERANCE = 1e-4
PLANE = {"axes": (0, 1), "mode": "nearest"}


def blur_loop(draw):
    expected = ndimage.gaussian_filter1d(IMAGE, 1.5, 1, mode="nearest", radius=3)
    return draw(direction=(TEXEL, 0)), expected


def gaussian_sigma(draw):
    expected = ndimage.gaussian_filter1d(IMAGE, 1.7, 0, mode="nearest", radius=4)
    return draw(direction=(0, TEXEL), sigma=1.7), expected


def sobel_helper(draw):
    def strength(plane):
        return sum(abs(ndimage.sobel(plane, axis, mode="nearest")) for axis in (0, 1))

    return draw(texel=(TEXEL, TEXEL)), np.dstack([strength(IMAGE[..., n]) for n in range(4)])


def sharpen_macro(draw):
    return draw(texel=(TEXEL, TEXEL), amount=0.6), IMAGE - 0.6 * ndimage.laplace(IMAGE, **PLANE)


def rotate(draw):
    expected = ndimage.rotate(IMAGE, 25, reshape=False, order=1, mode="nearest")
    return draw(angle=np.radians(25), linear=True), expected


def cross_packed(draw):
    footprint = CROSS + np.diag([0, 1, 0])
    return draw(texel=(TEXEL, TEXEL)), ndimage.maximum_filter(IMAGE, footprint=footprint, **PLANE)


def ghosting(draw, bleed=None):
    """Without PARAMETER_UNIFORM, the file's own default holds."""
    host = {"MVPMatrix": tuple(np.eye(4).flat), "TextureSize": (SIDE, SIDE)}
    drawn = draw(**host, **({"BLEED": bleed} if bleed else {}))
    side = bleed or 0.25
    return drawn, ndimage.correlate1d(IMAGE, [side, 1 - 2 * side, side], 1, mode="nearest")


FILTERS = {
    each.__name__: each
    for each in (blur_loop, gaussian_sigma, sobel_helper, sharpen_macro, rotate, cross_packed)
}


def check(driver, texts, reference):
    drawn, expected = reference(partial(run_pass, driver, texts, IMAGE))
    np.testing.assert_allclose(drawn, expected, rtol=0, atol=TOLERANCE)


def test_every_filter_has_a_reference():
    assert sorted([*FILTERS, "ghosting"]) == glsl_gallery.NAMES


@pytest.mark.parametrize("name", FILTERS)
def test_as_written(driver, name):
    check(driver, glsl_gallery.texts(name), FILTERS[name])


@pytest.mark.parametrize("target", [None, "gles2", "r500", "llvmpipe"])
@pytest.mark.parametrize("name", FILTERS)
def test_as_rewritten(driver, name, target):
    result = glsl_gallery.optimized(name, target)
    assert not result.warnings
    assert not result.todo
    check(driver, (result.vertex, result.fragment), FILTERS[name])


@pytest.mark.parametrize("name", glsl_gallery.CONTROLS)
def test_control(driver, name):
    check(driver, glsl_gallery.texts(f"controls/{name}"), FILTERS[name])


@pytest.mark.parametrize("bleed", [None, 0.4])
@pytest.mark.parametrize("version", ["110", "130", "300 es"])
@pytest.mark.parametrize("find", [glsl_gallery.texts, glsl_gallery.rewritten])
def test_the_single_file_in_each_way_that_a_host_compiles_it(driver, find, version, bleed):
    macros = "#define PARAMETER_UNIFORM\n" * bool(bleed)
    texts = [
        f"#version {version}\n#define {stage}\n{macros}{text}"
        for stage, text in zip(("VERTEX", "FRAGMENT"), find("ghosting"), strict=True)
    ]
    check(driver, texts, partial(ghosting, bleed=bleed))


@pytest.mark.parametrize("name", [name for name in glsl_gallery.NAMES if name != "cross_packed"])
def test_work_moves_and_glslang_accepts_it(name):
    result = glsl_gallery.optimized(name)
    assert result.gain_from_motion > 0
    glslang.require()
    check_with_glslang(result)


def test_the_authors_packing_is_undone_for_sgx():
    result = glsl_gallery.optimized("cross_packed", "sgx")
    assert (result.before.dependent_reads, result.after.dependent_reads) == (2, 0)
    glslang.require()
    check_with_glslang(result)


@pytest.mark.parametrize("target", [None, "r500"])
def test_each_idiom_gains_as_the_r500_compiler_counts(target):
    versions = (glsl_gallery.texts, partial(glsl_gallery.rewritten, target=target))
    pairs = [version(name) for name in glsl_gallery.IDIOMS for version in versions]
    try:
        counts = compile_all(pairs, "r500")
    except UnavailableError as error:
        unavailable(str(error))
    for name, before, after in zip(glsl_gallery.IDIOMS, counts[::2], counts[1::2], strict=True):
        assert after.fragment["lookups"] == before.fragment["lookups"], name
        assert 0 < after.cost < before.cost, name
