"""The text of an added pass: both stages in one file, for any version of GLSL."""

from collections.abc import Mapping, Sequence
from textwrap import indent

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values, walk
from codemotion.ir.pass_listing import TexelPlan, is_size, size
from codemotion.languages.glsl.passes.author_names import AuthorNames
from codemotion.languages.glsl.passes.texel_code import TexelCode, TexelFile
from codemotion.languages.glsl.rewriting.expression_printer import NamedLane
from codemotion.languages.glsl.tree import Variable
from codemotion.languages.glsl.types import Base

_OWN_WORDS = """VertexCoord TexCoord MVPMatrix Texture TextureSize InputSize FragColor centre
    VERTEX FRAGMENT PARAMETER_UNIFORM"""
_TEMPLATE = """{heading}
#if defined(VERTEX)

#if __VERSION__ >= 130
#define attribute in
#define varying out
#endif

attribute vec4 VertexCoord;
attribute vec4 TexCoord;
uniform mat4 MVPMatrix;
varying vec2 centre;

void main()
{{
    gl_Position = MVPMatrix * VertexCoord;
    centre = TexCoord.xy;
}}

#elif defined(FRAGMENT)

#ifdef GL_ES
#ifdef GL_FRAGMENT_PRECISION_HIGH
precision highp float;
#else
precision mediump float;
#endif
precision mediump sampler2D;
#endif

#if __VERSION__ >= 130
#define varying in
#define texture2D texture
out vec4 FragColor;
#else
#define FragColor gl_FragColor
#endif

uniform sampler2D Texture;
{uniforms}varying vec2 centre;

{helpers}void main()
{{
{body}
}}

#endif
"""


def new_pass(
    graph: Graph,
    plan: TexelPlan,
    leaves: Mapping[Node, tuple[Variable, int]],
    names: AuthorNames,
    heading: Sequence[str],
) -> str:
    """`leaves` and `names` are those of the original, and `heading` has the first lines."""
    lanes, declarations = uniform_lanes(plan.channels, leaves)
    sizes = {"InputSize": plan.texture.picture_size, "TextureSize": plan.texture.texture_size}
    for name, of in sizes.items():
        lanes |= {node: NamedLane(name, 2, n) for n, node in enumerate(size(graph, of))}
    file, names = (
        TexelFile(graph, lanes, [*_OWN_WORDS.split(), *declarations]),
        names.translated(plan.function_of),
    )
    code = TexelCode(file)
    code.read_texels(plan.channels, names, _neighbour if plan.texture.is_nearest else _snapped)
    code.compute(plan.channels, names)
    code.lines.append(f"FragColor = {code.expression(plan.channels)};")
    body, helpers = (
        indent("\n".join(code.lines), "    "),
        "".join(f"{n}\n\n" for n in file.definitions),
    )
    declarations |= {name: f"uniform vec2 {name};" for name in sizes if name in body + helpers}
    uniforms = "".join(f"{line}\n" for line in declarations.values())
    return _TEMPLATE.format(
        heading="\n".join([*heading, ""]), uniforms=uniforms, helpers=helpers, body=body
    )


def uniform_lanes(
    values: Values, leaves: Mapping[Node, tuple[Variable, int]]
) -> tuple[dict[Node, NamedLane], dict[str, str]]:
    """How to read the uniforms that the values need, but for sizes, and each one's declaration."""
    needed = {n: leaves[n] for n in walk(values) if n.op is ops.UNIFORM and not is_size(n)}
    declarations = {v.name: f"uniform {v.type.name} {v.name};" for v, _ in needed.values()}
    return named_lanes(needed), declarations


def named_lanes(leaves: Mapping[Node, tuple[Variable, int]]) -> dict[Node, NamedLane]:
    named = {}
    for node, (variable, lane) in leaves.items():
        vectors = variable.type.vectors(variable.name)
        name, type_, at = [(*each, n) for each in vectors for n in range(each[1].size)][lane]
        named[node] = NamedLane(name, type_.size, at, type_.base is Base.FLOAT)
    return named


def _neighbour(x: int, y: int) -> str:
    offset = f" + vec2({x}.0, {y}.0) / TextureSize" if x or y else ""
    return f"texture2D(Texture, centre{offset})"


def _snapped(x: int, y: int) -> str:
    """An interpolated centre is a little off, and a linear filter would blend a neighbour in."""
    texel = f"floor(centre * TextureSize) + vec2({x + 0.5}, {y + 0.5})"
    return f"texture2D(Texture, ({texel}) / TextureSize)"
