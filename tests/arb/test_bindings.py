"""Each storage has one canonical name, however it was spelled."""

import pytest

from codemotion.languages.arb.binding_table import INDEX, INDICES, binding_tree
from codemotion.languages.arb.bindings import parse_parameter
from codemotion.languages.arb.options import reserved_words
from codemotion.languages.arb.reader import read
from codemotion.languages.assembly.program import IoRole, RegFile, Register, Semantic
from codemotion.source import ShaderError, Source, Stage

VERTEX, FRAGMENT = Stage
HEADERS = {VERTEX: "!!ARBvp1.0", FRAGMENT: "!!ARBfp1.0 OPTION ARB_draw_buffers;"}
KEYWORDS = {"vertex": "ATTRIB", "fragment": "ATTRIB", "result": "OUTPUT"}


def bound(text, stage):
    keyword = KEYWORDS.get(text.split(".")[0], "PARAM")
    program = read(Source(f"{HEADERS[stage]} {keyword} it = {text}; END"), 0)
    return program.declarations[0].symbols[0].registers[0]


@pytest.mark.parametrize(
    ("stage", "text", "name"),
    [
        (VERTEX, "vertex.color.primary", "vertex.color"),
        (VERTEX, "vertex.texcoord", "vertex.texcoord[0]"),
        (VERTEX, "vertex.attrib[ 00 ]", "vertex.attrib[0]"),
        (VERTEX, "vertex.weight[0]", "vertex.weight"),
        (VERTEX, "result.color.front.primary", "result.color"),
        (VERTEX, "result.color.front.secondary", "result.color.secondary"),
        (VERTEX, "result.color.back.primary", "result.color.back"),
        (VERTEX, "state.texgen.eye.r", "state.texgen[0].eye.r"),
        (VERTEX, "state.material.diffuse", "state.material.front.diffuse"),
        (VERTEX, "state.lightmodel.scenecolor", "state.lightmodel.front.scenecolor"),
        (VERTEX, "state.lightprod[2].ambient", "state.lightprod[2].front.ambient"),
        (VERTEX, "state.matrix.modelview[0].row[0]", "state.matrix.modelview.row[0]"),
        (VERTEX, "state.matrix.modelview[10].row[0]", "state.matrix.modelview[10].row[0]"),
        (FRAGMENT, "state.matrix.texture.row[1]", "state.matrix.texture[0].row[1]"),
        (FRAGMENT, "state.texenv.color", "state.texenv[0].color"),
        (FRAGMENT, "fragment.color.primary", "fragment.color"),
        (FRAGMENT, "result.color[0]", "result.color"),
        (FRAGMENT, "result.color[1]", "result.color[1]"),
    ],
)
def test_canonical_names(stage, text, name):
    assert bound(text, stage).name == name


def spellings(following, pick, prefix=""):
    for word, step in following.items():
        text = prefix + (f"[{INDICES[step.index_kind][pick]}]" if word == INDEX else f".{word}")
        if step.binding:
            yield text[1:]
        yield from spellings(step.following, pick, text)


@pytest.mark.parametrize("stage", Stage)
@pytest.mark.parametrize("pick", [0, -1])
def test_every_canonical_name_reads_back_as_the_same_register(stage, pick):
    registers = {bound(text, stage) for text in spellings(binding_tree(stage), pick)}
    assert len(registers) > 60
    assert [r for r in registers if bound(r.name, stage) != r] == []


@pytest.mark.parametrize(
    ("stage", "text", "semantic"),
    [
        (VERTEX, "vertex.texcoord[3]", None),
        (VERTEX, "result.position", Semantic(IoRole.POSITION)),
        (VERTEX, "result.color", Semantic(IoRole.COLOR, 0)),
        (VERTEX, "result.color.secondary", Semantic(IoRole.COLOR, 1)),
        (VERTEX, "result.color.back", Semantic(IoRole.BACK_COLOR, 0)),
        (VERTEX, "result.color.back.secondary", Semantic(IoRole.BACK_COLOR, 1)),
        (VERTEX, "result.fogcoord", Semantic(IoRole.FOG)),
        (VERTEX, "result.pointsize", Semantic(IoRole.POINT_SIZE)),
        (VERTEX, "result.texcoord[3]", Semantic(IoRole.TEXCOORD, 3)),
        (FRAGMENT, "fragment.position", Semantic(IoRole.POSITION)),
        (FRAGMENT, "fragment.color", Semantic(IoRole.COLOR, 0)),
        (FRAGMENT, "fragment.color.secondary", Semantic(IoRole.COLOR, 1)),
        (FRAGMENT, "fragment.fogcoord", Semantic(IoRole.FOG)),
        (FRAGMENT, "fragment.texcoord[3]", Semantic(IoRole.TEXCOORD, 3)),
        (FRAGMENT, "result.color", Semantic(IoRole.RENDER_TARGET, 0)),
        (FRAGMENT, "result.color[2]", Semantic(IoRole.RENDER_TARGET, 2)),
        (FRAGMENT, "result.depth", Semantic(IoRole.DEPTH)),
    ],
)
def test_semantics(stage, text, semantic):
    assert bound(text, stage).semantic == semantic


@pytest.mark.parametrize("stage", Stage)
def test_state_is_shared_exactly_if_the_other_stage_can_bind_it(stage):
    (other,) = set(Stage) - {stage}
    elsewhere = set(spellings(binding_tree(other), 0))
    for text in spellings(binding_tree(stage), 0):
        if text.startswith("state"):
            expected = RegFile.SHARED_STATE if text in elsewhere else RegFile.STAGE_STATE
            assert bound(text, stage).file is expected, text


@pytest.mark.parametrize(
    "register",
    [
        Register(RegFile.LOCAL, "program.local[3]", 3),
        Register(RegFile.ENVIRONMENT, "program.env[255]", 255),
        Register(RegFile.SHARED_STATE, "state.fog.color"),
        Register(RegFile.STAGE_STATE, "state.depth.range"),
    ],
)
def test_parse_parameter(register):
    assert parse_parameter(register.name, FRAGMENT) == register


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a name, found the end of the text"),
        ("fragment.color", "expected a 'program' or 'state' binding, found 'fragment.color'"),
        ("program.env[0];", "expected nothing more, found ';'"),
        ("program.env[0].x", "expected the binding to end after 'program.env[0]', found 'x'"),
        ("state.point.size", "'state.point' exists in vertex programs, not in fragment programs"),
    ],
)
def test_parse_parameter_refuses(text, message):
    with pytest.raises(ShaderError) as caught:
        parse_parameter(text, FRAGMENT)
    assert caught.value.message == message


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        (VERTEX, "ADDRESS ARL EXP MOV OPTION PARAM program result state vertex"),
        (FRAGMENT, "CUBE KIL LRP MOV_SAT RECT TEMP fragment result texture"),
    ],
)
def test_reserved_words_cannot_be_declared(stage, words):
    for word in words.split():
        assert word in reserved_words(stage)
        with pytest.raises(ShaderError, match=f"'{word}' is a reserved word in {stage} programs"):
            read(Source(f"{HEADERS[stage]} TEMP {word}; END"), 0)
