from pathlib import Path

import pytest

from codemotion import ShaderError
from codemotion.passes import Sampling, Scale, read_preset
from tests.support.retroarch_shaders import COPY, GAIN, shader
from tests.support.small_project import make

CLEAN = """shaders = 2
shader0 = sub/gain.glsl
filter_linear0 = true
scale_type0 = source
scale0 = 2.0
shader1 = copy.glsl
GAIN = 0.75
"""
ONE = "shaders = 1\nshader0 = copy.glsl\n"


def read(text, **others):
    make({"sub/gain.glsl": GAIN, "copy.glsl": COPY, "lut.png": "", "a.glslp": text})
    make({f"{name}.glslp": each for name, each in others.items()})
    return read_preset("a.glslp")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN.rstrip(),
        CLEAN.replace("= ", '= "').replace("\n", '" # a "remark"\n'),
        CLEAN.replace(" = ", "\t=\t").replace("\n", "# remark\n  "),
        CLEAN.replace("/", "\\").replace("true", "1"),
        "# caf\xe9\n// a title\n\n".encode("latin-1") + CLEAN.encode(),
        CLEAN + 'scale0 = 9\nalias0 = ""\nfilter_linear7 = maybe\nscale1 = 3\nOTHER = x\n',
        "\n".join(reversed(CLEAN.splitlines())),
    ],
)
def test_a_preset_means_the_same_however_it_is_saved(text):
    preset = read(text)
    first, second = preset.graph.passes
    assert Path(first.fragment.name) == Path("sub/gain.glsl")
    assert (first.size, second.size) == ((Scale(2, "input"),) * 2, None)
    assert first.samplers == {"Texture": Sampling("input", wrap="clamp_to_border")}
    assert second.samplers["Texture"].filter == "unstated"
    assert (preset.graph.values, preset.warnings) == ({"GAIN": (0.75,)}, ())


def test_every_name_of_a_texture_is_bound_with_the_filter_of_the_pass_after_it():
    names = (
        "OrigInputSize Pass1Texture PassPrev1Texture PassPrev3Texture FirstTexCoord Pass3Texture"
    )
    make({"last.glsl": shader(f"{names} Prev2Texture FeedbackTexture MASK /* PrevTexture */")})
    graph = read(
        "shaders = 3\nshader0 = copy.glsl\nshader1 = copy.glsl\nshader2 = last.glsl\n"
        "alias0 = First\nfilter_linear0 = true\nfilter_linear1 = false\nfeedback_pass = 0\n"
        "textures = MASK\nMASK = lut.png\n"
    ).graph
    assert {k: (v.source, v.filter, v.frames_ago) for k, v in graph["pass2"].samplers.items()} == {
        "Texture": ("pass1", "unstated", 0),
        "OrigTexture": ("input", "linear", 0),
        "Pass1Texture": ("pass0", "nearest", 0),
        "FirstTexture": ("pass0", "nearest", 0),
        "PassPrev1Texture": ("pass1", "unstated", 0),
        "PassPrev3Texture": ("input", "linear", 0),
        "Prev2Texture": ("input", "linear", 3),
        "FeedbackTexture": ("pass0", "nearest", 1),
        "MASK": ("MASK", "linear", 0),
    }


def test_references_override_values_and_textures_from_their_own_folders():
    make({"sub/mid.glslp": '#reference "..\\base.glslp"\nGAIN = 0.1\nMASK = own.png\n'})
    make({"sub/own.png": ""})
    base = CLEAN + "textures = MASK\nMASK = missing.png\n"
    preset = read("#reference sub/mid.glslp\n#reference more.glslp\n", base=base, more="GAIN = 3")
    assert preset.graph.values == {"GAIN": (3,)}
    assert preset.graph.textures == {"MASK": Path("sub/own.png")}
    assert len(preset.files) == 7


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("", "a.glslp:1:1", "neither 'shaders = N' nor a #reference"),
        (ONE.encode("utf-16"), "a.glslp:1:1", "UTF-16"),
        ("shaders=1\n", "a.glslp:1:1", "needs a space before the '='"),
        ("shaders = 0\n", "a.glslp:1:11", "from 1 up"),
        ("shaders = 9999\n", "a.glslp:1:11", "at most 26 passes"),
        (ONE.replace("1", "2"), "a.glslp:1:11", "no 'shader1'"),
        (ONE.replace("copy", "gone"), "a.glslp:2:11", "cannot read gone.glsl"),
        (ONE.replace("copy.glsl", "sub"), "a.glslp:2:11", "sub: Not a regular file"),
        (ONE.replace("copy", ":/copy"), "a.glslp:2:11", "RetroArch's own folder"),
        (ONE + "filter_linear0 = True", "a.glslp:3:18", "did you mean 'true'"),
        (ONE + "scale_type0 = view", "a.glslp:3:15", "source, viewport or absolute"),
        (ONE + "scale_type0 = absolute", "a.glslp:3:15", "number of pixels"),
        (ONE + "scale_type0 = source\nscale0 = nan", "a.glslp:4:10", "must be a number"),
        (ONE + "scale_type0 = source\nscale0 = -1", "a.glslp:4:10", "above 0"),
        (CLEAN.replace("0.75", "high"), "a.glslp:7:8", "must be a number"),
        (ONE + "textures = A", "a.glslp:3:12", "no file for texture 'A'"),
        (ONE + "textures = A\nA = gone.png", "a.glslp:4:5", "cannot read gone.png"),
        ("#reference b.glslp", "b.glslp:2:13", "cycle: a.glslp -> b.glslp -> a.glslp"),
        ("#include a.glslp", "a.glslp:1:10", "cycle"),
        ("#reference c.glslp\n#reference c.glslp", "a.glslp:2:12", "only the first"),
    ],
)
def test_a_fault_is_located(text, place, message):
    with pytest.raises(ShaderError, match=message) as raised:
        read(text, b='\n#reference "./a.glslp"', c=ONE)
    assert str(raised.value.diagnostic.location) == place


def test_references_that_multiply_are_refused_quickly():
    chain = {f"n{n}": f"#reference n{n + 1}.glslp\n" * 9 for n in range(12)}
    with pytest.raises(ShaderError, match="may lead to 256 others"):
        read("#reference n0.glslp", **chain, n12="")


def test_what_retroarch_reads_in_its_own_way_is_a_warning():
    preset = read(CLEAN.replace("0.75", "0,75") + "wrap_mode0 = edge\nfilter_linear1=true\n")
    assert sorted(each.location.line for each in preset.warnings) == [7, 8, 9]
    assert preset.graph.values == {"GAIN": (0,)}
    assert preset.graph.passes[0].samplers["Texture"].wrap == "clamp_to_border"
    assert preset.graph.passes[1].samplers["Texture"].filter == "unstated"
