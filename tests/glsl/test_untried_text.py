"""Pairs that differ only where no tried configuration looks are not called the same."""

import pytest

from codemotion.languages import read_all
from codemotion.optimize.options import make_preprocessing
from codemotion.optimize.result import Programs
from codemotion.optimize.verification import verify_pair
from codemotion.source import Source
from codemotion.verify import Conditions, Verdict
from tests.support.glsl_pairs import VERTEX, fragment


def shader(text, before=""):
    return fragment(f"gl_FragColor = texture2D(image, uv);\n{text}\n", before)


def dimmed(condition):
    return shader(f"#{condition}\ngl_FragColor *= 0.5;\n#endif")


ARMED = "float k = 1.0;\n#if A > 1\nk = 0.5;\n#endif\n#if B > 1\ngl_FragColor *= k;\n#endif"
CHANGES = {
    "three flags": (dimmed("if defined(A) && defined(B) && defined(C)"), "0.5", "0.25"),
    "arithmetic": (dimmed("if F * 2 + 1 == 25"), "0.5", "0.25"),
    "a later version": (dimmed("if __VERSION__ >= 400"), "0.5", "0.25"),
    "a dialect that needs the host": (dimmed("ifdef GL_ES"), "0.5", "0.25"),
    "a branch that needs a macro": (
        shader("#ifdef A\ngl_FragColor *= K * 0.5;\n#endif"),
        "0.5",
        "0.2",
    ),
    "one branch arms another": (shader(ARMED), "0.5", "0.25"),
    "a condition": (dimmed("if F & (1 << 4)"), "<< 4", "<< 5"),
    "a default written out": (
        shader("gl_FragColor.xy = uv.S;", "#ifndef S\n#define S xy\n#endif"),
        "uv.S",
        "uv.xy",
    ),
    "an extension": ("#extension GL_ARB_draw_buffers : enable\n" + shader(""), "#ext", "//"),
}


def verified(old, new):
    def pair(text):
        return Programs(*(read_all(Source(each))[0] for each in (VERTEX, text)))

    return verify_pair(pair(old), pair(new), Conditions())


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_other_macros_would_show(name):
    text, old, new = CHANGES[name]
    assert verified(text, text.replace("gl_FragColor =", "/* moved */ gl_FragColor  =")).same
    assert not verified(text, text.replace(old, new)).same


def test_only_a_branch_that_the_hosts_profile_rules_out_may_differ():
    def is_same(text, host):
        options = make_preprocessing(None, (), host)
        old, new = (
            Programs(*(read_all(Source(each), options)[0] for each in (VERTEX, version)))
            for version in (text, text.replace("0.5", "0.25"))
        )
        return verify_pair(old, new, Conditions()).same

    assert is_same(dimmed("ifndef PARAMETER_UNIFORM"), "retroarch")
    assert not is_same(dimmed("ifndef PARAMETER_UNIFORM"), None)
    assert not is_same(dimmed("ifdef PARAMETER_UNIFORM"), "retroarch")
    assert not is_same(dimmed("if defined(PARAMETER_UNIFORM) && F * 2 == 26"), "retroarch")


def test_the_branches_of_a_single_group_may_be_edited():
    text = dimmed("if MODE == 2")
    assert verified(text, text.replace("*= 0.5", "/= 2.0")).evidence.proved


def default(name, value):
    return f"#ifndef {name}\n#define {name} {value}\n#endif\n"


@pytest.mark.parametrize(
    ("before", "text", "old", "new"),
    [
        (default("K", "2.0"), "gl_FragColor *= K;", "*= K", "*= min(K, 10.0)"),
        (default("K", "2.0"), "float k = K; gl_FragColor *= k;", "*= k", "*= abs(k)"),
        (
            default("N", "2"),
            "for (int i = 0; i < N; i++) gl_FragColor *= 0.5;",
            "N;",
            "N && i < 9;",
        ),
        (default("T", "vec3(1.0, 1.0, 1.0)"), "gl_FragColor *= T.y;", "T.y", "T.z"),
        (default("K", "2.0"), "#ifdef HQ\ngl_FragColor *= K;\n#endif", "*= K", "*= abs(K)"),
        ("#define K 2.0\n//#define K 3.0\n", "gl_FragColor *= K;", "*= K", "*= max(K, 1.0)"),
        (
            f"#define USUAL 2.0\n{default('K', 'USUAL')}#define BY(x) (x * K)\n",
            "gl_FragColor.x = BY(uv.x);",
            "x * K",
            "x * abs(K)",
        ),
    ],
)
def test_a_change_that_only_another_value_of_a_macro_would_show(before, text, old, new):
    text = shader(text, before)
    agreeing = verified(text, text.replace("texture2D(image, uv)", "1.0 * texture2D(image, uv)"))
    assert agreeing.same
    assert agreeing.evidence.proved
    assert verified(text, text.replace(old, new)).verdict is Verdict.INCONCLUSIVE


SWITCH = "//#define DIM\n"


@pytest.mark.parametrize("switch", [SWITCH, "/* #define DIM */\n", "/*\n#define DIM\n*/\n"])
def test_a_commented_switch_must_still_come_before_its_test(switch):
    text = dimmed("ifdef DIM")
    assert verified(switch + text, text.replace("void main", f"\n{switch}void main")).same
    assert verified(switch + text, switch + dimmed("if defined(DIM)")).same
    assert verified(text, switch + text).same
    for wrong in (text, f"{text}\n{switch}", f"#if 0\n{switch}#endif\n{text}"):
        comparison = verified(switch + text, wrong)
        assert comparison.verdict is Verdict.DIFFERENT
        assert "DIM" in comparison.message


@pytest.mark.parametrize(
    ("head", "test", "old", "new"),
    [
        ("//#define A\n//#define B\n", "if defined(A) || defined(B)", "//#define B", ""),
        ("//#define A 1\n#define B A\n", "if B", "//#define A 1", ""),
        ("#define A\n//#undef A\n", "ifdef A", "//#undef A", ""),
        ("//#define A 2\n", "if A == 2", "A 2", "A 3"),
        ("//#define A 2 /* dark */\n", "if A == 2", "A 2", "A 3"),
        ("//#define A 2\n#define A 1\n", "if A == 2", "A 2", "A 3"),
        ("#define A 1\n//#define A \\\n// 2\n", "if A == 2", "// 2", "// 3"),
    ],
)
def test_each_commented_switch_is_tried(head, test, old, new):
    text = dimmed(test)
    assert verified(head + text, f"{head}// Unchanged.\n{text}").same
    assert verified(head + text, head.replace(old, new) + text).verdict is Verdict.DIFFERENT


def test_a_commented_switch_may_not_go_to_the_other_section():
    def pair(first, second):
        text = f"#if defined(VERTEX)\n{first}{VERTEX}#elif defined(FRAGMENT)\n{second}"
        return Programs(*read_all(Source(f"{text}{dimmed('ifdef DIM')}#endif\n")))

    assert not verify_pair(pair("", SWITCH), pair(SWITCH, ""), Conditions()).same
    assert verify_pair(pair(SWITCH, SWITCH), pair("", SWITCH), Conditions()).same


@pytest.mark.parametrize("comment", ["//#define UNUSED\n", "// You could #define DIM.\n"])
def test_a_comment_that_switches_nothing_may_go(comment):
    assert verified(comment + dimmed("ifdef DIM"), dimmed("ifdef DIM")).same


@pytest.mark.parametrize("group", ["{}", "#ifdef A\n{}#endif\n"])
def test_a_rewrite_may_not_start_to_redefine_a_macro(group):
    def defining(lines):
        return shader("gl_FragColor *= K;", group.format(lines) + "#define K 0.5\n")

    old, again = defining("#define K 2.0\n#undef K\n"), defining("#define K 2.0\n")
    assert verified(old, again).verdict is Verdict.DIFFERENT
    assert verified(old, defining("#define K 0.5\n")).same
    assert verified(again, f"// Some drivers take it.\n{again}").same


@pytest.mark.parametrize(
    ("before", "statement", "fault"),
    [
        ("", "vec4 half = vec4(0.5);", "reserved word"),
        ("", "const vec2 twice = texel * 2.0;", "constant"),
        ("", "float sin = 1.0; sin(sin);", "hides the function"),  # which 1.10 allows
        ("#define F(a, a) a\n", "", "repeats a parameter"),
        ("#define GL_MINE\n", "", "reserved"),
        ("#if 1\n#endif 1\n", "", "only a comment"),
    ],
)
def test_a_rewrite_may_add_no_fault_that_check_reports(before, statement, fault):
    comparison = verified(shader(""), shader(statement, before))
    assert comparison.verdict is Verdict.DIFFERENT
    assert fault in comparison.message
    assert verified(shader(statement, before), shader(f"{statement} // as it was", before)).same


def test_a_rewrite_may_not_redefine_what_the_host_may_have_defined():
    default = "#ifndef K\n#define K 0.5\n#endif\n"
    old, new = (
        shader("gl_FragColor *= K;", f"{default}{undef}#define K 0.5\n")
        for undef in ("#undef K\n", "")
    )
    assert "may be defined otherwise" in verified(old, new).message


def test_a_directive_may_not_come_too_late():
    extension, text = "#extension GL_ARB_draw_buffers : enable\n", shader("")
    assert "earlier" in verified(extension + text, f"{text}\n{extension}").message


def test_a_switch_may_move_where_it_is_no_longer_a_flag():
    switch, test = "#define DIM\n", "#ifdef DIM"
    text = dimmed("ifdef DIM")
    assert verified(switch + text, text.replace(test, switch + test)).same


def test_a_flag_that_is_open_in_the_other_text_is_given_to_both():
    def texts(factor):
        return dimmed("ifdef DIM"), dimmed("ifdef DIM").replace("0.5", factor) + SWITCH

    for order in (1, -1):
        assert verified(*texts("0.5")[::order]).same
        assert verified(*texts("0.25")[::order]).verdict is Verdict.DIFFERENT
