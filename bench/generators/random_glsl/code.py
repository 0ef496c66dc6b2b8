"""Writes random, well-conditioned GLSL functions. Types are float vectors, named by their size."""

from collections import ChainMap
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple

TYPES = {1: "float", 2: "vec2", 3: "vec3", 4: "vec4"}
MACROS = {
    "TWICE": "#define TWICE(x) ((x) * 0.25 + (x))",
    "LOOSE": "#define LOOSE(a, b) a + b * 0.5",
    "HALVE": "#define HALVE(x) x * 0.5",
    "NESTED": "#define NESTED(x) LOOSE(x, 0.125) - 0.25",
    "TAP": "#define TAP(c, k) LOOKUP(image, c + texel * k)",
    "SHIFT": "#define SHIFT texel * 1.5",
}


class Rate(IntEnum):
    """How a value is meant to vary. Later assignments may spoil it, which is part of the test."""

    UNIFORM = 0
    AFFINE = 1
    ANY = 2


class Value(NamedTuple):
    size: int
    rate: Rate
    writable: bool = False


class Helper(NamedTuple):
    name: str
    returns: int
    parameters: list  # of qualifier and size


class Writer:
    """`values` maps expressions, such as `gain` or `light.tint`, to what they are."""

    def __init__(self, random, values, *, is_fragment):
        self.random, self.is_fragment = random, is_fragment
        self.scope = ChainMap(dict(values))
        self.lines, self.helpers = [], []
        self.hideable = {}  # names that a local may take, with their sizes
        self.leave = None  # makes a statement that returns from the current function
        # What the features of a project add to the choices.
        self.numbers = []  # float expressions
        self.conditions = []
        self.tests = []  # directives that open a branch of the preprocessor
        self.wrappers = []  # uses of macros, to be filled with a vector of any size
        self.bounds = []  # of loops
        self.extra_statements = []  # functions that write one
        self._names = 0

    def chance(self, probability):
        return self.random.random() < probability

    def emit(self, line):
        if self.chance(0.06):
            line += self.random.choice((" // note {}; }}", " /* void main() {} */")).format(
                len(self.lines)
            )
        self.lines.append("    " * (len(self.scope.maps) - 1) + line)

    @contextmanager
    def block(self, opening, closing="}"):
        self.emit(f"{opening} {{".lstrip())
        self.scope = self.scope.new_child()
        yield
        self.scope = self.scope.parents
        self.emit(closing)

    def fresh(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def number(self):
        if self.numbers and self.chance(0.35):
            return self.random.choice(self.numbers)
        return self.random.choice(("0.25", "0.5", "0.75", "1.0", "1.5", "2.0", "0.1", "0.3"))

    def pick(self, size, rate):
        """A name with a swizzle, of this very rate if there is one."""
        names = [name for name, value in self.scope.items() if value.rate == rate]
        names = names or [name for name, value in self.scope.items() if value.rate < rate]
        name = self.random.choice(names[-3:] if self.chance(0.5) else names)
        own = self.scope[name].size
        if own == size and self.chance(0.8):
            return name
        if own == 1:
            return name if size == 1 else f"{TYPES[size]}({name})"
        return f"{name}.{''.join(self.random.choices('xyzw'[:own], k=size))}"

    def expression(self, size, rate, depth=2):
        if depth <= 0 or self.chance(0.12):
            return self.pick(size, rate)
        if self.wrappers and self.chance(0.25):
            return self.random.choice(self.wrappers).format(self.expression(size, rate, depth - 1))
        if rate is Rate.AFFINE or self.chance(0.3):
            return self._linear(size, rate, depth - 1)
        if rate is Rate.ANY and self.is_fragment and self.chance(0.45):
            return self.lookup(size, depth)
        inner = rate if rate is Rate.UNIFORM else self.random.choice((Rate.AFFINE, Rate.ANY))
        return self._fill(self.random.choice(_CURVES), size, inner, inner, depth - 1)

    def _linear(self, size, rate, depth):
        forms = _LINEAR + _LINEAR_BY_SIZE[size]
        return self._fill(self.random.choice(forms), size, rate, Rate.UNIFORM, depth)

    def _fill(self, form, size, rate, other, depth):
        parts = {
            "a": lambda: self.expression(size, rate, depth),
            "b": lambda: self.expression(size, rate, depth - 1),
            "p": lambda: self.expression(2, rate, depth - 1),
            "u": lambda: self.expression(size, other, depth),
            "s": lambda: self.expression(1, other, depth),
            "c": lambda: self.condition(other),
            "n": self.number,
            "t": lambda: TYPES[size],
        }
        return form.format(**{key: make() for key, make in parts.items() if f"{{{key}}}" in form})

    def lookup(self, size, depth=2):
        place = self.expression(2, Rate.ANY if self.chance(0.1) else Rate.AFFINE, depth - 1)
        form = self.random.choice(("LOOKUP(image, {})", "LOOKUP(detail, {})", "TAP({}, 2.0)"))
        return form.format(place) + ("", ".g", ".ba", ".rgb", "")[size]

    def condition(self, rate):
        if self.conditions and self.chance(0.7):
            return self.random.choice(self.conditions)
        if self.chance(0.3):
            return self.random.choice(("enabled", "!enabled", "count > 1", "enabled && count < 3"))
        operator = self.random.choice(("<", ">", "<=", ">="))
        return f"{self.pick(1, rate)} {operator} {self.random.choice(('0.3', '0.5', '0.6'))}"

    def declare(self, size, rate, text, name=None):
        name = name or self.fresh("t")
        self.emit(f"{TYPES[size]} {name} = {text};")
        self.scope[name] = Value(size, rate, writable=True)
        return name

    def statements(self, count, depth=2):
        simple = [self._local] * 4 + [self._assign] * 3
        simple += self._hide, self.call, self.call, self._side_effect, self._array, self._rotation
        nested = [self._branch, self._branch, self.loop, self.loop, self._inner, self._leave]
        for _ in range(count):
            if self.tests and self.chance(0.4):
                self.directive()
            if self.extra_statements and self.chance(0.4):
                self.random.choice(self.extra_statements)()
            self.random.choice(simple + nested * (depth > 0))(depth - 1)
        if self.is_fragment and depth < 2 and "total" in self.scope:
            self.accumulate()

    def accumulate(self):
        """Keeps the latest values alive."""
        rate = list(self.scope.values())[-1].rate
        value = self.lookup(4) if self.chance(0.5) else self.expression(4, rate, 1)
        weight = self.expression(1, Rate.UNIFORM, 1) if self.chance(0.5) else self.number()
        self.emit(f"total += ({value}) * ({weight});")

    def directive(self):
        """Puts a statement, or a part of one, under the preprocessor."""
        self.random.choice((self.guarded, self.guarded, self._either, self._interrupted))()

    def guarded(self, opening=None):
        self.lines.append(opening or self.random.choice(self.tests))
        self.change()
        others = [test for test in self.tests if test.startswith("#if ")]
        if others and not opening and self.chance(0.25):
            self.lines.append(self.random.choice(others).replace("#if", "#elif"))
            self.change()
        if not opening and self.chance(0.3):
            self.lines.append("#else")
            self.change()
        self.lines.append("#endif")

    def change(self):
        """A statement that declares nothing for later ones."""
        self.scope = self.scope.new_child()
        if "total" in self.scope and (self.chance(0.3) or not self._writable()):
            self.accumulate()
        else:
            self._assign(0)
        self.scope = self.scope.parents

    def _either(self):
        name, rate = self.fresh("t"), self._rate()
        first, second = (self.expression(2, rate, 1) for _ in range(2))
        self.lines.append(self.random.choice(self.tests))
        self.declare(2, rate, first, name)
        self.lines.append("#else")
        self.declare(2, rate, second, name)
        self.lines.append("#endif")

    def _interrupted(self):
        test, operator = self.random.choice(self.tests), self.random.choice("*+-")
        start, rest = self.expression(2, Rate.AFFINE, 1), self.expression(1, Rate.UNIFORM, 1)
        self.declare(2, Rate.AFFINE, f"{start} + 0.25\n{test}\n    {operator} ({rest})\n#endif\n")

    def _rate(self):
        return self.random.choice((Rate.UNIFORM, Rate.AFFINE, Rate.AFFINE, Rate.ANY))

    def _local(self, _):
        size, rate = self.random.choice((1, 2, 2, 2, 3, 4)), self._rate()
        self.declare(size, rate, self.expression(size, rate))

    def _hide(self, _):
        name, size = self.random.choice(list(self.hideable.items()))
        if name not in self.scope.maps[0]:
            rate = self.scope[name].rate if name in self.scope else Rate.UNIFORM
            self.declare(size, rate, self.expression(size, rate, 1), name)

    def _writable(self):
        return [name for name, value in self.scope.items() if value.writable and name != "total"]

    def _assign(self, depth):
        if not (names := self._writable()):
            return self._local(depth)
        name = self.random.choice(names)
        size, rate, _ = self.scope[name]
        if size > 1 and self.chance(0.4):
            lanes = self.random.sample("xyzw"[:size], self.random.randint(1, size))
            name, size = f"{name}.{''.join(lanes)}", len(lanes)
        if self.chance(0.2):
            return self.emit(f"{name} *= {self.expression(1, Rate.UNIFORM, 1)};")
        value = self.expression(size, self._rate() if self.chance(0.2) else rate, 1)
        return self.emit(f"{name} {self.random.choice(('=', '+=', '-='))} {value};")

    def _side_effect(self, _):
        """The changed variable is new, so no other operand can depend on the order."""
        rate = self._rate()
        first, second, third = (self.expression(2, rate, 1) for _ in range(3))
        name = self.declare(2, rate, first)
        forms = (
            f"({name} += texel) * 0.5 + {second}",
            f"{name}++ * 0.5 + {second}",
            f"--{name} + {second}",
            f"({name} = {second}, {name} + {third})",
            f"({self.condition(self._rate())} ? ({name} *= 0.5) : {second})",
            f"vec2(enabled && ({name}.x += 0.25) > 0.5 ? 0.25 : 0.5) + {second}",
        )
        self.declare(2, rate, self.random.choice(forms))

    def _array(self, _):
        name, rate = self.fresh("row"), self._rate()
        self.emit(f"vec2 {name}[2];")
        for index in range(2):
            self.emit(f"{name}[{index}] = {self.expression(2, rate, 1)};")
        self.scope.update({f"{name}[{n}]": Value(2, rate, writable=True) for n in range(2)})
        if self.chance(0.3):
            self.declare(2, rate, f"{name}[enabled ? 0 : 1]")

    def _rotation(self, _):
        angle = self.declare(1, Rate.UNIFORM, self.expression(1, Rate.UNIFORM, 1))
        cosine, sine, name = f"cos({angle})", f"sin({angle})", self.fresh("turn")
        self.emit(f"mat2 {name} = mat2({cosine}, {sine}, -{sine}, {cosine});")
        self.declare(2, Rate.AFFINE, f"{name} * ({self.pick(2, Rate.AFFINE)} - 0.5) + 0.5")

    def _inner(self, depth):
        with self.block(""):
            self._hide(depth)
            self.statements(1, depth)

    def _branch(self, depth):
        with self.block(f"if ({self.condition(self._rate())})"):
            self.statements(self.random.randint(1, 2), depth)
        if self.chance(0.5):
            with self.block("else"):
                self.statements(1, depth)

    def loop(self, depth=0):
        index, last = self.fresh("i"), self.random.choice(("1", "2", "count", *self.bounds * 3))
        heads = (
            f"for (int {index} = -1; {index} <= {last}; {index}++)",
            f"for (int {index} = {last}; {index} > 0; --{index})",
            f"for (float {index} = -1.0; {index} < 1.25; {index} += 1.0)",
        )
        with self.block(self.random.choice(heads)):
            self.scope[f"float({index})"] = Value(1, Rate.UNIFORM)
            if self.chance(0.35):
                test = self.random.choice((f"float({index}) == 1.0", self.condition(self._rate())))
                self.emit(f"if ({test}) {self.random.choice(('break', 'continue'))};")
            self.declare(2, Rate.AFFINE, f"{self.pick(2, Rate.AFFINE)} + texel * float({index})")
            self.statements(self.random.randint(0, 1), min(depth, 0))

    def _leave(self, _):
        if self.is_fragment and self.chance(0.3):
            self.emit(f"if ({self.lookup(1)} < 0.2) discard;")
        else:
            self.emit(f"if ({self.condition(self._rate())}) {{ {self.leave()} }}")

    def call(self, depth=0):
        if not self.helpers:
            return self._local(depth)
        helper, rate = self.random.choice(self.helpers), self._rate()
        arguments = [
            self.declare(size, rate, self.expression(size, rate, 1))
            if "out" in qualifier
            else self.expression(size, rate, 1)
            for qualifier, size in helper.parameters
        ]
        return self.declare(helper.returns, rate, f"{helper.name}({', '.join(arguments)})")

    def helper(self):
        """Returns its prototype."""
        name, returns = self.fresh("helper"), self.random.choice((1, 2, 2, 4))
        qualifiers = self.random.choices(("", "in ", "const in ", "out ", "inout "), k=2)
        parameters = [(qualifier, self.random.choice((1, 2, 2))) for qualifier in qualifiers]
        names = [self.fresh("p") for _ in parameters]
        if parameters[0][1] == 2 and self.chance(0.3):
            names[0] = "texel"
        named = list(zip(names, parameters, strict=True))
        heads = ", ".join(f"{qualifier}{TYPES[size]} {own}" for own, (qualifier, size) in named)
        head = f"{TYPES[returns]} {name}({heads})"
        with self.block(head):
            for own, (qualifier, size) in named:
                if qualifier == "out ":
                    self.emit(f"{own} = {TYPES[size]}({self.number()});")
                self.scope[own] = Value(size, Rate.AFFINE, "const" not in qualifier)
            self.leave = lambda: f"return {self.expression(returns, self._rate())};"
            self.statements(self.random.randint(0, 2), 1)
            self.emit(self.leave())
        self.helpers.append(Helper(name, returns, parameters))
        return f"{head};"


# a and b are operands, p a vec2 like them, u and s a vector and a scalar that may be uniform,
# c a condition, n a number and t the type. A form without brackets regroups, but stays valid.
_LINEAR = (
    "{a} + {u}",
    "({a} - {b})",
    "({a} + {n})",
    "({a}) * {n}",
    "({a}) * ({s})",
    "(({a}) * ({u}) + {b})",
    "({a}) / (1.0 + abs({s}))",
    "(-({a}))",
    "mix({a}, {b}, {n})",
    "({c} ? {a} : {b})",
    "TWICE({a})",
    "(LOOSE({a}, {u}) * {n})",
    "HALVE({a} + {b})",
    "NESTED({a})",
)
_LINEAR_BY_SIZE = {
    1: ("dot({p}, texel)",),
    2: ("(warp * ({a}))", "(({a}) * warp)", "({a} + SHIFT)", "({a} + texel * vec2(-1.0, {n}))"),
    3: ("vec3({p}, {s})", "cross({a}, {u})"),
    4: ("vec4({p}, ({p}) + texel)",),
}
_CURVES = (
    "sin({a})",
    "cos(({a}) * {n})",
    "exp(-abs({a}))",
    "sqrt(1.0 + abs({a}))",
    "(1.0 / (0.5 + abs({a})))",
    "pow(0.5 + clamp({a}, 0.0, 1.0), {t}({n}))",
    "(({a}) * sin({b}))",
    "min({a}, {b})",
    "max({a}, {n})",
    "smoothstep(-1.0, 2.0, {a})",
    "{t}(length(vec3({p}, 1.0)))",
    "({c} ? {a} : {b})",
    "floor(({a}) * 2.0 + 0.37) * 0.5",
    "fract({a} + 0.37)",
    "step(0.37, {a})",
)
