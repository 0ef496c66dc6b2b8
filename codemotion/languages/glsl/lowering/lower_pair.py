"""One fragment shader with its vertex partners, lowered in every build."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.ir.promises import Assumptions, Promise
from codemotion.ir.sites import Site, WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.host_ranges import attribute_ranges, uniform_ranges
from codemotion.languages.glsl.linking.compatible_configurations import host_could_fix
from codemotion.languages.glsl.linking.shared_uniforms import UniformSharing, captured_names
from codemotion.languages.glsl.lowering.floor_rules import BUILT_IN_NAMES
from codemotion.languages.glsl.lowering.merge_traces import EditAddress, ListingBuilder
from codemotion.languages.glsl.lowering.regrouping_ranges import RegroupingRanges
from codemotion.languages.glsl.lowering.texture_lookups import is_lookup
from codemotion.languages.glsl.lowering.trace import Trace, UnsupportedError
from codemotion.languages.glsl.lowering.trace_builds import CLIP_POSITION, BuildTracer, TracedBuild
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.rewriting.expression_printer import CALLS, OPERATIONS
from codemotion.languages.glsl.rewriting.ifdef_generation import has_in_and_out, one_spelling
from codemotion.languages.glsl.tree import Unit
from codemotion.languages.glsl.tree_queries import (
    all_nodes,
    has_high_result,
    io_vectors,
    private_variables,
    used_varyings,
)
from codemotion.languages.glsl.types import Base, Precision
from codemotion.source import Span, Stage
from codemotion.targets import Target

_ALL_INVARIANT = r"#\s*pragma\s+STDGL\s+invariant\s*\(\s*all"


class LoweredPair:
    """Raises `UnsupportedError` if the shader is past what lowering takes."""

    def __init__(
        self,
        graph: Graph,
        index: int,
        fragment: GlslShader,
        partners: Mapping[int, GlslShader],
        bystanders: Sequence[GlslShader],
        assumptions: Assumptions,
        target: Target,
    ) -> None:
        programs = (fragment, *partners.values())
        for program in programs:
            _require_analysable(program)
        self.graph = graph
        self.fragment = fragment
        self.partners = partners
        self.bystanders = bystanders
        self.sharing = {
            number: UniformSharing(vertex, fragment, bystanders, target)
            for number, vertex in partners.items()
        }
        graph.ranges = uniform_ranges(fragment, assumptions)
        graph.attribute_ranges = attribute_ranges(partners.values(), assumptions)
        graph.is_single_sampled = assumptions.single_sampled
        self.is_declarable = cache(self._is_declarable)
        constants, viewport = assumptions.constants, assumptions.viewport
        self.tracer = BuildTracer(graph, constants, self.is_declarable, viewport)
        self.builds: Sequence[TracedBuild] = self.tracer.builds(fragment, partners)
        if not self.builds:
            raise UnsupportedError("the two stages compile in no common configuration")
        for vertex in partners.values():
            _require_every_dialect(vertex, fragment)
        self.words = frozenset[str]().union(*(each.words for each in (*programs, *bystanders)))
        configurations = [each for program in programs for each in program.units]
        # ANGLE, which runs WebGL 2, emulates `flat` at great cost, unless it is in use already.
        self.flat_needs_promise = any(build.setting.es for build in self.builds) and not any(
            "flat" in varying.qualifiers for varying in used_varyings(self.builds[0].fragment_unit)
        )
        self.has_flat = (
            bool(partners)
            and all(map(has_in_and_out, configurations))
            and (Promise.CHEAP_FLAT in assumptions or not self.flat_needs_promise)
        )
        vertex_units = {unit for vertex in partners.values() for unit in vertex.units.values()}
        captured = {name for unit in vertex_units for name in captured_names(unit)}
        self.operations = OPERATIONS - {op for name in captured for op in CALLS.get(name, ())}
        self.precisions = {unit: _finest_precision(unit) for unit in fragment.units.values()}
        self.lookup_names: dict[Node, str] = {}
        ranges = RegroupingRanges(graph, set(self.precisions.values()))
        builder = ListingBuilder(
            self.builds,
            graph,
            fragment.source,
            self._shared_functions(),
            ranges,
            target.carries_uniforms,
            target.rules.truncates_floors and BUILT_IN_NAMES.isdisjoint(_own_names(fragment)),
        )
        self.listing = builder.listing(index, frozenset(self._unreadable(self.builds[0].trace)))
        self.addresses: Mapping[Site, EditAddress] = builder.addresses
        self.regrouped = builder.regrouped.forms

    def describe_clash(self, vector: str) -> str:
        name = re.split(r"[.\[]", vector)[0]
        blocked = (each for each in self.sharing.values() if not each.can_declare(name))
        return next((each.describe_clash(name) for each in blocked), "")

    def finest_precision(self, unit: Unit) -> Precision:
        """That the fragment shader may compute in, under any macros."""
        return Precision.HIGH if unit.open_text.has_precision else self.precisions[unit]

    def _is_declarable(self, name: str) -> bool:
        return all(each.can_declare(name) for each in self.sharing.values())

    def _shared_functions(self) -> set[Span]:
        """Text that the vertex stage compiles too, or that is not in a function."""
        source, shared = self.fragment.source, set()
        for vertex in self.partners.values():
            if vertex.source == source:
                shared |= {f.span for unit in vertex.units.values() for f in unit.functions}
        return shared | {d.span for unit in self.fragment.units.values() for d in unit.declarations}

    def _unreadable(self, trace: Trace) -> Iterator[Node]:
        """The leaves and lookups that new text in the fragment shader could not safely name."""
        hidden = {name for unit in self.precisions for name in self._unsafe_names(unit)}
        hidden.add(CLIP_POSITION)
        for node in walk(
            value
            for each in trace.computations
            for value in (*each.values, *(s.node for r in each.readings for s in r.value))
        ):
            if node.op in (ops.INPUT, ops.UNIFORM) and node.data.name in hidden:
                yield node
        for computation in trace.computations:
            first = computation.values[0] if computation.kind is WorkKind.LOOKUP else None
            if first and first.op is ops.SAMPLE and first.data.plain:
                sampler = first.data.sampler
                is_named = sampler.op is ops.UNIFORM and sampler.data.name not in hidden
                if is_named and (name := self._lookup_name(computation.span)):
                    self.lookup_names[sampler] = name
                else:
                    yield from computation.values

    def is_in_view(self, name: str) -> bool:
        """Whether the vector's name means it in every function."""
        return not any(name in _hidden_names(unit) for unit in self.precisions)

    def _unsafe_names(self, unit: Unit) -> Iterator[str]:
        """Globals that are hidden, or that would lower a precision."""
        for name, type_, variable in io_vectors(unit).values():
            is_coarse = type_.base is Base.FLOAT and (
                variable.precision < self.precisions[unit]
                or (unit.open_text.has_precision and variable.precision > 0)
            )
            is_discrete = type_.base in (Base.INT, Base.UINT, Base.BOOL)
            if name in _hidden_names(unit) or is_coarse or is_discrete:
                yield name

    def _lookup_name(self, call: Span) -> str | None:
        """A spelling of the plain lookup function that is right in every configuration."""
        units = self.fragment.units
        names = {c: [found[call]] for c, unit in units.items() if call in (found := _lookups(unit))}
        return one_spelling(names, units, call.start)


def _own_names(shader: GlslShader) -> Iterator[str]:
    """All that it may declare or define, in any scope."""
    for unit in shader.units.values():
        yield from (*captured_names(unit), *unit.open_text.locals)
        yield from (each.name for each in private_variables(unit))
    yield from re.findall(r"\bstruct\s+(\w+)", shader.text)


@lru_cache(maxsize=64)
def _hidden_names(unit: Unit) -> set[str]:
    """The vectors of globals that a local or a macro hides, or that are declared late."""
    local_names = {variable.name for variable in private_variables(unit)}
    local_names |= {*unit.macro_names, *unit.open_text.locals, *unit.open_text.names}
    first_function = min(function.span.start for function in unit.functions)
    return {
        name
        for name, _, variable in io_vectors(unit).values()
        if variable.name in local_names or (variable.span and variable.span.start > first_function)
    }


@lru_cache(maxsize=64)
def _lookups(unit: Unit) -> dict[Span, str]:
    calls = (node for node in all_nodes(unit) if isinstance(node, tree.Builtin))
    return {call.span: call.name for call in calls if is_lookup(call)}


def _require_analysable(program: GlslShader) -> None:
    def unsupported(why: str, pattern: str) -> UnsupportedError:
        found = re.search(pattern, program.text)
        return UnsupportedError(why, Span(*found.span()) if found else Span(0, 0), program.source)

    if not program.is_exhaustive:
        raise unsupported("it is too long to read in all of its configurations", r"#\s*if.*")
    if program.reader.macro_table.uses_line_numbers:
        raise unsupported("it uses `__LINE__`, which any new line would change", "__LINE__")
    if program.stage is Stage.VERTEX and re.search(_ALL_INVARIANT, program.text):
        raise unsupported("the vertex shader asks for every output to be invariant", _ALL_INVARIANT)
    for unit in program.units.values():
        text = unit.open_text
        if text.unsupported:
            raise UnsupportedError(*text.unsupported)
        if unit.main in text.functions:
            why = "other macros replace its `main`, or nest it otherwise"
            raise UnsupportedError(why, unit.main.span, program.source)
        defaults = {function.default_precision for function in unit.functions}
        if text.has_precision and Precision.LOW in defaults:
            raise unsupported("other macros give it a finer default precision", r"\bprecision\b.*")


def _require_every_dialect(vertex: GlslShader, fragment: GlslShader) -> None:
    """Raises if the fragment shader compiles as ES, say, and we cannot read its partner so."""
    unpaired = {each.es for each in fragment.units} - {each.es for each in vertex.units}
    for configuration, error in vertex.compile_errors.items():
        if configuration.es in unpaired and host_could_fix(error):
            why = f"the vertex shader needs the host's text as {configuration.describe()}"
            raise UnsupportedError(f"{why}: {error.message}", source=vertex.source)


def _finest_precision(unit: Unit) -> Precision:
    """The precision of carriers: the highest of any value that they could replace.

    An integer counts too, since `float(n) * x` is as precise as `n` is.
    """
    declared = {*unit.open_text.names, *unit.open_text.locals}  # nothing that reads them moves
    variables = (v for v in (*unit.variables, *private_variables(unit)) if v.name not in declared)
    floats = (
        v.precision
        for v in variables
        if (v.span or v.storage is not tree.Storage.OUTPUT)
        and v.type.without_array.base is Base.FLOAT
    )
    finest = max((*floats, *(f.default_precision for f in unit.functions)))
    is_es = finest or any(variable.precision for variable in unit.variables)
    is_high = unit.names_highp or (is_es and any(map(_is_high_unsaid, all_nodes(unit))))
    least = Precision.HIGH if is_high else Precision.MEDIUM
    return max(finest, least) if is_es else finest


def _is_high_unsaid(node: tree.Node) -> bool:
    is_member = isinstance(node, tree.Member) and node.precision is Precision.HIGH
    return is_member or has_high_result(node)
