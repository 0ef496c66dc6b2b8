import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import glsl_pairs
from tests.support.small_project import BOTH, BROKEN, FRAGMENT, VERTEX, contents, make, run

SOBEL = str(Path(__file__).parents[2] / "shaders/sobel.fp")
IMAGE = Path("codemotion-difference.png")
FROM_PARAMETER = BOTH.replace("{0.25, 0.125}", "program.local[2]")


def by_hand(offset):
    return (
        VERTEX.replace("END", f"ADD result.texcoord[1], vertex.texcoord[0], {offset};\nEND")
        + "!!ARBfp1.0\nTEMP a, b;\nTEX a, fragment.texcoord[0], texture[0], 2D;\n"
        "TEX b, fragment.texcoord[1], texture[0], 2D;\nMUL result.color, a, b;\nEND\n"
    )


@pytest.fixture(params=["interpreter", "driver"])
def verify(request):
    if request.param == "driver":
        request.getfixturevalue("driver")
    flags = ["--driver"] * (request.param == "driver")
    return lambda *arguments, **options: run("verify", *flags, *arguments, **options)


def test_a_right_rewrite_passes_and_nothing_is_written(verify):
    files = {"a.vfp": BOTH, "b.vfp": by_hand("{0.25, 0.125}")}
    make(files)
    assert "\nsame (" in verify("a.vfp", "b.vfp").stdout
    assert contents() == files


def test_a_wrong_rewrite_gives_the_inputs_and_a_difference_image(verify):
    make({"a.vfp": FROM_PARAMETER, "b.vfp": by_hand("program.local[2]")})
    output = verify("a.vfp", "b.vfp", status=1).stdout
    for name in ("fragment:program.local[2]", "vertex:program.local[2]", "vertex.texcoord[0]"):
        assert f"\n  {name} " in output
    with Image.open(IMAGE) as image:
        difference = np.asarray(image)[24:, -264:]
    assert (difference == 255).all(axis=-1).any()


def test_json_holds_the_evidence_and_only_standard_numbers(verify):
    make({"a.vfp": BOTH, "b.vfp": BOTH.replace("MUL result.color,", "MUL result.color.xyz,")})
    output = verify("a.vfp", "b.vfp", "--format", "json", "--image", "d.png", status=1).stdout
    document = json.loads(output, parse_constant=pytest.fail)
    assert (document["version"], document["verdict"], document["image"]) == (
        1,
        "different",
        "d.png",
    )
    assert len(document["evidence"]["attributes"]["vertex.texcoord[0]"][0]) == 4


@pytest.mark.parametrize(
    ("slot", "mirror", "status"),
    [
        ("program.local[2]", "program.local[2]", 0),
        ("program.local[2]", "program.local[0..3]", 0),
        ("program.env[7]", "program.local[2]=program.env[7]", 0),
        ("program.env[7]", "program.local[1..2]=program.env[6..7]", 0),
        ("program.env[7]", "program.local[1]=program.env[7]", 1),
    ],
)
def test_mirrored_parameters_can_be_stated(verify, slot, mirror, status):
    make({"a.vfp": FROM_PARAMETER, "b.vfp": by_hand(slot)})
    verify("a.vfp", "b.vfp", "--mirror", mirror, status=status)


def test_a_missing_mirror_is_pointed_out():
    make({"a.vfp": FROM_PARAMETER, "b.vfp": by_hand("program.env[7]")})
    result = run("verify", "a.vfp", "b.vfp", "--assume", "mirrored-parameters", status=1)
    assert "--mirror FROM=TO" in result.stderr


def test_the_optimizers_own_rewrite_needs_only_its_promises(verify):
    promises = "--assume", "new-vertex-program,mirrored-parameters"
    run("optimize", SOBEL, "-o", "out", *promises)
    rewrite = sorted(map(str, Path("out").iterdir()))
    verify(SOBEL, *rewrite, *promises)
    verify(SOBEL, *rewrite, status=1)


def test_constants_are_honoured_from_the_command_line_and_the_configuration(verify):
    make({"a.vfp": FROM_PARAMETER, "b.vfp": BOTH})
    verify("a.vfp", "b.vfp", status=1)
    verify("a.vfp", "b.vfp", "--const", "program.local[2]=0.25,0.125,0,1")
    make({"codemotion.toml": 'version = 1\n[constants]\n"program.local[2]" = [0.25, 0.125, 0, 1]'})
    verify("a.vfp", "b.vfp")


def test_a_dropped_vertex_output_needs_exclusive_pair():
    make({"a.vfp": BOTH.replace("END", "MOV result.color, 1;\nEND", 1), "b.vfp": BOTH})
    assert "--assume exclusive-pair" in run("verify", "a.vfp", "b.vfp", status=1).stderr
    run("verify", "a.vfp", "b.vfp", "--assume", "exclusive-pair")


@pytest.mark.parametrize(
    ("files", "pairs"),
    [
        ("a.vp a.fp b.vp b.fp", "a.vp + a.fp against b.vp + b.fp"),
        ("a.fp a.vp b.fp b.vp", "a.vp + a.fp against b.vp + b.fp"),
        ("c.vfp b.vp b.fp", "c.vfp against b.vp + b.fp"),
        ("a.vp a.fp c.vfp", "a.vp + a.fp against c.vfp"),
        ("a.vp a.fp b.fp", "a.vp + a.fp against a.vp + b.fp"),
        ("a.fp b.fp", "a.fp against b.fp"),
    ],
)
def test_files_are_split_into_two_pairs(files, pairs):
    make({"a.vp": VERTEX, "b.vp": VERTEX, "a.fp": FRAGMENT, "b.fp": FRAGMENT, "c.vfp": BOTH})
    assert run("verify", *files.split()).stdout.startswith(f"{pairs}\n")


def test_a_pair_that_draws_nothing_cannot_be_judged(verify):
    make({"a.vfp": BOTH.replace("TEMP a, b;", "TEMP a, b; KIL {-1};")})
    assert "inconclusive" in verify("a.vfp", "a.vfp", status=2).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.vfp", "expected two pairs"),
        ("a.vfp a.vp", "a.vp (vertex)"),
        ("a.vfp bad.fp", "bad.fp:2:"),
        ("a.vfp missing.fp", "missing.fp: error: No such file"),
        ("a.vfp a.vfp --image a.vfp", "must end in .png"),
        ("a.vfp a.vfp --mirror nonsense", "nonsense' is neither"),
        ("a.vfp a.vfp --mirror program.env[0..2]=program.env[0]", "as many vertex slots"),
        ("a.vfp a.vfp --mirror program.env[0]=state.fog.color", "both stages share"),
        ("a.vfp a.vfp --mirror program.env[0] --mirror program.env[0]", "two parameters"),
    ],
)
def test_refusals(arguments, message):
    make({"a.vfp": BOTH, "a.vp": VERTEX, "bad.fp": BROKEN})
    assert message in run("verify", *arguments.split(), status=2).stderr


def test_the_verdict_stands_if_the_image_cannot_be_written():
    make({"a.vfp": BOTH, "b.vfp": by_hand("0.5")})
    result = run("verify", "a.vfp", "b.vfp", "--image", "a.vfp/d.png", status=1)
    assert "not written" in result.stderr


def glsl_file(declarations, color):
    return (
        "#version 330\n#if defined(VERTEX)\nin vec4 at; out vec2 uv;\n"
        "void main() { gl_Position = at; uv = at.xy; }\n#elif defined(FRAGMENT)\n"
        f"in vec2 uv; out vec4 color;\n{declarations}\n"
        f"void main() {{ color = vec4({color}); }}\n#endif\n"
    )


def test_the_output_says_that_a_pair_is_proved(verify):
    make({"a.vfp": BOTH, "b.vfp": by_hand("{0.25, 0.125}")})
    assert verify("a.vfp", "b.vfp").stdout.endswith("\nproved\n")
    document = json.loads(verify("a.vfp", "b.vfp", "--format", "json").stdout)
    assert document["proof"] == {"kind": "proved", "reason": None}


def test_what_no_sample_shows_is_still_not_the_same(verify):
    colors = ("uv.x", "uv.x + float(sin(k) == 0.123)")
    make({f"{n}.glsl": glsl_file("uniform float k;", each) for n, each in enumerate(colors)})
    assert "\ninconclusive (" in verify("0.glsl", "1.glsl", status=2).stdout


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (("#ifndef N\n#define N 3\n#endif", "uv.x * float(N)"), ("", "uv.x * 3.0")),
        (
            ("//#define DIM\n#ifdef DIM\n#define K 0.5\n#else\n#define K 1.0\n#endif", "uv.x * K"),
            ("//#define DIM\n#ifdef DIM\n#endif", "uv.x"),
        ),
        (("uniform B { float a, b; };", "a"), ("uniform B { float b, a; };", "a")),
    ],
)
def test_other_hosts_are_considered(verify, before, after):
    make({"a.glsl": glsl_file(*before), "b.glsl": glsl_file(*after)})
    assert "\ndifferent (" in verify("a.glsl", "b.glsl", status=1).stdout


def test_a_variable_is_shown_with_the_lanes_that_it_has(verify):
    text = glsl_pairs.fragment("gl_FragColor = texture2D(image, uv + texel) * amount;")
    make({"a.vert": glsl_pairs.VERTEX, "a.frag": text, "b.frag": text.replace("+", "-")})
    files = ("a.vert", "a.frag", "a.vert", "b.frag")
    evidence = json.loads(verify(*files, "--format", "json", status=1).stdout)["evidence"]
    assert [len(evidence["parameters"][name][0]) for name in ("amount", "texel")] == [1, 2]
