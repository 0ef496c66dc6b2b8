from dataclasses import replace
from pathlib import Path

import pytest

from codemotion import OptionError
from codemotion.passes import RenderPass, Sampling, Scale, preset_files, read_preset
from codemotion.source import Source
from tests.support.retroarch_shaders import COPY, GAIN, shader
from tests.support.small_project import make

TEXT = """# Two passes
shaders = "2"

shader0 = "sub\\gain.glsl"  # the first
filter_linear0 = "false"
scale_type_x0 = "source"
scale_x0 = "2.000000"

shader1 = copy.glsl
wrap_mode1 = repeat
filter_linear2 = true
GAIN = 0.750""".replace("\n", "\r\n")
BORDER = {"filter": "unstated", "wrap": "clamp_to_border"}


@pytest.fixture
def preset():
    make({"sub/gain.glsl": GAIN, "copy.glsl": COPY, "a.glslp": TEXT})
    return read_preset("a.glslp")


def text_for(preset, **changes):
    return preset_files(preset, replace(preset.graph, **changes))[preset.path].decode()


def reading(each, source):
    read = replace(each.samplers["Texture"], source=source)
    return replace(each, samplers=each.samplers | {"Texture": read})


def new_pass(source):
    file = Source(COPY, "new file.glsl")
    samplers = {"Texture": Sampling(source, **BORDER)}
    return RenderPass(file, file, name="new", format="float", samplers=samplers)


def test_what_is_unchanged_keeps_every_byte(preset):
    assert preset_files(preset) == {path: path.read_bytes() for path in preset.files}


def test_a_value_changes_in_its_line(preset):
    assert text_for(preset, values={"GAIN": 0.5}) == TEXT.replace("0.750", "0.5")
    assert text_for(preset, values={}) == TEXT.removesuffix("GAIN = 0.750")


def test_a_new_size_replaces_the_old_spelling(preset):
    first, second = preset.graph.passes
    text = text_for(preset, passes=[replace(first, size=Scale(0.5, "output")), second])
    old = 'scale_type_x0 = "source"\r\nscale_x0 = "2.000000"'
    assert text == TEXT.replace(old, 'scale_type0 = "viewport"\r\nscale0 = "0.5"')


def test_an_inserted_pass_renumbers_the_later_ones(preset):
    first, second = preset.graph.passes
    text = text_for(preset, passes=[first, new_pass("pass0"), reading(second, "new")])
    added = '\r\nshader1 = "new file.glsl"\r\nfloat_framebuffer1 = "true"\r\n'
    added += 'scale_type1 = "source"\r\nscale1 = "1.0"\r\n'
    expected = TEXT.replace('"2"', '"3"').replace("1 = ", "2 = ")
    expected = expected.replace("filter_linear2 = true\r\n", "")  # it would have begun to count
    assert text == expected.replace('000"\r\n', f'000"\r\n{added}')


def test_a_deleted_pass_takes_its_lines_along(preset):
    text = text_for(preset, passes=[reading(preset.graph.passes[1], "input")], values={})
    kept = ["shader0 = copy.glsl", "wrap_mode0 = repeat", "filter_linear2 = true"]
    assert text.splitlines() == ["# Two passes", 'shaders = "1"', "", "", *kept]


def test_a_pass_that_retroarch_would_bind_otherwise_is_refused(preset):
    make({"copy.glsl": shader("texture2D(PassPrev2Texture, uv)")})
    first, second = (preset := read_preset("a.glslp")).graph.passes
    with pytest.raises(OptionError, match="sampler 'PassPrev2Texture' of pass 'pass1'"):
        text_for(preset, passes=[first, new_pass("pass0"), reading(second, "new")])


@pytest.mark.parametrize(
    ("change", "what"),
    [({"format": "half"}, "format"), ({"uniforms": {"k": 1}}, "uniforms")],
)
def test_what_a_preset_cannot_state_is_refused(preset, change, what):
    first, second = preset.graph.passes
    with pytest.raises(OptionError, match=f"cannot state the {what} of pass 'pass0'"):
        text_for(preset, passes=[replace(first, **change), second])


def test_moved_files_are_found_and_a_value_goes_into_the_opened_preset(preset):
    make({"mine/b.glslp": "#reference ../a.glslp"})
    mine = read_preset("mine/b.glslp")
    graph = mine.graph.with_values({"GAIN": 1})
    files = preset_files(mine, graph, lambda path: Path("out", path.name))
    assert files[Path("out/b.glslp")] == b'#reference a.glslp\nGAIN = "1.0"\n'
    assert files[Path("out/a.glslp")].decode() == TEXT.replace("sub\\", "")
    make(files)
    assert read_preset("out/b.glslp").graph.values == {"GAIN": (1,)}
