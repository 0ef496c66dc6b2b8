"""Turns scalar values back into GLSL expressions, with like lanes joined into vectors.

    (u + 2 * s, v)      becomes      uv + vec2(s * 2.0, 0.0)

A subexpression that is needed twice gets a local variable, so the text stays as small as the graph.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

from codemotion.ir import graph as ir
from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.languages.glsl.lowering.operators_and_builtins import DIVISION, FUNCTIONS, UNSIGNED
from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.types import Base, vector
from codemotion.source.numbers import spell_float

_NAMES = {op: name for name, op in FUNCTIONS.items()} | {ops.ANGLE: "atan"}
# The operations that moved code spells with each function's name.
CALLS = {name: {op} for name, op in FUNCTIONS.items()}
CALLS |= {"atan": {ops.ARCTANGENT, ops.ANGLE}, "clamp": {ops.SATURATE}, "dot": {ops.DOT}}
_TESTS = {ops.LESS: "<", ops.AT_LEAST: ">=", ops.EQUAL: "==", ops.AND: "&&", ops.OR: "||"}
_STRUCTURAL = (ops.ADD, ops.MULTIPLY, ops.NEGATE, ops.RECIPROCAL, ops.SATURATE, ops.DOT, ops.SELECT)
_INTEGER_TESTS = {ops.FOR_INTEGERS[op]: _TESTS[op] for op in _TESTS if op in ops.FOR_INTEGERS}
OPERATIONS = frozenset(
    {*_NAMES, *_TESTS, *_STRUCTURAL, *ops.FOR_INTEGERS.values(), ops.NOT, ops.TRUNCATE, ops.VARIANT}
)

CHOICE, TEST, SUM, PRODUCT, SIGNED, ATOM = range(6)  # how tightly each binds
_KEEPS_BITS = re.compile(r"-\{|\{\}[.[]|(vec\d|float|abs|min|max)\(|\{\} ([<?]|[>=!]=) ")
_SHORT_LITERAL = 6  # characters
_DEEPEST = 64  # terms within one another in one statement; compilers limit that


class Text(NamedTuple):
    text: str
    binds: int = ATOM
    size: int = 1

    def at(self, binds: int) -> str:
        return self.text if self.binds >= binds else f"({self.text})"


@dataclass(eq=False)
class VectorTerm:
    """A vector expression, made once for each tuple of values. A size of 0 means a truth value."""

    form: str  # with {} for each part
    parts: Sequence[tuple["VectorTerm", int]]  # each with how tightly it must bind there
    size: int
    binds: int = ATOM
    base: Base = Base.FLOAT
    read: Hashable = None  # the variable or the author's expression, if it is just that
    is_variable: bool = False
    is_literal: bool = False  # though it has a name, and so lends no precision
    values: Values = ()

    @property
    def type(self) -> str:
        return vector(self.base, self.size).name if self.size else "bool"


def _call(name: str, args: Sequence[VectorTerm], size: int, base: Base = Base.FLOAT) -> VectorTerm:
    form = f"{name}({', '.join(['{}'] * len(args))})"
    return VectorTerm(form, [(each, CHOICE) for each in args], size, ATOM, base)


def infix(
    a: VectorTerm, sign: str, b: VectorTerm, size: int, base: Base = Base.FLOAT
) -> VectorTerm:
    binds = SUM if sign in ("+", "-") else PRODUCT if sign in ("*", "/") else TEST
    parts = [(a, max(binds, SUM)), (b, binds + 1)]
    return VectorTerm(f"{{}} {sign} {{}}", parts, size, binds, base)


class NamedLane(NamedTuple):
    """How a program reads the vector of which a leaf is a lane."""

    name: str
    size: int
    lane: int
    is_float: bool = True


def float_type(size: int) -> str:
    return vector(Base.FLOAT, size).name


def swizzled(name: str, size: int, lanes: Sequence[int]) -> str:
    if list(lanes) == list(range(size)):
        return name
    letters = "".join("xyzw"[lane] for lane in lanes)
    return f"{float_type(len(lanes))}({name})" if size == 1 else f"{name}.{letters}"


class TermBuilder:
    def __init__(
        self,
        graph: Graph,
        stored: Callable[[Node], NamedLane],
        authored: Callable[[Values], VectorTerm | None] | None = None,
    ) -> None:
        """`authored` gives the author's own text for computed values, where that can be used."""
        self._graph = graph
        self._stored = stored
        self.authored = authored or (lambda _: None)
        self._zero = graph.constant(0)
        self.of = cache(self._vector)
        self._as_bool = cache(self._boolean)
        self._as_int = cache(self._integer)

    def _operand(self, values: Values) -> VectorTerm:
        """Arithmetic takes one scalar for a vector of equal lanes."""
        return self.of(values[:1] if len(set(values)) == 1 else values)

    def _vector(self, values: Values) -> VectorTerm:
        size, kind = len(values), float_type(len(values))
        if len(set(values)) == 1 < size:
            return _call(kind, [self.of(values[:1])], size)
        if all(value.op is ops.CONSTANT for value in values):
            numbers = ", ".join(spell_float(value.data.value) for value in values)
            # A short literal may equal one of the author's constants by chance.
            if size == 1 and len(numbers) > _SHORT_LITERAL and (named := self.authored(values)):
                return VectorTerm(named.form, (), 1, named.binds, read=named.read, is_literal=True)
            text = f"{kind}({numbers})" if size > 1 else numbers
            return VectorTerm(text, (), size, SIGNED if text.startswith("-") else ATOM)
        if all(value.is_leaf and value.op is not ops.CONSTANT for value in values):
            stored = [self._stored(value) for value in values]
            if len({each.name for each in stored}) == 1:
                text = swizzled(stored[0].name, stored[0].size, [each.lane for each in stored])
                text = text if stored[0].is_float else f"{kind}({text})"
                return VectorTerm(text, (), size, read=stored[0].name)
        if authored := self.authored(values):
            return authored
        if size > 1 and all(map(self._has_name, values)):
            return _call(kind, [self.of((value,)) for value in values], size)
        term = self._sum(values) or self._product(values) or self._lanewise(values)
        term = term or self._gathered(values)
        term.values = values
        return term

    def _has_name(self, value: Node) -> bool:
        """Whether it is a literal, or a variable of the author's but for its sign."""
        value = value.args[0] if value.op is ops.NEGATE else value
        term = None if value.is_leaf else self.authored((value,))
        return value.op is ops.CONSTANT or bool(term and term.is_variable)

    def _gathered(self, values: Values) -> VectorTerm:
        runs: list[Values] = []
        for _, group in groupby(values, _grouping_key):
            run = tuple(group)
            is_split = run == values or run[0].op is ops.CONSTANT
            runs += [(value,) for value in run] if is_split else [run]
        return _call(float_type(len(values)), list(map(self.of, runs)), len(values))

    def _columns(self, values: Values, op: ops.Operation) -> tuple[Values, Values] | None:
        """The lanes' left and right operands, swapped to match: u + a, b + v gives uv, ab."""
        lead = next((value for value in values if value.op is op), None)
        if lead is None:
            return None
        left, right = map(_grouping_key, lead.args)
        pairs = []
        for value in values:
            if value.op is op:
                a, b = map(_grouping_key, value.args)
                is_crossed = (a == right) + (b == left) > (a == left) + (b == right)
                pairs.append(value.args[::-1] if is_crossed else value.args)
            elif op is ops.ADD and (key := _grouping_key(value)) in (left, right):
                pairs.append((value, self._zero) if key == left else (self._zero, value))
            else:
                return None
        return tuple(a for a, _ in pairs), tuple(b for _, b in pairs)

    def _sum(self, values: Values) -> VectorTerm | None:
        columns = self._columns(values, ops.ADD)
        if columns is None:
            return None
        a, b = sorted(columns, key=lambda each: (_is_negative(each), all(v.uniform for v in each)))
        sign = "-" if _is_negative(b) else "+"
        b = tuple(map(self._graph.negate, b)) if sign == "-" else b
        return infix(self._operand(a), sign, self._operand(b), len(values))

    def _product(self, values: Values) -> VectorTerm | None:
        columns = self._columns(values, ops.MULTIPLY)
        if columns is None:
            return None
        # A quotient stays one: it may reach a step, and a product would round differently.
        a, b = sorted(columns, key=lambda column: all(map(_divisor, column)))
        divisors = tuple(filter(None, map(_divisor, b)))
        quotients = {value.data == DIVISION for value in values}
        if len(quotients) > 1:
            return None
        sign, b = ("/", divisors) if quotients.pop() and len(divisors) == len(b) else ("*", b)
        return infix(self._operand(a), sign, self._operand(b), len(values))

    def _lanewise(self, values: Values) -> VectorTerm | None:
        first, size = values[0], len(values)
        op = first.op
        if first.is_leaf or any(value.op is not op for value in values):
            return None
        if op is ops.OPAQUE:
            raise UnsupportedError("a moved value is undefined, and so has no spelling")
        columns = list(zip(*(value.args for value in values), strict=False))
        if op in _NAMES:
            return _call(_NAMES[op], list(map(self.of, columns)), size)
        if op is ops.NEGATE:
            return VectorTerm("-{}", [(self.of(columns[0]), ATOM)], size, SIGNED)
        if op is ops.RECIPROCAL:
            return VectorTerm("1.0 / {}", [(self.of(columns[0]), SIGNED)], size, PRODUCT)
        if op is ops.TRUNCATE:  # GLSL has had trunc() only since 1.30
            form = f"{float_type(size)}({vector(Base.INT, size).name}({{}}))"
            return VectorTerm(form, [(self.of(columns[0]), CHOICE)], size)
        if op is ops.SATURATE:
            return VectorTerm("clamp({}, 0.0, 1.0)", [(self.of(columns[0]), CHOICE)], size)
        if op is ops.SELECT and len(set(columns[0])) == 1:
            parts = [self._as_bool(first.args[0]), self.of(columns[1]), self.of(columns[2])]
            return VectorTerm("{} ? {} : {}", [(part, TEST) for part in parts], size, CHOICE)
        if size > 1:
            return None
        if op.integer and op not in _INTEGER_TESTS:
            return _call("float", [self._as_int(first, Base.INT)], 1)
        if op is ops.DOT:
            return _call("dot", [self.of(first.args[n::2]) for n in (0, 1)], 1)
        return _call("float", [self._as_bool(first)], 1)

    def _boolean(self, value: Node) -> VectorTerm:
        if value.op is ops.NOT:
            return VectorTerm("!{}", [(self._as_bool(value.args[0]), ATOM)], 0, SIGNED)
        if value.op in _INTEGER_TESTS:
            base = Base.UINT if value.data == UNSIGNED else Base.INT
            a, b = (self._as_int(arg, base) for arg in value.args)
            return infix(a, _INTEGER_TESTS[value.op], b, 0)
        if value.op in _TESTS:
            is_logical = value.op in (ops.AND, ops.OR)
            a, b = (self._as_bool(arg) if is_logical else self.of((arg,)) for arg in value.args)
            return infix(a, _TESTS[value.op], b, 0)
        is_boolean = value.type is ir.Type.BOOLEAN and value.is_leaf
        if is_boolean and not (stored := self._stored(value)).is_float:
            return VectorTerm(
                swizzled(stored.name, stored.size, [stored.lane]), (), 0, read=stored.name
            )
        return VectorTerm("{} != 0.0", [(self.of((value,)), SUM)], 0, TEST)

    def _integer(self, value: Node, base: Base) -> VectorTerm:
        """A scalar that is read as an integer, spelled without passing through a float."""
        op, args, kind = value.op, value.args, vector(base, 1).name

        def operand(node: Node) -> VectorTerm:
            return self._as_int(node, base)

        if op is ops.CONSTANT:
            number = int(value.data.value)
            text = f"{number}{'u' * (base is Base.UINT)}"
            return VectorTerm(text, (), 1, SIGNED if number < 0 else ATOM, base)
        if op is ops.INTEGER_NEGATE:
            return VectorTerm("-{}", [(operand(args[0]), ATOM)], 1, SIGNED, base)
        if op is ops.INTEGER_MULTIPLY:
            return infix(operand(args[0]), "*", operand(args[1]), 1, base)
        if op is ops.INTEGER_ADD:
            a, b = sorted(args, key=lambda arg: _is_negative((arg,), ops.INTEGER_NEGATE))
            sign = "-" if _is_negative((b,), ops.INTEGER_NEGATE) else "+"
            b = self._graph.apply(ops.INTEGER_NEGATE, b) if sign == "-" else b
            return infix(operand(a), sign, operand(b), 1, base)
        if op is ops.SELECT:
            parts = [self._as_bool(args[0]), *map(operand, args[1:])]
            return VectorTerm("{} ? {} : {}", [(part, TEST) for part in parts], 1, CHOICE, base)
        if op.selects:
            return _call(_NAMES[op], list(map(operand, args)), 1, base)
        if value.is_leaf and not (stored := self._stored(value)).is_float:
            name = swizzled(stored.name, stored.size, [stored.lane])
            text = name if value.type is ir.Type.INTEGER else f"{kind}({name})"
            return VectorTerm(text, (), 1, ATOM, base, stored.name)
        if op is ops.TRUNCATE or value.is_leaf:
            return _call(kind, [self.of((value,) if value.is_leaf else args)], 1, base)
        return _call(kind, [self._as_bool(value)], 1, base)


def _grouping_key(value: Node) -> Hashable:
    if value.op is ops.NEGATE:
        return _grouping_key(value.args[0])
    return value.data.name if value.is_leaf and value.op is not ops.CONSTANT else value.op


def _is_negative(column: Values, negate: ops.Operation = ops.NEGATE) -> bool:
    nonzero = [value for value in column if not value.equals(0)]
    return bool(nonzero) and all(
        value.op is negate or (value.op is ops.CONSTANT and value.data.value < 0)
        for value in nonzero
    )


def _divisor(value: Node) -> Node | None:
    """What the value is the reciprocal of."""
    if value.op is ops.CONSTANT and isinstance(derivation := value.data.derivation, tuple):
        return derivation[1][0] if derivation[0] is ops.RECIPROCAL else None
    return value.args[0] if value.op is ops.RECIPROCAL else None


def too_coarse(roots: Iterable[VectorTerm], coarse: Container[Hashable]) -> list[Hashable]:
    """The reads that must be widened, or some operation would have only `coarse` operands."""
    widened: dict[Hashable, None] = {}

    @cache
    def reads(term: VectorTerm) -> tuple[Hashable, ...]:
        """Those that decide its precision, with None for a result at full precision."""
        inner = [read for part, _ in term.parts for read in reads(part)]
        if not inner:
            return (term.read,) * (term.read is not None and not term.is_literal)
        is_full = any(read not in coarse or read in widened for read in inner)
        if not is_full and _KEEPS_BITS.match(term.form):
            return tuple(dict.fromkeys(inner))
        if not is_full:
            widened[next((read for read in inner if isinstance(read, str)), inner[0])] = None
        return (None,)

    for root in roots:
        reads(root)
    return list(widened)


class Printer:
    """Spells terms. With `new_name`, those that are deep or used twice go into `locals` first."""

    def __init__(
        self, roots: Iterable[VectorTerm], new_name: Callable[[VectorTerm], str] | None = None
    ) -> None:
        self.locals: list[tuple[str, str, str]] = []  # type, name and value
        self._new_name = new_name
        self._uses: Counter[VectorTerm] = Counter()
        self._texts: dict[VectorTerm, Text] = {}
        self._depths: dict[VectorTerm, int] = {}
        pending = list(roots)
        while pending:
            term = pending.pop()
            self._uses[term] += 1
            if self._uses[term] == 1:
                pending += (part for part, _ in term.parts)

    def spell(self, term: VectorTerm) -> Text:
        if term not in self._texts:
            text = term.form.format(*(self.spell(part).at(binds) for part, binds in term.parts))
            self._texts[term] = Text(text, term.binds, term.size)
            depth = 1 + max((self._depths[part] for part, _ in term.parts), default=0)
            self._depths[term] = depth
            is_long = depth > 2 or (depth > 1 and not _KEEPS_BITS.match(term.form))
            if self._new_name and is_long and (self._uses[term] > 1 or depth > _DEEPEST):
                self._depths[term] = 0
                name = self._new_name(term)
                self.locals.append((term.type, name, text))
                self._texts[term] = Text(name, ATOM, term.size)
        return self._texts[term]
