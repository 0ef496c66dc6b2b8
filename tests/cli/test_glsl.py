"""Every command on GLSL: macros, includes, folders, groups and single files."""

import json
import re
from pathlib import Path

import pytest

from bench.gallery import SHADERS
from tests.support.small_project import BOTH, contents, make, optimize, run
from tests.support.small_project import VERTEX as ARB_VERTEX

SINGLE = (Path(__file__).parents[2] / "shaders/glsl/ghosting.glsl").read_text()


def vertex(*varyings):
    names = varyings or ["uv"]
    declarations = "".join(f"varying vec2 {name};\n" for name in names)
    writes = "".join(f"    {name} = at.zw;\n" for name in names)
    return f"attribute vec4 at;\n{declarations}void main()\n{{\n{writes}    gl_Position = at;\n}}\n"


def fragment(varying="uv", offset="radius", head="uniform float radius;\n"):
    return (
        f"#version 110\n{head}uniform sampler2D image;\nvarying vec2 {varying};\nvoid main()\n{{\n"
        f"    gl_FragColor = texture2D(image, {varying} + {offset} * 2.0);\n}}\n"
    )


VERTEX, FRAGMENT = vertex(), fragment()
WITH_INT = fragment(offset="float(radius)", head="uniform int radius;\n")
NEEDS_FLAGS = fragment(head='#include "radius.h"\n').replace("2.0)", "2.0) * SCALE")
FALLBACK = """version = 1
[[pair]]
vertex = ["one.vsh", "two.vsh"]
fragment = "*.fsh"
fallback = true
"""


def pairs(*arguments):
    found = json.loads(optimize(*arguments, "--format=json").stdout)["pairs"]
    return {each["fragment"]: each["vertex"] for each in found}


@pytest.mark.parametrize("names", ["x.vert x.frag", "x.vsh x.fsh", "x.vs x.fs", "xVS.txt xFS.txt"])
def test_pairs_by_name(names):
    first, second = names.split()
    make({first: VERTEX, second: FRAGMENT, "other.vert": VERTEX, "x.vp": ARB_VERTEX})
    assert pairs(".") == {second: first}


def test_pairs_by_varyings_only_where_they_are_unique():
    make({"one.vsh": VERTEX, "two.vsh": vertex("uv", "st")})
    make({"vec3.vsh": vertex("st").replace("vec2", "vec3").replace(".zw", ".xyz")})
    make({"a.fsh": FRAGMENT, "b.fsh": fragment("st")})
    assert pairs(".") == {"a.fsh": None, "b.fsh": "two.vsh"}
    assert "Candidates: one.vsh, two.vsh" in optimize(".").stderr


def test_an_unpaired_shader_that_declares_a_uniform_otherwise_keeps_linking():
    files = {"one.vsh": VERTEX, "two.vsh": vertex("uv", "st"), "a.fsh": WITH_INT}
    make(files | {"b.fsh": fragment("st")})
    assert "a.fsh may use two.vsh too, and declares uniform radius" in optimize(".", "-i").stderr
    assert contents()["two.vsh"] == files["two.vsh"]


def test_fallbacks_pair_a_folder_and_a_second_run_finds_nothing():
    make({"one.vsh": VERTEX, "two.vsh": vertex("uv", "st"), "own.vsh": VERTEX})
    make({"a.fsh": FRAGMENT, "b.fsh": fragment("st"), "c.fsh": WITH_INT, "own.fsh": FRAGMENT})
    make({"d.fsh": fragment(offset="gap", head="uniform vec2 gap;\n"), "codemotion.toml": FALLBACK})
    make({"e.fsh": fragment(head="uniform float radius;\nvarying vec2 st;\n")})
    expected = dict.fromkeys(["a.fsh", "c.fsh", "d.fsh"], "one.vsh")
    assert pairs(".") == expected | {"b.fsh": "two.vsh", "e.fsh": "two.vsh", "own.fsh": "own.vsh"}
    optimize("d.fsh", "-i")  # brings in the others, since they share its partner
    assert "gap" in contents()["one.vsh"]
    assert "radius" not in contents()["one.vsh"]
    optimize(".", "-i")
    optimize(".", "--check")


@pytest.mark.parametrize("way", ["flags", "configuration"])
def test_macros_and_include_folders_reach_every_command_and_the_workers(way):
    make({"s/a.vert": VERTEX, "s/a.frag": NEEDS_FLAGS, "s/b.vert": VERTEX, "s/b.frag": NEEDS_FLAGS})
    make({"lib/radius.h": "uniform float radius;\n"})
    assert "name its folder with -I" in run("check", "s", status=1).stderr
    flags = ["-DSCALE=0.5", "-I", "lib"] if way == "flags" else []
    if not flags:
        settings = 'version = 1\ndefines = { SCALE = 0.5 }\ninclude-dirs = ["../lib"]\n'
        make({"s/codemotion.toml": settings})
    run("check", "s", *flags)
    assert "helped: 2" in run("optimize", "-j2", "s", "-o", "out", *flags).stdout
    assert "moved to" in run("explain", "--brief", "s/a.vert", "s/a.frag", *flags).stdout
    run("verify", "s/a.vert", "s/a.frag", "out/a.vert", "out/a.frag", *flags)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defines = { A = false }", "'defines' must be a table"),
        ('defines = { "A B" = 1 }', "cannot define 'A B'"),
        ('include-dirs = "nowhere"', "there is no such folder"),
        ('[[pair]]\nfragment = "a.frag"\ndefines = {}', "holds for the whole tree"),
        ('[[pair]]\nfragment = "a.frag"\nfallback = true', "needs files in 'vertex'"),
        ('[[pair]]\nvertex = "b.glsl"\nfragment = "a.frag"', "go only with each other"),
    ],
)
def test_bad_configurations(text, message):
    make({"a.frag": FRAGMENT, "b.glsl": SINGLE, "codemotion.toml": f"version = 1\n{text}\n"})
    assert message in optimize(".", status=2).stderr


def test_the_output_folder_gets_what_its_shaders_include():
    files = {"lib/radius.h": '#include "more.h"\n', "lib/more.h": "uniform float radius;\n"}
    files |= {"a.vert": VERTEX, "a.frag": fragment(head='#include "lib/radius.h"\n')}
    make({f"s/{name}": text for name, text in files.items()})
    optimize("s", "-o", "out")
    assert contents("out").keys() == files.keys()
    optimize("out", "--check")


def test_a_shader_that_another_file_includes_gets_no_partner():
    make({"a.vert": VERTEX, "a.frag": FRAGMENT, "b.frag": '#define FAST\n#include "a.frag"\n'})
    assert "because b.frag includes it" in optimize(".", "--check").stderr


@pytest.mark.parametrize("flags", [[], ["--assume=new-vertex-program"]])
def test_a_single_file_is_rewritten_once_by_every_route(flags):
    make({"s/a.glsl": SINGLE, "s/b.glsl": SINGLE})
    printed = optimize("-", *flags, input=SINGLE).stdout
    assert printed.count("#pragma parameter") == printed.count("once per vertex") == 1
    assert optimize("s/a.glsl", "--diff", *flags).stdout.count("+++") == 1
    assert "to do" not in run("optimize", "-j2", "s", "-o", "out", *flags).stdout
    run("verify", "s/a.glsl", "out/a.glsl")
    optimize("s", "-i", *flags)
    assert contents("s") == contents("out") == {"a.glsl": printed, "b.glsl": printed}
    optimize("s", "--check", *flags)


def test_a_new_vertex_shader_stands_in_for_fixed_function_only():
    builtin = FRAGMENT.replace("varying vec2 uv;\n", "").replace("uv", "gl_TexCoord[0].xy")
    make({"a.frag": builtin, "b.frag": FRAGMENT})
    said = optimize(".", "-i", "--assume=new-vertex-program").stderr
    assert "b.frag:1:1: warning: no vertex program was made" in said
    assert sorted(contents()) == ["a.codemotion.vert", "a.frag", "b.frag"]
    assert contents()["b.frag"] == FRAGMENT
    optimize(".", "--check", "--assume=new-vertex-program")


@pytest.mark.parametrize("text", [VERTEX, ARB_VERTEX])
def test_a_lone_vertex_program_can_be_checked_but_needs_a_partner_for_more(text):
    make({"a.txt": text})
    assert "valid" in run("check", "a.txt").stdout
    assert "needs its fragment partner" in optimize("a.txt").stderr
    assert "needs its fragment partner" in run("explain", "a.txt", status=2).stderr


def test_a_faulty_fragment_shader_holds_back_only_its_partner():
    make({"a.vert": VERTEX, "a.frag": FRAGMENT.replace("2.0", "nothing"), "b.vfp": BOTH})
    assert "a.frag:7:" in optimize(".", "-o", "out", status=2).stderr
    assert list(contents("out")) == ["b.vfp"]


def test_explain_says_each_thing_once_a_line_and_passes_over_the_other_stage():
    make({"a.glsl": SINGLE})
    text = run("explain", "--brief", "a.glsl").stdout
    assert max(line.count("stayed:") for line in text.splitlines()) == 1
    assert "stayed: lookup, texture-data" in text
    assert "gl_Position" not in text


def test_verify_tells_a_wrong_rewrite_and_refuses_two_languages():
    make({"a.glsl": SINGLE, "b.glsl": SINGLE.replace("BLEED 0.25", "BLEED 0.3"), "c.vfp": BOTH})
    run("verify", "a.glsl", "b.glsl", status=1)
    assert "one language" in run("verify", "a.glsl", "c.vfp", status=2).stderr


def test_the_report_shows_a_single_file_once_and_its_links_lead_somewhere():
    make({"a.glsl": SINGLE, "b.vert": VERTEX, "b.frag": FRAGMENT})
    optimize(".", "--report", "page.html")
    page = Path("page.html").read_text()
    assert (page.count("Both stages"), page.count("<h3>Vertex program")) == (1, 1)
    assert 'title="carrier: line 7"' in page
    targets = re.findall(r'href="#([^"]+-vertex-\d+)"', page)
    assert targets
    for target in targets:
        assert re.search(rf'id="{target}">\d+<td[^>]*>\s*\w+ = ', page), target


def test_a_gain_with_no_fewer_instructions_shows_its_dependent_reads():
    pair = (SHADERS / "glsl" / f"cross_packed.{ending}" for ending in ("vert", "frag"))
    printed = run("optimize", *map(str, pair), "--target", "sgx").stdout
    assert ": 9 -> 9, dependent reads 2 -> 0 (-100.0%)" in printed
