"""What the parts of the checker share: scopes, limits, errors and the record of nodes' tokens."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing.builtin_signatures import Signature
from codemotion.languages.glsl.parsing.builtin_variables import (
    CONSTANTS,
    builtin_type,
    builtin_variable,
)
from codemotion.languages.glsl.parsing.constant_folding import ConstantFolder
from codemotion.languages.glsl.parsing.editable_spans import (
    NodeKind,
    NodeTokens,
    PlaceFinder,
    TokenRange,
)
from codemotion.languages.glsl.parsing.parser import range_of
from codemotion.languages.glsl.parsing.type_rules import converts
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.tree import Variable
from codemotion.languages.glsl.types import GlslType, Precision
from codemotion.source import ShaderError, Stage
from codemotion.source.limits import MAX_NESTING
from codemotion.source.syntax import Node
from codemotion.source.wording import quoted

N = TypeVar("N", bound=tree.Node)


class CheckContext:
    def __init__(self, dialect: GlslDialect, places: PlaceFinder) -> None:
        self.dialect = dialect
        self.places = places
        self.names: ChainMap[str, Variable | GlslType] = ChainMap()
        # By type name. Samplers are low unless the shader says otherwise.
        self.precisions: ChainMap[str, Precision] = ChainMap(
            {"float": Precision.HIGH, "int": Precision.HIGH}
            if dialect.stage is Stage.VERTEX
            else {"int": Precision.MEDIUM}
        )
        self.globals: list[Variable] = []
        self.constants = ConstantFolder()
        self.overloads: dict[str, dict[tuple[GlslType, ...], tuple[Signature, tree.Function]]] = {}
        self.function: tree.Function | None = None  # the one being checked
        self.calls: dict[tree.Function | None, dict[tree.Function, TokenRange]] = {}
        # Arrays declared with no size, and the length that their constant indices call for.
        self.unsized: dict[Variable, int] = {}
        self.mentions: list[tree.Mention] = []
        self.depth = 0
        self.start = 0  # the first token of the item being checked

    def range_of(self, node: Node) -> TokenRange:
        return range_of(node, self.start)

    def error(self, message: str, node: Node) -> ShaderError:
        return self.places.error(message, self.range_of(node))

    def require(self, what: str, since: tuple[int, int], node: Node) -> None:
        if not self.dialect.has(*since):
            raise self.error(f"{self.dialect} has no {what}", node)

    def descend(self, levels: int, node: Node) -> None:
        """The caller restores `depth`."""
        self.depth += levels
        if self.depth > MAX_NESTING:
            raise self.error(f"this nests deeper than the limit of {MAX_NESTING} levels", node)

    def record(self, node: N, run: TokenRange) -> N:
        node.span = self.places.span(run)
        kind = NodeKind.EXPRESSION if isinstance(node, tree.Expression) else NodeKind.OTHER
        self.places.records.append(NodeTokens(node, kind, [run]))
        return node

    def record_name(self, node: tree.Call | tree.Function, name: Node) -> None:
        self.places.records.append(NodeTokens(node, NodeKind.NAME, [self.range_of(name)]))

    def mention(self, syntax: tree.MentionKind, word: Node) -> None:
        self.mentions.append(tree.Mention(syntax, str(word), self.places.span(self.range_of(word))))

    @contextmanager
    def discarding(self) -> Iterator[None]:
        """For expressions that are folded away, and so are no nodes of the tree."""
        count = len(self.places.records)
        yield
        del self.places.records[count:]

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.names.maps.insert(0, {})
        self.precisions.maps.insert(0, {})
        yield
        del self.names.maps[0], self.precisions.maps[0]

    def declare(self, name: Node, meaning: Variable | GlslType) -> None:
        if name in self.names.maps[0]:
            raise self.error(f"{quoted(name)} is already declared", name)
        self.names[str(name)] = meaning

    def look_up(self, name: str) -> Variable | GlslType | None:
        for names in self.names.maps:
            if name in names:
                return names[name]
        if name.startswith("gl_") and (variable := builtin_variable(str(name), self.dialect)):
            self.names.maps[-1][variable.name] = variable
            self.globals.append(variable)
            if name in CONSTANTS:
                value = tree.Literal(CONSTANTS[name], type=variable.type)
                self.constants.pending.append((variable, value))
            return variable
        return builtin_type(name, self.dialect)

    def convert(self, value: tree.Expression, wanted: GlslType, node: Node) -> tree.Expression:
        if value.type is wanted or value.type == wanted:
            return value
        if not converts(value.type, wanted, self.dialect):
            raise self.error(f"expected {wanted.name}, found {value.type.name}", node)
        return tree.Construct((value,), type=wanted, span=value.span)

    def check_writable(self, target: tree.Expression, node: Node) -> None:
        while isinstance(target, tree.Access):
            if isinstance(target, tree.Swizzle) and len(set(target.lanes)) < len(target.lanes):
                raise self.error("a swizzle that repeats a lane cannot be written", node)
            target = target.operand
        if not isinstance(target, tree.Name):
            raise self.error("only a variable can be written", node)
        if not target.variable.is_writable:
            raise self.error(f"{quoted(target.variable.name)} is read-only", node)
