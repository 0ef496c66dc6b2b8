"""One fragment shader with its vertex partners, lowered in every build."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.ir.promises import Assumptions
from codemotion.ir.sites import Listing, Site, WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.coverage import unread_branch
from codemotion.languages.glsl.interface import (
    all_nodes,
    can_share,
    has_open_macros,
    members,
    private_variables,
)
from codemotion.languages.glsl.lowering.builds import Build, Tracer, settings
from codemotion.languages.glsl.lowering.listing import Address, ListingMaker
from codemotion.languages.glsl.lowering.lookups import is_lookup
from codemotion.languages.glsl.lowering.trace import TooHard, Trace
from codemotion.languages.glsl.program import Program
from codemotion.languages.glsl.rewriting.variants import has_in_and_out, one_spelling
from codemotion.languages.glsl.tree import Precision, Storage, Unit
from codemotion.languages.glsl.types import Base
from codemotion.source import Source, Span, Stage
from codemotion.targets import Target


class Analysis:
    """Raises `TooHard` if the shader is past what lowering takes."""

    def __init__(
        self,
        graph: Graph,
        index: int,
        fragment: Program,
        partners: Mapping[int, Program],
        bystanders: Sequence[Program],
        assumptions: Assumptions,
        target: Target,
    ) -> None:
        if has_open_macros(fragment) and re.search(r"\.\s*length\b", fragment.text):
            raise TooHard("it asks for the length of an array, which a macro of the host's may set")
        for program in (fragment, *partners.values()):
            _require_whole_view(program)
        self.graph = graph
        self.fragment = fragment
        self.partners = partners
        self.bystanders = bystanders
        self.builds: Sequence[Build] = Tracer(
            graph, assumptions.constants, cache(self._is_declarable)
        ).builds(fragment, partners)
        if not self.builds:
            raise TooHard("the two stages compile in no common configuration")
        programs = (fragment, *partners.values())
        self.words = frozenset[str]().union(*(each.words for each in (*programs, *bystanders)))
        self.has_flat = bool(partners) and all(
            has_in_and_out(c) for each in programs for c in each.units
        )
        self.precisions = {
            unit: _finest_precision(unit, fragment.source) for unit in fragment.units.values()
        }
        self.lookup_names: dict[Node, str] = {}
        maker = ListingMaker(self.builds, graph, self._shared_functions())
        self.listing: Listing = maker.listing(
            index, frozenset(self._unreadable(self.builds[0].trace))
        )
        self.addresses: Mapping[Site, Address] = maker.addresses

    def _is_declarable(self, name: str) -> bool:
        for vertex in self.partners.values():
            declared: dict[object, object] = {}
            for setting, vertex_unit, unit in settings(vertex, self.fragment):
                for uniform in (
                    v for v in unit.variables if v.name == name and v.storage is Storage.UNIFORM
                ):
                    shape = (uniform.type, uniform.precision)
                    if declared.setdefault(setting, shape) != shape or not (
                        vertex_unit
                        and can_share(uniform, setting, vertex_unit, self.fragment, self.bystanders)
                    ):
                        return False
        return True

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
                name = (
                    sampler.op is ops.UNIFORM
                    and sampler.data.name not in hidden
                    and self._lookup_name(computation.span)
                )
                if name:
                    self.lookup_names[sampler] = name
                else:
                    yield from computation.values

    def _unsafe_names(self, unit: Unit) -> Iterator[str]:
        """Those that a local hides, that are declared late, or that would coarsen an expression."""
        local_names = {variable.name for variable in private_variables(unit)}
        first_function = min(function.span.start for function in unit.functions)
        for name, type_, variable in members(unit).values():
            is_late = variable.span is not None and variable.span.start > first_function
            is_coarse = type_.base is Base.FLOAT and variable.precision < self.precisions[unit]
            if (
                variable.name in local_names
                or is_late
                or is_coarse
                or type_.base in (Base.INT, Base.UINT, Base.BOOL)
            ):
                yield name

    def _lookup_name(self, call: Span) -> str | None:
        """A spelling of the plain lookup function that is right in every configuration."""
        units = self.fragment.units
        names = {
            c: [
                n.name
                for n in all_nodes(unit)
                if isinstance(n, tree.Builtin) and n.span == call and is_lookup(n)
            ][:1]
            for c, unit in units.items()
        }
        return one_spelling({c: name for c, name in names.items() if name}, units, call.start)


def _require_whole_view(program: Program) -> None:
    if not program.is_exhaustive:
        raise TooHard("it has too many configurations to check a rewrite in all of them")
    if (offset := unread_branch(program)) is not None:
        place = program.source.locate(offset)
        raise TooHard(
            f"the branch at {place.file}:{place.line} is in no configuration that compiles"
        )
    if program.stage is Stage.VERTEX and re.search(r"invariant\s*\(\s*all", program.text):
        raise TooHard("the vertex shader asks for every output to be invariant")


def _finest_precision(unit: Unit, source: Source) -> Precision:
    """The precision of carriers: enough for anything that they could stand in for."""
    variables = (*unit.variables, *private_variables(unit))
    floats = (v for v in variables if v.span and (v.type.element or v.type).base is Base.FLOAT)
    finest = max((*(v.precision for v in floats), *(f.default_precision for f in unit.functions)))
    # The tree keeps no precision for a struct's members or a function's result.
    spans = [n.span for n in all_nodes(unit) if isinstance(n, tree.Declaration) and n.defines_type]
    spans += (Span(function.span.start, function.body.span.start) for function in unit.functions)
    words = {word for span in spans for word in re.findall(r"\w+", source[span])}
    expanded = {unit.macros[word].text if word in unit.macros else word for word in words}
    least = Precision.HIGH if "highp" in expanded else Precision.MEDIUM
    return max(finest, least) if finest else finest
