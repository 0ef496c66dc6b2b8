"""`verify` calls no gallery mutant the same that an outside check shows to differ."""

import pytest

from bench import mutation
from bench.corpus import subjects
from tests.support import glslang

NAMES = ("gaussian7", "sobel", "nv/gaussian7", "d3d9/gaussian7", "glsl/rotate", "glsl/blur_loop")


@pytest.mark.parametrize("name", NAMES)
def test_no_mutant_that_differs_is_called_the_same(driver, name):
    glslang.require()
    (subject,) = (each for each in subjects.gallery_subjects() if each.name == f"gallery/{name}")
    differing = [each for each in mutation.outcomes(driver, subject, range(10)) if each.witness]
    assert len(differing) >= 2
    for each in differing:
        assert each.answer in ("different", "inconclusive"), (each.mutant.change, each.message)
    assert subject.language != "glsl" or any(each.witness.is_rare for each in differing)
