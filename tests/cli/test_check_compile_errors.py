"""`check` on GLSL that the reader accepts and compilers refuse, and on valid texts close to it."""

import json

import pytest

from bench.harness import glslang
from codemotion.languages.glsl.reading import read
from codemotion.source import Source, Stage
from tests.support.small_project import make, run

V, F = Stage.VERTEX, Stage.FRAGMENT
T = "uniform sampler2D t;"
S = "struct S { float a; };"
LOD = "#extension GL_ARB_shader_texture_lod : enable\n"
DERIVATIVES = "#extension GL_OES_standard_derivatives : enable\n"
PACK = "#extension GL_ARB_shading_language_420pack : enable\n"


def shader(version, stage, text):
    """Line 3 has what comes before the `|`, and line 4, in `main`, what comes after it."""
    extension, _, text = text.rpartition("\n")
    above, _, does = text.partition("|")
    head = f"#version {version}{' es' * (version == 300)}" if version else ""
    precision = "precision mediump float; " * (version in (100, 300))
    position = "gl_Position = p;" * (stage is V)
    return (
        f"{head}\n{extension}\n{precision}uniform vec4 p; {above}\n"
        f"void main() {{ {does} {position} }}\n"
    )


def problems(text, stage, *flags, status):
    make({"a.vert" if stage is V else "a.frag": text})
    report = json.loads(run("check", ".", "--format", "json", *flags, status=status).stdout)
    found = (each for each in report["problems"] if "(as GLSL" in each["message"])
    return [(each["severity"], each["line"], each["message"]) for each in found]


# The version, stage and text; the line and part of the message; and a valid twin, which is the same
# text in another version or stage, or another text.
ERRORS = [
    (330, V, "|dFdx(p.x);", 4, "a vertex shader has no 'dFdx'", F),
    (100, F, "|fwidth(p.x);", 4, "GL_OES_standard_derivatives", f"{DERIVATIVES}|fwidth(p.x);"),
    (120, V, f"{T}|texture2D(t, p.xy, 1.0);", 4, "takes no bias", F),
    (300, V, f"{T}|textureOffset(t, p.xy, ivec2(1), 1.0);", 4, "takes no bias", F),
    (120, F, f"{T}|texture2DLod(t, p.xy, 0.0);", 4, "GL_ARB_shader_texture_lod", 130),
    (
        110,
        F,
        f"{T}|texture2DLod(t, p.xy, 0.0);",
        4,
        "needs",
        f"{LOD}{T}|texture2DLod(t, p.xy, 0.);",
    ),
    (100, F, f"{T}|texture2DLod(t, p.xy, 0.0);", 4, "a fragment shader has no", 130),
    (330, F, f"{T}|textureGather(t, p.xy);", 4, "GL_ARB_texture_gather", f"{T}|texture(t, p.xy);"),
    (
        330,
        F,
        f"{T}|ivec2 o = ivec2(1); textureOffset(t, p.xy, o);",
        4,
        "the offset of 'textureOffset'",
        f"{T}|const ivec2 o = ivec2(1); textureOffset(t, p.xy, o * 2);",
    ),
    (330, V, "|gl_Vertex;", 4, "needs the compatibility profile", "330 compatibility"),
    (150, V, "|ftransform();", 4, "needs the compatibility profile", 130),
    (110, F, "|mat2(mat3(1.0));", 4, "cannot be made from a matrix", 120),
    # Initializers
    (120, F, "|const float x = p.x;", 4, "must be a constant", "|const float x = sin(1.0);"),
    (330, F, "|const float x = p.x;", 4, "must be a constant", f"{PACK}|const float x = p.x;"),
    (120, F, "void f(const int a) { const int b = a; }", 3, "of 'b' must be a constant", "|"),
    (100, F, "float x = p.x;", 3, "the initializer of 'x' must be a constant", 110),
    (300, F, "float y = 1.; float x = y;", 3, "constant", "const float y = 1.; float x = y;"),
    (110, F, "uniform float x = 1.0;", 3, "the uniform 'x' cannot have an initializer", 120),
    (300, F, "uniform float x = 1.0;", 3, "cannot have an initializer", 330),
    (330, V, "uniform float x = p.x;", 3, "must be a constant", "float x = p.x;"),
    (330, V, "out float x = 1.0;", 3, "is an input or output", "out float x;"),
    # Names
    (120, F, "|float input;", 4, "'input' is a reserved word", "|float inputs;"),
    (130, F, "void filter() {}", 3, "'filter' is a reserved word", "void filtered() {}"),
    (300, F, "struct R { float sample; };", 3, "'sample' is a reserved word", 330),
    (120, F, "float gl_x;", 3, "starts with 'gl_'", "varying vec4 gl_TexCoord[2];"),
    (120, F, "|vec4 gl_FragCoord;", 4, "starts with 'gl_'", "|gl_FragCoord;"),
    (330, F, "out vec4 gl_FragColor;", 3, "starts with 'gl_'", "out vec4 colour;"),
    (300, F, "float sin(int a) { return 0.0; }", 3, "redefined or overloaded", 100),
    (100, F, "float sin(float a) { return a; }", 3, "cannot be redefined", 120),
    (300, F, "float round(float a) { return a; }", 3, "'round' is built in", 100),
    (300, F, "void f(int a) { int a; }", 3, "a parameter", "void f(int a) { { int a; } }"),
    (120, F, "void f(int a, int a) {}", 3, "already a parameter", "void f(int a, int b) {}"),
    (330, F, "|for (int i; ; ) { int i; }", 4, "by the loop", "|for (int i; ; ) { { int i; } }"),
    (120, F, "float f; void f() {}", 3, "both a function and a variable", 110),
    (120, F, "float step;|step(p, p);", 4, "hides the function", "|vec4 step = step(p, p);"),
    (
        330,
        V,
        "uniform B { int a; }; uniform B { int b; };",
        3,
        "there is already a block 'B'",
        "uniform B { int a; }; out B { float b; };",
    ),
    (100, F, "|void f();", 4, "cannot be declared inside a function", 110),
    # Variables
    (330, V, f"{S} in S s;", 3, "the attribute 's' cannot be a struct", F),
    (330, V, "in bool b;", 3, "the attribute 'b' cannot be a bool", "in int b;"),
    (100, V, "attribute int i;", 3, "cannot be an integer", "attribute float i;"),
    (140, V, "in float a[2];", 3, "the attribute 'a' cannot be an array", 150),
    (330, V, "flat in float a;", 3, "is not interpolated", F),
    (330, V, "in B { float a; };", 3, "cannot be in a block", F),
    (150, V, "layout(location = 0) in float a;", 3, "cannot have a location", 330),
    (300, V, "layout(location = 0) out float a;", 3, "the varying 'a' cannot have a location", F),
    (130, V, f"{S} out S s;", 3, "the varying 's' cannot be a struct", 150),
    (300, V, f"{S} out S s[2];", 3, "cannot nest structs and arrays", 330),
    (120, V, "varying bool b;", 3, "the varying 'b' cannot be a bool", "varying float b;"),
    (300, F, "invariant in float a;", 3, "only in the vertex shader", 330),
    (330, F, "out mat2 m;", 3, "the output 'm' cannot be a matrix", V),
    (330, F, f"layout(binding = 1) {T}", 3, "a binding", f"{PACK}layout(binding = 1) {T}"),
    (330, F, "uniform B { sampler2D t; };", 3, "cannot hold a sampler", T),
    (120, F, "|sampler2D s;", 4, "must be a uniform", "void f(sampler2D s) {}"),
    (120, F, "void f(out sampler2D s) {}", 3, "cannot be out", "void f(in sampler2D s) {}"),
    (
        120,
        F,
        "struct R { struct Q { int a; } q; };",
        3,
        "inside another",
        f"{S} struct R {{ S s; }};",
    ),
    (300, F, "struct R { const int a; };", 3, "only qualifier", "struct R { lowp int a; };"),
    # Arrays
    (100, F, "|float a[2], b[2]; a = b;", 4, "arrays cannot be assigned", 300),
    (110, F, "|float a[2], b[2]; a == b;", 4, "arrays cannot be compared", 120),
    (110, F, "|float a[2]; float b[2] = a;", 4, "the array 'b' cannot have an initializer", 120),
    (110, F, "|float a[2]; a.length();", 4, "there is no 'length()'", 120),
    (100, F, "uniform float a[];|a[1];", 3, "the array 'a' needs a size", 120),
    (
        120,
        F,
        "const int N = 2, M = N; float a[N];|a[M];",
        4,
        "the index 2 is out of range for float[2]",
        "const int N = 2, M = N; float a[N];|a[M - 1];",
    ),
    (120, F, "|p[-1];", 4, "the index -1 is out of range for vec4", "|p[3];"),
    (120, F, "|mat2x4 m; m[2];", 4, "out of range for mat2x4", "|mat2x4 m; m[1][3];"),
    (130, F, "uniform sampler2D t[2];|texture2D(t[int(p.x)], p.xy);", 4, "constant index", 120),
    # Statements
    (120, F, "float f() {}", 3, "no 'return'", "float f() { if (p.x > 0.0) return 1.0; }"),
    (120, F, "void f() {}|return f();", 4, "takes no value", "void f() {}|f(); return;"),
    (120, F, "void main(int a) {}", 3, "takes no parameters", "void other(int a) {}"),
    (
        330,
        F,
        "|switch (1) { case 2: case 1 + 1: break; }",
        4,
        "already has 'case 2'",
        "|switch (1) { case 2: switch (1) { case 2: break; } }",
    ),
    (300, F, "|switch (1) { default: default: break; }", 4, "already has 'default'", "|"),
    (330, F, "|switch (1) { p; case 1: break; }", 4, "must start with a label", "|"),
    (330, F, "|switch (1) { case 1: }", 4, "needs a statement", "|switch (1) { case 1: break; }"),
    (120, F, "#extension all : require\n", 2, "only 'warn' or", "#extension all : disable\n"),
    (120, F, "#extension GL_A : on\n", 2, "expected a name", "#extension GL_A : enable\n"),
]


def twin_of(version, stage, text, twin):
    if isinstance(twin, Stage):
        stage = twin
    elif isinstance(twin, int) or twin.endswith("compatibility"):
        version = twin
    else:
        text = twin
    return shader(version, stage, text), stage


@pytest.mark.parametrize(("version", "stage", "text", "line", "message", "twin"), ERRORS)
def test_an_error_is_reported_at_its_line(version, stage, text, line, message, twin):
    read(Source(shader(version, stage, text), "a"), stage)  # `optimize` still takes it
    ((severity, at, said),) = problems(shader(version, stage, text), stage, status=1)
    assert (severity, at) == ("error", line)
    assert message in said


@pytest.mark.parametrize(("version", "stage", "text", "line", "message", "twin"), ERRORS)
def test_a_valid_twin_has_no_fault(version, stage, text, line, message, twin):
    assert problems(*twin_of(version, stage, text, twin), status=0) == []


@pytest.mark.skipif(not glslang.PROGRAM, reason=glslang.MISSING)
@pytest.mark.parametrize(("version", "stage", "text"), [row[:3] for row in ERRORS])
def test_glslang_refuses_each_error(version, stage, text):
    whole = shader(version, stage, text)
    assert glslang.complaint(*((whole, None) if stage is V else (None, whole)))


NUMBER = "#ifndef N\n#define N 3\n#endif\n#if N > 0\nuniform float w[N];\n#endif\n"


@pytest.mark.parametrize(
    ("text", "stage", "message"),
    [
        ("#version 120\nvoid main() {}", V, "'gl_Position' is never written"),
        (shader(330, F, "struct R { int a; int a; };"), F, "there is already a member 'a'"),
        (shader(330, F, "void gl_f() {}"), F, "starts with 'gl_'"),
        # With no version stated, it is valid as 1.20.
        (shader("", F, "uniform float x = 1.0;"), F, "cannot have an initializer"),
        # Only our own choice of N puts the index out of range.
        (f"#version 120\n{NUMBER}void main() {{\n#if N < 3\nw[2];\n#endif\n}}", F, "out of range"),
    ],
)
def test_what_some_hosts_compile_is_a_warning(text, stage, message):
    found = problems(text, stage, status=0)
    assert found
    assert all(severity == "warning" and message in said for severity, _, said in found)


def test_a_text_that_no_version_compiles_is_an_error():
    assert problems(shader("", V, "|dFdx(p.x);"), V, status=1)


def test_the_target_decides_between_desktop_and_es():
    text = shader("", V, "float x = p.x;")
    assert not problems(text, V, status=0)
    assert problems(text, V, "--target", "gles2", status=1)


def test_a_fault_under_a_macro_is_an_error():
    text = "#version 120\nvoid main() {\n#ifdef A\nfloat half;\n#endif\n}"
    assert problems(text, F, status=1) == [
        ("error", 4, "'half' is a reserved word (as GLSL 1.20 with A)")
    ]


def test_an_extension_may_depend_on_the_driver():
    guarded = f"#ifdef GL_OES_standard_derivatives\n{DERIVATIVES}#endif\n|fwidth(p.x);"
    assert not problems(shader(100, F, guarded), F, status=0)


@pytest.mark.parametrize("value", ["p.x", "texture2D(t, p.xy).x", "gl_FragCoord.x", "f()"])
@pytest.mark.parametrize(
    "form", ["uniform float x = {};", "const float y = {}; uniform int n = 1;"]
)
def test_an_initializer_that_needs_the_host_is_an_error_in_a_lone_shader(value, form):
    text = shader(120, F, f"{T} float f() {{ return p.y; }} {form.format(value)}|")
    ((severity, line, message),) = problems(text, F, status=1)
    assert (severity, line) == ("error", 3)
    assert "constant" in message


@pytest.mark.parametrize(
    ("first", "second", "is_refused"),
    [
        ("K 1.0", "K 1.5", True),
        ("K 1.0", "K  1.0 // again", False),
        ("K(a) a", "K(b) b", True),
        ("K(a) a", "K (a) a", True),
        ("K(a)a", "K( a ) a", False),
        ("K 1+2", "K 1 + 2", True),
        ("K 1.0\n#undef K", "K 1.5", False),
    ],
)
def test_a_macro_may_only_be_defined_again_alike(first, second, is_refused):
    text = f"#version 120\n#define {first}\n#define {second}\nvoid main() {{}}\n"
    found = problems(text, F, status=int(is_refused))
    assert [each[:2] for each in found] == [("error", 3)] * is_refused
    assert not glslang.PROGRAM or bool(glslang.complaint(None, text)) == is_refused


def test_switches_that_exclude_each_other_are_no_error():
    groups = "".join(f"#ifdef {name}\n#define K {n}\n#endif\n" for n, name in enumerate("AB"))
    text = f"#version 120\n#define A\n//#define B\n{groups}void main() {{}}\n"
    assert [each[:2] for each in problems(text, F, status=0)] == [("warning", 8)]
