"""Gives uniforms fixed values in a shader's text, and deletes what those values make dead."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from codemotion.languages.glsl.baking.constant_declarations import (
    Values,
    constant_edits,
    words_near_uniform,
)
from codemotion.languages.glsl.baking.folding import Lanes, folding_edits, zero_varyings
from codemotion.languages.glsl.baking.parameter_lines import parameter_line_edits
from codemotion.languages.glsl.baking.unsafe_constants import unsafe_uniforms
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.dead_code import dead_code
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.languages.glsl.tree import Storage, Unit
from codemotion.languages.glsl.tree_queries import named_variables
from codemotion.source import Edit, ShaderError, Source, Stage, apply_edits
from codemotion.source.removal import remove

__all__ = [
    "folded",
    "possible_uniforms",
    "unsafe_uniforms",
    "with_constants",
    "without_parameter_lines",
    "words_near_uniform",
]

Shaders = tuple[GlslShader, ...]


def without_parameter_lines(shaders: Shaders, names: Collection[str]) -> Shaders:
    return _edited(shaders, {s.source: parameter_line_edits(s, names) for s in shaders})


def with_constants(shaders: Shaders, values: Values) -> Shaders:
    return _edited(shaders, {s.source: constant_edits(s.source, values) for s in shaders})


def folded(shaders: Shaders) -> Iterator[Shaders]:
    """The most folded first, for a caller to fall back from if one does not verify."""
    seen = {tuple(each.source for each in shaders)}
    for drops_zero_products in (True, False):
        with suppress(ShaderError, UnsupportedError):
            units, zeros = _units(shaders), _zeros(shaders, drops_zero_products)
            edits = {f: folding_edits(f, units[f], drops_zero_products, zeros) for f in units}
            result = _edited(shaders, edits)
            if any(edits.values()):
                units = _units(result)
                result = _edited(result, {f: _dead_code_edits(f, units[f]) for f in units})
            if (sources := tuple(each.source for each in result)) not in seen:
                seen.add(sources)
                yield result
    yield shaders


def possible_uniforms(shader: GlslShader, *, samplers: bool = False) -> frozenset[str]:
    """Every name that may be a uniform, or a sampler, which the shader reads under any macros."""
    if not _is_fully_read(shader):
        return shader.words - _never_uniform(shader)
    units = shader.units.values()
    named = (each for unit in units for each in named_variables(unit, Storage.UNIFORM))
    unread = frozenset[str]().union(*(unit.open_text.words for unit in units))
    wanted = {each.name for each in named if each.type.sampler_count or not samplers}
    return (unread - _never_uniform(shader)) | wanted


def _zeros(shaders: Shaders, drops_zero_products: bool) -> Lanes:
    vertex = next(each for each in shaders if each.stage is Stage.VERTEX)
    if not _is_fully_read(vertex):
        return frozenset()
    return zero_varyings(dict.fromkeys(vertex.units.values()), drops_zero_products)


def _never_uniform(shader: GlslShader) -> frozenset[str]:
    files = shader.reader.macro_table.includes.files
    return shader.words.difference(*(words_near_uniform(each.source) for each in files))


def _dead_code_edits(source: Source, units: Sequence[Unit]) -> list[Edit]:
    dead = dead_code(source, units, (), (), ())
    remove(layout := glsl_layout(source), dead.statements)
    return [*layout.edits(), *dead.edits]


def _is_fully_read(shader: GlslShader) -> bool:
    return shader.is_exhaustive and not any(u.open_text.unsupported for u in shader.units.values())


def _units(shaders: Shaders) -> dict[Source, list[Unit]]:
    """Of the files that were read in every way in which they can be compiled."""
    unread = {each.source for each in shaders if not _is_fully_read(each)}
    units: dict[Source, list[Unit]] = {}
    for each in shaders:
        if each.source not in unread:
            units.setdefault(each.source, []).extend(dict.fromkeys(each.units.values()))
    return units


def _edited(shaders: Shaders, edits: Mapping[Source, Sequence[Edit]]) -> Shaders:
    def edited(shader: GlslShader) -> GlslShader:
        if not (own := edits.get(shader.source)):
            return shader
        source = Source(apply_edits(shader.text, own), shader.source.name)
        return shader.reader.for_edited(source).program()

    return tuple(map(edited, shaders))
