"""Evaluates expressions over the variables' symbolic values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence

from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, Values
from codemotion.ir.sites import WorkKind
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.lowering import floor_rules
from codemotion.languages.glsl.lowering.operators_and_builtins import Formula, Formulas
from codemotion.languages.glsl.lowering.texture_lookups import is_lookup, sample
from codemotion.languages.glsl.lowering.trace import (
    Frame,
    OperandRead,
    Scalar,
    Trace,
    UnsupportedError,
    Value,
    nodes_of,
)
from codemotion.languages.glsl.side_effects import Effects
from codemotion.languages.glsl.tree import Expression, Variable
from codemotion.languages.glsl.types import Base, GlslType
from codemotion.source.limits import MAX_TRACED_VALUES

State = dict[object, Value]  # variables, and under each running function what it returns
Selection = Sequence[int] | None  # some of a value's scalars; None if chosen at run time
Destination = tuple[Variable, Selection, Value]  # of an assignment, with the indices into it
_Operation = tree.Binary | tree.Assignment
_UNMODELLED_COUNT = 4
_REGROUPABLE = ("mix", *floor_rules.RULES)
_DERIVATIVES = ("dFdx", "dFdy", "fwidth")


class ExpressionTracer(ABC):
    def __init__(self, graph: Graph, initial: Callable[[Variable], Values]) -> None:
        self.trace = Trace()
        self.state: State = {}
        self.frames: tuple[Frame, ...] = ()
        self.spent = 0
        self._graph = graph
        self._formulas = Formulas(graph)
        self._effects = Effects()
        self._initial = initial
        self._unassigned: dict[Variable, Value] = {}
        self._literals: dict[Expression, Value] = {}

    @abstractmethod
    def call(self, call: tree.Call) -> Value: ...

    @abstractmethod
    def choose(
        self, condition: Expression, if_true: Callable[[], Value], if_false: Callable[[], Value]
    ) -> Value:
        """Runs both alternatives, and selects between their values and their effects."""

    def load(self, variable: Variable) -> Value:
        if variable in self.state:
            return self.state[variable]
        if variable not in self._unassigned:
            self._unassigned[variable] = tuple(map(Scalar, self._initial(variable)))
        return self._unassigned[variable]

    def read(self, expression: Expression) -> OperandRead:
        """Evaluates an operand, which is a site if other text could stand for it."""
        value, type_ = self.evaluate(expression), expression.type
        is_vector = type_.base is Base.FLOAT and not type_.is_matrix
        is_site = is_vector and expression.place and not self._effects.writes(expression)
        reading = OperandRead(value, expression if is_site else None, self.frames)
        if self.trace.computations and self.trace.computations[-1].written is expression:
            reading.source = self.trace.computations[-1]
        if is_site:
            self.trace.readings.append(reading)
        return reading

    def copy(self, expression: Expression) -> Value:
        """Evaluates a value that is only copied, as in `a = b`. It is still a site."""
        reading = self.read(expression)
        if reading.expression is None:
            return reading.value
        return self.trace.compute(expression.span, reading.nodes, [reading], 0, WorkKind.COPY)

    def evaluate(self, expression: Expression) -> Value:
        value = self._evaluate(expression)
        self.spent += 1 + len(value)
        if self.spent > MAX_TRACED_VALUES:
            outermost = self.frames[0].run.node if self.frames else expression
            why = f"inlined and unrolled, it computes over {MAX_TRACED_VALUES:,} values"
            raise UnsupportedError(why, outermost.span)
        return value

    def _uninterpreted(
        self, name: Hashable, node: tree.Node, size: int, sources: Sequence[Value]
    ) -> Value:
        """A function of `sources` alone that is not modelled. Equal names mean the same one."""
        values = self._formulas.opaque(name, list(map(nodes_of, sources)), size)
        return self.trace.compute(node.span, values, [OperandRead(s) for s in sources])

    def _evaluate(self, expression: Expression) -> Value:
        # The commonest come first, and no pattern takes a node apart, which is slow.
        match expression:
            case tree.Name():
                return self.load(expression.variable)
            case tree.Binary():
                return self._operation(expression)
            case tree.Literal():
                return self._literal(expression)
            case tree.Swizzle() | tree.Member() | tree.Index():
                return self._part(expression)
            case tree.Construct():
                return self._construct(expression)
            case tree.Builtin():
                return self._builtin(expression)
            case tree.Assignment():
                return self._assign(expression)
            case tree.Call():
                return self.call(expression)
            case tree.Unary():
                return self._unary(expression)
            case tree.Increment():
                return self._increment(expression)
        assert isinstance(expression, tree.Conditional)
        return self.choose(
            expression.condition,
            lambda: self.copy(expression.if_true),
            lambda: self.copy(expression.if_false),
        )

    def _literal(self, literal: tree.Literal) -> Value:
        if literal not in self._literals:
            self._literals[literal] = (Scalar(self._formulas.literal(literal.value, literal.type)),)
        return self._literals[literal]

    def _part(self, part: tree.Access) -> Value:
        whole = self.evaluate(part.operand)
        selection, index = self._select(part)
        if selection is None:
            size = part.type.size
            return self._uninterpreted(("element", size), part, size, [whole, index])
        return tuple([whole[at] for at in selection])

    def _operation(self, binary: tree.Binary) -> Value:
        operator, left, right = binary.operator, binary.left, binary.right
        if operator == ",":
            self.evaluate(left)
            return self.copy(right)
        if operator in ("&&", "||") and self._effects.writes(right):
            decided = (Scalar(self._graph.constant(operator == "||")),)
            arms = [lambda: self.evaluate(right), lambda: decided]
            return self.choose(left, *(arms if operator == "&&" else arms[::-1]))
        return self._binary(binary, self.read(left), self.read(right), left, right)

    def _select(self, part: tree.Access) -> tuple[Selection, Value]:
        """Which scalars of its operand a swizzle, member or element is; and the index, if any."""
        if isinstance(part, tree.Swizzle):
            return part.lanes, ()
        size = part.type.size
        if isinstance(part, tree.Member):
            start = sum(type_.size for _, type_ in part.operand.type.fields[: part.number])
            return range(start, start + size), ()
        index = self.evaluate(part.index)
        start = int(index[0].node.data.value) * size if index[0].node.is_exact_constant else -1
        return range(start, start + size) if 0 <= start < part.operand.type.size else None, index

    def locate(self, target: Expression) -> Destination:
        if isinstance(target, tree.Name):
            return target.variable, range(target.type.size), ()
        assert isinstance(target, tree.Access)
        variable, outer, indices = self.locate(target.operand)
        inner, index = self._select(target)
        selection = None if outer is None or inner is None else [outer[at] for at in inner]
        return variable, selection, indices + index

    def fetch(self, target: Expression, place: Destination) -> Value:
        variable, selection, indices = place
        whole = self.load(variable)
        if selection is None:
            name = ("fetch", _access_path(target))
            return self._uninterpreted(name, target, target.type.size, [whole, indices])
        return tuple(whole[at] for at in selection)

    def store(self, target: Expression, place: Destination, value: Value) -> None:
        variable, selection, indices = place
        whole = list(self.load(variable))
        self.spent += len(whole) // 8
        if selection is None:
            known = {at: each for at, each in enumerate(whole) if each.node.op is not ops.UNDEFINED}
            name = ("store", _access_path(target), frozenset(known))
            sources = [tuple(known.values()), indices, value]
            whole = list(self._uninterpreted(name, target, len(whole), sources))
        for at, scalar in zip(selection or (), value, strict=False):
            whole[at] = scalar
        self.state[variable] = tuple(whole)

    def _assign(self, assignment: tree.Assignment) -> Value:
        target, place = assignment.target, self.locate(assignment.target)
        if assignment.operator:
            before = self.fetch(target, place)
            right = self.read(assignment.value)
            if self.fetch(target, place) != before and place[1] is not None:
                why = "compilers differ on an assignment whose right side changes its left"
                raise UnsupportedError(why, assignment.span)
            value = self._binary(assignment, OperandRead(before), right, target, assignment.value)
        else:
            value = self.copy(assignment.value)
        self.store(target, place, value)
        return value

    def _increment(self, increment: tree.Increment) -> Value:
        place, type_ = self.locate(increment.target), increment.type
        before = self.fetch(increment.target, place)
        amount = (self._graph.constant(increment.amount),)
        formula = self._formulas.binary("+", nodes_of(before), amount, (type_, type_, type_))
        after = self.trace.compute(increment.span, formula.values, [OperandRead(before)])
        self.store(increment.target, place, after)
        return after if increment.is_prefix else before

    def _unary(self, unary: tree.Unary) -> Value:
        if unary.operator == "+":
            return self.copy(unary.operand)
        operand = self.read(unary.operand)
        if unary.operator == "~" or unary.type.base is Base.UINT:
            name = (unary.operator, unary.type.base)
            return self._uninterpreted(name, unary, unary.type.size, [operand.value])
        negate = ops.INTEGER_NEGATE if unary.type.base is Base.INT else ops.NEGATE
        op = negate if unary.operator == "-" else ops.NOT
        values = (self._graph.apply(op, node) for node in operand.nodes)
        return self.trace.compute(unary.span, values, [operand], 0)  # a modifier on the operand

    def _binary(
        self, whole: _Operation, a: OperandRead, b: OperandRead, *sides: Expression
    ) -> Value:
        operator, types = whole.operator, (sides[0].type, sides[1].type, whole.type)
        values, count = self._formulas.binary(operator, a.nodes, b.nodes, types)
        operands = (*a.nodes, *b.nodes)
        if any(v.op is ops.NEGATE for v in values) and all(
            _is_modifier(v, operands) for v in values
        ):
            count = 0  # as in `-1.0 * x`
        result = self.trace.compute(whole.span, values, [a, b], count)
        computation = self.trace.computations[-1]
        computation.written = whole if operator in "+-*/" else None
        if operator == "*" and computation.count == 1:
            computation.product_of = whole
        elif operator in "+-" and computation.count:
            producers = (scalar.producer for scalar in (*b.value, *a.value))
            if product := next((m for m in producers if m and m.product_of in sides), None):
                product.count = 0  # the two make one multiply-add
        return result

    def _construct(self, construct: tree.Construct) -> Value:
        type_, arguments = construct.type, construct.arguments
        scalars = [scalar for each in arguments for scalar in self._converted(each, type_)]
        if type_.base in (Base.STRUCT, Base.ARRAY):
            return tuple(scalars)
        if not type_.is_matrix:
            return tuple(scalars * type_.size if len(scalars) == 1 else scalars[: type_.size])
        zero, one = (Scalar(self._graph.constant(n)) for n in (0, 1))
        cells = [(column, row) for column in range(type_.columns) for row in range(type_.rows)]
        if len(scalars) == 1:
            return tuple(scalars[0] if c == r else zero for c, r in cells)
        source = arguments[0].type
        if source.is_matrix:
            return tuple(
                scalars[c * source.rows + r]
                if c < source.columns and r < source.rows
                else (zero, one)[c == r]
                for c, r in cells
            )
        return tuple(scalars[: type_.size])

    def _converted(self, argument: Expression, target: GlslType) -> Value:
        source = argument.type.base
        if source is target.base or target.base in (Base.STRUCT, Base.ARRAY):
            return self.copy(argument)
        reading = self.read(argument)
        values = (self._formulas.convert(node, source, target.base) for node in reading.nodes)
        return self.trace.compute(argument.span, values, [reading])

    def _builtin(self, call: tree.Builtin) -> Value:
        size = call.type.size
        if call.name == "modf":
            source, target = call.arguments
            whole, place = self.evaluate(source), self.locate(target)
            self.store(target, place, self._uninterpreted("modf whole", call, size, [whole]))
            return self._uninterpreted("modf fraction", call, size, [whole])
        readings = [self.read(argument) for argument in call.arguments]
        args = [reading.nodes for reading in readings]
        if is_lookup(call):
            _origin(readings[1]).is_coordinate = True
            values = sample(self._graph, call, args)
            return self.trace.compute(call.span, values, readings, 1, WorkKind.LOOKUP)
        if call.name in _DERIVATIVES:
            self.trace.differentiated += args[0]
        formula = self._formulas.builtin(call.name, args, [each.type for each in call.arguments])
        is_fetch = call.name.startswith("texelFetch")
        formula = formula or Formula(
            self._formulas.opaque(call.name, args, size), 1 if is_fetch else _UNMODELLED_COUNT
        )
        kind = WorkKind.LOOKUP if is_fetch else WorkKind.ARITHMETIC
        result = self.trace.compute(call.span, formula.values, readings, formula.instructions, kind)
        self.trace.computations[-1].written = call if call.name in _REGROUPABLE else None
        return result


def _access_path(target: Expression) -> tuple[Hashable, ...]:
    """Which part of its variable an expression is, given the values of its indices."""
    match target:
        case tree.Swizzle(operand, lanes):
            return (*_access_path(operand), lanes)
        case tree.Member(operand, number):
            return (*_access_path(operand), number)
        case tree.Index(operand):
            return (*_access_path(operand), None)
    return (target.type,)


def _origin(coordinate: OperandRead) -> OperandRead:
    """Where a coordinate is computed, if that is before it is copied: an edit there is smaller."""
    while True:
        producers = {scalar.producer for scalar in coordinate.value} - {None}
        producer = producers.pop() if len(producers) == 1 else None
        if not producer or (producer.kind, producer.values) != (WorkKind.COPY, coordinate.nodes):
            return coordinate
        source = producer.readings[0]
        is_ordinary = source.expression and tree.ordinary_span(source.place)
        if len(source.frames) > len(coordinate.frames) or not is_ordinary:
            return coordinate
        coordinate.expression, coordinate = None, source


def _is_modifier(value: Node, operands: Values) -> bool:
    """Whether it is at most a negation of an operand, which costs no instruction."""
    unsigned = value.args[0] if value.op is ops.NEGATE else value
    return unsigned.is_leaf or unsigned in operands
