"""`compare` on rewrites made by hand, right and wrong."""

import numpy as np
import pytest

from codemotion.gl import Verdict, compare
from codemotion.source import Stage
from codemotion.verify.conditions import Conditions, Lane, Parameter, Texels
from tests.support.driver import read_pair

INVARIANT = "OPTION ARB_position_invariant;"
PASS_UV = "MOV result.texcoord[0], vertex.texcoord[0];"
LOOKUP = "TEX result.color, t, texture[0], 2D;"
SHOW = "MOV result.color, t;"
FRAGMENT_LOCAL = Parameter(Stage.FRAGMENT, "program.local[0]")
VERTEX_LOCAL = Parameter(Stage.VERTEX, "program.local[0]")


def pair(vertex, fragment, position=INVARIANT, option=""):
    if vertex is not None:
        vertex = f"!!ARBvp1.0 {position} TEMP t; {PASS_UV} {vertex} END"
    return read_pair(vertex, f"!!ARBfp1.0 {option} TEMP t, u; {fragment} END")


def moved(work, use, vertex="", moved_work=None):
    """`work` leaves its result in t: first in the fragment program, then in the vertex program."""
    moved_work = moved_work or work.replace("fragment.", "vertex.")
    carried = f"{vertex} {moved_work} MOV result.texcoord[7], t;"
    return pair(vertex, work + use), pair(carried, "MOV t, fragment.texcoord[7];" + use)


SPECULAR = """
    DP3 u.w, t, t; RSQ u.w, u.w; MUL u.xyz, t, u.w; DP3_SAT u.x, u, {0.6, 0, 0.8};
    POW u.x, u.x, {200}.x; MUL result.color, u.x, 50;"""
DEPENDENT = "TEX t, t, texture[0], 2D; MUL t, t, 3;" + LOOKUP
AFFINE = "MAD t, fragment.texcoord[0], {0.3, 1.7, -2, 0.1}, state.light[0].position;"
TARGETS = ("1D", "2D", "3D", "CUBE", "RECT")


@pytest.mark.parametrize(
    ("work", "use"),
    [
        (AFFINE, SHOW),
        (AFFINE, SPECULAR),
        (AFFINE, DEPENDENT),
        (AFFINE, "RCP result.color, t.x;"),
        (AFFINE, "TXB result.color, t, texture[0], 2D;"),
        *((AFFINE, f"TEX result.color, t, texture[1], {target};") for target in TARGETS),
        ("MAD t, fragment.texcoord[0], 0.001, 300;", LOOKUP),
        ("ADD t, fragment.texcoord[0], 1000;", "SUB result.color, t, 1000;"),
    ],
)
def test_an_affine_move_is_the_same(driver, work, use):
    difference = compare(driver, *moved(work, use))
    assert difference.same, difference.message
    assert difference.drawn > 0.3


@pytest.mark.parametrize(
    ("work", "use"),
    [
        ("MUL t, fragment.texcoord[0], fragment.texcoord[0];", SHOW),
        ("ABS t, fragment.texcoord[0];", LOOKUP),
        ("ADD t, fragment.texcoord[0], program.env[0];", LOOKUP),
        ("ADD t, fragment.texcoord[0], program.local[0];", LOOKUP),
        ("MOV t, 3;", "FLR result.color, t;"),
        ("RCP t, {0}.x;", "MIN result.color, -t, 1;"),
    ],
)
def test_an_illegal_move_is_different(driver, work, use):
    assert compare(driver, *moved(work, use)).verdict is Verdict.DIFFERENT


@pytest.mark.parametrize("use", [SHOW, LOOKUP, SPECULAR, DEPENDENT])
def test_an_error_in_the_fourth_digit_is_more_than_rounding(driver, use):
    wrong = AFFINE.replace("fragment.", "vertex.").replace("0.3,", "0.3003,")
    assert compare(driver, *moved(AFFINE, use, moved_work=wrong)).verdict is Verdict.DIFFERENT


FAR = "EX2 t.x, t.x; EX2 t.y, t.y;" + LOOKUP
STEEP = "MAD t, fragment.texcoord[0], {7.3, 6.1, 0, 0}, {9.7, 8.9, 0, 0};"


def test_rounding_of_a_huge_coordinate_is_excused_and_never_agrees(driver):
    assert compare(driver, *moved(STEEP, FAR), seed=1).verdict is Verdict.INCONCLUSIVE


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ADD t, fragment.texcoord[0], 2000;", "ADD t, fragment.texcoord[0], 2000.1;"),
        ("ADD t, fragment.texcoord[0], 2000;", "ADD t, fragment.texcoord[0].yxzw, 2000;"),
        ("ADD t, fragment.texcoord[0], 2000;", "ADD t, fragment.texcoord[0], 2000; FLR t, t;"),
    ],
)
def test_a_wrong_lookup_at_a_huge_coordinate_is_different(driver, before, after):
    original, other = (pair("", each + LOOKUP) for each in (before, after))
    assert compare(driver, original, other).verdict is Verdict.DIFFERENT


def test_a_mismatch_comes_with_its_pictures_and_inputs(driver):
    original = pair("", "MOV result.color, program.local[0];")
    difference = compare(
        driver, original, pair("", "ADD result.color, program.local[0], {0,1,0,0};")
    )
    assert difference.largest_error == pytest.approx(1)
    assert "colour 0, lane y" in difference.message
    expected = difference.inputs.parameters[FRAGMENT_LOCAL]
    assert np.allclose(difference.before[16, 16, :4], expected)
    assert np.allclose(difference.after[16, 16, :4], expected + np.array([0, 1, 0, 0]))


@pytest.mark.parametrize(
    ("option", "before", "after"),
    [
        ("", "KIL fragment.texcoord[0].x;", "KIL fragment.texcoord[0].y;"),
        ("", "MOV result.depth, 0.25;", "MOV result.depth, 0.26;"),
        ("OPTION ARB_draw_buffers;", "MOV result.color[2], 1;", "MOV result.color[2], 2;"),
        *(
            (
                "",
                f"{op} result.color, {uv}, texture, 2D;",
                f"{op} result.color, {uv}.xyzz, texture, 2D;",
            )
            for op in ("TXB", "TXP")
            for uv in ["fragment.texcoord[0]"]
        ),
        *(
            (
                "OPTION ARB_fragment_program_shadow;",
                f"TEX result.color, fragment.texcoord[0], texture[2], {target};",
                f"TEX result.color, fragment.texcoord[0].zyxw, texture[2], {target};",
            )
            for target in (*TARGETS, "SHADOW1D", "SHADOW2D", "SHADOWRECT")
        ),
    ],
)
def test_every_output_and_lookup_is_seen(driver, option, before, after):
    original, other = (pair("", "MOV result.color, 1;" + s, option=option) for s in (before, after))
    assert compare(driver, original, other).verdict is Verdict.DIFFERENT


def test_fog_is_seen(driver):
    first, second = (
        pair(f"MOV result.fogcoord, {f};", "MOV result.color, 1;", option="OPTION ARB_fog_exp;")
        for f in ("vertex.fogcoord", "vertex.normal.x")
    )
    assert compare(driver, first, second).verdict is Verdict.DIFFERENT


def rows(matrix, source="vertex.position"):
    lines = (f"DP4 result.position.{lane}, m[{n}], {source};" for n, lane in enumerate("xyzw"))
    return f"PARAM m[4] = {{{matrix}}}; {' '.join(lines)}"


COLUMNS = """TEMP p; MUL p, program.env[0], vertex.position.x;
    MAD p, program.env[1], vertex.position.y, p; MAD p, program.env[2], vertex.position.z, p;
    MAD result.position, program.env[3], vertex.position.w, p;"""


@pytest.mark.parametrize(
    "position",
    [
        INVARIANT,
        "MOV result.position, vertex.position;",
        "MOV result.position, vertex.attrib[3];",
        "MAD result.position, vertex.position, program.local[1], program.local[2];",
        rows("state.matrix.mvp"),
        rows("state.matrix.program[1].inverse"),
        rows("program.local[4..7]", "vertex.attrib[0]"),
        COLUMNS,
    ],
)
def test_any_way_to_place_vertices_covers_pixels(driver, position):
    program = pair("", "MOV result.color, fragment.texcoord[0];", position)
    difference = compare(driver, program, program)
    assert difference.same
    assert difference.drawn > 0.25


@pytest.mark.parametrize(
    "program",
    [
        ("", "KIL -1; MOV result.color, 1;"),
        ("", "MOV result.color, 1;", "MOV result.position, {9, 9, 0, 1};"),
    ],
)
def test_drawing_nothing_is_inconclusive(driver, program):
    difference = compare(driver, pair(*program), pair(*program))
    assert (difference.verdict, difference.drawn) == (Verdict.INCONCLUSIVE, 0)


def test_nan_is_no_evidence_and_differs_from_any_number(driver):
    nan = pair("", "ABS t, fragment.texcoord[0]; POW result.color, -t.x, {0.5}.x;")
    difference = compare(driver, nan, nan)
    assert difference.verdict is Verdict.INCONCLUSIVE
    assert np.isnan(difference.before).any()
    assert compare(driver, nan, pair("", "MOV result.color, 0;")).verdict is Verdict.DIFFERENT


def test_an_infinite_lookup_coordinate_is_free(driver):
    work = "RCP t, state.light[0].position.x; ADD t, t, fragment.texcoord[0];"
    use = "TEX result.color, t, texture[0], RECT;"
    assert all(compare(driver, *moved(work, use), seed=seed).same for seed in range(8))


DIVIDED = "MOV t, fragment.texcoord[0]; MAD t.w, t.y, 0.03125, 1.5;"
# The comparison makes the judge steer y to where the divisor is zero.
PROJECTED = "TXP u, t, texture[0], 2D; SLT t, t.w, 0; MAD result.color, t, 0, u;"


def test_a_divisor_of_zero_is_free(driver):
    assert all(compare(driver, *moved(DIVIDED, PROJECTED), seed=seed).same for seed in range(4))


@pytest.mark.parametrize("wrong", ["1.501", "0", "-1.5"])
def test_a_wrong_divisor_is_not(driver, wrong):
    faulty = DIVIDED.replace("fragment.", "vertex.").replace("1.5", wrong)
    difference = compare(driver, *moved(DIVIDED, PROJECTED, moved_work=faulty))
    assert difference.verdict is Verdict.DIFFERENT


def test_fixed_function_applies_the_texture_matrix(driver):
    fragment = "MUL result.color, fragment.texcoord[0], fragment.color;"
    color = "MOV result.color, vertex.color;"
    transform = rows("state.matrix.texture", "vertex.texcoord").replace("position", "texcoord")
    assert compare(driver, pair(None, fragment), pair(color + transform, fragment)).same
    assert compare(driver, pair(None, fragment), pair(color, fragment)).verdict is Verdict.DIFFERENT


def test_uploads_reach_only_the_rewritten_pair(driver):
    product = "MUL t, program.local[0], state.matrix.mvp.row[1];"
    original = pair("", product + SHOW)
    row = Parameter(None, "state.matrix.mvp.row[1]")
    promised = Conditions(uploads={FRAGMENT_LOCAL: lambda read: read(FRAGMENT_LOCAL) * read(row)})
    precomputed = pair("", "MOV result.color, program.local[0];")
    assert compare(driver, original, precomputed, promised).same
    assert not compare(driver, original, precomputed).same


def test_mirrored_parameters(driver):
    pairs = moved("ADD t, fragment.texcoord[0], program.local[0];", LOOKUP)
    mirror = Conditions(uploads={VERTEX_LOCAL: lambda read: read(FRAGMENT_LOCAL)})
    assert compare(driver, *pairs, mirror).same


def test_constants(driver):
    pairs = (
        pair("", "MOV result.color, program.local[0];"),
        pair("", "MOV result.color, {1,2,3,4};"),
    )
    assert compare(driver, *pairs, Conditions(constants={FRAGMENT_LOCAL: (1, 2, 3, 4)})).same
    assert not compare(driver, *pairs).same


def test_derived_state_cannot_be_a_constant(driver):
    program = pair("", "MOV result.color, state.light[0].half;")
    constants = {Parameter(None, "state.light[0].half"): (1, 0, 0, 1)}
    difference = compare(driver, program, program, Conditions(constants=constants))
    assert difference.verdict is Verdict.INCONCLUSIVE


def test_colours_move_only_when_promised_smooth(driver):
    clamp = "MAX t, vertex.color, 0; MIN t, t, 1;"
    pairs = moved("MOV t, fragment.color;", SHOW, "MOV result.color, vertex.color;", clamp)
    assert compare(driver, *pairs, Conditions(smooth_colors=True)).same
    assert compare(driver, *pairs).verdict is Verdict.DIFFERENT


def test_tolerant_steps_excuse_interpolated_values_only(driver):
    # The steps are so close that many pixels lie within rounding of one.
    use = "FLR t, t; MUL t, t, 0.5; FRC result.color, t;"
    stripes = moved("MAD t, fragment.texcoord[0], 9001, 0.3;", use)
    tolerant = Conditions(tolerant_steps=True)
    assert compare(driver, *stripes, tolerant).same
    assert compare(driver, *stripes).verdict is Verdict.DIFFERENT
    exact = moved("MUL t, {1.5}.x, 2;", "FLR result.color, t;")
    assert compare(driver, *exact, tolerant).verdict is Verdict.DIFFERENT


def taps(step, *weighted_offsets, target="2D"):
    lines = (
        f"MAD t, {step}, {offset}, fragment.texcoord[0]; TEX t, t, texture[0], {target};"
        f"MAD u, t, {weight}, u;"
        for weight, offset in weighted_offsets
    )
    return f"MOV u, 0; {' '.join(lines)} MOV result.color, u;"


def lanes(parameter, passed_down=False):
    return Lane(parameter, 0, passed_down), Lane(parameter, 1, passed_down)


PASSED = lanes(Parameter(Stage.VERTEX, "result.texcoord[1]"), passed_down=True)
RECIPROCALS = (
    "RCP t.x, program.env[2].z; RCP t.y, program.env[2].w; MUL result.texcoord[1].xy, t, 3;"
)


@pytest.mark.parametrize(
    ("vertex", "step", "target", "texels"),
    [
        ("", "{0.0078125, 0, 0, 0}", "2D", Texels(texture_size=(128, 20))),
        (None, "{0, 1, 0, 0}", "RECT", Texels(texture_size=(64, 64))),
        ("", "program.local[0]", "2D", Texels(step=lanes(FRAGMENT_LOCAL))),
        (
            "MOV result.texcoord[1], program.env[2];",
            "fragment.texcoord[1]",
            "2D",
            Texels(step=PASSED),
        ),
        (
            RECIPROCALS + "MOV result.texcoord[1].z, 0;",
            "fragment.texcoord[1].xzzz",
            "2D",
            Texels(size=PASSED),
        ),
    ],
)
def test_merged_taps_need_texel_centres(driver, vertex, step, target, texels):
    original = pair(vertex, taps(step, (0.25, 1), (0.75, 2), target=target))
    right, wrong = (pair(vertex, taps(step, (1, offset), target=target)) for offset in (1.75, 1.74))
    aligned = Conditions(texels=texels)
    assert compare(driver, original, right, aligned).same
    assert compare(driver, original, wrong, aligned).verdict is Verdict.DIFFERENT
    assert compare(driver, original, right).verdict is Verdict.DIFFERENT


def test_lookups_off_texel_centres_are_inconclusive(driver):
    program = pair("", taps("{0.3, 0, 0, 0}", (1, 1)))
    difference = compare(driver, program, program, Conditions(texels=Texels(texture_size=(32, 32))))
    assert difference.verdict is Verdict.INCONCLUSIVE
