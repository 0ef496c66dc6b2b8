"""Makes a plan's replacements in the fragment shader, and declares what they read."""

from collections.abc import Mapping

from codemotion.ir import plan as plans
from codemotion.ir.graph import Node
from codemotion.ir.plan import Expression, Plan
from codemotion.languages.glsl.lowering.evaluation_paths import Iteration, Specialization
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.merge_traces import EditAddress
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.rewriting.expression_printer import (
    ATOM,
    PRODUCT,
    SIGNED,
    SUM,
    NamedLane,
    Printer,
    TermBuilder,
    Text,
    swizzled,
)
from codemotion.languages.glsl.rewriting.ifdef_generation import (
    conditional_rows,
    one_spelling,
    precision_words,
    require_uncaptured,
)
from codemotion.languages.glsl.rewriting.line_insertion import above_heading, lines_before
from codemotion.languages.glsl.rewriting.new_variables import (
    FreshNames,
    HostUniforms,
    NewVarying,
    declare_varyings,
    precision_row,
)
from codemotion.languages.glsl.rewriting.unroll_and_specialize import Specializer
from codemotion.languages.glsl.tree import Configuration, Function, Precision, Unit
from codemotion.languages.glsl.tree_queries import io_vectors
from codemotion.source import Edit, Span, Stage


class FragmentEditor:
    def __init__(
        self, pair: LoweredPair, plan: Plan, varyings: Mapping[int, NewVarying], names: FreshNames
    ) -> None:
        self.hosted = HostUniforms(names.fresh)
        self._pair = pair
        self._varyings = varyings
        self._names = names
        self._members = io_vectors(pair.builds[0].fragment_unit)
        self._terms = TermBuilder(pair.graph, self._stored)
        self._texts = {
            pair.addresses[site]: self._spell(expression, len(site.values))
            for site, expression in plan.replacements.items()
        }

    def _stored(self, leaf: Node) -> NamedLane:
        return NamedLane(leaf.data.name, self._members[leaf.data.name].type.size, leaf.data.lane)

    def _spell(self, expression: Expression, size: int) -> Text:
        match expression:
            case plans.Constants(values):
                return self._of(tuple(map(self._pair.graph.constant, values)))
            case plans.Read(leaves):
                return self._of(leaves)
            case plans.Carried(number, lanes):
                varying = self._varyings[number]
                return Text(swizzled(varying.name, varying.size, lanes), ATOM, size)
            case plans.Hosted(values):
                stored = self.hosted.store(values)
                return Text(swizzled(stored[0].name, 4, [each.lane for each in stored]), ATOM, size)
            case plans.Negated(operand):
                return Text(f"-{self._spell(operand, size).at(ATOM)}", SIGNED, size)
            case plans.Sum(terms):
                return Text(" + ".join(self._product(term, size) for term in terms), SUM, size)
            case plans.Fetch(like, coordinate, channels):
                lookup = like.values[0].data
                at = self._spell(coordinate, lookup.dimensions).text
                function = self._pair.lookup_names[lookup.sampler]
                call = f"{function}({lookup.sampler.data.name}, {at})"
                return Text(swizzled(call, 4, channels), ATOM, size)
        raise AssertionError("a GLSL plan reads no value from a temporary")

    def _of(self, values: tuple[Node, ...]) -> Text:
        term = self._terms.of(values)
        return Printer([term]).spell(term)

    def _product(self, factors: tuple[Expression, ...], size: int) -> str:
        if len(factors) == 1:
            return self._spell(factors[0], size).at(PRODUCT)
        return " * ".join(self._spell(_as_scalar(factor), size).at(SIGNED) for factor in factors)

    def edits(self) -> list[Edit]:
        program, precisions = self._pair.fragment, self._pair.precisions
        units, source, varyings = program.units, program.source, list(self._varyings.values())
        starts = [span.start for address in self._texts for span in _affected_spans(address)]
        firsts: dict[Configuration, Function] = {}
        for configuration, unit in units.items():
            edited = (f for f in unit.functions if any(at in range(*f.span) for at in starts))
            firsts[configuration] = next(edited, unit.main)
        texts = [text.text for text in self._texts.values()]
        for unit in units.values():
            require_uncaptured(texts, unit, source, but=self._pair.lookup_names.values())
        explicit = {
            c: precision_words(c, precisions[u], _default(u, u.main)) for c, u in units.items()
        }
        # A helper may have another default precision than main.
        has_one_default = all(
            len({f.default_precision for f in u.functions}) == 1 for u in units.values()
        )
        start = min(function.span.start for function in firsts.values())
        parameters = one_spelling(explicit, units, start) if has_one_default else None
        edits = Specializer(source, self._names.fresh, parameters).edits(self._texts)
        for span in dict.fromkeys(function.span for function in firsts.values()):
            here = {c: u for c, u in units.items() if any(f.span == span for f in u.functions)}
            first = {c: firsts[c] for c in here if firsts[c].span == span}
            if not all(function.place for function in first.values()):
                why = "there is no ordinary text in front of which to declare the carriers"
                raise UnsupportedError(why, span)
            offset = above_heading(source, span.start)
            wanted = {c: (precisions[units[c]], _default(units[c], f)) for c, f in first.items()}
            precision = precision_row(wanted, units, offset)
            rows = self.hosted.declarations(precision)
            rows += declare_varyings(varyings, Stage.FRAGMENT, precision, units, offset)
            if lines := conditional_rows(rows, here):
                edits.insert(0, lines_before(source, offset, [*lines, ""]))
        return edits


def _default(unit: Unit, function: Function) -> Precision:
    """If other macros may lower the default, what has to be `highp` must say so."""
    is_unreliable = unit.open_text.has_precision and unit.names_highp
    return Precision.NONE if is_unreliable else function.default_precision


def _as_scalar(factor: Expression) -> Expression:
    if isinstance(factor, plans.Constants) and len(set(factor.values)) == 1:
        return plans.Constants(factor.values[:1])
    return factor


def _affected_spans(address: EditAddress) -> list[Span]:
    """Places in the functions whose text, or a copy of it, the replacement ends up in."""
    spans = [address.span]
    for step in address.path:
        if isinstance(step, Specialization):
            spans += step.name, step.function
        else:
            spans.append(step.unrolling.loop if isinstance(step, Iteration) else step.invocation)
    return spans
