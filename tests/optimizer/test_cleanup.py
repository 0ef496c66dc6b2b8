"""Gains that need no vertex stage, and look-alikes that must be left alone."""

import pytest

from tests.support.pairs import (
    UV,
    VERTEX,
    assert_same_picture,
    fragment,
    opcodes,
    optimized,
    outcome_of,
    taps,
)

A, B = f"TEX a, {UV}, texture[0], 2D;", f"TEX b, {UV}, texture[1], 2D;"

# The statements, and the opcodes that remain.
GAINS = {
    "dead arithmetic": (f"{A} MUL b, a, a; ABS result.color, a;", "TEX ABS"),
    "dead lookup": (f"{A} {B} ABS result.color, a;", "TEX ABS"),
    "dead lanes": (f"{A} RCP b.w, a.x; ABS b.xyz, a; FRC result.color, b.xyzx;", "TEX ABS FRC"),
    "overwritten output": (f"{A} FRC result.color, a; ABS result.color, a;", "TEX ABS"),
    "last copy": (f"{A} MUL a, a, a; MOV result.color, a;", "TEX MUL"),
    "last copy of a lookup": (f"{A} MOV result.color, a;", "TEX"),
    "last copy of two parts": (
        f"{A} ABS b.xyz, a; FRC b.w, a; MOV result.color, b;",
        "TEX ABS FRC",
    ),
    "last copy that clamps": (f"{A} MUL a, a, a; MOV_SAT result.color, a;", "TEX MUL"),
    "copies": (f"{A} MOV b, -a.yzwx; MOV c, b.yxwz; MAX result.color, c, a;", "TEX MAX"),
    "literals": (f"{A} ADD b, 1, 2; RCP b, b.x; MAX result.color, a, b;", "TEX MAX"),
    "repeated work": (f"{A} FRC b, a; FRC c, a; MAX result.color, b, c.yzwx;", "TEX FRC MAX"),
}


def program(statements):
    return fragment("TEMP a, b, c;", statements.replace("; ", ";\n"))


@pytest.mark.parametrize("name", GAINS)
@pytest.mark.parametrize("partner", [VERTEX, None], ids=["paired", "alone"])
def test_gains(name, partner, driver):
    statements, remaining = GAINS[name]
    result = optimized(partner, program(statements))
    assert opcodes(result.fragment) == remaining.split()
    assert result.vertex == partner
    saved = statements.count(";") - len(remaining.split())
    assert (result.gain_from_cleanup, result.gain_from_motion) == (saved, 0)
    assert_same_picture(driver, result)


NO_GAINS = {
    "a lookup read only by a kill": f"{A} KIL a; MOV result.color, 1;",
    "a copy of an input": f"MOV result.color, {UV};",
    "a swizzled copy of a lookup": f"{A} MOV result.color, a.wzyx;",
    "a result that is also read": f"{A} MOV result.color, a; FRC result.depth.z, a.x;",
    "lookups in two textures": f"{A} {B} MAX result.color, a, b;",
    "one text, two values": f"{A} MUL a, a, a; MUL a, a, a; ABS result.color, a;",
    "a literal that overflows": f"{A} MUL b, 1e30, 1e30; MIN result.color, a, b;",
    "a division by literal zero": f"{A} RCP b, {{0}}.x; MIN result.color, a, b;",
    "a power of a negative literal": f"{A} POW b, {{-3}}.x, {{2}}.x; MIN result.color, a, b;",
}


@pytest.mark.parametrize("name", NO_GAINS)
def test_no_gains(name):
    text = program(NO_GAINS[name])
    result = optimized(VERTEX, text)
    assert (result.vertex, result.fragment) == (VERTEX, text)


def test_a_copy_whose_source_is_overwritten_keeps_the_old_value(driver):
    text = program(f"{A} MOV b, a; FRC a, a; MAX c, a, b.yzwx; MOV result.color, c;")
    result = optimized(VERTEX, text)
    assert result.changed
    assert_same_picture(driver, result)


@pytest.mark.parametrize(
    ("instruction", "value"),
    [
        ("RSQ b, {-4}.x", "0.5"),
        ("FLR b, -1.25", "-2"),
        ("FRC b, -1.25", "0.75"),
        ("CMP b, 0, 5, 7", "7"),
        ("SGE b, 3, 3", "1"),
        ("DPH b, {1, 2, 3, 100}, {1, 1, 1, 7}", "13"),
    ],
)
def test_folding_at_the_edges(instruction, value):
    rest = "MAX result.color, a, b;"
    result = optimized(VERTEX, program(f"{A} {instruction}; {rest}"))
    assert outcome_of(result, instruction) == "folded"
    assert result.fragment == optimized(VERTEX, program(f"{A} MOV b, {value}; {rest}")).fragment


def test_motion_and_clean_up_are_counted_apart():
    result = optimized(VERTEX, taps({(n / 64, 0): n / 8 for n in (1, 2, 3)}))
    assert (result.before.instructions, result.after.instructions) == (10, 6)
    assert (result.gain_from_motion, result.gain_from_cleanup) == (3, 1)
