"""Each language's own tools run the file before and after, and the driver draws the strings."""

import html
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import pytest

from tests.support import browser, npm, small_project
from tests.support.driver import unavailable
from tests.support.host_code import (
    FLAT_FRAGMENT,
    FRAGMENT,
    VERTEX,
    assert_same_picture,
    report,
)
from tests.support.small_project import contents, make, optimize

END = "=END="
GLSL, FLAT = (VERTEX, FRAGMENT), (VERTEX, FLAT_FRAGMENT)
ARB = small_project.VERTEX.strip(), small_project.FRAGMENT.strip()


def escaped(text, special='"'):
    return re.sub(f"([\\\\{special}])", r"\\\1", text)


def each_line(text, form, joint, special='"'):
    return joint.join(form.replace("@", escaped(line, special)) for line in text.split("\n"))


def block(text, opening, closing):
    return f"{opening}\n{indent(text, '        ')}\n        {closing}"


def with_hole(text, hole):
    return text.replace("texture2D(picture, right)", f"texture2D(picture, right) * {hole}")


def added(text):
    return each_line(text, '"@\\n"', " +\n        ")


def adjacent(text):
    return each_line(text, '"@\\n"', "\n    ")


def one_line(text, special='"'):
    return '"' + each_line(text, "@\\n", "", special) + '"'


def listed(text):
    return each_line(text, '"@"', ",\n    ")


JAVASCRIPT = [
    (GLSL, lambda t: block(with_hole(escaped(t, "`"), "${gain}.0"), "/* glsl */ `", "`")),
    (GLSL, lambda t: block(t, "String.raw`", "`")),
    (GLSL, lambda t: "[\n    " + each_line(t, "'@'", ",\n    ", "'") + "\n].join('\\n')"),
    (GLSL, lambda t: with_hole(added(t), '" + gain + ".5')),
    (FLAT, lambda t: "'\\\n" + each_line(t, "    @\\\n", "") + "'"),
    (FLAT, lambda t: f'"{" ".join(t.split())}"'),
]
C = [
    (GLSL, adjacent),
    (GLSL, lambda t: '"' + each_line(t, "@\\n\\\n", "") + '"'),
    (FLAT, lambda t: each_line(t, '"@"', "\n    ")),
    (FLAT, lambda t: block(t, "GLSL(", ")")),
    (ARB, adjacent),
    (ARB, lambda t: each_line(t, '"@ "', "\n    ")),
]
C_HEAD = """#include <stdio.h>
#define GLSL(text) "#version 100\\n" #text
static void show(const char *v, const char *f) { printf("%s=END=%s=END=", v, f); }
"""
CPP = [
    (GLSL, lambda t: block(t, 'R"glsl(', ')glsl"')),
    (GLSL, lambda t: 'std::string("\\n") +\n' + added(t)),
]
OBJECTIVE_C = [
    (GLSL, lambda t: each_line(t, '\0"@\\n"', "\n    ").replace("\0", "@")),
    (FLAT, lambda t: block(t, "SHADER_STRING\n(", ")")),
]
OBJECTIVE_C_HEAD = """#include <stdio.h>
#include <objc/NXConstStr.h>
#define STRINGIZE(text) #text
#define SHADER_STRING(text) @ STRINGIZE(text)
struct Constant { void *isa; const char *text; };
static void show(id v, id f) {
    printf("%s=END=%s=END=", ((struct Constant *)v)->text, ((struct Constant *)f)->text);
}
"""
JAVA = [
    (GLSL, added),
    (GLSL, lambda t: block(t.replace("\\", "\\\\"), '"""', '"""')),
    (GLSL, lambda t: f'String.join("\\n",\n    {listed(t)})'),
    (GLSL, lambda t: f"String.format({with_hole(added(t.replace('%', '%%')), '%d.0')}, 2)"),
]
KOTLIN = [
    (GLSL, lambda t: with_hole(added(t.replace("$", "")), "$gain")),
    (GLSL, lambda t: block(with_hole(t.replace("$", ""), "${gain}"), '"""', '""".trimIndent()')),
    (GLSL, lambda t: block(indent(t.replace("$", ""), "|", bool), '"""', '""".trimMargin()')),
    (GLSL, lambda t: f'listOf(\n    {listed(t.replace("$", ""))}).joinToString("\\n")'),
]
SWIFT = [
    (GLSL, one_line),
    (GLSL, lambda t: with_hole(added(t), "\\(gain)")),
    (GLSL, lambda t: block(with_hole(t.replace("\\", "\\\\"), "\\(gain)"), '"""', '"""')),
    (GLSL, lambda t: block(with_hole(t, "\\#(gain)"), '#"""', '"""#')),
    (GLSL, lambda t: f'[\n    {listed(t)}\n].joined(separator: "\\n")'),
]


def doubled(text):
    return text.replace("\\", "\\\\").replace("{", "{{").replace("}", "}}")


PYTHON = [
    (GLSL, lambda t: block(t, "r'''", "'''")),
    (GLSL, lambda t: f"(\n    {adjacent(t)}\n)"),
    (GLSL, lambda t: f'"\\n".join([\n    {listed(t)},\n])'),
    (GLSL, lambda t: block(with_hole(doubled(t), "{gain:.1f}"), "f'''", "'''")),
    (GLSL, lambda t: block(with_hole(doubled(t), "{g}"), "'''", "'''.format(g=0.5)")),
    (ARB, one_line),
]


def calls(styles, end=";"):
    return "".join(f"show({spell(v)},\n{spell(f)}){end}\n" for (v, f), spell in styles)


def tool(name, *, in_ci=True):
    if not shutil.which(name):
        (unavailable if in_ci else pytest.skip)(f"{name} is not on PATH")
    return name


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compiled(compiler, *flags):
    def run(name):
        output(tool(compiler), "-Werror", name, *flags, "-o", ".built")
        return output("./.built")

    return run


def typescript(name):
    script = f"""
        const {{transpile}} = require(process.argv[1]);
        eval(transpile(require('fs').readFileSync('{name}', 'utf8'), {{target: 'es2020'}}));"""
    return output(tool("node"), "-e", script, npm.package("typescript"))


def kotlin(name):
    output(tool("kotlinc", in_ci=False), "-nowarn", name, "-include-runtime", "-d", ".built.jar")
    return output("java", "-jar", ".built.jar")


def page(name):
    Path(".browser").mkdir(exist_ok=True)
    document, _ = browser.load(Path(name).read_text(), Path(".browser").resolve())
    return html.unescape(document.all("body")[0]["data-shown"])


SHOW = "const gain = 2, show = (v, f) => process.stdout.write(v + '=END=' + f + '=END=');\n"
PAGE = f"""<!doctype html><body data-shown="">
<script id="quad" type="x-shader/x-vertex">{block(VERTEX, "", "")}</script>
<script id="taps" type="x-shader/x-fragment">{block(FRAGMENT, "", "")}</script>
<script>
const gain = 2, show = (v, f) => document.body.dataset.shown += v + '=END=' + f + '=END=';
show(document.getElementById("quad").text, document.querySelector("#taps").textContent);
{calls(JAVASCRIPT[:1])}</script>
"""
CONTINUED = adjacent(VERTEX).replace("\n", " \\\n")
HOSTS = {
    "a.js": (SHOW + calls(JAVASCRIPT), lambda name: output(tool("node"), name)),
    "a.ts": (SHOW + calls([(GLSL, lambda t: f"{JAVASCRIPT[0][1](t)} as string")]), typescript),
    "a.html": (PAGE, page),
    "a.c": (
        f"{C_HEAD}#define VERTEX \\\n    {CONTINUED}\n"
        f"static const char fragment[] = {one_line(FRAGMENT)};\n"
        f"int main(void) {{\nshow(VERTEX, fragment);\n{calls(C)}}}\n",
        compiled("gcc"),
    ),
    "a.cpp": (
        "#include <iostream>\n"
        'void show(std::string v, std::string f) { std::cout << v << "=END=" << f << "=END="; }\n'
        f"int main() {{\n{calls(CPP)}}}\n",
        compiled("g++"),
    ),
    "a.m": (
        f"{OBJECTIVE_C_HEAD}int main(void) {{\n{calls(OBJECTIVE_C)}return 0;\n}}\n",
        compiled("gcc", "-lobjc"),
    ),
    "A.java": (
        "class A {\nstatic void show(String v, String f) "
        '{ System.out.print(v + "=END=" + f + "=END="); }\n'
        f"public static void main(String[] words) {{\n{calls(JAVA)}}}\n}}\n",
        lambda name: output(tool("javac", in_ci=False)[:-1], name),
    ),
    "a.kt": (
        'const val gain = 0.5\nfun show(v: String, f: String) = print(v + "=END=" + f + "=END=")\n'
        f"fun main() {{\n{calls(KOTLIN, '')}}}\n",
        kotlin,
    ),
    "a.swift": (
        "let gain = 0.5\nfunc show(_ v: String, _ f: String) "
        '{ print(v, f, separator: "=END=", terminator: "=END=") }\n' + calls(SWIFT, ""),
        lambda name: output(tool("swift", in_ci=False), name),
    ),
    "a.py": (
        'gain = 2\ndef show(v, f):\n    print(v, f, sep="=END=", end="=END=")\n'
        + calls(PYTHON, ""),
        lambda name: output(sys.executable, name),
    ),
}


def pairs_in(printed):
    texts = printed.split(END)[:-1]
    return list(zip(texts[::2], texts[1::2], strict=True))


@pytest.mark.usefixtures("driver")
@pytest.mark.parametrize("name", HOSTS)
def test_the_strings_that_the_rewritten_file_makes_draw_the_same(name):
    text, run = HOSTS[name]
    make({name: text})
    before = pairs_in(run(name))
    found = report(name, "--in-place")
    assert found["problems"] == []
    assert [pair["gain_from_motion"] > 0 for pair in found["pairs"]] == [True] * len(before)
    after = pairs_in(run(name))
    for old, new in zip(before, after, strict=True):
        assert "- texel" not in new[1]
        assert "ADD" not in new[1]
        assert_same_picture(old, new)
    optimize(name, "--embedded", "--check")


@pytest.mark.parametrize("name", ["a.js", "a.c", "a.py"])
def test_a_file_saved_on_windows_gets_the_same_edits(name):
    def on_windows(text):
        return ("\ufeff" + text.replace("needed", "n\xe9eded\U0001f600")).replace("\n", "\r\n")

    text = HOSTS[name][0]
    make({f"unix/{name}": text, f"windows/{name}": on_windows(text)})
    report(".", "--in-place")
    assert contents("unix")[name] != text
    assert contents("windows")[name] == on_windows(contents("unix")[name])
