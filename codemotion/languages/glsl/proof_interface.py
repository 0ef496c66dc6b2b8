"""A shader's declarations as the host and the linker see them, for the proof to compare."""

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.tree import Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import all_nodes
from codemotion.proof import DeclaredInterface
from codemotion.source import Stage

_IMPLIED = frozenset({"in", "out", "smooth"})


def declared_interface(unit: Unit) -> DeclaredInterface:
    """What a vertex shader declares and never uses is left out, unless it fills a block."""
    nodes = all_nodes(unit) if unit.stage is Stage.VERTEX else ()
    used = {node.variable for node in nodes if type(node) is tree.Name}
    own, varyings, uniforms, required = {}, {}, {}, set()
    passed = Storage.OUTPUT if unit.stage is Stage.VERTEX else Storage.INPUT
    for variable in unit.variables:
        is_unused = unit.stage is Stage.VERTEX and variable not in used and not variable.block
        if variable.storage is Storage.GLOBAL or (is_unused and variable.span):
            continue
        name, spelling = variable.linked_name, _spelled(variable)
        if variable.span is None:
            own[name] = spelling
        elif variable.storage is Storage.UNIFORM:
            uniforms[f"uniform {name}"] = spelling
        elif variable.storage is passed:
            varyings[f"varying {name}"] = spelling
        elif unit.stage is Stage.VERTEX:
            own[f"attribute {name}"] = spelling
        else:
            own[f"output {name}"] = spelling
            required.add(f"output {name}")
    return DeclaredInterface(own, varyings, uniforms, frozenset(required))


def _spelled(variable: Variable) -> str:
    layout = [f"location={variable.location}"] * (variable.location is not None)
    layout += variable.layout
    words = [f"layout({', '.join(layout)})"] * bool(layout)
    words += sorted(variable.qualifiers - _IMPLIED)
    words += [variable.precision.keyword] * bool(variable.precision)
    return " ".join([*words, variable.type.definition])
