"""Edits that are right, and that a reviewer would object to. Each counts as so many characters."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cached_property

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering.evaluation_paths import Unrolling
from codemotion.languages.glsl.preprocessing.if_groups import branches_of
from codemotion.languages.glsl.preprocessing.lexer import split_file
from codemotion.languages.glsl.side_effects import is_written_back
from codemotion.languages.glsl.tree import Expansion, Place
from codemotion.languages.glsl.tree_queries import nodes_of_functions
from codemotion.source import Source, Span

_MISLEADING = 200
_CHANGED_HELPER = 400  # its other callers, which may be commented out, no longer fit
_STALE_TEXT = 2000  # a comment or a constant would no longer say what the code does
_BYPASSED_MACRO = 400  # an edit to its definition no longer reaches the uses that are written out


class AwkwardEdits:
    def __init__(self, unit: tree.Unit, source: Source) -> None:
        self._unit, self._source = unit, source

    def of_replacing(self, place: Place, span: Span) -> Iterator[tuple[Hashable, int]]:
        """What each objection is about, and its size. `span` is the text that would change."""
        if place in self._parameter_values or self._is_in_swizzled_macro(place):
            yield span, _MISLEADING
        if any(span.start in range(*each) for each in self._versioned_branches):
            yield span, _MISLEADING
        if helper := self._helpers_needing_arguments.get(place):
            size = _STALE_TEXT if self._is_documented(helper) else _CHANGED_HELPER
            yield (helper, "parameters"), size
        if place in self._in_rival_assignments:
            yield span, _MISLEADING

    def of_unrolling(self, loops: Iterable[Unrolling]) -> Iterator[tuple[Hashable, int]]:
        """A bound such as `RADIUS` that has other uses would no longer be safe to edit."""
        for each in loops:
            header = range(each.loop.start, each.body.start)
            places = self._tunables.values()
            if any(
                any(at in header for at in own) and any(at not in header for at in own)
                for own in places
            ):
                yield (each.loop, "bound"), _STALE_TEXT

    @cached_property
    def _tunables(self) -> dict[str, list[int]]:
        """Where the functions name each macro and each global constant."""
        unit, found = self._unit, defaultdict(list)
        names = {*unit.definitions, *(v.name for v in unit.variables if "const" in v.qualifiers)}
        lines = (part for part in split_file(self._source).parts if isinstance(part, list))
        for word in (word for line in lines for word in line if word.text in names):
            if any(word.span.start in range(*each.span) for each in unit.functions):
                found[word.text].append(word.span.start)
        return found

    def _is_documented(self, function: Span) -> bool:
        """A comment right above it most often describes its parameters."""
        line = self._source.line_at(function.start).start
        above = self._source[self._source.line_at(line - 1)].strip() if line else ""
        return above.startswith("//") or above.endswith("*/")

    @staticmethod
    def of_writing_out(macros: Iterable[Expansion]) -> Iterator[tuple[Hashable, int]]:
        """All the uses of a macro share one objection."""
        return ((macro.body, _BYPASSED_MACRO) for macro in macros)

    def _is_in_swizzled_macro(self, place: Place) -> bool:
        """`SourceSize.z` would become `vec4(size, carried).z`."""
        return any(
            not macro.parameters and self._source.text.startswith(".", macro.invocation.end)
            for macro in place.expansions[-1:]
        )

    @cached_property
    def _versioned_branches(self) -> list[Span]:
        """Those of code that a function has twice, for two versions. They would then differ."""
        return [
            branch.span
            for branch in branches_of(split_file(self._source)).values()
            if branch.group.branches[1:]
            and any("__VERSION__" in each.spelling for each in branch.conditions)
            and any(branch.span.start in range(*each.span) for each in self._unit.functions)
        ]

    @cached_property
    def _helpers_needing_arguments(self) -> dict[Place | None, Span]:
        """For each expression that needs a helper's parameter, the helper, which may lose it."""
        return {
            node.place: function.span
            for function in self._unit.functions
            if function.parameters
            for node in _naming(_depending_on_parameters(function), function.body)
        }

    @cached_property
    def _in_rival_assignments(self) -> set[Place | None]:
        """Where both arms of an `if` set a temporary and read it.

        The vertex shader would set it twice in a row, without the condition that tells them apart.
        """
        found: set[Place | None] = set()
        for node in nodes_of_functions(self._unit):
            if isinstance(node, tree.If) and node.otherwise:
                first, second = _temporaries_of(node.then), _temporaries_of(node.otherwise)
                for variable in first.keys() & second.keys():
                    values = (*first[variable], *second[variable])
                    found.update(each.place for v in values for each in tree.descendants(v))
                    for arm in (node.then, node.otherwise):
                        found.update(each.place for each in _naming({variable}, arm))
        return found

    @cached_property
    def _parameter_values(self) -> set[Place | None]:
        """Where a carrier would give `parameter = carried;`, which ignores the argument."""
        found: set[Place | None] = set()
        for node in nodes_of_functions(self._unit):
            match node:
                case tree.Assignment("", tree.Name(variable), value):
                    if variable.storage is tree.Storage.PARAMETER and not is_written_back(variable):
                        found.update(each.place for each in _naming({variable}, value))
        return found


def _depending_on_parameters(function: tree.Function) -> set[tree.Variable]:
    """The parameters, and the locals whose initializers need one."""
    found = set(function.parameters)
    declarators = (n for n in tree.descendants(function.body) if isinstance(n, tree.Declarator))
    for each in sorted(declarators, key=lambda each: each.place.span.start if each.place else 0):
        if each.initializer and any(_naming(found, each.initializer)):
            found.add(each.variable)
    return found


def _temporaries_of(arm: tree.Statement) -> dict[tree.Variable, list[tree.Expression]]:
    """The variables that its own statements assign and that it also reads, with their values."""
    values = defaultdict(list)
    for statement in arm.statements if isinstance(arm, tree.Block) else ():
        match statement:
            case tree.Evaluate(tree.Assignment("", tree.Name(variable), value)):
                values[variable].append(value)
    nodes = tree.descendants(arm) if values else ()
    mentions = Counter(each.variable for each in nodes if isinstance(each, tree.Name))
    return {variable: own for variable, own in values.items() if mentions[variable] > len(own)}


def _naming(variables: Container[tree.Variable], root: tree.Node) -> list[tree.Node]:
    """The parts of the tree that read one of the variables."""
    inner = [part for child in tree.children(root) for part in _naming(variables, child)]
    is_one = isinstance(root, tree.Name) and root.variable in variables
    return [*inner, root] if inner or is_one else []
