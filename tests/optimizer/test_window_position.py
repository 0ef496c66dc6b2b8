"""Work on the window position, under a profile that says where the viewport is."""

import pytest

import codemotion
from tests.support.small_project import make, run

INVARIANT = "OPTION ARB_position_invariant;"
TRANSFORMED = "\n".join(
    f"DP4 result.position.{lane}, state.matrix.mvp.row[{row}], vertex.position;"
    for row, lane in enumerate("xyzw")
)
BEHIND = """MUL at, fragment.position, program.env[1];
MUL at, at, program.env[0];
TEX color, at, texture[0], 2D;"""


def arb(body=BEHIND, vertex=INVARIANT, option=""):
    return f"""!!ARBvp1.0
{vertex}
MOV result.texcoord[0], vertex.texcoord[0];
END
!!ARBfp1.0
{option}
TEMP at, color;
{body}
MUL result.color, color, fragment.texcoord[0];
END
"""


def optimized(text, host="idtech4", **options):
    result = codemotion.optimize(text, text, host=host, **options)
    assert not result.warnings
    assert not result.changed or result.evidence.proved
    return result


@pytest.fixture
def aligned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def profile(viewport, more="screen-aligned = true"):
        make({"host.toml": f'version = 1\nviewport = "{viewport}"\n{more}\n'})
        return "host.toml"

    return profile


def judged(original, rewritten, *options, status=0):
    make({"old": original, "new": rewritten})
    for judge in ((), ("--driver",)):
        run("verify", "old", "new", *options, *judge, status=status)


@pytest.mark.parametrize("vertex", [INVARIANT, TRANSFORMED], ids=["invariant", "written"])
def test_a_lookup_behind_any_surface_becomes_projective(vertex, aligned):
    text = arb(vertex=vertex)
    assert not codemotion.optimize(text, text).changed
    result = optimized(text)
    assert (result.before.instructions, result.after.instructions) == (4, 2)
    assert "TXP color, fragment.texcoord[1], texture[0], 2D;" in result.fragment
    assert [task.text for task in result.todo] == [
        "Give both stages the same program.env[0].",
        "Start the viewport at the window's origin, and keep the reciprocal of its size in the "
        "fragment program's program.env[1].xy.",
    ]
    assert not optimized(result.fragment).changed
    judged(text, result.fragment, "--host", "idtech4")
    judged(text, result.fragment, status=1)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("TXP", "TEX"), ("0.5", "0.51"), ("row[1]", "row[2]"), ("env[0]", "env[1]")],
)
def test_both_judges_catch_a_wrong_projective_lookup(right, wrong, aligned):
    rewritten = optimized(arb()).fragment
    assert right in rewritten
    judged(arb(), rewritten.replace(right, wrong), "--host", "idtech4", status=1)


@pytest.mark.parametrize(
    ("extra", "is_projective"),
    [
        ("ADD at, at, 0.25;", True),
        ("MAD at, at.yxzw, {2, -1}, state.fog.color;", True),
        ("ADD at, at, 0.1;", False),
        ("ADD at, at, 0.1; MUL at, at, 0.3;", False),
        ("ADD at, at, fragment.texcoord[0];", False),
        ("MUL at, at, at;", False),
        ("ADD at, at, program.env[1];", False),
        ("ADD at, at, fragment.position.z;", False),
        ("MOV_SAT at, at;", False),
    ],
)
def test_only_a_coordinate_that_is_affine_on_the_screen_is_projective(extra, is_projective):
    result = optimized(arb(BEHIND.replace("TEX", f"{extra}\nTEX")))
    assert ("TXP" in result.fragment) == is_projective


@pytest.mark.parametrize(
    "text",
    [
        arb(vertex=f"{INVARIANT}\nSUB result.texcoord[2], program.env[4], vertex.position;"),
        arb(vertex=f"{INVARIANT}\nMOV result.texcoord[2], vertex.attrib[0];"),
        arb(option="OPTION ARB_fragment_coord_origin_upper_left;"),
        arb(option="OPTION ARB_fragment_coord_pixel_center_integer;"),
        arb(f"{BEHIND}\nSGE color, color, 0.5;"),
        arb(BEHIND.replace("TEX", "TXB")),
        arb(BEHIND.replace("fragment.position, program.env[1]", "fragment.texcoord[0], 2")),
    ],
    ids=["interaction", "aliased", "flipped", "integer", "step", "biased", "no-window"],
)
def test_the_profile_does_not_reach_other_programs(text):
    result = optimized(text)
    assert "program.env[0]" in result.fragment.partition("!!ARBfp")[2]
    assert not result.todo


def test_on_screen_aligned_geometry_any_affine_work_moves(aligned):
    text = arb("MAD at, fragment.position, 0.01, 0.5;\nMUL color, at.xyxy, at.yxxy;")
    options = {"assume": "mirrored-parameters"}
    assert not optimized(text, aligned("program.local[0].zw", ""), **options).changed
    result = optimized(text, aligned("program.local[0].zw"), **options)
    assert "fragment.position" not in result.fragment
    judged(text, result.fragment, "--host", "host.toml", "--assume", "mirrored-parameters")


def glsl(body, size="uniform vec2 size;"):
    return f"""#if defined(VERTEX)
attribute vec2 corner;
void main() {{
    gl_Position = vec4(corner, 0.0, 1.0);
}}
#elif defined(FRAGMENT)
#ifdef GL_ES
precision highp float;
#endif
{size}
uniform sampler2D image;
void main() {{
    {body}
}}
#endif
"""


SHIFTED = "gl_FragColor = texture2D(image, (gl_FragCoord.xy + vec2(0.3, 1.1)) / size.xy);"


def test_gl_fragcoord_moves(aligned):
    text = glsl(SHIFTED)
    assert "gl_FragCoord" in optimized(text, None).fragment
    assert "gl_FragCoord" in optimized(text, aligned("size", "")).fragment
    result = optimized(text, aligned("size"))
    assert "gl_FragCoord" not in result.fragment
    assert "Draw only geometry whose vertices have w = 1." in map(str, result.todo)
    judged(text, result.fragment, "--host", "host.toml")
    judged(
        text,
        result.fragment.replace("gl_Position.xy", "gl_Position.yx"),
        "--host",
        "host.toml",
        status=1,
    )
    judged(text, result.fragment, status=1)


def test_the_size_cancels_if_it_cannot_be_zero(aligned):
    text = glsl("gl_FragColor = texture2D(image, gl_FragCoord.xy / size);")
    host = aligned("size", 'screen-aligned = true\n[ranges]\n"vec2 size" = [1, 8192]')
    assert " = gl_Position.xy * 0.5 + 0.5;" in optimized(text, host).fragment


@pytest.mark.parametrize("size", ["uniform vec2 other;\n#define size other", "varying vec2 size;"])
def test_a_shader_without_the_size_keeps_its_position(size, aligned):
    text = glsl(SHIFTED, size).replace(
        "attribute", "varying vec2 size;\nattribute" if "vary" in size else "attribute"
    )
    assert "gl_FragCoord" in codemotion.optimize(text, text, host=aligned("size")).fragment


def test_the_position_is_exact_so_no_promise_moves_it_ahead_of_a_step(aligned):
    text = glsl("gl_FragColor = vec4(fract((gl_FragCoord.xy - 0.5) * 0.5), size);")
    assert not optimized(text, aligned("size"), assume="tolerant-steps").changed


def test_some_of_it_moves_with_the_size_and_some_stays(aligned):
    text = glsl(f"{SHIFTED}\n    gl_FragColor *= mod(gl_FragCoord.y - 0.5, 2.0);")
    result = optimized(text, aligned("size"))
    assert result.fragment.count("gl_FragCoord") == 1
    judged(text, result.fragment, "--host", "host.toml")
