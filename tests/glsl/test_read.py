import subprocess
import sys

import pytest

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.program import Preprocessing
from codemotion.languages.glsl.reading import builds, looks_like_glsl, read, stages_in
from codemotion.languages.glsl.reading.text_for_driver import driver_text
from codemotion.source import ShaderError, Source, Stage

SECTIONED = """
#if __VERSION__ >= 130
#define OUT out
#define IN in
#else
#define OUT varying
#define IN varying
#endif
#ifdef GL_ES
#define PRECISION mediump
precision mediump float;
#else
#define PRECISION
#endif
#ifdef PARAMETER_UNIFORM
uniform float GAIN;
#else
#define GAIN 2.0
#endif
#if defined(VERTEX)
OUT vec2 uv;
void main() { gl_Position = vec4(GAIN); uv = vec2(0.0); }
#elif defined(FRAGMENT)
IN vec2 uv;
void main() { PRECISION float x = uv.x * GAIN; }
#endif
"""


def fragment(text, **flags):
    return read(Source(text), Stage.FRAGMENT, Preprocessing(**flags))


def main(body, head=""):
    return f"{head}\nvoid main() {{ {body} }}\n"


def nodes(program, kind, unit=None):
    unit = unit or next(iter(program.units.values()))
    found = [node for node in tree.descendants(unit.main) if isinstance(node, kind)]
    return sorted(found, key=lambda node: node.span)


def versions(text):
    return [(each.version, each.es) for each in fragment(text).units]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (main("gl_FragColor = vec4(1);"), [(110, False), (100, True)]),
        (main("float x;"), [(110, False)]),
        (main("highp float x;"), [(100, True)]),
        (main("float x = 1;", "#ifdef GL_ES\nprecision lowp float;\n#endif"), [(120, False)]),
        (main("int flat, uint;"), [(110, False), (100, True)]),
        (main("", "#ifndef GL_ES\n#error no\n#endif"), [(100, True)]),
        (main("", "#version 300 es"), [(300, True)]),
        (
            main("", "#if __VERSION__ > 140\n#endif"),
            [(110, False), (130, False), (150, False), (100, True), (300, True)],
        ),
        ("#version 130" + SECTIONED, [(130, False), (100, True), (300, True)] * 2),
    ],
)
def test_versions_that_compile(text, expected):
    assert versions(text) == expected


def test_nested_flags_are_found_and_the_most_general_comes_first():
    program = fragment(main("float x;", "#ifdef A\n#ifdef B\n#endif\n#endif"))
    found = [each.macros for each in program.units]
    assert found == [(("A", None),), (("A", "1"), ("B", None)), (("A", "1"), ("B", "1"))]
    assert len(set(program.units.values())) == 1


def test_open_macros_are_varied_one_at_a_time_behind_one_another():
    program = fragment(main("float x;\n#if A & 4\nx++;\n#if B > 3\nx--;\n#endif\n#endif\n"))
    assert [each.macros for each in program.units] == [()]
    found = [dict(each.macros) for each in program.reader.alternatives]
    assert found == [{"A": "4"}, {"A": "4", "B": "4"}]


def test_many_flags_are_not_multiplied_out():
    program = fragment(
        main("float x;" + "".join(f"\n#ifdef A{n}\nx = {n}.;\n#endif\n" for n in range(20)))
    )
    assert (len(program.units), len(program.reader.alternatives), program.is_exhaustive) == (
        1,
        20,
        True,
    )


def test_values_that_the_host_can_choose_are_open():
    head = "#ifndef A\n#define A 1.5\n#endif\n#define B 2.5\n#define C A"
    program = fragment(main("float x = C + B + D + float(__LINE__);", head), defines=(("D", "4."),))
    found = [(node.value, node.is_open) for node in nodes(program, tree.Literal)]
    assert found == [(1.5, True), (2.5, False), (4.0, True), (6, True)]
    assert not any(node.is_open for node in nodes(program, tree.Binary))


def test_stages_link_where_they_agree():
    vertex, partner = (read(Source(SECTIONED), stage) for stage in stages_in(Source(SECTIONED)))
    found = builds(vertex, partner)
    assert len(found) == 8
    assert all(build.vertex == build.fragment for build in found)
    assert found[0].fragment == (110, False, (("PARAMETER_UNIFORM", "1"),))
    plain = read(Source(main("gl_Position = vec4(0);")), Stage.VERTEX)
    (build,) = builds(plain, fragment(main("float x = 1;")))
    assert (build.vertex.version, build.fragment.version) == (110, 120)


def test_a_declaration_keeps_a_qualifier_that_expands_to_nothing():
    program = fragment(SECTIONED)
    for unit in program.units.values():
        (node,) = nodes(program, tree.Declaration, unit)
        assert program.source[node.place.span] == "PRECISION float x = uv.x * GAIN;"


def test_places_need_the_fewest_expansions():
    head = "uniform float u;\n#define SQUARE(a) a * a\n#define HALF(a) (a / 2.0)"
    program = fragment(main("HALF(u * 3.0); SQUARE(u - 1.0);", head))
    found = {
        (program.source[node.place.span], len(node.place.expansions))
        for node in nodes(program, tree.Binary)
        if node.place
    }
    assert found == {("HALF(u * 3.0)", 0), ("u * 3.0", 0), ("SQUARE(u - 1.0)", 0)}


def test_each_configuration_has_its_own_places_for_a_declaration_that_they_share():
    """Only where the parameters are uniforms does the sum have a copy, which is not whole."""
    head = """uniform float u;
#ifdef PARAMETER_UNIFORM
#define SECOND(x) float b = x * 2.0;
#else
#define SECOND(x)
#endif
#define BOTH(x) float a = x; SECOND(x)
BOTH(u + 1.0)"""
    program = fragment(main("", head))
    texts = {
        dict(configuration.macros)["PARAMETER_UNIFORM"]: place and program.source[place.span]
        for configuration, unit in program.units.items()
        for place in [unit.declarations[1].declarators[0].initializer.place]
    }
    assert texts == {"1": "x", None: "u + 1.0"}


def test_only_compound_statements_may_hold_directives():
    program = fragment(main("float x = 1.0\n#ifdef A\n+ 2.0\n#endif\n;"))
    unit = next(iter(program.units.values()))
    assert unit.main.body.statements[0].place is None
    assert program.source[unit.main.name_place.span] == "main"
    assert program.source[unit.main.place.span] == program.text.strip()


def test_arrays_get_their_sizes():
    head = "#version 120\nconst ivec2 N = ivec2(2.9, 3);\nfloat a[N.x * N[1]], b[];"
    unit = next(iter(fragment(main("b[4] = b[1];", head)).units.values()))
    assert [each.type.length for each in unit.variables] == [0, 6, 5]


@pytest.mark.parametrize(
    ("size", "length"),
    [
        ("int(ceil(3.0 * SIGMA))", 6),
        ("int(pow(10.0, 2.0))", 100),
        ("5 + -7 / 2", 2),
        ("0xffffffff + 3", 2),
        ("0x7fffffff >> 28", 7),
        ("int((mat2(2.0) * vec2(1.0)).x)", 2),
        ("gl_MaxDrawBuffers", 8),
        ("true ? 2 : u", 2),
    ],
)
def test_an_array_size_is_folded(size, length):
    head = f"#version 130\nuniform int u;\nconst float SIGMA = 1.7;\nfloat a[{size}];"
    unit = next(iter(fragment(main("", head)).units.values()))
    assert [each.type.length for each in unit.variables if each.name == "a"] == [length]


@pytest.mark.parametrize(
    "size", ["u", "u++", "f()", "1 / 0", "(1, 2)", "int(dFdx(1.0))", "int(1e20)", "2.0"]
)
def test_an_array_size_must_be_a_defined_constant(size):
    with pytest.raises(ShaderError, match="expected a constant whole number"):
        fragment(main(f"float a[{size}];", "#version 130\nint u;\nint f() { return 1; }"))


def test_includes_are_read_and_resolved(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a.h").write_text('#pragma once\n#include "b.h"\n#define TWO (one + one)')
    (tmp_path / "inner/b.h").write_text("const float one = 1.0;")
    source = Source(main("TWO;", '#include "a.h"\n#include "a.h"'), str(tmp_path / "s.frag"))
    with pytest.raises(ShaderError, match=r"a\.h:2:1: error: cannot find 'b.h'"):
        read(source, Stage.FRAGMENT)
    program = read(source, Stage.FRAGMENT, Preprocessing((), (str(tmp_path / "inner"),)))
    assert "one" in program.words
    assert [node.place for node in nodes(program, tree.Name)] == [None, None]
    text = driver_text(program, next(iter(program.units)))
    assert (text.count("const float one"), text.count("#include")) == (1, 0)


def test_a_file_that_includes_itself_is_refused(tmp_path):
    (path := tmp_path / "a.h").write_text('#include "a.h"\n')
    with pytest.raises(ShaderError, match="limit of 16"):
        read(Source(path.read_text(), str(path)), Stage.FRAGMENT)


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data.lstrip(),
        lambda data: b"// caf\xe9" + data + b"\0",
        lambda data: data.replace(b"define GAIN", b"def\\\r\nine \\\nGAIN"),
    ],
)
def test_files_as_saved_read_like_clean_ones(save):
    source = Source.from_bytes(save(SECTIONED.encode()), "saved.glsl")
    program = read(source, Stage.FRAGMENT)
    assert looks_like_glsl(source)
    assert list(program.units) == list(fragment(SECTIONED).units)
    assert source[nodes(program, tree.Binary)[0].place.span] == "uv.x * GAIN"


DOUBLING = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))


@pytest.mark.parametrize(
    ("body", "head", "message"),
    [
        ("int x = 1", "", "2:25: error: expected ';', found '}'"),
        ("int count; cuont++;", "", "'cuont' is not declared; did you mean 'count'?"),
        ("highp float x = y;", "", "'y' is not declared"),
        ("vec2(1) + vec3(1);", "", "'+' cannot take vec2 and vec3"),
        ("u = 1;", "uniform int u;", "'u' is read-only"),
        ("lowp int x;", "#version 120", "GLSL 1.20 has no 'lowp'"),
        ("round(1.5);", "#version 120", "there is no 'round(float)' in GLSL 1.20"),
        ("float x;", "#version 100", "needs a precision"),
        ("f();", "void f(); void g() { f(); } void f() { g(); }", "is recursive"),
        ("f();", "void f();", "'f' is never defined"),
        ("", "varying sampler2D s;", "1:19: error: an input or output cannot hold a sampler"),
        ("", "#version 130\nout sampler2D s[2];", "cannot hold a sampler"),
        ("", "#version 150\nstruct S { sampler2D s; }; in S given;", "cannot hold a sampler"),
        ("", "#ifdef A", "this #ifdef has no #endif"),
        ("", "#else", "this #else has no #if"),
        ("", "#if 1 +\n#endif", "not a whole expression"),
        ("", "#if 1 << 99999999999\n#error big\n#endif", "stops itself"),
        ("", "#defnie A", "did you mean 'define'?"),
        ("F(1, 2);", "#define F(a) a", "'F' takes 1 argument, not 2"),
        ("/* ", "", "never closed"),
        ("M40", DOUBLING, "limit of 200,000 tokens"),
        ("F(" * 70 + "1" + ")" * 70, "#define F(a) a", "limit of 64"),
        ("(" * 5000 + "1" + ")" * 5000 + ";", "", "limit of 190 levels"),
        ("{" * 5000 + "}" * 5000, "", "limit of 190 levels"),
        ("1" + "+1" * 1001 + ";", "", "limit of 1,000"),
        ("int a[1000000];", "", "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_errors(body, head, message):
    with pytest.raises(ShaderError) as caught:
        fragment(main(body, head))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "body",
    [
        "const int x = 1" + "+1" * 999 + ";",
        "if (true); else " * 180 + ";",
        "for (;;) " * 180 + ";",
        "abs(" * 90 + "1.0" + ")" * 90 + ";",
        "- " * 180 + "1;",
    ],
    ids=lambda value: value[:10],
)
def test_shaders_just_within_the_limits_are_read(body):
    assert versions(main(body)) == [(110, False), (100, True)]


@pytest.mark.parametrize(
    "text",
    [
        "int main(void) { return 0; }",
        'const char *s = "void main() { gl_FragColor = vec4(1); }";',
        "# Shaders\n```glsl\nvoid main() { gl_FragColor = vec4(1); }\n```",
        "void main(out float4 c : COLOR) { c = 1; }",
        "vec2 helper(vec2 p) { return p; } // void main()",
    ],
)
def test_other_texts_are_not_glsl(text):
    assert not looks_like_glsl(Source(text))


def test_importing_the_reader_loads_no_preprocessor():
    code = "import sys, codemotion.languages.glsl.reading; sys.exit('pcpp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
