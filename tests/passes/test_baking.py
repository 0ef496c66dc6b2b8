"""Parameters become constants, and what that makes dead goes. The driver compares the pictures."""

from pathlib import Path

import numpy as np
import pytest

from codemotion import OptionError
from codemotion.passes import PassGraph, RenderPass, optimize_graph, read_preset, render
from codemotion.passes.baking import bake
from codemotion.passes.trials import Trials
from tests.support.presets import COPY, preset, run, write

PICTURE = np.random.default_rng(1).integers(0, 256, (12, 20, 3), np.uint8)
NEAR = "texture2D(Texture, uv + 2.0 / TextureSize)"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".git").mkdir()


def shader(body, head="", declarations="uniform float ON, OFF;", pragmas=True):
    lines = '#pragma parameter ON "On" 1.0 0.0 2.0 0.5\n#pragma parameter OFF "Off" 0.0 0.0 1.0 0.5'
    return f"""{lines * pragmas}
#if defined(VERTEX)
attribute vec4 VertexCoord, TexCoord;
uniform mat4 MVPMatrix;
varying vec2 uv;
void main() {{ gl_Position = MVPMatrix * VertexCoord; uv = TexCoord.xy; }}
#elif defined(FRAGMENT)
uniform sampler2D Texture, OrigTexture;
uniform vec2 TextureSize;
#ifdef PARAMETER_UNIFORM
{declarations}
#else
#define ON 1.0
#define OFF 0.0
#endif
varying vec2 uv;
{head}
void main() {{
    vec4 c = texture2D(Texture, uv);
    {body}
    gl_FragColor = c;
}}
#endif
"""


def graph_of(*shaders, keys=""):
    names = [f"s{number}.glsl" for number in range(len(shaders))]
    write({"p.glslp": preset(*names, keys=keys), **dict(zip(names, shaders, strict=True))})
    return read_preset("p.glslp").graph


def assert_same_picture(a, b):
    first, second = (render(each, PICTURE, size=(40, 24)).astype(int) for each in (a, b))
    assert first[..., :3].std() > 5
    assert abs(first - second).max() <= 1


def baked_text(body, **parts):
    graph = graph_of(shader(body, **parts))
    baked, warnings = bake(graph)
    assert not warnings
    assert not baked.parameters
    assert_same_picture(graph, baked)
    return baked.passes[0].fragment.text


def test_a_copy_warns_that_constants_have_deleted_code():
    text = baked_text("if (G > 2.0) c *= 0.5; c *= ON;", head="#define G 1.0")
    assert "0.5" not in text
    assert text.startswith("// codemotion has made parameters constant")


@pytest.mark.parametrize(
    "head", ["#define G 1.0\n//#define G 1.5", "#ifndef G\n#define G 1.0\n#endif"]
)
def test_a_real_switch_still_works_in_a_copy(head):
    body = "if (G > 50.0) c *= 0.5; c *= ON;"
    texts = baked_text(body, head=head), shader(body, head=head)
    assert_same_picture(*(graph_of(each.replace("G 1.0", "G 60.0")) for each in texts))


@pytest.mark.parametrize(
    "body",
    [
        f"if (OFF > 0.5) c = {NEAR};",
        f"if (ON > 0.5) c *= 0.5; else c = {NEAR};",
        f"if (c.r > 0.5) if (OFF > 0.5) c = {NEAR}; else c *= 0.5; else c *= 0.75;",
        f"if (c.r > 0.5) c *= 0.5; else if (OFF > 0.5) c = {NEAR};",
        f"if (OFF > 0.5 && c.r > 0.5) c = {NEAR};",
        f"c = mix(c, {NEAR}, OFF);",
        f"c = 0.5 * mix({NEAR}, c + 0.25, ON);",
        f"c += OFF * {NEAR};",
        f"vec4 glow = {NEAR}; float share = 1.0 - ON; c = c * ON + glow * share;",
        f"c = (OFF > 0.5 ? {NEAR} : c - 0.1).bgra;",
    ],
)
def test_a_lookup_that_the_values_make_idle_goes(body):
    assert baked_text(body).count("texture2D") == 1


def test_a_commented_switch_in_an_idle_branch_stays():
    body = "if (OFF > 0.5) {\n//#define DIM\nc *= 0.25;\n}\n#ifdef DIM\nc *= 0.5;\n#endif\n"
    assert "//#define DIM" in baked_text(body)


def test_a_function_goes_with_its_last_call():
    head = f"vec4 far() {{ return {NEAR}; }}"
    head += "vec4 pick(vec4 c) { return(OFF > 0.5 ? far() : c * c); }"
    assert "far" not in baked_text("c = pick(c);", head=head)


@pytest.mark.parametrize(
    ("body", "head"),
    [
        (f"c = mix(c, {NEAR}, ON * 0.5);", ""),
        (
            "c = blend(c, OFF) + blend(c, 0.5);",
            f"vec4 blend(vec4 c, float k) {{ return mix(c, {NEAR}, k); }}",
        ),
        (f"for (int i = 0; i < 2; i++) if (float(i) > OFF) c = {NEAR};", ""),
        (f"vec4 d = c; c += OFF * (d = {NEAR}); c *= d;", ""),
        (
            f"if (OFF + BIAS > 0.5) c = {NEAR};",
            "#define WIDE\n#ifdef WIDE\n#define BIAS 0.0\n#else\n#define BIAS 1.0\n#endif",
        ),
        (f"if (OFF + float(LEVEL) > 0.5) c = {NEAR};", "#ifndef LEVEL\n#define LEVEL 0\n#endif"),
    ],
)
def test_a_lookup_that_may_still_matter_stays(body, head):
    assert baked_text(body, head=head).count("texture2D") == 2


def test_the_presets_value_is_baked_and_the_precision_stays():
    declarations = "uniform mediump float ON; // gain\nuniform float OFF;"
    text = shader("c *= ON + OFF;", declarations=declarations)
    text = text.replace("#if defined(VERTEX)", "#version 120\n#define mediump\n#if defined(VERTEX)")
    graph = graph_of(text, keys="ON = 0.7\nOFF = -0.25\n")
    baked, _ = bake(graph)
    new = baked.passes[0].fragment.text
    assert "const mediump float ON = 0.7; // gain\nconst float OFF = -0.25;\n" in new
    assert "#pragma" not in new
    assert "PARAMETER_UNIFORM" not in new
    assert not baked.values
    assert_same_picture(graph, baked)


def test_a_kept_parameter_stays_adjustable():
    graph = graph_of(shader(f"c = mix(c, {NEAR}, OFF) * ON;"), keys="ON = 0.5\nOFF = 0.5\n")
    baked = optimize_graph(graph, bake_parameters=True, keep_parameters="OFF").graph
    assert list(baked.parameters) == ["OFF"]
    assert baked.values == {"OFF": (0.5,)}
    assert_same_picture(graph.with_values({"OFF": 1}), baked.with_values({"OFF": 1}))
    with pytest.raises(OptionError, match="no parameter 'OFFF' to keep; did you mean 'OFF'"):
        optimize_graph(graph, bake_parameters=True, keep_parameters=["OFFF"])


@pytest.mark.parametrize(
    "declarations",
    [
        "#define DECLARE(x) uniform float x\nDECLARE(ON); uniform float OFF;",
        "uniform bool ON; uniform float OFF;",
    ],
)
def test_a_parameter_that_one_pass_cannot_bake_stays_in_all(declarations):
    other = shader("c *= float(ON) - OFF;", declarations=declarations, pragmas=False)
    graph = graph_of(shader("c *= ON - OFF;"), other, keys="ON = 0.75\n")
    baked, (warning,) = bake(graph)
    assert warning.message.startswith("cannot bake ON:")
    assert warning.location.file == "s1.glsl"
    assert list(baked.parameters) == ["ON"]
    assert_same_picture(graph, baked)


@pytest.mark.parametrize(("amount", "kept"), [("0.5", ["ON"]), ("0.0", [])])
def test_a_parameter_that_seeds_a_noise_stays_while_the_noise_is_on(amount, kept):
    body = "if (OFF > 0.0) c *= OFF + fract(sin(uv.x * 0.7 * ON * 12.9898) * 43758.5);"
    graph = graph_of(shader(body), keys=f"ON = 1.3\nOFF = {amount}\n")
    baked, _ = bake(graph)
    assert list(baked.parameters) == kept
    assert_same_picture(graph, baked)


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("c *= ON * smoothstep(0.0, OFF, uv.x);", ["OFF"]),
        ("c = clamp((c - 0.5) / OFF + 0.5 * ON, 0.0, 1.0);", ["OFF"]),
        ("c += mod(uv.x, OFF * 2.0) * ON;", ["OFF"]),
        ("if (OFF > 0.0) c /= OFF;", []),
        ("c += pow(OFF, 2.2);", []),
    ],
)
def test_a_parameter_that_would_make_a_constant_undefined_stays(monkeypatch, body, kept):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)
    baked, warnings = bake(graph_of(shader(body)))
    assert (list(baked.parameters), len(warnings)) == (kept, len(kept))


def test_a_parameter_that_the_driver_treats_otherwise_as_a_constant_stays(driver):
    """A power of a negative number is undefined, but a compiler makes a square a product."""
    graph = graph_of(shader("c = pow(c - 0.5, vec4(ON)) + OFF + 0.1;"), keys="ON = 2.0\n")
    baked, _ = bake(graph)
    assert "OFF" not in baked.parameters
    assert_same_picture(graph, baked)


GLOW = shader("c += OFF * texture2D(Texture, uv);").replace("(Texture", "(OrigTexture", 1)


def test_a_dead_pass_is_deleted():
    graph = graph_of(shader(f"c = {NEAR};"), GLOW, keys="filter_linear0 = true\n")
    baked, _ = bake(graph)
    assert [each.name for each in baked.passes] == ["pass1"]
    assert_same_picture(graph, baked)


def test_a_dead_pass_whose_size_matters_only_clears():
    keys = "scale_type0 = source\nscale0 = 0.75\n"
    graph = graph_of(shader(f"c = {NEAR};"), GLOW, keys=keys)
    baked, _ = bake(graph)
    assert len(baked.passes) == 2
    assert "texture2D" not in baked.passes[0].fragment.text
    assert_same_picture(graph, baked)


def test_a_sampler_that_retroarch_does_not_know_keeps_the_pass_before():
    last = shader("c = texture2D(decal, uv) * ON;", head="uniform sampler2D decal;")
    graph = graph_of(shader(f"c = {NEAR};"), last)
    assert_same_picture(graph, bake(graph)[0])


def test_a_graph_of_ones_own_bakes_its_uniforms():
    text = """uniform sampler2D image; uniform vec3 tint; uniform float amount; varying vec2 uv;
    void main() { gl_FragColor = vec4(texture2D(image, uv).rgb * tint * amount, 1.0); }"""
    tints = [RenderPass(text, uniforms={"tint": (1, each, 0.5)}) for each in (0.9, 0.8)]
    graph = PassGraph(tints, values={"amount": 1.1})
    result = optimize_graph(graph, bake_parameters=True)
    assert result.changed
    assert not any(each.uniforms for each in result.graph.passes)
    assert "vec3(1.0, 0.8, 0.5)" in result.graph.passes[1].fragment.text
    assert_same_picture(graph, result.graph)


def test_the_members_of_a_struct_keep_their_values():
    text = """struct Light { float power, floor; }; uniform Light light; uniform float amount;
    uniform sampler2D image; varying vec2 uv;
    void main() { gl_FragColor = texture2D(image, uv) * light.power * amount + light.floor; }"""
    own = RenderPass(text, uniforms={"light.power": 0.5, "amount": 0.9})
    graph = PassGraph([own], values={"light.floor": 0.1})
    baked, _ = bake(graph)
    assert list(baked.passes[0].uniforms) == ["light.power"]
    assert_same_picture(graph, baked)


@pytest.mark.parametrize(("where", "folder"), [("--in-place", "."), ("-o out", "out")])
def test_the_command_writes_new_shaders_and_leaves_the_adjustable_ones(where, folder):
    text = shader(f"c = mix(c, {NEAR}, OFF) * (uv.x / TextureSize.x + ON);")
    files = {"s/a.glsl": text, "s/copy.glsl": COPY, "p.glslp": preset("s/a.glsl", "s/copy.glsl")}
    write({**files, "q.glslp": '#reference "p.glslp"\nOFF = 0.5\n'})
    before = [read_preset(name).graph for name in ("p.glslp", "q.glslp")]
    result = run(f"optimize . --bake-parameters {where}")
    assert result.exit_code == 0, result.output
    assert Path("s/a.glsl").read_text() == text
    assert len(list(Path(folder, "s").glob("a-*.glsl"))) == 2
    for name, old in zip(("p.glslp", "q.glslp"), before, strict=True):
        new = read_preset(Path(folder, name)).graph
        assert not new.parameters
        assert_same_picture(old, new)
    assert (
        run(f"optimize {folder}/p.glslp {folder}/q.glslp --bake-parameters --check").exit_code == 0
    )


def test_a_preset_that_another_refers_to_is_not_baked_in_place():
    write({"a.glsl": shader("c *= ON;"), "p.glslp": preset("a.glsl")})
    write({"q.glslp": '#reference "p.glslp"\nON = 0.5\n'})
    result = run("optimize p.glslp --bake-parameters --in-place")
    assert "q.glslp refers to it" in result.output
    assert "ON" in read_preset("q.glslp").graph.parameters


@pytest.mark.parametrize("commands", [["x/q.glslp y/q.glslp"], ["x/q.glslp", "y/q.glslp"]])
def test_presets_of_one_name_each_get_their_own_copy_of_a_base(commands):
    values = {"x/q.glslp": 0.5, "y/q.glslp": 0.75, "p-for-q.glslp": 0.25}
    write({"a.glsl": shader("c *= ON;"), "p.glslp": preset("a.glsl")})
    write(
        {
            name: f'#reference "{"../" * name.count("/")}p.glslp"\nON = {value}\n'
            for name, value in values.items()
        }
    )
    before = {name: read_preset(name).graph for name in values}
    for paths in commands:
        assert run(f"optimize {paths} --bake-parameters --in-place -j 1").exit_code == 0
    assert not read_preset("y/q.glslp").graph.parameters
    for name, old in before.items():
        assert_same_picture(old, read_preset(name).graph)


def test_a_baked_shader_that_was_edited_is_not_replaced():
    write({"a.glsl": shader("c *= ON;"), "p.glslp": preset("a.glsl"), "q.glslp": preset("a.glsl")})
    before = read_preset("q.glslp").graph
    run("optimize p.glslp --bake-parameters --in-place")
    (baked,) = Path().glob("a-*.glsl")
    baked.write_text(edited := baked.read_text().replace("ON = 1.0", "ON = 0.5"))
    assert run("optimize q.glslp --bake-parameters --in-place").exit_code == 0
    assert baked.read_text() == edited
    after = read_preset("q.glslp").graph
    assert not after.parameters
    assert_same_picture(before, after)


def test_one_job_at_a_time_starts_no_other_process(monkeypatch):
    monkeypatch.delattr("concurrent.futures.ProcessPoolExecutor.submit")
    write({"a.glsl": shader("c *= ON;"), "p.glslp": preset("a.glsl"), "q.glslp": preset("a.glsl")})
    assert run("optimize . --bake-parameters --add-passes -j 1 -o out").exit_code == 0
    assert not read_preset("out/q.glslp").graph.parameters


def test_baking_needs_a_preset():
    write({"a.glsl": shader("c *= ON;")})
    result = run("optimize a.glsl --bake-parameters")
    assert result.exit_code == 2
    assert "give a .glslp file" in result.output


def test_a_value_for_a_baked_uniform_is_refused():
    text = "uniform float gain, lift;\nvoid main() { gl_FragColor = vec4(gain + lift); }"
    graph = PassGraph([RenderPass(text)], values={"gain": 0.5, "lift": 0.1})
    baked = optimize_graph(graph, bake_parameters=True, keep_parameters="lift").graph
    assert baked.with_values({"lift": 0.25}).values == {"lift": (0.25,)}
    with pytest.raises(OptionError, match="'gain' is a constant"):
        baked.with_values({"gain": 1})


@pytest.mark.parametrize(
    "declaration", ["uniform float gain;", "uniform Block { float lift; float gain; };"]
)
def test_a_name_that_is_a_uniform_in_some_branch_takes_a_value(declaration):
    text = f"#ifdef ADJUSTABLE\n{declaration}\n#else\nconst float gain = 1.0;\n#endif\n"
    graph = PassGraph([RenderPass(text + "void main() { gl_FragColor = vec4(gain); }")])
    assert graph.with_values({"gain": 2}).values == {"gain": (2,)}


@pytest.mark.parametrize(("value", "adjustable"), [("0.5", {"ON"}), ("1.0", set())])
def test_a_value_that_versions_of_retroarch_disagree_about_is_not_baked(value, adjustable):
    keys = f'parameters = "ON"\nON = "{value}"\n'
    write({"p.glslp": preset("a.glsl", "a.glsl", keys=keys), "a.glsl": shader("c *= ON - OFF;")})
    graph, warnings = bake(read_preset("p.glslp").graph)
    assert graph.parameters.keys() == adjustable
    assert ["stated twice" in each.message for each in warnings] == [True] * len(adjustable)


def test_the_command_says_what_its_counts_leave_out_and_which_passes_went():
    keys = "scale_type0 = source\nscale0 = 1.0\n"
    write({"p.glslp": preset("a.glsl", "b.glsl", keys=keys), "a.glsl": COPY, "b.glsl": GLOW})
    assert "leave out" not in run("optimize p.glslp").stdout
    result = run("optimize p.glslp --bake-parameters")
    assert "these counts leave out what baking and added passes saved" in result.stdout
    assert "removed pass0, which nothing reads any longer" in result.stderr
    assert "p.glslp would overwrite" in run("optimize p.glslp --bake-parameters -o .").stderr


def test_a_dead_pass_stays_if_it_makes_retroarch_ignore_a_value():
    gain = '#pragma parameter GAIN "Gain" 1.0 0.0 2.0 0.1\n'
    for value, passes in (("0.5", 2), ("1.0", 1)):
        keys = f'filter_linear0 = true\nparameters = "GAIN"\nGAIN = "{value}"\n'
        graph = graph_of(gain + shader(f"c = {NEAR};"), gain + GLOW, keys=keys)
        assert len(bake(graph, keep=["GAIN"])[0].passes) == passes


OWN = "uniform sampler2D image; varying vec2 uv;\n%s\nvoid main() { gl_FragColor = %s; }"


def test_a_uniform_of_an_included_file_keeps_its_value(monkeypatch):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)
    text = OWN % ('#include "gain.glsl"', "texture2D(image, uv) * gain")
    write({"a.frag": text, "gain.glsl": "uniform float gain;\n"})
    graph = PassGraph([RenderPass(Path("a.frag"), uniforms={"gain": 0.5})])
    assert_same_picture(graph, bake(graph)[0])


def test_baking_never_changes_what_an_attribute_is_given(monkeypatch):
    monkeypatch.setattr(Trials, "difference", lambda *_, **__: None)
    text = OWN % ("varying vec4 p; uniform float m;", "texture2D(image, uv) * p.x + m * p.zwzw")
    graph = PassGraph([RenderPass(text, uniforms={"m": 0})])
    baked, (warning,) = bake(graph)
    assert "chosen by how it is used" in warning.message
    assert_same_picture(graph, baked)


@pytest.mark.parametrize(
    ("statement", "is_folded"),
    [
        ("reach = OFF * vec2(0.1, 0.2);", True),
        ("reach = vec2(OFF, ON) * 0.2;", False),
        ("reach = vec2(OFF);\n#ifdef WIDE\nreach += 0.1;\n#endif\n", False),
        ("reach = vec2(OFF);\n#if WIDTH > 2\nreach += 0.1;\n#endif\n", False),
    ],
)
def test_a_varying_that_is_always_zero_is_folded(statement, is_folded):
    text = shader("c += 0.5 * texture2D(Texture, uv + reach) * ON;")
    text = text.replace("varying vec2 uv;", "varying vec2 uv, reach;")
    text = text.replace("uniform mat4", "uniform float ON, OFF;\nuniform mat4")
    graph = graph_of(text.replace("TexCoord.xy;", f"TexCoord.xy; {statement}"))
    baked, warnings = bake(graph)
    assert not warnings
    assert ("uv + reach" not in baked.passes[0].fragment.text) == is_folded
    assert_same_picture(graph, baked)


@pytest.mark.parametrize(
    ("condition", "keep"), [("TextureSize.y > 400.0", []), ("ON > 1.5", ["ON"])]
)
def test_a_constant_that_shows_only_on_a_large_input_or_with_a_kept_value(driver, condition, keep):
    """A compiler folds 0 to the power of 0 to 1, and a driver may compute it as 0."""
    body = f"if ({condition}) c.r *= pow(c.g * OFF, OFF); c *= ON * 0.5;"
    graph = graph_of(shader(body))
    baked, _ = bake(graph, keep)
    assert ("ON" in baked.parameters) == bool(keep)
    tall, values = np.tile(PICTURE, (40, 1, 1)), dict.fromkeys(keep, 2.0)
    first, second = (render(each.with_values(values), tall) for each in (graph, baked))
    assert abs(first.astype(int) - second).max() <= 1
