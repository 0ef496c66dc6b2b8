"""`--native`, judged by the compilers."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import codemotion
from bench.gallery import SHADERS
from bench.generators.gaussians import VERTEX as ARB_VERTEX
from bench.generators.gaussians import gaussian
from bench.native import compile_all
from codemotion.native import Compiler, NativeChange, NativeCounts
from codemotion.passes import PassGraph, RenderPass, optimize_graph
from tests.support.phone_filters import BLUR, LITERAL_BLUR, VERTEX, WAVE, fragment
from tests.support.small_project import make, run

PAIR = {"blur.vert": VERTEX, "blur.frag": BLUR}
ON_MALI = ("--target", "mali400", "--native")


@pytest.mark.parametrize("chip", ["mali400", "mali-g31"])
def test_the_counts_are_those_of_the_texts_and_a_second_run_changes_nothing(toolchain, chip):
    result = codemotion.optimize(VERTEX, BLUR, target=chip, native=True)
    before, after = compile_all([(VERTEX, BLUR), (result.vertex, result.fragment)], chip)
    assert result.native == (before, after)
    assert after.cost < 0.9 * before.cost
    assert result.evidence.proved
    assert not codemotion.optimize(result.vertex, result.fragment, target=chip, native=True).changed


def test_a_plan_that_the_chip_finds_dearer_is_dropped(toolchain):
    eager = codemotion.optimize(VERTEX, LITERAL_BLUR, target="sgx")
    before, after = compile_all([(VERTEX, LITERAL_BLUR), (eager.vertex, eager.fragment)], "v3d")
    assert after.cost > before.cost
    result = codemotion.optimize(VERTEX, LITERAL_BLUR, target="v3d", native=True)
    assert not result.changed
    assert result.native == (before, before)


def test_a_parameter_stays_adjustable_if_the_chip_refuses_the_baked_copy(toolchain, monkeypatch):
    def refusing(self, vertex, text):
        counts = compile_(self, vertex, text)
        return counts if "uniform float amount" in text else replace(counts, refused="too long")

    compile_ = Compiler.compile
    monkeypatch.setattr(Compiler, "compile", refusing)
    text = "uniform float amount; void main() { gl_FragColor = gl_FragCoord * amount; }"
    graph = PassGraph([RenderPass(text, uniforms={"amount": 0.5})])
    for native in (False, True):
        result = optimize_graph(graph, bake_parameters=True, target="mali400", native=native)
        assert ("uniform float amount" in result.graph.passes[0].fragment.text) == native
        assert ["would refuse" in each.message for each in result.warnings] == [True] * native


def test_the_one_carrier_that_makes_a_plan_spill_is_left_out(toolchain, monkeypatch):
    compile_ = Compiler.compile

    def spilling(self, vertex, text):
        counts = compile_(self, vertex, text)
        return replace(counts, fragment={**counts.fragment, "spills": int("cos(" not in text)})

    monkeypatch.setattr(Compiler, "compile", spilling)
    text = fragment("    color.x *= cos(knob);\n    color.y *= sin(knob);")
    result = codemotion.optimize(VERTEX, text, target="vc4", native=True)
    assert "cos(" in result.fragment
    assert "sin(" not in result.fragment


def test_partners_of_one_vertex_shader_are_each_judged(toolchain):
    texts = {"v": VERTEX, "wave": WAVE, "blur": LITERAL_BLUR}
    pairs = [("v", "wave"), ("v", "blur")]
    wave, blur = codemotion.optimize_group(texts, pairs, target="v3d", native=True)
    assert wave.native.after.cost < wave.native.before.cost
    assert blur.fragment == LITERAL_BLUR
    assert blur.native.after.cost == blur.native.before.cost


def test_a_program_that_the_chip_refused_is_made_to_fit(toolchain):
    before, after = codemotion.optimize(ARB_VERTEX, gaussian(25), target="r300", native=True).native
    assert "Too many ALU instructions" in before.refused
    assert after.fragment["lookups"] == 25


def test_a_pair_that_the_chip_never_takes_stays_with_a_warning(toolchain):
    vertex, text = (t.replace("#version 100", "#version 300 es") for t in (VERTEX, BLUR))
    vertex = vertex.replace("attribute", "in").replace("varying", "out")
    text = text.replace("varying", "out vec4 o; in").replace("gl_FragColor", "o")
    text = text.replace("texture2D", "texture")
    result = codemotion.optimize(vertex, text, target="mali400", native=True)
    assert not result.changed
    assert "refused on mali400" in result.warnings[0].message
    assert "3.00" in result.warnings[0].message


@pytest.mark.parametrize(
    ("fragment", "vertex", "is_harmless"),
    [
        ({"instructions": 9, "spills": 0, "threads": 4}, {"spills": 0}, True),
        ({"instructions": 11, "spills": 0, "threads": 4}, {"spills": 0}, False),
        ({"instructions": 9, "spills": 1, "threads": 4}, {"spills": 0}, False),
        ({"instructions": 9, "spills": 0, "threads": 2}, {"spills": 0}, False),
        ({"instructions": 9, "spills": 0, "threads": 4}, {"spills": 1}, False),
    ],
)
def test_fewer_instructions_do_not_pay_for_spills_or_threads(fragment, vertex, is_harmless):
    before = NativeCounts("instructions", {"instructions": 10, "spills": 0, "threads": 4}, {})
    change = NativeChange(before, NativeCounts("instructions", fragment, vertex))
    assert change.is_harmless == change.is_gain == is_harmless


def test_every_output_shows_the_counts(toolchain):
    make(PAIR)
    (pair,) = json.loads(run("optimize", ".", *ON_MALI, "--format", "json").stdout)["pairs"]
    old, new = (pair["native"][when]["cost"] for when in ("before", "after"))
    assert new < old == compile_all([(VERTEX, BLUR)], "mali400")[0].cost
    assert pair["verdict"] == "helped"
    summary = run("optimize", ".", *ON_MALI, "--report", "page.html").stdout
    assert f"{old} -> {new} ({new / old - 1:+.1%}) instructions on mali400; by estimate" in summary
    assert "\ninstructions on mali400  " in summary
    assert f"<tr><td>instructions<td>{old}<td>{new}</tr>" in Path("page.html").read_text()
    lines = run("explain", ".", *ON_MALI, "--brief").stdout.splitlines()
    assert ["instructions", str(old), str(new)] in map(str.split, lines)
    assert f"on mali400, {old} instructions, 0 spills" in run("check", ".", *ON_MALI).stdout
    (shader,) = json.loads(run("check", ".", *ON_MALI, "--format", "json").stdout)["shaders"]
    assert shader["native"] == pair["native"]["before"]


def test_check_fails_what_the_chip_refuses(toolchain):
    make({"a.vp": ARB_VERTEX, "a.fp": gaussian(25)})
    finding = run("check", ".", "--target", "r300", "--native", status=1).stderr
    assert "on r300:" in finding
    assert "Too many ALU instructions" in finding


def test_the_settings_file_asks_for_it_and_the_command_line_overrides_that(toolchain):
    make(PAIR | {"b.vert": VERTEX, "b.frag": fragment("")})
    make({"codemotion.toml": 'version = 1\ntarget = "mali400"\nnative = true\n'})

    def natives(*flags):
        printed = run("optimize", ".", "-j", "2", "--format", "json", *flags).stdout
        return [bool(pair["native"]) for pair in json.loads(printed)["pairs"]]

    assert natives() == [True, True]
    assert natives("--no-native") == [False, False]


def test_without_the_compilers_it_says_what_to_run_and_the_target_still_works(monkeypatch):
    monkeypatch.setenv("CODEMOTION_COMPILERS", "nowhere")
    make(PAIR | {"b.vert": VERTEX, "b.frag": WAVE})
    for command in ("optimize", "check", "explain"):
        assert run(command, ".", *ON_MALI, status=2).stderr.count("--install-compilers") == 1
    run("verify", "blur.vert", "blur.frag", "blur.vert", "blur.frag", *ON_MALI)
    assert "helped: 2" in run("optimize", ".", "--target", "mali400").stdout


@pytest.mark.parametrize("target", [None, "gles2"])
def test_it_needs_a_chip(target):
    with pytest.raises(codemotion.OptionError, match=r"needs a chip as the target, .*mali400, vc4"):
        codemotion.optimize(VERTEX, BLUR, target=target, native=True)


def test_desktop_glsl_does_not_stand_in_for_es_that_the_chip_refuses(toolchain):
    head = "#ifdef GL_ES\n#extension GL_OES_sample_variables : require"
    text = fragment("color.x = uv.x;").replace("#version 100", head)
    text = text.replace("highp float;", "highp float;\n#endif")
    make({"a.vert": VERTEX.replace("#version 100", ""), "a.frag": text})
    assert "refused on mali400" in run("check", ".", *ON_MALI, status=1).stderr


def test_a_plan_on_which_the_compiler_crashes_is_reported(toolchain, monkeypatch):
    compile_text = Compiler.compile

    def crash_on_rewrites(self, vertex, text):
        counts = compile_text(self, vertex, text)
        crashed = replace(counts, refused="the compiler crashed", compiler_failed=True)
        return crashed if "Coord" in text else counts

    monkeypatch.setattr(Compiler, "compile", crash_on_rewrites)
    result = codemotion.optimize(VERTEX, BLUR, target="mali400", native=True)
    assert not result.changed
    assert "the compiler crashed" in result.warnings[0].message


def test_a_language_that_mesa_does_not_load_keeps_to_the_estimate(toolchain):
    text = (SHADERS / "nv/gaussian7.vfp").read_text()
    plain, native = (
        codemotion.optimize(text, text, target="r300", native=n) for n in (False, True)
    )
    assert native.changed
    assert (native.fragment, native.native) == (plain.fragment, None)


def test_limits_of_ones_own_still_hold(toolchain):
    make(PAIR | {"mine.toml": 'version = 1\nbase = "mali400"\n[limits]\nlookups = 6\n'})
    finding = run("check", ".", "--target", "mine.toml", "--native", status=1).stderr
    assert "lookups: 7, over the limit of 6" in finding
