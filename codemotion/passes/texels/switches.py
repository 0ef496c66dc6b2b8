"""Makes a changed pass either right or a compile error, whatever a user does to its switches.

Moved work has each macro as it stood. So a switch is edited in the old pass and the new one, and
the change is proved again. Two edits may matter together though neither does alone, so an edit is
allowed only if it is proved with every choice of those allowed before it. Guards stop the rest.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from codemotion.languages.language import Dialect, FileMacros, MacroValue
from codemotion.passes.graph import PassGraph
from codemotion.passes.macros import macros_in, preprocessing_of
from codemotion.source import Source, Stage

# Choices of the switches of one pass. Each takes a proof, and for a rounded change a drawing too.
_MOST_PROVED, _MOST_DRAWN = 32, 8

_Switch = tuple[Source, str]  # a file of the old pass, and a macro
# Whether the pass of the second graph is shown to draw what that of the first does.
_Proof = Callable[[PassGraph, PassGraph, Dialect], bool]
Measure = Callable[[PassGraph, PassGraph], bool]  # whether their pictures are close enough


class SwitchGuards:
    """For pass `old_name` of `old`, whose text has become that of `new_name` in `new`."""

    def __init__(self, old: PassGraph, old_name: str, new: PassGraph, new_name: str) -> None:
        self._old, self._old_name, self._new, self._new_name = old, old_name, new, new_name
        before, after, flags = old[old_name], new[new_name], preprocessing_of(old)
        self._files: dict[Source, tuple[FileMacros, FileMacros]] = {}
        self._successors: dict[Source, Source] = {}
        for stage, first, second in (
            (Stage.FRAGMENT, before.fragment, after.fragment),
            (Stage.VERTEX, before.vertex, after.vertex),
        ):
            if first and second and first not in self._files:
                self._files[first] = macros_in(first, stage, flags), macros_in(second, stage, flags)
                self._successors[first] = second

    def added(
        self, dialects: Sequence[Dialect], proves: _Proof, measure: Measure | None = None
    ) -> PassGraph | None:
        """The new graph with the guards. None if a switch needs one that cannot be written."""
        allowed, sources = self._allowed(dialects, proves, measure), {}
        for file, (before, after) in self._files.items():
            own = {name: values for (of, name), values in allowed.items() if of == file}
            if not (guarded := after.guarded(before, own)):
                return None
            sources[self._successors[file]] = guarded
        return _with_sources(self._new, self._new_name, sources)

    def _allowed(
        self, dialects: Sequence[Dialect], proves: _Proof, measure: Measure | None
    ) -> dict[_Switch, list[MacroValue]]:
        def holds(choice: Mapping[_Switch, MacroValue]) -> bool:
            old, new = self._edited(choice)
            if not (compiling := [each for each in dialects if self._compiles(old, each)]):
                return len(choice) > 1  # switches that exclude each other had no picture to keep
            is_proved = all(proves(old, new, each) for each in compiling)
            return is_proved and (not measure or measure(old, new))

        allowed: dict[_Switch, list[MacroValue]] = {}
        most = _MOST_DRAWN if measure else _MOST_PROVED
        for file, (before, _) in self._files.items():
            for name, values in before.edits.items():
                options = [[{}, *({key: v} for v in each)] for key, each in allowed.items()]
                others = [{k: v for each in p for k, v in each.items()} for p in product(*options)]
                own = allowed[file, name] = []
                for value in values:
                    fits = prod(map(len, options)) * (len(own) + 2) <= most
                    if fits and all(holds({**each, (file, name): value}) for each in others):
                        own.append(value)
        return allowed

    def _edited(self, choice: Mapping[_Switch, MacroValue]) -> tuple[PassGraph, PassGraph]:
        old, new = {}, {}
        for file, (before, after) in self._files.items():
            values = {name: value for (of, name), value in choice.items() if of == file}
            old[file], new[self._successors[file]] = before.edited(values), after.edited(values)
        return (
            _with_sources(self._old, self._old_name, old),
            _with_sources(self._new, self._new_name, new),
        )

    def _compiles(self, graph: PassGraph, dialect: Dialect) -> bool:
        each, flags = graph[self._old_name], preprocessing_of(graph)
        stages = {Stage.VERTEX: each.vertex, Stage.FRAGMENT: each.fragment}
        return all(macros_in(s, k, flags).compiles(dialect) for k, s in stages.items() if s)


def _with_sources(graph: PassGraph, name: str, sources: Mapping[Source, Source]) -> PassGraph:
    old = graph[name]
    new = replace(old, fragment=sources[old.fragment], vertex=old.vertex and sources[old.vertex])
    return replace(graph, passes=tuple(new if each is old else each for each in graph.passes))
