"""The GLSL interpreter computes what the driver does, pixel by pixel."""

import numpy as np
import pytest

from codemotion.languages.glsl.interpreter.builtin_functions import FORMULAS
from codemotion.languages.glsl.reading import read
from codemotion.languages.glsl.running import Interpreter
from codemotion.source import Source, Stage
from codemotion.verify import Addressing, Arithmetic, Invocation

SIZE = 8
TEXELS = 16
CORNERS = "in vec2 p; void main() { gl_Position = vec4(p, 0.0, 1.0); }"
# a is in 0..1, b has both signs, c is above 1; n and m are the pixel's column and row.
SHADER = """#version {version}
precision highp float; precision highp int;
uniform highp sampler2D picture; uniform highp sampler3D volume;
uniform highp sampler2DArray layers; uniform highp sampler2DShadow depths;
out vec4 o;
{helpers}
void main() {{
    int n = int(gl_FragCoord.x), m = int(gl_FragCoord.y);
    vec4 a = gl_FragCoord.xyxy * vec4(0.11, 0.093, -0.071, -0.1013) + vec4(0.03, 0.1, 0.9, 0.87);
    vec4 b = a.yzwx * 7.13 - 3.41, c = a.wxzy * 2.9 + 1.07;
    o = vec4(0.0);
    {body}
}}
"""
MATRIX = "(mat4(a, b, c, a * b) + mat4(9.0))"
EXPRESSIONS = [
    *(f"{name}(b)" for name in ("radians", "degrees", "sin", "cos", "atan", "exp", "exp2", "abs")),
    *(f"{name}(b)" for name in ("sinh", "cosh", "tanh", "asinh", "sign", "floor", "ceil", "trunc")),
    *(f"{name}(b)" for name in ("round", "roundEven", "fract", "length", "normalize")),
    *(f"{name}(a)" for name in ("tan", "asin", "acos", "atanh")),
    *(f"{name}(c)" for name in ("acosh", "log", "log2", "sqrt", "inversesqrt")),
    *(f"{name}(c, b)" for name in ("pow", "mod", "min", "max", "step", "distance", "dot")),
    *(f"{name}(b, c.x)" for name in ("mod", "min", "max")),
    *(f"{name}(ivec4(b), ivec4(c))" for name in ("lessThan", "lessThanEqual", "equal", "min")),
    *(f"{name}(floor(b), floor(c))" for name in ("greaterThan", "greaterThanEqual", "notEqual")),
    *(f"{name}(lessThan(b.xy, a.xy))" for name in ("any", "all")),
    *("not(bvec4(ivec4(b)))", "isnan(b)", "isinf(b)", "atan(b, b.yzwx)", "reflect(a, b)"),
    *("clamp(b, a, c)", "clamp(ivec4(b), -1, 1)", "mix(b, c, a)", "mix(b, c, a.x)"),
    *("mix(b, c, lessThan(b, a))", "step(0.5, a)", "smoothstep(a, c, b)", "modf(b, c) + 10.0 * c"),
    *("cross(a.xyz, b.xyz), 1", "faceforward(a, b, c)", "refract(normalize(b), normalize(a), c.x)"),
    *("abs(ivec4(b))", "sign(ivec4(b))", "step(floor(b), floor(c))", "roundEven(float(n) / 2.0)"),
    *("floatBitsToInt(floor(b) + 0.5) >> 20", "floatBitsToUint(floor(b) + 0.5) >> 20"),
    *("intBitsToFloat(-1082130432 + (n << 20))", "uintBitsToFloat(0x3f800000u + uint(n << 20))"),
    *(f"{MATRIX} * a", f"a * {MATRIX}", f"({MATRIX} * mat4(c, a, b, c))[2]", f"(-{MATRIX})[1]"),
    *(f"transpose({MATRIX})[1]", f"inverse({MATRIX})[m / 2] * 9.0", f"determinant({MATRIX})"),
    *(f"inverse(mat2({MATRIX}))", f"determinant(mat3({MATRIX}))", "mat4(mat2(b))[n / 2]"),
    *("matrixCompMult(mat2(a), mat2(b))", "outerProduct(a, b.xy)[1]", "mat2(a) / mat2(c) - 2.0"),
    *("mat2x4(a, b) * c.xy", "c * mat2x4(a, b), 0, 0", "mat3x2(a, b.xy) * mat2x3(b, c.xy)"),
    *("2.0 * mat2(b.x)", "a.x, b.zy, c", "n, true, 3u, b.x > 0.0", "ivec4(b)", "uvec4(c)"),
    *("n / (m + 1), n % (m + 1), n * m - 7, -n", "n & m, n | m, n ^ m, ~n", "(n - 4) >> 1"),
    *("(uint(n) - 4u) >> 28", "(n * 1103515245 * 1103515245 + 2147483647) >> 20", "n << m"),
    *("(uint(n) * 4294967291u * 2654435761u) % 1000u", "int(uint(n - 4))", "~uint(n) >> 30"),
    *("n < m, n <= m, n > m, n >= m", "n == m, n != m, n > 2 ^^ m > 2, !(n > 2)"),
    *("ivec2(n, 1) == ivec2(m, 1), mat2(n) != mat2(m), 0, 0", "b[n / 2]", "(n++, n * m)"),
]
PACKING = [
    *(f"pack{kind}2x16(floor(b.xy * 2.0) / 5.0) % 1000u" for kind in ("Snorm", "Unorm")),
    "packHalf2x16(floor(b.xy) + 0.25) % 1000u",
    *(f"unpack{kind}2x16(uint(n) * 0x21002100u), 0, 0" for kind in ("Snorm", "Unorm", "Half")),
]
EXTENDED = [
    *(f"pack{kind}4x8(floor(b) / 7.0) % 1000u" for kind in ("Snorm", "Unorm")),
    *(f"unpack{kind}4x8(uint(n) * 0x21132507u)" for kind in ("Snorm", "Unorm")),
    "fma(a, b, c)",
]
LOOKUPS = [
    *("texture(picture, a.xy)", "texture(picture, a.xy, 1.0)", "textureLod(picture, a.zw, 0.0)"),
    *("textureProj(picture, vec3(a.xy, c.x))", "textureProj(picture, vec4(a.xyz, c.x))"),
    *("textureOffset(picture, a.xy, ivec2(2, -1))", "textureGrad(picture, a.xy, b.xy, b.zw)"),
    "textureProjLodOffset(picture, vec3(a.xy, c.x), 0.0, ivec2(1, 3))",
    "textureProjGradOffset(picture, vec3(a.xy, c.x), b.xy, b.zw, ivec2(1, 3))",
    *("texelFetch(picture, ivec2(n, m), 0)", "textureSize(picture, 0), 0, 0"),
    *("texelFetchOffset(picture, ivec2(n, m), 0, ivec2(3, 1))", "textureSize(layers, 0), 0"),
    *("texture(volume, a.xyz)", "textureProj(volume, vec4(a.xyz, c.x))"),
    *("texture(layers, vec3(a.xy, c.x))", "texelFetch(layers, ivec3(n, m, n), 0)"),
    *("texture(depths, a.xyz)", "textureProj(depths, vec4(a.xyz, c.x * 0.5))"),
]
PROGRAMS = {
    "branches": "if (n < 2) o = a; else if (m < 3) { o.xy = b.zw; if (n == m + 2) o.z = 1.0; }"
    " else o.wzy = c.xyz; o += n > m ? a : n == m ? b : c;",
    "for": "for (int i = 0; i < n; i++) { if (i == m) continue; if (i > 5) break; o += a; }",
    "while": "while (n > m) { o += b; n -= 2; } while (bool more = m-- > 4) o.x += 1.0;",
    "do": "do { if (++m == 3) continue; o += a; } while (m < n);",
    "nested loops": "for (int i = 0; i < 4; i++) { for (int j = i;; j++) { if (j >= m) break;"
    " if (j == n) return; o += a; } if (i == n) continue; o *= 1.5; } o.x = -1.0;",
    "switch": "for (int i = 0; i < 3; i++) { switch (n - i) { case 0: o += a; case 1: o += b;"
    " break; default: o -= c; case 4: if (m > 4) continue; if (m == 2) break; o *= 2.0; break;"
    " case -1: if (m == 1) return; } o.y += 1.0; }",
    "short circuits": "int k = 0; bool p = n > 2 && ++k > 0 && m++ > 3 || (k += 10) > 10;"
    " o.xyz = vec3(p, k, m); o.w = float(n > 4 ? k++ : --k); o.y += float(k);",
    "discard": "if (n == m) discard; for (int i = 0; i < n; i++) if (i * m == 6) discard; o = a;",
    "arrays": "float t[4] = float[4](a.x, a.y, b.z, b.w); t[n / 2] += 5.0; float u[4] = t;"
    " if (m > 3) u[m - 4] = 0.0; o = vec4(t[m / 2], u[1], u.length(), t == u);",
    "parts": "mat3 k = mat3(c.x); k[n % 3][m % 3] = 7.0; k[1].zx += a.xy; k *= k; k[0]++;"
    " o.xyz = k * b.xyz; o.zyx.yx = o.xy; o[n / 2] -= 1.0; o.xyz *= k; o.w = o.x = o.y;",
    "index once": "float t[3] = float[3](1.0, 2.0, 3.0); int i = n % 2; t[i++] *= 5.0;"
    " o = vec4(t[0], t[1], t[2], i);",
    "shadowing": "float x = a.x; { float x = x + 1.0; o.x = x; } o.y = x;",
    "structs": "struct P { vec2 v; int k[2]; }; P f(P p) { p.k[1] += 3; return p; } @"
    " P s[2] = P[2](P(a.xy, int[2](n, m)), P(b.xy, int[2](1, 2))); s[n % 2].k[m % 2] = 9;"
    " P t = f(s[m % 2]); o = vec4(t.v.y, t.k[1], s[0].k[1], s[0] == s[n % 2]);",
    "returns": "float f(int n, int m) { for (int i = 0; i < 5; i++) { if (i == n) return 0.5;"
    " if (i == m) break; } if (m > 5) return 2.0; else return float(m); } @"
    " o.x = f(n, m); if (n > 1) o.y = f(m, int(f(n, 7))); if (m == 3) return; o.z = 1.0;",
    "copy in and out": "float g = 1.0; void f(inout float x, out float y, float z) { x += 1.0;"
    " y = g; z = 0.0; if (x > 2.5) return; y += 10.0; } @"
    " if (n > 1) f(g, o[m / 2], a.x); f(c.y, c.z, c.w); o += c + g + a;",
}


class Ramps:
    """Textures whose texels hold their own coordinates. Every depth is a half."""

    def sample(self, lookup, _arithmetic):
        assert lookup.addressing is Addressing.NORMALIZED
        if lookup.reference is not None:
            return (lookup.reference <= 0.5).astype(np.float32).repeat(4, axis=0)
        texel = np.zeros((4, *lookup.coordinates.shape[1:]), np.float32)
        texel[: len(lookup.coordinates)] = lookup.coordinates
        if lookup.texture == "layers":
            texel[2] = (texel[2] + 0.5) / TEXELS
        return np.clip(texel, 0.5 / TEXELS, 1 - 0.5 / TEXELS)


def interpreted(text):
    unit = next(iter(read(Source(text), Stage.FRAGMENT).units.values()))
    y, x = np.mgrid[:SIZE, :SIZE].reshape(2, 1, 1, -1).astype(np.float32) + 0.5
    inputs = {"gl_FragCoord": np.stack([x, y, x, y])}
    sizes = np.full((4, 1, 1, 1), TEXELS, np.float32)
    outputs = Interpreter(unit).run(Invocation(inputs, lambda _: sizes, Ramps(), Arithmetic(), 0))
    color = np.where(outputs.get("discard", [0])[0] == 1, -1, outputs["o"])
    return np.broadcast_to(color[:, 0, 0].T, (SIZE * SIZE, 4))


def textures(context):
    z, y, x = (np.mgrid[:TEXELS, :TEXELS, :TEXELS] + 0.5) / TEXELS
    ramp = np.stack([x, y, z, np.full_like(x, 0.5 / TEXELS)], axis=-1).astype("f4")
    yield "picture", context.texture((TEXELS,) * 2, 4, ramp[0].tobytes(), dtype="f4")
    yield "volume", context.texture3d((TEXELS,) * 3, 4, ramp.tobytes(), dtype="f4")
    yield "layers", context.texture_array((TEXELS,) * 3, 4, ramp.tobytes(), dtype="f4")
    yield "depths", context.depth_texture((1, 1), np.float32(0.5).tobytes())


def drawn(driver, text):
    with driver.job() as (opened, cleanup):
        context = opened.moderngl

        def owned(thing):
            cleanup.callback(thing.release)
            return thing

        vertex = f"{text.splitlines()[0]}\n{CORNERS}"
        program = owned(context.program(vertex_shader=vertex, fragment_shader=text))
        for unit, (name, texture) in enumerate(textures(context)):
            owned(texture).repeat_x = texture.repeat_y = False
            if name == "volume":
                texture.repeat_z = False
            if program.get(name, None):
                texture.use(unit)
                program[name] = unit
        corners = owned(context.buffer(np.array([-1, -1, 3, -1, -1, 3], "f4").tobytes()))
        target = owned(context.framebuffer(owned(context.renderbuffer((SIZE, SIZE), dtype="f4"))))
        cleanup.callback(opened.idle_framebuffer.use)
        target.use()
        target.clear(-1, -1, -1, -1)
        owned(context.vertex_array(program, corners, "p")).render()
        return np.frombuffer(target.read(components=4, dtype="f4"), "f4").reshape(-1, 4)


def check(driver, program, version="330"):
    helpers, _, body = program.rpartition("@")
    text = SHADER.format(version=version, helpers=helpers, body=body)
    np.testing.assert_allclose(interpreted(text), drawn(driver, text), rtol=5e-4, atol=5e-4)


@pytest.mark.parametrize("expression", EXPRESSIONS + LOOKUPS)
def test_expression(driver, expression):
    check(driver, f"o = vec4({expression});")


@pytest.mark.parametrize("expression", PACKING)
def test_packing(driver, expression):
    check(driver, f"o = vec4({expression});", "300 es")


@pytest.mark.parametrize("expression", EXTENDED)
def test_functions_of_extensions(driver, expression):
    extensions = ("GL_ARB_shading_language_packing", "GL_ARB_gpu_shader5")
    if not driver.extensions.issuperset(extensions):
        pytest.skip(f"the driver lacks one of {extensions}")
    header = "".join(f"\n#extension {name} : enable" for name in extensions)
    check(driver, f"o = vec4({expression});", f"330{header}")


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(driver, name):
    check(driver, PROGRAMS[name])


def test_an_out_argument_is_converted(driver):
    check(driver, "void f(out int k, int n) { k = n + 1; } @ f(o.y, n);")


def test_every_function_with_one_right_answer_is_tried():
    untried = {
        name for name in FORMULAS if f"{name}(" not in " ".join(EXPRESSIONS + PACKING + EXTENDED)
    }
    assert untried == {"dFdx", "dFdy", "fwidth", "noise1", "noise2", "noise3", "noise4"}
