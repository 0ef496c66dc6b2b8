"""Cheaper forms of `floor`, `fract` and `mod`: where each is right, and what the proof says."""

from dataclasses import replace

import pytest

import codemotion
from bench.harness.contract import check_picture
from codemotion.optimize.recording import Recorder
from codemotion.proof import ProofStatus
from codemotion.targets import Rules, load_target
from tests.glsl.test_hosts import shader
from tests.support.proofs import outcome
from tests.support.small_project import run

# Carriers are too dear to use, so that only the floors change.
FLOORS = replace(
    load_target("vc4"),
    costs={"scalar_operations": 1, "multiply_adds": 1, "floors": 4, "input_lanes": 99},
    rules=Rules(truncates_floors=True),
    noise=0,
    least_gain=0,
)
RANGES = "version = 1\nsingle-sampled = true\n[ranges]\n'vec2 TextureSize' = [1, 4096]\n"
ATTRIBUTES = "[attribute-ranges]\nTexCoord = [0, 1]\n"


def text_of(body):
    return shader(f"vec2 p = uv * TextureSize;\n    {body}")


def stages(text):
    return (
        text.split("#if defined(VERTEX)")[1]
        .removesuffix("#endif\n")
        .split("#elif defined(FRAGMENT)")
    )


def optimized(text, host="retroarch", target=FLOORS, **options):
    result = codemotion.optimize(text, text, host=host, target=target, **options)
    assert not result.warnings
    assert not result.changed or result.evidence.proved
    return result


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("color.xy *= floor(p) / 64.0;", "color.xy *= vec2(ivec2(p)) / 64.0;"),
        ("color *= fract(p.y);", "color *= p.y - float(int(p.y));"),
        ("color *= 2.0 * fract(p.x + 0.5);", "2.0 * (p.x + 0.5 - float(int(p.x + 0.5)));"),
        ("color *= -fract(p.y) * 0.5;", "color *= -(p.y - float(int(p.y))) * 0.5;"),
        ("p -= 0.5; color.xy *= fract(p) + floor(p) / 64.0;", "(p - floor(p)) + floor(p) / 64.0"),
        ("color *= floor(clamp(color.x, 0.0, 1.0) * 8.0);", "float(int(clamp(color.x, 0.0, 1.0)"),
        ("color *= floor(clamp(p.x - 0.5, 0.0, 8.0));", "float(int(clamp(p.x - 0.5, 0.0, 8.0)))"),
        ("float n = step(0.5, color.x); color *= 0.5 + fract(n);", "(n - float(int(n)))"),
        ("color *= floor(mod(p.x, 4.0));", "float(int(4.0 * (p.x / 4.0 - float(int(p.x / 4.0)))))"),
        ("color /= 1.0 + mod(color.x - 0.5, 0.25);", "(0.25 * fract((color.x - 0.5) / 0.25))"),
        ("p -= 0.5; color.xy *= mod(p, GAMMA);", "color.xy *= GAMMA * fract(p / GAMMA);"),
    ],
)
def test_each_form(driver, old, new):
    result = optimized(text_of(old))
    assert new in result.fragment
    assert check_picture(driver, result)
    assert not optimized(result.fragment).changed


@pytest.mark.parametrize(
    "body",
    [
        "color.xy *= floor(p - 0.5);",
        "color.xy *= floor(p * TextureSize);",  # an integer may not hold it
        "color *= floor(color.x * 8.0);",  # a float texture may be negative
        "color.xy *= fract(p - 0.5) + floor(p - 0.25);",
        "color *= fract(abs(sin(p.x)));",
        "color *= mod(floor(color.x * 1e6), 3.0);",  # exact as it is
        "color *= mod(color.x, 1.0);",
        "color *= step(1.0, mod(floor(p.x - 0.5) + (GAMMA - 1.0) * p.y, 3.0));",  # it may be whole
        "color *= step(1.0, mod((GAMMA - 1.0) * p.x + 7.0, 3.0));",
        "color *= fract(p.x * 0.125 + p.y * 0.125 + GAMMA * 0.125 + 0.125);",
        "\n#ifdef OWN\n#define mod(a, b) (a - b)\n#endif\ncolor *= mod(color.x, 4.0);",
        "struct fract { float x; }; color *= mod(color.x, 4.0);",
        "float fract = color.x; color *= mod(fract, 2.0);",
        "color.xy *= fract(p = p * 0.5);",
        "color *= fract(p.x /* columns */);",
        "\n#define WHOLE(x) floor(x)\ncolor.xy *= WHOLE(p);",
    ],
)
def test_what_stays(body):
    assert not optimized(text_of(body)).changed


def test_every_call_of_a_helper_must_be_in_range():
    def with_helper(body):
        helper = "float whole(float x) { return floor(x); }\nvoid main() {\n    vec4"
        return text_of(body).replace("void main() {\n    vec4", helper)

    assert optimized(with_helper("color *= whole(p.x) + whole(p.y);")).changed
    assert not optimized(with_helper("color *= whole(p.x) + whole(-p.y);")).changed


def test_the_vertex_shader_can_make_a_coordinate_negative():
    text = text_of("color.xy *= floor(p);")
    assert not optimized(text.replace("TexCoord.xy;", "TexCoord.xy - 0.001;")).changed
    switched = "TexCoord.xy;\n#ifdef FLIP\nuv = -uv;\n#endif"
    assert not optimized(text.replace("TexCoord.xy;", switched)).changed


def test_an_interpolated_number_needs_its_range_and_the_promise(tmp_path):
    text, host = text_of("color.xy *= floor(p);"), tmp_path / "host.toml"
    (tmp_path / "multisampled.toml").write_text((RANGES + ATTRIBUTES).replace("true", "false"))
    assert not optimized(text, tmp_path / "multisampled.toml", assume="tolerant-steps").changed
    host.write_text(RANGES)
    assert not optimized(text, host, assume="tolerant-steps").changed
    (host := tmp_path / "other.toml").write_text(RANGES + ATTRIBUTES)
    assert not optimized(text, host).changed
    todo = [task.text for task in optimized(text, host, assume="tolerant-steps").todo]
    assert todo[1:] == [
        "Keep TextureSize within 1 to 4096.",
        "Keep the attribute TexCoord within 0 to 1.",
        "Do not multisample.",
    ]


def test_a_clamped_texel_asks_nothing_of_the_attributes():
    result = optimized(text_of("color *= floor(clamp(color, 0.0, 1.0) * 15.0);"))
    assert result.changed
    assert [task.text for task in result.todo if not task.text.startswith("Compile")] == []


def test_partners_may_keep_a_varying_in_range_in_different_ways():
    vertex, fragment = stages(text_of("color.xy *= floor(p);"))
    other = vertex.replace("attribute vec4 TexCoord;", "")
    other = other.replace("TexCoord.xy", "clamp(VertexCoord.xy, 0.0, 1.0)")
    files = {"a.vert": vertex, "b.vert": other, "a.frag": fragment}
    pairs = [("a.vert", "a.frag"), ("b.vert", "a.frag")]
    results = codemotion.optimize_group(files, pairs, host="retroarch", target=FLOORS)
    assert [(each.changed, each.warnings) for each in results] == [(True, ())] * 2


def test_the_summary_shows_a_gain_that_instructions_do_not(tmp_path):
    (path := tmp_path / "a.glsl").write_text(text_of("color.xy *= floor(p);"))
    printed = run("optimize", str(path), "--host", "retroarch", "--target", "vc4", "--diff").output
    assert "floors 2 -> 0" in printed


def test_a_chip_with_an_instruction_for_them_keeps_the_authors_calls():
    text = text_of("color.xy *= floor(p) + fract(p) + mod(p, 2.0);")
    for target in ("mali400", "v3d", "adreno320", "gles2", "generic"):
        assert "int(" not in (fragment := optimized(text, target=target).fragment)
        assert fragment.count("fract(") == fragment.count("mod(") == 1


def test_a_hash_that_wraps_by_a_conversion_keeps_its_bits():
    body = "float h = (p.x - float(int(p.x))) * 5000.0; color *= h - float(int(h));"
    assert not optimized(text_of(body), target="generic").changed


@pytest.mark.parametrize(
    ("argument", "host", "status"),
    [
        ("p.x", "retroarch", ProofStatus.PROVED),
        ("abs(sin(p.x))", None, ProofStatus.PROVED),
        ("p.x", None, ProofStatus.UNEQUAL),
        ("p.x - 0.001", "retroarch", ProofStatus.UNEQUAL),
        ("p.x * 2.0", "retroarch", ProofStatus.UNEQUAL),
        ("color.x", "retroarch", ProofStatus.UNEQUAL),
    ],
)
def test_the_proof_takes_a_truncation_for_a_floor_only_in_range(argument, host, status):
    old, new = (text_of(f"color *= {f}{argument}));") for f in ("(floor(", "float(int("))
    assert outcome(stages(old), stages(new), host=host) is status


def test_a_cheaper_form_is_also_planned_with_no_carrier(monkeypatch):
    """The solver cannot see that a carrier may leave the linker less to move."""
    choices, record = [], Recorder.record_round
    monkeypatch.setattr(Recorder, "record_round", lambda *a: (choices.append(a[3]), record(*a)))
    optimized(text_of("color.xy *= floor(p) * sin(GAMMA);"), target="vc4")
    assert choices[0].best.plan.carriers
    assert choices[0].clean_up.plan.replacements
    assert not choices[0].clean_up.plan.carriers
