"""`optimize`, `check` and `explain` on presets."""

import json
import os
from pathlib import Path

import pytest

from codemotion.languages.glsl.reading.configuration_search import GlslReader
from codemotion.passes import read_preset
from tests.support.presets import COPY, DIVIDED, ON_CENTRES, blur, preset, run, shader, write
from tests.support.texel_passes import NEAREST, curved


@pytest.fixture(autouse=True)
def _in_a_repository(tmp_path, monkeypatch):
    (tmp_path / "tree/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "tree")


def pairs(command):
    outcome = run(f"{command} --format json")
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)["pairs"]


def files_below(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def test_an_output_holds_all_that_the_preset_needs():
    keys = "# the mask\ntextures = MASK\nMASK = ../../art/mask.png\n"
    write(
        {
            "crt/soft/a.glslp": '#reference "../base/b.glslp"\nGAIN = 1.5\n',
            "crt/base/b.glslp": preset("src/blur.glsl", "../../stock.glsl", keys=keys),
            "crt/base/src/blur.glsl": blur(),
            "stock.glsl": DIVIDED,
            "art/mask.png": "stands for a picture",
        }
    )
    before = {name: Path(name).read_bytes() for name in files_below(".")}
    assert run("optimize crt/soft/a.glslp -o ../out/deep").exit_code == 0
    assert files_below("../out") == [
        "deep/_parent/_parent/art/mask.png",
        "deep/_parent/_parent/stock.glsl",
        "deep/_parent/base/b.glslp",
        "deep/_parent/base/src/blur.glsl",
        "deep/a.glslp",
    ]
    assert before == {name: Path(name).read_bytes() for name in files_below(".")}
    written = read_preset("../out/deep/a.glslp")
    assert all(path.is_relative_to("../out/deep") for path in written.files)
    assert written.graph.values == {"GAIN": (1.5,)}
    assert written.graph.passes[0].fragment.text != blur()
    moved = before["crt/base/b.glslp"].replace(b"../../", b"../_parent/")
    assert Path("../out/deep/_parent/base/b.glslp").read_bytes() == moved


def test_no_link_leads_out_of_the_output():
    write({"a.glslp": preset("src/a.glsl"), "src/a.glsl": blur()})
    for name in ("out", "elsewhere"):
        Path(name).mkdir()
    Path("out/src").symlink_to("../elsewhere")
    outcome = run("optimize a.glslp -o out")
    assert (outcome.exit_code, files_below("elsewhere")) == (2, [])
    assert "out of out" in outcome.stderr
    assert "would overwrite an input" in run("optimize a.glslp -o .").stderr


SAME_AS_FIRST = "scale_type0 = viewport\nscale_type1 = viewport\nfilter_linear1 = true\n"


@pytest.mark.parametrize(
    ("text", "keys", "lookups"),
    [
        (blur(), ON_CENTRES, 3),
        (blur(), "filter_linear0 = true\nwrap_mode0 = repeat\n", 3),
        (blur(), ON_CENTRES.replace("true", "false"), 6),
        (blur(), "scale_type0 = source\n", 6),
        (blur(), ON_CENTRES.replace("1.0", "2.0"), 6),
        (blur(), ON_CENTRES.replace("source", "viewport"), 6),
        (blur(), ON_CENTRES + "mipmap_input0 = true\n", 6),
        (blur(coordinate="TexCoord.xy * 1.0001"), ON_CENTRES, 6),
        (blur(coordinate="TexCoord.xy + 0.001"), ON_CENTRES, 6),
        (blur(coordinate="TexCoord.yx"), ON_CENTRES, 6),
        (blur().replace("vec2 texel", "vec2 uv = uv + 0.5 / TextureSize, texel"), ON_CENTRES, 6),
        (blur(position="MVPMatrix * VertexCoord * vec4(0.9, 1, 1, 1)"), ON_CENTRES, 6),
        (blur("OrigTexture"), ON_CENTRES, 6),
        (blur().replace("0.25 *", "2.5 *"), ON_CENTRES, 6),
    ],
    ids=range(14),
)
def test_taps_merge_only_where_the_preset_allows(text, keys, lookups):
    write({"a.glslp": preset("a.glsl", "copy.glsl", keys=keys), "a.glsl": text, "copy.glsl": COPY})
    first, _ = pairs("optimize a.glslp -j1")
    assert first["after"]["lookups"] == lookups
    assert all(task["from_profile"] for task in first["todo"])
    assert not first["changed"] or first["evidence"]["kind"] == "proved"


TAP = "texture2D(Texture, uv)"
CHAINED = "".join(ON_CENTRES.replace("0 =", f"{n} =") for n in range(3))


@pytest.mark.parametrize(
    ("later", "keys", "lookups"),
    [
        ([blur()], CHAINED, 3),
        ([shader(f"{TAP} * (0.7 + 0.25 * sin(uv.y * 400.0))")], ON_CENTRES, 3),
        ([shader(f"max({TAP} - 0.5, 0.0)")], ON_CENTRES, 3),
        ([blur(), blur()], CHAINED, 6),
        ([shader(f"3.0 * {TAP}")], ON_CENTRES, 6),
        ([COPY, shader(f"{TAP} - texture2D(Texture, uv + texel)")], ON_CENTRES, 6),
        ([shader(f"step(0.5, {TAP})")], ON_CENTRES, 6),
        ([shader(f"sqrt({TAP})")], ON_CENTRES, 6),
        ([shader(f"texture2D(Texture, {TAP}.xy)")], ON_CENTRES, 6),
        ([shader(f"{TAP}; if (gl_FragColor.r < 0.5) discard")], ON_CENTRES, 6),
        ([shader("3.0 * texelFetch(Texture, ivec2(0), 0)", "#version 130")], ON_CENTRES, 6),
        ([shader(f"GAIN * {TAP}")], ON_CENTRES, 6),
        ([COPY], ON_CENTRES + "srgb_framebuffer0 = true\n", 6),
        ([COPY.replace("Texture,", "FeedbackTexture,")], ON_CENTRES + "feedback_pass = 0\n", 6),
    ],
    ids=range(14),
)
def test_taps_merge_only_if_no_later_pass_amplifies_their_rounding(later, keys, lookups):
    shaders = {f"{number}.glsl": text for number, text in enumerate([blur(), *later])}
    write({"a.glslp": preset(*shaders, keys=keys), **shaders})
    assert pairs("optimize a.glslp -j1")[0]["after"]["lookups"] == lookups


@pytest.mark.parametrize(
    ("macro", "flags", "keys", "lookups"),
    [
        ("HARD", "", "", 3),
        ("HARD", "-D HARD", "", 6),
        ("GL_ARB_texture_rectangle", "", "", 6),
        ("_HAS_FRAMETIME_UNIFORMS", "", "", 6),
        ("Soft_ALIAS", "", "", 3),
        ("Soft_ALIAS", "", "alias0 = Soft\n", 6),
    ],
)
def test_a_threshold_behind_a_macro_of_the_host_stops_merging(macro, flags, keys, lookups):
    later = shader(f"\n#ifdef {macro}\nstep(0.5, {TAP})\n#else\n{TAP}\n#endif\n")
    write({"a.glslp": preset("a.glsl", "b.glsl", keys=ON_CENTRES + keys), "a.glsl": blur()})
    write({"b.glsl": later})
    assert pairs(f"optimize a.glslp -j1 {flags}")[0]["after"]["lookups"] == lookups


def test_passes_of_one_size_merge_unless_the_last_draws_to_the_screen():
    write({"a.glsl": blur(), "copy.glsl": COPY})
    for keys, lookups in ((SAME_AS_FIRST, 3), (SAME_AS_FIRST.replace("scale_type1", "#"), 6)):
        write({"a.glslp": preset("copy.glsl", "a.glsl", keys=keys)})
        assert pairs("explain --brief a.glslp")[1]["after"]["lookups"] == lookups


def test_a_folder_does_each_shader_once_and_suits_it_to_every_preset():
    write({"src/a.glsl": blur(), "a.glslp": preset("src/a.glsl", keys=ON_CENTRES)})
    write({"more/b.glslp": preset("../src/a.glsl", keys=ON_CENTRES)})
    assert [each["after"]["lookups"] for each in pairs("optimize .")] == [3]
    write({"more/c.glslp": preset("../src/a.glsl")})
    assert [each["after"]["lookups"] for each in pairs("optimize . -o ../out")] == [6]
    assert files_below("../out") == ["a.glslp", "more/b.glslp", "more/c.glslp", "src/a.glsl"]


@pytest.mark.parametrize("is_repository", [True, False])
def test_in_place_heeds_presets_that_were_not_given(is_repository, monkeypatch):
    if not is_repository:
        Path(".git").rmdir()
    write({"blurs/src/a.glsl": blur(), "blurs/a.glslp": preset("src/a.glsl", keys=ON_CENTRES)})
    write({"mixes/far/b.glslp": preset("../../blurs/src/a.glsl"), "mixes/c.glslp": ""})
    monkeypatch.chdir("blurs")
    assert pairs("optimize a.glslp -o ../../out")[0]["after"]["lookups"] == 3
    assert pairs("optimize a.glslp --in-place")[0]["after"]["lookups"] == 6
    assert Path("src/a.glsl").read_text().count("texture2D") == 6


def test_a_value_outside_the_range_widens_it():
    def keeps_division(command):
        write({"a.glsl": DIVIDED})
        assert run(command).exit_code == 0
        return "/ GAIN" in Path("a.glsl").read_text().partition("FRAGMENT")[2]

    write({"a.glslp": preset("a.glsl")})
    assert not keeps_division("optimize a.glslp -i")
    write({"zero.glslp": '#reference "a.glslp"\nGAIN = 0\n'})
    assert keeps_division("optimize zero.glslp -i")
    assert keeps_division("optimize a.glslp -i")
    assert keeps_division("optimize a.glsl --host retroarch -i")
    # Another pass may state another range for the same name.
    wider = shader("vec4(GAIN)", head='#pragma parameter GAIN "Gain" 1.0 0.0 2.0')
    write({"zero.glslp": preset("a.glsl", "b.glsl"), "b.glsl": wider})
    assert keeps_division("optimize zero.glslp -i")


def test_files_of_two_sections_are_parsed_by_the_workers_alone(monkeypatch):
    parse, here, parsed = GlslReader.program, os.getpid(), []

    def record(reader):
        shader = parse(reader)
        parsed.extend([shader.source.name] * (os.getpid() == here))
        return shader

    monkeypatch.setattr(GlslReader, "program", record)
    write({"a.glslp": preset("a.glsl", "c.glsl"), "a.glsl": blur(), "b.glsl": DIVIDED})
    write({"c.glsl": shader("1 +"), "d.frag": "varying vec4 c; void main() { gl_FragColor = c; }"})
    outcome = run("optimize . -j2 --format json")
    report = json.loads(outcome.stdout)
    assert (parsed, outcome.exit_code) == (["d.frag"], 2)
    assert [each["changed"] for each in report["pairs"]] == [True, True, False]
    problems = report["problems"]
    assert [(each["file"], each["line"]) for each in problems] == [("c.glsl", 21)], str(problems)


@pytest.mark.parametrize("options", ["", "--report ../page.html"])
def test_an_excluded_or_unreadable_shader_is_copied_as_it_is(options):
    write({"codemotion.toml": 'version = 1\nexclude = ["vendor"]\n', "vendor/a.glsl": blur()})
    write({"a.glslp": preset("vendor/a.glsl", "b.glsl"), "b.glsl": shader("1 +")})
    outcome = run(f"optimize a.glslp -o ../out {options}")
    assert outcome.exit_code == 2
    assert "b.glsl:21:" in outcome.stderr
    for name in ("a.glslp", "vendor/a.glsl", "b.glsl"):
        assert Path("../out", name).read_bytes() == Path(name).read_bytes()


def test_check_locates_a_fault_in_a_preset():
    write({"a.glslp": preset("a.glsl"), "a.glsl": COPY})
    assert run("check a.glslp").stdout.startswith("2 files checked: valid")
    write({"b.glslp": preset("a.glsl", "absent.glsl")})
    outcome = run("check .")
    assert (outcome.exit_code, outcome.stdout) == (1, "3 files checked: 1 not readable.\n")
    assert outcome.stderr.startswith("b.glslp:3:")


def test_a_preset_for_another_language_is_named_as_such():
    write({"a.slangp": preset("a.slang")})
    assert "give a .glslp file" in run("optimize a.slangp").stderr


def test_a_preset_never_asks_retroarch_for_an_upload():
    write({"a.glslp": preset("a.glsl"), "a.glsl": shader("vec4(sin(GAIN) * cos(GAIN))")})
    assert "host-precomputes" in pairs("optimize a.glsl --assume host-precomputes")[0]["promises"]
    assert (
        "host-precomputes" not in pairs("optimize a.glslp --assume host-precomputes")[0]["promises"]
    )


def test_a_warning_names_a_generated_shader_where_it_is_written():
    start = "void main() {\n    vec2 texel"
    text = curved().replace(start, f"#if N > 1\nvoid main() {{}}\n#else\n{start}") + "#endif\n"
    write({"in/a.glslp": preset("s/a.glsl", keys=NEAREST), "in/s/a.glsl": text})
    outcome = run("optimize in/a.glslp --add-passes -o out")
    (written,) = Path("out/s").glob("a-????????.glsl")
    assert f"{written}:" in outcome.stderr
    assert "in/s/a-" not in outcome.output
