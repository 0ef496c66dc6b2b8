"""One pass's shaders in one version of GLSL, and the edits that take work out of it or add some.

An edit is made for this version alone. Whether it is right in another is for the proof to say.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar, cast

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Values, walk
from codemotion.ir.pass_listing import (
    CurvePlan,
    Field,
    FunctionOf,
    PackingPlan,
    PassInputs,
    TexelPlan,
    is_size,
    levels_of,
)
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.passes.new_pass import named_lanes, new_pass, uniform_lanes
from codemotion.languages.glsl.passes.texel_code import TexelCode, TexelFile
from codemotion.languages.glsl.passes.tracing import BypassText, trace_pass
from codemotion.languages.glsl.preprocessing.version_selection import versions_of
from codemotion.languages.glsl.program import Preprocessing
from codemotion.languages.glsl.reading.configuration_search import GlslReader
from codemotion.languages.glsl.reading.language_detection import is_sectioned, stages_in
from codemotion.languages.glsl.rewriting.dead_code import dead_code, unused_texts
from codemotion.languages.glsl.rewriting.expression_printer import OPERATIONS, float_type, swizzled
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout, lines_before
from codemotion.languages.glsl.tree import HIGH_PRECISION, Configuration, Place, Storage, Unit
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.languages.language import Dialect
from codemotion.source import Edit, ShaderError, Source, Span, Stage, apply_edits
from codemotion.source.numbers import spell_float
from codemotion.source.removal import remove

_WORD = re.compile(r"[A-Za-z_]\w*")
_CALLEE = re.compile(r"(\w+)\s*\(\s*\Z")
_LONGEST_CALLEE = 80

NewName = Callable[[str], str]
Key = TypeVar("Key")


def dialects(fragment: Source, preprocessing: Preprocessing) -> list[Dialect]:
    """The versions that a host may try, the usual one first."""
    table = _reader(fragment, Stage.FRAGMENT, preprocessing).macro_table
    found = [Dialect(v.number, v.es) for v in versions_of(table.includes.files, table.is_sectioned)]
    return [*found, *(d._replace(has_highp=False) for d in found if d == Dialect(100, es=True))]


def read(
    vertex: Source,
    fragment: Source,
    preprocessing: Preprocessing,
    dialect: Dialect,
    inputs: PassInputs,
) -> "GlslPass | None":
    """None if it does not compile in that version, or is past what lowering takes."""
    try:
        first = _unit(vertex, Stage.VERTEX, preprocessing, dialect)
        second = _unit(fragment, Stage.FRAGMENT, preprocessing, dialect)
        if not (first and second):
            return None
        return GlslPass(first, second, fragment, preprocessing, inputs)
    except (UnsupportedError, ShaderError):
        return None


def compiles(source: Source, stage: Stage, flags: Preprocessing, dialect: Dialect) -> bool:
    return _unit(source, stage, flags, dialect) is not None


@lru_cache(maxsize=32)
def _reader(source: Source, stage: Stage, preprocessing: Preprocessing) -> GlslReader:
    return GlslReader(source, stage, preprocessing)


def _unit(source: Source, stage: Stage, flags: Preprocessing, dialect: Dialect) -> Unit | None:
    macros = ((HIGH_PRECISION, "1" if dialect.has_highp else None),) * dialect.es
    return _reader(source, stage, flags).unit_in(Configuration(*dialect[:2], macros))


@lru_cache(maxsize=8)
def _every_unit(source: Source, flags: Preprocessing) -> list[Unit]:
    """Of both stages, if the file has both, since they may share a function."""
    stages = stages_in(source) if is_sectioned(source) else [Stage.FRAGMENT]
    programs = (GlslReader(source, stage, flags).program() for stage in stages)
    return list(dict.fromkeys(unit for each in programs for unit in each.units.values()))


class GlslPass:
    operations = OPERATIONS - {ops.VARIANT}

    def __init__(
        self,
        vertex: Unit,
        fragment: Unit,
        source: Source,
        preprocessing: Preprocessing,
        inputs: PassInputs,
    ) -> None:
        self._unit, self._source, self._preprocessing = fragment, source, preprocessing
        self._graph = inputs.graph
        self._traced = trace_pass(vertex, fragment, inputs)
        self.listing = self._traced.listing

    def can_declare(self, uniform: Node) -> bool:
        variable, _ = self._traced.leaves.get(uniform, (None, 0))
        is_plain = variable and len(variable.type.vectors("")) == 1 and not variable.block
        return bool(is_plain and variable and variable.type.base is not Base.UINT)

    def new_pass(self, plan: TexelPlan, heading: Sequence[str]) -> str:
        return new_pass(self._graph, plan, self._traced.leaves, self._traced.names, heading)

    def reading_new_pass(self, plan: TexelPlan, sampler: str | None) -> str | None:
        """`sampler` names the new texture; None if it takes the old one's place in every lookup."""
        taken = [*_WORD.findall(self._source.text), sampler or "_"]
        file = TexelFile(self._graph, named_lanes(self._traced.leaves), taken)
        code, namer = TexelCode(file), file.names.like
        declarations = [f"uniform sampler2D {sampler};"] if sampler else []
        try:
            if isinstance(plan, PackingPlan) and sampler:
                edits = self._unpacking(plan, sampler, code, namer, declarations)
            else:
                edits = self._bypassing(cast("CurvePlan", plan), sampler, code, namer, declarations)
        except (UnsupportedError, KeyError):  # the latter for a leaf that this stage cannot name
            return None
        if declarations:
            edits.append(lines_before(self._source, self._declaration_start(), declarations))
        return apply_edits(self._source.text, edits)

    def without_dead_code(self, edited: str) -> str:
        """What the edits have left unused in every version goes, and what was unused stays."""
        source = Source(edited, self._source.name)
        try:
            before, units = (_every_unit(s, self._preprocessing) for s in (self._source, source))
        except ShaderError:
            return edited
        dead = dead_code(source, units, unused_texts(self._source, before), (), ())
        remove(layout := glsl_layout(source), dead.statements)
        return apply_edits(edited, [*layout.edits(), *dead.edits])

    def followed_by(
        self,
        then: "GlslPass",
        colour: Values,
        function_of: FunctionOf,
        is_8_bit: bool,
        comment: str,
    ) -> str | None:
        """With `colour`, a function of its own result, as its result. `then` computed that."""
        main, source = self._unit.main, self._source
        body, result = tree.ordinary_span(main.body.place), self._result_name()
        if not (body and result) or any(map(_is_return, tree.descendants(main))):
            return None
        if any(map(is_size, walk(colour))):
            return None
        lanes, uniforms = uniform_lanes(colour, then._traced.leaves)
        words = set(_WORD.findall(source.text))
        declared = {each.name for each in self._unit.variables if each.storage is Storage.UNIFORM}
        if words & uniforms.keys() - declared:
            return None
        code = TexelCode(file := TexelFile(self._graph, lanes, [*words, *uniforms]))
        names = then._traced.names.translated(function_of)
        stored = f"floor(clamp({result}, 0.0, 1.0) * 255.0 + 0.5) / 255.0" if is_8_bit else result
        code.read_texels(colour, names, lambda x, y: stored)
        code.compute(colour, names)
        code.lines.append(f"{result} = {code.expression(colour)};")
        new = [line for name, line in uniforms.items() if name not in declared]
        new += "\n\n".join(file.definitions).splitlines()
        edits = [
            lines_before(source, main.span.start, [*new, ""] if new else []),
            lines_before(source, body.end - 1, ["", f"// {comment}", *code.lines], self._indent()),
        ]
        return apply_edits(source.text, edits)

    def _bypassing(
        self,
        plan: CurvePlan,
        sampler: str | None,
        code: TexelCode,
        namer: NewName,
        declarations: list[str],
    ) -> list[Edit]:
        source, edits, squared = self._source, [], namer("squared")
        texts = cast("Sequence[BypassText]", plan.bypasses)
        for text in _outermost({each: each.outer for each in texts}):
            outer, inner, count, held, is_atom = text
            pairs = self.listing.bypasses[text].lanes
            lanes = {
                tuple(plan.offsets[read.data.channel] for _, read in pairs[at : at + count])
                for at in range(0, len(pairs), count)
            }
            before, after = ("", "") if is_atom else ("(", ")")
            after += swizzled("", held, range(count))
            if plan.are_roots:
                before, after, kind = f"{squared}({before}", f"{after})", float_type(count)
                if (
                    helper := f"{kind} {squared}({kind} x) {{ return x * x; }}"
                ) not in declarations:
                    declarations.append(helper)
            if len(lanes) > 1:
                raise UnsupportedError("its evaluations need different offsets")
            (offsets,) = lanes
            if not all(each.equals(0) for each in offsets):
                before, after = f"({before}", f"{after} + {code.expression(offsets)})"
            before = " " * source.text[outer.start - 1].isalnum() + before
            edits.append(Edit(Span(outer.start, inner.start), before))
            edits.append(Edit(Span(inner.end, outer.end), after))
        if code.lines:
            raise UnsupportedError("an offset needs statements of its own")
        for place in plan.calls if sampler else ():
            if not isinstance(place, Span):
                raise UnsupportedError("a lookup's sampler cannot be edited")
            if not any(e.span.start <= place.start < e.span.end for e in edits):
                edits.append(Edit(place, sampler or ""))
        return edits

    def _unpacking(
        self,
        plan: PackingPlan,
        sampler: str,
        code: TexelCode,
        namer: NewName,
        declarations: list[str],
    ) -> list[Edit]:
        source, body = self._source, tree.ordinary_span(self._unit.main.body.place)
        if not body:
            raise UnsupportedError("`main` cannot be edited")
        keys = cast("Sequence[tuple[Place, GlslType]]", plan.expressions)
        spans = {key: key[0].span for key in keys}
        is_local = all(body.start < span.start < body.end for span in spans.values())
        reals, bits, layout = namer("texelValues"), namer("texelBits"), glsl_layout(source)
        for key in _outermost(spans):
            values = self.listing.expressions[key]
            text = _unpacked(values, plan.fields, key[1], reals, bits)
            layout.replace(spans[key], " " * source.text[spans[key].start - 1].isalnum() + text)
        read = f"{self._lookup_function()}({sampler}, {code.expression(plan.coordinates)})"
        are_packed = [_is_packed(each, plan.fields) for each in plan.fields.values()]
        variables = {} if all(are_packed) else {reals: read}
        if any(are_packed):
            variables[bits] = f"floor({reals if variables else read} * 255.0 + 0.5)"
        declarations += (f"vec4 {name};" for name in variables if not is_local)
        lines = ["// The pass before has done what is the same for a whole texel.", *code.lines]
        lines += (f"{'vec4 ' * is_local}{name} = {value};" for name, value in variables.items())
        start = source.newline_at(body.start) + self._indent()
        opening = Edit(Span(body.start + 1, body.start + 1), "".join(start + n for n in lines))
        return [opening, *layout.edits()]

    def _lookup_function(self) -> str:
        """As the author spells it, which may be with a macro for each version."""
        for place, calls in self._traced.calls.items():
            is_plain = all(len(each.arguments) == 2 for each in calls)
            if is_plain and isinstance(place, Span):
                start = max(0, place.start - _LONGEST_CALLEE)
                if found := _CALLEE.search(self._source.text, start, place.start):
                    return found[1]
        return "texture"  # lookups with offsets came with it

    def _declaration_start(self) -> int:
        """Of the first sampler, ahead of every function that could read one."""
        for each in self._unit.declarations:
            if any(d.variable.name in self.listing.samplers for d in each.declarators):
                return each.span.start
        return self._unit.main.span.start

    def _result_name(self) -> str | None:
        for node in tree.descendants(self._unit.main):
            is_result = isinstance(node, tree.Name) and node.variable.storage is Storage.OUTPUT
            if is_result and len(self.listing.outputs) == 4:
                span = tree.ordinary_span(node.place)
                return self._source[span] if span else None
        return None

    def _indent(self) -> str:
        statements = self._unit.main.body.statements
        line = self._source[self._source.line_at(statements[0].span.start)] if statements else ""
        return line[: len(line) - len(line.lstrip(" \t"))] or "    "


def _is_return(node: tree.Node) -> bool:
    return isinstance(node, tree.Jump) and node.keyword == "return"


def _outermost(spans: Mapping[Key, Span]) -> list[Key]:
    chosen: list[Key] = []
    end = 0
    for key, span in sorted(spans.items(), key=lambda each: (each[1].start, -each[1].end)):
        if span.start >= end:
            chosen.append(key)
            end = span.end
    return chosen


def _is_packed(place: Field, fields: Mapping[Node, Field]) -> bool:
    return bool(place.width) and levels_of(place.channel, fields.values()) > 1


def _unpacked(
    values: Iterable[Node], fields: Mapping[Node, Field], type_: GlslType, reals: str, bits: str
) -> str:
    """A lane that is neither stored nor a constant is one that nothing needs."""

    def part(places: Sequence[Field]) -> str:
        _, shift, width = places[0]
        stored = bits if _is_packed(places[0], fields) else reals
        text = swizzled(stored, 4, [each.channel for each in places])
        text = f"floor({text} / {2**shift}.0)" if shift else text
        is_highest = all(f.shift <= shift or f.channel not in channels for f in fields.values())
        return text if is_highest or not width else f"mod({text}, {2**width}.0)"

    lanes = [fields.get(each) or each for each in values]
    places = [each for each in lanes if isinstance(each, Field)]
    channels = {each.channel for each in places}
    kinds = {(each.shift, each.width, _is_packed(each, fields)) for each in places}
    if len(places) == len(lanes) and len(kinds) == 1:
        return part(places) if type_.base is Base.FLOAT else f"{type_.name}({part(places)})"
    parts = (
        part([each])
        if isinstance(each, Field)
        else spell_float(each.data.value if each.op is ops.CONSTANT else 0)
        for each in lanes
    )
    return f"{type_.name}({', '.join(parts)})"
