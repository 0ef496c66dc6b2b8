"""Looks for a witness that a changed rewrite differs from its original."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

from bench.harness import glslang
from bench.harness.canvas import Canvas
from bench.harness.hosting import Setting, Stages, stated_version
from bench.harness.inputs import Inputs
from bench.harness.pictures import Likeness, compare
from bench.harness.shaders import RefusedError, load_assembly, load_glsl
from codemotion.gl import Driver

Texts = tuple[str | None, str]

_FEWEST_PIXELS = 4
_ORDINARY = (Inputs(0), Inputs(1), Inputs(2), Inputs(4, flat_textures=True))
_COMPARISON = re.compile(r"(\w+)(?:\.\w)?\s*([=!]=|[<>]=?)\s*(-?\d+\.?\d*)")
_PARAMETER = re.compile(r'#pragma parameter (\w+) ".*"\s+\S+\s+(-?[\d.]+)\s+(-?[\d.]+)')
_TESTED_MACRO = re.compile(r"(?:#\s*ifn?def\s+|\bdefined\W+)(?!GL_|__|VERTEX\b|FRAGMENT\b)(\w+)")


class Witness(NamedTuple):
    account: str
    is_rare: bool = False  # ordinary uniforms and macros show no difference


class _Build(NamedTuple):
    """The original and the rewrite as one host loads them."""

    setting: Setting | None
    original: object
    rewrite: object
    is_rare: bool = False


class AssemblyWitnesses:
    def __init__(self, canvas: Canvas, driver: Driver, original: tuple, rewrite: tuple) -> None:
        self._canvas, self._driver = canvas, driver
        loaded = (load_assembly(canvas, driver, pair) for pair in (original, rewrite))
        self._build = _Build(None, *map(canvas.cleanup.enter_context, loaded))

    def find(self, programs: tuple) -> Witness | None:
        with suppress(RefusedError), load_assembly(self._canvas, self._driver, programs) as mutant:
            return _in_pictures(self._canvas, self._build, mutant, ())
        return None


class GlslWitnesses:
    def __init__(self, canvas: Canvas, original: Texts, rewrite: Texts) -> None:
        self._canvas, self._original, self._rewrite = canvas, original, rewrite
        self._builds = []
        for alternatives, is_rare in _settings(original):
            for setting in alternatives:
                with suppress(RefusedError):
                    loaded = [self._load(setting, t, canvas.cleanup) for t in (original, rewrite)]
                    self._builds.append(_Build(setting, *loaded, is_rare))
                    break
        if not self._builds:
            raise RefusedError("no setting suits it")

    def find(self, texts: Texts, *, may_break_link: bool) -> Witness | None:
        """A mutant that does not compile has no witness: anyone can tell it from the original."""
        for build in self._builds:
            if may_break_link and (witness := self._in_linking(build.setting, texts)):
                return witness
            with suppress(RefusedError), ExitStack() as cleanup:
                mutant = self._load(build.setting, texts, cleanup)
                rare = _rare_inputs("\n".join({*filter(None, texts)}), mutant.uniforms)
                if witness := _in_pictures(self._canvas, build, mutant, rare):
                    return witness
        return None

    def _load(self, setting: Setting, texts: Texts, cleanup: ExitStack):
        return cleanup.enter_context(load_glsl(self._canvas, _stages(setting, texts)))

    def _in_linking(self, setting: Setting, texts: Texts) -> Witness | None:
        vertex, fragment = _stages(setting, texts)
        words = glslang.complaint(vertex, fragment)
        if not (vertex and words) or re.search(r"ERROR: a\.(vert|frag)", words):
            return None
        if any(glslang.complaint(*_stages(setting, t)) for t in (self._original, self._rewrite)):
            return None
        return Witness(f"glslang does not link it under {setting}: {' '.join(words.split())}")


def _in_pictures(canvas: Canvas, build: _Build, mutant, rare_inputs) -> Witness | None:
    """The rewrite itself must be right with these inputs, so that the mutation is the cause."""
    for inputs in (*_ORDINARY, *rare_inputs):
        found = compare(canvas, build.original, mutant, inputs)
        if found.wrong_pixels < _FEWEST_PIXELS:
            continue
        if compare(canvas, build.original, build.rewrite, inputs).likeness != Likeness.DIFFERENT:
            account = f"{found.wrong_pixels} pixels are off by up to {found.largest_error:.2g}"
            account += f" with {inputs}" + f" under {build.setting}" * bool(build.setting)
            return Witness(account, build.is_rare or bool(inputs.fixed))
    return None


def _rare_inputs(text: str, uniforms) -> Iterator[Inputs]:
    """What each uniform is compared with, and both ends of the ranges of libretro's parameters."""
    values = {
        (name, float(number) + {"<": -1, ">": 1}.get(operator, 0))
        for name, operator, number in _COMPARISON.findall(text)
        if name in uniforms
    }
    yield from (Inputs(0, {name: value}) for name, value in sorted(values))
    if ranges := _PARAMETER.findall(text):
        yield from (Inputs(0, {each[0]: float(each[end]) for each in ranges}) for end in (1, 2))


def _settings(texts: Texts) -> Iterator[tuple[list[Setting], bool]]:
    """For each kind of host, the settings of which the first that links is used."""
    text = "\n".join(filter(None, texts))
    usual = "#define PARAMETER_UNIFORM\n" * ("PARAMETER_UNIFORM" in text)
    families = [[None]] if stated_version(text) else [["110", "120"], ["100"]]
    families += [["130"]] * ("__VERSION__" in text and not stated_version(text))
    for versions in families:
        yield [Setting(version, usual) for version in versions], False
    defined = re.findall(r"(?m)^\s*#\s*define\s+(\w+)", text)
    if unset := sorted({*_TESTED_MACRO.findall(text)} - {*defined, "PARAMETER_UNIFORM"}):
        prepends = usual + "".join(f"#define {name} 1\n" for name in unset)
        yield [Setting(version, prepends) for family in families for version in family], True


def _stages(setting: Setting, texts: Texts) -> Stages:
    vertex, fragment = texts
    vertex_name = vertex and ("fragment" if vertex == fragment else "vertex")
    return setting.stages({"vertex": vertex, "fragment": fragment}, vertex_name, "fragment")
