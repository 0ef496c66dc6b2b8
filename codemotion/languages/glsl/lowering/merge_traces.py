"""Folds the traces of all builds into the one listing that motion sees.

The work and its costs are those of the first, most general build. A site's values are those of
every build, so whatever motion proves about a site holds in all of them.
"""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Type, Values
from codemotion.ir.plan import Expression, Regrouped
from codemotion.ir.sites import Listing, Site, Use, Work, WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.awkward_edits import AwkwardEdits
from codemotion.languages.glsl.lowering.evaluation_paths import (
    EditPath,
    EditPaths,
    Iteration,
    Specialization,
    added_texts,
)
from codemotion.languages.glsl.lowering.regrouped_work import RegroupedWork
from codemotion.languages.glsl.lowering.regrouping import Regrouper
from codemotion.languages.glsl.lowering.regrouping_ranges import RegroupingRanges
from codemotion.languages.glsl.lowering.scalar_operations import ScalarOperations
from codemotion.languages.glsl.lowering.trace import (
    Computation,
    OperandRead,
    Trace,
    Value,
    nodes_of,
)
from codemotion.languages.glsl.lowering.trace_builds import TracedBuild
from codemotion.languages.glsl.preprocessing.lexer import split_file
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Expansion, Place
from codemotion.languages.glsl.tree_queries import (
    assignment_counts,
    has_no_high_operand,
    nodes_by_place,
    nodes_of_functions,
)
from codemotion.source import Source, Span, Stage

_STEPPED_OUTPUTS = ("gl_FragDepth", "gl_FragDepthEXT")


class EditAddress(NamedTuple):
    """The text to replace, and what must be written out first."""

    path: EditPath
    span: Span

    @property
    def place(self) -> Place:
        macros = takewhile(lambda step: isinstance(step, Expansion), reversed(self.path))
        return Place(self.span, tuple(m for m in macros if isinstance(m, Expansion))[::-1])

    @property
    def is_in_macro_body(self) -> bool:
        """Whether only macros lead to it, and the text names none of the last one's parameters."""
        macros = self.place.expansions
        return bool(macros and self.path == macros) and not any(
            mention.start in range(*self.span) for mention, _ in macros[-1].parameters
        )

    @property
    def affected_spans(self) -> list[Span]:
        """Places in the functions whose text, or a copy of it, the replacement ends up in."""
        spans = [self.span]
        for step in self.path:
            if isinstance(step, Specialization):
                spans += step.name, step.function
            else:
                spans.append(
                    step.unrolling.loop if isinstance(step, Iteration) else step.invocation
                )
        return spans


class ListingBuilder:
    def __init__(
        self,
        builds: Sequence[TracedBuild],
        graph: Graph,
        source: Source,
        uneditable: Collection[Span],
        ranges: RegroupingRanges,
        carries_uniforms: bool = False,
        reduces_floors: bool = False,
    ) -> None:
        self._carries_uniforms = carries_uniforms
        self.addresses: dict[Site, EditAddress] = {}
        self._builds, self._source = builds, source
        self._graph = graph
        self._traces = list(dict.fromkeys(build.trace for build in builds))
        units = {build.fragment_unit for build in builds}
        self._paths = EditPaths(self._traces, split_file(source), units, uneditable)
        self._readings: dict[Trace, dict[Place, list[OperandRead]]] = {}
        for trace in self._traces:
            by_place = self._readings[trace] = {}
            for reading in trace.readings:
                if place := reading.place:
                    by_place.setdefault(place, []).append(reading)
        self._instances: dict[Place, dict[EditPath, Values]] = {}
        self._copies: dict[EditAddress, Work] = {}
        self._awkward = AwkwardEdits(self._builds[0].fragment_unit, self._source)
        self._differing: dict[Span, bool] = {}  # whether a text in a macro has several values
        self._made: dict[Computation, Work] = {}
        self._works: list[Work] = []
        effects = Effects(unit.open_text for unit in units)
        regrouper = Regrouper(self._traces, graph, source, effects, self._may_regroup, ranges)
        found = regrouper.found
        if reduces_floors:
            found |= regrouper.floors(self._is_editable_in_place)
        self.regrouped = RegroupedWork(found, self._traces[0], graph, self._gathered)

    def _may_regroup(self, place: Place) -> bool:
        """The new operands are `highp`, and so would double the width of coarse arithmetic."""
        units = (each.fragment_unit for each in self._builds)
        nodes = (nodes_by_place(unit).get(place) if unit.names_highp else None for unit in units)
        widens = all(node and has_no_high_operand(node) for node in nodes)
        return not widens and self._is_editable_in_place(place)

    def _is_editable_in_place(self, place: Place) -> bool:
        return self._paths.is_editable(place) and not self._paths.has_inactive_callers(place)

    def _gathered(self, by_trace: Mapping[Trace, Values], near: Place) -> Site | None:
        """A site for new values. Its address only says which text has a use for them."""
        if not (values := self._variants(by_trace, by_trace[self._traces[0]])):
            return None
        site = Site(len(self._works), Use.GATHERED, values, tuple(range(len(values))), ())
        self.addresses[site] = EditAddress(near.expansions, near.span)
        return site

    def listing(self, program: int, unreadable: frozenset[Node]) -> Listing:
        trace, *others = self._traces
        results = [scalar.node for value in trace.outputs.values() for scalar in value]
        results += (node for c in trace.effects for each in c.readings for node in each.nodes)
        operations = ScalarOperations(results)
        for c in trace.computations:
            operands = tuple(self._operand(reading) for reading in c.readings)
            scalars = operations.between(c.values, {n for each in c.readings for n in each.nodes})
            self._made[c] = self._add(c.span, c.kind, c.values, operands, c.count, scalars)
            if site := self.regrouped.choice(c, self._made[c], operations):
                self._made[c] = self._add(c.span, WorkKind.COPY, c.values, [site], 0)
        outputs = [self._site(value) for value in trace.outputs.values()]
        elsewhere = tuple(s.node for t in others for value in t.outputs.values() for s in value)
        outputs.append(Site(len(self._works), Use.OPERAND, elsewhere, (), (), fixed=True))
        effects = tuple(self._made[computation] for computation in trace.effects)
        works = live_works(self._works, outputs, effects)
        exact = tuple(node for each in self._traces for node in _exact(each))
        feedback: dict[Node, Values] = {}
        for node, values in (item for each in self._traces for item in each.feedback.items()):
            feedback[node] = feedback.get(node, ()) + values
        return Listing(
            program,
            Stage.FRAGMENT,
            works,
            tuple(outputs),
            effects,
            (),
            exact,
            (),
            unreadable,
            feedback,
            may_be_regrouped=False,
            differentiated=tuple(node for each in self._traces for node in each.differentiated),
        )

    def _add(
        self,
        span: Span,
        kind: WorkKind,
        values: Values,
        sites: Sequence[Site],
        count: int,
        scalars: frozenset[Node] = frozenset(),
    ) -> Work:
        self._works.append(Work(len(self._works), span, kind, values, tuple(sites), count, scalars))
        return self._works[-1]

    def _operand(self, reading: OperandRead) -> Site:
        address, values = self._address(reading)
        if address is None:
            return self._site(reading.value, reading.is_coordinate)
        # Evaluations that one edit changes share a site, as a compiler computes them once.
        if address not in self._copies:
            site = self._site(reading.value, reading.is_coordinate, values, address)
            self.addresses[site] = address
            self._copies[address] = self._add(address.span, WorkKind.COPY, reading.nodes, [site], 0)
        lanes, copy = tuple(range(len(values))), self._copies[address]
        return Site(len(self._works), Use.OPERAND, reading.nodes, lanes, (copy,), fixed=True)

    def _site(
        self,
        value: Value,
        is_coordinate: bool = False,
        values: Values = (),
        address: EditAddress | None = None,
    ) -> Site:
        nodes = nodes_of(value)
        inputs = tuple([node for node in nodes if node.op is ops.INPUT])
        return Site(
            len(self._works),
            Use.COORDINATE if is_coordinate else Use.OPERAND,
            values or nodes,
            tuple(range(len(nodes))),
            tuple({self._made[producer]: None for _, producer in value if producer}),
            inputs,
            is_coordinate and inputs == nodes and not is_unswizzled_input(nodes),
            not values,
            len(address.path) if address else 0,
            written_out=self._written_out(address) if address else (),
            is_named=bool(address and not address.path and address.place in self._named_values),
        )

    @cached_property
    def _named_values(self) -> set[Place | None]:
        unit = self._builds[0].fragment_unit
        declarators = (n for n in nodes_of_functions(unit) if isinstance(n, tree.Declarator))
        return {
            each.initializer.place
            for each in declarators
            if each.initializer and not assignment_counts(unit)[each.variable]
        }

    def _written_out(self, address: EditAddress) -> tuple[tuple[Hashable, int], ...]:
        """A macro whose uses all have one value there is edited where it is defined."""
        macros = (step for step in address.path if isinstance(step, Expansion))
        loops = (step.unrolling for step in address.path if isinstance(step, Iteration))
        objections = (*self._awkward.of_writing_out(macros), *self._awkward.of_unrolling(loops))
        added = (*added_texts(address.path), *objections)
        if awkward := tuple(self._awkward.of_replacing(address.place, address.span)):
            return (*added, *awkward)
        if address.is_in_macro_body and address.span not in self._differing:
            trace = self._traces[0]
            found = (
                rs for place, rs in self._readings[trace].items() if place.span == address.span
            )
            self._differing[address.span] = len({r.nodes for rs in found for r in rs}) > 1
        if address.is_in_macro_body and not self._differing[address.span]:
            return ()
        return added

    def _address(self, reading: OperandRead) -> tuple[EditAddress | None, Values]:
        place = reading.expression.place if reading.expression else None
        is_free = not any(scalar.producer for scalar in reading.value)
        is_dear = self._carries_uniforms and any(
            node.op is ops.UNIFORM and node.type is Type.FLOAT for node in reading.nodes
        )
        if place is None or (is_free and not (reading.is_coordinate or is_dear)):
            return None, ()
        if place not in self._instances:
            self._instances[place] = self._instances_of(place)
        instances = self._instances[place]
        is_in_place = place.expansions in instances
        path = place.expansions if is_in_place else self._paths.to(reading.frames, place)
        if path is None or path not in instances:
            return None, ()
        return EditAddress(path, place.span), instances[path]

    def _instances_of(self, place: Place) -> dict[EditPath, Values]:
        """The values behind each edit that can be made at a place."""
        if not self._paths.is_editable(place):
            return {}
        seen = {t: by_place[place] for t, by_place in self._readings.items() if place in by_place}
        is_invariant = not self._paths.has_inactive_callers(place) and all(
            len({r.nodes for r in readings}) == 1 for readings in seen.values()
        )
        tables: dict[Trace, dict[EditPath | None, Values]] = {}
        for trace, readings in seen.items():
            table = tables[trace] = {}
            for reading in readings:
                path = place.expansions if is_invariant else self._paths.to(reading.frames, place)
                if table.setdefault(path, reading.nodes) != reading.nodes and path is not None:
                    return {}
        first = tables[self._traces[0]]
        instances = {}
        for path, values in first.items():
            by_trace = {trace: table.get(path) for trace, table in tables.items()}
            if path is not None and (variants := self._variants(by_trace, values)):
                instances[path] = variants
        return instances

    def _variants(self, by_trace: Mapping[Trace, Values | None], first: Values) -> Values:
        """A value for each build. Empty if no `#if` in the vertex shader could choose it."""
        if all(by_trace.get(trace) == first for trace in self._traces):
            return first
        size = len(first)
        by_setting: dict[object, Values] = {}
        for build in self._builds:
            if values := by_trace.get(build.trace):
                known = by_setting.setdefault((build.vertex, build.setting), values)
                if known != values or len(values) != size:
                    return ()
        # A build that never gets here needs no value, and must not be made to declare uniforms.
        unused = (self._graph.constant(0),) * size
        chosen = [by_setting.get((build.vertex, build.setting), unused) for build in self._builds]
        return tuple(map(self._graph.variant, zip(*chosen, strict=True)))


def is_unswizzled_input(nodes: Values) -> bool:
    return all(
        node.op is ops.INPUT and (node.data.name, node.data.lane) == (nodes[0].data.name, lane)
        for lane, node in enumerate(nodes)
    )


def _exact(trace: Trace) -> Iterator[Node]:
    yield from trace.exact
    for variable, value in trace.outputs.items():
        if variable.name in _STEPPED_OUTPUTS:
            yield from (scalar.node for scalar in value)


def live_works(
    works: Sequence[Work],
    outputs: Sequence[Site],
    effects: Sequence[Work],
    replaced: Mapping[Site, Expression] = {},
) -> tuple[Work, ...]:
    """Those that the outputs and the effects need, other than through a replaced site."""
    live = {*effects, *(work for site in outputs for work in site.producers)}
    found = []
    for work in filter(live.__contains__, reversed(works)):
        ways = (replaced.get(site) for site in work.operands)
        for each in (work, *(new.way.work for new in ways if isinstance(new, Regrouped))):
            found.append(each)
            kept = (site for site in each.operands if site not in replaced)
            live.update(producer for site in kept for producer in site.producers)
    return tuple(reversed(found))
