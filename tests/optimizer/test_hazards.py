"""The ways in which moving work to the vertex program can change the picture, one test each."""

import re

import pytest

import codemotion
from tests.support.pairs import (
    PASS_UV,
    UV,
    VERTEX,
    assert_same_picture,
    fragment,
    opcodes,
    optimized,
    outcome_of,
    taps,
    vertex,
)

SHIFT = f"ADD at, {UV}, {{0.125, 0.25, 0.375, 0.5}};"
SHOW = "TEX result.color, at, texture[0], 2D;"
SHIFTED = fragment("TEMP at;", SHIFT, SHOW)
WITH_COLOR = vertex(PASS_UV, "MOV result.color, vertex.color;")


@pytest.fixture
def run(driver):
    """Optimizes some statements, and checks any rewrite on the driver."""

    def run(*statements, partner=VERTEX, options=()):
        lines = (f"OPTION {option};" for option in options)
        result = optimized(partner, fragment(*lines, "TEMP at, t, u;", *statements))
        if result.changed:
            assert_same_picture(driver, result)
        return result

    return run


def test_affinity_is_decided_lane_by_lane(run):
    partner = vertex(
        "MOV result.texcoord[0].xyz, vertex.texcoord[0];",
        "MOV result.texcoord[0].w, program.env[0];",
    )
    assert outcome_of(run(f"MUL at, {UV}, {UV}.wwzz;", SHOW, partner=partner), "MUL") == "moved"
    assert outcome_of(run(f"MUL at, {UV}, {UV}.wzww;", SHOW, partner=partner), "MUL") == "nonlinear"


def test_a_literal_that_reaches_a_floor_is_folded_and_never_interpolated(run):
    result = run("ADD t, 1, 2;", f"MAX t, t, {UV};", "FLR result.color, t;")
    assert outcome_of(result, "ADD") == "folded"
    assert result.vertex == VERTEX


@pytest.mark.parametrize("step", ["SGE t, t, 0.5;", "FRC t, t;", "KIL t;"])
def test_a_step_holds_back_the_coordinates_of_the_lookup_before_it(run, step):
    result = run(SHIFT, "TEX t, at, texture[0], 2D;", step, "ABS result.color, t;")
    assert outcome_of(result, "ADD") == "reaches-step"


def test_a_step_does_not_hold_back_unrelated_work(run):
    result = run(f"SUB t, {UV}, 0.125;", "KIL t.x;", SHIFT, SHOW)
    assert (outcome_of(result, "SUB"), outcome_of(result, "ADD")) == ("reaches-step", "moved")


def test_a_sum_that_reaches_a_step_is_not_regrouped(run):
    sums = ("TEX t, fragment.texcoord[0], texture[0], 2D;", "ADD t, t, 0.1;", "ADD t, t, 0.2;")
    assert not run(*sums, "FLR result.color, t;").changed


@pytest.mark.parametrize("target", ["SHADOW1D", "SHADOW2D", "SHADOWRECT"])
def test_a_shadow_reference_is_a_step(run, target):
    lookup = f"TEX result.color, at, texture[0], {target};"
    assert outcome_of(run(SHIFT, lookup, options=["ARB_fragment_program_shadow"]), "ADD") == (
        "reaches-step"
    )


@pytest.mark.parametrize("opcode", ["RCP", "RSQ", "LG2", "EX2"])
def test_what_may_be_infinite_is_carried_only_into_coordinates(run, opcode):
    scaled = (f"{opcode} t.x, state.fog.color.x;", f"MUL at, {UV}, t.x;")
    assert outcome_of(run(*scaled, SHOW), opcode) == "moved"
    assert outcome_of(run(*scaled, "MIN result.color, at, 1;"), opcode) == "may-be-infinite"
    assert (
        outcome_of(run(*scaled, "TXB result.color, at, texture[0], 2D;"), opcode)
        == "may-be-infinite"
    )


@pytest.mark.parametrize("cancelling", ["MUL result.color, t, 0;", "SUB result.color, t, t;"])
def test_what_may_be_infinite_does_not_cancel(run, cancelling):
    assert not run(f"RCP t, {UV}.x;", cancelling).changed


def test_a_select_does_not_leak_the_infinity_it_passed_over(run):
    result = run("RCP t, state.fog.color.x;", f"CMP at, state.fog.color.y, t, {UV};", SHOW)
    assert outcome_of(result, "CMP") == "may-be-infinite"


def test_a_projective_lookup_keeps_its_divide(run):
    result = run(SHIFT, "TXP result.color, at, texture[0], 2D;")
    assert opcodes(result.fragment) == ["TXP"]
    assert "RCP" not in opcodes(result.vertex)


def test_a_divide_written_out_stays(run):
    result = run(f"RCP t.w, {UV}.w;", f"MUL at, {UV}, t.w;", SHOW)
    assert (outcome_of(result, "RCP"), outcome_of(result, "MUL")) == ("nonlinear", "nonlinear")


def test_a_fraction_before_a_lookup_stays_even_if_the_texture_repeats(run):
    assert outcome_of(run(f"FRC at, {UV};", SHOW), "FRC") == "nonlinear"


@pytest.mark.parametrize("target", ["1D", "2D", "RECT", "3D", "CUBE"])
@pytest.mark.parametrize("opcode", ["TEX", "TXP", "TXB"])
def test_packing_leaves_every_lane_that_a_lookup_reads(run, opcode, target):
    others = (f"MOV result.texcoord[{n}], vertex.texcoord[1];" for n in range(1, 7))
    lanes = {"1D": 1, "2D": 2, "RECT": 2, "3D": 3, "CUBE": 3}[target] + (opcode != "TEX")
    result = run(
        SHIFT,
        f"MUL u.x, {UV}.y, 0.75;",
        f"{opcode} t, at, texture[0], {target};",
        "MAX result.color, t, u.x;",
        partner=vertex(PASS_UV, *others),
    )
    assert len(result.moves) == (2 if lanes < 4 else 1)


@pytest.mark.parametrize("bank", ["env", "local"])
def test_each_stage_has_its_own_parameters(run, bank):
    partner = vertex(f"ADD result.texcoord[0], vertex.texcoord[0], program.{bank}[0];")
    result = run(f"ADD at, {UV}, program.{bank}[0];", SHOW, partner=partner)
    assert outcome_of(result, "ADD") == "fragment-parameter"


@pytest.mark.parametrize(
    ("state", "answer"),
    [
        ("material.diffuse", "moved"),
        ("light[1].position", "moved"),
        ("lightmodel.ambient", "moved"),
        ("lightprod[0].specular", "moved"),
        ("fog.color", "moved"),
        ("matrix.texture[1].inverse.row[1]", "moved"),
        ("matrix.program[2].row[0]", "moved"),
        ("texenv[1].color", "fragment-state"),
        ("depth.range", "fragment-state"),
    ],
)
def test_only_state_that_both_stages_see_moves(run, state, answer):
    assert outcome_of(run(f"ADD at, {UV}, state.{state};", SHOW), "ADD") == answer


def test_the_fog_scale_is_infinite_when_start_and_end_meet(run):
    result = run(f"MUL t, {UV}, state.fog.params.w;", "MIN result.color, t, 1;")
    assert outcome_of(result, "MUL") == "may-be-infinite"


@pytest.mark.parametrize("color", ["color", "color.secondary"])
def test_work_on_colours_stays_even_if_they_are_constant(run, color):
    partner = vertex(f"MOV result.{color}, {{0.25, 0.5, 2, 1}};")
    assert outcome_of(run(f"MUL at, fragment.{color}, 0.5;", SHOW, partner=partner), "MUL") == (
        "color-input"
    )


def test_colours_and_fog_are_never_carriers(run):
    full = vertex(*(f"MOV result.texcoord[{n}], vertex.texcoord[{n}];" for n in range(8)))
    result = run(SHIFT, SHOW, partner=full)
    assert outcome_of(result, "ADD") == "no-room"
    assert result.vertex == full


def test_the_fog_coordinate_has_one_lane(run):
    partner = vertex("MOV result.fogcoord, vertex.texcoord[0];")
    result = run("ADD t, fragment.fogcoord, 0.25;", "ABS result.color, t;", partner=partner)
    assert outcome_of(result, "ADD") == "moved"


@pytest.mark.parametrize("option", ["ARB_fog_linear", "ARB_fog_exp", "ARB_fog_exp2"])
def test_a_fog_option_reads_the_fog_coordinate_unseen(driver, option):
    fog = "MOV result.fogcoord.x, vertex.texcoord[1].x;"
    text = fragment(f"OPTION {option};", "TEMP at;", SHIFT, SHOW)
    result = optimized(vertex(PASS_UV, fog), text, assume="exclusive-pair")
    assert outcome_of(result, "ADD") == "moved"
    assert fog in result.vertex
    assert option in result.fragment
    assert_same_picture(driver, result)


@pytest.mark.parametrize(
    "option",
    [
        "ARB_precision_hint_fastest",
        "ARB_precision_hint_nicest",
        "ARB_fragment_coord_origin_upper_left",
        "ARB_fragment_coord_pixel_center_integer",
    ],
)
def test_fragment_options_stay_in_their_stage(run, option):
    result = run(SHIFT, SHOW, options=[option])
    assert outcome_of(result, "ADD") == "moved"
    assert option in result.fragment
    assert option not in result.vertex


def test_the_window_position_stays_while_the_rest_moves(run):
    result = run(SHIFT, "MUL t, fragment.position, 0.01;", "MAX result.color, t, at;")
    assert (outcome_of(result, "ADD"), outcome_of(result, "MUL")) == ("moved", "window-position")


def test_an_unwritten_input_is_reported_and_not_used_as_a_carrier():
    text = fragment(
        "TEMP at, t;", SHIFT, "MUL t.x, fragment.texcoord[1].x, 2;", "MAX result.color, at, t.x;"
    )
    result = optimized(VERTEX, text)
    assert outcome_of(result, "MUL") == "undefined"
    assert [warning.location.line for warning in result.warnings] == [4]
    assert "result.texcoord[1]" not in result.vertex


def test_an_unwritten_lane_is_not_taken_for_one():
    partner = vertex("MOV result.texcoord[0].xy, vertex.texcoord[0];")
    result = optimized(partner, fragment("TEMP at;", f"MUL at, {UV}, {UV}.w;", SHOW))
    assert outcome_of(result, "MUL") == "undefined"
    assert result.warnings
    assert not result.changed


def test_an_uninitialised_temporary_is_reported_and_left():
    result = optimized(VERTEX, fragment("TEMP at, t;", f"ADD at, {UV}, t;", SHOW))
    assert outcome_of(result, "ADD") == "undefined"
    assert [warning.location.line for warning in result.warnings] == [3]
    assert not result.changed


@pytest.mark.parametrize(
    "statements",
    [
        ("MOV result.texcoord[0], vertex.texcoord[1];", PASS_UV),
        (PASS_UV, "MUL result.texcoord[0].y, vertex.texcoord[1].x, 3;"),
        ("MUL t, vertex.texcoord[0], 2;", "MOV result.texcoord[0], t;", "MOV t, 7;"),
        ("MUL t, vertex.texcoord[0], 2;", "MOV t, t.yxzw;", "ADD result.texcoord[0], t, -t.z;"),
        ("LIT result.texcoord[0], vertex.texcoord[0];",),
        ("EXP result.texcoord[0], vertex.texcoord[0].x;",),
    ],
    ids=["rewritten", "lane-rewritten", "source-overwritten", "swapped", "lit", "exp"],
)
def test_moved_code_starts_from_the_final_value_of_each_output(run, statements):
    assert outcome_of(run(SHIFT, SHOW, partner=vertex("TEMP t;", *statements)), "ADD") == "moved"


@pytest.mark.parametrize("attribute", ["vertex.attrib[8]", "vertex.normal", "vertex.attrib[2]"])
def test_attributes_keep_the_name_they_were_bound_by(run, attribute):
    result = run(SHIFT, SHOW, partner=vertex(f"MOV result.texcoord[0], {attribute};"))
    assert outcome_of(result, "ADD") == "moved"
    assert set(re.findall(r"vertex\.\w+(?:\[\d+\])?", result.vertex)) == {attribute}


def test_an_indexed_parameter_varies_by_vertex_and_its_array_is_untouched(run):
    array = "PARAM table[4] = {{1, 2, 3, 4}, {4, 3, 2, 1}, {1, 2, 3, 4}, {0.5, 1, 0, 2}};"
    partner = vertex(
        array,
        "ADDRESS a; TEMP t;",
        "FRC t, vertex.texcoord[0]; MUL t, t, 3; ARL a.x, t.x;",
        "MOV result.texcoord[0], table[a.x];",
        "ARL a.x, t.y;",
        "MOV result.texcoord[1], table[a.x];",
    )
    assert outcome_of(run(f"MUL at, {UV}, {UV};", SHOW, partner=partner), "MUL") == "nonlinear"
    result = run(SHIFT, SHOW, partner=partner)
    assert outcome_of(result, "ADD") == "moved"
    assert array in result.vertex


def test_position_arithmetic_is_untouched(run):
    rows = [
        f"DP4 result.position.{lane}, state.matrix.mvp.row[{n}], vertex.position;"
        for n, lane in enumerate("xyzw")
    ]
    result = run(SHIFT, SHOW, partner="\n".join(["!!ARBvp1.0", *rows, PASS_UV, "END"]))
    assert outcome_of(result, "ADD") == "moved"
    assert "\n".join(rows) in result.vertex
    assert "OPTION" not in result.vertex
    assert "OPTION ARB_position_invariant;" in run(SHIFT, SHOW).vertex


def test_every_output_and_a_final_clamp_survive(run):
    outputs = (
        "MOV_SAT result.color[0], t;",
        "ABS result.color[1], t;",
        "MOV result.depth.z, fragment.position.z;",
    )
    result = run(SHIFT, "TEX t, at, texture[0], 2D;", *outputs, options=["ARB_draw_buffers"])
    assert outcome_of(result, "ADD") == "moved"
    assert all(output in result.fragment for output in outputs)


def test_a_colour_may_leave_its_range_so_its_clamp_stays(run):
    assert not run("MOV_SAT result.color, fragment.color;", partner=WITH_COLOR).changed


def test_outputs_that_this_fragment_program_ignores_keep_their_values(run, driver):
    partner = vertex(PASS_UV, "MOV result.texcoord[1], vertex.texcoord[1];")
    result = run(SHIFT, SHOW, partner=partner)
    assert result.moves[0].carriers == ("fragment.texcoord[2].xy",)
    assert_same_picture(driver, result, fragment(f"ADD result.color, {UV}, fragment.texcoord[1];"))


def test_wholly_unused_sets_are_filled_before_spare_lanes(run):
    result = run(SHIFT, SHOW, partner=vertex("MOV result.texcoord[0].xy, vertex.texcoord[0];"))
    assert result.moves[0].carriers == ("fragment.texcoord[1].xy",)


def test_nothing_moves_without_a_vertex_program():
    result = optimized(None, SHIFTED)
    assert outcome_of(result, "ADD") == "no-vertex-program"
    assert (result.vertex, result.fragment) == (None, SHIFTED)


def test_lanes_that_an_opcode_leaves_undefined_are_not_taken_as_kept():
    cross = f"XPD t, {UV}, {{1, 2, 3}};"
    text = fragment("TEMP t;", "MOV t, 5;", cross, "ADD t, t, 1;", "ABS result.color, t;")
    assert outcome_of(optimized(VERTEX, text), "ADD") == "undefined"


def test_constants_keep_every_bit_of_their_single_precision(run):
    result = run(f"MUL at, {UV}, {{0.33333334, 1.0000001, 1e-20, 3}};", "ABS result.color, at;")
    numbers = {float(each) for each in re.findall(r"\d[\d.]*(?:e-?\d+)?", result.vertex)}
    assert numbers >= {0.33333334, 1.0000001, 1e-20}


@pytest.mark.parametrize("constant", ["2", "{2}", "{2, 3}", "-{2, 3, 4}.wzyx", "{1, 2}.g"])
def test_short_constants_and_colour_swizzles_keep_their_meaning(run, constant):
    result = run(f"MAD at, {UV}.bgra, {constant}, 0.25;", "ABS result.color, at;")
    assert outcome_of(result, "MAD") == "moved"


def test_names_that_the_vertex_stage_reserves_or_uses_do_not_cross(run):
    partner = vertex("TEMP at;", "PARAM k = 3;", "MUL at, vertex.texcoord[0], k;",
                     "MOV result.texcoord[0], at;")  # fmt: skip
    result = run(
        "PARAM EXP = {0.5, 0.25}; PARAM k = 0.125; TEMP vertex; ALIAS ADDRESS = vertex;",
        f"MAD ADDRESS, {UV}, EXP, k;",
        "ADD at, vertex, EXP.yxzw;",
        SHOW,
        partner=partner,
    )
    assert opcodes(result.fragment) == ["TEX"]


def test_an_unknown_option_is_refused():
    with pytest.raises(codemotion.ShaderError, match="VENDOR_magic"):
        codemotion.optimize(VERTEX, fragment("OPTION VENDOR_magic;", "TEMP at;", SHIFT, SHOW))


@pytest.mark.parametrize("count", [3, 9, 20])
def test_motion_adds_no_texture_indirection(driver, count):
    """All coordinates come first, so the original has two phases however many taps it has."""
    names = [f"t{n}" for n in range(count)]
    text = fragment(
        f"TEMP {', '.join(names)};",
        *(f"ADD {t}, {UV}, {{{n / 64}, {n * n / 512}}};" for n, t in enumerate(names, 1)),
        *(f"TEX {t}, {t}, texture[0], 2D;" for t in names),
        *(f"MAX t0, t0, {t};" for t in names[1:]),
        "MOV result.color, t0;",
    )
    result = optimized(VERTEX, text)
    assert result.before.indirections == 2
    assert result.after.indirections <= 2
    assert len(result.moves) >= min(count, 7)
    assert_same_picture(driver, result)


def test_a_coordinate_is_left_unswizzled_while_there_is_room():
    result = optimized(VERTEX, taps({(n / 64, n * n / 64): 0.25 for n in range(1, 5)}))
    assert len(result.moves) == 4
    assert result.after.swizzled_coordinates == 0


def test_a_negated_value_that_reaches_a_step_is_not_regrouped():
    text = fragment(
        "TEMP t;",
        "MUL t, program.local[0], 0.3;",
        "MUL t, t, state.light[0].diffuse;",
        "MUL t, t, state.light[1].diffuse;",
        f"MAD t, -t, 0.25, {UV};",
        "FLR result.color, t;",
    )
    result = codemotion.optimize(VERTEX, text)
    assert not result.changed
    assert not result.warnings
