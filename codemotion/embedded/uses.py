"""The uses of a shader that no binding explains.

The resolver works backwards from a call, so it cannot miss a value there, but it can miss a whole
use: a loop, a getter, a library's setter. Here each mention of a shader is followed forwards. It
must end in a binding, in a name whose own mentions are followed too, or in code that only looks.
Anything else may link the shader with a partner that is not known.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from codemotion.embedded import syntax
from codemotion.embedded.bindings import CallSite
from codemotion.embedded.code_file import CodeFile, function_name
from codemotion.embedded.grammars import Node
from codemotion.embedded.known_calls import only_inspects, prepares_in_place
from codemotion.embedded.resolving import FileNode, Resolver, ShaderValue
from codemotion.embedded.shader import Shader
from codemotion.source import Span

_EXPORTS = frozenset({"module", "exports", "module.exports"})


class UnexplainedUse(NamedTuple):
    site: CallSite
    is_returned: bool  # so whatever binds it later sees a shader that is not known


class Uses:
    def __init__(
        self,
        files: Sequence[CodeFile],
        resolver: Resolver,
        bound: Collection[tuple[FileNode, ShaderValue]],
    ) -> None:
        """`bound` has the values that met a partner, each with the argument that held it."""
        self._files, self._resolver, self._bound = files, resolver, bound
        self._carried: dict[FileNode, list[ShaderValue]] = {}
        places = (FileNode(file, node) for file in files for node in file.mentions)
        self._mentions = [(place, each) for place in places for each in self._carried_by(place)]
        self._names_passed_on = {
            (value.shader, (syntax.member_of(node) or (node, syntax.text_of(node)))[1])
            for (file, node), value in self._mentions
            if not (node in file.at_node or syntax.is_assigned_to(node) or _is_looked_at(node))
        }

    def unexplained(self) -> dict[Shader, list[UnexplainedUse]]:
        """A use within a function counts once for each call that leads to it."""
        found: dict[Shader, dict[UnexplainedUse, None]] = defaultdict(dict)
        ends = ((self._end(place, value), value) for place, value in self._mentions)
        for end, value in (*ends, *self._destructured()):
            if end and value.shader:
                file, node = (end, *value.calls)[-1]
                site = CallSite(file.source, Span(node.start_byte, node.end_byte), is_default=True)
                is_itself = value in self._resolver.values(end)  # and no call's result
                is_returned = is_itself and syntax.returns(syntax.taker_of(end.node))
                found[value.shader][UnexplainedUse(site, is_returned)] = None
        return {shader: list(uses) for shader, uses in found.items()}

    def _carried_by(self, place: FileNode) -> list[ShaderValue]:
        """What it stands for, and what an object or an array holds with no partner beside it."""
        if place not in self._carried:
            self._carried[place] = []  # what a cycle sees
            held = (
                value
                for file, record in self._resolver.records(place)
                for _, member in self._resolver.items(file, syntax.items_of(record))
                for value in self._carried_by(member)
                if (member, value.unwrapped) not in self._bound
            )
            values = (*self._resolver.values(place), *held)
            self._carried[place] = list(dict.fromkeys(v.unwrapped for v in values if v.shader))
        return self._carried[place]

    def _end(self, place: FileNode, value: ShaderValue) -> FileNode | None:
        """The last expression that carries the value, if there is no telling where it goes."""
        while (place, value) not in self._bound and not syntax.is_label(place.node):
            taker = FileNode(place.file, syntax.taker_of(place.node))
            if value not in self._carried_by(taker) or syntax.is_statement(taker.node):
                return None if self._is_explained(place, taker.node, value) else place
            place = taker
        return None

    def _is_explained(self, place: FileNode, taker: Node, value: ShaderValue) -> bool:
        node = place.node
        if _is_looked_at(node) or syntax.is_default_value(node):
            return True
        if call := syntax.call_of(taker):
            is_text = value.shader in self._resolver.shaders(place)  # objects are not followed
            is_followed = is_text and self._resolver.follows_into(FileNode(place.file, taker), node)
            return is_followed or prepares_in_place(call)
        if assignment := syntax.assignment_of(taker):
            return syntax.is_assigned_to(node) or self._is_stored_in_sight(*assignment, value)
        if syntax.returns(taker):
            return _is_own_argument(node, value)
        return syntax.only_declares(taker)

    def _is_stored_in_sight(self, target: Node, given: Node | None, value: ShaderValue) -> bool:
        """A member that the tree never passes on is there for a library, or for a superclass."""
        member, name = syntax.member_of(target), syntax.name_of(target)
        if not given:  # `text += part` builds the function's result from its argument
            return bool(name) and _is_own_argument(target, value)
        if member:
            is_export = syntax.text_of(member[0]) in _EXPORTS
            return is_export or (value.shader, member[1]) in self._names_passed_on
        is_field = syntax.superclass_of(target) and not syntax.enclosing(target, syntax.FUNCTIONS)
        return bool(name) and (not is_field or (value.shader, name) in self._names_passed_on)

    def _destructured(self) -> Iterator[tuple[FileNode, ShaderValue]]:
        """`const {fragment: own} = all` may take any shader of that name."""
        named = defaultdict(list)
        for shader in (shader for file in self._files for shader in file.shaders):
            named[shader.name].append(shader)
        for file in self._files:
            for node in filter(syntax.is_key_of_pattern, file.mentions):
                place, keeps_name = FileNode(file, node), not syntax.is_label(node)
                for shader in named.get(syntax.text_of(node), ()):
                    if not (keeps_name and shader in self._resolver.shaders(place)):
                        yield place, ShaderValue(shader)


def _is_looked_at(node: Node) -> bool:
    """Whether it is only tested, logged or asked for a member, which is then a mention itself."""
    taker = syntax.taker_of(node)
    if call := syntax.call_of(taker):
        return only_inspects(call)
    return bool(syntax.member_of(taker)) or syntax.only_tests(taker)


def _is_own_argument(node: Node, value: ShaderValue) -> bool:
    """A call stands for its argument, so a function that hands that back hides no use."""
    function = syntax.enclosing(node, syntax.FUNCTIONS)
    call = syntax.call_of(value.calls[0].node) if value.calls else None
    return bool(function and call and call.method == function_name(function))
