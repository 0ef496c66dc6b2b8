"""Each promise admits the rewrites that it should, and no others."""

import numpy as np
import pytest

from codemotion.source import Stage
from codemotion.verify import Pair, Parameter
from tests.support.interpreted import PASS_UV, interpreter, pair, verdicts

SAME, DIFFERENT = {"same"}, {"different"}
FRAGMENT_SLOT = Parameter(Stage.FRAGMENT, "program.local[0]")
VERTEX_SLOT = Parameter(Stage.VERTEX, "program.local[5]")


def assert_needs(before, after, **promise):
    assert verdicts(before, after) == DIFFERENT
    assert verdicts(before, after, **promise) == SAME


def test_constants():
    before = pair("MUL result.color, uv, program.local[0];")
    after = pair("MUL result.color, uv, {1, 2, 3, 0.1};")
    assert_needs(before, after, constants={FRAGMENT_SLOT: (1, 2, 3, 0.1)})
    assert verdicts(before, after, constants={FRAGMENT_SLOT: (1, 2, 3, 0.11)}) == DIFFERENT


def test_mirrored_parameter():
    before = pair("ADD result.color, uv, program.local[0];")
    after = pair(
        "MOV result.color, carrier;",
        PASS_UV + "ADD result.texcoord[1], vertex.texcoord[0], program.local[5];",
    )
    assert_needs(before, after, uploads={VERTEX_SLOT: lambda read: read(FRAGMENT_SLOT)})


def test_upload_over_a_slot_that_the_original_reads_is_caught():
    both = pair("MOV result.color, uv;", "MOV result.texcoord[0], program.local[5];")
    assert (
        verdicts(both, both, uploads={VERTEX_SLOT: lambda read: read(FRAGMENT_SLOT)}) == DIFFERENT
    )


def test_step_that_the_host_computes_in_float32():
    def formula(read):
        return np.floor(read(FRAGMENT_SLOT).astype(np.float32) * np.float32(0.7) * np.float32(10))

    before = pair("MUL a, program.local[0], 0.7; MUL a, a, 10; FLR a, a; MUL result.color, a, uv;")
    after = pair("MUL result.color, program.local[1], uv;")
    assert_needs(before, after, uploads={Parameter(Stage.FRAGMENT, "program.local[1]"): formula})


def test_exclusive_pair_frees_varyings():
    before = pair("ADD result.color, uv, 1;", PASS_UV + "MOV result.color, vertex.color;")
    after = pair("MOV result.color, uv;", "ADD result.texcoord[0], vertex.texcoord[0], 1;")
    assert_needs(before, after, exclusive_pair=True)


@pytest.mark.parametrize("output", ["result.position", "result.pointsize"])
def test_exclusive_pair_keeps_position_and_size_to_the_bit(output):
    before = pair("MOV result.color, uv;", PASS_UV + f"MUL {output}, vertex.position, 0.3;")
    after = pair("MOV result.color, uv;", PASS_UV + f"MUL {output}, vertex.position, 0.30000004;")
    assert verdicts(before, after, exclusive_pair=True) == DIFFERENT


def test_position_invariance_cannot_be_spelled_out():
    fragment = interpreter("!!ARBfp1.0\nMOV result.color, 1;\nEND")
    rows = "".join(
        f"DP4 result.position.{lane}, state.matrix.mvp.row[{row}], vertex.position;"
        for row, lane in enumerate("xyzw")
    )
    before = Pair(interpreter("!!ARBvp1.0\nOPTION ARB_position_invariant;\nEND"), fragment)
    assert verdicts(before, Pair(interpreter(f"!!ARBvp1.0\n{rows}\nEND"), fragment)) == DIFFERENT


CLAMP = "MAX a, {0}, 0; MIN a, a, 1;"
FRONT = "MOV result.color, vertex.color;"
BOUNDED = CLAMP.format("vertex.color") + "MOV result.color, a;"
UNIFORM = CLAMP.format("program.env[0]") + "MOV result.color, a;"


@pytest.mark.parametrize(
    ("vertex", "clamp"),
    [
        ("MOV result.color, program.env[0];", CLAMP.format("program.env[0]")),
        (BOUNDED, ""),
        (UNIFORM + "MOV result.color.back, 0.5;", ""),
    ],
    ids=["unclamped", "flat", "two-sided"],
)
def test_smooth_colors(vertex, clamp):
    before = pair("MUL result.color, fragment.color, 2;", vertex)
    after = pair("MOV result.color, carrier;", vertex + clamp + "MUL result.texcoord[1], a, 2;")
    assert_needs(before, after, smooth_colors=True)


def test_smooth_colors_are_still_clamped():
    before = pair("MUL result.color, fragment.color, 2;", FRONT)
    after = pair("MOV result.color, carrier;", FRONT + "MUL result.texcoord[1], vertex.color, 2;")
    assert verdicts(before, after, smooth_colors=True) == DIFFERENT


def test_smooth_colors_can_overshoot():
    before = pair("MOV_SAT result.color, fragment.color;", FRONT)
    after = pair("MOV result.color, fragment.color;", FRONT)
    assert verdicts(before, after, smooth_colors=True) == DIFFERENT


STEPS = [
    "FLR result.color, {};",
    "FRC result.color, {};",
    "SGE result.color, {}, 1;",
    "SUB b, {}, 1; CMP result.color, b, uv, 7;",
    "SUB b, {}, 1; KIL b; MOV result.color, uv;",
    "MOV result.depth, {}; MOV result.color, uv;",
]


def before_a_step(step, offset):
    hoisted = f"MAD result.texcoord[1], vertex.texcoord[0], 3, {offset};"
    return pair("MAD a, uv, 3, 1;" + step.format("a")), pair(
        step.format("carrier"), PASS_UV + hoisted
    )


@pytest.mark.parametrize("step", STEPS)
def test_tolerant_steps(step):
    assert_needs(*before_a_step(step, 1), tolerant_steps=True)
    assert verdicts(*before_a_step(step, 1.25), tolerant_steps=True) == DIFFERENT


def test_tolerant_steps_do_not_cover_what_a_step_has_made_exact():
    whole = "MUL a, uv, 64; FLR a, a;"
    before = pair(f"{whole} SGE result.color, a, 3;")
    after = pair(f"{whole} SGE result.color, a, 3.000001;")
    assert verdicts(before, after, tolerant_steps=True) == DIFFERENT


def test_tolerant_steps_do_not_cover_exact_values():
    before = pair("FLR result.color, state.fog.color;")
    after = pair("FLR result.color, carrier;", PASS_UV + "MOV result.texcoord[1], state.fog.color;")
    assert verdicts(before, after, tolerant_steps=True) == DIFFERENT


def test_finite_values():
    work = "SUB a, state.fog.color, 1; RCP {}, a.x;"
    before = pair(work.format("b") + "MUL_SAT result.color, b, uv;")
    use = "MUL_SAT result.color, carrier, uv;"
    assert_needs(before, pair(use, PASS_UV + work.format("result.texcoord[1]")), finite_values=True)
    undefined = pair(use, PASS_UV + "MOV result.texcoord[1], d;")
    assert verdicts(before, undefined, finite_values=True) == DIFFERENT
