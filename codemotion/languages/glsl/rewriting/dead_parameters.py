"""Takes a parameter that a rewrite has left unread out of its function, and out of every call."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.side_effects import Effects, is_written_back
from codemotion.languages.glsl.tree import Unit, Variable, ordinary_span
from codemotion.languages.glsl.tree_queries import all_nodes, is_alike_in
from codemotion.source import Edit, Source, Span

_PARAMETERS = re.compile(r"\s*\(([\w\s,]*)\)\s*")
_CHANGES_TYPES = re.compile(r"#|\bprecision\b")
_SPACED_END = re.compile(r"[^()]*\s\)")
_ITEM = re.compile(r"\w[\w\s]*\w")


def runs_with_commas(spans: Sequence[Span], stay: Sequence[bool]) -> Iterator[Span]:
    """The items that go, with their commas: of `a, b, c` that is `, b` for b, and `a, ` for a."""
    for stays, run in groupby(range(len(spans)), stay.__getitem__):
        if not stays:
            first, *_, last = [*run] * 2
            if first:
                yield Span(spans[first - 1].end, spans[last].end)
            else:
                is_all = last + 1 == len(spans)
                yield Span(spans[0].start, spans[last].end if is_all else spans[last + 1].start)


def overwritten_parameters(source: Source, units: Sequence[Unit]) -> dict[Variable, Span]:
    """Those that are assigned before they are read, each with its name in that assignment."""
    found = {}
    inactive = {word for unit in units for word in unit.open_text.words}
    for function in (each for unit in units for each in unit.functions):
        waiting = {each for each in function.parameters if each.name not in inactive}
        for statement in function.body.statements:
            # Past a directive or a new default, a local might not have the parameter's type.
            if not waiting or _CHANGES_TYPES.search(
                source.text, function.span[0], statement.span[1]
            ):
                break
            names = [each for each in tree.descendants(statement) if isinstance(each, tree.Name)]
            match statement:
                case tree.Evaluate(tree.Assignment("", tree.Name(variable) as target)) if (
                    variable in waiting and sum(each.variable is variable for each in names) == 1
                ):
                    span = ordinary_span(target.place)
                    is_first = (
                        span and source[span] == variable.name and span[0] == statement.span[0]
                    )
                    if span and is_first and _spells_its_qualifiers(variable, source):
                        found[variable] = span
            waiting -= {each.variable for each in names}
    # A macro may read one in some configurations only.
    read = {p.span for u in units for f in u.functions for p in f.parameters if p not in found}
    return {parameter: span for parameter, span in found.items() if parameter.span not in read}


def _spells_its_qualifiers(parameter: Variable, source: Source) -> bool:
    """A local cannot be `in`, and that word cannot be taken out of a macro."""
    before = source.text[: parameter.span.start] if parameter.span else ""
    own = before[max(before.rfind("("), before.rfind(",")) + 1 :]
    return parameter.qualifiers.issubset(own.split())


class RemovableParameters:
    """Those of functions whose header, and every call of which, is plain text that is in view."""

    def __init__(
        self, source: Source, units: Sequence[Unit], was_unread: Callable[[str], bool]
    ) -> None:
        self._source, self._units = source, units
        helpers = [f for unit in units for f in unit.functions if f.parameters]
        refused = {word for unit in units for word in unit.open_text.words}
        refused.update(f.name for f in helpers if f.has_prototype or not self._items(f))
        definitions = Counter(
            name for name, _ in {(f.name, f.span) for u in units for f in u.functions}
        )
        refused.update(name for name, count in definitions.items() if count > 1)
        effects = Effects()
        for unit in units if helpers else ():
            calls = (node for node in all_nodes(unit) if isinstance(node, tree.Call))
            refused.update(c.function.name for c in calls if not self._is_plain(c, effects))
        self.functions = [each for each in helpers if each.name not in refused]
        self.overwritten = overwritten_parameters(source, units)
        self.spans = {
            each.span
            for function in self.functions
            for each in function.parameters
            if not (is_written_back(each) or was_unread(each.name))
        }

    def as_locals(self, needed: Collection[Span | None]) -> list[Edit]:
        """Declares each overwritten parameter that is still `needed` where it is assigned."""
        edits = {
            Edit(self.overwritten[parameter], re.sub(r"\bin\s+", "", self._source[item]))
            for function in self.functions
            for parameter, item in zip(function.parameters, self._items(function), strict=True)
            if parameter in self.overwritten and parameter.span in needed
        }
        return sorted(edits)

    def _items(self, function: tree.Function) -> list[Span]:
        name, body = map(ordinary_span, (function.name_place, function.body.place))
        found = name and body and _PARAMETERS.fullmatch(self._source.text, name.end, body.start)
        items = _ITEM.finditer(self._source.text, *found.span(1)) if found else ()
        spans = [Span(*item.span()) for item in items]
        is_matched = [span.end for span in spans] == [
            p.span and p.span.end for p in function.parameters
        ]
        return spans if is_matched else []

    def _is_plain(self, call: tree.Call, effects: Effects) -> bool:
        spans = [
            ordinary_span(each) for each in (call.name_place, *(a.place for a in call.arguments))
        ]
        if not (call.place and ordinary_span(call.place) and is_alike_in(call.place, self._units)):
            return False
        text, found = self._source.text, list(filter(None, spans))
        gaps = [text[a.end : b.start].strip() for a, b in pairwise(found)]
        return (
            len(found) == len(spans)
            and self._source[found[0]] == call.function.name
            and gaps == ["(", *[","] * len(gaps)][: len(gaps)]
            and not any(map(effects.writes, call.arguments))
            and not any(n.is_open for n in tree.descendants(call) if isinstance(n, tree.Expression))
        )

    def edits(
        self,
        dead: Collection[Span | None],
        functions: Iterable[tree.Function],
        calls: Iterable[tree.Call],
    ) -> list[Edit]:
        """`functions` and `calls` are the ones that stay."""
        lists = [(each, self._items(each)) for each in functions]
        lists += ((call.function, [each.span for each in call.arguments]) for call in calls)
        runs = {
            run
            for function, items in lists
            for run in runs_with_commas(
                items, [each.span not in dead for each in function.parameters]
            )
        }
        return [Edit(self._with_alignment(run), "") for run in runs]

    def _with_alignment(self, run: Span) -> Span:
        """The blank of `tap( 1.0, uv)` is for a sign, unless the author always writes one there."""
        text = self._source.text
        is_aligned = text.endswith("( ", 0, run.start) and not _SPACED_END.match(text, run.end)
        return Span(run.start - is_aligned, run.end)
