"""What each promise allows, what it does not, and what the host is then told to do."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

import codemotion
from tests.support.driver import unavailable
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

SHOW = "TEX result.color, at, texture[0], 2D;"
SHIFT = f"ADD at, {UV}, 0.125;"
WITH_COLOR = vertex(PASS_UV, "MOV result.color, vertex.color;")
FULL = vertex(*(f"MOV result.texcoord[{n}], vertex.texcoord[{n}];" for n in range(8)))


def program(*statements):
    return fragment("TEMP at, t;", *statements)


# The first instruction stays for this reason without the promise, and has this outcome with it.
CASES = {
    "mirrored-parameters": (
        VERTEX,
        (f"ADD at, {UV}, program.local[3];", SHOW),
        "fragment-parameter",
        "moved",
    ),
    "host-precomputes": (
        VERTEX,
        ("SIN t.x, program.env[1].y;", f"MAX result.color, {UV}, t.x;"),
        "fragment-parameter",
        "precomputed",
    ),
    "new-vertex-program": (None, (SHIFT, SHOW), "no-vertex-program", "moved"),
    "exclusive-pair": (FULL, (SHIFT, SHOW), "no-room", "moved"),
    "smooth-colors": (
        WITH_COLOR,
        ("MAD at, fragment.color, 0.5, 0.25;", SHOW),
        "color-input",
        "moved",
    ),
    "tolerant-steps": (
        VERTEX,
        (f"MUL t, {UV}, 3;", "FLR result.color, t;"),
        "reaches-step",
        "moved",
    ),
    "finite-values": (
        VERTEX,
        ("RCP t, state.fog.color.x;", f"MIN result.color, {UV}, t;"),
        "may-be-infinite",
        "moved",
    ),
}
# Promises that would be another way to the same gain.
ALTERNATIVES = {"exclusive-pair": "new-vertex-program", "finite-values": "host-precomputes"}


@pytest.mark.parametrize("promise", CASES)
def test_a_promise_frees_its_work(promise, driver):
    partner, statements, _, action = CASES[promise]
    result = optimized(partner, program(*statements), assume=promise)
    assert outcome_of(result, statements[0]) == action
    assert result.after.instructions == 1
    implied = {"exclusive-pair"} if promise == "new-vertex-program" else set()
    assert set(result.promises) - implied == {promise}
    assert [task.promise for task in result.todo] == [promise]
    assert_same_picture(driver, result)


@pytest.mark.parametrize("promise", CASES)
def test_no_other_promise_frees_it(promise):
    partner, statements, reason, _ = CASES[promise]
    text = program(*statements)
    assert outcome_of(optimized(partner, text), statements[0]) == reason
    others = set(CASES) - {promise, ALTERNATIVES.get(promise)}
    assert not optimized(partner, text, assume=sorted(others)).changed


def test_promises_that_were_not_needed_are_not_listed():
    spare = set(CASES) - {"new-vertex-program", "exclusive-pair"}
    result = optimized(VERTEX, program(SHIFT, SHOW), assume=sorted(spare))
    assert outcome_of(result, "ADD") == "moved"
    assert (result.promises, result.todo) == ((), ())


def test_every_listed_promise_has_its_task():
    text = program("RCP t, program.local[0].x;", f"MAD at, t, {UV}, 0.5;", SHOW)
    result = optimized(VERTEX, text, assume=["host-precomputes", "mirrored-parameters"])
    assert opcodes(result.fragment) == ["TEX"]
    assert set(result.promises) == {task.promise for task in result.todo}


def test_an_unknown_promise_is_refused():
    with pytest.raises(codemotion.OptionError, match="smooth-colors"):
        codemotion.optimize(VERTEX, program(SHIFT, SHOW), assume="smooth-colours")


def test_a_mirror_takes_no_slot_that_the_vertex_program_uses(driver):
    partner = vertex(
        "PARAM unread[3] = {program.local[1..3]};",
        "ADD result.texcoord[0], vertex.texcoord[0], program.local[0];",
    )
    text = program(f"MAD at, {UV}, program.local[0], program.env[2];", SHOW)
    result = optimized(partner, text, assume="mirrored-parameters")
    assert sorted(task.inputs for task in result.todo) == [
        ("program.env[2]",),
        ("program.local[0]",),
    ]
    slots = {task.parameter for task in result.todo}
    assert len(slots) == 2
    assert not slots & {f"program.local[{n}]" for n in range(4)}
    assert all(task.stage == "vertex" and task.parameter in result.vertex for task in result.todo)
    assert_same_picture(driver, result)


def test_fragment_state_is_not_mirrored():
    text = program(f"ADD at, {UV}, state.texenv[0].color;", SHOW)
    assert (
        outcome_of(optimized(VERTEX, text, assume="mirrored-parameters"), "ADD") == "fragment-state"
    )


def test_a_smooth_colour_is_clamped_before_the_moved_work(driver):
    partner = vertex("MAD result.color, vertex.color, 4, -1.5;")
    text = program("MUL t, fragment.color, 0.5;", "ABS result.color, t;")
    result = optimized(partner, text, assume="smooth-colors")
    assert {"MIN", "MAX"} <= set(opcodes(result.vertex))
    assert_same_picture(driver, result)


def test_a_back_colour_outweighs_the_promise_of_smooth_colours():
    partner = vertex("MOV result.color, vertex.color;", "MOV result.color.back, 0.5;")
    text = program("MUL at, fragment.color, 0.5;", SHOW)
    assert outcome_of(optimized(partner, text, assume="smooth-colors"), "MUL") == "color-input"


def test_tolerant_steps_never_covers_a_value_that_was_exact():
    text = program("MUL t, state.fog.color, 3;", f"SGE result.color, t, {UV};")
    assert outcome_of(optimized(VERTEX, text, assume="tolerant-steps"), "MUL") == "reaches-step"


def test_an_exclusive_pair_loses_its_unread_outputs():
    result = optimized(FULL, program(SHIFT, SHOW), assume="exclusive-pair")
    assert result.after.interpolators == 1


@pytest.mark.parametrize(
    "statements",
    [
        ("ADD at, fragment.texcoord[3], 0.125;", SHOW),
        (SHIFT, "TXP t, at, texture[0], 2D;", "MUL result.color, t, fragment.color;"),
        (SHIFT, "TEX t, at, texture[0], 3D;", "MAX result.color, t, fragment.color.secondary.x;"),
        (SHIFT, "TEX t, at, texture[0], 2D;", "MAX result.color, t, fragment.fogcoord.x;"),
    ],
    ids=["texture-matrix", "color", "secondary-color", "fog"],
)
def test_a_new_vertex_program_stands_in_for_fixed_function(statements, driver):
    result = optimized(None, program(*statements), assume="new-vertex-program")
    assert outcome_of(result, "ADD") == "moved"
    assert_same_picture(driver, result)


def test_no_vertex_program_is_made_for_no_gain():
    result = optimized(None, program(f"FRC at, {UV};", SHOW), assume="new-vertex-program")
    assert (result.vertex, result.promises, result.todo) == (None, (), ())


def test_a_classic_filter_loses_all_its_coordinate_arithmetic(driver):
    square = {(x, y): 0.125 for x in (-1, 0, 1) for y in (-1, 0, 1)}
    promises = ("new-vertex-program", "mirrored-parameters")
    result = optimized(None, taps(square, step="program.local[0]"), assume=promises)
    assert result.after.instructions <= 18
    assert {task.promise for task in result.todo} == set(promises)
    assert_same_picture(driver, result)


@pytest.mark.parametrize("name", ["program.local[0]", "angle"])
def test_a_declared_constant_is_folded(name, driver):
    text = program(
        "PARAM angle = program.local[0];", "COS t.x, angle.x;", f"MUL at, {UV}, t.x;", SHOW
    )
    result = optimized(VERTEX, text, constants={name: (0.5, 0, 0, 0)})
    assert opcodes(result.fragment) == ["TEX"]
    assert "0.87758" in result.vertex
    assert result.promises == ()
    assert [str(task) for task in result.todo] == [
        "Keep the fragment program's program.local[0] at (0.5, 0, 0, 0)."
    ]
    assert_same_picture(driver, result)


def test_a_constant_of_one_stage_says_nothing_of_the_other():
    text = program(f"ADD at, {UV}, program.local[0];", SHOW)
    result = optimized(VERTEX, text, constants={"vertex:program.local[0]": 0.5})
    assert outcome_of(result, "ADD") == "fragment-parameter"
    assert result.todo == ()


def test_a_constant_that_was_not_needed_is_no_duty():
    result = optimized(VERTEX, program(SHIFT, SHOW), constants={"program.local[5]": 1})
    assert result.todo == ()


A, B = np.array([0.75, -1.7, 2.5, 0.25]), np.array([1.5, 0.5, -3.0, 2.0])
FORMULAS = {
    "MAD t, a, b, -a.wzyx;": A * B - A[::-1],
    "DPH t, a, b;": A[:3] @ B[:3] + B[3],
    "XPD t.xyz, a, b; MOV t.w, 0.5;": [*np.cross(A[:3], B[:3]), 0.5],
    "LRP t, a, b, 2;": A * B + (1 - A) * 2,
    "RSQ t, a.y;": 1.7**-0.5,
    "RCP t, b.z;": -1 / 3,
    "FRC t, a;": [0.75, 0.3, 0.5, 0.25],
    "FLR t, a;": [0, -2, 2, 0],
    "CMP t, a, b, 7;": [7, 0.5, 7, 7],
    "SGE t, a, b;": [0, 0, 1, 0],
    "SLT t, a, b;": [1, 1, 0, 1],
    "ADD_SAT t, a, b.y;": [1, 0, 1, 0.75],
    "MIN t, a, b; ABS t, t;": [0.75, 1.7, 3, 0.25],
    "POW t, a.z, b.x;": 2.5**1.5,
    "EX2 t, a.y;": 2**-1.7,
    "LG2 t, a.z;": np.log2(2.5),
    "SIN t.xy, a.y; COS t.zw, a.y;": np.repeat([np.sin(-1.7), np.cos(-1.7)], 2),
}


def run_c(task, inputs, folder):
    if not shutil.which("cc"):
        unavailable("there is no C compiler")
    (folder / "host.c").write_text(f"#include <math.h>\n{task.c}")
    flags = ("-std=c99", "-Wall", "-Werror", "-pedantic", "-shared", "-fPIC")
    subprocess.run(["cc", *flags, "host.c", "-o", "host.so", "-lm"], cwd=folder, check=True)
    function = ctypes.CDLL(folder / "host.so")[re.search(r"void (\w+)", task.c)[1]]
    vector = ctypes.c_float * 4
    function(*(vector(*inputs[name]) for name in task.inputs), out := vector())
    return list(out)


@pytest.mark.parametrize("formula", FORMULAS)
def test_host_formulas_agree_in_c_and_python(formula, tmp_path, driver):
    names = "PARAM a = program.local[0]; PARAM b = program.env[0];"
    text = program(names, formula, f"MAX result.color, {UV}, t;")
    result = optimized(VERTEX, text, assume="host-precomputes")
    assert opcodes(result.fragment) == ["MAX"]
    (task,) = result.todo
    assert task.parameter != "program.local[0]"
    inputs = {"program.local[0]": A, "program.env[0]": B}
    computed = task.compute(inputs)
    assert run_c(task, inputs, tmp_path) == pytest.approx(computed, rel=1e-6)
    # Which lane holds what is the optimizer's choice; the driver checks that it is read rightly.
    for expected in np.atleast_1d(FORMULAS[formula]):
        assert pytest.approx(expected, rel=1e-5) in computed
    assert_same_picture(driver, result)
