"""The conditions for comparing a pair with a rewrite whose host uploads extra parameters."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from codemotion.ir.promises import Assumptions, OptionError, Promise
from codemotion.optimize.conditions import conditions_for
from codemotion.optimize.options import Options
from codemotion.optimize.result import Programs
from codemotion.optimize.steps import optimize_pairs
from codemotion.verify.conditions import Array, Conditions, Formula, Parameter

_UPLOADING = frozenset({Promise.MIRRORED_PARAMETERS, Promise.HOST_PRECOMPUTES})
_RANGE = re.compile(r"(.*)\[(\d{1,4})\.\.(\d{1,4})\]")


def conditions_between(
    original: Programs, rewritten: Programs, options: Options, mirrors: Sequence[str]
) -> Conditions:
    """Each mirror is `FROM=TO`, or one name for both: a fragment parameter, and a vertex slot.

    With none, a rewrite that the optimizer itself makes under these options gets the uploads on
    that result's to-do list.
    """
    conditions = conditions_for(original, options.assumptions)
    uploads: dict[Parameter, Formula] = {}
    for source, slot in (names for mirror in mirrors for names in _names(mirror)):
        target = _parameter(rewritten, f"vertex:{slot.removeprefix('vertex:')}")
        if target.stage is None:
            raise OptionError(f"'{slot}' is state that both stages share, not a slot to mirror to")
        if target in uploads:
            raise OptionError(f"two parameters are mirrored to '{slot}'")
        uploads[target] = partial(_copy, _parameter(original, source))
    if not mirrors and options.assumptions.promises & _UPLOADING:
        (result,) = optimize_pairs([original], options)
        if result.rewritten.texts == rewritten.texts:
            uploads = dict(result.conditions.uploads)
    return replace(conditions, uploads=uploads)


def _names(mirror: str) -> Iterator[tuple[str, str]]:
    source, _, slot = mirror.partition("=")
    sources, slots = _expanded(source.strip()), _expanded(slot.strip() or source.strip())
    if not sources or len(sources) != len(slots):
        raise OptionError(f"'{mirror}' must name as many vertex slots as fragment parameters")
    return zip(sources, slots, strict=True)


def _expanded(name: str) -> list[str]:
    if not (match := _RANGE.fullmatch(name)):
        return [name]
    return [f"{match[1]}[{number}]" for number in range(int(match[2]), int(match[3]) + 1)]


def _parameter(pair: Programs, name: str) -> Parameter:
    """The language reads the name just as it reads that of a declared constant."""
    found = conditions_for(pair, Assumptions(constants={name: (0.0,) * 4})).constants
    if not found:
        raise OptionError(f"'{name}' names a parameter of a program that the pair does not have")
    return next(iter(found))


def _copy(source: Parameter, read: Callable[[Parameter], Array]) -> Array:
    return read(source)
