"""After work has moved, an edited switch either draws what the original would, or is an error."""

from dataclasses import replace
from pathlib import Path

import pytest

from codemotion import ShaderError
from codemotion.gl import DriverError
from codemotion.passes import PassGraph, RenderPass, Sampling, optimize_graph, read_preset, render
from codemotion.source import Source
from tests.support.presets import run
from tests.support.texel_passes import CENTRE, NEAREST, PICTURE, Outcome, curved, scaler, shader

LINEAR = "filter_linear0 = true\n"
SAME_SIZE = f"{NEAREST}filter_linear1 = false\nscale_type0 = source\nscale_type1 = source\n"
# The head of a file, a condition, and the edit that turns the condition over.
SWITCHES = {
    "on": ("#define X", "#ifdef X", "#define X", "//#define X"),
    "off": ("//#define X", "#ifdef X", "//#define X", "#define X"),
    "truth": ("#define X 1", "#if X", "#define X 1", "#define X 0"),
    "number": ("#define X 2", "#if X == 3", "#define X 2", "#define X 3"),
    "default": ("#ifndef X\n#define X 0\n#endif", "#if X > 0", "#define X 0", "#define X 1"),
    "unstated": ("// none", "#if defined(X)", "// none", "#define X"),
    "derived": ("//#define Y\n#ifdef Y\n#define X\n#endif", "#ifdef X", "//#define Y", "#define Y"),
    "desktop": ("#ifndef GL_ES\n#define X\n#endif", "#ifdef X", "#define X", ""),
}


def either(test, first, second=""):
    return f"\n{test}\n{first}\n#else\n{second}\n#endif\n"


def edited(graph, edits):
    def source(old):
        text = old.text
        for before, after in edits:
            text = text.replace(before, after, 1)
        return Source(text, old.name)

    passes = (
        replace(each, fragment=source(each.fragment), vertex=each.vertex and source(each.vertex))
        for each in graph.passes
    )
    return replace(graph, passes=tuple(passes))


def after_edit(driver, old, new, *edits):
    """`right`, or `stops` if the driver does not compile it."""

    def draw(graph):
        return render(graph, PICTURE, size=(126, 78), driver=driver)[..., :3].astype(int)

    assert abs(draw(old) - draw(new)).max() <= 1
    expected = draw(edited(old, edits))
    assert abs(expected - draw(old)).max() > 1
    try:
        drawn = draw(edited(new, edits))
    except (ShaderError, DriverError) as error:
        is_guard = any(each in str(error) for each in ("Change ", "Redefinition"))
        return "stops" if is_guard else str(error)
    assert abs(expected - drawn).max() <= 1
    return "right"


def split_and_edited(driver, text, *edits, **options):
    outcome = Outcome(text, **options)
    assert outcome.changes
    return after_edit(driver, outcome.original, outcome.graph, *edits)


@pytest.mark.parametrize("kind", SWITCHES)
def test_a_switch_of_the_moved_work_stops_the_shader(driver, kind):
    head, test, *edit = SWITCHES[kind]
    head += either(test, "#define POWER 2.2", "#define POWER 1.5")
    assert split_and_edited(driver, curved("pow(c, vec3(POWER))", head=head), edit) == "stops"


@pytest.mark.parametrize("kind", SWITCHES)
def test_a_switch_of_the_work_that_stays_still_works(driver, kind):
    head, test, *edit = SWITCHES[kind]
    text = curved(head=head, then=either(test, "sum *= 0.5;"))
    assert split_and_edited(driver, text, edit) == "right"


@pytest.mark.parametrize(
    ("curve", "then", "value"),
    [
        ("pow(c, vec3(G))", "", "1.5"),
        ("pow(c, vec3(2.2))", "sum /= G;", "1.5"),
        ("pow(c, vec3(G > 50.0 ? 1.5 : 2.2))", "", "60.0"),
    ],
)
def test_a_real_number_with_a_spare_keeps_its_value(driver, curve, then, value):
    text = curved(curve, then=then, head="#define G 2.4\n//#define G 1.5")
    text = text.replace("return light;", "return light + 0.0 * G;")
    assert split_and_edited(driver, text, ("#define G 2.4", f"#define G {value}")) == "stops"


def test_a_switch_within_the_fragment_section(driver):
    power = "#define X\n" + either("#ifdef X", "#define POWER 2.2", "#define POWER 1.5")
    text = curved("pow(c, vec3(POWER))", declarations=f"{power}uniform sampler2D Texture;")
    assert split_and_edited(driver, text, ("#define X", "")) == "stops"


def test_two_switches_that_matter_only_together(driver):
    head = "//#define A\n//#define B"
    head += "".join(either(f"#ifdef {n}", f"#define {n}1 1.0", f"#define {n}1 0.0") for n in "AB")
    text = curved("pow(c, vec3(2.2 - A1 * B1))", head=head, then="sum *= 1.0 - 0.5 * A1;")
    edits = [(f"//#define {name}", f"#define {name}") for name in "AB"]
    assert split_and_edited(driver, text, edits[0]) == "right"
    assert split_and_edited(driver, text, *edits) == "stops"


def test_a_whole_number_that_only_the_code_singles_out(driver):
    then = either("#if N", "sum *= 0.9;")
    text = curved("pow(c, vec3(N == 9 ? 1.5 : 2.2))", head="#define N 1", then=then)
    assert split_and_edited(driver, text, ("N 1", "N 0")) == "right"
    assert split_and_edited(driver, text, ("N 1", "N 9")) == "stops"


@pytest.mark.parametrize(
    ("make", "keys", "usual", "other", "result"),
    [
        (curved, NEAREST, "uv", "uv * uv", "right"),
        (curved, LINEAR, CENTRE, "uv", "stops"),
        (scaler, NEAREST, "uv", "uv + 3.0 * texel", "stops"),
    ],
)
def test_a_switch_that_moves_the_lookups(driver, make, keys, usual, other, result):
    head = "//#define X" + either("#ifdef X", f"#define AT ({other})", f"#define AT ({usual})")
    edit = "//#define X", "#define X"
    assert split_and_edited(driver, make(at="AT", head=head), edit, keys=keys) == result


def test_a_switch_may_magnify_what_8_bits_lose(driver):
    text = curved(head="//#define X", then=either("#ifdef X", "sum *= 30.0;"))
    edit = "//#define X", "#define X"
    outcome = Outcome(text)
    assert outcome.formats[0] != "float"
    assert after_edit(driver, outcome.original, outcome.graph, edit) == "stops"


@pytest.mark.parametrize(("code", "result"), [("", "right"), ("return;", "stops")])
def test_a_switch_of_a_pass_that_another_is_appended_to(driver, code, result):
    other = either("#ifdef X", f"gl_FragColor *= 0.6; {code}")
    first = shader(f"gl_FragColor = texture2D(Texture, uv + texel);{other}", "//#define X")
    outcome = Outcome(first, shader("gl_FragColor = 1.0 - texture2D(Texture, uv);"), keys=SAME_SIZE)
    assert len(outcome.texts) == 1
    assert after_edit(driver, outcome.original, outcome.graph, SWITCHES["off"][2:]) == result


def test_no_pass_is_added_where_a_guard_could_not_see_the_switch():
    head = "#define X" + either("#ifdef X", "#define POWER 2.2", "#define POWER 1.5") + "#undef X"
    outcome = Outcome(curved("pow(c, vec3(POWER))", head=head))
    assert not outcome.changes
    assert "a switch that has an #undef" in " ".join(outcome.refusals)


def test_the_guards_survive_the_rest_of_the_command(driver):
    head = "#define X 1\n//#define Y" + either("#if X", "#define POWER 2.2", "#define POWER 1.5")
    text = curved("pow(c, vec3(POWER))", head=head, then=either("#ifdef Y", "sum *= 0.5;"))
    original = Outcome(text).original
    result = run("optimize p.glslp --add-passes --bake-parameters -o whole")
    assert (result.exit_code, "warning" in result.output) == (0, False)
    new = read_preset(Path("whole/p.glslp")).graph
    assert after_edit(driver, original, new, ("X 1", "X 0")) == "stops"
    assert after_edit(driver, original, new, ("//#define Y", "#define Y")) == "right"


def lone_shader(head, test):
    taps = " + ".join(f"light(uv + {n}.0 / imageSize)" for n in range(8))
    text = f"""{head}{either(test, "#define POWER 2.2", "#define POWER 1.5")}
    uniform sampler2D image; uniform vec2 imageSize; varying vec2 uv;
    vec4 light(vec2 at) {{ return pow(texture2D(image, at), vec4(POWER)); }}
    void main() {{ gl_FragColor = ({taps}) / 8.0; }}"""
    Path("lone.frag").write_text(text)
    nearest = {"image": Sampling(filter="nearest")}
    return PassGraph([RenderPass(Path("lone.frag"), samplers=nearest)])


def test_a_macro_of_the_driver_counts_in_an_included_file_too():
    Path("tests.glsl").write_text("#ifdef GL_ARB_gpu_shader5\n#define X\n#endif\n")
    result = optimize_graph(lone_shader('#include "tests.glsl"', "#ifdef X"), add_passes=True)
    assert not result.pass_changes
    assert "the driver decides GL_ARB_gpu_shader5" in result.pass_refusals[0]


def test_a_lone_fragment_shader_in_a_graph_of_ones_own(driver):
    graph = lone_shader("#define X", "#ifdef X")
    result = optimize_graph(graph, add_passes=True)
    assert result.pass_changes
    assert after_edit(driver, graph, result.graph, ("#define X", "")) == "stops"
