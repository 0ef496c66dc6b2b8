"""Seeded random pairs in NVIDIA's languages, and in ARB with NVIDIA's options.

A pair is mostly the affine arithmetic and lookups that can move, with conditions, narrow
precisions and flow control in between. No program reads what is undefined, and every loop ends.
"""

from random import Random

VERTEX_KINDS = ("VP1.0", "VP1.1", "VP2.0", "ARB", "NV_vertex_program2", "NV_vertex_program3")
FRAGMENT_KINDS = ("FP1.0", "FP1.0", "ARB", "NV_fragment_program", "NV_fragment_program2")

_TESTS = ("LT", "GE", "GT", "LE", "NE")
_NUMBERS = (0.25, 0.5, -0.5, 0.125, 0.75, 1.5, -0.0625, 0.3)
_ARITY = {"MOV": 1, "FRC": 1, "MAD": 3, "LRP": 3, "X2D": 3}


def random_nv_pair(seed, vertex=None, fragment=None):
    """The texts of a vertex and a fragment program, of which at least one is NVIDIA's."""
    random = Random(seed)
    fragment = fragment or random.choice(FRAGMENT_KINDS)
    vertex = vertex or random.choice([k for k in VERTEX_KINDS if k != "ARB" or fragment != "ARB"])
    return _Vertex(random, vertex).text(), _Fragment(random, fragment).text()


class _Writer:
    def __init__(self, random, kind):
        self.random = random
        self.kind = kind
        self.is_native = kind[:2] in ("VP", "FP")
        self.has_conditions = kind != "ARB" and not kind.startswith("VP1") and self.chance(0.7)
        self.lines = []

    def chance(self, probability):
        return self.random.random() < probability

    def temporary(self):
        return f"R{self.random.randrange(4)}"

    def swizzle(self):
        return self.random.choice(["", "", "", ".x", ".y", ".yxzw", ".zwxy", ".xyxy"])

    def mask(self):
        return self.random.choice(["", "", "", ".xy", ".x", ".zw"])

    def test(self):
        return f"{self.random.choice(_TESTS)}.{self.random.choice('xyzw')}"

    def condition(self, probability=0.2):
        return f" ({self.test()})" if self.has_conditions and self.chance(probability) else ""

    def operands(self, count):
        """No more than one input and one parameter."""
        makers = [self.input, self.parameter, self.temporary, self.temporary]
        texts = []
        for make in self.random.sample(makers, count):
            text = make() + self.swizzle()
            text = f"|{text}|" if self.has_conditions and self.chance(0.06) else text
            texts.append("-" * self.chance(0.15) + text)
        return ", ".join(texts)

    def arithmetic(self, opcodes, suffix="", result=None):
        opcode = self.random.choice(opcodes)
        result = result or self.temporary()
        operands = self.operands(_ARITY.get(opcode, 2))
        self.lines.append(f"{opcode}{suffix} {result}{self.mask()}{self.condition()}, {operands};")

    def set_codes(self):
        self.lines.append(f"ADDC R4, {self.input()}, -{self.parameter()};")

    def program(self, stage):
        head = [f"!!{self.kind}" if self.is_native else f"!!ARB{stage}p1.0"]
        head += [f"OPTION {self.kind};"] * self.kind.startswith("NV")
        if not self.is_native:
            head.append("TEMP R0, R1, R2, R3, R4, R5;")
            head += ["SHORT TEMP H0;"] * self.kind.startswith("NV_fragment")
        return "\n".join([*head, *self.lines, "END", ""])


class _Vertex(_Writer):
    def input(self):
        number = self.random.choice((0, 8, 9))
        return f"v[{number}]" if self.is_native else f"vertex.attrib[{number}]"

    def parameter(self):
        number = self.random.randrange(4)
        return f"c[{number}]" if self.is_native else f"program.env[{number}]"

    def output(self, number):
        return f"o[TEX{number}]" if self.is_native else f"result.texcoord[{number}]"

    def statements(self, count):
        for _ in range(count):
            result = self.output(self.random.randrange(2)) if self.chance(0.4) else None
            self.arithmetic(("ADD", "MUL", "MAD", "MOV", "DP3", "MAX"), result=result)

    def text(self):
        lines, branches = self.lines, self.has_conditions and self.chance(0.7)
        if calls := branches and self.chance(0.4):
            lines.append("helper:")
            self.statements(2)
            lines += ["RET;", "main:"]
        lines.append(
            "MOV o[HPOS], v[0];" if self.is_native else "MOV result.position, vertex.attrib[0];"
        )
        lines += (f"MOV R{n}, {self.input()};" for n in range(4 - self.is_native))
        lines += (f"MOV {self.output(n)}, {self.input()};" for n in range(2))
        for block in range(self.random.randrange(1, 4)):
            if self.has_conditions:
                self.set_codes()
            skips = branches and self.chance(0.6)
            lines += [f"BRA past{block} ({self.test()});"] * skips
            self.statements(self.random.randrange(1, 4))
            lines += [f"CAL helper{self.condition(0.5)};"] * (calls and self.chance(0.7))
            lines += [f"RET{self.condition(0.5)};"] * (skips and self.chance(0.4))
            lines += [f"past{block}:"] * skips
        return self.program("v")


class _Fragment(_Writer):
    def input(self):
        number = self.random.randrange(2)
        return f"f[TEX{number}]" if self.is_native else f"fragment.texcoord[{number}]"

    def parameter(self):
        if self.chance(0.25):
            number = self.random.randrange(2)
            return f"p[{number}]" if self.is_native else f"program.local[{number}]"
        return "{" + ", ".join(map(str, self.random.choices(_NUMBERS, k=4))) + "}"

    def tap(self):
        random, coordinate = self.random, self.temporary()
        is_half = self.kind != "ARB" and self.chance(0.25)
        texel, precision = ("H0", "H") if is_half else (self.temporary(), "")
        unit = "TEX0" if self.is_native else "texture[0]"
        scale = f"{self.temporary()}, " if self.chance(0.15) else ""
        self.lines += (
            f"{'MAD' if scale else 'ADD'} {coordinate}, {self.input()}, {scale}{self.parameter()};",
            f"TEX {texel}, {coordinate}, {unit}, 2D;",
            f"MAD{precision} R5{self.condition()}, {texel}, {random.choice(_NUMBERS)}, R5;",
        )

    def statement(self, depth, in_loop=False):
        random, lines, roll = self.random, self.lines, self.random.random()
        branches = self.kind == "NV_fragment_program2" and self.has_conditions and depth < 2
        if roll < 0.3 and branches:
            self.block(depth)
        elif roll < 0.6:
            self.tap()
        elif roll < 0.7 and self.has_conditions:
            self.set_codes()
            lines += [f"BRK ({self.test()});"] * in_loop
            lines += ["KIL LT.x;"] * (not depth and self.chance(0.1))
        elif roll < 0.8 and self.kind != "ARB":
            self.arithmetic(("ADD", "MUL", "MAD", "MOV"), random.choice(("R", "H", "X", "R_SAT")))
        else:
            rare = ("FRC", "MAX", "DP3", "LRP", *("X2D", "SGT") * (self.kind != "ARB"))
            self.arithmetic(rare if self.chance(0.25) else ("ADD", "MUL", "MAD", "MOV", "SUB"))

    def block(self, depth):
        kind = self.random.choice(("IF", "IF", "REP", "LOOP"))
        if kind == "IF":
            self.set_codes()
        header = self.test() if kind == "IF" else f"{{{self.random.randrange(4)}, 0, 1}}"
        self.lines.append(f"{kind} {header};")
        for part in range(1 + (kind == "IF" and self.chance(0.5))):
            self.lines += ["ELSE;"] * part
            for _ in range(self.random.randrange(1, 4)):
                self.statement(depth + 1, kind != "IF")
        self.lines.append(f"END{kind};")

    def text(self):
        for name in ("R0", "R1", "R2", "R3", "R5")[self.is_native :]:
            self.lines.append(f"MOV {name}, {self.random.choice((self.input, self.parameter))()};")
        for _ in range(self.random.randrange(3, 9)):
            self.statement(0)
        result = self.random.choice(("o[COLR]", "o[COLH]")) if self.is_native else "result.color"
        self.lines.append(f"MAD {result}, {self.temporary()}, 0.25, R5;")
        return self.program("f")
