"""Finds the numbers that a GLSL stage compares its inputs with, and what bounds its loops.

Each side of a comparison is followed back to uniforms, inputs, texels and literals. Order and
callers are ignored: a variable may hold whatever is ever assigned to it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.interpreter.texture_lookups import size_parameter
from codemotion.languages.glsl.side_effects import root_of
from codemotion.languages.glsl.tree import Expression, Storage
from codemotion.languages.glsl.types import Base
from codemotion.verify import Parameter
from codemotion.verify.thresholds import (
    LinearTerm,
    Terms,
    Threshold,
    VaryingSource,
    beyond_chance,
    combine,
    constant,
    either,
    solve,
)

# The sign of the left side less the right for which each comparison holds.
_SIDES = {
    **dict.fromkeys(("==", "!=", "equal", "notEqual"), 0),
    **dict.fromkeys(("<", "<=", "lessThan", "lessThanEqual", "step", "max"), -1),
    **dict.fromkeys((">", ">=", "greaterThan", "greaterThanEqual", "min"), 1),
}
_ROUNDINGS = ("floor", "ceil", "trunc", "round", "roundEven", "fract", "mod")
_DEEPEST = 24


def find_thresholds(unit: tree.Unit, nodes: Iterable[tree.Node]) -> tuple[Threshold, ...]:
    """`nodes` are all of the unit's."""
    return tuple(dict.fromkeys(_ThresholdFinder(unit, nodes).found))


def find_bounds(nodes: Sequence[tree.Node]) -> frozenset[Parameter]:
    """The uniforms that the head of a loop depends on, or its body if only a jump can end it."""
    pending: list[tree.Node] = []
    for node in nodes:
        if isinstance(node, tree.Loop):
            never_fails = node.condition is None or isinstance(node.condition, tree.Literal)
            head = filter(None, (node.start, node.condition, node.step))
            pending += [node] if never_fails else head
    return uniforms_behind(pending, nodes)


def uniforms_behind(roots: Iterable[tree.Node], nodes: Sequence[tree.Node]) -> frozenset[Parameter]:
    """Those that can reach any of the roots, through the assignments and calls among `nodes`."""
    pending = list(roots)
    assigned: dict[object, list[tree.Node]] = defaultdict(list)
    for node in nodes if pending else ():
        for variable, value, _ in _assignments(node):
            assigned[variable].append(value)
    uniforms, seen = set(), set()
    while pending:
        for node in tree.descendants(pending.pop()):
            if isinstance(node, tree.Call) and node.function not in seen:
                seen.add(node.function)
                pending.append(node.function.body)
            elif isinstance(node, tree.Name):
                pending += assigned.pop(node.variable, ())
                if node.variable.storage is Storage.UNIFORM:
                    uniforms.add(node.variable)
    return frozenset(Parameter(None, n) for v in uniforms for n, _ in v.type.vectors(v.name))


def _assignments(node: tree.Node) -> Iterator[tuple[tree.Variable, Expression, tuple[int, ...]]]:
    """Each variable that the node gives a value, with the lanes that it writes if not all."""
    if isinstance(node, tree.Declarator) and node.initializer:
        yield node.variable, node.initializer, ()
    elif isinstance(node, tree.Call):
        for parameter, value in zip(node.function.parameters, node.arguments, strict=True):
            yield parameter, value, ()
    elif isinstance(node, tree.Assignment):
        target = node.target
        lanes = target.lanes if isinstance(target, tree.Swizzle) else ()
        if variable := root_of(target):
            yield variable, node if node.operator else node.value, lanes


class _ThresholdFinder:
    def __init__(self, unit: tree.Unit, nodes: Iterable[tree.Node]) -> None:
        self.found: list[Threshold] = []
        # Each value, with the lanes that it is written to if not all.
        self._assigned: dict[object, list[tuple[Expression, tuple[int, ...]]]] = defaultdict(list)
        self._known: dict[tuple[object, int], Terms] = {}
        self._depth = 0
        by_kind: dict[type, list[Any]] = defaultdict(list)
        for node in nodes:
            by_kind[type(node)].append(node)
        for kind in (tree.Declarator, tree.Assignment, tree.Call):
            for node in reversed(by_kind[kind]):
                for variable, value, lanes in _assignments(node):
                    self._assigned[variable].append((value, lanes))
        for function in (each for each in unit.functions if each.returns.base is not Base.VOID):
            jumps = (n for n in tree.descendants(function.body) if isinstance(n, tree.Jump))
            self._assigned[function] = [(jump.value, ()) for jump in jumps if jump.value]
        tests = [n for n in by_kind[tree.Binary] if n.operator not in "+-*/"]
        tests += (*by_kind[tree.Builtin], *by_kind[tree.If], *by_kind[tree.Switch])
        for node in reversed(tests):
            self._note_comparisons(node)

    def _note_comparisons(self, node: tree.Node) -> None:
        match node:
            case tree.Binary(name, left, right) | tree.Builtin(name, (left, right)) if (
                name in _SIDES
            ):
                self._compare(left, right, _SIDES[name], is_clamp=name in ("min", "max"))
            case tree.Builtin("clamp", (x, low, high)) | tree.Builtin("smoothstep", (low, high, x)):
                self._compare(x, low, -1, is_clamp=True)
                self._compare(x, high, 1, is_clamp=True)
            case tree.Builtin("sign", (x,)):
                self._compare(x, None)
            case tree.Binary("&", left, right):
                self._compare(left, right)
            case tree.Binary("&&", left, right):
                self.found += solve([*self._terms(left, 0), *self._terms(right, 0)], constant(1))
            case tree.If(condition):
                self.found += solve(self._terms(condition, 0), constant(1))
            case tree.Switch(selector, statements):
                for case in statements:
                    if isinstance(case, tree.Case) and case.label is not None:
                        self.found += solve(self._terms(selector, 0), constant(case.label))

    def _compare(
        self, left: Expression, right: Expression | None, side: int = 0, *, is_clamp: bool = False
    ) -> None:
        """With zero, if there is no `right`."""
        for lane in range(max(left.type.rows, right.type.rows if right else 1)):
            other = self._terms(right, lane) if right else constant(0)
            found = solve(self._terms(left, lane), other, side)
            self.found += beyond_chance(found) if is_clamp else found

    def _terms(self, node: Expression, lane: int) -> Terms:
        if self._depth > _DEEPEST:
            return ()
        key = (node, lane if node.type.rows > 1 or node.type.element or node.type.fields else 0)
        if key not in self._known:
            self._known[key] = ()  # a variable may be assigned from itself
            self._depth += 1
            self._known[key] = either(self._choices(*key))
            self._depth -= 1
        return self._known[key]

    def _choices(self, node: Expression, lane: int) -> Iterator[Terms]:
        if name := _uniform_name(node):
            yield [LinearTerm(Parameter(None, name), lane)]
            return
        match node:
            case tree.Literal(number):
                yield constant(number)
            case tree.Name(variable) if variable.storage is Storage.INPUT:
                is_window = variable.name == "gl_FragCoord"
                origin = VaryingSource.WINDOW if is_window else VaryingSource.ATTRIBUTE
                yield [LinearTerm(origin, lane)]
            case tree.Name(source) | tree.Call(source):
                for value, lanes in self._assigned[source]:
                    if lane in lanes or not lanes:
                        yield self._terms(value, lanes.index(lane) if lanes else lane)
            case tree.Swizzle(operand, lanes):
                yield self._terms(operand, lanes[lane])
            case tree.Index(operand, tree.Literal(index)) if (
                operand.type.size == operand.type.rows > 1
            ):
                yield self._terms(operand, int(index))
            case tree.Index(operand) | tree.Member(operand) | tree.Unary("+", operand):
                yield self._terms(operand, lane)
            case tree.Unary("-" | "!" as operator, operand):
                yield combine("-", constant(operator == "!"), self._terms(operand, lane))
            case tree.Binary("+" | "-" | "*" | "/" as operator, left, right):
                yield combine(operator, self._terms(left, lane), self._terms(right, lane))
            case tree.Binary("<<" | ">>" as operator, left, right):
                powers = [constant(2.0 ** (n.offset % 32)) for n in self._terms(right, lane)]
                yield combine("*/"[operator == ">>"], self._terms(left, lane), either(powers))
            case tree.Binary("%" | "&", left, _):
                yield self._terms(left, lane)
            case tree.Conditional(_, if_true, if_false):
                yield from (self._terms(if_true, lane), self._terms(if_false, lane))
            case tree.Construct(arguments) if node.type.element or node.type.fields:
                yield from (self._terms(each, lane) for each in arguments)
            case tree.Construct(arguments):
                scalars = [(each, n) for each in arguments for n in range(each.type.rows)]
                yield self._terms(*scalars[min(lane, len(scalars) - 1)])
            case tree.Builtin(name, (first, *rest)):
                yield self._result(name, first, rest, lane)

    def _result(self, name: str, first: Expression, rest: list[Expression], lane: int) -> Terms:
        if name.startswith("textureSize"):
            texture = _uniform_name(first)
            return [LinearTerm(size_parameter(texture), lane)] if texture else ()
        if first.type.base is Base.SAMPLER:
            return [LinearTerm(VaryingSource.TEXEL, lane)]
        if name in ("abs", "length", "distance"):  # the usual way to test a float for equality
            self._compare(first, rest[0] if rest else None)
        is_copy = name in _ROUNDINGS or name in ("abs", "min", "max", "clamp")
        return self._terms(first, lane) if is_copy else ()


def _uniform_name(node: Expression) -> str:
    """As the host names it, if the node is a uniform or a fixed part of one that has a name."""
    match node:
        case tree.Name(variable) if variable.storage is Storage.UNIFORM:
            return variable.name
        case tree.Member(operand, number) if whole := _uniform_name(operand):
            return f"{whole}.{operand.type.fields[number][0]}"
        case tree.Index(operand, index) if operand.type.element or operand.type.is_matrix:
            number = int(index.value) if isinstance(index, tree.Literal) else 0
            return f"{whole}[{number}]" if (whole := _uniform_name(operand)) else ""
    return ""
