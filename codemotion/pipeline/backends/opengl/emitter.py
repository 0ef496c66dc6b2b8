"""Writes a kernel as an unoptimized pair of shaders, in GLSL or ARB, for the optimizer to improve.

Both work on four channels at once, and take these parameters:

    frame    from the quad's corners to the coordinates of tap (0, 0): a scale, then an offset
    texel    the width and the height of one texel
    the formula's parameters, four to a vector

No size and no boundary is in the text, so one program serves every array.
"""

from collections.abc import Callable
from functools import lru_cache
from math import e, log, log2
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node
from codemotion.pipeline.backends.expressions import C_LIKE
from codemotion.pipeline.kernel import Kernel
from codemotion.source.numbers import spell_float


class ShaderSyntax(NamedTuple):
    write: Callable[[Kernel], tuple[str, str]]  # the vertex text and the fragment text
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
def _write_glsl(kernel: Kernel) -> tuple[str, str]:
    terms: dict[Node, str] = {}
    uniforms = {"vec2 texel": None}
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
            array, row, column = node.data
            uniforms[f"sampler2D {sampler_name(array)}"] = None
            offset = f" + vec2({column}.0, {row}.0) * texel" if row or column else ""
            formula = f"texture({sampler_name(array)}, place{offset})"
        elif node.op is ops.EQUAL and node.args[0] is node.args[1]:
            formula = f"vec4(not(isnan({terms[node.args[0]]})))"  # compilers fold x == x
        else:
            formula = _GLSL[node.op].format(*(terms[arg] for arg in node.args))
        terms[node] = f"v{len(body)}"
        body.append(f"    vec4 {terms[node]} = {formula};")
    head = ["#version 130", *(f"uniform {each};" for each in uniforms), "in vec2 place;"]
    tail = [f"    color = {terms[kernel.nodes[-1]]};", "}", ""]
    return _GLSL_VERTEX, "\n".join([*head, "out vec4 color;", "void main() {", *body, *tail])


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
def _write_arb(kernel: Kernel) -> tuple[str, str]:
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
            array, row, column = node.data
            place = "fragment.texcoord[0]"
            if row or column:
                body.append(f"MAD {out}.xy, texel, {{{column}, {row}}}, {place};")
                place = out
            body.append(f"TEX {out}, {place}, texture[{array}], 2D;")
        else:
            body += _arb_instructions(node, terms)
        dead = (arg for arg in dict.fromkeys(node.args) if kernel.last_uses[arg] is node)
        free += (terms[arg] for arg in dead if not arg.is_leaf)
    head.append(f"TEMP {', '.join([*temporaries, 'spare'])};")
    tail = [f"MOV result.color, {terms[kernel.nodes[-1]]};", "END", ""]
    return _ARB_VERTEX, "\n".join(["!!ARBfp1.0", *head, *body, *tail])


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
