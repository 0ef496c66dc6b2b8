"""Seeded random Direct3D 9 pairs that obey the reference's rules, with plenty to move."""

from random import Random

from codemotion.languages.d3d9.bytecode import assemble
from codemotion.languages.d3d9.parsing import parse
from codemotion.languages.d3d9.recognition import find_header
from codemotion.source import Source

VERSIONS = (("1_1", "2_0"), ("2_0", "2_0"), ("2_x", "2_x"), ("3_0", "3_0"))
_PS_2_SWIZZLES = ("", "", "", ".x", ".y", ".z", ".w", ".yzxw", ".zxyw", ".wzyx")
_AFFINE = ("add", "add", "sub", "mul", "mad", "mad", "mov", "dp3", "dp4", "dp2add", "lrp")
_OTHERS = ("mul", "min", "max", "abs", "cmp", "frc", "exp", "nrm", "crs", "m3x2")
_ARITY = {"mad": 3, "lrp": 3, "cmp": 3, "dp2add": 3} | dict.fromkeys(
    ("mov", "abs", "frc", "exp", "nrm"), 1
)
_NUMBERS = (0, 1, 2, 0.5, -0.25, 0.125, 0.3, -0.7, 1.5)
_TEMPORARIES = 6


def random_pair(seed):
    """A vertex shader's text and a pixel shader's."""
    random = Random(seed)
    vertex, pixel = VERSIONS[seed % len(VERSIONS)]
    sets = sorted(random.sample(range(5), random.randint(1, 3)))
    return _vertex(random, vertex, sets), _Pixel(random, pixel, sets).text()


def as_bytecode(text):
    source = Source(text)
    return assemble(parse(source, find_header(source, 0)), {})


def _definition(random, number):
    return f"def c{number}, " + ", ".join(map(str, random.choices(_NUMBERS, k=4)))


def _vertex(random, version, sets):
    is_linked = version == "3_0"
    outputs = [f"o{at + 2}" if is_linked else f"oT{n}" for at, n in enumerate(sets)]
    position, color = ("o0", "o1") if is_linked else ("oPos", "oD0")
    lines = [f"vs_{version}", _definition(random, 8), "dcl_position v0", "dcl_color v1"]
    lines += ["dcl_texcoord0 v2", "dcl_texcoord1 v3"]
    if is_linked:
        lines += ["dcl_position o0", "dcl_color o1"]
        lines += (f"dcl_texcoord{n} {name}" for n, name in zip(sets, outputs, strict=True))
    lines += [f"mov {position}, v0", f"mov {color}, v1", "mad r0, v2, c4, c4.wzyx"]
    flow = random.choice(("", "", "if", "rep", "call")) if version != "1_1" else ""
    if flow == "if":
        lines += ["if b0", "add r0, r0, c5", "else", "mul r0.xy, r0, c8", "endif"]
    elif flow == "rep":
        lines[1:1] = ["defi i0, 2, 0, 0, 0"]
        lines += ["rep i0", "mad r0, r0, c8.x, v3", "endrep"]
    elif flow == "call":
        lines.append("call l0")
    for output in outputs:
        forms = ("mov {}, v2", "mov {}, v3.yxwz", "mov {}, r0", "add {}, r0, c8", "m4x4 {}, v3, c0")
        lines.append(random.choice((*forms, "mov {}, c6", "mul {}, v3, r0")).format(output))
        lines += ["add r0, r0, v3"] * (random.random() < 0.3)
    lines += ["ret", "label l0", "add r0, r0, c5", "ret"] * (flow == "call")
    return "\n".join([*lines, ""])


class _Pixel:
    def __init__(self, random, version, sets):
        self._random = random
        self._version = version
        self._is_linked = version == "3_0"
        self._sets = sets
        self._inputs = [f"v{at + 1}" if self._is_linked else f"t{n}" for at, n in enumerate(sets)]
        self._written = []  # the temporaries that are written whole
        self._lines = []

    def text(self):
        random, lines = self._random, self._lines
        lines += [f"ps_{self._version}", *(_definition(random, n) for n in (4, 5, 6))]
        for number, name in zip(self._sets, self._inputs, strict=True):
            lines.append(f"dcl_texcoord{number} {name}" if self._is_linked else f"dcl {name}")
        lines += ["dcl_color v0" if self._is_linked else "dcl v0", "dcl_2d s0", "mov r7, v0"]
        for _ in range(random.randint(2, 5)):
            for _ in range(random.randint(1, 3)):
                result = self._arithmetic()
            is_guarded = self._is_linked and random.random() < 0.2
            if random.random() < 0.6:
                lines.append(f"texld r6, {result}, s0")
                result = "r6"
            lines += [random.choice(("if b0", "if_lt r7.x, c5.y"))] * is_guarded
            lines.append(f"mad r7, {result}, c{random.choice((0, 4))}.{random.choice('xyzw')}, r7")
            lines += ["endif"] * is_guarded
        return "\n".join([*lines, "mov oC0, r7", ""])

    def _arithmetic(self):
        random = self._random
        name = random.choice(_AFFINE if random.random() < 0.75 else _OTHERS)
        varying = random.choice([random.choice(self._inputs), *self._written[-2:]])
        constant = f"c{random.choice((1, 4, 5, 6, 4, 5, 6))}"
        second = constant if random.random() < 0.8 else random.choice([varying, *self._written])
        registers = [varying, second, random.choice([constant, *self._written])]
        registers = registers[: _ARITY.get(name, 2)]
        if name == "m3x2":
            registers[1] = "c4"
        free = [
            f"r{n}" for n in range(_TEMPORARIES) if name in _AFFINE[:8] or f"r{n}" not in registers
        ]
        result = random.choice(free)
        mask = {"m3x2": ".xy", "crs": ".xyz", "nrm": ".xyz"}.get(name, "")
        if result in self._written:
            mask = mask or random.choice(("", "", ".xy", ".x", ".zw", ".w"))
        elif mask:
            self._lines.append(f"mov {result}, c5")
        scalar = {"exp": 0, "dp2add": 2}.get(name)
        sources = [
            register if name in ("m3x2", "crs") else self._source(register, at == scalar)
            for at, register in enumerate(registers)
        ]
        modifier = random.choice(("",) * 12 + ("_sat", "_pp")) if name != "frc" else ""
        self._lines.append(f"{name}{modifier} {result}{mask}, {', '.join(sources)}")
        self._written = [*(each for each in self._written if each != result), result]
        return result

    def _source(self, register, is_scalar):
        random = self._random
        swizzle = random.choice(_PS_2_SWIZZLES)
        if is_scalar:
            swizzle = "." + random.choice("xyzw")
        elif self._version != "2_0" and random.random() < 0.3:
            swizzle = "." + "".join(random.choices("xyzw", k=random.randint(2, 4)))
        is_absolute = self._is_linked and register[0] != "c" and random.random() < 0.1
        return "-" * (random.random() < 0.2) + register + "_abs" * is_absolute + swizzle
