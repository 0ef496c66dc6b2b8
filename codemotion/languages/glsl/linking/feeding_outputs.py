"""Finds the vertex shader's output that feeds a varying, where moved code can read it instead."""

from codemotion.languages.glsl.tree import Storage, Unit, Variable

# A fragment shader's built-in inputs, by the names that the vertex shader writes them under.
VERTEX_NAMES = {"gl_Color": "gl_FrontColor", "gl_SecondaryColor": "gl_FrontSecondaryColor"}
_PLAIN = frozenset({"in", "out", "smooth"})


def output_name(varying: Variable, fragment: Unit, vertex: Unit) -> str | None:
    """Its name at the end of the vertex shader's `main`, or None if no name is sure to mean it."""
    if varying.storage is not Storage.INPUT:
        return None
    if varying.block:
        own = _in_same_block(varying, fragment, vertex)
        if not own:
            return None
        name = own.name
    else:
        name = VERTEX_NAMES.get(varying.name, varying.name)
        own = next((each for each in vertex.variables if each.name == name), None)
    is_late = own and own.span and own.span.start > vertex.main.span.start
    # Locations overrule names, and only names are followed here.
    is_named = varying.location == (own.location if own else None)
    is_fixed = name not in vertex.macro_names and name not in vertex.open_text.names
    return name if is_named and is_fixed and not is_late else None


def _in_same_block(varying: Variable, fragment: Unit, vertex: Unit) -> Variable | None:
    """The same member, or the instance, which each stage may call what it likes."""
    link = varying.block, varying.linked_name, varying.type, varying.layout
    for own in (each for each in vertex.variables if each.storage is Storage.OUTPUT):
        if (own.block, own.linked_name, own.type, own.layout) == link:
            # An instance has the qualifiers of all its members, so it is not known whose they are.
            is_plain = own.qualifiers | varying.qualifiers <= _PLAIN
            is_ambiguous = own.name != varying.name and (
                own.name in fragment.global_words or varying.name in vertex.global_words
            )
            return own if is_plain and not is_ambiguous else None
    return None
