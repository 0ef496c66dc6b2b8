"""`check` and `verify` pass no assembly that they did not read, or that would not load."""

import pytest

from tests.support.small_project import contents, make, optimize, run

VS = "vs_3_0\ndcl_position v0\ndcl_texcoord v1\ndcl_position o0\ndcl_texcoord o1.xy\n"
VS += "m4x4 o0, v0, c0\nmov o1.xy, v1\n"
PS = "ps_3_0\ndcl_texcoord v0.xy\ndcl_2d s0\ntexld r0, v0, s0\nmov oC0, r0\n"
VS_2 = "vs_2_0\ndcl_position v0\ndcl_texcoord v1\nm4x4 oPos, v0, c0\nmov oT0.xy, v1\n"
PS_2 = "ps_2_0\ndef c0, 2, 0.5, 0, 0\ndcl t0.xy\ndcl_2d s0\n"
PS_2 += "mad r0.xy, t0, c0.x, c0.y\ntexld r0, r0, s0\nmov oC0, r0\n"
VP = (
    "!!ARBvp1.0\nOPTION ARB_position_invariant;\nMOV result.texcoord[0], vertex.texcoord[0];\nEND\n"
)
FP = "!!ARBfp1.0\nTEMP at;\nMAD at, fragment.texcoord[0], 2, 0.125;\n"
FP += "TEX result.color, at, texture[0], 2D;\nEND\n"


def verdict(old, new, status=1):
    make(dict(zip("abcd", (*old, *new), strict=True)))
    return run("verify", *"abcd", status=status).stdout


@pytest.mark.parametrize("unread", ["#define ONE 1\n", "rcp r0.w, v1\n"])
def test_a_vertex_shader_that_was_not_read_is_not_the_same(unread):
    old = VS_2.replace("2_0", "1_1") + unread
    said = verdict((old, PS_2), (old.replace("oT0.xy, v1", "oT0.xy, c9"), PS_2), status=2)
    assert "inconclusive" in said
    assert "sampled: a was not read" in said
    assert "c was not read" in verdict((VS_2, PS_2), (old, PS_2), status=2)


@pytest.mark.parametrize(
    ("new", "why"),
    [
        ((VS, PS.replace("v0.xy", "v0.z")), "declared before it is read"),
        ((VS.replace("texcoord o1.xy", "texcoord o1.x"), PS), "declared before it is written"),
        ((VS_2, PS), "ps_3_0 cannot be bound with vs_2_0"),
    ],
)
def test_a_rewrite_that_would_not_load_differs(new, why):
    assert why in verdict((VS, PS), new)


def test_one_stage_may_be_nv_and_the_other_arb():
    pair = "!!VP1.0\nMOV o[HPOS], v[OPOS];\nMOV o[TEX0], v[TEX0];\nEND\n", FP
    assert "proved" in verdict(pair, pair, status=0)


def test_a_new_fixed_output_counts_where_no_proof_applies():
    stack = "OPTION NV_vertex_program3;\nADDRESS A;\nARL A, vertex.attrib[1];\nPUSHA A;\nPOPA A;\n"
    old = VP.replace("MOV", f"{stack}MOV")
    assert "sampled" in verdict((old, FP), (old, FP), status=0)
    new = old.replace("END", "MOV result.pointsize.x, 9;\nEND")
    assert "only the rewrite writes result.pointsize" in verdict((old, FP), (new, FP), status=2)


@pytest.mark.parametrize(
    ("texts", "said", "status"),
    [
        ((VS_2, PS), "b:1:1: error: ps_3_0 cannot be bound with vs_2_0", 1),
        (("!!VP1.0\nMOV o[TEX0], v[TEX0];\nEND\n", FP), "a:1:1: error: it does not write", 1),
        ((VP, FP.replace("coord[0]", "coord[9]")), "b:3:1: error: fragment.texcoord[9] is past", 1),
        ((VS_2, "ps_2_0\nmov oC0, r3\n"), "b:1:1: warning: a runtime may refuse it", 0),
    ],
)
def test_check_says_what_may_not_load(texts, said, status):
    make(dict(zip("ab", texts, strict=True)))
    assert said in run("check", "a", "b", status=status).stderr


@pytest.mark.parametrize(
    ("between", "after", "moves"),
    [
        ("", "", True),
        ("", "// VertexShader = NULL;\n", True),
        ("} pass B {", "", True),  # a pass keeps the state that it does not set
        ("", "pass B { VertexShader = NULL; }", False),
        ("} pass B { VertexShader = (Other);", "", False),
        ("} pass B { VertexShader = NULL;", "", False),
        ("} pass B { VertexShader = compile vs_2_0 other();", "", False),
    ],
)
def test_blocks_are_not_paired_past_another_vertex_stage(between, after, moves):
    blocks = f"VertexShader = asm {{\n{VS_2}}};\n{between}\nPixelShader = asm {{\n{PS_2}}};"
    make({"a.fx": f"technique T {{ pass A {{\n{blocks}\n}} {after} }}\n"})
    optimize("a.fx", "-i")
    assert ("Moved here" in contents()["a.fx"]) is moves


def test_dhewm3s_marker_stays_in_the_fragment_program():
    make({"a.vfp": VP + FP.replace("MAD", "# No gamma: nodhewm3gammahack\nMAD")})
    optimize("a.vfp", "-i")
    vertex, fragment = contents()["a.vfp"].split("!!ARBfp")
    assert "MAD" in vertex
    assert "nodhewm3gammahack" in fragment


@pytest.mark.parametrize("fragment", [FP.replace("\n", "\r"), FP.replace("25;", "25; # zoom")])
def test_lines_that_end_in_a_lone_cr_still_load(driver, fragment):
    make({"a.vp": VP.replace("\n", "\r"), "a.fp": fragment})
    optimize("a.vp", "a.fp", "-o", "out")
    run("verify", "a.vp", "a.fp", "out/a.vp", "out/a.fp", "--driver")
    assert "MAD" in contents("out")["a.vp"]
    assert ("zoom" in contents("out")["a.fp"]) is ("zoom" in fragment)
