"""The uses of a shader that no binding explains.

The resolver works backwards from a call, so it cannot miss a value there, but it can miss a whole
use: a loop, a getter, a library's setter. Here each mention of a shader is followed forwards. It
must end in a binding, in a name whose own mentions are followed too, or in code that only looks.
Anything else may link the shader with a partner that is not known.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from codemotion.embedded import syntax
from codemotion.embedded.code_file import CodeFile, function_name
from codemotion.embedded.grammars import Node
from codemotion.embedded.resolving import INSPECTS, FileNode, Resolver
from codemotion.embedded.shader import Shader

# The syntax that only declares, imports, exports or tests what it holds.
_KEEPS_NO_VALUE = re.compile(
    r"declarat|parameter|specifier|import_(?:clause|from)|(?:im|ex)port_statement"
    r"|preproc_|label|^assignment_pattern|unary|not_operator|prefix_|sizeof|comparison|equality"
    r"|if_statement|condition_clause"
)
_COMPARISONS = frozenset({"==", "!=", "===", "!==", "<", ">"})
_PREPARES = re.compile(r"(?i)(?:(?:compile|delete|detach)shader|shadersource)(?:arb)?$|replac")
_EXPORTS = frozenset({"module", "exports", "module.exports"})
_SHORTHAND = "shorthand_property_identifier_pattern"


class Uses:
    def __init__(
        self, files: Sequence[CodeFile], resolver: Resolver, bound: Collection[FileNode]
    ) -> None:
        """`bound` has the arguments and members that gave a binding."""
        self._files, self._resolver, self._bound = files, resolver, bound
        self._carried: dict[FileNode, list[Shader]] = {}
        places = (FileNode(file, node) for file in files for node in file.mentions)
        self._mentions = [(place, each) for place in places for each in self._carried_by(place)]
        self._read = {
            (shader, _member_name(place.node) or syntax.text_of(place.node))
            for place, shader in self._mentions
            if place.node not in place.file.at_node and not _is_assigned_to(place.node)
        }

    def unexplained(self) -> dict[Shader, list[FileNode]]:
        found: dict[Shader, dict[FileNode, None]] = defaultdict(dict)
        ends = ((self._end(place, shader), shader) for place, shader in self._mentions)
        for end, shader in (*ends, *self._destructured()):
            if end:
                found[shader][end] = None
        return {shader: list(places) for shader, places in found.items()}

    def _carried_by(self, place: FileNode) -> list[Shader]:
        """What it stands for, and what an object or an array holds with no partner beside it."""
        if place not in self._carried:
            self._carried[place] = []  # what a cycle sees
            members = (
                member
                for file, record in self._resolver.records(place)
                for _, member in self._resolver.items(file, syntax.items_of(record))
                if member not in self._bound
            )
            held = (shader for member in members for shader in self._carried_by(member))
            self._carried[place] = list(dict.fromkeys([*self._resolver.shaders(place), *held]))
        return self._carried[place]

    def _end(self, place: FileNode, shader: Shader) -> FileNode | None:
        """The last expression that carries the shader, if there is no telling where it goes."""
        while place not in self._bound and not syntax.is_label(place.node):
            taker = FileNode(place.file, syntax.taker_of(place.node))
            if shader not in self._carried_by(taker) or syntax.is_statement(taker.node):
                return None if self._is_explained(place, taker.node, shader) else place
            place = taker
        return None

    def _is_explained(self, place: FileNode, taker: Node, shader: Shader) -> bool:
        file, node = place
        if syntax.is_statement(node):  # its call has been judged for the argument
            return node.type in syntax.CALLS
        if (earlier := node.prev_named_sibling) and earlier.type == "parameter":  # its default
            return True
        if call := syntax.call_of(taker):
            is_text = shader in self._resolver.shaders(place)  # objects are not followed into it
            is_known = INSPECTS.fullmatch(call.method) or _PREPARES.search(call.method)
            return bool(is_known) or (is_text and self._resolver.has_parameter_for(call, node))
        if assignment := syntax.assignment_of(taker):
            return _is_assigned_to(node) or self._is_followed(node, *assignment, shader)
        if taker.type in syntax.FUNCTIONS or "return" in syntax.text_of(taker.children[0]).split():
            # A call stands for its argument, so only that may be returned.
            own = function_name(syntax.enclosing(node, syntax.FUNCTIONS) or file.root)
            values = (each for each in self._resolver.values(place) if each.shader is shader)
            calls = [each.calls and syntax.call_of(each.calls[0].node) for each in values]
            return bool(calls) and all(call and call.method == own for call in calls)
        return bool(
            syntax.member_of(taker)
            or syntax.operator_of(taker) in _COMPARISONS
            or (_KEEPS_NO_VALUE.search(taker.type) and not syntax.is_record(taker))
        )

    def _is_followed(self, node: Node, target: Node, value: Node | None, shader: Shader) -> bool:
        """A member that the tree never reads is there for a library, or for a superclass."""
        member, name = syntax.member_of(target), syntax.name_of(target)
        if member:
            is_export = syntax.text_of(member[0]) in _EXPORTS
            return bool(value) and (is_export or (shader, member[1]) in self._read)
        is_field = syntax.superclass_of(node) and not syntax.enclosing(node, syntax.FUNCTIONS)
        return bool(value and name) and (not is_field or (shader, name) in self._read)

    def _destructured(self) -> Iterator[tuple[FileNode, Shader]]:
        """`const {fragment: own} = all` may take any shader of that name."""
        named = defaultdict(list)
        for shader in (shader for file in self._files for shader in file.shaders):
            named[shader.name].append(shader)
        for file in self._files:
            for node in (each for each in file.mentions if each.type in syntax.NAMES):
                place, is_shorthand = FileNode(file, node), node.type == _SHORTHAND
                if is_shorthand or node.parent.type == "pair_pattern":
                    for shader in named.get(syntax.text_of(node), ()):
                        if not (is_shorthand and shader in self._resolver.shaders(place)):
                            yield place, shader


def _member_name(node: Node) -> str:
    member = syntax.member_of(node)
    return member[1] if member else ""


def _is_assigned_to(node: Node) -> bool:
    """Whether it is the target of an assignment or a declaration, or a part of one."""
    while (parent := node.parent) and parent.type not in syntax.BODIES:
        if assignment := syntax.assignment_of(parent):
            return bool(node.start_byte < assignment[0].end_byte)
        node = parent
    return False
