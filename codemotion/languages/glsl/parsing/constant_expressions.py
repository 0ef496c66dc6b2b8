"""Which expressions are constant, and their values. In doubt, an expression is constant."""

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing.constant_folding import ConstantFolder
from codemotion.languages.glsl.side_effects import root_of
from codemotion.languages.glsl.tree import Storage, Unit
from codemotion.languages.glsl.tree_queries import all_nodes


def is_constant(expression: tree.Node) -> bool:
    pending = [expression]
    while pending:
        match node := pending.pop():
            case tree.Name(variable):
                if "const" not in variable.qualifiers or variable.storage is Storage.PARAMETER:
                    return False
            case tree.Call() | tree.Assignment() | tree.Increment():
                return False
            case tree.Conditional(condition, if_true, if_false):
                # Mesa looks only at the side that is chosen.
                if not (is_constant(if_true) or is_constant(if_false)):
                    return False
                pending.append(condition)
            case _:
                pending += tree.children(node)
    return True


def folder_for(unit: Unit) -> ConstantFolder:
    """It knows the shader's own constants, but not those whose values the driver decides."""
    folder = ConstantFolder()
    declarators = (node for node in all_nodes(unit) if isinstance(node, tree.Declarator))
    # A constant must come after those that it is made from.
    for each in sorted(declarators, key=lambda each: each.span):
        if each.initializer and "const" in each.variable.qualifiers:
            folder.pending.append((each.variable, each.initializer))
    return folder


def index_out_of_range(node: tree.Index, folder: ConstantFolder) -> int | None:
    """The index, if it is known and no compiler takes it."""
    kind, root, index = node.operand.type, root_of(node.operand), folder.integer(node.index)
    length = kind.index_count
    is_up_to_driver = kind.element and root and not root.span
    is_outside = index is not None and (index < 0 or (index >= length and not is_up_to_driver))
    return index if is_outside else None
