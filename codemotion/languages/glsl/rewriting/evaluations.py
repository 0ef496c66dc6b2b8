"""Finds the author's expressions behind the values and the sites of a plan."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from codemotion.ir import operations as ops
from codemotion.ir.graph import Node, Type, Values, unvaried
from codemotion.ir.plan import Carried, Expression, Read, Regrouped
from codemotion.ir.sites import Site, Use, WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.evaluation_paths import (
    EditPath,
    Iteration,
    Specialization,
    Step,
)
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.merge_traces import EditAddress, live_works
from codemotion.languages.glsl.lowering.regrouped_work import RegroupedForm
from codemotion.languages.glsl.lowering.regrouping_rules import Applied, Kept, Part, Slow
from codemotion.languages.glsl.lowering.texture_lookups import is_lookup
from codemotion.languages.glsl.lowering.trace import Frame, OperandRead
from codemotion.languages.glsl.rewriting.line_insertion import definition_of, has_comment
from codemotion.languages.glsl.tree import Place
from codemotion.languages.glsl.tree_queries import assignment_counts, nodes_at, nodes_by_place
from codemotion.languages.glsl.types import Precision


class RouteStep(NamedTuple):
    """A call, or one iteration of a loop, in terms that hold in every configuration."""

    place: Place | None
    iteration: int = 0
    counter: str = ""
    value: float = 0  # of the counter


Route = tuple[RouteStep, ...]  # from `main` inwards


class Evaluation(NamedTuple):
    """One of the times that an expression is evaluated."""

    place: Place
    route: Route
    lanes: tuple[int, ...] = ()  # of its value, if not all


class Evaluations:
    """Those of the pair's most general build."""

    def __init__(self, pair: LoweredPair) -> None:
        self._pair = pair
        self._build = pair.builds[0]

    @cached_property
    def _readings(self) -> dict[Values, list[OperandRead]]:
        found = defaultdict(list)
        for reading in self._build.trace.readings:
            if reading.place:
                found[reading.nodes].append(reading)
        return found

    def of_values(self, values: Values) -> list[Evaluation]:
        """The outermost come first, and of those the reads of a variable, which name the value."""
        nodes = nodes_by_place(self._build.fragment_unit)
        found = [*map(_evaluation, self._readings.get(values, ())), *self._matrices.get(values, ())]
        in_vectors = (
            first._replace(lanes=tuple(lanes[value] for value in values))
            for first, lanes in self._vectors.get(values[0], ())
            if all(value in lanes for value in values)
        )
        return sorted(
            [*found, *in_vectors],
            key=lambda each: (len(each.route), not isinstance(nodes.get(each.place), tree.Name)),
        )

    @cached_property
    def _matrices(self) -> dict[Values, list[Evaluation]]:
        """The operands of products. A matrix is no site, so the trace lists no reading of it."""
        found = defaultdict(list)
        for each in self._build.trace.computations:
            operands = tree.children(each.written) if each.written else ()
            for operand, reading in zip(operands, each.readings, strict=False):
                assert isinstance(operand, tree.Expression)
                if operand.type.is_matrix and operand.place:
                    route = tuple(map(_entry, reading.frames))
                    found[reading.nodes].append(Evaluation(operand.place, route))
        return found

    @cached_property
    def _vectors(self) -> dict[Node, list[tuple[Evaluation, dict[Node, int]]]]:
        """For each value, the variables that are read through swizzles and have it in a lane."""
        unit, found = self._build.fragment_unit, defaultdict(list)
        variables: dict[object, tuple[Evaluation, dict[Node, int]]] = {}
        for reading in self._build.trace.readings:
            match nodes_by_place(unit).get(reading.place):
                case tree.Swizzle(tree.Name(variable, place=Place() as place), lanes):
                    if variable.is_writable and not assignment_counts(unit)[variable]:
                        first = _evaluation(reading)._replace(place=place)
                        known = variables.setdefault((variable, first.route), (first, {}))
                        known[1].update(zip(reading.nodes, lanes, strict=True))
        for known in variables.values():
            for value in known[1]:
                found[value].append(known)
        return found

    def of_site(self, site: Site) -> Evaluation | None:
        return next(map(_evaluation, self._readings_at(site)), None)

    def _readings_at(self, site: Site) -> list[OperandRead]:
        place = self._pair.addresses[site].place
        return [r for r in self._readings.get(general(site.values), ()) if r.place == place]

    def plain_reads(self, replaced: Collection[Site]) -> dict[Site, Expression]:
        """In a loop or a helper that is copied anyway, the tap at `uv + 0.0 * step` reads `uv`.

        So it does in a macro whose other uses are all written out, which can then go. One that
        has a comment stays for that tap, since the comment would be left with nothing to describe.
        """
        pair, found = self._pair, dict[Site, Expression]()
        copies: dict[object, list[Site]] = defaultdict(list)
        for site, address in pair.addresses.items():
            copies[_in_any_copy(address)].append(site)

        def is_plain(site: Site) -> bool:
            inputs = {value.data.name if value.op is ops.INPUT else None for value in site.values}
            is_input = len(inputs) == 1 and None not in inputs
            return is_input and pair.listing.unreadable.isdisjoint(site.values)

        def can_go(path: EditPath) -> bool:
            macros = [step for step in path if isinstance(step, tree.Expansion)]
            definitions = (definition_of(each, pair.fragment.source) for each in macros)
            return bool(macros) and not any(map(has_comment, definitions))

        for sites in copies.values():
            left = [site for site in sites if site not in replaced]
            path, plain = pair.addresses[sites[0]].path, list(filter(is_plain, left))
            is_copied = any(isinstance(step, Iteration | Specialization) for step in path)
            if len(left) < len(sites) and (is_copied or (plain == left and can_go(path))):
                found |= {site: Read(site.values) for site in plain}
        return found

    def plain_uniforms(self, replacements: Mapping[Site, Expression]) -> dict[Site, Expression]:
        """A regrouped operand that is just a uniform needs no carrier, if the other is precise."""
        pair, found = self._pair, dict[Site, Expression]()

        def is_uniform(site: Site) -> bool:
            names = {
                v.data.name if v.op is ops.UNIFORM and v.type is Type.FLOAT else ""
                for v in site.values
            }
            return len(names) == 1 and "" not in names and pair.is_in_view(names.pop())

        def is_precise(part: Part, form: RegroupedForm, beside_precise: bool = False) -> bool:
            if isinstance(part, Kept):
                return all(
                    _least_precision(node) >= pair.finest_precision(unit)
                    for unit in pair.precisions
                    for node in nodes_at(part.span, unit)
                )
            if isinstance(part, Applied):
                other, last = sorted(part.operands, key=lambda each: isinstance(each, Slow))
                lends = is_precise(other, form)
                return is_precise(last, form, lends) or lends
            site, *columns = form.sites[part]
            is_carried = isinstance(replacements[site], Carried)
            if is_carried and beside_precise and not columns and is_uniform(site):
                found[site] = Read(site.values)
            return is_carried

        for way in (each.way for each in replacements.values() if isinstance(each, Regrouped)):
            if way.gathered:
                is_precise(pair.regrouped[way].found.new, pair.regrouped[way])
        return found

    def repeats(self, replacements: Mapping[Site, Expression]) -> dict[Site, Expression]:
        """Where some uses of a macro read a carrier, so do the others with the same value there.

        Placement leaves out a use that it prices as free. With it, the definition can be edited.
        """
        addresses = self._pair.addresses
        carried = {
            (addresses[site].span, site.values): expression
            for site, expression in replacements.items()
            if isinstance(expression, Carried) and addresses[site].is_in_macro_body
        }
        return {
            site: carried[address.span, site.values]
            for site, address in addresses.items()
            if (address.span, site.values) in carried
            and not (site in replacements or site.fixed or site.use is Use.GATHERED)
            and all(isinstance(step, tree.Expansion) for step in address.path)
            and all(value.finite for value in site.values)
        }

    def at_definitions(self, replacements: Mapping[Site, Expression]) -> dict[Site, Expression]:
        """Replaces a carried value where the author computes it, and not where it is used.

        Placement prices the two alike. Only a definition that the plan leaves dead is taken, so
        the same uses get the carried value either way.
        """
        listing, addresses = self._pair.listing, self._pair.addresses
        live = set(live_works(listing.works, listing.outputs, listing.effects, replacements))
        # The uses of other builds are not listed, and might not survive a carried infinity.
        is_one_trace = len({build.trace for build in self._pair.builds}) == 1
        result: dict[Site, Expression] = {}
        for site, expression in replacements.items():
            best = inner = site
            may_move = (
                isinstance(expression, Carried)
                and (is_one_trace or all(value.finite for value in site.values))
                and len({reading.value for reading in self._readings_at(site)}) == 1
            )
            while may_move and len(inner.producers) == 1:
                (copy,) = inner.producers
                if copy.kind is not WorkKind.COPY or copy in live:
                    break
                (inner,) = copy.operands
                is_same = inner in addresses and inner.values == site.values
                is_as_clear = len(inner.written_out) <= len(best.written_out)
                if is_same and is_as_clear and inner.expansions_needed <= best.expansions_needed:
                    best = inner
            result.setdefault(best, expression)
        return result


def _in_any_copy(address: EditAddress) -> object:
    """The same for each iteration of a loop, each call of a helper and each use of a macro."""

    def written(step: Step) -> object:
        if isinstance(step, Iteration):
            return step.unrolling
        return step.function if isinstance(step, Specialization) else step.body

    return address.span, *map(written, address.path)


def _least_precision(node: tree.Node) -> Precision:
    """That an expression is sure to have."""
    match node:
        case tree.Name(variable):
            return variable.precision
        case tree.Member():
            return node.precision
        case tree.Call(function):
            return function.precision
        case tree.Swizzle() | tree.Unary() | tree.Binary("+" | "-" | "*" | "/"):
            return max(map(_least_precision, tree.children(node)))
        case tree.Construct(arguments) | tree.Builtin(_, arguments) if not (
            isinstance(node, tree.Builtin) and is_lookup(node)
        ):
            return max(map(_least_precision, arguments), default=Precision.NONE)
    return Precision.NONE


def general(values: Values) -> Values:
    """A site's values in the first build."""
    return tuple(map(unvaried, values))


def _evaluation(reading: OperandRead) -> Evaluation:
    assert reading.place
    return Evaluation(reading.place, tuple(map(_entry, reading.frames)))


def _entry(frame: Frame) -> RouteStep:
    run, iteration = frame
    if run.counter and run.counts:
        return RouteStep(run.node.place, iteration, run.counter.name, run.counts[iteration])
    return RouteStep(run.node.place, iteration)
