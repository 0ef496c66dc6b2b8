"""Checks expressions, and the names of types, which the grammar parses as expressions."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing import type_rules
from codemotion.languages.glsl.parsing.builtin_variables import TYPES
from codemotion.languages.glsl.parsing.check_calls import check_call
from codemotion.languages.glsl.parsing.check_context import CheckContext
from codemotion.languages.glsl.parsing.editable_spans import TokenRange
from codemotion.languages.glsl.parsing.parser import rule_of
from codemotion.languages.glsl.parsing.type_rules import BASIC, INTEGERS, NUMBERS, PRECEDENCE
from codemotion.languages.glsl.preprocessing.lexer import integer_value
from codemotion.languages.glsl.tree import Expression, Variable
from codemotion.languages.glsl.types import BOOL, FLOAT, INT, UINT, Base, GlslType, array, vector
from codemotion.source.limits import (
    MAX_ARRAY_ELEMENTS,
    MAX_CHAIN_LENGTH,
    MAX_NUMBER_LENGTH,
    MAX_TYPE_SIZE,
)
from codemotion.source.numbers import to_float32
from codemotion.source.syntax import Node
from codemotion.source.wording import did_you_mean, quoted

_FLOAT = re.compile(r"((?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+|\d+(?=[fF]))[fF]?")
_LANE_NAMES = ("xyzw", "rgba", "stpq")


class ExpressionChecker:
    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._chained = 0

    def check(self, node: Node) -> Expression:
        context, depth, rule = self._context, self._context.depth, rule_of(node)
        context.descend(2 if rule == "call" else 1, node)
        if rule == "group":
            result = self.check(node.children[1])
            context.places.records[-1].runs.append(run := context.range_of(node))
            result.span = context.places.span(run)
        elif rule in ("operation", "expression"):
            result = self._operation(node)
        else:
            result = context.record(self._RULES[rule](self, node), context.range_of(node))
        context.depth = depth
        return result

    def of_type(self, node: Node, wanted: GlslType) -> Expression:
        return self._context.convert(self.check(node), wanted, node)

    def integer(self, node: Node) -> int:
        with self._context.discarding():
            expression = self.check(node)
        is_integer = expression.type in (INT, UINT)
        if not is_integer or (value := self._context.constants.integer(expression)) is None:
            raise self._context.error("expected a constant whole number", node)
        return value

    def named_type(self, node: Node) -> GlslType:
        context = self._context
        if rule_of(node) == "index" and rule_of(node.children[0]) != "index":
            return self.array_of(self.named_type(node.children[0]), node.children[2:-1], node)
        if rule_of(node) != "NAME":
            raise context.error("expected a type", node)
        if isinstance(found := context.look_up(node), GlslType):
            return found
        if node in TYPES:
            raise context.error(f"{context.dialect} has no type {quoted(node)}", node)
        raise context.error(f"{quoted(node)} is not a type{did_you_mean(node, TYPES)}", node)

    def array_of(self, element: GlslType, size: Sequence[Node], node: Node) -> GlslType:
        """With no `size`, its length is zero until an initializer or the indices settle it."""
        if element.base in (Base.ARRAY, Base.VOID):
            raise self._context.error(f"there are no arrays of {element.name}", node)
        length = self.integer(size[0]) if size else 0
        if size and length < 1:
            raise self._context.error("an array needs at least one element", size[0])
        self._check_length(element, length, node)
        return array(element, length)

    def _check_length(self, element: GlslType, length: int, node: Node) -> None:
        if length > MAX_ARRAY_ELEMENTS or length * element.size > MAX_TYPE_SIZE:
            limits = f"{MAX_ARRAY_ELEMENTS:,} elements or {MAX_TYPE_SIZE:,} scalars"
            raise self._context.error(f"this array is over the limit of {limits}", node)

    def _boolean(self, word: Node) -> Expression:
        return tree.Literal(word == "true", type=BOOL)

    def _suffix(self, node: Node) -> Expression:
        return self._increment(node.children[1], node.children[0], False)

    def _name(self, name: Node) -> Expression:
        context = self._context
        if isinstance(found := context.look_up(name), Variable):
            return tree.Name(found, type=found.type)
        if found:
            raise context.error(f"expected a value, found the type {quoted(name)}", name)
        if name.startswith("gl_"):
            shader = f"a {context.dialect.stage} shader of {context.dialect}"
            raise context.error(f"{shader} has no {quoted(name)}", name)
        hint = did_you_mean(name, context.names)
        raise context.error(f"{quoted(name)} is not declared{hint}", name)

    def _number(self, number: Node) -> Expression:
        if len(number) > MAX_NUMBER_LENGTH:
            message = f"this number is longer than the limit of {MAX_NUMBER_LENGTH} characters"
            raise self._context.error(message, number)
        name = self._context.places.adjustable_name(self._context.range_of(number)[0])
        if found := _FLOAT.fullmatch(number):
            return tree.Literal(to_float32(float(found[1])), name, type=FLOAT)
        if (value := integer_value(number)) is None:
            raise self._context.error(f"{quoted(number)} is not a number", number)
        if (kind := UINT if number[-1] in "uU" else INT) is UINT:
            self._context.require("unsigned numbers", (130, 300), number)
        lowest = -(2**31) if kind is INT else 0  # a literal wraps around to 32 bits
        return tree.Literal((value - lowest) % 2**32 + lowest, name, type=kind)

    def _index(self, node: Node) -> Expression:
        context = self._context
        operand = self.check(node.children[0])
        if len(node.children) == 3:
            raise context.error("expected an index", node.children[2])
        index, kind = self.check(node.children[2]), operand.type
        if index.type not in (INT, UINT):
            raise context.error(f"an index is an int, not {index.type.name}", node.children[2])
        if not kind.element and kind.rows == 1:
            raise context.error(f"{kind.name} cannot be indexed", node)
        element = kind.element or vector(kind.base, kind.rows if kind.is_matrix else 1)
        if isinstance(operand, tree.Name) and operand.variable in context.unsized:
            if (value := context.constants.integer(index)) is None:
                raise context.error("an array with no size needs constant indices", node)
            self._check_length(element, value + 1, node)
            context.unsized[operand.variable] = max(context.unsized[operand.variable], value + 1)
        return tree.Index(operand, index, type=element)

    def _field(self, node: Node) -> Expression:
        operand, name = self.check(node.children[0]), node.children[2]
        kind = operand.type
        for number, (label, member) in enumerate(kind.fields):
            if label == name:
                return tree.Member(operand, number, type=member)
        has_lanes = kind.base in BASIC and (kind.rows > 1 or self._context.dialect.has(420))
        if has_lanes and not kind.is_matrix and len(name) <= 4:
            for letters in _LANE_NAMES:
                lanes = tuple(map(letters[: kind.rows].find, name))
                if -1 not in lanes:
                    result = vector(kind.base, len(lanes))
                    return tree.Swizzle(operand, lanes, type=result)
        hint = did_you_mean(name, dict(kind.fields))
        raise self._context.error(f"{kind.name} has no field {quoted(name)}{hint}", name)

    def _call(self, node: Node) -> Expression:
        context, callee, given = self._context, node.children[0], node.children[2:-1:2]
        rule = rule_of(callee)
        if rule == "field" and callee.children[2] == "length" and not given:
            with context.discarding():
                kind = self.check(callee.children[0]).type
            length = kind.index_count
            if not kind.length and length < 2:
                raise context.error(f"{kind.name} has no length", node)
            context.mention(tree.MentionKind.LENGTH_CALL, callee.children[2])
            return tree.Literal(length, type=INT)
        meaning = context.look_up(callee) if rule == "NAME" else None
        if isinstance(meaning, Variable):
            context.mention(tree.MentionKind.HIDDEN_CALL, callee)
        is_function = rule == "NAME" and not isinstance(meaning, GlslType)
        made = None if is_function else self.named_type(callee)
        if len(given) == 1 and given[0] == "void":
            given = []
        return check_call(context, node, made, [self.check(each) for each in given])

    def _prefix(self, node: Node) -> Expression:
        sign, inner = node.children
        if sign.type == "STEP":
            return self._increment(sign, inner, True)
        operand = self.check(inner)
        if sign == "~":
            self._context.require("'~'", (130, 300), sign)
        bases = INTEGERS if sign == "~" else NUMBERS
        if not (operand.type == BOOL if sign == "!" else operand.type.base in bases):
            raise self._context.error(f"'{sign}' cannot take {operand.type.name}", node)
        return tree.Unary(str(sign), operand, type=operand.type)

    def _increment(self, sign: Node, inner: Node, is_prefix: bool) -> Expression:
        target = self.check(inner)
        self._context.check_writable(target, inner)
        if target.type.base not in NUMBERS:
            raise self._context.error(f"'{sign}' cannot take {target.type.name}", inner)
        amount = 1 if sign == "++" else -1
        return tree.Increment(amount, target, is_prefix, type=target.type)

    def _choice(self, node: Node) -> Expression:
        context = self._context
        test, _, first, _, second = node.children
        condition = self.of_type(test, BOOL)
        if_true, if_false = self.check(first), self.check(second)
        kind, _ = type_rules.balanced(if_true.type, if_false.type, context.dialect)
        sides = context.convert(if_true, kind, first), context.convert(if_false, kind, second)
        return tree.Conditional(condition, *sides, type=kind)

    def _assign(self, node: Node) -> Expression:
        left, sign, right = node.children
        target, value = self.check(left), self.check(right)
        self._context.check_writable(target, left)
        if sign == "=":
            value = self._context.convert(value, target.type, right)
        else:
            result = self._binary(sign, sign[:-1], target, value)
            if result.type != target.type:
                message = f"'{sign}' gives {result.type.name}, which is not {target.type.name}"
                raise self._context.error(message, sign)
            value = result.right
        return tree.Assignment(sign[:-1], target, value, type=target.type)

    def _operation(self, node: Node) -> Expression:
        """Groups a flat run of operands and operators by precedence, without recursion."""
        context, signs = self._context, node.children[1::2]
        context.descend(len({PRECEDENCE[sign] for sign in signs}) - 1, node)
        self._chained += len(signs)
        if self._chained > MAX_CHAIN_LENGTH:
            message = f"this has more operators in a row than the limit of {MAX_CHAIN_LENGTH:,}"
            raise context.error(message, node.children[0])
        operands: list[tuple[Expression, TokenRange]] = []
        waiting: list[Node] = []
        for operand, sign in zip(node.children[::2], [*signs, None], strict=True):
            operands.append((self.check(operand), context.range_of(operand)))
            while waiting and (sign is None or PRECEDENCE[waiting[-1]] >= PRECEDENCE[sign]):
                (right, (_, end)), (left, (start, _)) = operands.pop(), operands.pop()
                top = waiting.pop()
                result = context.record(self._binary(top, str(top), left, right), (start, end))
                operands.append((result, (start, end)))
            waiting.append(sign)
        self._chained -= len(signs)
        return operands[0][0]

    def _binary(self, node: Node, sign: str, left: Expression, right: Expression) -> tree.Binary:
        context, kinds = self._context, (left.type, right.type)
        if sign in type_rules.INTEGER_OPERATORS:
            context.require(f"'{node}'", (130, 300), node)
        if sign not in (",", "<<", ">>"):
            kinds = type_rules.balanced(*kinds, context.dialect)
        if (kind := type_rules.binary_type(sign, *kinds)) is None:
            message = f"'{node}' cannot take {left.type.name} and {right.type.name}"
            raise context.error(f"{message} in {context.dialect}", node)
        sides = context.convert(left, kinds[0], node), context.convert(right, kinds[1], node)
        return tree.Binary(sign, *sides, type=kind)

    # Bound methods would make a cycle, which keeps every token alive until a garbage collection.
    _RULES: ClassVar[Mapping[str, Callable[["ExpressionChecker", Node], Expression]]] = {
        "NAME": _name,
        "NUMBER": _number,
        "BOOLEAN": _boolean,
        "index": _index,
        "field": _field,
        "call": _call,
        "prefix": _prefix,
        "suffix": _suffix,
        "choice": _choice,
        "assign": _assign,
    }
