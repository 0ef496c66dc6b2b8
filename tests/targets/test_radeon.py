"""The r300 and r500 profiles, judged by Mesa's compilers for those chips."""

import pytest

import codemotion
from bench.generators.gaussians import VERTEX, gaussian
from bench.native import RADEONS, compile_all
from codemotion.languages import language_of
from codemotion.native import UnavailableError
from codemotion.targets import load_target
from tests.support.driver import unavailable

UV = "fragment.texcoord[0]"


def compiled(pairs, chip):
    try:
        return compile_all(pairs, chip)
    except UnavailableError as error:
        unavailable(str(error))


def rewritten(taps, target):
    result = codemotion.optimize(VERTEX, gaussian(taps), target=target)
    return result.vertex, result.fragment


def chain(coordinate, length, first_target="2D"):
    """Lookups that each depend on the one before."""
    lines = [f"TEX a, {coordinate}, texture[1], {first_target};"]
    lines += ["TEX a, a, texture[0], 2D;"] * (length - 1)
    return "\n".join(["!!ARBfp1.0 TEMP a;", *lines, "MUL result.color, a, a; END"])


def modelled(fragment, chip):
    program = codemotion.parse(fragment)
    return language_of(program).usage(None, program, load_target(chip))


def test_seven_taps_match_the_hand_rewrite_on_r300():
    pairs = [(VERTEX, gaussian(7)), rewritten(7, "r300"), rewritten(7, "generic")]
    original, *optimized = compiled(pairs, "r300")
    for counts in optimized:
        assert counts.fragment["lookups"] == 7
        assert counts.cost / original.cost <= 0.56


def test_twenty_five_taps_are_made_to_fit_r300():
    original, optimized = compiled([(VERTEX, gaussian(25)), rewritten(25, "r300")], "r300")
    assert "Too many ALU instructions" in original.refused
    assert (optimized.refused, optimized.fragment["lookups"]) == ("", 25)


@pytest.mark.parametrize("chip", RADEONS)
def test_blurs_get_shorter(chip):
    sizes = (3, 9, 15, 21)
    pairs = [pair for n in sizes for pair in ((VERTEX, gaussian(n)), rewritten(n, chip))]
    counts = compiled(pairs, chip)
    for original, optimized in zip(counts[::2], counts[1::2], strict=True):
        assert 0 < optimized.cost < original.cost


@pytest.mark.parametrize("chip", RADEONS)
def test_the_profile_and_the_compiler_agree_on_what_fits(chip):
    fragments = [gaussian(taps) for taps in (7, 19, 21, 23, 25, 33)]
    for length in (3, 4, 5):
        fragments += [chain(source, length) for source in (UV, f"{UV}.zwzw", "program.local[0]")]
        fragments.append(chain(UV, length, "RECT"))
    natives = compiled([(None, fragment) for fragment in fragments], chip)
    predicted = [bool(load_target(chip).exceeded(modelled(f, chip))) for f in fragments]
    assert predicted == [bool(native.refused) for native in natives]
    assert any(predicted) == (chip == "r300")


@pytest.mark.parametrize("chip", RADEONS)
def test_a_swizzled_coordinate_costs_what_the_profile_says(chip):
    fragments = [chain(f"{UV}.{x}{y}{x}{y}", 1) for x in "xyzw" for y in "xyzw"]
    natives = compiled([(None, fragment) for fragment in fragments], chip)
    predicted = [modelled(fragment, chip).instructions for fragment in fragments]
    assert predicted == [native.cost for native in natives]


def test_glsl_is_counted():
    vertex = "varying vec2 uv; void main() { uv = gl_Vertex.xy; gl_Position = gl_Vertex; }"
    body = "varying vec2 uv; uniform sampler2D s; void main() { gl_FragColor = texture2D(s, uv); }"
    (sound,) = compiled([(vertex, body)], "r500")
    assert (sound.refused, sound.fragment["lookups"]) == ("", 1)
