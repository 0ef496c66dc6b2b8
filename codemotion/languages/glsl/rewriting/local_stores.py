"""Finds the assignments to a local that only later statements of the same block can see.

That is so if the block declares the variable, or assigns all of it again with no jump in between.
Such an assignment is dead once those statements are, even if the variable is needed elsewhere.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.side_effects import Effects, root_of
from codemotion.languages.glsl.tree import Statement, Storage, Unit, Variable, descendants
from codemotion.languages.glsl.tree_queries import nodes_of_functions

_MOST_READERS = 64  # or a long run of updates to one variable would take quadratic space


class LocalStore(NamedTuple):
    statement: Statement
    variable: Variable
    readers: Sequence[Statement]


def local_stores(unit: Unit, effects: Effects) -> Iterator[LocalStore]:
    for block in nodes_of_functions(unit):
        if isinstance(block, tree.Block) and block not in unit.open_text.statement_ranges:
            yield from _in_block(block.statements, effects)


def _in_block(statements: Sequence[Statement], effects: Effects) -> Iterator[LocalStore]:
    declarations = (each for each in statements if isinstance(each, tree.Declaration))
    own = {declarator.variable for each in declarations for declarator in each.declarators}
    # Going backwards, for each variable whose value is bound to end: what reads it until then.
    readers: dict[Variable, tuple[Statement, ...]] = dict.fromkeys(own, ())
    for statement in reversed(statements):
        nodes = list(descendants(statement))
        match statement:
            case tree.Evaluate(tree.Assignment(operator, target)) if (
                (variable := root_of(target))
                and variable.storage is Storage.LOCAL
                and effects.writes(statement) == {variable}
            ):
                if variable in readers:
                    yield LocalStore(statement, variable, readers[variable])
                if not operator and isinstance(target, tree.Name):
                    readers[variable] = ()
                    nodes.remove(target)
        if effects.inactive_in(statement) or any(isinstance(node, tree.Jump) for node in nodes):
            readers = {variable: each for variable, each in readers.items() if variable in own}
        for named in {node.variable for node in nodes if isinstance(node, tree.Name)} & {*readers}:
            readers[named] += (statement,)
            if len(readers[named]) > _MOST_READERS:
                del readers[named]
