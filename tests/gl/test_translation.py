"""The translation to GLSL, against the driver's own ARB, the specifications and the interpreter."""

from dataclasses import replace

import numpy as np
import pytest

import codemotion
from bench import gallery
from bench.generators import random_d3d9
from bench.generators.random_arb import random_pair
from bench.generators.random_nv import random_nv_pair
from bench.harness.contract import check_picture
from codemotion.gl import Pair, Verdict, compare, compare_builds
from codemotion.languages.assembly.drawing.to_glsl.formulas import FORMULAS
from codemotion.languages.assembly.drawing.translated import TranslatedPair
from codemotion.languages.assembly.opcodes import OPCODES, Form
from codemotion.source import ShaderError, Stage
from codemotion.verify import Conditions, Parameter
from tests.support.driver import read_pair
from tests.support.one_pixel import TEXEL, drawn, interpreted

# Mesa 22 ignores flat shading for ARB programs, and not for GLSL.
SMOOTH = Conditions(smooth_colors=True)
GENERATORS = {"nv": random_nv_pair, "d3d9": random_d3d9.random_pair}
SHOW_SET = "!!FP1.0\nMOVR o[COLR], f[TEX0];\nEND"
VS_3 = "vs_3_0\ndcl_position v0\ndcl_position o0\nmov o0, v0"


def color(driver, vertex, fragment, **constants):
    """Constants are for the stage that is under test: the vertex stage, if it is NV's."""
    stage = Stage.VERTEX if fragment is SHOW_SET else Stage.FRAGMENT
    spelled = "c[{}]".format if stage is Stage.VERTEX else str
    held = {Parameter(stage, spelled(n.lstrip("_"))): value for n, value in constants.items()}
    programs = vertex and codemotion.parse(vertex), codemotion.parse(fragment)
    ((_, lanes),) = drawn(driver, *programs, conditions=Conditions(held))
    return lanes if lanes is None else lanes.tolist()


def same_as_arb(driver, pair, conditions=SMOOTH):
    difference = compare(driver, pair, TranslatedPair(pair.vertex, pair.fragment), conditions)
    assert difference.same, difference.message


def test_every_arithmetic_opcode_has_a_formula():
    others = (Form.FLOW, Form.KILL, Form.LOOKUP)
    assert {name for name, opcode in OPCODES.items() if opcode.form not in others} <= set(FORMULAS)


@pytest.mark.parametrize("seed", range(30, 46))
def test_random_arb_draws_as_the_driver_runs_it(driver, seed):
    same_as_arb(driver, read_pair(*random_pair(seed)))


@pytest.mark.parametrize("name", ["sobel", "fft", "bicubic"])
def test_the_gallery_draws_as_the_driver_runs_it(driver, name):
    same_as_arb(driver, Pair(*gallery.programs(*gallery.texts(name))))


def test_the_instrumented_copy_computes_the_same(driver):
    pair = TranslatedPair(*map(codemotion.parse, random_nv_pair(1)))
    copy, factors = pair.with_rounding()
    assert compare(driver, pair, copy, Conditions(dict.fromkeys(factors, (1, 1, 1, 1)))).same


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("MOVR R0, R5;", [0, 0, 0, 0]),
        ("MOVR R0, -|{1, -2, 3, -4}.wzyx|;", [-4, -3, -2, -1]),
        ("MOVH R0, {0.1, 2049, 2051, 1e-7};", [1638 / 16384, 2048, 2052, 2**-23]),
        ("MOVR H1, {70000, -70000, 65519, 0}; MOVR R0, H1;", [np.inf, -np.inf, 65504, 0]),
        ("MOVX R0, {0.1, 3, -3, 1};", [102 / 1024, 2047 / 1024, -2, 1]),
        ("MOVRC RC, {-1, 0, 1, 2}; MOVR R0 (GT.wxzy), 7;", [7, 0, 7, 0]),
        ("MOVRC R1, {1, 0, 1, 0}; MOVRC R1 (NE), {0, 5, 5, 5}; MOVR R0 (EQ), 1;", [1, 1, 0, 1]),
        ("PK4UB R1.x, {0, 0.2, 2, 0.25}; UP4UB R0, R1.x;", [0, 0.2, 1, 64 / 255]),
        ("PK4B R1.x, {-2, 0, 1, -0.5}; UP4B R0, R1.x;", [-128 / 127, 0, 1, -64 / 127]),
        ("PK2H R1.x, {1.5, -3}; UP2H R0, R1.x;", [1.5, -3, 1.5, -3]),
        ("PK2US R1.x, {2, 0.2}; UP2US R0, R1.x;", [1, 0.2, 1, 0.2]),
        ("PK2H R0, {0, 1.875};", [1, 1, 1, 1]),
        ("MOVR R1, {0, 2, 0, 0}; RFLR R0.xyz, R1, {1, 2, 3, 4};", [-1, 2, -3, 0]),
        ("MOVR R1, {1, 2}; X2DR R0, R1, R1, {1, 2, 3, 4};", [6, 13, 6, 13]),
        ("MULR R1, f[WPOS], 3; DDXR R0.xy, R1; DDYR R0.zw, R1.xyxy;", [3, 0, 0, 3]),
        ("TXD R0, R1, R1, R1, TEX3, 2D;", TEXEL),
        ("MOVRC RC, {1, 1, -1, 1}; KIL LT.xyww;", [0, 0, 0, 0]),
        ("MOVRC RC, {1, 1, -1, 1}; KIL LT;", None),
    ],
)
def test_nv_fragment_programs(driver, body, expected):
    lanes = color(driver, None, f"!!FP1.0\n{body}\nMOVR o[COLR], R0;\nEND")
    assert lanes == (expected and pytest.approx(expected, rel=1e-6))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("MOV o[TEX0].y, c[1];", [0, 1, 0, 1]),
        ("ARL A1, c[2]; MOV o[TEX0], c[A1.y + 1];", [1, 1, 1, 1]),
        ("ARR A0, c[2]; ARA A0.xy, A0; MOV o[TEX0], c[A0.x - 3];", [1, 1, 1, 1]),
        ("ARL A0, -c[3]; MOV o[TEX0], c[A0.x];", [0, 0, 0, 0]),
        ("RCC o[TEX0], R0.x;", [2.0**64] * 4),
        (
            "MOV R1, c[3]; top: ADD R0, R0, c[2]; SUBC R1, R1, c[1]; BRA top (GT.x);"
            "MOV o[TEX0], R0;",
            [7.5, 1.5, 6, 0],
        ),
        ("CAL add; CAL add; MOV o[TEX0], R0; RET; add: ADD R0, R0, c[3]; RET;", [6] * 4),
        ("down: ADD R0, R0, c[1]; MOV o[TEX0], R0; CAL down; MOV o[TEX0], c[2];", [5] * 4),
        ("on: ADD R0, R0, c[1]; MOV o[TEX0], R0; BRA to; to: CAL on; MOV o[TEX0], c[2];", [5] * 4),
        ("ever: ADD R0, R0, c[1]; MIN o[TEX0], R0, c[3]; BRA ever;", [3] * 4),
        ("CAL last; MOV o[TEX0], c[3]; last: ADD o[TEX0], R0, c[1];", [1] * 4),
    ],
)
def test_nv_vertex_programs(driver, body, expected):
    vertex = f"!!VP2.0\nMOV o[TEX0].x, R9;\nmain: MOV o[HPOS], v[OPOS];\n{body}\nEND"
    lanes = color(driver, vertex, SHOW_SET, _1=(1,), _2=(2.5, 0.5, 2, 0), _3=(3,))
    assert lanes == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("cmp r0, c0, c0.z, c0.w", [2, 1, 1, 1]),
        ("setp_gt p0, c0, r0\n(!p0) mov r0, c1.z", [2, 2, 0, 0]),
        ("if b0\nmov r0, c1\nelse\nmov r0, c0\nendif", [0, 1, 2, 3]),
        ("if b1\nmov r0, c1\nelse\nmov r0, c0\nendif", [-1, 0, 1, 2]),
        ("rep i0\nrep i0\nadd r0, r0, c1\nendrep\nendrep", [0, 9, 18, 27]),
        ("rep i0\nadd r0, r0, c1\nbreak_ge r0.y, c1.z\nendrep", [0, 2, 4, 6]),
        ("sincos r0.xy, c1.x", [1, 0, 0, 0]),
        ("texld r0, r0, s0", TEXEL),
    ],
)
def test_direct3d_pixel_shaders(driver, body, expected):
    head = "ps_3_0\ndef c0, -1, 0, 1, 2\ndef c1, 0, 1, 2, 3\ndcl_2d s0\nmov r0, c1.x"
    lanes = color(driver, VS_3, f"{head}\n{body}\nmov oC0, r0", b0=(1,), b1=(0,), i0=(3, 0, 1, 0))
    assert lanes == pytest.approx(expected, abs=1e-6)


def test_zero_absorbs_infinity_in_the_first_vertex_programs(driver):
    vertex = "!!VP1.0 MOV o[HPOS], v[OPOS]; RCP R0, c[0].x; DP3 o[TEX0], R0, c[0]; END"
    assert color(driver, vertex, SHOW_SET, _0=(0,)) == [0] * 4


def test_addresses_share_the_stack_with_calls(driver):
    vertex = """!!ARBvp1.0
        OPTION NV_vertex_program3;
        ADDRESS a;
        PARAM table[] = {0, 1, {2, 3, 4, 5}};
        MOV result.position, vertex.position;
        ARL a, table[2];
        PUSHA a;
        CAL change;
        POPA a;
        MOV result.texcoord[0], table[a.x];
        RET;
        change: ARL a, table[0]; RET;
        END"""
    assert color(driver, vertex, SHOW_SET) == pytest.approx([2, 3, 4, 5], rel=1e-5)


def test_direct3d_loops_index_outputs_and_keep_the_outer_counter(driver):
    vertex = """vs_3_0
        def c1, 1, 2, 3, 4
        def c2, 10, 20, 30, 40
        defi i0, 2, 1, 1, 0
        defi i1, 1, 7, 0, 0
        dcl_position v0
        dcl_position o0
        dcl_color o1
        dcl_normal o2
        mov o0, v0
        loop aL, i0
        call l0
        mov o[aL], c[aL]
        endloop
        ret
        label l0
        loop aL, i1
        mov r0, c[aL]
        endloop
        ret"""
    fragment = "ps_3_0\ndcl_normal v0\ndcl_color v5\nmov r0, v0\nadd oC0, r0, v5"
    assert color(driver, vertex, fragment) == pytest.approx([11, 22, 33, 44], rel=1e-5)


@pytest.mark.parametrize("language", GENERATORS)
def test_the_interpreter_agrees(driver, language):
    compared = 0
    for seed in range(24):
        vertex, fragment = map(codemotion.parse, GENERATORS[language](seed))
        if any(each.opcode.name in ("DDX", "DDY") for each in fragment.instructions):
            continue  # the interpreter's pixels have no neighbours
        for scene, lanes in drawn(driver, vertex, fragment, turns=3):
            expected = interpreted(vertex, fragment, scene)
            if expected is None:
                assert lanes is None, seed
            elif (defined := np.isfinite(expected)).any():
                assert lanes[defined] == pytest.approx(expected[defined], 5e-3, 5e-3), seed
                compared += 1
    assert compared > 24


@pytest.mark.parametrize("language", GENERATORS)
def test_random_pairs_keep_their_picture(driver, language):
    results = [codemotion.optimize(*GENERATORS[language](seed)) for seed in range(10)]
    assert sum(check_picture(driver, result) for result in results if result.changed) >= 4


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("ADDH R0, f[TEX0], 0.25;", "ADDH R0, f[TEX0], 0.27;"),
        ("ADDR R0, f[TEX0], 0.25;", "ADDH R0, f[TEX0], 0.25;"),
        ("MOVRC RC, f[TEX0]; MOVR R0 (GT), 1;", "MOVRC RC, f[TEX0]; MOVR R0 (GT.x), 1;"),
    ],
)
def test_a_wrong_rewrite_is_caught(driver, before, after):
    pairs = [
        (None, codemotion.parse(f"!!FP1.0 {b} MOVR o[COLR], R0; END")) for b in (before, after)
    ]
    assert compare_builds(driver, *pairs).verdict is Verdict.DIFFERENT


def test_nv_attributes_are_those_of_fixed_function_and_of_arb(driver):
    nv = "!!VP1.1\nOPTION NV_position_invariant;\nMOV o[TEX0], v[COL0];\nMOV o[TEX1], v[TEX1];END"
    arb = """!!ARBvp1.0\nOPTION ARB_position_invariant;
        MOV result.texcoord[0], vertex.color; MOV result.texcoord[1], vertex.texcoord[1]; END"""
    fragment = codemotion.parse(
        "!!ARBfp1.0\nADD result.color, fragment.texcoord[0], fragment.texcoord[1];\nEND"
    )
    assert compare_builds(driver, *((codemotion.parse(v), fragment) for v in (nv, arb))).same


def test_what_cannot_be_translated_is_refused(driver):
    fragment = codemotion.parse(SHOW_SET)
    (copy,) = fragment.instructions
    unknown = replace(copy, opcode=replace(copy.opcode, name="NEW"))
    with pytest.raises(ShaderError, match="NEW has no translation"):
        driver.check(TranslatedPair(None, replace(fragment, instructions=(unknown,))))
    with pytest.raises(ShaderError, match="cannot draw this program, because"):
        driver.check(TranslatedPair(None, codemotion.parse("ps_1_1\ntex t0\nmov r0, t0")))
    with pytest.raises(ShaderError, match="one language only"):
        compare_builds(driver, (None, fragment), (codemotion.parse(VS_3), fragment))
