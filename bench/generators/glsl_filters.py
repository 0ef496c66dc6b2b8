"""Random image filters in GLSL ES 1.00, of the kinds that people write for phones.

Each has taps, values that are the same for a draw, and values that are affine on the screen, among
colour arithmetic that cannot move. They are for fitting costs, so they are plain on purpose.
"""

from random import Random

VERTEX = """\
#version 100
attribute vec4 position;
attribute vec2 coordinate;
uniform mat4 transform;
varying vec2 uv;

void main() {
    gl_Position = transform * position;
    uv = coordinate;
}
"""
_UNIFORM = (
    "1.0 - {u}",
    "{u} * {k} + {k}",
    "{u} * {u} * {k}",
    "exp(-{u} * {k})",
    "cos({u} * {k})",
    "mix({k}, {k}, {u}) * {u}",
    "1.0 / (1.0 + {u} * {u})",
    "clamp({u} * {u} + {u}, 0.0, 1.0)",
    "sqrt({u} * {u} + {k})",
)
_AFFINE = (
    "uv * size",
    "uv - vec2({u}, {u})",
    "(uv - 0.5) * {u}",
    "(uv * 2.0 - 1.0) * vec2({u}, {k}) + {k}",
    "vec2(uv.x * {u} + uv.y * {u}, uv.y * {u} - uv.x * {u})",
)
_WITH_UNIFORM = ("color *= {v};", "color = color * {k} + {v};", "color = pow(color, vec3({v}));")
_WITH_AFFINE = (
    "color *= 1.0 - dot({v}, {v});",
    "color *= sin({v}.y * {k}) * {k} + {k};",
    "color += smoothstep(0.1, 0.9, length({v}));",
    "color *= texture2D(image, {v} * color.rg).rgb;",
)
_FIXED = (
    "color = mix(color, vec3(dot(color, vec3(0.3, 0.6, 0.1))), {u});",
    "color = sqrt(color) * {k};",
    "color = max(color, color.gbr * {k});",
    "color = color * color * ({k} - color);",
    "color = color / (color + {k});",
)


class _Filler(dict):
    """Gives each `{k}` a new literal, and each `{u}` one of the uniforms."""

    def __init__(self, random: Random, **known: str) -> None:
        super().__init__(known)
        self._random = random

    def __missing__(self, key: str) -> str:
        random = self._random
        return f"{random.uniform(0.1, 3):.3f}" if key == "k" else f"knob{random.randrange(8)}"


def random_filter(seed: int) -> tuple[str, str]:
    random = Random(seed)

    def fill(templates: tuple[str, ...], **known: str) -> str:
        return random.choice(templates).format_map(_Filler(random, **known))

    steps = [[fill(_FIXED)] for _ in range(random.choice((0, 1, 3, 8)))]
    for kind, values, uses in (("float", _UNIFORM, _WITH_UNIFORM), ("vec2", _AFFINE, _WITH_AFFINE)):
        for _ in range(random.choice((0, 0, 1, 2, 3))):
            name = f"value{len(steps)}"
            using = [fill(uses, v=name) for _ in range(random.choice((1, 1, 2)))]
            steps.append([f"{kind} {name} = {fill(values)};", *using])
    random.shuffle(steps)
    body = [*_taps(random), *(line for step in steps for line in step)]
    lines = [
        "#version 100",
        f"precision {random.choice(('highp', 'highp', 'mediump'))} float;",
        "uniform sampler2D image;",
        "uniform vec2 size, texel;",
        f"uniform float {', '.join(f'knob{n}' for n in range(8))};",
        "varying vec2 uv;",
        "void main() {",
        *(f"    {line}" for line in (*body, "gl_FragColor = vec4(color, 1.0);")),
        "}\n",
    ]
    return VERTEX, "\n".join(lines)


def _taps(random: Random) -> list[str]:
    grid = [(x, y) for x in range(-2, 3) for y in range(-2, 3) if x or y]
    row = [(x, 0) for x in range(-6, 7) if x]
    near = sorted(random.choice((grid, row)), key=lambda at: abs(at[0]) + abs(at[1]))
    step = random.choice(("texel", "texel", "0.002", "(1.0 / size)", "texel * knob0"))
    lines = ["vec3 color = texture2D(image, uv).rgb;"]
    for x, y in near[: random.choice((0, 0, 1, 2, 4, 4, 6, 8, 12))]:
        weight = f"{random.uniform(0.05, 0.5):.3f}"
        lines.append(f"color += texture2D(image, uv + vec2({x}.0, {y}.0) * {step}).rgb * {weight};")
    return lines
