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
