"""Rules for functions and their statements: results, switches, and the position."""

from collections.abc import Iterator

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.checking.rules import Breach, GlslRule
from codemotion.languages.glsl.tree import Unit
from codemotion.languages.glsl.tree_queries import assignment_counts, nodes_of_functions
from codemotion.languages.glsl.types import VOID
from codemotion.source import Stage

_NO_RETURN = GlslRule("'{}' has a result, but no 'return'")
_VOID_RETURN = GlslRule("'return' takes no value in a void function")
_ARRAY_RESULT = GlslRule("'{}' cannot return an array", {100})
_SAMPLER_RESULT = GlslRule("'{}' cannot return a sampler", unless=("bindless",))
_MAIN_SIGNATURE = GlslRule("'main' takes no parameters and returns nothing")
_LABEL_AGAIN = GlslRule("this switch already has '{}'")
_BEFORE_LABEL = GlslRule("a switch must start with a label")
_IDLE_BEFORE_LABEL = _BEFORE_LABEL._replace(severity="warning")
_LAST_LABEL = GlslRule("the last label of a switch needs a statement")
_NO_POSITION = GlslRule("'gl_Position' is never written", {110, 120, 130}, severity="warning")


def statement_breaches(unit: Unit) -> Iterator[Breach]:
    for node in nodes_of_functions(unit):
        match node:
            case tree.Function():
                yield from (Breach(rule, node.span, node.name) for rule in _function_rules(node))
            case tree.Switch(statements=statements) if statements:
                yield from _switch_breaches(statements)
            case tree.Jump(value=tree.Expression() as value) if value.type == VOID:
                yield Breach(_VOID_RETURN, node.span)
    written = {variable.name for variable in assignment_counts(unit) if variable}
    if unit.stage is Stage.VERTEX and "gl_Position" not in written:
        yield Breach(_NO_POSITION, unit.main.span)


def _function_rules(function: tree.Function) -> Iterator[GlslRule]:
    jumps = (node for node in tree.descendants(function) if isinstance(node, tree.Jump))
    if function.name == "main" and (function.parameters or function.returns != VOID):
        yield _MAIN_SIGNATURE
    elif function.returns != VOID and not any(each.keyword == "return" for each in jumps):
        yield _NO_RETURN
    if function.returns.element:
        yield _ARRAY_RESULT
    if function.returns.sampler_count:
        yield _SAMPLER_RESULT


def _switch_breaches(statements: tuple[tree.Statement, ...]) -> Iterator[Breach]:
    if not isinstance(first := statements[0], tree.Case):
        acts = any(isinstance(n, tree.Expression | tree.Jump) for n in tree.descendants(first))
        yield Breach(_BEFORE_LABEL if acts else _IDLE_BEFORE_LABEL, first.span)
    seen = set()
    for case in (each for each in statements if isinstance(each, tree.Case)):
        if case.label in seen:
            spelled = "default" if case.label is None else f"case {case.label}"
            yield Breach(_LABEL_AGAIN, case.span, spelled)
        seen.add(case.label)
    if isinstance(statements[-1], tree.Case):
        yield Breach(_LAST_LABEL, statements[-1].span)
