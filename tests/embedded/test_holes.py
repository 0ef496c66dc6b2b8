"""Text that the program fills in: what it could touch stays, and the rest moves."""

from pathlib import Path

import pytest

from tests.support.host_code import FRAGMENT, VERTEX, assert_same_picture, report
from tests.support.small_project import contents, make, run

PLAIN = FRAGMENT.replace("\\", "").replace("$", "")
LAST = "gl_FragColor = texture2D(picture, left) + texture2D(picture, right);"


def optimized(fragment, head="", vertex=VERTEX):
    """The two template strings afterwards, and the messages."""
    make({"a.js": f"{head}\nlink(`{vertex}`,\n`{fragment}`);\n"})
    found = report("a.js", "--in-place")
    *_, vertex, _, fragment, _ = Path("a.js").read_text().split("`")
    return vertex, fragment, [each["message"] for each in found["problems"]]


@pytest.mark.parametrize("value", ["0.25", "1.0 + 2.0", "texel.x", "left.y"])
def test_a_value_stays_and_the_rest_moves(value):
    fragment = PLAIN.replace("place + texel * 1.5", "place + ${reach} * 0.125")
    vertex, new, messages = optimized(fragment)
    assert (messages, "place - texel" in vertex, "${reach}" in vertex) == ([], True, False)
    filled = (each.replace("${reach}", value) for each in (fragment, new))
    assert_same_picture((VERTEX, next(filled)), (vertex, next(filled)))


@pytest.mark.parametrize("count", [1, 3])
def test_a_count_may_be_any(count):
    loop = "for (int i = 0; i < ${n}; i++) gl_FragColor += texture2D(picture, place * float(i));"
    fragment = PLAIN.replace(LAST, f"{LAST}\n  {loop}")
    vertex, new, _ = optimized(fragment)
    assert loop in new
    assert "place - texel" in vertex
    filled = (each.replace("${n}", str(count)) for each in (fragment, new))
    assert_same_picture((VERTEX, next(filled)), (vertex, next(filled)))


def test_a_constant_from_a_hole_is_not_folded():
    fragment = PLAIN.replace("void", "const float REACH = ${reach};\nvoid")
    vertex, new, _ = optimized(fragment.replace("+ texel * 1.5", "+ texel * REACH"))
    assert "REACH" not in vertex
    assert "texel * REACH" in new


@pytest.mark.parametrize("statements", ["", "left.x = 0.5;", "right = left * texel;"])
def test_statements_may_assign_anything(statements):
    fragment = PLAIN.replace(LAST, "${more}\n  " + LAST.replace("left)", "left * 0.5)"))
    vertex, new, _ = optimized(fragment)
    assert "left * 0.5" in new
    filled = (each.replace("${more}", statements) for each in (fragment, new))
    assert_same_picture((VERTEX, next(filled)), (vertex, next(filled)))


def test_a_loop_is_not_written_out_around_a_hole():
    taps = (
        "for (int i = 0; i < 4; i++) sum += texture2D(picture, place + texel * float(i)) * ${w()};"
    )
    fragment = PLAIN.replace(LAST, f"vec4 sum = vec4(0.0);\n  {taps}\n  gl_FragColor = sum;")
    assert optimized(fragment)[1].count("${w()}") == 1


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("void", "${chunk}\nvoid", "could declare or redefine anything"),
        ("#ifdef", "${header}\n#ifdef", "could declare or redefine anything"),
        ("#ifdef", "#version ${version}\n#ifdef", "is part of a directive"),
        ("vec2 left", "vec2 left${n}", "is part of a name"),
        ("vec2 right =", "vec2 right;\n  ${target} =", "could be any variable"),
    ],
)
def test_a_hole_of_unknown_reach_is_skipped_with_the_reason(old, new, why):
    fragment = PLAIN.replace(old, new)
    vertex, after, messages = optimized(fragment)
    assert (vertex, after) == (VERTEX, fragment)
    assert why in messages[0]


def test_a_constant_is_read_but_never_edited():
    helper = "vec4 tap(vec2 at) { return texture2D(picture, at + texel); }"
    fragment = PLAIN.replace("void", "${helper}\nvoid").replace(LAST, LAST[:-1] + " + tap(place);")
    vertex, new, messages = optimized(fragment, f"const helper = '{helper}';")
    assert (messages, "place - texel" in vertex) == ([], True)
    assert helper in Path("a.js").read_text()
    filled = (each.replace("${helper}", helper) for each in (fragment, new))
    assert_same_picture((VERTEX, next(filled)), (vertex, next(filled)))


def test_a_variable_that_is_assigned_twice_is_no_constant():
    head = "let helper = 'float a;'; if (fast) helper = '#define texel place';"
    assert "could declare" in optimized(PLAIN.replace("void", "${helper}\nvoid"), head)[2][0]


def test_what_the_code_replaces_is_a_hole():
    code = "import v from './a.vert'; import f from './b.frag';\nlink(v, f.replace(@, reach));"
    fragment = PLAIN.replace("- texel * 1.5", "- texel * 2.75")
    make({"a.vert": VERTEX, "b.frag": fragment, "a.js": code.replace("@", r"/2\.75/g")})
    report(".", "--in-place")
    assert "texel * 2.75" in contents()["b.frag"]
    assert "texel * 1.5" in contents()["a.vert"]
    make({"a.vert": VERTEX, "b.frag": fragment, "a.js": code.replace("@", "anything")})
    assert "could be any, at a.js:2:19" in report(".", "--in-place")["problems"][0]["message"]
    assert contents()["b.frag"] == fragment


def test_an_error_points_into_the_host_file():
    line = '  "void main() { gl_FragColor = vec4(\\tmissing); }\\n";'
    make({"a.c": f'// \xe9\nconst char *text =\n  "uniform float k;\\n"\n{line}\n'})
    shown = run("check", "--embedded", "a.c", status=1).stderr.splitlines()
    column = line.index("missing")
    assert shown[0].startswith(f"a.c:4:{column + 1}: warning: skipped: 'missing' is not declared")
    assert shown[1:3] == [f"  {line}", "  " + " " * column + "^^^^^^^"]


def test_explain_numbers_lines_as_the_host_file_does():
    make({"a.js": f"\n\nlink(`{VERTEX}`,\n`{PLAIN}`);\n"})
    number = Path("a.js").read_text().split("\n").index("  vec2 left = place - texel * 1.5;") + 1
    lines = run("explain", "--brief", "--embedded", "a.js").stdout.splitlines()
    assert any(
        line.split()[:3] == [str(number), "vec2", "left"] and "moved" in line for line in lines
    )
