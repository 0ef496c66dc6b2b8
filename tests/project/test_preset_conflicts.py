"""A second run into one output folder never changes what an earlier preset draws."""

from pathlib import Path

import pytest

from tests.support.presets import COPY, DIVIDED, ON_CENTRES, blur, preset, run, write

GAIN = '#pragma parameter GAIN "Gain" 1.0 0.5 2.0 0.1'


@pytest.fixture(autouse=True)
def _two_presets(tmp_path, monkeypatch):
    """Taps merge in `a.glslp`, which would be wrong with the filter of `b.glslp`."""
    monkeypatch.chdir(tmp_path)
    write(
        {
            "s/blur.glsl": blur(head=GAIN),
            "s/copy.glsl": COPY,
            "a.glslp": preset("s/blur.glsl", "s/copy.glsl", keys=ON_CENTRES),
            "b.glslp": preset("s/blur.glsl", "s/copy.glsl", keys="filter_linear0 = false\n"),
            "c.glslp": '#reference "a.glslp"\nGAIN = 1.5\n',
        }
    )


def optimized(arguments):
    result = run(f"optimize {arguments} -o out -j 1")
    assert result.exit_code == 0, result.output
    return output()


def output():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        ("b.glslp", "a.glslp", "out/s/blur.glsl would change, but out/b.glslp uses it"),
        ("b.glslp --bake-parameters", "a.glslp --bake-parameters", "out/b.glslp uses it"),
        ("a.glslp --bake-parameters", "c.glslp", "it is a preset that was not given"),
        ("c.glslp", "a.glslp --bake-parameters", "out/c.glslp uses it"),
    ],
)
def test_a_file_that_another_preset_needs_is_not_replaced(first, second, why):
    before = optimized(first)
    result = run(f"optimize {second} -o out")
    assert (result.exit_code, output()) == (2, before)
    assert why in result.stderr


def test_nor_is_it_replaced_by_a_shader_that_is_given_alone():
    before = optimized("a.glslp")
    write({"other/s/blur.glsl": DIVIDED})
    assert (run("optimize other -o out").exit_code, output()) == (2, before)


@pytest.mark.parametrize("arguments", ["a.glslp", "c.glslp --bake-parameters", "a.glslp b.glslp"])
def test_the_same_command_gives_the_same_files(arguments):
    assert optimized(arguments) == optimized(arguments)


def test_both_presets_in_one_run_replace_what_they_share():
    optimized("a.glslp")
    optimized("a.glslp b.glslp")


def test_presets_may_share_a_file_that_comes_out_the_same():
    write({"d.glslp": preset("s/copy.glsl")})
    assert optimized("a.glslp").items() < optimized("d.glslp").items()


@pytest.mark.parametrize("first", ["c.glslp", "c.glslp --bake-parameters"])
def test_a_preset_replaces_its_own_earlier_output(first):
    optimized(first)
    write({"s/copy.glsl": f"// edited\n{COPY}"})
    assert optimized("c.glslp")[Path("out/s/copy.glsl")].startswith(b"// edited")
