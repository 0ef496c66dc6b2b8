"""Edits a macro's definition, where otherwise every use of it would be written out.

Each use then expands to the tokens that it would have been written out as. So the edit is right
if it covers every use that any configuration could see. There are two kinds:

    #define TAP(k) read(uv) * (1.0 / gamma)     #define TAP(k) read(uv) * invGamma

    #define TAP(k) read(uv + k * texel)         #define TAP(coord) read(coord)
    TAP(-1.0) + TAP(0.0)                        TAP(tapCoord) + TAP(uv)
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from itertools import chain, count
from typing import NamedTuple

from codemotion.languages.glsl.lowering.lower_pair import LoweredPair
from codemotion.languages.glsl.lowering.merge_traces import EditAddress
from codemotion.languages.glsl.preprocessing.lexer import Directive
from codemotion.languages.glsl.rewriting.expression_printer import ATOM, Text
from codemotion.languages.glsl.rewriting.line_insertion import COMMENT, definition_of
from codemotion.languages.glsl.tree import Expansion
from codemotion.languages.glsl.tree_queries import nodes_by_place
from codemotion.source import Span

Texts = dict[EditAddress, Text]


class TapMacro(NamedTuple):
    """One that now takes its lookup's coordinate, and no longer computes it."""

    definition: Directive
    parameters: Span
    coordinate: Span


class MacroEditor:
    def __init__(
        self, pair: LoweredPair, texts: Mapping[EditAddress, Text], coordinates: Container[object]
    ) -> None:
        """`coordinates` has the addresses at which a lookup's whole coordinate is replaced."""
        self._pair, self._source = pair, pair.fragment.source
        self._units = set(pair.fragment.units.values())
        self.tap_macros: list[TapMacro] = []
        edited = self._with_shared_texts(texts)
        for found in _by_first_macro(edited):
            if all(address in coordinates for address in found) and (tap := self._as_tap(found)):
                self.tap_macros.append(tap)
                edited = {address: text for address, text in edited.items() if address not in found}
                edited |= self._passing_coordinates(tap, found, edited)
        # A use that is written out for another reason is spelled from the old definition.
        written = {a.path[:n] for a in edited for n in range(1, len(a.path) + 1)}
        self.texts = edited | {a: text for a, text in texts.items() if a.path in written}

    def _with_shared_texts(self, texts: Mapping[EditAddress, Text]) -> Texts:
        """Where every use of a macro gets the same replacement, its definition gets it."""
        in_bodies: dict[tuple[Expansion, Span], Texts] = defaultdict(dict)
        firsts: dict[Span, Expansion] = {}
        for address, text in texts.items():
            if address.is_in_macro_body:  # a macro that ignored its arguments would mislead
                use = address.place.expansions[-1]
                in_bodies[firsts.setdefault(use.body, use), address.span][address] = text
        edited = dict(texts)
        for (use, span), found in in_bodies.items():
            if len(set(found.values())) == 1 and self._uses_like(use) == {a.path for a in found}:
                edited = {address: text for address, text in edited.items() if address not in found}
                edited[EditAddress((), span)] = next(iter(found.values()))
        return edited

    def _uses_like(self, use: Expansion) -> set[tuple[Expansion, ...]] | None:
        """None if the vertex stage, or text that other macros would put in, may use the macro."""
        source, units = self._source, self._units
        name = definition_of(use, source).arguments[0].text
        partners = (each for each in self._pair.partners.values() if each.source == source)
        if not self._is_fixed(name) or any(
            use.body.start in range(*unit.definitions.get(name, (0, 0)))
            for vertex in partners
            for unit in vertex.units.values()
        ):
            return None
        chains = {place.expansions for unit in units for place in nodes_by_place(unit) if place}
        return {c[: n + 1] for c in chains for n, each in enumerate(c) if each.body == use.body}

    def _is_fixed(self, name: str) -> bool:
        """Whether no open macro can define it otherwise, or put in a use of it."""
        return all(
            name not in unit.open_text.words
            and (name in unit.definitions or name not in unit.macro_names)
            for unit in self._units
        )

    def _as_tap(self, found: Texts) -> TapMacro | None:
        """The macro, if these are all of its uses, and it has no other need of its parameters."""
        source, table = self._source, self._pair.fragment.reader.macro_table
        if len({each.span for each in found}) > 1 or any(each.path[1:] for each in found):
            return None
        uses, span = [each.place.expansions[0] for each in found], next(iter(found)).span
        definition, mentions = definition_of(uses[0], source), uses[0].parameters
        name = definition.arguments[0]
        if not mentions or any(mention.start not in range(*span) for mention, _ in mentions):
            return None
        # A use in a comment counts too, since its author may mean to put it back.
        named = {each.start() for each in re.finditer(rf"\b{name.text}\b", source.text)}
        is_all_in_view = len(table.includes.files) == 1 and not (table.holes or "##" in source.text)
        if not is_all_in_view or named != {name.span.start, *(u.invocation.start for u in uses)}:
            return None
        if not self._is_fixed(name.text) or COMMENT.search(source.text, name.span.end, span.end):
            return None
        parameters = Span(name.span.end + 1, source.text.index(")", name.span.end))
        return TapMacro(definition, parameters, span)

    def _passing_coordinates(self, tap: TapMacro, found: Texts, others: Texts) -> Texts:
        name, *words = tap.definition.arguments
        replaced = (range(*tap.parameters), range(*tap.coordinate))
        taken = {w.text for w in words if not any(w.span.start in each for each in replaced)}
        taken.update(word for text in others.values() for word in re.findall(r"\w+", text.text))
        names = chain(("coord", "at"), (f"coord{number}" for number in count(2)))
        parameter = Text(next(each for each in names if each not in taken), ATOM)
        texts = {EditAddress((), span): parameter for span in (tap.parameters, tap.coordinate)}
        for address, text in found.items():
            use = EditAddress((), address.place.expansions[0].invocation)
            texts[use] = text._replace(text=f"{name.text}({text.text})", binds=ATOM)
        return texts


def _by_first_macro(texts: Texts) -> Iterator[Texts]:
    """Those within each macro that ordinary text uses."""
    found: dict[Span, Texts] = defaultdict(dict)
    for address, text in texts.items():
        for use in address.place.expansions[:1]:
            found[use.body][address] = text
    yield from found.values()
