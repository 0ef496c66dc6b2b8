"""Edits keep the host's style, and a file that would not give the intended shader is left alone."""

import random
from pathlib import Path

import pytest

from codemotion.embedded import CannotStoreError, grammar_of
from codemotion.embedded.code_file import CodeFile
from codemotion.embedded.excerpt import Excerpt
from codemotion.embedded.storing import edited_file
from codemotion.hosts import CodeConventions
from codemotion.source import Source
from tests.support.host_code import FLAT_FRAGMENT, VERTEX, report
from tests.support.small_project import contents, make

LINES = ["uniform float a;", "", "void main() {", "  gl_FragColor = vec4(a);", "}"]


def each(form, joint):
    return joint.join(form.replace("@", line) for line in LINES)


STYLES = {
    "adjacent.c": "char *s = " + each('"@\\n"', "\n\t") + ";",
    "added.java": "class A { String s = " + each('"@\\n"', "\n  + ") + "; }",
    "empty first.java": 'class A { String s = "" +\n  ' + each('"@\\n"', " +\n  ") + "; }",
    "joined.js": "s = [" + each("'@'", ",\r\n  ") + "].join('\\n');",
    "joined.swift": "let s = [" + each('"@"', ",\n  ") + '].joined(separator: "\\n")',
    "line.swift": 'let s = "' + each("@\\n", "") + '"',
    "raw.swift": 'let s = #"' + each("@\\#n", "") + '"#',
    "block.swift": 'let s = """\n' + each("    @\n", "").replace("    \n", "\n") + '    """',
    "template.ts": "const s = `\n" + each("\t\t@\n", "").replace("\t\t\n", "\n") + "`;",
}


def excerpt_of(name, text):
    (shader,) = CodeFile(Source(text, name), grammar_of(Path(name))).shaders
    return Excerpt(shader, CodeConventions())


def rewritten(name, text, old, new):
    excerpt = excerpt_of(name, text)
    return edited_file({excerpt: excerpt.source.text.replace(old, new)})


@pytest.mark.parametrize("name", STYLES)
def test_any_edit_of_lines_reads_back_exactly(name):
    excerpt, choose = excerpt_of(name, STYLES[name]), random.Random(name)
    extras = [
        "float b;",
        "",
        "  // \"it's\" \\ `${'",
        "#define C 1",
        "  gl_FragColor = vec4(a + a);",
    ]
    for _ in range(30):
        lines = excerpt.source.text.split("\n")
        for _ in range(choose.randint(1, 3)):
            at = choose.randrange(1, len(lines) - 1)
            if "main" not in lines[at] and "gl_" not in lines[at]:
                lines[at : at + choose.randint(0, 1)] = choose.sample(extras, choose.randint(0, 2))
        intended = "\n".join(lines)
        assert excerpt_of(name, edited_file({excerpt: intended})).source.text == intended


@pytest.mark.parametrize("name", STYLES)
def test_a_new_line_looks_like_its_neighbours(name):
    text = STYLES[name]
    line = text[text.index("  gl_Frag") : text.index("}", text.index("gl_Frag"))]
    expected = text.replace(line, line.replace("gl_FragColor", "vec4 b") + line)
    assert rewritten(name, text, "  gl_Frag", "  vec4 b = vec4(a);\n  gl_Frag") == expected


def test_the_hosts_comments_and_escapes_stay():
    text = 'char *s = "uniform float a;\\n" // gain\n'
    text += '"void main() \\x7b\\n" "gl_FragColor = vec4(a);}";'
    expected = text.replace("uniform float a;\\n", "").replace("(a)", "(1.0)")
    excerpt = excerpt_of("a.c", text)
    new = excerpt.source.text.replace("uniform float a;\n", "").replace("(a)", "(1.0)")
    assert edited_file({excerpt: new}) == expected


def test_an_array_for_glshadersource_keeps_its_length():
    text = "const char *s[] = {" + each('"@\\n"', ",\n") + "};"
    assert (
        rewritten("a.c", text, "uniform float a;\n\n", "float a;\nfloat b;\nfloat c;\n").count(",")
        == 4
    )


@pytest.mark.parametrize(
    ("name", "text", "new"),
    [
        ("a.cpp", 'auto s = R"(' + each("@\n", "") + ')";', '// )"\nvoid'),
        ("a.c", "#define S(x) #x\nchar *s = S(" + each("@\n", "") + ");", "float b, c;\nvoid"),
        ("a.html", "<script type=glsl>" + each("@\n", "") + "</script>", "// </script>\nvoid"),
    ],
)
def test_what_the_literal_cannot_hold_is_refused(name, text, new):
    with pytest.raises(CannotStoreError):
        rewritten(name, text, "void", new)


def test_a_refused_edit_leaves_its_pair_alone_and_the_rest_goes_on():
    awkward = FLAT_FRAGMENT.replace("- texel * 1.5;", '- texel * 1.5; // a)"b')
    pairs = [(f'R"({VERTEX})"', f'R"x({awkward})x"'), (f'R"({VERTEX})"', f'R"({FLAT_FRAGMENT})"')]
    first, second = (f"link({vertex}, {fragment});\n" for vertex, fragment in pairs)
    make({"a.cpp": f"void f() {{\n{first}{second}}}\n"})
    (problem,) = report("a.cpp", "--in-place")["problems"]
    assert problem["message"].startswith("left as it is, because the edited file would not")
    assert first in contents()["a.cpp"]
    assert second not in contents()["a.cpp"]


def test_a_stringized_shader_that_uses_a_c_macro_is_skipped():
    make({"a.c": f"#define texel (2.0 * step)\nconst char *s = GLSL({FLAT_FRAGMENT});"})
    assert "may replace 'texel'" in report("a.c")["problems"][0]["message"]


def test_literals_that_the_c_preprocessor_chooses_are_skipped():
    lines = [
        '"void main() { gl_FragColor = vec4(1.0);\\n"',
        "#ifdef DIM",
        '"gl_FragColor *= 0.5;\\n"',
    ]
    make({"a.c": "\n".join(["const char *s =", *lines, "#endif", '"}";', ""])})
    found = report("a.c")
    assert found["pairs"] == []
    assert "the C preprocessor" in found["problems"][0]["message"]
