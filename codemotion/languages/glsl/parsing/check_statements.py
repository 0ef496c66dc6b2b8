"""Turns a parse tree into a `Unit`: statements, functions, and the rules for a whole shader.

It refuses only what compilers agree to be wrong. A configuration that is wrongly dropped is one
that a rewrite could break, while one that is wrongly kept only makes us careful.
"""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing.check_context import CheckContext
from codemotion.languages.glsl.parsing.check_declarations import DeclarationChecker
from codemotion.languages.glsl.parsing.check_expressions import ExpressionChecker
from codemotion.languages.glsl.parsing.editable_spans import PlaceFinder
from codemotion.languages.glsl.parsing.parser import ParsedItem, rule_of
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.tree import Statement
from codemotion.languages.glsl.types import BOOL, INT, UINT, VOID, Precision, array
from codemotion.source import Stage
from codemotion.source.limits import MAX_INLINED_NESTING
from codemotion.source.syntax import Node
from codemotion.source.wording import quoted

_DECLARATIONS = ("variables", "prototype", "interface", "precision", "defaults")


class UnitChecker:
    def __init__(self, dialect: GlslDialect, places: PlaceFinder) -> None:
        self._context = CheckContext(dialect, places)
        self._expressions = ExpressionChecker(self._context)
        self._declarations = DeclarationChecker(self._context, self._expressions)
        self._defined: dict[tree.Function, None] = {}
        self._enclosing: list[str] = []  # "loop" or "switch"

    def unit(self, items: Sequence[ParsedItem]) -> tree.Unit:
        context, declarations = self._context, []
        for context.start, node in items:
            if rule_of(node) == "function":
                self._define(node)
            elif rule_of(node) == "prototype":
                self._declarations.check(node)
            elif rule_of(node) != "empty":
                declarations.append(self._declarations.check(node))
        _, main = context.overloads.get("main", {}).get((), (None, None))
        if main is None or main not in self._defined:
            raise context.error("the shader has no 'void main()'", node.children[-1])
        self._check_calls(main)
        self._size_arrays()
        context.places.assign_places([item.start for item in items])
        functions, variables = tuple(self._defined), tuple(context.globals)
        unit = tree.Unit(context.dialect.stage, tuple(declarations), functions, main, variables, {})
        unit.mentions = tuple(context.mentions)
        return unit

    def _define(self, node: Node) -> None:
        context, (name, _, body) = self._context, node.children[-3:]
        function = self._declarations.function(node)
        if function in self._defined:
            raise context.error(f"{quoted(name)} is already defined", name)
        self._defined[function] = None
        if context.dialect.es:
            function.default_precision = context.precisions.get("float", Precision.NONE)
        context.function = function
        with context.scope():
            context.names.update({each.name: each for each in function.parameters})
            function.body = context.record(self._block(body), context.range_of(body))
        context.function = None
        context.record(function, context.range_of(node))
        context.record_name(function, name)

    def _check_calls(self, main: tree.Function) -> None:
        calls = self._context.calls
        try:
            callees_first = list(TopologicalSorter(calls).static_order())
        except CycleError as error:
            callee, caller = error.args[1][:2]
            message = f"{quoted(callee.name)} is recursive, which GLSL forbids"
            raise self._context.places.error(message, calls[caller][callee]) from None
        pending, reached = [None, main], {main}
        while pending:
            for callee, run in calls.get(pending.pop(), {}).items():
                if callee not in self._defined:
                    raise self._context.places.error(f"{quoted(callee.name)} is never defined", run)
                pending += [] if callee in reached else [callee]
                reached.add(callee)
        # Fewer nodes cannot nest that deep, even with a conversion around each.
        if 2 * len(self._context.places.records) > MAX_INLINED_NESTING:
            self._check_call_depth(filter(None, callees_first))

    def _check_call_depth(self, callees_first: Iterable[tree.Function]) -> None:
        """Analysis and the interpreter follow a call by recursion."""
        depths: dict[tree.Function, int] = {}
        for function in callees_first:
            deepest, pending = 0, list[tuple[tree.Node, int]]([(function.body, 1)])
            while pending:
                node, depth = pending.pop()
                pending += ((child, depth + 1) for child in tree.children(node))
                depth += depths[node.function] if isinstance(node, tree.Call) else 0
                if depth > MAX_INLINED_NESTING and isinstance(node, tree.Call):
                    message = f"calls nest deeper than the limit of {MAX_INLINED_NESTING:,} levels"
                    run = self._context.calls[function][node.function]
                    raise self._context.places.error(message, run)
                deepest = max(deepest, depth)
            depths[function] = deepest

    def _size_arrays(self) -> None:
        for variable, length in self._context.unsized.items():
            assert variable.type.element
            variable.type = array(variable.type.element, length)
        for record in self._context.places.records:
            if type(record.node) is tree.Name:
                record.node.type = record.node.variable.type

    def _statement(self, node: Node) -> Statement:
        context, rule = self._context, rule_of(node)
        if rule in _DECLARATIONS:
            return self._declarations.check(node)
        context.descend(1, node)
        children = node.children
        statement: Statement
        if rule in ("evaluate", "empty"):
            value = self._expressions.check(children[0]) if rule == "evaluate" else None
            statement = tree.Evaluate(value)
        elif rule == "block":
            statement = self._block(node)
        elif rule == "if":
            condition = self._expressions.of_type(children[2], BOOL)
            then = self._scoped(children[4])
            otherwise = self._scoped(children[6]) if len(children) > 5 else None
            statement = tree.If(condition, then, otherwise)
        elif rule == "switch":
            statement = self._switch(node)
        elif rule == "jump":
            statement = self._jump(node)
        elif rule == "case":
            raise context.error("a label belongs directly in a switch", node)
        else:
            with context.scope():
                statement = self._loop(node)
        context.depth -= 1
        return context.record(statement, context.range_of(node))

    def _scoped(self, node: Node) -> Statement:
        with self._context.scope():
            return self._statement(node)

    def _block(self, node: Node) -> tree.Block:
        with self._context.scope():
            statements = [self._statement(each) for each in node.children[1:-1]]
        return tree.Block(tuple(statements))

    def _loop(self, node: Node) -> tree.Loop:
        rule, children = rule_of(node), node.children
        start = condition = step = None
        if rule == "for":
            start, header = self._statement(children[2]), children[3:-2]
            if rule_of(header[0]) != "SEMICOLON":
                condition = self._condition(header[0])
            if rule_of(header[-1]) != "SEMICOLON":
                step = self._expressions.check(header[-1])
        elif rule == "while":
            condition = self._condition(children[2])
        self._enclosing.append("loop")
        body = self._scoped(children[1 if rule == "do" else -1])
        self._enclosing.pop()
        if rule == "do":
            condition = self._condition(children[4])
        return tree.Loop(start, condition, step, body, rule != "do")

    def _condition(self, node: Node) -> tree.Expression:
        if rule_of(node) != "binding":
            return self._expressions.of_type(node, BOOL)
        value = self._expressions.of_type(node.children[-1], BOOL)
        variable = self._declarations.binding(node)
        span = self._context.places.span(self._context.range_of(node))
        target = tree.Name(variable, type=variable.type, span=span)
        self._context.convert(target, BOOL, node)
        return tree.Assignment("", target, value, type=BOOL, span=span)

    def _switch(self, node: Node) -> tree.Switch:
        context, selector = self._context, self._expressions.check(node.children[2])
        if selector.type not in (INT, UINT):
            raise context.error(f"expected int, found {selector.type.name}", node.children[2])
        statements: list[Statement] = []
        self._enclosing.append("switch")
        with context.scope():
            for each in node.children[4].children[1:-1]:
                if rule_of(each) == "case":
                    is_default = len(each.children) == 2
                    label = None if is_default else self._expressions.integer(each.children[1])
                    statements.append(context.record(tree.Case(label), context.range_of(each)))
                else:
                    statements.append(self._statement(each))
        self._enclosing.pop()
        return tree.Switch(selector, tuple(statements))

    def _jump(self, node: Node) -> tree.Jump:
        context, (keyword, *given, _) = self._context, node.children
        assert context.function
        returns = context.function.returns
        is_misplaced = {
            "break": not self._enclosing,
            "continue": "loop" not in self._enclosing,
            "discard": context.dialect.stage is not Stage.FRAGMENT,
        }
        if is_misplaced.get(keyword):
            raise context.error(f"'{keyword}' cannot stand here", keyword)
        if keyword == "return" and not given and returns != VOID:
            raise context.error(f"expected {returns.name} after 'return'", keyword)
        value = self._expressions.of_type(given[0], returns) if given else None
        return tree.Jump(str(keyword), value)
