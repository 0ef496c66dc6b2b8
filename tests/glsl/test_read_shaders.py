"""Whole shaders, ours and real ones: a compiler judges what is read, and edits judge the places."""

import random
import shutil
import subprocess
from dataclasses import fields

import pytest

from bench.corpus.listing import listed
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.reading import looks_like_glsl, read, stages_in
from codemotion.languages.glsl.reading.text_for_driver import driver_text
from codemotion.source import Edit, ShaderError, Source, Span, Stage, apply_edits

MACROS = """
#define HALF 0.5
#define LOOKUP texture2D
#define SIZE vec4(size, 1.0 / size)
#define SUM(a, b) a + b
#define TWICE(a) ((a) + a)
#define TAP(x, y) LOOKUP(image, uv + vec2(x, y) * \\
    SIZE.zw)
#define ROW(y) (TAP(-1.0, y) + TAP(TWICE(HALF), y + 1.0))
#define ALIAS TWICE
#define APPLY(f, x) f(x)
#define NAMED(n) weight##n
#define LANE(c) (uv.c + c)
#define SET(v, e) v = e;
#define STRADDLE 1.0 + TWICE
#define OPEN (uv.x
uniform sampler2D image;
uniform vec2 size;
uniform float weight1, x;
varying vec2 uv;
float scale(float v) { return v * HALF; }
void main() {
    vec4 color = ROW(0.0) * SUM(uv.x * 2.0, uv.y) * 3.0 + ROW(SUM(x, 1.0));
    float a = ALIAS(uv.x * uv.y) + APPLY(TWICE, x - 1.0) + APPLY(scale, x) + NAMED(1) + LANE(x);
    SET(a, TWICE(TWICE(a * x)) + STRADDLE(x) * 2.0 + 1.0)
    a += OPEN + 1.0);
    gl_FragColor = color * a;
}
"""

FEATURES_330 = """#version 330
struct Light { vec3 color; float range[2]; };
layout(std140) uniform Frame { mat4 view; Light lights[2]; };
uniform Extra { vec2 shift; } extra;
uniform isampler2DArray layers;
uniform sampler2DShadow depth;
in Data { flat int index; vec2 uv; } data;
layout(location = 1) out vec4 color;
const int TAPS = int(ceil(2.5)) * 2 + 1;
const float weights[] = float[](1, 2., .3e1f);
float total(const in float[3] values, inout int count, out vec2 last);
void main(void) {
    float table[TAPS], whole;
    int count = table.length() % 4 << 1;
    uint bits = 0xFFu & uint(010);
    vec2 last;
    switch (data.index) { case TAPS - 1: count++; break; default: --count; }
    do { count ^= 1; } while (false);
    while (bool more = count < 3) { count += 1; if (more) continue; else break; }
    for (;;) break;
    mat2x3 m = outerProduct(vec3(1), last) * mat2(view);
    color = vec4(m * extra.shift, modf(total(weights, count, last), whole)) + bits;
    color += texelFetch(layers, ivec3(0), 0) * textureLod(depth, vec3(data.uv, 1), 0);
    color.a = count > 0 ? 1 : Light(vec3(0), float[2](0, 1)).range[1], lights[0].color.r;
}
float total(const in float[3] values, inout int count, out vec2 last) { return values[count]; }
"""

FEATURES_110 = """
varying vec4 taps[];
void main() {
    gl_Position = ftransform();
    gl_TexCoord[1] = gl_TextureMatrix[0] * gl_MultiTexCoord0;
    float lit[gl_MaxLights];
    lit[0] = dot(gl_NormalMatrix * gl_Normal, gl_LightSource[0].position.xyz);
    taps[2] = gl_FrontColor = gl_FrontMaterial.diffuse * lit[0];
}
"""

SAMPLES = {"macros": MACROS, "3.30": FEATURES_330, "1.10": FEATURES_110}

needs_compiler = pytest.mark.skipif(
    not shutil.which("glslangValidator"), reason="install glslangValidator to judge the reader"
)


def real_sources():
    for row in listed("glsl"):
        path = row["folder"] / row["path"]
        yield Source.from_bytes(path.read_bytes(), str(path)), row["stage"]


def compiles(text, stage):
    command = ["glslangValidator", "--stdin", "-S", stage[:4]]
    return subprocess.run(command, input=text.encode(), capture_output=True).returncode == 0


def shape(value, marked=None):
    """A tree as plain data. Nodes whose place is `marked` are shown as they are after `mark`."""
    if isinstance(value, tuple):
        return tuple(shape(each, marked) for each in value)
    if isinstance(value, tree.Variable):
        return value.name
    if not isinstance(value, tree.Node):
        return value
    if isinstance(value, tree.Binary) and getattr(value.left, "value", None) == 12345:
        return "marked", shape(value.right)
    skipped = ("span", "place", "name_place", "is_open", "function")
    found = [shape(getattr(value, f.name), marked) for f in fields(value) if f.name not in skipped]
    plain = (type(value), *found)
    is_marked = marked and isinstance(value, tree.Expression) and value.place == marked
    return ("marked", plain) if is_marked else plain


def written_out(text, place, template):
    """The text with the place's expansions written out, and its span put into the template."""

    def render(span, depth, given):
        def plain(part):
            edits = [
                Edit(Span(at.start - part.start, at.end - part.start), new)
                for at, new in given
                if part.start <= at.start and at.end <= part.end
            ]
            return apply_edits(text[part.start : part.end], edits)

        if depth == len(place.expansions):
            inner, new = place.span, template.format(plain(place.span))
        else:
            use = place.expansions[depth]
            mentions = [(at, f" {plain(use.arguments[n])} ") for at, n in use.parameters]
            inner, new = use.invocation, f" {render(use.body, depth + 1, mentions)} "
        return plain(Span(span.start, inner.start)) + new + plain(Span(inner.end, span.end))

    return render(Span(0, len(text)), 0, [])


def check_places(source, stage, most=None):
    """An edit at a place changes the nodes that have it, and no others. Returns the count."""
    configuration, unit = next(iter(read(source, stage).units.items()))
    nodes = [node for function in unit.functions for node in tree.descendants(function)]
    fixed = set()  # what a comma cannot stand in: things that are written, and constants
    for node in nodes:
        if isinstance(node, tree.Assignment | tree.Increment):
            fixed.update(tree.descendants(node.target))
        elif isinstance(node, tree.Call | tree.Builtin):
            fixed.update(each for each in node.arguments if isinstance(each, tree.Name))
        elif isinstance(node, tree.Index) or (
            isinstance(node, tree.Declarator) and "const" in node.variable.qualifiers
        ):
            fixed.update(tree.descendants(node))
    fixed_places = {node.place for node in fixed}
    places = list({n.place: 0 for n in nodes if n.place and isinstance(n, tree.Expression)})
    if most:
        random.Random(0).shuffle(places)
        places.sort(key=lambda place: not place.expansions)
        places = places[: most // 2] + places[most // 2 :][-most // 2 :]
    for place in places:
        marked = None if place in fixed_places else place
        text = written_out(source.text, place, "(12345, ({}))" if marked else "({})")
        edited = read(Source(text), stage).units[configuration]
        assert shape(edited.functions) == shape(unit.functions, marked), source[place.span]
    return len(places)


@pytest.mark.parametrize("name", SAMPLES)
def test_an_edit_at_a_place_changes_just_its_nodes(name):
    source = Source(SAMPLES[name])
    assert check_places(source, *stages_in(source)) > 20


@needs_compiler
@pytest.mark.parametrize("name", ["3.30", "1.10"])
def test_a_compiler_takes_what_we_read(name):
    source = Source(SAMPLES[name])
    program = read(source, *stages_in(source))
    assert all(compiles(driver_text(program, each), program.stage) for each in program.units)


def test_damaged_shaders_raise_only_shader_errors():
    rng, refused = random.Random(1), 0
    words = " ".join(SAMPLES.values()).replace("\n", " \n ").split(" ")
    for _ in range(300):
        parts = rng.choice(list(SAMPLES.values())).replace("\n", " \n ").split(" ")
        at = rng.randrange(len(parts))
        parts[at : at + rng.randrange(3)] = rng.choices(words, k=rng.randrange(3))
        try:
            read(Source(" ".join(parts)), rng.choice(list(Stage)))
        except ShaderError:
            refused += 1
    assert 100 < refused < 300


def test_real_shaders_are_recognized():
    for source, stage in real_sources():
        assert looks_like_glsl(source), source.name
        assert stages_in(source) == (tuple(Stage) if stage == "both" else (stage,)), source.name


@needs_compiler
def test_real_shaders_compile_as_read_and_have_sound_places():
    sources = [source for source, _ in real_sources()]
    for source in random.Random(0).sample(sources, 12):
        for stage in stages_in(source):
            program = read(source, stage)
            assert any(compiles(driver_text(program, each), stage) for each in program.units)
            assert check_places(source, stage, most=4)
