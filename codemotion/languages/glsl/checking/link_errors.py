"""Finds what stops two stages from linking, or leaves a varying that is read without a value."""

from collections.abc import Iterator, Sequence

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.checking.stage_errors import Fault
from codemotion.languages.glsl.interpreter import interface_of
from codemotion.languages.glsl.resources.static_use import declared_varyings, varying_key
from codemotion.languages.glsl.side_effects import Effects, root_of, targets_of
from codemotion.languages.glsl.tree import Configuration, Storage, Unit, Variable
from codemotion.languages.glsl.tree_queries import named_variables, used_varyings
from codemotion.languages.glsl.types import GlslType

_FROM_THE_VERTEX_STAGE = ("gl_Color", "gl_SecondaryColor", "gl_TexCoord", "gl_FogFragCoord")
_INTERPOLATION = frozenset({"flat", "noperspective"})
_PACKINGS = ("shared", "packed", "std140", "std430")
_ORDERS = ("column_major", "row_major")


def link_errors(vertex: Unit, fragment: Unit, configuration: Configuration) -> Iterator[Fault]:
    """Each is about a variable of the fragment shader."""
    yield from _uniforms(vertex, fragment, configuration)
    yield from _uniform_blocks(vertex, fragment)
    yield from _texture_coordinates(vertex, fragment)
    yield from _varyings(vertex, fragment, configuration)


def _uniforms(vertex: Unit, fragment: Unit, configuration: Configuration) -> Iterator[Fault]:
    theirs, ours = (
        {v.name: v for v in _declared_uniforms(unit) if not v.block} for unit in (vertex, fragment)
    )
    used = {v for unit in (vertex, fragment) for v in named_variables(unit, Storage.UNIFORM)}
    for name, uniform in ours.items():
        if not (other := theirs.get(name)):
            continue
        # Drivers of ES 1.00 forgive a precision that one of the stages never uses.
        is_compared = configuration.version >= 300 or {uniform, other} <= used
        if uniform.type != other.type:
            yield uniform, _differs(name, uniform.type.definition, other.type.definition)
        elif is_compared and uniform.precision != other.precision:
            here, there = (each.precision.keyword for each in (uniform, other))
            yield uniform, _differs(name, here, there)
        elif is_compared:
            yield from _member_precisions(uniform, other)
        if _is_initialized(uniform, fragment) and _is_initialized(other, vertex):
            first, second = (interface_of(unit).linkage.defaults for unit in (vertex, fragment))
            if first[f"uniform {name}"] != second[f"uniform {name}"]:
                yield uniform, f"'{name}' has another initial value in the vertex shader"


def _declared_uniforms(unit: Unit) -> list[Variable]:
    return [each for each in unit.variables if each.storage is Storage.UNIFORM and each.span]


def _is_initialized(uniform: Variable, unit: Unit) -> bool:
    declarators = (each for declaration in unit.declarations for each in declaration.declarators)
    return any(each.variable is uniform and each.initializer for each in declarators)


def _member_precisions(uniform: Variable, other: Variable) -> Iterator[Fault]:
    """A layout has an entry such as `light: colour: highp` for each member."""
    ours, theirs = ([e.split(": ") for e in v.layout if ": " in e] for v in (uniform, other))
    for (*path, here), (*_, there) in zip(ours, theirs, strict=False):
        if here != there:
            yield uniform, _differs(".".join([uniform.name, *path]), here, there)
            return


def _uniform_blocks(vertex: Unit, fragment: Unit) -> Iterator[Fault]:
    theirs, ours = _declared_uniforms(vertex), _declared_uniforms(fragment)
    for name in sorted({v.block for v in ours} & {v.block for v in theirs} - {""}):
        here, there = ([each for each in side if each.block == name] for side in (ours, theirs))
        if _spelled_block(here) != _spelled_block(there):
            yield here[0], _differs(name, _spelled_block(here), _spelled_block(there))


def _spelled_block(variables: list[Variable]) -> str:
    """All that must agree: its packing, its members in order, and whether it has an instance."""
    first, members = variables[0], []
    packing = [_PACKINGS[0], *(each for each in first.layout if each in _PACKINGS)][-1]
    for variable in variables:
        for name, type_ in _block_members(variable):
            settings = sorted(variable.layout, key=lambda each: ": " in each)  # its own come last
            orders = [
                word for each in settings if (word := each.removeprefix(f"{name}: ")) in _ORDERS
            ]
            is_by_rows = orders[-1:] == ["row_major"] and "mat" in type_.definition
            members.append(f"{'row_major ' * is_by_rows}{type_.definition} {name};")
    length = f"[{first.type.length}]" * bool(first.type.element)
    instance = f" instance{length}" * (varying_key(first) == first.block)
    return f"{packing} {{ {' '.join(members)} }}{instance}"


def _texture_coordinates(vertex: Unit, fragment: Unit) -> Iterator[Fault]:
    """Each element of `gl_TexCoord` is a varying of its own."""
    if not (varying := next((v for v in fragment.variables if v.name == "gl_TexCoord"), None)):
        return
    targets = (target for node in _reachable(vertex) for target in targets_of(node))
    written = {_element(t) for t in targets if (v := root_of(t)) and v.name == varying.name}
    indexed = (node for node in _reachable(fragment) if isinstance(node, tree.Index))
    read = {_element(node) for node in indexed if root_of(node) is varying}
    if written and None not in written:
        for index in sorted(each for each in read - written if each is not None):
            yield varying, _not_written(f"{varying.name}[{index}]", "never writes it")


def _element(part: tree.Expression) -> int | None:
    """The literal index that follows the variable's name, if there is one."""
    while isinstance(part, tree.Swizzle | tree.Index):
        if isinstance(part, tree.Index) and isinstance(part.operand, tree.Name):
            return int(part.index.value) if isinstance(part.index, tree.Literal) else None
        part = part.operand
    return None


def _reachable(unit: Unit) -> Iterator[tree.Node]:
    """The nodes of `main` and of the functions that it may call."""
    functions = [unit.main]
    for function in functions:
        for node in tree.descendants(function.body):
            if isinstance(node, tree.Call) and node.function not in functions:
                functions.append(node.function)
            yield node


def _varyings(vertex: Unit, fragment: Unit, configuration: Configuration) -> Iterator[Fault]:
    outputs, read = declared_varyings(vertex), used_varyings(fragment)
    written = Effects().writes(vertex.main.body)
    needed = {node.variable for node in _reachable(fragment) if isinstance(node, tree.Name)}
    # A block may be declared with an instance name in one stage and without in the other.
    whole = {v.block for v in (*outputs, *fragment.variables) if varying_key(v) == v.block}
    mixed = {v.block for v in (*outputs, *fragment.variables) if varying_key(v) != v.block} & whole
    compared = _INTERPOLATION | ({"invariant"} if configuration[:2] == (100, True) else set())
    for varying in declared_varyings(fragment):
        name, sources = varying_key(varying), [v for v in outputs if _feeds(v, varying)]
        if varying.block in mixed:
            yield from _mixed_block(varying, outputs)
        elif varying.span is None:
            if name in _FROM_THE_VERTEX_STAGE and varying in needed and written.isdisjoint(sources):
                yield varying, _not_written(name, "never writes it")
        elif not sources:
            if varying in read:
                what = "it" if varying.location is None else f"location {varying.location}"
                yield varying, _not_written(name, f"does not declare {what}")
        elif varying.type != sources[0].type:
            yield varying, _differs(name, varying.type.definition, sources[0].type.definition)
        elif differing := compared & (varying.qualifiers ^ sources[0].qualifiers):
            words = [min(differing), f"not {min(differing)}"]
            yield varying, _differs(name, *words[:: 1 if words[0] in varying.qualifiers else -1])
        elif varying in needed and written.isdisjoint(sources):
            yield varying, _not_written(name, "never writes it")


def _mixed_block(varying: Variable, outputs: list[Variable]) -> Iterator[Fault]:
    theirs = [each for v in outputs if v.block == varying.block for each in _block_members(v)]
    for name, type_ in _block_members(varying):
        if (name, type_) not in theirs:
            yield varying, f"the vertex shader's block '{varying.block}' has no {type_.name} {name}"


def _block_members(variable: Variable) -> Sequence[tuple[str, GlslType]]:
    is_instance = varying_key(variable) == variable.block
    return variable.type.without_array.fields if is_instance else [(variable.name, variable.type)]


def _feeds(output: Variable, varying: Variable) -> bool:
    if varying.location is not None:
        return output.location == varying.location
    return varying_key(output) == varying_key(varying)


def _not_written(name: str, why: str) -> str:
    return f"'{name}' is read here, but the vertex shader {why}"


def _differs(name: str, here: str, there: str) -> str:
    return f"'{name}' is {here} here, but {there} in the vertex shader"
