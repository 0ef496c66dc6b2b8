"""Every key of `codemotion.toml` 1 and of target files 1 has its effect."""

import tomllib
from pathlib import Path

import pytest

import codemotion
from tests.released.samples import json_output

pytestmark = pytest.mark.usefixtures("_in_a_copy_of_the_inputs")

MERGING = ["linear-filtering", "texel-aligned"]


def test_every_key_of_a_project_file():
    output = json_output("optimize")["output"]
    pairs = {Path(pair["fragment"]).stem: pair for pair in output["pairs"]}

    # exclude: the files that it names are invalid
    assert [each for each in output["problems"] if each["severity"] == "error"] == []
    # vertex, fragment and fallback
    partners = {name: pair["vertex"] and Path(pair["vertex"]).name for name, pair in pairs.items()}
    expected = {"offset_a": "quad.vp", "offset_b": "quad.vp", "scaled": None, "second": "two.vp"}
    assert expected.items() <= partners.items()
    # target, for the tree and for a pair
    targets = [pairs[name]["target"] for name in ("offset_a", "scaled")]
    assert targets == ["i915", "small"]
    # assume, likewise
    assert pairs["tree_size"]["promises"] == MERGING
    assert {"mirrored-parameters", "new-vertex-program"} <= set(pairs["scaled"]["promises"])
    # constants: a product with an unknown fragment parameter would stay
    for name in ("tree_constant", "pair_constant"):
        assert pairs[name]["steps"][0]["action"] == "moved", name
    # texture-size, texel-size and texel-step: each pair's taps merge under its own value only
    for name in ("tree_size", "pair_size", "size", "step"):
        assert (pairs[name]["before"]["lookups"], pairs[name]["after"]["lookups"]) == (2, 1), name


def test_macros_include_folders_and_a_pair_with_no_vertex_key():
    """The shader is invalid without `defines` or without `include-dirs`."""
    (pair,) = json_output("optimize-glsl")["output"]["pairs"]
    assert (pair["changed"], pair["paired_by"], pair["target"]) == (True, "name", "generic")


@pytest.mark.parametrize("name", ["optimize-texel-size", "optimize-texel-step"])
def test_the_size_of_a_texel_for_a_whole_tree(name):
    (pair,) = json_output(name)["output"]["pairs"]
    assert (pair["before"]["lookups"], pair["after"]["lookups"]) == (2, 1)


def optimized(*edit, fragment="targets/rules.fp", vertex=None):
    """Under the stored target, in which `edit` replaces one text with another."""
    text = Path("targets/every_key.toml").read_text()
    assert not edit or edit[0] in text
    Path("edited.toml").write_text(text.replace(*edit) if edit else text)
    texts = (name and Path(name).read_text() for name in (vertex, fragment))
    return codemotion.optimize(*texts, target="edited.toml")


def test_every_key_of_a_target_file_is_read():
    stored = tomllib.loads(Path("targets/every_key.toml").read_text())
    target = optimized().target
    for key in ("description", "margin", "noise"):
        assert getattr(target, key) == stored[key]
    assert stored["limits"].items() <= target.limits.items()
    assert stored["costs"].items() <= target.costs.items()
    assert {rule: getattr(target.rules, rule) for rule in stored["rules"]} == stored["rules"]


def test_a_target_starts_from_its_base():
    (shader,) = json_output("check")["output"]["shaders"]
    assert (shader["limits"]["instructions"], shader["limits"]["lookups"]) == (1, 24)
    assert shader["exceeded"] == ["instructions"]


@pytest.mark.parametrize(
    ("rule", "resource", "difference"),
    [
        ("copies_swizzled_coordinates", "indirections", 1),
        ("limits_color_swizzles", "alu", 1),
        ("fog_and_position_take_interpolators", "interpolators", 2),
        ("driver_optimizes", "parameters", -1),
    ],
)
def test_the_rules_change_the_counts(rule, resource, difference):
    on, off = optimized().before, optimized(f"{rule} = true", f"{rule} = false").before
    assert getattr(on, resource) - getattr(off, resource) == difference


def test_noise_and_margin_refuse_small_gains():
    moving = {"vertex": "project/quad.vp", "fragment": "project/offset_a.fp"}
    assert optimized(**moving).changed
    assert not optimized("noise = 0.125", "noise = 0.9", **moving).changed
    assert optimized(fragment="targets/cleanup.fp").changed
    assert not optimized("margin = 0.25", "margin = 0.9", fragment="targets/cleanup.fp").changed
