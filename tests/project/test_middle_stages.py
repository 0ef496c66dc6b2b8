"""A geometry or tessellation shader between the two stages would not pass new varyings on."""

import pytest

from tests.support.small_project import contents, make, optimize, run

VERTEX = """#version 330
in vec4 position;
out Corner { vec2 uv; } corner;
void main() { gl_Position = position; corner.uv = position.xy; }
"""
FRAGMENT = """#version 330
uniform sampler2D image;
uniform float age;
in Corner { vec2 uv; } corner;
out vec4 color;
void main() { color = texture(image, corner.uv) * (sin(age) * cos(age) + age); }
"""
GEOMETRY = """#version 330
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
in Corner { vec2 uv; } corners[];
out Corner { vec2 uv; } corner;
void main() {
    for (int i = 0; i < 3; i++) {
        gl_Position = gl_in[i].gl_Position;
        corner.uv = corners[i].uv;
        EmitVertex();
    }
}
"""
EVALUATION = """#version 400
layout(triangles) in;
in Corner { vec2 uv; } corners[];
out Corner { vec2 uv; } corner;
void main() { gl_Position = gl_in[0].gl_Position; corner.uv = corners[0].uv * gl_TessCoord.x; }
"""
UNRELATED = GEOMETRY.replace("Corner", "Hair")
PAIR = {"fur.vert": VERTEX, "fur.frag": FRAGMENT}


@pytest.mark.parametrize("paths", [["."], ["fur.vert", "fur.frag"]])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("fur.geom", UNRELATED),
        ("furGS.glsl", UNRELATED),
        ("explode.gs", GEOMETRY),
        ("fur.geometryshader", GEOMETRY.replace("EmitVertex()", "EmitStreamVertex(0)")),
        ("explode.gs", GEOMETRY.replace("void", "void unused(in vec3 p[3], out float q) {}\nvoid")),
        ("smooth.tese", EVALUATION),
    ],
)
def test_nothing_moves_past_it(paths, name, text):
    make(files := PAIR | {name: text})
    said = optimize(*paths, "-i", "--assume=new-vertex-program").stderr
    assert f"fur.frag: warning: only cleaned up, as it may be linked with {name}" in said
    assert contents() == files


def test_plain_varyings_have_other_names_on_its_two_sides():
    def plain(text, block, variable):
        return text.replace(block, variable).replace("corner.", "")

    geometry = GEOMETRY.replace("in Corner { vec2 uv; } corners[]", "in vec2 at[]")
    files = {
        "fur.vert": plain(VERTEX, "Corner { vec2 uv; } corner", "vec2 uv").replace("uv", "at"),
        "fur.frag": plain(FRAGMENT, "Corner { vec2 uv; } corner", "vec2 uv"),
        "explode.geom": plain(geometry, "Corner { vec2 uv; } corner", "vec2 uv, other"),
    }
    make(files)
    assert "linked with explode.geom" in optimize(".", "-i").stderr
    assert contents() == files


@pytest.mark.parametrize(
    "other",
    [
        {"hair.geom": UNRELATED},
        {"hair.geom": GEOMETRY.replace("in Corner", "in Hair")},
        {"fur.txt": "EmitVertex is not used here."},
        {
            "fur.geom": GEOMETRY,
            "codemotion.toml": 'version = 1\n[[pair]]\nvertex = "fur.vert"\nfragment = "fur.frag"',
        },
    ],
)
def test_work_moves_if_it_does_not_fit_or_the_pair_is_stated(other):
    make(PAIR | other)
    assert "warning" not in optimize(".", "-i").stderr
    assert "sin(age)" in contents()["fur.vert"]


def test_naming_one_says_what_it_is():
    make({"fur.geom": GEOMETRY})
    assert "a geometry or tessellation shader" in run("optimize", "fur.geom", status=2).stderr
