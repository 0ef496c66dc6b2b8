"""Puts random stages together into files, with the settings of some hosts.

Every pair draws something, reads nothing undefined, and most hold work that can move. Each has only
a few features, since the optimizer's time grows with the configurations that it must read.
"""

import re
from dataclasses import replace
from random import Random
from typing import NamedTuple

from bench.generators.random_glsl.code import MACROS, TYPES, Rate, Value, Writer
from bench.generators.random_glsl.features import FRAGMENT_FEATURES, VERTEX_FEATURES, Features, Host
from bench.harness.hosting import Setting

_UNIFORMS = {"texel": 2, "gain": 1, "angle": 1, "tint": 4}
_PARAMETERS = ("gain", "angle")  # in a libretro file


class Project(NamedTuple):
    files: dict[str, str]
    pairs: list[tuple[str, str]]  # one vertex shader, with each of its partners
    options: dict  # all that the optimizer is told of the host
    settings: list[Setting]
    features: frozenset[str]


class Dialect(NamedTuple):
    version: str  # empty if the file states none
    hosts: tuple[str, ...] = ()  # the versions that hosts compile it as, if they choose
    is_single: bool = False  # one file for both stages, as libretro has
    adapts: bool = False  # tests __VERSION__

    @property
    def es(self):
        return self.version in ("100", "300 es")

    @property
    def is_modern(self):
        return self.version in ("130", "330", "300 es") and not self.adapts

    @property
    def high(self):
        return "highp " * self.es or "HIGH " * self.is_single


_OLD = ("110", "120", "100")
DIALECTS = {  # with their weights
    Dialect("110"): 4,
    Dialect("120"): 6,
    Dialect("130"): 5,
    Dialect("330"): 5,
    Dialect("100"): 8,
    Dialect("300 es"): 6,
    Dialect("", _OLD): 3,
    Dialect("", _OLD, is_single=True): 2,
    Dialect("", (*_OLD, "130", "330", "300 es"), is_single=True, adapts=True): 0.5,
    Dialect("130", ("130", "100", "300 es"), is_single=True, adapts=True): 0.5,
}
_KEYWORDS = """\
#if __VERSION__ >= 130
#define COMPAT_IN in
#define COMPAT_VARYING {direction}
#define COMPAT_TEXTURE texture
#else
#define COMPAT_IN attribute
#define COMPAT_VARYING varying
#define COMPAT_TEXTURE texture2D
#endif"""
_PRECISIONS = """\
#ifdef GL_ES
precision {precision} float;
precision mediump int;
#define COMPAT_PRECISION mediump
#define HIGH highp
#else
#define COMPAT_PRECISION
#define HIGH
#endif"""
_COMPATIBLE_OUTPUT = """\
#if __VERSION__ >= 130
out vec4 color;
#else
#define color gl_FragColor
#endif"""
_BEST_PRECISION = """\
#ifdef GL_FRAGMENT_PRECISION_HIGH
precision highp float;
#else
precision mediump float;
#endif"""


def random_project(seed):
    return _Author(Random(seed), is_hosted=True).project()


def random_pair(seed, size=None):
    """Two texts that ask nothing of their host. For a libretro file, both are the whole file."""
    random = Random(seed)
    project = _Author(random, is_hosted=False).project(size or random.randint(1, 8))
    return tuple(project.files[name] for name in project.pairs[0])


class _Author:
    def __init__(self, random, *, is_hosted):
        self.random, self.is_hosted = random, is_hosted
        (self.dialect,) = (dialect,) = random.choices(list(DIALECTS), list(DIALECTS.values()))
        self.files, self.host, self.used = {}, Host(), set()
        precisions = ("highp ", "mediump ") if dialect.es else ("",)
        if dialect.is_single:
            precisions = ("COMPAT_PRECISION ",)
        # A uniform that both stages declare must have one precision.
        self.precisions = {n: random.choice(precisions) for n in (*_UNIFORMS, "warp", "count")}
        self.shared = {"texel", "warp", "count", *random.sample(list(_UNIFORMS), 2)}
        self.declared_by_vertex = set()
        qualifiers = ["", "", ""]
        qualifiers += ["centroid "] * (dialect.is_modern or dialect.version == "120")
        qualifiers += ["flat "] * dialect.is_modern
        qualifiers += ["noperspective "] * (dialect.is_modern and not dialect.es)
        self.varyings = {"uv": ("", 2)}
        for number in range(random.choice((0, 0, 0, 1, 1, 2, 5))):
            self.varyings[f"v{number}"] = random.choice(qualifiers), random.randint(1, 4)
        self.defaults = ""  # for macros that both stages use
        if dialect.is_modern and self._has("interpolation macro", 0.05):
            self.varyings["uv"] = "INTERPOLATION ", 2
            self._default("INTERPOLATION", "smooth", "flat" if dialect.es else "noperspective")
        if dialect.es and self._has("uniform precision macro", 0.06):
            self.precisions["texel"] = "TEXEL_PRECISION "
            self._default("TEXEL_PRECISION", "mediump", "highp")
        is_bare = dialect.hosts and not dialect.is_single
        self.qualifies_one_stage = is_bare and self._has("precision for one stage", 0.35)
        self.first_location = None
        if dialect.version == "330" and self._has("explicit locations", 0.2):
            self.first_location = random.choice((0, 3, 9))

    def project(self, size=None):
        random, dialect = self.random, self.dialect
        version = f"#version {dialect.version}\n" * bool(dialect.version)
        if self.first_location is not None:
            version += "#extension GL_ARB_separate_shader_objects : enable\n"
        size = size or random.choice((1, 1, 2) if dialect.is_single else (1, 1, 1, 1, 2, 2, 3))
        vertex_top, vertex = self._vertex(size // 3)
        if dialect.is_single:
            self.used.add("single file")
            top, fragment = self._fragment("a", size)
            pragmas = [f'#pragma parameter {n} "The {n}" 0.5 -1.0 2.0 0.05\n' for n in _PARAMETERS]
            self.files["a.glsl"] = (
                f"{version}{''.join(pragmas)}{top}#if defined(VERTEX)\n{vertex_top}{vertex}"
                f"#elif defined(FRAGMENT)\n{fragment}#endif\n"
            )
            self.host.macros["PARAMETER_UNIFORM"] = ["#define PARAMETER_UNIFORM\n"]
            pairs = [("a.glsl", "a.glsl")]
        else:
            self.files["a.vert"] = version + vertex_top + vertex
            stems = "ab" if self._has("shared vertex shader", 0.12) else "a"
            for stem in stems:
                own_size = size if stems == "a" else 1
                self.files[f"{stem}.frag"] = version + "".join(self._fragment(stem, own_size))
            pairs = [("a.vert", f"{stem}.frag") for stem in stems]
        settings = [self._setting(1.0)]
        if len(self.host.macros) + len(self.host.switches) + bool(dialect.hosts) > 1:
            settings.append(self._setting(0.5))
        options = {"defines": self.host.required}
        if self.qualifies_one_stage:  # nothing in the files shows that they are for such a host
            options["target"] = "sgx"  # an ES target that moves all it can
        return Project(self.files, pairs, options, settings, frozenset(self.used))

    def _has(self, feature, probability):
        if found := self.is_hosted and self.random.random() < probability:
            self.used.add(feature)
        return found

    def _default(self, name, default, other):
        self.defaults += f"#ifndef {name}\n#define {name} {default}\n#endif\n"
        self.host.macros[name] = [f"#define {name} {other}\n"]

    def _setting(self, probability):
        versions = ["100"] if self.qualifies_one_stage else self.dialect.hosts or [None]
        setting = self.host.setting(self.random, probability, version=self.random.choice(versions))
        if setting.version != "100" or self.dialect.is_single:
            return setting
        must_match = self.qualifies_one_stage and self.declared_by_vertex
        own = "highp" if must_match else self.random.choice(("highp", "mediump"))
        precision = f"precision {own} float;\nprecision {own} int;\n"
        if self.qualifies_one_stage:
            return replace(setting, fragment_prepends=precision)
        return replace(setting, prepends=setting.prepends + precision)

    def _vertex(self, size):
        inputs = {"coord": Value(2, Rate.AFFINE), "extra": Value(4, Rate.AFFINE)}
        code = self._writer(inputs, is_fragment=False)
        features = self._features(code, "VERT", VERTEX_FEATURES, (0, 0, 0, 1))
        keyword = self._spell("attribute", "in", "COMPAT_IN")
        has_locations = self.dialect.version.startswith("3") and code.chance(0.5)
        for slot, declaration in enumerate(("vec4 position", "vec2 coord", "vec4 extra")):
            code.emit(f"{f'layout(location = {slot}) ' * has_locations}{keyword} {declaration};")
        code.emit("uniform mat4 transform;")
        after_main = self._add_helpers(code, "vertex", code.chance(0.12))
        with code.block("void main()"):
            code.emit("gl_Position = transform * position;")
            code.emit(f"uv = {'coord' if code.chance(0.7) else code.expression(2, Rate.AFFINE)};")
            for name, (_, width) in list(self.varyings.items())[1:]:
                code.emit(f"{name} = {code.expression(width, self.random.choice(list(Rate)), 1)};")
            outputs = {
                n: Value(width, Rate.AFFINE, True) for n, (_, width) in self.varyings.items()
            }
            code.scope.maps[-1].update(outputs)
            code.leave = lambda: "return;"
            code.statements(self.random.randint(0, size + code.chance(0.3)), 1)
            if code.helpers:
                code.emit(f"uv += vec2({code.call()}) * 0.25;")
            self._use_features(code)
            if code.numbers:
                code.emit(f"uv += {self.random.choice(code.numbers)} * 0.25;")
        code.lines += after_main
        return self._finish(code, features, "vertex")

    def _fragment(self, stem, size):
        inputs = {name: Value(width, Rate.AFFINE) for name, (_, width) in self.varyings.items()}
        code = self._writer(inputs, is_fragment=True)
        counts = (0, 1, 1) if self.dialect.is_single else (1, 1, 1, 2)
        features = self._features(code, stem.upper(), FRAGMENT_FEATURES, counts)
        code.lines += "uniform sampler2D image;", "uniform sampler2D detail;"
        code.lines.append(self._spell("", "out vec4 color;", _COMPATIBLE_OUTPUT))
        target = self._spell("gl_FragColor", "color", "color")
        self._add_globals(code)
        after_main = self._add_helpers(code, stem, code.chance(0.25) + size // 5)
        with code.block("void main()"):
            code.emit("vec4 total = 0.5 * LOOKUP(image, uv);")
            code.scope["total"] = Value(4, Rate.ANY)
            code.leave = lambda: f"{target} = total; return;"
            if self._has("gl_FragCoord", 0.4 if stem == "b" else 0.03):
                code.emit("total += 0.01 * gl_FragCoord.x;")
            for _ in range(size):
                code.statements(1, 1 + (size > 2))
                if code.chance(0.3):
                    code.accumulate()
            if code.helpers and code.chance(0.7):
                code.call()
            elif code.bounds or self._has("loop", 0.08):
                code.loop()
            latest = self._use_features(code)
            if code.numbers or code.wrappers:
                place = f"uv + texel * {self.random.choice(code.numbers or ['0.5'])}"
                wrapper = self.random.choice(code.wrappers or ["{}"])
                code.emit(f"total += LOOKUP(detail, {wrapper.format(place)});")
            if latest:
                code.emit(f"total += LOOKUP(image, {latest} - texel);")
            code.accumulate()
            code.emit(f"{target} = total;")
        code.lines += after_main
        return self._finish(code, features, stem)

    def _use_features(self, code):
        """Leaves none to chance. Returns a new vec2 that they may have changed, if any."""
        if not (code.tests or code.extra_statements):
            return None
        if code.is_fragment:
            code.declare(2, Rate.AFFINE, code.expression(2, Rate.AFFINE, 1))
        for statement in [code.directive] * bool(code.tests) + code.extra_statements:
            statement()
        return [name for name, value in code.scope.items() if value.size == 2][-1]

    def _add_globals(self, code):
        if code.chance(0.12):
            code.emit("struct Light { vec2 place; float power; };")
            code.emit("uniform Light light;")
            code.emit("uniform vec2 offsets[2];")
            sizes = {"light.place": 2, "light.power": 1, "offsets[1]": 2}
            code.scope.update({name: Value(width, Rate.UNIFORM) for name, width in sizes.items()})
        if code.chance(0.15):
            code.emit("const vec2 bias = vec2(0.125, -0.25);")
            code.scope["bias"] = Value(2, Rate.UNIFORM)
        if code.chance(0.15):
            code.declare(2, Rate.AFFINE, "vec2(0.25, 0.5)", "drift")

    def _add_helpers(self, code, stem, count):
        """Returns the lines that come after `main`."""
        after_main = []
        for number in range(count):
            start = len(code.lines)
            prototype = code.helper()
            lines = code.lines[start:]
            if self._has("include", 0.35):
                code.lines[start:] = [self._include(f"{stem}_helper{number}.inc", lines)]
            elif self._has("prototype", 0.5):
                code.lines[start:] = [prototype]
                after_main += lines
        return after_main

    def _include(self, name, lines):
        self.files[name] = self._spelled("\n".join(lines) + "\n")
        return f'#include "{name}"'

    def _features(self, code, prefix, names, counts):
        features = Features(code, self.dialect, self.host, prefix)
        if self.is_hosted:
            for name in dict.fromkeys(self.random.choices(names, k=self.random.choice(counts))):
                getattr(features, name)()
                self.used.add(name.replace("_", " "))
        return features

    def _spell(self, old, modern, compatible):
        if self.dialect.adapts:
            return compatible
        return modern if self.dialect.is_modern else old

    def _spelled(self, text):
        return text.replace("LOOKUP", self._spell("texture2D", "texture", "COMPAT_TEXTURE"))

    def _writer(self, inputs, *, is_fragment):
        names = [name for name in _UNIFORMS if is_fragment or name in self.shared]
        uniforms = {name: Value(_UNIFORMS[name], Rate.UNIFORM) for name in names}
        code = Writer(self.random, uniforms | inputs, is_fragment=is_fragment)
        code.hideable = _UNIFORMS | {name: width for name, (_, width) in self.varyings.items()}
        if self.dialect.is_single:  # these may be macros
            code.hideable = {n: size for n, size in code.hideable.items() if n not in _PARAMETERS}
        return code

    def _finish(self, code, features, stem):
        """Returns the macros for the top of the file, and the stage with all that it uses."""
        included = [text for name, text in self.files.items() if name.startswith(f"{stem}_")]
        body = "\n".join(filter(None, code.lines))
        macros = []
        for name, definition in reversed(MACROS.items()):
            if re.search(rf"\b{name}\b", "\n".join([body, *included, *macros])):
                macros.insert(0, definition)
        words = set(re.findall(r"\w+", "\n".join([body, *included, *macros])))
        lines = [*macros, *self._preamble(code), *self._uniforms(code, words)]
        lines += *self._varyings(code), *features.declarations, body
        top = features.top
        if top and self._has("include", 0.15):
            top = [self._include(f"{stem}_options.inc", top)]
        return self.defaults + "".join(f"{line}\n" for line in top), self._spelled(
            "\n".join(lines) + "\n"
        )

    def _preamble(self, code):
        precision = self.random.choice(("highp", "mediump")) if code.is_fragment else "highp"
        if self.dialect.adapts:
            yield _KEYWORDS.format(direction="in" if code.is_fragment else "out")
        if self.dialect.is_single:
            yield _PRECISIONS.format(precision=precision)
        elif self.dialect.es and code.is_fragment:
            if self._has("precision macro", 0.2):
                self.host.macros["PREC"] = ["#define PREC highp\n", "#define PREC mediump\n"]
                if code.chance(0.5):
                    self.host.required["PREC"] = precision
                else:
                    yield f"#ifndef PREC\n#define PREC {precision}\n#endif"
                precision = "PREC"
            yield _BEST_PRECISION if code.chance(0.1) else f"precision {precision} float;"

    def _uniforms(self, code, words):
        """Those that the stage names, and now and then one that it does not."""
        kinds = {name: TYPES[size] for name, size in _UNIFORMS.items() if name in code.scope}
        kinds |= {"warp": "mat2", "count": "int"}
        kinds = {name: kind for name, kind in kinds.items() if name in words or code.chance(0.1)}
        if not code.is_fragment:
            self.declared_by_vertex = set(kinds)
        if self.dialect.is_single and (names := [n for n in _PARAMETERS if kinds.pop(n, None)]):
            yield "#ifdef PARAMETER_UNIFORM"
            yield from (f"uniform COMPAT_PRECISION float {name};" for name in names)
            yield from ("#else", *(f"#define {name} 0.5" for name in names), "#endif")
        for name, kind in kinds.items():
            is_stated = (
                name in self.declared_by_vertex or self.precisions[name] == "TEXEL_PRECISION "
            )
            precision = self.precisions[name] * is_stated
            yield f"uniform {precision}{kind} {name};"
        if "enabled" in words:
            yield "uniform bool enabled;"

    def _varyings(self, code):
        keyword = self._spell("varying", "in" if code.is_fragment else "out", "COMPAT_VARYING")
        for index, (name, (qualifier, width)) in enumerate(self.varyings.items()):
            if self.first_location is not None:
                qualifier = f"layout(location = {self.first_location + index}) {qualifier}"
            yield f"{qualifier}{keyword} {TYPES[width]} {name};"
