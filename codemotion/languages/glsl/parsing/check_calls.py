"""Checks constructors and calls, and picks among overloads."""

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing.builtin_signatures import (
    Signature,
    builtin_names,
    is_builtin,
    signatures,
)
from codemotion.languages.glsl.parsing.builtin_variables import TYPES
from codemotion.languages.glsl.parsing.check_context import CheckContext
from codemotion.languages.glsl.parsing.type_rules import can_construct, converts
from codemotion.languages.glsl.parsing.version_features import GlslDialect
from codemotion.languages.glsl.tree import Expression
from codemotion.languages.glsl.types import Base, GlslType, array
from codemotion.source.syntax import Node
from codemotion.source.wording import did_you_mean, quoted


def check_call(
    context: CheckContext, node: Node, made: GlslType | None, arguments: list[Expression]
) -> Expression:
    """`made` is the type that it constructs, if it is a constructor."""
    if made:
        return _construct(context, node, made, arguments)
    name, kinds = node.children[0], [each.type for each in arguments]
    signature, function = _resolve(context, name, kinds)
    for at, wanted in enumerate(signature.parameters):
        given = node.children[2 + 2 * at]
        if at in signature.outputs:
            context.check_writable(arguments[at], given)
        else:
            arguments[at] = context.convert(arguments[at], wanted, given)
    if function is None:
        return tree.Builtin(str(name), tuple(arguments), type=signature.returns)
    call = tree.Call(function, tuple(arguments), type=signature.returns)
    context.record_name(call, name)
    context.calls.setdefault(context.function, {}).setdefault(function, context.range_of(name))
    return call


def _resolve(
    context: CheckContext, name: Node, kinds: list[GlslType]
) -> tuple[Signature, tree.Function | None]:
    dialect, own = context.dialect, context.overloads.get(name, {})
    if exact := own.get(tuple(kinds)):
        return exact
    sampler = kinds[0] if kinds and kinds[0].base is Base.SAMPLER else None
    builtins = signatures(str(name), sampler, dialect)
    best, fewest = None, len(kinds) + 1
    for signature, function in (*own.values(), *((each, None) for each in builtins)):
        if (count := _conversions(signature, kinds, dialect)) is not None and count < fewest:
            best, fewest = (signature, function), count
            if not count:
                break
    if best:
        return best
    if own or is_builtin(name) or name in TYPES:
        call = f"{name}({', '.join(kind.name for kind in kinds)})"
        raise context.error(f"there is no {quoted(call)} in {dialect}", name)
    hint = did_you_mean(name, [*context.overloads, *builtin_names()])
    raise context.error(f"{quoted(name)} is not a function{hint}", name)


def _conversions(signature: Signature, kinds: list[GlslType], dialect: GlslDialect) -> int | None:
    if len(kinds) != len(signature.parameters):
        return None
    count = 0
    for at, (given, wanted) in enumerate(zip(kinds, signature.parameters, strict=True)):
        if given.name != wanted.name:
            source, target = (wanted, given) if at in signature.outputs else (given, wanted)
            if not converts(source, target, dialect):
                return None
            count += 1
    return count


def _construct(
    context: CheckContext, node: Node, kind: GlslType, arguments: list[Expression]
) -> Expression:
    if kind.element:
        context.require("array constructors", (120, 300), node)
        wanted = [kind.element] * (kind.length or len(arguments))
        kind = array(kind.element, len(wanted))
    else:
        wanted = [member for _, member in kind.fields]
    if wanted and len(wanted) == len(arguments):
        arguments = list(map(context.convert, arguments, wanted, node.children[2::2]))
    elif not can_construct(kind, [each.type for each in arguments]):
        given = quoted(", ".join(each.type.name for each in arguments)) if arguments else "nothing"
        raise context.error(f"{kind.name} cannot be made from {given}", node)
    return tree.Construct(tuple(arguments), type=kind)
