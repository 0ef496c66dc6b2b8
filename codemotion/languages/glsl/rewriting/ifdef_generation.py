"""Writes one text that is right in every configuration.

Where configurations need different words, a macro of the author's that already supplies them is
preferred, such as COMPAT_VARYING. Where that fails, the lines go under conditional directives.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby

from codemotion.languages.glsl.lowering.trace import UnsupportedError
from codemotion.languages.glsl.tree import HIGH_PRECISION, SWITCH, Configuration, Unit
from codemotion.languages.glsl.types import Precision
from codemotion.source import Source, Span

Units = Mapping[Configuration, Unit]
Lines = Mapping[Configuration, Sequence[str]]

_MATCHED = "// GLES links a uniform only if it has the same precision in both stages."


def has_in_and_out(configuration: Configuration) -> bool:
    """Whether it has the keywords `in`, `out` and `flat` for varyings."""
    return configuration.version >= 130


def precision_words(
    configuration: Configuration, wanted: Precision, default: Precision
) -> list[str]:
    """The qualifiers that give a declaration this precision, the best first."""
    if configuration.es:
        return [""] * (wanted is default) + [wanted.keyword]
    return [each.keyword for each in Precision] if has_in_and_out(configuration) else [""]


def one_spelling(acceptable: Lines, units: Units, offset: int) -> str | None:
    """A word, or a macro defined before `offset`, that every configuration accepts."""
    if not acceptable:
        return None
    words = (word for each in acceptable.values() for word in each)
    shared = next((w for w in words if all(w in each for each in acceptable.values())), None)
    return macro_for(acceptable, units, offset) if shared is None else shared


def macro_for(acceptable: Lines, units: Units, offset: int) -> str | None:
    for name in units[next(iter(acceptable))].macros:
        macros = {
            configuration: units[configuration].macros.get(name) for configuration in acceptable
        }
        if all(m and m.defined_at <= offset and m.text in acceptable[c] for c, m in macros.items()):
            return name
    return None


def spellings(acceptable: Lines, units: Units, offset: int) -> dict[Configuration, str]:
    shared = one_spelling(acceptable, units, offset)
    return {c: words[0] if shared is None else shared for c, words in acceptable.items()}


def joined(*words: str) -> str:
    return " ".join(filter(None, words))


def conditional(lines: Lines, units: Units) -> list[str]:
    """One text, with `#if`s where needed, that gives each configuration its lines."""
    left = {configuration: tuple(each) for configuration, each in lines.items()}
    result: list[str] = []
    while any(left.values()):
        # A line that every configuration has is written once, outside any `#if`.
        first = next(iter(left.values()))
        shared = next((line for line in first if all(line in each for each in left.values())), None)
        ends = {c: len(each) if shared is None else each.index(shared) for c, each in left.items()}
        if any(ends.values()):
            result += _branches({c: each[: ends[c]] for c, each in left.items()}, units)
        result += [] if shared is None else [shared]
        left = {c: each[ends[c] + 1 :] for c, each in left.items()}
    return result


def conditional_rows(rows: Sequence[Mapping[Configuration, str]], units: Units) -> list[str]:
    """As `conditional`, for lines that do not depend on one another and that some may lack."""

    def grouping(row: Mapping[Configuration, str]) -> list[int]:
        texts = [row.get(configuration) for configuration in units]
        return [texts.index(text) for text in texts]

    lines = []
    for _, run in groupby(sorted(rows, key=grouping), grouping):
        alike = list(run)
        new = conditional({c: [row[c] for row in alike if c in row] for c in units}, units)
        is_matched = len(new) > 1 and HIGH_PRECISION in new[0] and new[1].startswith("uniform")
        lines += [_MATCHED] * is_matched + new
    return lines


def _branches(lines: Mapping[Configuration, tuple[str, ...]], units: Units) -> list[str]:
    splits = []
    for test, holds in _tests(list(lines), units):
        sides = [
            {c: text for c, text in lines.items() if holds(c) is side} for side in (True, False)
        ]
        if all(sides):
            splits.append((sum(len(set(side.values())) for side in sides), test, sides))
    if not splits:
        raise UnsupportedError("no conditional directive can tell its configurations apart")
    _, test, sides = min(splits, key=lambda split: split[0])
    then, otherwise = (conditional(side, units) for side in sides)
    name = test.removeprefix("defined ")
    if not then:
        return [f"#ifndef {name}" if name != test else f"#if !({test})", *otherwise, "#endif"]
    opening = f"#ifdef {name}" if name != test else f"#if {test}"
    if _is_one_group(otherwise):
        inner = re.sub(r"^#ifdef (\w+)", r"#if defined(\1)", otherwise[0])
        inner = re.sub(r"^#ifndef (\w+)", r"#if !defined(\1)", inner)
        return [opening, *then, inner.replace("#if", "#elif", 1), *otherwise[1:]]
    return [opening, *then, *(["#else", *otherwise] if otherwise else []), "#endif"]


def _is_one_group(lines: Sequence[str]) -> bool:
    """Whether they are one `#if` with its `#endif`, and so can become an `#elif`."""
    depths = list(accumulate(line.startswith("#if") - (line == "#endif") for line in lines))
    return bool(lines) and lines[0].startswith("#if") and all(depths[:-1])


def _tests(
    configurations: Sequence[Configuration], units: Units
) -> Iterator[tuple[str, Callable[[Configuration], bool]]]:
    def defines(name: str) -> Callable[[Configuration], bool]:
        return lambda c: dict(c.macros).get(name) is not None

    def switch_is_on(key: str, to: str) -> Callable[[Configuration], bool]:
        """Whether the switch is on, given what it is flipped to."""
        turns_on = to.startswith("#define") and not to.endswith(" 0")
        return lambda c: (dict(c.macros).get(key) == to) == turns_on

    yield "defined GL_ES", lambda c: c.es
    for key, value in sorted(
        {(k, v) for c in configurations for k, v in c.macros if v is not None}
    ):
        name = key.removeprefix(SWITCH)
        if key != name:
            yield "defined " * value.startswith("#undef") + name, switch_is_on(key, value)
        # If the file may define the macro itself, testing it does not tell what the host did.
        elif not any(name in units[c].macro_names for c in configurations if not defines(name)(c)):
            yield f"defined {name}", defines(name)
    yield "__VERSION__ >= 130", has_in_and_out
    if any(HIGH_PRECISION in dict(c.macros) for c in configurations):
        has_high = defines(HIGH_PRECISION)
        yield f"defined(GL_ES) && !defined({HIGH_PRECISION})", lambda c: c.es and not has_high(c)


def require_uncaptured(
    texts: Iterable[str], unit: Unit, source: Source, but: Collection[str] = ()
) -> None:
    """New code must not name a macro of the author's by accident, such as one called `xy`."""
    for name in sorted({name for text in texts for name in re.findall(r"[A-Za-z_]\w*", text)}):
        if name in unit.macro_names and name not in but:
            found = re.search(rf"#\s*define\s+{name}\b", source.text)
            span = Span(*found.span()) if found else unit.main.span
            raise UnsupportedError(
                f"new code needs the name '{name}', which is a macro here", span, source
            )
