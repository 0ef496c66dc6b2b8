"""Makes a plan's replacements in the fragment shader, and declares what they read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby

from codemotion.ir import plan as plans
from codemotion.ir.graph import Node
from codemotion.ir.plan import Expression
from codemotion.ir.sites import Site, Use
from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.merge_traces import EditAddress
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.preprocessing.lexer import split_file
from codemotion.languages.glsl.rewriting.carrier_layout import (
    CarrierLayout,
    NewVarying,
    VaryingLane,
)
from codemotion.languages.glsl.rewriting.declaration_placement import DeclarationPlacer
from codemotion.languages.glsl.rewriting.expression_printer import (
    ATOM,
    PRODUCT,
    SIGNED,
    SUM,
    NamedLane,
    Printer,
    TermBuilder,
    Text,
    float_type,
    swizzled,
)
from codemotion.languages.glsl.rewriting.ifdef_generation import (
    one_spelling,
    precision_words,
    require_uncaptured,
)
from codemotion.languages.glsl.rewriting.line_insertion import glsl_layout
from codemotion.languages.glsl.rewriting.new_variables import (
    FreshNames,
    HostUniforms,
    declare_varyings,
    precision_row,
)
from codemotion.languages.glsl.rewriting.regrouped_text import regrouped_text
from codemotion.languages.glsl.rewriting.unroll_and_specialize import Specializer
from codemotion.languages.glsl.rewriting.vertex_scope import FIRST_LANES
from codemotion.languages.glsl.tree import Configuration, Construct, Expansion, Function, Unit
from codemotion.languages.glsl.tree_queries import (
    has_no_high_operand,
    io_vectors,
    is_alike_in,
    nodes_by_place,
    parents,
)
from codemotion.languages.glsl.types import Precision
from codemotion.source import Edit, Span
from codemotion.source.numbers import spell_float


class FragmentEditor:
    def __init__(
        self,
        pair: LoweredPair,
        replacements: Mapping[Site, Expression],
        layout: CarrierLayout,
        hosted: HostUniforms,
        names: FreshNames,
    ) -> None:
        self.hosted = hosted
        self._pair = pair
        self._layout = layout
        self._names = names
        self._members = io_vectors(pair.builds[0].fragment_unit)
        self._terms = TermBuilder(pair.graph, self._stored)
        self._texts = {
            self._widened(pair.addresses[site]): self._spell(expression, len(site.values))
            for site, expression in replacements.items()
            if not (site.use is Use.GATHERED or isinstance(expression, plans.Regrouped))
        }
        carried = (
            pair.addresses[s] for s, e in replacements.items() if isinstance(e, plans.Carried)
        )
        # The nests of macros whose bodies now stand in their place and read a varying.
        self.written_out = sorted({each.place.expansions for each in carried} - {()})
        for form in (
            pair.regrouped[e.way] for e in replacements.values() if isinstance(e, plans.Regrouped)
        ):
            text = regrouped_text(
                form,
                pair.fragment.source,
                lambda s, scalar: self._operand(replacements[s], len(s.values), scalar),
            )
            self._texts.setdefault(EditAddress((), form.found.place.span), text)
        self.copies: dict[str, Span] = {}  # of functions: each one's name, and its original

    def _widened(self, address: EditAddress) -> EditAddress:
        """Takes in a constructor that would be left with nothing to do, as in `vec2(offset)`."""
        unit = self._pair.builds[0].fragment_unit
        node = nodes_by_place(unit)[address.place]
        parent, units = parents(unit).get(node), self._pair.fragment.units.values()
        if not isinstance(parent, Construct) or parent.type != getattr(node, "type", None):
            return address
        is_near = parent.place and parent.place.expansions == address.place.expansions
        is_plain = is_near and not parent.is_open and len(parent.arguments) == 1
        if parent.place and is_plain and is_alike_in(parent.place, units):
            return address._replace(span=parent.place.span)
        return address

    def _stored(self, leaf: Node) -> NamedLane:
        return NamedLane(leaf.data.name, self._members[leaf.data.name].type.size, leaf.data.lane)

    def _spell(self, expression: Expression, size: int) -> Text:
        match expression:
            case plans.Constants(values):
                return self._of(tuple(map(self._pair.graph.constant, values)))
            case plans.Read(leaves):
                return self._of(leaves)
            case plans.Carried():
                return self._carried(self._layout.sources(expression), size)
            case plans.Hosted(values):
                stored = self.hosted.store(values)
                return Text(swizzled(stored[0].name, 4, [each.lane for each in stored]), ATOM, size)
            case plans.Negated(operand):
                return Text(f"-{self._spell(operand, size).at(ATOM)}", SIGNED, size)
            case plans.Sum(terms):
                first, *others = (self._product(term, size) for term in terms)
                signed = (f" - {each[1:]}" if each[0] == "-" else f" + {each}" for each in others)
                return Text(first + "".join(signed), SUM, size)
            case plans.Fetch(like, coordinate, channels):
                lookup = like.values[0].data
                at = self._spell(coordinate, lookup.dimensions).text
                function = self._pair.lookup_names[lookup.sampler]
                call = f"{function}({lookup.sampler.data.name}, {at})"
                return Text(swizzled(call, 4, channels), ATOM, size)
        raise AssertionError("a GLSL plan reads no value from a temporary")

    def _carried(self, sources: Sequence[VaryingLane | Node], size: int) -> Text:
        parts = []
        for varying, run in groupby(sources, lambda s: isinstance(s, VaryingLane) and s.varying):
            if varying:
                lanes = [each.lane for each in run if isinstance(each, VaryingLane)]
                is_repeated = varying.size == 1 and len(lanes) < len(sources)
                whole = [swizzled(varying.name, varying.size, lanes)]
                parts += [varying.name] * len(lanes) if is_repeated else whole
            else:
                parts += (spell_float(each.data.value) for each in run if isinstance(each, Node))
        is_atom = len(parts) == 1 and not parts[0].startswith("-")
        text = parts[0] if is_atom else f"{float_type(len(sources))}({', '.join(parts)})"
        return Text(text, ATOM, size)

    def _of(self, values: tuple[Node, ...]) -> Text:
        term = self._terms.of(values)
        text = Printer([term]).spell(term)
        return text._replace(text=self._aliases.get(text.text, text.text))

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """The author's macros for some lanes of a vector, such as `vTexCoord`, by their text."""

        def defined(unit: Unit) -> set[tuple[str, str]]:
            start = min(function.span.start for function in unit.functions)
            early = ((name, m.text) for name, m in unit.macros.items() if m.defined_at <= start)
            return {(text.replace(" ", ""), name) for name, text in early}

        shared = set.intersection(*map(defined, set(self._pair.fragment.units.values())))
        return {text: name for text, name in sorted(shared) if FIRST_LANES.fullmatch(text)}

    def _product(self, factors: tuple[Expression, ...], size: int) -> str:
        if len(factors) == 1:
            return self._spell(factors[0], size).at(PRODUCT)
        texts = [self._operand(factor, size, may_be_scalar=True) for factor in factors]
        if all(text.size < size for text in texts):
            texts = [self._operand(f, size, isinstance(f, plans.Constants)) for f in factors]
        return " * ".join(text.at(SIGNED) for text in texts)

    def _operand(self, expression: Expression, size: int, may_be_scalar: bool) -> Text:
        """Beside a vector, `x` does for `vec3(x)`."""
        match expression if may_be_scalar else None:
            case plans.Constants(numbers) if len(set(numbers)) == 1:
                return self._spell(plans.Constants(numbers[:1]), 1)
            case plans.Read(leaves) if len(set(leaves)) == 1:
                return self._of(leaves[:1])
            case plans.Carried() as carried if len(set(self._layout.sources(carried))) == 1:
                return self._carried(self._layout.sources(carried)[:1], 1)
        return self._spell(expression, size)

    def edits(self) -> list[Edit]:
        program, precisions = self._pair.fragment, self._pair.precisions
        units, source, varyings = program.units, program.source, self._layout.varyings
        starts = [span.start for address in self._texts for span in address.affected_spans]
        firsts: dict[Configuration, Function] = {}
        for configuration, unit in units.items():
            edited = (f for f in unit.functions if any(at in range(*f.span) for at in starts))
            firsts[configuration] = next(edited, unit.main)
        texts = [text.text for text in self._texts.values()]
        own_macros = {*self._pair.lookup_names.values(), *self._aliases.values()}
        for unit in units.values():
            require_uncaptured(texts, unit, source, but=own_macros)
        explicit = {
            c: precision_words(c, precisions[u], _default(u, u.main)) for c, u in units.items()
        }
        # A helper may have another default precision than main.
        has_one_default = all(
            len({f.default_precision for f in u.functions}) == 1 for u in units.values()
        )
        start = min(function.span.start for function in firsts.values())
        parameters = one_spelling(explicit, units, start) if has_one_default else None
        specializer = Specializer(source, self._names, parameters, set(units.values()))
        edits = specializer.edits(self._in_definitions())
        self.copies = specializer.copied
        for span in dict.fromkeys(function.span for function in firsts.values()):
            here = {c: u for c, u in units.items() if any(f.span == span for f in u.functions)}
            first = {c: firsts[c] for c in here if firsts[c].span == span}
            if not all(function.place for function in first.values()):
                why = "there is no ordinary text in front of which to declare the carriers"
                raise UnsupportedError(why, span)
            offset = glsl_layout(source).above_heading(span.start)
            wanted = {c: (precisions[units[c]], _default(units[c], f)) for c, f in first.items()}
            precision = precision_row(wanted, units, offset)
            rows = self.hosted.declarations(precision)
            for varying in varyings:
                own = precision
                if self._may_be_medium(varying):
                    medium = {c: (Precision.MEDIUM, default) for c, (_, default) in wanted.items()}
                    own = precision_row(medium, units, offset)
                rows += declare_varyings([varying], source, own, units, offset)
            edits[:0] = DeclarationPlacer(source, here, offset).edits(rows)
        return edits

    def _may_be_medium(self, varying: NewVarying) -> bool:
        """Whether it replaces only per-draw text that had no `highp` operand.

        A `highp` carrier would raise all that reads it to 32 bits, which halves a Mali's speed.
        """
        units = self._pair.fragment.units
        if not all(c.es and not unit.open_text.has_precision for c, unit in units.items()):
            return False
        if not all(value.uniform for value in varying.values) or any(
            site.use is not Use.OPERAND for site in varying.readers
        ):
            return False
        places = [self._pair.addresses[site].place for site in varying.readers]
        texts = (nodes_by_place(unit).get(place) for unit in units.values() for place in places)
        return all(map(has_no_high_operand, filter(None, texts)))

    def _in_definitions(self) -> dict[EditAddress, Text]:
        """Where every use of a macro gets the same replacement, its definition is edited."""
        in_bodies: dict[tuple[Span, Span], dict[EditAddress, Text]] = defaultdict(dict)
        for address, text in self._texts.items():
            if address.is_in_macro_body:  # a macro that ignored its arguments would mislead
                in_bodies[address.place.expansions[-1].body, address.span][address] = text
        texts = dict(self._texts)
        for (body, span), found in in_bodies.items():
            if len(set(found.values())) == 1 and self._uses_of(body) == {a.path for a in found}:
                texts = {address: text for address, text in texts.items() if address not in found}
                texts[EditAddress((), span)] = next(iter(found.values()))
        # A use that is written out for another reason is spelled from the old definition.
        written = {a.path[:n] for a in texts for n in range(1, len(a.path) + 1)}
        return texts | {a: text for a, text in self._texts.items() if a.path in written}

    def _uses_of(self, body: Span) -> set[tuple[Expansion, ...]] | None:
        """None if the vertex stage, or text that other macros would put in, may use the macro."""
        pair, source = self._pair, self._pair.fragment.source
        directives = split_file(source).directives
        name = next(d for d in directives if body.start in range(*d.span)).arguments[0].text
        units = set(pair.fragment.units.values())
        vertices = (
            u for v in pair.partners.values() if v.source == source for u in v.units.values()
        )
        if any(name in unit.open_text.words for unit in units) or any(
            body.start in range(*unit.definitions.get(name, (0, 0))) for unit in vertices
        ):
            return None
        if not all(name in unit.definitions or name not in unit.macro_names for unit in units):
            return None
        chains = {place.expansions for unit in units for place in nodes_by_place(unit) if place}
        return {c[: n + 1] for c in chains for n, each in enumerate(c) if each.body == body}


def _default(unit: Unit, function: Function) -> Precision:
    """If other macros may lower the default, what has to be `highp` must say so."""
    is_unreliable = unit.open_text.has_precision and unit.names_highp
    return Precision.NONE if is_unreliable else function.default_precision
