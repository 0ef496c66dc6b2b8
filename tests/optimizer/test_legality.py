"""Every fragment opcode against every kind of operand: does it move, and if not, why?

The answers follow from the ARB specifications and from what commutes with interpolation. They are
written out here, apart from the opcode table, so that a wrong row there cannot approve itself.
"""

import pytest

from tests.support.pairs import (
    assert_same_picture,
    fragment,
    opcodes,
    optimized,
    outcome_of,
    vertex,
)

VERTEX = vertex(
    "MOV result.texcoord[0], vertex.texcoord[0];",
    "MOV result.texcoord[1], vertex.texcoord[1];",
    "MOV result.texcoord[2], program.local[0];",
    "MOV result.color, vertex.color;",
)
OPERANDS = {
    "literal": "{0.25, 0.5, 0.75, 1.5}",
    "shared-state": "state.light[0].diffuse",
    "passed-down": "fragment.texcoord[2]",
    "affine": "fragment.texcoord[0]",
    "parameter": "program.local[0]",
    "fragment-state": "state.texenv[0].color",
    "color": "fragment.color",
    "position": "fragment.position",
    "texture": "texel",
}
K, L = "{0.5, 0.125, 2, 0.375}", "{0.75, 3, 0.625, 0.25}"

MOVED, FOLDED, NONLINEAR = "moved", "folded", "nonlinear"
INFINITE, STEP, OPERATION = "may-be-infinite", "reaches-step", "fragment-operation"

# `@` is the operand. A step on a passed-down value stays, since interpolation disturbs last bits.
# fmt: off
MATRIX = {
    #                          literal  shared state  passed down     affine
    "ABS r, @":                (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"ADD r, @, {K}":          (FOLDED, MOVED,        MOVED,          MOVED),
    f"ADD_SAT r, @, -{K}":     (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"CMP r, @, {K}, {L}":     (FOLDED, MOVED,        "step-result",  NONLINEAR),
    "COS r, @.x":              (FOLDED, OPERATION,    OPERATION,      NONLINEAR),
    f"DP3 r, @, {K}":          (FOLDED, MOVED,        MOVED,          MOVED),
    "DP3 r, @, @":             (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"DP4 r, @, {K}":          (FOLDED, MOVED,        MOVED,          MOVED),
    "DP4 r, @, @":             (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"DPH r, @, {K}":          (FOLDED, MOVED,        MOVED,          MOVED),
    "DPH r, @, @":             (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"DST r, @, {K}":          (FOLDED, MOVED,        MOVED,          MOVED),
    "DST r, @, @":             (FOLDED, MOVED,        MOVED,          NONLINEAR),
    "EX2 r, @.x":              (FOLDED, INFINITE,     INFINITE,       NONLINEAR),
    "FLR r, @":                (FOLDED, MOVED,        "step-result",  NONLINEAR),
    "FRC r, @":                (FOLDED, MOVED,        "step-result",  NONLINEAR),
    "LG2 r, @.x":              (FOLDED, INFINITE,     INFINITE,       NONLINEAR),
    f"LRP r, @, {K}, {L}":     (FOLDED, MOVED,        MOVED,          MOVED),
    f"LRP r, {K}, @, @.yzwx":  (FOLDED, MOVED,        MOVED,          MOVED),
    f"LRP r, @, @.yzwx, {K}":  (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"MAD r, @, {K}, @.yzwx":  (FOLDED, MOVED,        MOVED,          MOVED),
    f"MAD r, @, @, {K}":       (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"MAX r, @, {K}":          (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"MIN r, @, {K}":          (FOLDED, MOVED,        MOVED,          NONLINEAR),
    "MOV_SAT r, @.yzwx":       (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"MUL r, @, {K}":          (FOLDED, MOVED,        MOVED,          MOVED),
    "MUL r, @, @":             (FOLDED, MOVED,        MOVED,          NONLINEAR),
    f"POW r, @.x, {L}.y":      (FOLDED, INFINITE,     INFINITE,       NONLINEAR),
    "RCP r, @.x":              (FOLDED, INFINITE,     INFINITE,       NONLINEAR),
    "RSQ r, @.x":              (FOLDED, INFINITE,     INFINITE,       NONLINEAR),
    "SCS r.xy, @.x":           (FOLDED, OPERATION,    OPERATION,      NONLINEAR),
    f"SGE r, @, {K}":          (FOLDED, MOVED,        "step-result",  NONLINEAR),
    "SIN r, @.x":              (FOLDED, OPERATION,    OPERATION,      NONLINEAR),
    f"SLT r, @, {K}":          (FOLDED, MOVED,        "step-result",  NONLINEAR),
    f"SUB r, {K}, @":          (FOLDED, MOVED,        MOVED,          MOVED),
    "SWZ r, @, -y, 1, x, 0":   (FOLDED, MOVED,        MOVED,          MOVED),
    f"XPD r.xyz, @, {K}":      (FOLDED, MOVED,        MOVED,          MOVED),
    "XPD r.xyz, @, @.yzwx":    (FOLDED, MOVED,        MOVED,          NONLINEAR),
}
# fmt: on
# With these operands, no opcode leaves.
ANCHORS = {
    "parameter": "fragment-parameter",
    "fragment-state": "fragment-state",
    "color": "color-input",
    "position": "window-position",
    "texture": "texture-data",
}


def cells():
    for form, answers in MATRIX.items():
        for kind, answer in zip(OPERANDS, (*answers, *ANCHORS.values()), strict=True):
            name = form.replace(K, "K").replace(L, "L").replace(",", "")
            yield pytest.param(form, kind, answer, id=f"{name}-{kind}")


def program(instruction, kind, *rest):
    lookup = ["TEX texel, fragment.texcoord[1], texture[1], 2D;"] * (kind == "texture")
    return fragment(
        "TEMP r, base, texel;",
        *lookup,
        "TEX base, fragment.texcoord[1], texture[2], 2D;",
        instruction.replace("@", OPERANDS[kind]) + ";",
        *rest,
    )


@pytest.mark.parametrize(("form", "kind", "answer"), list(cells()))
def test_arithmetic(form, kind, answer, driver):
    opcode, destination = form.split(",")[0].split()
    lanes = {"r": "", "r.xy": ".xyxy", "r.xyz": ".xyzx"}[destination]
    # MAX ends the affine part, and leaves nothing to regroup the instruction with.
    text = program(form, kind, f"MAX result.color, base, r{lanes};")
    result = optimized(VERTEX, text)
    assert outcome_of(result, f"{opcode} {destination},") == answer
    if answer in (MOVED, FOLDED):
        assert opcodes(result.fragment) == ["TEX", "MAX"]
        assert (result.vertex != VERTEX) == (answer == MOVED)
        assert_same_picture(driver, result)
    else:
        assert (result.vertex, result.fragment) == (VERTEX, text)


@pytest.mark.parametrize("kind", OPERANDS)
def test_lighting_stays_since_the_stages_differ_in_its_accuracy(kind):
    text = program("LIT r, @", kind, "MAX result.color, base, r;")
    result = optimized(VERTEX, text)
    assert outcome_of(result, "LIT") in ("not-modelled", NONLINEAR, ANCHORS.get(kind))
    assert (result.vertex, result.fragment) == (VERTEX, text)


@pytest.mark.parametrize("kind", OPERANDS)
@pytest.mark.parametrize("opcode", ["TEX", "TXP", "TXB"])
def test_lookups_stay(opcode, kind):
    text = program(f"{opcode} r, @, texture[0], 2D", kind, "MAX result.color, base, r;")
    result = optimized(VERTEX, text)
    assert outcome_of(result, f"{opcode} r,") == "lookup"
    assert (result.vertex, result.fragment) == (VERTEX, text)


@pytest.mark.parametrize("kind", OPERANDS)
def test_kills_stay(kind):
    result = optimized(VERTEX, program("KIL @", kind, "MOV result.color, base;"))
    assert outcome_of(result, "KIL") == "lookup"
    assert f"KIL {OPERANDS[kind]};" in result.fragment


@pytest.mark.parametrize("kind", OPERANDS)
def test_a_plain_copy_needs_no_interpolator(kind):
    result = optimized(VERTEX, program("MOV r, @", kind, "MAX result.color, base, r;"))
    assert "MOV" not in opcodes(result.fragment)
    assert result.vertex == VERTEX


STEPS = [
    "FLR base, r;",
    "FRC base, r;",
    "SGE base, r, base;",
    "SLT base, base, r;",
    "CMP base, r, base, -base;",
    "KIL r;",
    "MOV result.depth.z, r.x;",
]


@pytest.mark.parametrize("kind", ["shared-state", "passed-down", "affine"])
@pytest.mark.parametrize("step", STEPS)
def test_what_reaches_a_step_stays(step, kind):
    rest = (step, "MAD result.color, base, fragment.position.x, fragment.color;")
    result = optimized(VERTEX, program(f"ADD r, @, {K}", kind, *rest))
    assert outcome_of(result, "ADD r,") == STEP
    assert result.vertex == VERTEX
