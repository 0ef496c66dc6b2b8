"""`check` on GLSL: limits as the specifications count them, and pairs that will not link."""

import json

import pytest

from tests.support.small_project import FRAGMENT as ARB_FRAGMENT
from tests.support.small_project import make, run

ES100, ES300 = "#version 100\n", "#version 300 es\n"
LOCATED = "#version 330\n#extension GL_ARB_separate_shader_objects : enable\n"


def shaders(version, above="", does="", declares="", reads="vec4(0)"):
    """`above` and `does` are the vertex shader's, and `declares` and `reads` the other's."""
    is_new = version in (ES300, LOCATED)
    precision = "precision mediump float; " * (version in (ES100, ES300))
    output, result = ("out vec4 o;", "o") if is_new else ("", "gl_FragColor")
    return {
        "a.vert": f"{version}{'in' if is_new else 'attribute'} vec4 p;\n{above}\n"
        f"void main() {{ gl_Position = p; {does} }}\n",
        "a.frag": f"{version}{precision}{output}\n{declares}\n"
        f"void main() {{ {result} = {reads}; }}\n",
    }


def check(files, *flags, status=0):
    make(files)
    return json.loads(run("check", ".", "--format", "json", *flags, status=status).stdout)


def usage(files, *flags, status=0):
    (shader,) = check(files, *flags, status=status)["shaders"]
    return shader["usage"]


@pytest.mark.parametrize(
    ("version", "declares", "reads", "rows"),
    [
        (ES100, "uniform vec3 a; uniform float b; uniform vec2 c, d;", "vec4(a + b, c * d)", 2),
        (ES100, "uniform float w[12];", "vec4(w[0])", 12),
        (ES100, "uniform vec4 a, unused[40];", "a", 1),
        (ES100, "struct S { vec2 a; mat2 m; }; uniform S s[2];", "vec4(s[0].a, s[0].a)", 6),
        (ES100, "uniform sampler2D t[3];", "texture2D(t[0], vec2(0))", 0),
        (ES300, "uniform B { vec4 k[300]; }; uniform vec4 a;", "a + k[9]", 1),
        ("#version 120\n", "uniform float w[40];", "vec4(w[0])", 10),
        ("#version 120\n", "", "gl_LightSource[1].diffuse + gl_ModelViewMatrix[0]", 5),
    ],
)
def test_uniforms_are_packed(version, declares, reads, rows):
    assert usage(shaders(version, declares=declares, reads=reads))["parameters"] == rows


def test_samplers_have_limits_of_their_own():
    lookup = "texture2D(t[0], vec2(0))"
    files = shaders(
        ES100, "uniform sampler2D u;", "texture2D(u, p.xy);", "uniform sampler2D t[9];", lookup
    )
    (shader,) = check(files, "--target", "gles2", status=1)["shaders"]
    assert shader["exceeded"] == ["vertex_samplers", "samplers"]
    assert (shader["usage"]["vertex_samplers"], shader["usage"]["samplers"]) == (1, 9)


@pytest.mark.parametrize(("literals", "status"), [(4, 0), (5, 1)])
@pytest.mark.parametrize("is_alone", [False, True])
def test_each_literal_of_a_vertex_shader_counts(literals, status, is_alone):
    does = "gl_Position = k[int(p.x)]" + " * p + 0.5" * literals + ";"
    files = shaders(ES100, "uniform vec4 k[127];", does)
    files = {"a.vert": files["a.vert"]} if is_alone else files
    assert usage(files, status=status)["vertex_parameters"] == 128 + status


@pytest.mark.parametrize(
    ("version", "declared", "rows"),
    [
        (ES300, "{} mat2x4 a; {} float b;", 5),
        (ES300, "{} vec2 a; flat {} vec2 b;", 2),
        (LOCATED, "layout(location = 9) {} mat3 a; layout(location = 0) {} float b;", 12),
        (LOCATED, "layout(location = 0) {} float a; layout(location = 1) {} float b;", 2),
    ],
)
def test_rows_of_varyings(version, declared, rows):
    above, declares = declared.format("out", "out"), declared.format("in", "in")
    files = shaders(version, above, "a *= 0.0; b *= 0.0;", declares, "vec4(a == a, b == b, 0, 0)")
    assert usage(files)["interpolators"] == rows


def test_a_limit_holds_under_every_macro():
    declares = "#ifdef BIG\nuniform vec4 k[17];\n#else\nuniform vec4 k[2];\n#endif"
    assert usage(shaders(ES100, declares=declares, reads="k[1]"), status=1)["parameters"] == 17


def optional(count, text):
    return "".join(f"\n#ifdef WITH_{n}\n{text.format(n=n)}\n#endif\n" for n in range(count))


def test_a_limit_holds_under_many_macros_together():
    files = shaders(
        ES100, "", "", optional(4, "uniform vec4 k{n}[5];"), "vec4(0)" + optional(4, "+ k{n}[0]")
    )
    assert usage(files, status=1)["parameters"] == 20


def test_a_length_that_the_host_may_set_is_taken_as_given():
    files = shaders(ES100, "", "", "#ifndef N\n#define N 16\n#endif\nuniform vec4 k[N];", "k[0]")
    assert usage(files)["parameters"] == 16
    assert usage(files, "-DN=17", status=1)["parameters"] == 17


@pytest.mark.parametrize("is_alone", [False, True])
def test_an_es_target_needs_a_default_precision(is_alone):
    files = shaders("", declares="uniform vec4 k;", reads="k")
    files = {"a.frag": files["a.frag"]} if is_alone else files
    check(files)
    (problem,) = check(files, "--target", "gles2", status=1)["problems"]
    assert (problem["file"], problem["line"]) == ("a.frag", 2)
    assert "needs a precision" in problem["message"]


def test_a_version_that_the_target_lacks_is_a_warning():
    problems = check(shaders(ES300), "--target", "gles2")["problems"]
    assert {each["message"] for each in problems} == {
        "checked as GLSL ES 3.00, which target gles2 does not compile"
    }


UV, READ_UV = "varying vec2 uv;", "uv.xyxy"
STRUCT = "struct S { vec4 a; }; uniform S s;"


def blocks(declares, above="uniform U { mat4 a; vec4 b; };"):
    return shaders(LOCATED, above, "", declares)


@pytest.mark.parametrize(
    ("files", "line", "fault"),
    [
        (
            shaders(ES100, "uniform int n;", "n;", "uniform int n;", "vec4(n)"),
            3,
            "'n' is mediump here, but highp in the vertex shader (as GLSL ES 1.00)",
        ),
        (shaders(ES300, "uniform vec4 k;", "", "uniform vec4 k;"), 3, "'k' is mediump here"),
        (shaders("", "uniform vec3 k;", "", "uniform vec4 k;"), 2, "vec4 here, but vec3"),
        (shaders(ES100, "", "", UV, READ_UV), 3, "does not declare it"),
        (shaders(ES100, UV, "", UV, READ_UV), 3, "never writes it"),
        (shaders(ES100, "varying vec3 uv;", "uv = p.xyz;", UV), 3, "vec2 here, but vec3"),
        (shaders("", reads="gl_Color"), 3, "'gl_Color' is read here"),
        (shaders(ES300, "flat out vec4 a;", "a = p;", "in vec4 a;", "a"), 3, "not flat here"),
        (
            shaders(
                LOCATED,
                "layout(location=1) out vec4 a;",
                "a = p;",
                "layout(location=2) in vec4 a;",
                "a",
            ),
            4,
            "does not declare location 2",
        ),
        (
            shaders(ES100, UV, "\n#ifndef PLAIN\nuv = p.xy;\n#endif\n", UV, READ_UV),
            3,
            "never writes it (as GLSL ES 1.00 with PLAIN)",
        ),
        (
            shaders(ES100, UV, optional(3, "p;"), UV, "vec4(0)\n#if MODE == 5\n+ uv.x\n#endif\n"),
            3,
            "never writes it (as GLSL ES 1.00 with MODE=5)",
        ),
        (shaders(ES100, STRUCT, "s.a;", STRUCT, "s.a"), 3, "'s.a' is mediump here, but highp"),
        (shaders(ES300, declares="uniform sampler3D t;"), 3, "'t' needs a precision"),
        (shaders(ES300, declares="layout(location=1) out vec4 a;"), 2, "'o' needs a location"),
        (blocks("uniform U { vec4 b; mat4 a; };"), 4, "{ vec4 b; mat4 a; } here"),
        (blocks("uniform U { mat4 a; };"), 4, "{ mat4 a; } here"),
        (blocks("uniform U { mat4 a; vec4 b; } u;"), 4, "instance here"),
        (blocks("layout(std140) uniform U { mat4 a; vec4 b; };"), 4, "'U' is std140"),
        (blocks("layout(row_major) uniform U { mat4 a; vec4 b; };"), 4, "row_major mat4 a"),
        (shaders(LOCATED, "uniform float k = 1.0;", "", "uniform float k = 2.0;"), 4, "initial"),
        (shaders(LOCATED, "out int n;", "n = 1;", "in int n;", "vec4(n)"), 4, "must be flat"),
        (
            shaders(
                LOCATED, declares="layout(location=1) out vec4 a[2]; layout(location=2) out vec4 b;"
            ),
            4,
            "both take location 2",
        ),
        (shaders("", reads="gl_FragData[0] = vec4(1)"), 3, "cannot both be written"),
        (shaders("", UV + "void f() { uv = p.xy; }", "", UV, READ_UV), 2, "never writes it"),
        (shaders("", "", "gl_TexCoord[0].x = 1.0;", "", "gl_TexCoord[1]"), 3, "'gl_TexCoord[1]'"),
        (shaders(ES100) | {"a.vert": shaders(ES300)["a.vert"]}, 1, "no version of GLSL that"),
        (shaders(ES100) | {"a.vert": shaders("#version 120\n")["a.vert"]}, 1, "no version"),
    ],
)
def test_a_pair_that_will_not_link(files, line, fault):
    found = check(files, status=1)
    (problem,) = found["problems"]
    assert (problem["severity"], problem["file"], problem["line"]) == ("error", "a.frag", line)
    assert fault in problem["message"]
    assert not found["shaders"][0]["links"]


@pytest.mark.parametrize(
    "files",
    [
        shaders(ES100, "uniform vec4 k;", "", "uniform vec4 k;", "k"),
        shaders(ES100, declares=UV),
        shaders(ES300, declares="uniform lowp sampler3D t;"),
        shaders(ES300, declares="precision lowp sampler3D; uniform sampler3D t;"),
        blocks("layout(shared, column_major) uniform U { mat4 a; vec4 b; };"),
        blocks(
            "uniform U { layout(row_major) mat4 a; vec4 b; } f;",
            "layout(row_major) uniform U { mat4 a; vec4 b; } v;",
        ),
        shaders(LOCATED, "uniform float k = 1.0 + 1.0;", "", "uniform float k = 2.0;"),
        shaders(LOCATED, "uniform float k;", "", "uniform float k = 2.0;"),
        shaders("", "", "gl_TexCoord[int(p.x)] = p;", "", "gl_TexCoord[1]"),
        shaders("", "", "gl_TexCoord[0] = p;", "", "vec4(gl_TexCoord[0][1])"),
        shaders(ES100, f"{UV} void f(out vec2 v) {{ v = p.xy; }}", "f(uv);", UV, READ_UV),
        shaders("", does="gl_FrontColor = p;", reads="gl_Color + gl_FragCoord"),
        shaders(
            LOCATED,
            "layout(location=1) out vec4 a;",
            "a = p;",
            "layout(location=1) in vec4 b;",
            "b",
        ),
        shaders(LOCATED, "out B { vec4 a; } v;", "v.a = p;", "in B { vec4 a; } f;", "f.a"),
        shaders(LOCATED, "out B { vec4 a; } v;", "v.a = p;", "in B { vec4 a; };", "a"),
    ],
)
def test_a_pair_that_links(files):
    assert check(files)["problems"] == []


def test_precisions_matter_only_where_the_text_is_compiled_as_es():
    declares = "#ifdef GL_ES\nprecision mediump float;\n#endif\nuniform vec4 k;"
    files = shaders("", "uniform vec4 k;", "k;", declares, "k")
    check(files)
    assert "mediump here" in check(files, "--target", "gles2", status=1)["problems"][0]["message"]


def test_a_fault_that_needs_a_gpu_with_no_highp_is_a_warning():
    declares = "#ifdef GL_FRAGMENT_PRECISION_HIGH\nprecision highp float;\n#endif\nuniform vec4 k;"
    (problem,) = check(shaders(ES100, "uniform vec4 k;", "k;", declares, "k"))["problems"]
    assert problem["severity"] == "warning"
    assert problem["message"].startswith("on a GPU with no highp, 'k' is mediump here")


def test_partners_in_two_languages_are_an_error():
    make({"a.vert": shaders("")["a.vert"], "a.fp": ARB_FRAGMENT})
    assert (
        "this is GLSL, but its partner a.fp is ARB"
        in run("check", "a.vert", "a.fp", status=1).stderr
    )


@pytest.mark.parametrize(
    "condition",
    [
        "defined(A) && defined(B) && defined(C)",
        "A > 1 && B == 7",
        "A > 1 && B > 1\n#if C < 0 || D && E",
    ],
)
def test_a_limit_holds_in_a_branch_behind_several_macros(condition):
    reads = f"vec4(0)\n#if {condition}\n+ k[0]\n" + "#endif\n" * (1 + condition.count("#if"))
    (shader,) = check(shaders(ES100, "", "", "uniform vec4 k[40];", reads), status=1)["shaders"]
    assert (shader["exceeded"], shader["skipped"]) == (["parameters"], None)


def test_a_pair_must_link_in_a_branch_behind_several_macros():
    does = "\n#if A > 1 && B > 1\nk;\n#endif\n"
    files = shaders(ES100, "uniform vec4 k;", does, "uniform vec4 k;", "k")
    (problem,) = check(files, status=1)["problems"]
    assert "highp in the vertex shader (as GLSL ES 1.00 with A=2, B=2)" in problem["message"]


@pytest.mark.parametrize(
    ("declares", "line", "why"),
    [
        ("#ifdef A\nconst float k = GAIN;\n#endif", 3, "with A, line 4 fails: 'GAIN' is not"),
        ("#define Q 0\n#if Q == 1 << 4\nfloat k;\n#endif", 4, "no macros that were tried take it"),
        ("#ifndef Q\n#error\n#endif", 3, "not given, such as -D Q=1"),
        ("#ifdef Q\nfloat k;\n#endif\nfloat f() { return k; }", 3, "not given, such as -D Q=1"),
    ],
)
def test_what_was_not_analysed_does_not_pass(declares, line, why):
    (problem,) = check(shaders(ES100, declares=declares), status=1)["problems"]
    assert (problem["file"], problem["line"]) == ("a.frag", line)
    assert why in problem["message"]


@pytest.mark.parametrize(
    ("declares", "flags"),
    [
        ("#if __VERSION__ >= 300\nint = ;\n#endif", []),
        ("#if !defined(GL_ES) && A > 2\nint = ;\n#endif", []),
        ("#if defined(A) && defined(B)\n#error one or the other\n#endif", []),
        ("#ifndef Q\n#error\n#endif", ["-DQ"]),
        ("#ifdef A\nconst float k = GAIN;\n#endif", ["-DGAIN=2.0"]),
        ("#ifdef Q\nfloat k;\n#endif\nfloat f() { return k; }", ["-DQ"]),
    ],
)
def test_a_branch_that_cannot_matter_passes(declares, flags):
    assert check(shaders(ES100, declares=declares), *flags)["problems"] == []


@pytest.mark.parametrize("is_alone", [False, True])
def test_attributes_must_fit_their_slots(is_alone):
    files = shaders(ES100, "attribute mat4 a, b, unused;", "gl_Position = a * b * p;")
    files = {"a.vert": files["a.vert"]} if is_alone else files
    check(files, "--target", "gles3")
    (problem,) = check(files, status=1)["problems"]
    assert (problem["file"], problem["line"]) == ("a.vert", 3)
    assert "take 9 slots, over the limit of 8" in problem["message"]
