"""Host profiles, and the ranges that let quotients move."""

import json

import pytest

import codemotion
from tests.support.small_project import make, run

GAMMA = '#pragma parameter GAMMA "Gamma" 2.2 1.0 3.0 0.1'


def shader(body, pragma=GAMMA, size="vec2"):
    return f"""{pragma}
#if defined(VERTEX)
attribute vec4 VertexCoord;
attribute vec4 TexCoord;
uniform mat4 MVPMatrix;
varying vec2 uv;
void main() {{
    gl_Position = MVPMatrix * VertexCoord;
    uv = TexCoord.xy;
}}
#elif defined(FRAGMENT)
#ifdef GL_ES
precision highp float;
#endif
uniform sampler2D Texture;
uniform {size} TextureSize;
uniform vec2 InputSize;
uniform float GAMMA;
varying vec2 uv;
void main() {{
    vec4 color = texture2D(Texture, uv);
    {body}
    gl_FragColor = color;
}}
#endif
"""


VIGNETTE = "vec2 at = uv * InputSize / TextureSize.xy; color *= dot(at, at);"
CURVE = "color = pow(color, vec4(1.0 / GAMMA));"


def optimized(text, **options):
    """With a target named, a host's price for edits does not hide what is allowed."""
    return codemotion.optimize(text, text, **{"target": "generic", **options})


def left_to_divide(text, **options):
    result = optimized(text, **options)
    return "/" in result.fragment.rpartition("void main")[2]


def test_a_quotient_of_sizes_moves_only_for_a_host_that_keeps_them_positive():
    assert left_to_divide(shader(VIGNETTE))
    assert not left_to_divide(shader(VIGNETTE), host="retroarch")
    result = optimized(shader(VIGNETTE), host="retroarch")
    assert result.evidence.proved
    assert (result.promises, [task.text for task in result.todo]) == (
        (),
        [
            "Keep TextureSize within 1 to 16384.",
            "Compile a file with no #version only as 100, 110, 130, 140, 150 or 330.",
        ],
    )
    assert all(task.from_profile for task in result.todo)


def with_fallback(text):
    declaration = "uniform float GAMMA;"
    fallback = f"#ifdef PARAMETER_UNIFORM\n{declaration}\n#else\n#define GAMMA 2.2\n#endif"
    return text.replace(declaration, fallback)


def test_a_macro_that_the_host_always_defines_is_not_tried_otherwise():
    text = with_fallback(shader(CURVE)).replace("#define GAMMA 2.2", "#define GAMMA color.a")
    assert left_to_divide(text, assume="finite-values")
    assert not left_to_divide(text, host="retroarch")
    assert "Define PARAMETER_UNIFORM." in map(str, optimized(text, host="retroarch").todo)


def test_a_macro_that_the_file_may_undefine_is_not_fixed():
    text = with_fallback(shader(CURVE)).replace("#define GAMMA 2.2", "#define GAMMA color.a")
    undefining = f"#ifdef PLAIN\n#undef PARAMETER_UNIFORM\n#endif\n{text}"
    assert left_to_divide(undefining, host="retroarch")


def test_only_the_versions_of_the_host_are_analysed(tmp_path):
    body = "#ifdef GL_ES\nfloat k = color.a;\n#else\nfloat k = GAMMA;\n#endif\n"
    text = shader(f"{body}color *= 1.0 / (1.0 + k * k);")
    (path := tmp_path / "desktop.toml").write_text("version = 1\ndefault-versions = [110, 120]")
    assert left_to_divide(text)
    assert not left_to_divide(text, host=path)


def test_a_uniform_that_is_a_macro_where_the_fragment_needs_the_host_stays_and_the_rest_moves():
    fallback = "#ifndef PARAMETER_UNIFORM\n#define GAMMA 2.2\n#endif\nattribute vec4 TexCoord;"
    body = "color += texture2D(Texture, uv + 0.25) * (GAMMA * GAMMA + 1.0);"
    text = shader(body).replace("attribute vec4 TexCoord;", fallback)
    declaration = "uniform float GAMMA;\n"
    result = optimized(
        text.replace(declaration, f"#ifdef PARAMETER_UNIFORM\n{declaration}#endif\n")
    )
    main = result.fragment.rpartition("void main")[2]
    assert ("GAMMA * GAMMA" in main, "uv + 0.25" in main) == (True, False)
    assert not result.warnings


def test_the_summary_says_what_a_profile_adds_and_then_what_was_relied_on(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make({"fx/a.glsl": shader(CURVE), "fx/b.glsl": shader(CURVE), "fx/c.glsl": shader("")})
    saved = optimized(shader(CURVE), host="retroarch").gain_from_motion
    plain = run("optimize", "fx", "-j1", "--target", "generic").stdout
    assert f"--host retroarch would save {2 * saved} more instructions in 2 pairs\n" in plain
    assert "  finite-values: 2 computations in 2 pairs\n" in plain
    assert "idtech4" not in plain
    hosted = run("optimize", "fx", "--target=generic", "--host=retroarch", "-o", "out").stdout
    assert "  - Keep GAMMA within 1 to 3. (2 pairs)\n" in hosted
    assert "--host" not in hosted
    assert "to do in the host" not in hosted
    assert "small gains were left" not in hosted
    assert "small gains were left" in run("optimize", "fx", "-j1", "--host=retroarch").stdout


def test_a_size_of_another_type_is_never_set_and_so_has_no_range():
    assert left_to_divide(shader(VIGNETTE, size="vec4"), host="retroarch")


@pytest.mark.parametrize(
    ("pragma", "stays"),
    [
        (GAMMA, False),
        (GAMMA + "\r", False),
        ('#pragma parameter GAMMA "Gamma" 2 3 1', False),
        ("", True),
        (f"// {GAMMA}", True),
        ('#pragma parameter GAMMA "Gamma" 2.2 0.0 3.0 0.1', True),
        ('#pragma parameter GAMMA "Gamma" 0.0 1.0 3.0 0.1', True),
        (f'{GAMMA}\n#pragma parameter GAMMA "Again" 1.0 -1.0 3.0 0.1', True),
        (f'#pragma parameter GAMMA "{"long " * 13}" 2.2 1.0 3.0', True),
    ],
)
def test_a_parameter_has_the_range_of_its_pragma(pragma, stays):
    assert left_to_divide(shader(CURVE, pragma), host="retroarch") == stays
    assert left_to_divide(shader(CURVE, pragma))


@pytest.mark.parametrize(
    ("divisor", "stays"),
    [("1.0 + GAMMA * GAMMA", False), ("max(GAMMA, 0.1)", False), ("1.0 + GAMMA", True)],
)
def test_literals_and_built_in_functions_give_ranges_with_no_host(divisor, stays):
    assert left_to_divide(shader(f"color *= 1.0 / ({divisor});", "")) == stays


def test_the_profile_brings_its_promises_and_the_result_lists_those_used():
    text = shader("color *= fract(uv.y * InputSize.y + 0.25);")
    assert not optimized(text).changed
    assert optimized(text, host="retroarch").promises == ("tolerant-steps",)


def test_verify_tries_values_outside_the_range_only_without_the_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clamped = "color *= clamp(GAMMA, 1.0, 3.0);"
    narrower = clamped.replace("3.0", "2.9")
    make({"a.glsl": shader("color *= GAMMA;"), "b.glsl": shader(clamped)})
    make({"c.glsl": shader(narrower)})
    for judge in ((), ("--driver",)):
        run("verify", "a.glsl", "c.glsl", "--host", "retroarch", *judge, status=1)
        # The formulas are not equal, and no value in the range shows it.
        run("verify", "a.glsl", "b.glsl", "--host", "retroarch", *judge, status=2)
    run("verify", "a.glsl", "b.glsl", status=1)


def test_a_profile_of_ones_own_in_the_settings_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    profile = '\ufeffversion = 1\r\n[ranges]\r\n"float GAMMA" = [0.5, 4]\r\n'
    make({"fx/a.glsl": shader(CURVE, ""), "fx/engine.toml": profile})
    make({"fx/codemotion.toml": 'version = 1\nhost = "engine.toml"\n'})
    (pair,) = json.loads(run("optimize", "fx", "--format", "json").stdout)["pairs"]
    assert [task["text"] for task in pair["todo"]] == ["Keep GAMMA within 0.5 to 4."]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "expected 'version = 1'"),
        ("version = 1\nrange = 1", "unknown key 'range'"),
        ("version = 1\nassume = ['fast']", "list of promises"),
        ("version = 1\nassume = [[]]", "list of promises"),
        ("version = 1\npragma-parameters = 1", "true or false"),
        ("version = 1\n[ranges]\nsize = [1, 2]", "needs a type and a name"),
        ("version = 1\n[ranges]\n'vec2 size' = [2, 1]", "the lower first"),
        ("version = 1\n[ranges]\n'vec2 size' = [1, inf]", "two finite numbers"),
        ("version = 1\n[attribute-ranges]\n'vec2 uv' = [0, 1]", "needs an attribute's name"),
        ("version = 1\n[attribute-ranges]\nuv = [1, 0]", "the lower first"),
        ("version = 1\nviewport = '2 / size'", "'viewport' must be like"),
        ("version = 1\nviewport = [640, 480]", "'viewport' must be a string"),
        ("version = 1\nshared-parameters = ['env0']", "needs names such as"),
        ("version = 1\ndefault-versions = [460]", "list of numbers"),
        ("version = 1\ndefines = { 'a b' = 1 }", "host.toml: cannot define"),
        ("version = 1\nusual-frame = 3", "'usual-frame' must be a table"),
        ("version = 1\n[usual-frame]", "'size' must be a list of 2"),
        ("version = 1\n[usual-frame]\nsize = [0, 1]", "two whole numbers from 1"),
        ("version = 1\n[usual-frame.uniforms]\ngain = 2", "'gain' must be a list of 1 to 4"),
        ("version = 1\n[ranges", "host.toml: Expected"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, content, words):
    (path := tmp_path / "host.toml").write_text(content)
    with pytest.raises(codemotion.OptionError, match=words):
        optimized(shader(CURVE), host=path)


def test_an_unknown_host_is_refused():
    with pytest.raises(
        codemotion.OptionError,
        match="unknown host 'mame': choose gpuimage, idtech4, pixi, retroarch, three",
    ):
        optimized(shader(CURVE), host="mame")


@pytest.mark.parametrize(
    ("use", "moves"),
    [
        ("fract(at)", True),
        ("fract(sin(at) * 4.0)", True),
        ("fract(sin(at) * 43758.5)", False),
        ("fract(-cos(at + color.x) * 43758.5)", False),
        ("fract(at) / fwidth(at)", False),
    ],
)
def test_tolerant_steps_do_not_cover_what_amplifies_the_last_bits(use, moves):
    text = "#version 120\n" + shader(f"float at = dot(uv, vec2(12.9, 78.2)); color *= {use};")
    assert optimized(text, host="retroarch").changed == moves


def test_explain_measures_the_likely_profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make({"a.glsl": shader(CURVE)})
    assert (
        "with --host retroarch: 1 fewer instruction"
        in run("explain", "a.glsl", "--target=generic").stdout
    )
    assert "--host" not in run("explain", "a.glsl", "--host", "retroarch").stdout
