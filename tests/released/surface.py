"""Describes the public surface as data, and finds the changes that would break a program.

A surface maps each public name to a description. Only public paths are imported, and no
description names an internal module, so code may move freely behind them.
"""

import ast
import dataclasses
import dis
import enum
import inspect
import pkgutil
import typing
from importlib.metadata import entry_points
from itertools import pairwise

import click

import codemotion

MODULES = (
    "codemotion",
    "codemotion.gl",
    "codemotion.passes",
    "codemotion.pipeline",
    "codemotion.pipeline.filters",
    "codemotion.verify",
)
# The manual shows these being imported. They are public as far as `verify.Executable` goes.
INTERPRETERS = (
    "codemotion.languages.assembly.interpreter.Interpreter",
    "codemotion.languages.glsl.running.Interpreter",
)
# Programs receive these and cannot construct them, because the arguments are internal.
NOT_CONSTRUCTED = (
    "codemotion.Result",
    "codemotion.pipeline.DeviceArray",
    "codemotion.pipeline.Filter",
    "codemotion.verify.Mismatch",
)
OPERATORS = {"__array__", "__call__", "__enter__", "__exit__", "__getitem__", "__or__"}


def command_line():
    """The function behind the installed `codemotion` command."""
    (script,) = entry_points(group="console_scripts", name="codemotion")
    return script.load()


def current_surface():
    return dict(sorted([*_library(), *_results(), *_commands()]))


def _library():
    for path in MODULES:
        module = pkgutil.resolve_name(path)
        for name in module.__all__:
            yield from describe(f"{path}.{name}", getattr(module, name))
    for path in INTERPRETERS:
        interpreter = pkgutil.resolve_name(path)
        yield path, {"kind": "class", "signature": _signature(interpreter)}
        yield f"{path}.run", _member(interpreter, "run")


def _results():
    """The types that have no exported name, and that a program reaches through a result."""
    result, step = map(typing.get_type_hints, (codemotion.Result, codemotion.Step))
    reached = {
        "Result.before": result["before"],
        "Result.target": result["target"],
        "Result.target.rules": typing.get_type_hints(result["target"])["rules"],
        "Result.warnings[]": typing.get_args(result["warnings"])[0],
        "Step.location": step["location"],
        "Step.span": step["span"],
    }
    for path, cls in reached.items():
        for name in _fields(cls):
            yield f"codemotion.{path}.{name}", {"kind": "attribute"}
    codes = {
        "action": step["action"],
        "reason": typing.get_args(step["reason"])[0],
        "promise": typing.get_args(result["promises"])[0],
    }
    for kind, members in codes.items():
        for member in members:
            yield f"{kind} {member.value}", {"kind": "code"}


def describe(path, value):
    if inspect.ismodule(value):
        yield path, {"kind": "module"}
    elif typing.get_origin(value):
        yield path, {"kind": "type alias"}
    elif inspect.isclass(value):
        yield from _class(path, value)
    elif callable(value):
        yield path, {"kind": "function", "signature": _signature(value)}
    else:
        yield path, {"kind": "constant", "type": type(value).__name__}


def _class(path, cls):
    bases = [base.__name__ for base in cls.__mro__[1:-1] if base.__module__ == "builtins"]
    description = {"kind": "class", "bases": bases}
    if issubclass(cls, enum.Enum):
        yield path, description
        for name, member in cls.__members__.items():
            value = {"value": member.value} if issubclass(cls, str) else {}  # not auto() numbers
            yield f"{path}.{name}", {"kind": "member", **value}
        return
    own = [base for base in cls.__mro__ if base.__module__ not in ("builtins", "typing")]
    is_protocol = typing.Protocol in cls.__bases__
    has_constructor = any({"__init__", "__new__"} & vars(base).keys() for base in own)
    if has_constructor and not is_protocol and path not in NOT_CONSTRUCTED:
        description["signature"] = _signature(cls)
    if issubclass(cls, tuple):
        description["unpacks"] = " ".join(cls._fields)
    names = {name for base in own for name in (*vars(base), *_fields(base), *_assigned(base))}
    public = sorted(name for name in names if name[0] != "_" or name in OPERATORS)
    if is_protocol:  # a new member would break every class that a user wrote to fit it
        description["requires"] = " ".join(public)
    yield path, description
    for name in public:
        yield f"{path}.{name}", _member(cls, name)


def _fields(cls):
    names = [f.name for f in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return [name for name in names or inspect.get_annotations(cls) if name[0] != "_"]


def _assigned(cls):
    """The attributes that `__init__` sets on `self`."""
    constructor = vars(cls).get("__init__")
    code = list(dis.get_instructions(constructor)) if inspect.isfunction(constructor) else []
    for load, store in pairwise(code):
        # From Python 3.13, one instruction may load two variables.
        loaded = load.argval[-1:] if isinstance(load.argval, tuple) else (load.argval,)
        if store.opname == "STORE_ATTR" and loaded == ("self",):
            yield store.argval


def _member(cls, name):
    value = getattr(cls, name, None)
    if name in _fields(cls) or not (inspect.isfunction(value) or inspect.ismethod(value)):
        return {"kind": "attribute"}  # a field and a property are read alike
    return {"kind": "function", "signature": _signature(value)}


def _signature(function):
    """As Python source with no annotations. A default that is not a literal becomes `...`."""

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty:
            try:
                ast.literal_eval(repr(default))
            except (SyntaxError, ValueError):
                default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = map(plain, inspect.signature(function).parameters.values())
    return str(inspect.Signature(list(parameters))).replace("=Ellipsis", "=...")


def _commands():
    main = command_line()
    context = click.Context(main, **main.context_settings)
    yield from describe_command("$ codemotion", main, context)
    for name in main.list_commands(context):
        command = main.get_command(context, name)
        yield from describe_command(
            f"$ codemotion {name}", command, click.Context(command, context)
        )
    optimize = main.get_command(context, "optimize")
    (target,) = (each for each in optimize.params if "--target" in each.opts)
    for completion in target.shell_complete(context, ""):
        yield f"target {completion.value}", {"kind": "code"}


def describe_command(path, command, context):
    parameters = command.get_params(context)
    options = [each for each in parameters if isinstance(each, click.Option)]
    yield (
        path,
        {
            "kind": "command",
            "arguments": [each.nargs for each in parameters if each not in options],
            "needs": [max(each.opts, key=len) for each in options if each.required],
        },
    )
    for option in options:
        description = {"kind": "flag" if option.is_flag else "option"}
        if option.multiple:
            description["repeats"] = True
        if isinstance(option.default, str | int | float) and not option.is_flag:
            description["default"] = option.default
        if isinstance(option.type, click.Choice):
            description["choices"] = list(option.type.choices)
        if isinstance(option.type, click.IntRange):
            description["range"] = [option.type.min, option.type.max]
        for spelling in (*option.opts, *option.secondary_opts):
            yield f"{path} {spelling}", description


def breaking_changes(released, current):
    """A line for each difference that could stop a program written against `released`."""
    found = []
    for name, old in released.items():
        if name not in current:
            found.append(f"{name} is gone")
            continue
        for key, was in old.items():
            now = current[name].get(key)
            if not _STILL_HOLDS.get(key, lambda old, new: old == new)(was, now):
                found.append(f"{name}: {key} was {was}, and is {now}")
    return found


def _accepts_the_same_calls(old, new):
    if new is None:
        return False
    old, new = (inspect.signature(eval(f"lambda {text[1:-1]}: 0")) for text in (old, new))
    kinds = inspect.Parameter
    places = list(new.parameters.values())
    kept = set()
    for place, was in enumerate(old.parameters.values()):
        if was.kind in (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD):
            now = next((each for each in places if each.kind is was.kind), None)
        elif was.kind is kinds.POSITIONAL_ONLY:
            now = places[place] if place < len(places) else None
        else:
            now = new.parameters.get(was.name)
        if now is None or now.kind not in (was.kind, kinds.POSITIONAL_OR_KEYWORD):
            return False
        if was.kind <= kinds.VAR_POSITIONAL and places.index(now) != place:
            return False
        if was.default is not kinds.empty and now.default != was.default:
            return False
        kept.add(now.name)
    variadic = (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD)
    return all(p.name in kept or p.default is not p.empty or p.kind in variadic for p in places)


def _range_is_no_narrower(old, new):
    (low, high), (new_low, new_high) = old, new or (None, None)
    return (new_low is None or (low is not None and new_low <= low)) and (
        new_high is None or (high is not None and new_high >= high)
    )


_STILL_HOLDS = {
    "signature": _accepts_the_same_calls,
    "range": _range_is_no_narrower,
    "bases": lambda old, new: set(old) <= set(new or ()),
    "choices": lambda old, new: new is None or set(old) <= set(new),
    "needs": lambda old, new: set(new or ()) <= set(old),
}
