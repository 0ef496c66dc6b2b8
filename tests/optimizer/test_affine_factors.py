"""A decoded texel that is scaled by an input hands its decoding to the carrier."""

import pytest

import codemotion
from bench.harness.contract import check_picture, check_text

VERTEX = """!!ARBvp1.0
OPTION ARB_position_invariant;
MOV result.texcoord[0], vertex.texcoord[0];
SUB result.texcoord[1], state.light[0].position, vertex.position;
MOV result.color, vertex.color;
END
"""
LIGHT = "fragment.texcoord[1]"


def fragment(use, decoding="MAD n, n, 2, -1;"):
    lookup = "TEX n, fragment.texcoord[0], texture[0], 2D;"
    return f"!!ARBfp1.0\nTEMP n, t;\n{lookup}\n{decoding}\n{use}\nEND\n"


@pytest.mark.parametrize(
    ("use", "written"),
    [
        (f"DP3 result.color, n, {LIGHT};", "DPH result.color"),
        (f"DP3_SAT result.color, {LIGHT}, n.wyzx;", "DPH_SAT result.color"),
        (f"MUL result.color, n, {LIGHT};", "MAD result.color"),
        (f"MAD_SAT result.color, n, {LIGHT}, fragment.texcoord[0];", "MAD_SAT result.color"),
    ],
)
def test_the_decoding_moves(use, written, driver):
    result = codemotion.optimize(VERTEX, fragment(use))
    assert (result.after.instructions, result.gain_from_motion) == (2, 1)
    assert written in result.fragment
    assert result.evidence.proved
    assert check_picture(driver, result)
    check_text(VERTEX, fragment(use), result)


@pytest.mark.parametrize(
    "text",
    [
        fragment(f"DP3 t, n, {LIGHT}; SGE result.color, t, 0;"),
        fragment(f"DP3 t.x, n, {LIGHT}; POW result.color, t.x, {{8}}.x;"),
        fragment(f"DP3 t, n, {LIGHT}; MUL result.color, t, n;"),
        fragment("DP3 result.color, n, fragment.color;"),
        fragment(f"DP3 result.color, n, {LIGHT};", "MAD n, n, program.env[0], -1;"),
        fragment(f"DP3 result.color, n, {LIGHT};", "MAD n, n, state.fog.params.w, -1;"),
    ],
    ids=["step", "power", "used-again", "colour", "parameter", "infinite"],
)
def test_it_stays(text):
    result = codemotion.optimize(VERTEX, text)
    assert (result.vertex, result.warnings) == (VERTEX, ())
