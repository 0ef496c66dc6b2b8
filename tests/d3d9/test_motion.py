"""What moves in Direct3D, what stays, and the rules that the rewritten text obeys."""

import re

import pytest

import codemotion
from bench.generators.random_d3d9 import as_bytecode
from codemotion.languages import language_of
from tests.support import mojoshader
from tests.support.d3d9_pairs import gallery

VERTEX, PIXEL = gallery("gaussian7")
VERTEX_3 = gallery("directional")[0]


def optimize(vertex, pixel, **options):
    """`|` ends a line. No rewrite may have been given up."""
    texts = (text and text.replace("|", "\n") for text in (vertex, pixel))
    result = codemotion.optimize(*texts, **options)
    assert [warning.message for warning in result.warnings] == []
    return result


def shifted(declaration="dcl t0.xy", add="add", version="2_0"):
    return (
        f"ps_{version}|def c0, 0.25, 0.5, 0, 0|{declaration}|dcl_2d s0|"
        f"{add} r0.xy, {re.search('[tv]0', declaration)[0]}, c0|texld r0, r0, s0|mov oC0, r0|"
    )


@pytest.mark.parametrize("version", ["vs_1_1", "vs_2_0", "vs_2_x"])
def test_a_blur_loses_its_coordinate_arithmetic(driver, version):
    vertex = VERTEX.replace("vs_2_0", version)
    result = optimize(vertex, PIXEL)
    assert (result.before.alu, result.after.alu, result.after.indirections) == (14, 8, 1)
    assert re.findall(r"texld r\d, (\w+)", result.fragment) == [f"t{n}" for n in range(7)]
    assert re.findall(r"def c\d", result.fragment) == ["def c3"]
    assert mojoshader.compare(driver, vertex, PIXEL, result).same
    assert not optimize(result.vertex, result.fragment).changed


def test_an_offset_from_the_host_stays_until_it_is_mirrored(driver):
    pair = gallery("directional")
    assert not optimize(*pair).changed
    result = optimize(*pair, assume="mirrored-parameters")
    assert (result.before.alu, result.after.alu) == (10, 5)
    assert [(task.inputs, task.parameter) for task in result.todo] == [(("c0",), "c255")]
    assert mojoshader.compare(driver, *pair, result).same


def test_the_judge_notices_a_wrong_rewrite(driver):
    result = optimize(VERTEX, PIXEL)
    wrong = PIXEL.replace("0.0078125", "0.0178125")
    assert mojoshader.compare(driver, VERTEX, wrong, result).verdict == "different"


def test_a_declared_constant_moves_as_a_literal():
    result = optimize(*gallery("directional"), constants={"c0": (0.25, 0.125)})
    assert result.after.alu == 5


@pytest.mark.parametrize("assume", [(), "mirrored-parameters"])
def test_relative_addressing_leaves_no_register_for_a_def_or_an_upload(assume):
    vertex = VERTEX.replace("m4x4 oPos, v0, c0", "mova a0.x, v1.z|m4x4 oPos, v0, c0[a0.x]")
    assert optimize(vertex, PIXEL, assume=assume).vertex == vertex.replace("|", "\n")


def test_a_direct3d_8_shader_gets_no_def():
    assert "def" not in optimize("vs.1.1|m4x4 oPos, v0, c0|mov oT0.xy, v7|", PIXEL).vertex


def test_a_def_avoids_matrix_rows_and_the_listing_s_table():
    result = optimize("//   fog   c4   2\n" + VERTEX, shifted())
    assert re.findall(r"def (\w+)", result.vertex) == ["c6"]


def test_a_full_bank_stops_the_move():
    result = codemotion.optimize("//   all   c0   256\n" + VERTEX, PIXEL)
    assert "def" not in result.vertex


def test_an_existing_def_is_reused():
    vertex = VERTEX.replace("dcl_position", "def c9, 7, 0.5, 0.25, 7|dcl_position")
    assert "add oT1.xy, v1, c9.zyyy" in optimize(vertex, shifted()).vertex


@pytest.mark.parametrize(
    ("pixel", "moves"),
    [
        (shifted(), True),
        (shifted("dcl_pp t0.xy"), False),
        (shifted("dcl_centroid t0.xy"), False),
        (shifted(add="add_pp"), False),
        (shifted(add="add_sat"), False),
        (shifted("dcl_texcoord v0.xy", version="3_0"), True),
        (shifted("dcl_texcoord_centroid v0.xy", version="3_0"), False),
    ],
)
def test_modifiers_keep_work_in_place(pixel, moves):
    assert bool(optimize(VERTEX_3 if "3_0" in pixel else VERTEX, pixel).moves) == moves


@pytest.mark.parametrize(("usage", "moves"), [("normal", True), ("color", False)])
def test_shader_model_3_links_by_semantic_and_colours_stay(usage, moves):
    vertex = VERTEX_3.replace("dcl_texcoord o1", f"dcl_{usage} o1")
    result = optimize(vertex, shifted(f"dcl_{usage} v0.xy", version="3_0"))
    assert ("dcl_texcoord o2.xy" in result.vertex) == moves
    assert ("dcl_texcoord v1.xy" in result.fragment) == moves


def test_shader_model_3_has_ten_varyings():
    extra = range(2, 10)
    vertex = VERTEX_3.replace("m4x4", "".join(f"dcl_normal{n} o{n}|" for n in extra) + "m4x4")
    vertex += "".join(f"mov o{n}, v0|" for n in extra)
    result = optimize(vertex, gallery("directional")[1], assume="mirrored-parameters")
    assert result.changed
    assert len(re.findall(r"dcl_\w+ o", result.vertex)) == 11


def test_fog_survives_an_exclusive_pair():
    result = optimize(VERTEX + "mov oFog, v0.z|mov oT5, v0|", shifted(), assume="exclusive-pair")
    assert "oFog" in result.vertex
    assert "oT5" not in result.vertex


def test_moved_code_precedes_the_end_of_the_main_routine(driver):
    vertex = VERTEX.replace("mov oT0.xy, v1", "mov r0, v1|callnz l0, b0|mov oT0.xy, r0|ret")
    vertex = (vertex + "label l0|add r0, r0, c5|ret|").replace("|", "\n")
    result = optimize(vertex, PIXEL)
    assert result.vertex.index("oT6") < result.vertex.index("\nret")
    assert mojoshader.compare(driver, vertex, PIXEL, result).same


def test_a_value_chosen_by_a_branch_stays():
    pixel = shifted("dcl_texcoord v0.xy", version="3_0")
    pixel = pixel.replace(
        "texld", "if_lt v0.x, c0.x|mov r0.xy, v0.yx|endif|mul r0.xy, r0, c0|texld"
    )
    assert "mul r0.xy, r0, c0" in optimize(VERTEX_3, pixel).fragment


def test_a_mask_shrinks_with_what_it_reads():
    pixel = (
        "ps_2_0|def c0, 2, 2, 2, 2|dcl t0|dcl_2d s0|texld r1, t0, s0|mul r0, t0, c0|"
        "max r0, r0, r1|texld r0, r0, s0|mov oC0, r0|"
    )
    result = optimize(VERTEX.replace("oT0.xy", "oT0"), pixel)
    assert "dcl t1.xy\n" in result.fragment
    assert "max r0.xy, t1, r1" in result.fragment


@pytest.mark.parametrize(
    ("code", "order"),
    [
        ("texld r0, t0, s0", 0),
        ("mov r0, c0|texld r0, t0, s0", 1),
        ("mov r1, t0|texld r0, r1, s0|mov r2, -t0|texld r3, r2, s0|add r0, r0, r3", 1),
        ("texld r1, t0, s0|texld r2, r1, s0|add r2, r2, c0|texld r0, r2, s0", 2),
    ],
)
def test_dependent_reads_count_by_their_order(code, order):
    program = codemotion.parse(f"ps_2_0|dcl t0|dcl_2d s0|{code}|mov oC0, r0".replace("|", "\n"))
    language = language_of(program)
    assert (
        language.usage(None, program, language.default_target([program])).indirections == order + 1
    )


def test_the_default_target_has_the_limits_of_both_profiles():
    limits = optimize(VERTEX.replace("vs_2_0", "vs_1_1"), PIXEL).target.limits
    assert (limits["alu"], limits["vertex_instructions"]) == (64, 128)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text + "\0",
        lambda text: f"Shader = asm {{\n{text}}};\n",
    ],
)
def test_a_file_as_it_was_saved_gets_the_same_edits(save):
    clean, saved = optimize(VERTEX, PIXEL), optimize(save(VERTEX), save(PIXEL))
    assert (saved.vertex, saved.fragment) == (save(clean.vertex), save(clean.fragment))


def test_a_last_line_needs_no_end():
    assert optimize(VERTEX.rstrip(), PIXEL).vertex == optimize(VERTEX, PIXEL).vertex


def test_a_bare_semicolon_goes_with_its_statement():
    assert "\n;" not in optimize(VERTEX, shifted().replace("|", ";|")).fragment


def test_one_file_may_hold_both():
    clean, result = optimize(VERTEX, PIXEL), optimize(VERTEX + PIXEL, VERTEX + PIXEL)
    assert result.vertex == result.fragment == clean.vertex + clean.fragment


@pytest.mark.parametrize(
    ("vertex_code", "pixel_code", "expected"),
    [
        ("mov r0, v1|sgn oT0, r0, r1, r2", "texld r0, r0, s0", "sgn r"),
        ("expp oT0, v1.x", "texld r0, r0, s0", "expp r"),
        ("m4x4 oT0, v1, c4", "texld r0, r0, s0", "dp4 r"),
        ("mov oT0, v1", "texldp r0, r0, s0", "add oT1, "),
        ("mov oT0, v1", "texkill r0|mov r0, c0", "texkill t1"),
        ("mov oT0, v1", "texld r0, r0, s0|mov r1.x, r0.y|mov oDepth, r1.x", "mov oDepth, r0.y"),
        ("mov oT0, v1", "texld r0, r0, s0|sincos r1.xy, r0.x, c1, c2|mov r0.xy, r1", "c1, c2"),
    ],
)
def test_macros_and_special_outputs_keep_their_forms(vertex_code, pixel_code, expected):
    vertex = VERTEX.replace("mov oT0.xy, v1", vertex_code)
    pixel = f"ps_2_0|def c0, 1, 2, 3, 4|dcl t0|dcl_2d s0|add r0, t0, c0|{pixel_code}|mov oC0, r0|"
    result = optimize(vertex, pixel, assume="tolerant-steps")
    assert result.moves
    assert expected in result.vertex + result.fragment
    for text in (result.vertex, result.fragment):
        assert "sgn" in text or mojoshader.assemble(text)  # it wants sgn's scratch written


def test_a_predicated_output_is_repeated_with_its_predicate():
    vertex = VERTEX_3 + "setp_lt p0, v1, c5|(!p0) mov o1.xy, -v1|"
    result = optimize(vertex, shifted("dcl_texcoord v0.xy", version="3_0"))
    assert "(!p0) mov r0.xy, -v1" in result.vertex


@pytest.mark.parametrize("mark", ["//", ";"])
def test_comments_go_with_the_code_that_moves(mark):
    moved = f"|{mark} Half a screen on.|add r0.xy, t0, c0 {mark} the shift||"
    pixel = shifted().replace("add r0.xy, t0, c0|", moved)
    result = optimize(VERTEX, pixel)
    assert mark not in result.fragment
    *_, heading, above, trailing, code = result.vertex.splitlines()
    assert heading == "// Moved here from the fragment program."
    assert (above, trailing) == (f"{mark} Half a screen on.", f"{mark} the shift")
    assert code.startswith("add oT")


def test_comments_stay_if_the_partner_is_bytecode():
    pixel = shifted().replace("t0, c0|", "t0, c0 ; the shift|").replace("|", "\n")
    result = codemotion.optimize(as_bytecode(VERTEX), pixel)
    assert result.changed
    assert "; the shift" in result.fragment


def test_a_comment_on_code_that_is_only_cleaned_up_stays():
    pixel = shifted().replace("texld r0, r0", "mov r1, c0 ; not needed|texld r0, r0")
    result = optimize(VERTEX, pixel)
    assert "add oT" in result.vertex
    assert "; not needed" in result.fragment
