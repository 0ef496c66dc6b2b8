"""What makes a random shader depend on its host: macros, switches and rare uniform values.

A feature writes declarations, adds to the choices of the stage's `Writer`, and tells the `Host`
what it may vary.
"""

from dataclasses import dataclass, field

from bench.generators.random_glsl.code import Rate, Value
from bench.harness.hosting import Setting


@dataclass
class Host:
    """All that may vary without the optimizer's knowledge."""

    macros: dict = field(default_factory=dict)  # by name, the texts that may define it
    switches: list = field(default_factory=list)  # for each, the edits that flip it
    uniforms: list = field(default_factory=list)  # for each group, its rare values
    required: dict = field(default_factory=dict)  # macros that it always defines, as given to -D

    def setting(self, random, probability, **choices):
        """Each thing is varied with this probability."""

        def some(groups):
            return [random.choice(group) for group in groups if random.random() < probability]

        macros = [
            random.choice(texts)
            for name, texts in self.macros.items()
            if name in self.required or random.random() < probability
        ]
        uniforms = {name: x for values in some(self.uniforms) for name, x in values.items()}
        edits = tuple(some(self.switches))
        return Setting(prepends="".join(macros), edits=edits, uniforms=uniforms, **choices)


class Features:
    """For one stage. `top` opens its file, and `declarations` come before its code."""

    def __init__(self, code, dialect, host, prefix):
        self.code, self.random, self.dialect, self.host = code, code.random, dialect, host
        self.prefix = prefix  # a switch belongs to one file, so its name does too
        self.top, self.declarations = [], []

    def flag(self):
        self._host_may_define("FAST", "", "1")
        self._tests("#ifdef FAST", "#ifndef FAST", "#if defined(FAST)", "#if !defined FAST")

    def many_flags(self):
        for name in ("LEFT", "RIGHT", "ABOVE")[: self.random.randint(2, 3)]:
            self._host_may_define(name, "")
            self.code.tests.append(f"#ifdef {name}")
        self._tests("#if defined(LEFT) && !defined(RIGHT)", "#if defined LEFT || defined RIGHT")

    def flag_with_value(self):
        """Its branch compiles only with a second macro, which the file never defines."""
        self.host.macros["BARREL"] = ["#define BARREL\n#define BARREL_K 0.3\n"]

        def statement():
            name = self.code.declare(2, Rate.AFFINE, self.code.expression(2, Rate.AFFINE, 1))
            change = f"{name} += BARREL_K * sin({name});"
            if "total" in self.code.scope and self.code.chance(0.5):
                change = f"total.xy += BARREL_K * {name};"
            self.code.lines += "#ifdef BARREL", change, "#endif"

        self.code.extra_statements.append(statement)

    def bit_flags(self):
        self._default("FLAGS", self.random.choice("01"), "8", "16", "24", "29", "54")
        self._tests(
            "#if FLAGS & 8",
            "#if FLAGS & (1 << 4)",
            "#if (FLAGS >> 2) & 1",
            "#if (FLAGS & 24) == 24",
        )

    def level(self):
        self._default("LEVEL", self.random.choice("12"), "0", "3", "4", "7")
        self._tests(
            "#if LEVEL * 2 + 1 > 6",
            "#if LEVEL % 3 == 1",
            "#if LEVEL - 2",
            "#if LEVEL * LEVEL == 49",
        )
        self.code.numbers += ["(float(LEVEL) * 0.25)"] * self.code.chance(0.5)
        self.code.bounds += ["LEVEL"] * self.code.chance(0.5)

    def default_value(self):
        self._default("SCALE", "0.5", "0.3", "0.25 + 0.5", "uv.y")
        self.code.numbers.append("SCALE")

    def switch(self):
        name = self.code.fresh(self.prefix)
        line = f"#define {name}_ON"
        self.top.append(line)
        self.host.switches.append([(line, f"// {line}")])
        self._tests(f"#ifdef {name}_ON", f"#ifndef {name}_ON", f"#if defined({name}_ON)")

    def commented_switch(self):
        name = self.code.fresh(self.prefix)
        line = f"#define {name}_OFF"
        comment = self.random.choice(("// {}", "//{}", "/* {} */")).format(line)
        if self.code.chance(0.5):
            self.top.append(comment)
        else:  # as if it were the heading of something that may move
            self.declarations += comment, f"const float {name}_REACH = 0.75;"
            self.code.numbers.append(f"{name}_REACH")
        self.host.switches.append([(comment, line)])
        self._tests(f"#ifdef {name}_OFF", f"#ifndef {name}_OFF", f"#if defined({name}_OFF)")

    def spare_definition(self):
        name = f"{self.code.fresh(self.prefix)}_STEP"
        own, spare = (f"#define {name} {n}" for n in self.random.sample(("0.5", "0.75", "1.25"), 2))
        lines = self.random.choice((f"{own}\n//{spare}", f"// {spare}\n{own}"))
        if self.code.chance(0.5):
            self._branches(f"#define {name} 0.25", lines, self.declarations)
        else:
            self.declarations.append(lines)
        self.host.switches.append([(lines, spare)])
        self.code.numbers.append(name)

    def commented_undef(self):
        name = f"{self.code.fresh(self.prefix)}_SET"
        self.top.append(f"#define {name}")
        self.declarations.append(f"//#undef {name}")
        self.host.switches.append([(f"//#undef {name}", f"#undef {name}")])
        self._tests(f"#ifdef {name}", f"#ifndef {name}", f"#if defined({name})")

    def optional_value(self):
        """The host's value names a uniform, for which a rewrite may leave no other use."""
        self._host_may_define("FADE", "0.5", "texel.x")

        def statement():
            name = self.code.declare(2, Rate.AFFINE, self.code.expression(2, Rate.AFFINE, 1))
            self.code.lines += "#ifdef FADE", f"{name} *= FADE;", "#endif"

        self.code.extra_statements.append(statement)

    def valued_switch(self):
        name = f"{self.code.fresh(self.prefix)}_MODE"
        own, *others = (f"#define {name} {n}" for n in self.random.sample(range(3), 3))
        self.top.append(own)
        self.host.switches.append([(own, other) for other in others])
        self._tests(f"#if {name}", f"#if {name} == 2", f"#if {name} > 0", f"#if !{name}")
        if self.code.chance(0.3):
            # Only a test makes it a switch, and the code may end up with none of its own.
            self.top += self.code.tests[-1], f"#define {name}_IS_TESTED", "#endif"
            self.code.numbers.append(f"(float({name}) * 0.5)")

    def defining_branch(self):
        if self.dialect.is_single and not self.code.is_fragment:
            self.top.append("#undef WEIGHT")  # the top of the file may have given it another value
        self._branches("#define WEIGHT 0.25", "#define WEIGHT 0.75", self.top)
        self.code.numbers.append("WEIGHT")

    def derived_flag(self):
        self.top += self._test(), "#define DERIVED", "#endif"
        self.code.tests[:] = ["#ifdef DERIVED"]

    def alternative_macros(self):
        bodies = self.random.sample(("(p)", "((p) * 0.5)", "sin(p)", "(p) + 0.25"), 3)
        if self.code.chance(0.5):
            self._branches(*(f"#define BEND(p) {body}" for body in bodies[:2]), self.top)
            self.code.wrappers.append("BEND({})")
        else:
            self.top += "#ifndef WARP", f"#define WARP(p) {bodies[0]}", "#endif"
            self.host.macros["WARP"] = [f"#define WARP(p) {body}\n" for body in bodies[1:]]
            self.code.wrappers.append("WARP({})")

    def statement_macro(self):
        self.top += "#ifndef ADJUST", "#define ADJUST(p)", "#endif"
        self.host.macros["ADJUST"] = [
            "#define ADJUST(p) p *= 0.5;\n",
            "#define ADJUST(p) p = p.yx;\n",
        ]

        def statement():
            name = self.code.declare(2, Rate.AFFINE, self.code.expression(2, Rate.AFFINE, 1))
            self.code.lines.append(f"ADJUST({name})")

        self.code.extra_statements.append(statement)

    def alternative_functions(self):
        bodies = self.random.sample(("x", "x * 0.5 + 0.125", "sin(x)"), 2)
        self._branches(
            *(f"float ease(float x) {{ return {b}; }}" for b in bodies), self.declarations
        )
        self.code.numbers.append("ease(texel.x)")

    def macro_in_constant(self):
        self._default("SPAN", "2", "1", "5")
        self.declarations.append("const float span = float(SPAN / 2) + 0.5;")
        self.code.numbers.append("span")

    def joining_signs(self):
        self.top.append("#define FLIPPED(p) (0.5 * -p)")
        self.code.wrappers.append("FLIPPED(-({}))")

    def redefinition(self):
        self.top.append("#define STRIDE 0.5")
        self.code.numbers.append("STRIDE")
        self.code.extra_statements.append(
            lambda: self.code.lines.append(
                f"#undef STRIDE\n#define STRIDE 0.{self.random.randint(1, 9)}"
            )
        )

    def line_number(self):
        self.code.numbers.append("(float(__LINE__) * 0.02)")

    def type_macro(self):
        """A partner may declare the same uniform, with the macro or without."""
        self._default("VECTOR", "vec2", "vec3", "vec4")
        kind = self.random.choice(("VECTOR", "VECTOR", "vec2"))
        self._uniform(f"{kind} extent", {"extent.xy": 2})

    def length_macro(self):
        self._default("LENGTH", "2", "3", "5")
        length = self.random.choice(("LENGTH", "LENGTH", "LENGTH + 1", "2"))
        self._uniform(f"float weights[{length}]", {"weights[1]": 1})

    def optional_uniform(self):
        other = self.random.choice(("const float zoom = 1.5;", "#define zoom 0.75"))
        self._branches("uniform float zoom;", other, self.declarations)
        self.code.numbers.append("zoom")

    def optional_member(self):
        self.declarations += "struct Look {", self._test(), "    float spread;", "#endif"
        self.declarations.append("    vec2 shift;\n};")
        self._uniform("Look look", {"look.shift": 2})

    def integers(self):
        self.declarations.append(f"uniform {self.dialect.high}int now, start;")
        large = {"now": 600_000_040, "start": 600_000_000}, {"now": 16_777_259, "start": 16_777_216}
        self.host.uniforms.append([*large, {"now": 7, "start": 0}])
        forms = ["(now - start)", "((now - start) / 3)", "(count / 2)", "((count * 3 + 1) / 2)"]
        forms += ["((ivec2(now, start) - start).x)", "(now - now / 7 * 7)"]
        forms += ["(uint(now) * 8u - uint(start) * 8u)"] * self.dialect.is_modern
        forms += ["(now % 7)", "((now >> 1) & 15)", "(now ^ start)"] * self.dialect.is_modern
        self.code.numbers += [f"(float{form} * 0.0625)" for form in self.random.sample(forms, 2)]

    def rare_branch(self):
        self.declarations.append(f"uniform {self.dialect.high}int mode;")
        self.declarations.append(f"uniform {self.dialect.high}float height;")
        self.host.uniforms.append([{"mode": 12, "height": 1080}, {"mode": 12, "height": 256}])
        rare = ("mode == 12", "mode > 11 && mode < 13", "height >= 720.0", "height == 256.0")
        self.code.conditions += self.random.sample((*rare, "mode != 12", "mode * 2 == 24"), 2)

        def statement():
            with self.code.block(f"if ({self.random.choice(self.code.conditions)})"):
                self.code.change()

        self.code.extra_statements.append(statement)

    def capturing_names(self):
        """For a vertex shader: its own meanings for names that moved code may bring along."""
        macros = ("cos(x) cos(radians(x))", "abs(x) (x)", "tapCoord 1.0", "term 2.0", "zoom 3.0")
        self.declarations += (f"#define {macro}" for macro in self.random.sample(macros, 2))
        forms = ["#define {} 0.25", "float {}(float x) {{ return x; }}", "struct {} {{ int n; }};"]
        forms += ["uniform {0} {{ float in_{0}; }};"] * (self.dialect.version == "330")
        for name in sorted({"gain", "angle", "tint"} - set(self.code.scope)):
            self.code.hideable.pop(name, None)
            self.declarations.append(self.random.choice(forms).format(name))

    def _host_may_define(self, name, *values):
        self.host.macros[name] = [f"#define {name} {value}\n" for value in values]

    def _default(self, name, default, *values):
        self.top += f"#ifndef {name}", f"#define {name} {default}", "#endif"
        self._host_may_define(name, *values)

    def _tests(self, *directives):
        self.code.tests += self.random.sample(directives, 2)

    def _test(self):
        """One for a feature that builds on others. It is no longer offered to statements."""
        if not self.code.tests:
            getattr(self, self.random.choice(_TESTED))()
        return self.code.tests.pop()

    def _branches(self, first, second, lines):
        test = self._test()
        if self.code.chance(0.6):
            self.code.tests.clear()
        lines += test, first, "#else", second, "#endif"

    def _uniform(self, declaration, sizes):
        self.declarations.append(f"uniform {declaration};")
        for name, size in sizes.items():
            self.code.scope[name] = Value(size, Rate.UNIFORM)
            self.code.numbers.append(name if size == 1 else f"{name}.y")


_TESTED = ("flag", "bit_flags", "level", "switch", "commented_switch", "valued_switch")
_IN_ANY_STAGE = (
    *_TESTED,
    *("many_flags", "flag_with_value", "default_value", "redefinition", "line_number"),
    *("defining_branch", "derived_flag", "alternative_macros", "joining_signs"),
    *("statement_macro", "macro_in_constant", "spare_definition", "commented_undef"),
)
VERTEX_FEATURES = (*_IN_ANY_STAGE, *["capturing_names"] * 6)
FRAGMENT_FEATURES = (
    *_IN_ANY_STAGE,
    *("type_macro", "length_macro", "optional_uniform", "optional_member", "alternative_functions"),
    "optional_value",
    *("integers", "rare_branch") * 3,
)
