"""Follows a GLSL stage's inputs to the places where they are used.

Order, branches and callers are ignored: a scalar holds whatever is ever assigned to it. That is
enough to guide the choice of inputs, and a bad guess can only make a comparison draw too little.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from codemotion.languages.drawing.drawable import Origin
from codemotion.languages.glsl import tree
from codemotion.languages.glsl.types import Base

Origins = frozenset[Origin]
Value = list[Origins]  # one for each scalar

_NOTHING: Origins = frozenset()
_PASSES = 3  # into a function, out of it, and round a loop


class Trace:
    def __init__(self, unit: tree.Unit, initial: Callable[[tree.Variable], Value]) -> None:
        self.unit, self._initial = unit, initial
        self._held: dict[tree.Variable, Value] = {}
        self._returned: dict[tree.Function, Value] = {}
        self.written: set[tuple[tree.Variable, int]] = set()
        self.named: dict[tree.Variable, None] = {}  # in order
        self.lookups: dict[tree.Builtin, tuple[Origins, Value]] = {}  # samplers and coordinate
        self.builtins: set[str] = set()
        self.in_loop_tests: set[Origin] = set()
        self.in_indices: set[Origin] = set()
        self.elements: dict[str, set[int]] = defaultdict(set)  # read from each built-in array
        self.has_branches = False
        self.has_loop = False
        self.has_open_loop = False  # one that does not count, so that anything may keep it going
        for _ in range(_PASSES):
            for declaration in unit.declarations:
                self._run(declaration, unit.main)
            for function in unit.functions:
                self._run(function.body, function)
            if not (self.has_loop or unit.functions[1:]):
                break

    def held(self, variable: tree.Variable) -> Value:
        if variable not in self._held:
            self._held[variable] = self._initial(variable)
        return self._held[variable]

    def _run(self, node: tree.Node, function: tree.Function) -> None:
        self.has_branches |= isinstance(node, tree.If | tree.Loop | tree.Switch)
        match node:
            case tree.Expression():
                self._value(node)
            case tree.Declarator(variable, tree.Expression() as initializer):
                _merge(self.held(variable), self._value(initializer))
            case tree.Jump(value=tree.Expression() as value):
                _merge(self._result_of(function), self._value(value))
            case _:
                for child in tree.children(node):
                    self._run(child, function)
        if isinstance(node, tree.Loop):
            self.has_loop = True
            self.has_open_loop |= not (isinstance(node.condition, tree.Binary) and node.step)
            self.in_loop_tests.update(*(self._value(node.condition) if node.condition else ()))

    def _result_of(self, function: tree.Function) -> Value:
        return self._returned.setdefault(function, [_NOTHING] * function.returns.size)

    def _value(self, node: tree.Expression) -> Value:
        size = node.type.size
        match node:
            case tree.Name(variable):
                self.named[variable] = None
                return self.held(variable)
            case tree.Swizzle(operand) | tree.Member(operand) | tree.Index(operand):
                whole = self._value(operand)
                return [_union(whole[n] for n in choices) for choices in self._selection(node)]
            case tree.Assignment(operator, target, value):
                result = _operate(operator, self._value(target), self._value(value), size)
                self._store(target, result)
                return result
            case tree.Binary(operator, left, right):
                return _operate(operator, self._value(left), self._value(right), size)
            case tree.Conditional(condition, if_true, if_false):
                self.has_branches = True
                self._value(condition)
                return _mix([self._value(if_true), self._value(if_false)], size)
            case tree.Construct(arguments):
                scalars = [each for argument in arguments for each in self._value(argument)]
                return scalars[:size] if len(scalars) >= size else _mix([scalars], size)
            case tree.Call(function, arguments):
                for parameter, argument in zip(function.parameters, arguments, strict=True):
                    _merge(self.held(parameter), self._value(argument))
                    if parameter.qualifiers & {"out", "inout"}:
                        self._store(argument, self.held(parameter))
                return self._result_of(function)
            case tree.Builtin(name, arguments):
                self.builtins.add(name)
                values = [self._value(argument) for argument in arguments]
                if not arguments or arguments[0].type.base is not Base.SAMPLER:
                    return _mix(values, size)
                if values[1:]:
                    self.lookups[node] = values[0][0], values[1]
            case tree.Unary(operand=operand) | tree.Increment(target=operand):
                return self._value(operand)
        return [_NOTHING] * size

    def _selection(self, node: tree.Expression) -> list[Sequence[int]]:
        """For each scalar of a part, the scalars of the whole that it may be."""
        size = node.type.size
        match node:
            case tree.Swizzle(_, lanes):
                return [[lane] for lane in lanes]
            case tree.Member(operand, number):
                start = sum(member.size for _, member in operand.type.fields[:number])
                return [[start + n] for n in range(size)]
        assert isinstance(node, tree.Index)
        self.in_indices.update(*self._value(node.index))
        if isinstance(node.operand, tree.Name) and not node.operand.variable.span:
            known = [int(node.index.value)] if isinstance(node.index, tree.Literal) else range(8)
            self.elements[node.operand.variable.name].update(known)
        choices = [range(n, node.operand.type.size, size) for n in range(size)]
        if isinstance(node.index, tree.Literal):
            return [each[int(node.index.value) :][:1] for each in choices]
        return list(choices)

    def _store(self, target: tree.Expression, value: Value) -> None:
        scalars = list(enumerate(value))
        while isinstance(target, tree.Swizzle | tree.Member | tree.Index):
            selection, target = self._selection(target), target.operand
            scalars = [(place, origins) for n, origins in scalars for place in selection[n]]
        if isinstance(target, tree.Name):
            for place, origins in scalars:
                self.held(target.variable)[place] |= origins
                self.written.add((target.variable, place))


def _union(sets: Iterable[Origins]) -> Origins:
    return _NOTHING.union(*sets)


def _merge(held: Value, value: Value) -> None:
    held[:] = _mix([held, value], len(held))


def _mix(values: list[Value], size: int) -> Value:
    """Lane by lane where the sizes agree; any other operand reaches every lane."""
    spread = [each if len(each) == size else [_union(each)] * size for each in values]
    return list(map(_NOTHING.union, *spread)) if spread else [_NOTHING] * size


def _operate(operator: str, left: Value, right: Value, size: int) -> Value:
    if operator == "/":
        right = [frozenset(o._replace(inverted=not o.inverted) for o in each) for each in right]
    if operator in ("*", "/") and (left_varies := _varies(left)) != _varies(right):
        left, right = (left, _as_scale(right)) if left_varies else (_as_scale(left), right)
    return _mix([left, right], size)


def _varies(value: Value) -> bool:
    return any(isinstance(origin.source, str) for origins in value for origin in origins)


def _as_scale(value: Value) -> Value:
    return [
        frozenset(o._replace(identity=1.0) if o.identity is None else o for o in origins)
        for origins in value
    ]
