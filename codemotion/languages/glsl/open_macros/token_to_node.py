"""Relates the tokens of a unit to the nodes of its tree."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing.editable_spans import NodeKind, NodeTokens, TokenRange
from codemotion.languages.glsl.preprocessing.macro_expansion import Token
from codemotion.languages.glsl.tree import Node, Unit, Variable


class TokenMap:
    def __init__(self, unit: Unit, tokens: Sequence[Token], records: Sequence[NodeTokens]) -> None:
        self.unit, self.tokens = unit, tokens
        self.texts = [token.text for token in tokens]
        self.runs = {node: runs[-1] for node, kind, runs in records if kind is not NodeKind.NAME}
        self._roots = sorted((*unit.declarations, *unit.functions), key=self.runs.__getitem__)
        self.parents: dict[Node, Node] = {}
        self.owners: list[Node | None] = [None] * len(tokens)  # the innermost node of each token
        self.uses: dict[str, list[int]] = defaultdict(list)  # of each name, other than as a field
        self.variables_in = cache(self._variables_in)
        pending: list[Node] = list(self._roots)
        while pending:
            node = pending.pop()
            if node in self.runs:
                start, end = self.runs[node]
                self.owners[start:end] = [node] * (end - start)
            for child in tree.children(node):
                self.parents[child] = node
                pending.append(child)
        for at, token in enumerate(tokens):
            if token.word.kind == "name" and self.texts[at - 1] != ".":
                self.uses[token.text].append(at)

    def statements_of(self, block: Node | None) -> Sequence[Node]:
        """With no block, the declarations and functions of the unit."""
        return block.statements if isinstance(block, tree.Block) else self._roots

    def statements_at(self, run: TokenRange) -> tuple[Node | None, TokenRange | None]:
        """The innermost node around a run, and which of its statements the run is, if it is any."""
        start, end = run
        enclosing = self.owners[start - 1] if start else None
        while enclosing and (enclosing not in self.runs or self.runs[enclosing][1] <= end):
            enclosing = self.parents.get(enclosing)
        if enclosing and not isinstance(enclosing, tree.Block):
            return enclosing, None
        runs = [self.runs[each] for each in self.statements_of(enclosing)]
        if any(first < edge < last for first, last in runs for edge in run):
            return enclosing, None
        return enclosing, (bisect_left(runs, (start,)), bisect_left(runs, (end,)))

    def touched(self, enclosing: Node | None, run: TokenRange) -> list[Node]:
        """The statements of a block that a run overlaps or adjoins, or else `enclosing`."""
        if enclosing and not isinstance(enclosing, tree.Block):
            return [enclosing]
        nodes = self.statements_of(enclosing)
        return [n for n in nodes if self.runs[n][0] <= run[1] and run[0] <= self.runs[n][1]]

    def function_of(self, node: Node | None) -> tree.Function | None:
        while node and not isinstance(node, tree.Function):
            node = self.parents.get(node)
        return node if isinstance(node, tree.Function) else None

    def _variables_in(self, function: tree.Function | None) -> dict[str, list[Variable]]:
        """By name, whichever scope of the function each is in."""
        variables = list(self.unit.variables)
        if function:
            nodes = tree.descendants(function.body)
            variables += function.parameters
            variables += (node.variable for node in nodes if isinstance(node, tree.Declarator))
        found = defaultdict(list)
        for variable in variables:
            found[variable.name].append(variable)
        return found
