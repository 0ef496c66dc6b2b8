"""What each opcode computes, as a GLSL expression of its operands `a`, `b`, `c` and so on."""

import re

from codemotion.languages.assembly.program import Sampler, Test

OPERANDS = "abcde"

RELATIONS = {
    Test.EQ: "equal({}, {})",
    Test.NE: "notEqual({}, {})",
    Test.LT: "lessThan({}, {})",
    Test.LE: "lessThanEqual({}, {})",
    Test.GT: "greaterThan({}, {})",
    Test.GE: "greaterThanEqual({}, {})",
    Test.TR: "bvec4(true)",
    Test.FL: "bvec4(false)",
}


def _matrix(columns: int, rows: int) -> str:
    products = [f"dot{columns}(a, {row})" for row in OPERANDS[1 : 1 + rows]]
    return ", ".join(products + ["0.0"] * (4 - rows))


# These return one of their operands, or an exact function of them, on any hardware.
EXACT = {
    "ABS": "abs(a)",
    "ARA": "a.xyxy + a.zwzw",
    "ARL": "floor(a.x)",
    "ARL_VECTOR": "floor(a)",
    "ARR": "roundEven(a)",
    "CMP": "mix(c, b, lessThan(a, vec4(0.0)))",
    "CMP_AT_LEAST": "mix(c, b, greaterThanEqual(a, vec4(0.0)))",
    "FLR": "floor(a)",
    "FRC": "fract(a)",
    "MAX": "max(a, b)",
    "MIN": "min(a, b)",
    **dict.fromkeys(("MOV", "SWZ"), "a"),
    **dict.fromkeys(("SSG", "SGN"), "sign(a)"),
    **{f"S{test.name}": relation.format("a", "b") for test, relation in RELATIONS.items()},
}

# These pass on raw bits, which no precision and no rounding factor may touch.
PACKS = {
    "PK2H": "uintBitsToFloat(packHalf2x16(to_half(a).xy))",
    "PK2US": "pack(clamp(a, 0.0, 1.0) * vec4(65535.0, 65535.0, 0.0, 0.0), 16u)",
    "PK4B": "pack(clamp(127.0 * a + 128.0, 0.0, 255.0), 8u)",
    "PK4UB": "pack(255.0 * clamp(a, 0.0, 1.0), 8u)",
}
UNPACKS = {
    "UP2H": "unpackHalf2x16(floatBitsToUint(a.x)).xyxy",
    "UP2US": "unpack(a.x, 16u).xyxy / 65535.0",
    "UP4B": "(unpack(a.x, 8u) - 128.0) / 127.0",
    "UP4UB": "unpack(a.x, 8u) / 255.0",
}

# Each is the argument list of a `vec4`.
FORMULAS = {
    **EXACT,
    **PACKS,
    **UNPACKS,
    "ADD": "a + b",
    "COS": "cos(a.x)",
    "DDX": "dFdx(a)",
    "DDY": "dFdy(a)",
    "DIV": "times(a, vec4(1.0 / b.x))",
    "DP2": "dot2(a, b)",
    "DP2A": "dot2(a, b) + c.x",
    "DP3": "dot3(a, b)",
    "DP4": "dot4(a, b)",
    "DPH": "dot3(a, b) + b.w",
    "DST": "1.0, times(a, b).y, a.z, b.w",
    **dict.fromkeys(("EX2", "EXPP"), "exp2(a.x)"),
    "EXP": "exp2(floor(a.x)), fract(a.x), exp2(a.x), 1.0",
    "LG2": "log2(a.x)",
    **dict.fromkeys(("LG2_ABS", "LOGP"), "log2(abs(a.x))"),
    "LIT": "1.0, max(a.x, 0.0), a.x > 0.0 ? power(max(a.y, 0.0), clamp(a.w, -128.0, 128.0)) : 0, 1",
    "LOG": "logarithm(abs(a.x))",
    "LRP": "times(a, b) + times(1.0 - a, c)",
    **{f"M{n}X{rows}": _matrix(n, rows) for n, rows in ((3, 2), (3, 3), (3, 4), (4, 3), (4, 4))},
    "MAD": "times(a, b) + c",
    "MUL": "times(a, b)",
    **dict.fromkeys(("NRM", "NRM_XYZW"), "times(a, vec4(inversesqrt(dot3(a, a))))"),
    "POW": "power(a.x, b.x)",
    "POW_ABS": "power(abs(a.x), b.x)",
    "RCC": "clamped_magnitude(1.0 / a.x)",
    "RCP": "1.0 / a.x",
    "RFL": "2.0 * dot3(a, b) / dot3(a, a) * a - b",
    "RSQ": "inversesqrt(abs(a.x))",
    "RSQ_SIGNED": "a.x < 0.0 ? uintBitsToFloat(0x7FC00000u) : inversesqrt(a.x)",
    **dict.fromkeys(("SCS", "SINCOS"), "cos(a.x), sin(a.x), 0.0, 0.0"),
    "SIN": "sin(a.x)",
    "SUB": "a - b",
    "X2D": "a.xyxy + b.x * c.xzxz + b.y * c.ywyw",
    "XPD": "times(a.yzxw, b.zxyw) - times(a.zxyw, b.yzxw)",
}

_PLAIN_PRODUCTS = """\
vec4 times(vec4 a, vec4 b) { return a * b; }
float dot2(vec4 a, vec4 b) { return dot(a.xy, b.xy); }
float dot3(vec4 a, vec4 b) { return dot(a.xyz, b.xyz); }
float dot4(vec4 a, vec4 b) { return dot(a, b); }"""

_ABSORBING_PRODUCTS = """\
vec4 times(vec4 a, vec4 b) { return mix(a * b, vec4(0.0), equal(min(abs(a), abs(b)), vec4(0.0))); }
float dot2(vec4 a, vec4 b) { vec4 p = times(a, b); return p.x + p.y; }
float dot3(vec4 a, vec4 b) { vec4 p = times(a, b); return p.x + p.y + p.z; }
float dot4(vec4 a, vec4 b) { vec4 p = times(a, b); return p.x + p.y + p.z + p.w; }"""

# `to_half` does not pack and unpack, since a driver may cancel the two or round towards zero.
_FUNCTIONS = """\
vec4 binade(vec4 a) { return uintBitsToFloat(floatBitsToUint(a) & 0x7F800000u); }
vec4 to_half(vec4 a) {
    vec4 unit = max(binade(a), exp2(-14.0)) / 1024.0;
    vec4 infinite = a * uintBitsToFloat(0x7F800000u);
    return mix(roundEven(a / unit) * unit, infinite, greaterThanEqual(abs(a), vec4(65520.0))); }
vec4 fixed_range(vec4 a) { return clamp(a, -2.0, 2047.0 / 1024.0); }
vec4 to_fixed(vec4 a) { return roundEven(1024.0 * fixed_range(a)) / 1024.0; }
float power(float a, float b) { return b == 0.0 ? 1.0 : pow(a, b); }
vec4 logarithm(float a) {
    float whole = binade(vec4(a)).x;
    return vec4(roundEven(log2(whole)), a / whole, log2(a), 1.0); }
float clamped_magnitude(float a) {
    return (floatBitsToInt(a) < 0 ? -1.0 : 1.0) * clamp(abs(a), exp2(-64.0), exp2(64.0)); }
float pack(vec4 a, uint bits) {
    uvec4 fields = uvec4(roundEven(a)) << (uvec4(0u, 1u, 2u, 3u) * bits & 31u);
    return uintBitsToFloat(fields.x | fields.y | fields.z | fields.w); }
vec4 unpack(float a, uint bits) {
    uvec4 fields = uvec4(floatBitsToUint(a)) >> (uvec4(0u, 1u, 2u, 3u) * bits & 31u);
    return vec4(fields & ((1u << bits) - 1u)); }"""


def functions_for(code: str, *, zero_absorbs: bool) -> list[str]:
    """The definitions that the code calls, directly or not."""
    products = _ABSORBING_PRODUCTS if zero_absorbs else _PLAIN_PRODUCTS
    called = set(re.findall(r"(\w+)\(", code))
    needed = []
    for definition in reversed(re.split(r"\n(?! )", f"{products}\n{_FUNCTIONS}")):
        name, *calls = re.findall(r"(\w+)\(", definition)
        if name in called:
            needed.append(definition)
            called.update(calls)
    return needed[::-1]


def lookup(opcode: str, sampler: Sampler, name: str) -> str:
    """In a vertex shader GLSL reads the base level, as NV_vertex_program3 does."""
    target = sampler.target
    axes = "xyz"[: len(target.coordinates)]
    place = f"a.{'xyz' if target.is_shadow else axes}"
    if opcode == "TXP":
        place += " / a.w"
    if opcode == "TXD" and not target.is_rectangle:
        texel = f"textureGrad({name}, {place}, b.{axes}, c.{axes})"
    elif opcode in ("TXB", "TXL") and not target.is_rectangle:
        texel = f"texture{'Lod' * (opcode == 'TXL')}({name}, {place}, a.w)"
    else:
        texel = f"texture({name}, {place})"
    # A depth texture is read as luminance, unless the host says otherwise.
    return f"vec4(vec3({texel}), 1.0)" if target.is_shadow else texel
