"""What moves and what stays. Every result here has been through the verifier."""

from pathlib import Path

import pytest

import codemotion
from bench.generators.random_nv import random_nv_pair
from bench.harness.contract import check_text, was_unverified
from codemotion.languages import read_all
from codemotion.optimize.result import Programs
from codemotion.optimize.verification import verify_pair
from codemotion.source import Source

GALLERY = Path(__file__).parents[2] / "shaders" / "nv"
MIRRORED = ["mirrored-parameters"]
ARB = """!!ARBvp1.0
MOV result.position, vertex.position;
MOV result.texcoord[0], vertex.texcoord[0];
MOV result.texcoord[1], vertex.texcoord[1];
END"""
TAP = "!!FP1.0\nADD R0, f[TEX0], {0.25, 0.5};\nTEX o[COLR], R0, TEX0, 2D;\nEND"


def vp(version, code="MOV o[TEX0], v[8];"):
    return f"!!VP{version}\nMOV o[HPOS], v[0];\n{code}\nEND"


def fp2(code):
    head = "!!ARBfp1.0\nOPTION NV_fragment_program2;\nATTRIB uv = fragment.texcoord[0];"
    return f"{head}\nTEMP a, b, sum;\nMOV sum, 0;\n{code}\nMOV result.color, sum;\nEND"


def optimize(vertex, fragment, **options):
    result = codemotion.optimize(vertex, fragment, **options)
    assert not was_unverified(result), result.warnings
    check_text(vertex, fragment, result, **options)
    return result


def fate(result, start):
    (step,) = (step for step in result.steps if step.text.startswith(start))
    return step.reason or step.action


def test_a_blur_loses_its_coordinate_arithmetic_to_an_arb_partner():
    text = (GALLERY / "gaussian7.vfp").read_text()
    result = optimize(text, text)
    assert (result.before.instructions, result.after.instructions) == (20, 14)
    assert not result.promises


def test_an_offset_that_the_host_sets_waits_for_the_promise():
    text = (GALLERY / "directional.vfp").read_text()
    assert not optimize(text, text).changed
    result = optimize(text, text, assume=MIRRORED)
    assert (result.before.instructions, result.after.instructions) == (14, 10)
    assert "DECLARE stride;" in result.fragment
    assert any(task.inputs == ("stride",) for task in result.todo)


def test_a_declared_constant_can_stand_for_a_named_parameter():
    fragment = TAP.replace("ADD", "DECLARE k = 9;\nADD").replace("{0.25, 0.5}", "k")
    assert fate(optimize(ARB, fragment), "ADD") == "fragment-parameter"
    assert fate(codemotion.optimize(ARB, fragment, constants={"k": 0.5}), "ADD") == "moved"


@pytest.mark.parametrize(("version", "slot"), [("1.0", "c[95]"), ("2.0", "c[255]")])
def test_a_literal_reaches_an_nv_vertex_program_only_as_an_upload(version, slot):
    assert fate(optimize(vp(version), TAP), "ADD") == "no-literals"
    result = optimize(vp(version), TAP, assume=MIRRORED)
    (task,) = result.todo
    assert (task.promise, task.parameter, task.compute({})[:2]) == (*MIRRORED, slot, (0.25, 0.5))


def test_no_slot_is_free_where_an_index_could_reach_it():
    vertex = vp("1.1", "ARL A0.x, v[1].x;\nADD o[TEX0], v[8], c[A0.x + 4];")
    assert not optimize(vertex, TAP, assume=MIRRORED).changed


def test_nor_does_the_host_take_over_that_vertex_program_s_own_work():
    code = "ARL A0.x, v[1].x;\nMOV R0, c[9];\nMUL R0, R0, c[10];\nADD o[TEX0], R0, c[A0.x + 4];"
    result = optimize(vp("1.1", code), TAP, assume=["host-precomputes", "exclusive-pair"])
    assert (result.changed, result.warnings) == (False, ())


def test_work_on_interpolants_alone_needs_no_promise_and_keeps_to_the_ports():
    vertex = vp("1.0", "MOV o[TEX0], v[8];\nMOV o[TEX1], v[9];")
    fragment = "!!FP1.0\nMOV R0, f[TEX1];\nSUB R0, f[TEX0], R0;\nTEX o[COLR], R0, TEX0, 2D;\nEND"
    result = optimize(vertex, fragment)
    assert (result.after.instructions, result.promises) == (1, ())
    assert result.after.vertex_instructions == 5  # a copy, for the second attribute


def test_an_nv_vertex_program_cannot_read_state():
    fragment = "!!ARBfp1.0 TEMP t; ADD t, fragment.texcoord, state.fog.color;"
    fragment += "TEX result.color, t, texture, 2D; END"
    assert optimize(ARB, fragment).changed
    assert not optimize(vp("2.0"), fragment, assume=MIRRORED).changed


@pytest.mark.parametrize("add", ["ADDH R0", "ADDX R0", "ADDR H0", "ADD H0"])
def test_narrow_arithmetic_stays(add):
    fragment = TAP.replace("ADD R0", add).replace(", R0,", f", {add[-2:]},")
    assert fate(optimize(ARB, fragment), "ADD") == "precision"


def test_what_sets_the_condition_codes_stays():
    fragment = """!!FP1.0
        ADD R0, f[TEX0], 0.25;
        MULC RC, R0, R0;
        SUB R1, f[TEX1], 0.5;
        TEX R2 (GT.x), R1, TEX0, 2D;
        MOV o[COLR], R2;
        END"""
    result = optimize(ARB, fragment)
    assert [fate(result, each) for each in ("ADD", "SUB", "MOV")] == [
        "reaches-step",
        "moved",
        "branch",
    ]


def test_work_inside_a_branch_moves_unless_the_branch_decides_its_value():
    code = """MOV b, uv;
        SUBC a, fragment.texcoord[1], 0.5;
        IF GT.x;
          ADD a, uv, 0.125;
          TEX sum, a, texture[0], 2D;
          MUL b, uv, 2;
        ENDIF;
        MAD b, b, 0.5, 0.25;
        TEX b, b, texture[0], 2D;
        LRP sum, 0.5, b, sum;"""
    result = optimize(ARB, fp2(code))
    assert [fate(result, each) for each in ("ADD", "MAD")] == ["moved", "branch"]


@pytest.mark.parametrize(("use", "wanted"), [("MOV", "moved"), ("FLR", "reaches-step")])
def test_a_step_is_seen_round_a_loop(use, wanted):
    code = f"""MOV b, 0;
        REP 3;
          {use} a, b;
          MAD sum, sum, 0.5, a;
          ADD a, uv, 0.3;
          TEX b, a, texture[0], 2D;
        ENDREP;"""
    assert fate(optimize(ARB, fp2(code)), "ADD") == wanted


def test_moved_code_runs_before_every_exit():
    code = (
        "MOVC o[TEX0], v[8];\nRET (LT.x);\nBRA on (GT.y);\nMOV o[TEX0].x (LT.z), v[9];\nRET;\non:"
    )
    result = optimize(vp("2.0", code), TAP, assume=MIRRORED)
    assert result.vertex.count("o[TEX1]") == 3


@pytest.mark.parametrize(
    ("vertex", "why"),
    [
        (vp("2.0", "again: MOV o[TEX0], v[8];\nCAL again;"), "calls may nest"),
        ("!!VP1.0 MOV o[TEX0], v[8]; END", "does not write 'o[HPOS]'"),
        (
            "!!ARBvp1.0 OPTION NV_vertex_program3; ADDRESS a; ARL a, vertex.color;"
            "MOV result.texcoord[a.x], vertex.position; END",
            "picks the output",
        ),
    ],
)
def test_what_cannot_be_followed_is_left_with_the_reason(vertex, why):
    result = optimize(vertex, TAP, assume=MIRRORED)
    assert not result.changed
    assert any(why in warning.message for warning in result.warnings)


def test_the_limits_of_the_language_hold_under_a_larger_target():
    full = vp("1.0", "MOV o[TEX0], v[8];\n" + "ADD o[COL0], v[3], c[0];\n" * 126)
    assert not optimize(full, TAP, assume=MIRRORED, target="nv").changed


def test_a_stand_in_transforms_each_coordinate_once():
    fragment = TAP.replace("TEX o[COLR], R0", "TEX R1, R0").replace(
        "END", "TEX R2, f[TEX0], TEX0, 2D;\nADD o[COLR], R1, R2;\nEND"
    )
    result = codemotion.optimize(None, fragment, assume="new-vertex-program")
    assert result.vertex.count("DP4") == 2


OPTIONS = (
    {},
    {"assume": MIRRORED},
    {"assume": [*MIRRORED, "exclusive-pair", "finite-values"]},
    {"assume": [*MIRRORED, "host-precomputes", "tolerant-steps"], "target": "r300"},
    {"assume": ["host-precomputes"]},
)


def test_random_pairs():
    results = [optimize(*random_nv_pair(seed), **OPTIONS[seed % 5]) for seed in range(60)]
    moved = [each.after.vertex_instructions > each.before.vertex_instructions for each in results]
    assert sum(moved) > 20


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f[TEX3]", "f[TEX5]"),
        ("0.0078125", "0.0068125"),
        ("MADH H0, H1, 0.1113", "MADH H0, H1, 0.2"),
    ],
)
def test_the_verifier_sees_a_fault_through_half_precision(old, new):
    text = (GALLERY / "gaussian7.vfp").read_text()
    result = codemotion.optimize(text, text)
    spoiled = Programs(*read_all(Source(result.fragment.replace(old, new))))
    assert verify_pair(result.original, spoiled, result.conditions).verdict == "different"
