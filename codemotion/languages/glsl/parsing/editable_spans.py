"""Finds the text that can be edited to change each node, which is its `Place`.

A range of tokens is the expansion of a span of text if whole `TokenOrigin`s with one parent cover
it. If that text is in an argument, the macro may have copied it; editing it is then right only if
every copy is a node of the same kind, and all of those nodes are given the same place.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from enum import auto
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.preprocessing.macro_expansion import (
    Expander,
    MacroUse,
    OriginKind,
    Token,
    TokenOrigin,
)
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable
from codemotion.languages.glsl.tree import Expansion, Place
from codemotion.source import ShaderError, Span
from codemotion.source.enums import KeyEnum

TokenRange = tuple[int, int]  # the tokens from one index up to another

_UNEDITABLE = OriginKind.UNEDITABLE  # a member of an enum is slow to look up
_COMPOUND = (tree.Block, tree.If, tree.Loop, tree.Switch, tree.Function)


class NodeKind(KeyEnum):
    EXPRESSION = auto()
    NAME = auto()  # of a function
    OTHER = auto()


class NodeTokens(NamedTuple):
    node: tree.Node
    kind: NodeKind
    runs: list[TokenRange]  # one, and another for each pair of parentheses around it


_Choice = tuple[Place, int] | None  # with the number of its copies
# By the origins of an item's tokens, and then by node. One file's configurations share it.
KnownPlaces = dict[Hashable, dict[object, _Choice]]


class PlaceFinder:
    def __init__(
        self, macro_table: MacroTable, tokens: list[Token], expander: Expander, known: KnownPlaces
    ) -> None:
        self._known = known
        self._main, self._adjustable = macro_table.main, macro_table.adjustable
        self._tokens = tokens
        self._paths = [token.path for token in tokens]
        self._uneditable, self._empty_prefixes = expander.uneditable, expander.empty_prefixes
        self._copies: dict[tuple[NodeKind, TokenOrigin, TokenOrigin], int] = {}
        self._chains: dict[MacroUse | None, tuple[Expansion, ...] | None] = {None: ()}
        self.records: list[NodeTokens] = []

    def span(self, run: TokenRange) -> Span:
        """The smallest ordinary text that the tokens come from."""
        head, tail = self._paths[run[0]], self._paths[run[1] - 1]
        if len(head) == 1 and head is tail:
            return head[0].span
        span = Span(0, 0)
        for first, last in zip(head, tail, strict=False):
            if first.use is None and last.use is None:
                span = Span(first.span.start, max(first.span.end, last.span.end))
            if first is not last:
                break
        return span

    def error(self, message: str, run: TokenRange) -> ShaderError:
        token = self._tokens[run[0]]
        if len(token.path) == 1 and token.path[0].kind is OriginKind.UNEDITABLE:
            return token.word.error(message)
        return ShaderError.at(message, self._main.source, self.span(run))

    def adjustable_name(self, at: int) -> str:
        """`TINT 2` for the third token of that macro, if a host or a user may change it."""
        for level, (origin, inner) in enumerate(pairwise(self._paths[at])):
            if origin.macro in self._adjustable and inner.kind is not OriginKind.PARAMETER:
                earlier = (self._paths[each][level:] for each in reversed(range(at)))
                own = takewhile(lambda path: path[:1] == (origin,), earlier)  # noqa: B023
                return f"{origin.macro} {sum(p[1].kind is not OriginKind.PARAMETER for p in own)}"
        return ""

    def assign_places(self, items: Sequence[int]) -> None:
        """Gives each recorded node its place. `items` has the first token of each item."""
        chosen = list(self._choices(items))
        copies_found = Counter(
            (record.kind, best[0])
            for record, best in zip(self.records, chosen, strict=True)
            if best and best[1] > 1
        )
        for (node, kind, _), best in zip(self.records, chosen, strict=True):
            if not best or (best[1] > 1 and copies_found[kind, best[0]] != best[1]):
                continue
            if kind is NodeKind.NAME:
                assert isinstance(node, tree.Call | tree.Function)
                node.name_place = best[0]
            else:
                node.place = best[0]
                node.span = node.span if best[0].expansions else best[0].span

    def _choices(self, items: Sequence[int]) -> Iterator[_Choice]:
        runs = pairwise([*items, len(self._tokens)])
        start = end = 0
        for record in self.records:
            first, last = record.runs[-1]
            while first >= end:
                start, end = next(runs)
                known = self._known_in(start, end)
            key = type(record.node), record.kind, first - start, last - start
            if key not in known:
                known[key] = self._best(record)
            yield known[key]

    def _known_in(self, start: int, end: int) -> dict[object, _Choice]:
        """Tokens with equal origins have equal places, unless a macro reaches beyond them."""
        if self._uneditable or self._shared[start] or self._shared[end]:
            return {}
        paths = self._paths[start:end]
        key = tuple(map(len, paths)), tuple(origin.span for path in paths for origin in path)
        return self._known.setdefault(key, {})

    def _best(self, record: NodeTokens) -> _Choice:
        """The outermost place with the fewest expansions."""
        if plain := self._plain(record):
            return plain, 1
        best = None
        for run in reversed(record.runs):
            for level in self._covers(run):
                first, last = self._paths[run[0]][level], self._paths[run[1] - 1][level]
                place = self._place(record, first, last)
                if not place or (best and len(place.expansions) >= len(best[0].expansions)):
                    continue
                if copies := self._count_copies(record.kind, run, level):
                    best = place, copies
                    if not place.expansions:
                        return best
        return best

    def _plain(self, record: NodeTokens) -> Place | None:
        """A short cut for most expressions: those that start and end with ordinary words."""
        start, end = record.runs[-1]
        head, tail = self._paths[start], self._paths[end - 1]
        if record.kind is not NodeKind.EXPRESSION or len(head) + len(tail) > 2 or self._uneditable:
            return None
        span = Span(head[0].span.start, tail[0].span.end)
        is_text = head[0].kind is OriginKind.TEXT and tail[0].kind is OriginKind.TEXT
        is_unbroken = start + 1 == end or not self._main.directives_in(span)
        return Place(span) if is_text and is_unbroken else None

    def _covers(self, run: TokenRange) -> Iterator[int]:
        """The levels at which whole origins with one parent give exactly these tokens."""
        start, end = run
        head, tail = self._paths[start], self._paths[end - 1]
        outermost = max(self._shared[start], self._shared[end])
        for level, (first, last) in enumerate(zip(head, tail, strict=False)):
            if first.kind is _UNEDITABLE or last.kind is _UNEDITABLE:
                return
            if level >= outermost:
                yield level
            if first is not last:
                return

    def _place(self, record: NodeTokens, first: TokenOrigin, last: TokenOrigin) -> Place | None:
        use, span = first.use, Span(first.span.start, last.span.end)
        if last.use is not use or (use, span.start) in self._uneditable:
            return None
        if (use, span.end) in self._uneditable or (expansions := self._expansions(use)) is None:
            return None
        declares = isinstance(record.node, tree.Declaration | tree.Function)
        if declares and record.kind is NodeKind.OTHER:
            start = self._empty_prefixes.get((use, span.start), span.start)
            if not self._main.directives_in(Span(start, span.start)):
                span = Span(start, span.end)
        if use is None and (directives := self._main.directives_in(span)):
            names = [directive.name for directive in directives]
            if not isinstance(record.node, _COMPOUND) or not _is_balanced(names):
                return None
        return Place(span, expansions)

    def _expansions(self, use: MacroUse | None) -> tuple[Expansion, ...] | None:
        """The places in one use share the tuple, which makes them quick to compare."""
        if use and use not in self._chains:
            outer = self._expansions(use.parent)
            self._chains[use] = None if outer is None else use.expansion and (*outer, use.expansion)
        return self._chains[use]

    def _count_copies(self, kind: NodeKind, run: TokenRange, level: int) -> int:
        """Zero if one of them is not a whole node."""
        head = self._paths[run[0]]
        if not any(origin.kind is OriginKind.PARAMETER for origin in head[:level]):
            return 1
        first, last = head[level], self._paths[run[1] - 1][level]
        if (kind, first, last) not in self._copies:
            starts, length = self._starts[first], run[1] - run[0]
            is_whole = all(
                (kind, (start, start + length)) in self._node_ranges
                and depth in self._covers((start, start + length))
                and self._paths[start + length - 1][depth] is last
                for start, depth in starts
            )
            self._copies[kind, first, last] = len(starts) if is_whole else 0
        return self._copies[kind, first, last]

    @cached_property
    def _node_ranges(self) -> set[tuple[NodeKind, TokenRange]]:
        return {(kind, run) for _, kind, runs in self.records for run in runs}

    @cached_property
    def _shared(self) -> list[int]:
        """For each token, and for the end, how many origins go on from the token before."""
        pairs = pairwise([(), *self._paths, ()])
        return [_common_length(a, b) if a and b and a[0] is b[0] else 0 for a, b in pairs]

    @cached_property
    def _starts(self) -> dict[TokenOrigin, list[tuple[int, int]]]:
        """For each origin, the token and the level at which each copy of it begins."""
        starts = defaultdict(list)
        for index, path in enumerate(self._paths):
            for level in range(self._shared[index], len(path)):
                starts[path[level]].append((index, level))
        return starts


def _common_length(one: tuple[TokenOrigin, ...], other: tuple[TokenOrigin, ...]) -> int:
    length = 0
    for ours, theirs in zip(one, other, strict=False):
        if ours is not theirs:
            break
        length += 1
    return length


def _is_balanced(directives: list[str]) -> bool:
    depth = 0
    for name in directives:
        if name in ("elif", "else", "endif") and not depth:
            return False
        depth += name.startswith("if") - (name == "endif")
    return not depth
