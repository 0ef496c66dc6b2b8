import pytest

import codemotion
from bench.generators.gaussians import VERTEX, gaussian
from codemotion.targets import TargetError, Usage, load_target, target_names

BASED = 'version = 1\nbase = "r300"\n'


@pytest.fixture
def profile(tmp_path):
    def write(content):
        path = tmp_path / "my chip.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def test_the_built_in_names():
    assert target_names() == (
        "adreno320",
        "generic",
        "gles2",
        "gles3",
        "i915",
        "llvmpipe",
        *("mali-g31", "mali-t860", "mali400"),
        "nv",
        "nv30",
        *("ps_1_x", "ps_2_0", "ps_2_x", "ps_3_0"),
        "r300",
        "r500",
        "sgx",
        "softpipe",
        *("v3d", "vc4"),
        *("vs_1_1", "vs_2_0", "vs_2_x", "vs_3_0"),
    )


@pytest.mark.parametrize("name", target_names())
def test_a_built_in_target_charges_for_a_blur_and_has_room_for_it(name):
    result = codemotion.optimize(VERTEX, gaussian(3), target=name)
    assert result.target.description
    assert result.target.cost(result.after) > 0
    assert result.target.exceeded(result.after) == ()


def test_a_file_overrides_its_base_key_by_key(profile):
    text = BASED + "[limits]\nalu = 5\n[costs]\nlookups = 2.5\n[rules]\ndriver_optimizes = false"
    target, base = load_target(profile(text)), load_target("r300")
    assert target.name == "my chip"
    assert target.limits == {**base.limits, "alu": 5}
    assert target.cost(Usage(instructions=3, lookups=2)) == 8
    assert target.margin == base.margin
    assert target.rules.copies_swizzled_coordinates
    assert not target.rules.driver_optimizes
    assert load_target("r300").limits["alu"] == 64


def test_a_file_saved_on_windows_reads_the_same(profile):
    text = BASED + "[limits]\nalu = 5\n"
    clean = load_target(profile(text))
    assert load_target(profile("\ufeff" + text.replace("\n", "\r\n"))) == clean


def test_a_files_limits_and_costs_steer_the_optimizer(profile):
    def moved(text):
        path = profile("version = 1\n" + text)
        return codemotion.optimize(VERTEX, gaussian(7), target=str(path)).after

    assert moved("[costs]\ninstructions = 1").interpolators == 7
    assert moved("[costs]\ninstructions = 1\n[limits]\ninterpolators = 2").interpolators == 2
    assert moved("[costs]\ninstructions = 1\ninput_lanes = 5").input_lanes == 2


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "expected 'version = 1'"),
        ("version = 2", "expected 'version = 1'"),
        ("version = true", "expected 'version = 1'"),
        ("version = 1\n[costs\n", "line 2"),
        ("version = 1", "needs a cost above 0"),
        (BASED + "[costs]\ninstructions = 0", "needs a cost above 0"),
        ('version = 1\nbase = "r9"', "'base' must be one of adreno320,"),
        ("version = 1\nbase = [1]", "'base' must be one of adreno320,"),
        (BASED + "limit = 3", "unknown key 'limit'"),
        (BASED + "limits = 3", "'limits' must be a table"),
        (BASED + "description = 3", "'description' must be a string"),
        (BASED + 'chip = "mali-400"', "'chip' must name a built-in target"),
        (BASED + "margin = 1", "'margin' must be a number"),
        (BASED + "[limits]\ntemps = 3", "unknown key 'limits.temps': expected one of instructions"),
        (BASED + "[limits]\nalu = 1.5", "'limits.alu' must be a whole number"),
        (BASED + "[limits]\nalu = -1", "'limits.alu' must be a whole number"),
        (BASED + "[limits]\nalu = true", "'limits.alu' must be a whole number"),
        (BASED + '[costs]\nalu = "1"', "'costs.alu' must be a number"),
        (BASED + "[costs]\nalu = nan", "'costs.alu' must be a number"),
        (BASED + "[costs]\nalu = 1e300", "'costs.alu' must be a number"),
        (BASED + "[rules]\ndriver_optimizes = 1", "must be true or false"),
        (BASED.encode("utf-16"), "must be saved as UTF-8"),
        pytest.param("x = " + "[" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_is_refused_by_name(profile, content, words):
    path = profile(content)
    with pytest.raises(TargetError) as raised:
        load_target(path)
    assert str(raised.value).startswith(f"{path}: ")
    assert words in str(raised.value)


def test_a_missing_file_and_an_unknown_name(tmp_path):
    with pytest.raises(TargetError, match=r"gone\.toml: No such file"):
        load_target(tmp_path / "gone.toml")
    with pytest.raises(
        TargetError, match="unknown target 'r9000': choose one of adreno320, generic"
    ):
        load_target("r9000")


def test_small_clean_up_is_trusted_only_without_a_margin_or_if_it_makes_the_fit():
    r300 = load_target("r300")
    assert load_target("generic").trusts(Usage(instructions=50), Usage(instructions=49), True)
    assert not r300.trusts(Usage(instructions=50), Usage(instructions=49), True)
    assert r300.trusts(Usage(instructions=50), Usage(instructions=44), True)
    assert r300.trusts(Usage(instructions=97), Usage(instructions=96), True)


def test_a_gain_within_a_fitted_models_noise_is_not_trusted():
    softpipe = load_target("softpipe")
    assert not softpipe.trusts(Usage(alu=100), Usage(alu=99), False)
    assert softpipe.trusts(Usage(alu=100), Usage(alu=90), False)
