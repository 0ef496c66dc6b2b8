"""Writes a kernel as an unoptimized pair of shaders, in GLSL or ARB, for the optimizer to improve.

Both work on four channels at once, and take these parameters:

    frame    from the quad's corners to the coordinates of tap (0, 0): a scale, then an offset
    texel    the width, the height and the depth of one texel, and the coordinate of the plane drawn
    the formula's parameters, four to a vector

No size is in the text, and no boundary but `mirror`. That folds a coordinate back and forth between
the centres of the first and the last texel: a triangle wave, so rounding cannot make it jump.
"""

from collections.abc import Callable
from functools import lru_cache
from math import e, log, log2
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.pipeline.backends.expressions import C_LIKE
from codemotion.pipeline.geometry import Boundary
from codemotion.pipeline.kernel import CHANNEL, Kernel, Tap
from codemotion.source.numbers import spell_float

_SHORTEST_SPAN = spell_float(2**-20)  # in place of 0, along an axis of one texel


class TapAddressing(NamedTuple):
    """What a shader must know of the arrays to look a tap up."""

    is_volume: bool
    mirrored: str  # some of the coordinates x, y and z

    @classmethod
    def of(cls, boundary: Boundary) -> "TapAddressing":
        axes = zip("xyz", reversed(boundary.modes), strict=False)
        return cls(len(boundary.modes) == 3, "".join(x for x, mode in axes if mode == "mirror"))

    def folded(self, tap: Tap) -> str:
        return "".join(x for x in self.mirrored if tap.offset["zyx".index(x)])


class ShaderSyntax(NamedTuple):
    write: Callable[
        [Kernel, TapAddressing], tuple[str, str]
    ]  # the vertex text and the fragment text
    frame: str
    texel: str
    vector: Callable[[int], str]


def sampler_name(array: int) -> str:
    return f"array{array}"


_GLSL_VERTEX = """#version 130
uniform vec4 frame;
in vec2 position;
out vec2 place;
void main() {
    gl_Position = vec4(position, 0.0, 1.0);
    place = position * frame.xy + frame.zw;
}
"""
_GLSL = C_LIKE | {
    ops.RECIPROCAL: "1.0 / {0}",
    ops.LESS: "vec4(lessThan({0}, {1}))",
    ops.AT_LEAST: "vec4(greaterThanEqual({0}, {1}))",
    ops.EQUAL: "vec4(equal({0}, {1}))",
    ops.NOT: "1.0 - {0}",
    ops.AND: "{0} * {1}",
    ops.OR: "max({0}, {1})",
    ops.SELECT: "mix({2}, {1}, bvec4({0}))",  # with booleans it selects, and so leaks no NaN
}


@lru_cache(maxsize=256)
def _write_glsl(kernel: Kernel, addressing: TapAddressing) -> tuple[str, str]:
    terms: dict[Node, str] = {}
    uniforms = {"vec4 texel": None}
    body: list[str] = []
    for node in kernel.nodes:
        if node.op is ops.CONSTANT:
            terms[node] = f"vec4({spell_float(node.data.value)})"
            continue
        if node.op is ops.UNIFORM:
            vector, lane = divmod(node.data.lane, 4)
            uniforms[f"vec4 {GLSL.vector(vector)}"] = None
            terms[node] = f"{GLSL.vector(vector)}.{'xyzw'[lane] * 4}"
            continue
        if node.op is ops.SAMPLE:
            tap, sampler = node.data, sampler_name(node.data.array)
            uniforms[f"sampler{2 + addressing.is_volume}D {sampler}"] = None
            channel = "" if tap.channel is None else f".{'xyzw'[tap.channel] * 4}"
            formula = f"texture({sampler}, {_glsl_coordinates(tap, addressing)}){channel}"
        elif node.op is CHANNEL:
            formula = "vec4(0.0, 1.0, 2.0, 3.0)"
        elif node.op is ops.EQUAL and node.args[0] is node.args[1]:
            formula = f"vec4(not(isnan({terms[node.args[0]]})))"  # compilers fold x == x
        else:
            formula = _GLSL[node.op].format(*(terms[arg] for arg in node.args))
        terms[node] = f"v{len(body)}"
        body.append(f"    vec4 {terms[node]} = {formula};")
    head = ["#version 130", *(f"uniform {each};" for each in uniforms), "in vec2 place;"]
    tail = [f"    color = {terms[kernel.outputs[0]]};", "}", ""]
    return _GLSL_VERTEX, "\n".join([*head, "out vec4 color;", "void main() {", *body, *tail])


def _glsl_coordinates(tap: Tap, addressing: TapAddressing) -> str:
    axes = "xyz"[: 2 + addressing.is_volume]
    offsets, vector = dict(zip(axes, reversed(tap.offset), strict=False)), f"vec{len(axes)}"
    if not (folded := addressing.folded(tap)):
        shift = f" + {vector}({', '.join(f'{n}.0' for n in offsets.values())}) * texel.{axes}"
        centre = "vec3(place, texel.w)" if addressing.is_volume else "place"
        return centre + shift * any(offsets.values())
    coordinates = []
    for axis, centre in zip(axes, ("place.x", "place.y", "texel.w"), strict=False):
        size, span = f"texel.{axis}", f"max(1.0 - texel.{axis}, {_SHORTEST_SPAN})"
        if axis in folded:
            phase = f"fract(({centre} + {offsets[axis] - 0.5} * {size}) * (0.5 / {span}))"
            coordinates.append(f"(1.0 - abs(2.0 * {phase} - 1.0)) * {span} + 0.5 * {size}")
        else:
            coordinates.append(f"{centre} + {offsets[axis]}.0 * {size}")
    return f"{vector}({', '.join(coordinates)})"


def _each_lane(opcode: str, *operands: str) -> str:
    return " ".join(
        f"{opcode} {', '.join(f'{name}.{lane}' for name in ('{out}', *operands))};"
        for lane in "xyzw"
    )


_ARB_VERTEX = """!!ARBvp1.0
PARAM frame = program.local[0];
MOV result.position, vertex.position;
MAD result.texcoord[0].xy, vertex.position, frame, frame.zwzw;
END
"""
# `out` is never one of the arguments, so a row may use it as a temporary.
_ARB = {
    ops.NEGATE: "MOV {out}, -{0};",
    ops.ADD: "ADD {out}, {0}, {1};",
    ops.ROUNDING_ADD: "ADD {out}, {0}, {1};",
    ops.MULTIPLY: "MUL {out}, {0}, {1};",
    ops.RECIPROCAL: _each_lane("RCP", "{0}"),
    ops.ABSOLUTE: "ABS {out}, {0};",
    ops.MINIMUM: "MIN {out}, {0}, {1};",
    ops.MAXIMUM: "MAX {out}, {0}, {1};",
    ops.FLOOR: "FLR {out}, {0};",
    ops.LESS: "SLT {out}, {0}, {1};",
    ops.AT_LEAST: "SGE {out}, {0}, {1};",
    ops.EQUAL: "SGE {out}, {0}, {1}; SGE spare, {1}, {0}; MUL {out}, {out}, spare;",
    ops.NOT: "SUB {out}, 1, {0};",
    ops.AND: "MUL {out}, {0}, {1};",
    ops.OR: "MAX {out}, {0}, {1};",
    ops.SELECT: "CMP {out}, -{0}, {1}, {2};",
    ops.ROOT: f"{_each_lane('RSQ', '{0}')} {_each_lane('RCP', '{out}')}",
    ops.EXP: f"MUL {{out}}, {{0}}, {spell_float(log2(e))}; {_each_lane('EX2', '{out}')}",
    ops.EXP2: _each_lane("EX2", "{0}"),
    ops.LOG: f"{_each_lane('LG2', '{0}')} MUL {{out}}, {{out}}, {spell_float(log(2))};",
    ops.LOG2: _each_lane("LG2", "{0}"),
    ops.POWER: _each_lane("POW", "{0}", "{1}"),
    ops.SINE: _each_lane("SIN", "{0}"),
    ops.COSINE: _each_lane("COS", "{0}"),
}


@lru_cache(maxsize=256)
def _write_arb(kernel: Kernel, addressing: TapAddressing) -> tuple[str, str]:
    terms: dict[Node, str] = {}
    temporaries: list[str] = []
    free: list[str] = []
    head, body = [f"PARAM texel = {ARB.texel};"], []
    for node in kernel.nodes:
        if node.op is ops.CONSTANT:
            terms[node] = f"k{len(head)}"
            head.append(f"PARAM {terms[node]} = {spell_float(node.data.value)};")
            continue
        if node.op is ops.UNIFORM:
            vector, lane = divmod(node.data.lane, 4)
            terms[node] = f"{ARB.vector(vector)}.{'xyzw'[lane]}"
            continue
        if not free:
            temporaries.append(f"t{len(temporaries)}")
            free.append(temporaries[-1])
        out = terms[node] = free.pop()
        if node.op is ops.SAMPLE:
            body += _arb_lookup(node.data, addressing, out)
        elif node.op is CHANNEL:
            body.append(f"MOV {out}, {{0, 1, 2, 3}};")
        else:
            body += _arb_instructions(node, terms)
        dead = (arg for arg in dict.fromkeys(node.args) if kernel.last_uses.get(arg) is node)
        free += (terms[arg] for arg in dead if not arg.is_leaf)
    head.append(f"TEMP {', '.join([*temporaries, 'spare'])};")
    tail = [f"MOV result.color, {terms[kernel.outputs[0]]};", "END", ""]
    return _ARB_VERTEX, "\n".join(["!!ARBfp1.0", *head, *body, *tail])


def _arb_lookup(tap: Tap, addressing: TapAddressing, out: str) -> list[str]:
    lines, place = [], "fragment.texcoord[0]"
    if any(tap.offset) or addressing.is_volume:
        lines.append(f"MAD {out}.xy, texel, {{{tap.column}, {tap.row}}}, {place};")
        place = out
    if addressing.is_volume:
        lines.append(f"MAD {out}.z, texel.z, {tap.plane}, texel.w;")
    for axis in addressing.folded(tap):
        at, size = f"{out}.{axis}", f"texel.{axis}"
        lines += (
            (
                f"SUB spare.x, 1, {size}; MAX spare.x, spare.x, {_SHORTEST_SPAN}; "
                "RCP spare.y, spare.x; "
                f"MAD {at}, {size}, -0.5, {at}; MUL {at}, {at}, spare.y; MUL {at}, {at}, 0.5; "
                f"FRC {at}, {at}; MAD {at}, {at}, 2, -1; ABS {at}, {at}; "
                f"MAD {at}, -{at}, spare.x, spare.x; MAD {at}, {size}, 0.5, {at};"
            )
            .replace("; ", ";\n")
            .splitlines()
        )
    lines.append(f"TEX {out}, {place}, texture[{tap.array}], {2 + addressing.is_volume}D;")
    if tap.channel is not None:
        lines.append(f"MOV {out}, {out}.{'xyzw'[tap.channel]};")
    return lines


def _arb_instructions(node: Node, terms: dict[Node, str]) -> list[str]:
    row = _ARB[node.op]
    for number, arg in enumerate(node.args):
        if arg.op is ops.UNIFORM:  # it names its lane already
            for lane in "xyzw":
                row = row.replace(f"{{{number}}}.{lane}", f"{{{number}}}")
    text = row.format(*(terms[arg] for arg in node.args), out=terms[node])
    return text.replace("; ", ";\n").splitlines()


GLSL = ShaderSyntax(_write_glsl, "frame", "texel", lambda n: f"parameters{n}")
ARB = ShaderSyntax(
    _write_arb, "vertex:program.local[0]", "program.local[0]", lambda n: f"program.local[{n + 1}]"
)
