"""Which variables a statement or an expression may assign."""

from collections.abc import Iterable

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.tree import Expression, InactiveEffects, Node, Storage, Variable
from codemotion.languages.glsl.types import VOID

# Written by every `discard`, so that it counts as an effect like any other.
DISCARD_FLAG = Variable("discard", VOID, Storage.OUTPUT)


def root_of(target: Expression) -> Variable | None:
    """The variable of which an assignment's target is a part."""
    while isinstance(target, tree.Access):
        target = target.operand
    return target.variable if isinstance(target, tree.Name) else None


def is_written_back(parameter: Variable) -> bool:
    return not parameter.qualifiers.isdisjoint(("out", "inout"))


def targets_of(node: Node) -> list[Expression]:
    """The operands that it assigns."""
    match node:
        case tree.Assignment() | tree.Increment():
            return [node.target]
        case tree.Builtin(name="modf"):
            return [node.arguments[1]]
        case tree.Call(function, arguments):
            passed = zip(function.parameters, arguments, strict=True)
            return [argument for parameter, argument in passed if is_written_back(parameter)]
    return []


class Effects:
    """Given `texts`, it also counts what open macros could put in a node."""

    def __init__(self, texts: Iterable[tree.OpenText] = ()) -> None:
        self._writes: dict[Node, frozenset[Variable]] = {}
        self._inactive: dict[Node, list[InactiveEffects]] = {}
        for text in texts:
            self._inactive |= {node: [inactive] for node, inactive in text.expressions.items()}
            for block, ranges in text.statement_ranges.items():
                self._inactive[block] = [each.inactive for each in ranges]

    def writes(self, node: Node) -> frozenset[Variable]:
        """The variables that it may assign, itself or through the functions that it calls."""
        if node not in self._writes:
            written = self._own_writes(node)
            for child in tree.children(node):
                written |= self.writes(child)
            self._writes[node] = frozenset(written)
        return self._writes[node]

    def inactive_in(self, node: Node) -> list[InactiveEffects]:
        return [each for inner in tree.descendants(node) for each in self._inactive.get(inner, ())]

    def _own_writes(self, node: Node) -> set[Variable]:
        written = set(filter(None, map(root_of, targets_of(node))))
        if isinstance(node, tree.Jump) and node.keyword == "discard":
            written.add(DISCARD_FLAG)
        elif isinstance(node, tree.Call):
            private = (Storage.LOCAL, Storage.PARAMETER)
            written.update(v for v in self.writes(node.function.body) if v.storage not in private)
        for inactive in self._inactive.get(node, ()):
            written.update(inactive.writes, [DISCARD_FLAG] * ("discard" in inactive.keywords))
        return written
