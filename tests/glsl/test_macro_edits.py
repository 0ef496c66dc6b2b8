"""A macro that reads a tap keeps its name where it can, and its comment stays true."""

import pytest

import codemotion
from tests.glsl.test_review import moved
from tests.support.glsl_pairs import VERTEX, fragment

TAP = "#define TAP(k) texture2D(image, uv + texel * k)"
THREE_TAPS = "gl_FragColor = TAP(-1.0) + TAP(0.0) + TAP(2.0);"


def test_a_tap_macro_takes_the_coordinate(driver):
    result = moved(driver, THREE_TAPS, TAP)
    assert "#define TAP(coord) texture2D(image, coord)\n" in result.fragment
    assert "= TAP(tapCoord1) + TAP(uv) + TAP(tapCoord2);" in result.fragment
    assert result.after.dependent_reads == 0


def test_two_parameters_become_one_and_the_rest_of_the_body_stays(driver):
    macro = "#define TAP( x, y ) \\\n  sqrt(texture2D(image, uv + texel * vec2(x, y)).bgra)"
    result = moved(driver, "gl_FragColor = TAP(1.0, 2.0) - TAP( -2.0,\n1.0 );", macro)
    assert "#define TAP(coord) \\\n  sqrt(texture2D(image, coord).bgra)\n" in result.fragment
    assert "= TAP(tapCoord1) - TAP(tapCoord2);" in result.fragment


def test_the_new_parameter_hides_no_name_of_the_body(driver):
    before = f"uniform vec4 coord;\n{TAP} * sin(coord * gl_FragCoord)"
    assert "TAP(at) texture2D(image, at) * sin(coord" in moved(driver, THREE_TAPS, before).fragment


@pytest.mark.parametrize(
    ("before", "more"),
    [
        (f"{TAP} * k", ""),
        (TAP, "gl_FragColor += TAP(gl_FragColor.x);"),
        (TAP, "// gl_FragColor += TAP(3.0);"),
        (TAP, "\n#if 0\ngl_FragColor += TAP(3.0);\n#endif"),
        (f"{TAP}\n#define FAR TAP(3.0)", "gl_FragColor += FAR;"),
        (f"{TAP}\n#define UNUSED TAP(3.0)", ""),
        (TAP.replace("* k", "* /* texels */ k"), ""),
    ],
)
def test_a_macro_whose_parameter_is_still_needed_is_written_out(driver, before, more):
    result = moved(driver, THREE_TAPS + more, before)
    assert "TAP(coord)" not in result.fragment
    assert "gl_FragColor = texture2D(image, " in result.fragment


def test_a_use_in_an_included_file_keeps_its_macro(tmp_path):
    (tmp_path / "far.h").write_text("vec4 far(float k) { return TAP(k); }\n")
    text = fragment(THREE_TAPS, f'{TAP}\n#include "far.h"')
    result = codemotion.optimize(VERTEX, text, include_dirs=[tmp_path])
    assert result.changed
    assert TAP in result.fragment


@pytest.mark.parametrize("form", ["// Reads the image.\n{}\n", "/* Reads the image. */\n{}\n"])
def test_a_comment_on_the_lookup_stays_with_the_macro(driver, form):
    result = moved(driver, THREE_TAPS, form.format(TAP))
    assert form.format("#define TAP(coord) texture2D(image, coord)") in result.fragment


@pytest.mark.parametrize("comment", ["// Offsets are in texels.", "// k goes to the right."])
@pytest.mark.parametrize("form", ["{comment}\n{macro}\n", "{macro} {comment}\n"])
def test_a_comment_on_the_coordinate_follows_it(driver, comment, form):
    result = moved(driver, THREE_TAPS, form.format(comment=comment, macro=TAP))
    assert "TAP(coord)" in result.fragment
    assert (comment in result.vertex, comment in result.fragment) == (True, False)


def test_the_comment_of_a_macro_that_is_written_out_stays_with_its_lookups(driver):
    body = "vec4 a = TAP(1.0);\n    vec4 b = TAP(2.0);\n    gl_FragColor = a + b;"
    result = moved(driver, body, f"// Reads a neighbour.\n{TAP} * k\n")
    assert "    // Reads a neighbour.\n    vec4 a = texture2D(" in result.fragment
    assert (result.vertex + result.fragment).count("neighbour") == 1


def test_the_comments_of_nested_macros_go_above_a_comment_that_runs_into_their_use(driver):
    macros = f"// One.\n{TAP}\n// Two.\n#define PAIR(k) (TAP(k) + TAP(-k))\n"
    result = moved(driver, "/* both\n    sides */ gl_FragColor = PAIR(1.0) + PAIR(2.0);", macros)
    assert "    // Two.\n    // One.\n    /* both\n" in result.fragment


def test_a_macro_that_is_written_out_does_not_stay_for_its_centre_tap_alone(driver):
    result = moved(driver, THREE_TAPS, f"{TAP} * (2.0 + k)")
    assert "texture2D(image, uv) * " in result.fragment
    assert "TAP" not in result.fragment
