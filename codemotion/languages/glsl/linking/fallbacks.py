"""The `#define`s that stand for a uniform in a branch that a host's profile rules out.

RetroArch always defines PARAMETER_UNIFORM, so its `#else` is not analysed. Authors keep that branch
working all the same. Moving a uniform is known to keep it so in one shape: a guarded declaration,
and one `#define` of a literal on which the stages agree.
"""

from functools import lru_cache

from codemotion.languages.glsl.preprocessing.if_groups import (
    Branch,
    Part,
    branches_around,
    branches_of,
)
from codemotion.languages.glsl.preprocessing.lexer import Directive, Word, split_file
from codemotion.languages.glsl.program import GlslShader
from codemotion.source import Span


def is_settled(branch: Branch, program: GlslShader) -> bool:
    """Whether it opens a plain `#if` and `#else` that test only what the host defines."""
    first, *others = branch.group.branches
    names = {each.text for each in first.directive.arguments if each.kind == "name"}
    settled = program.reader.macro_table.fixed_by_host.keys()
    is_plain = branch is first and all(each.directive.name == "else" for each in others)
    return is_plain and bool(names := names - {"defined"}) and names <= settled


def fallbacks_of(name: str, program: GlslShader) -> list[Directive]:
    directives = (part for part in _ruled_out(program) if isinstance(part, Directive))
    return [d for d in directives if d.name == "define" and _texts(d)[:1] == [name]]


def keeps_fallback(name: str, vertex: GlslShader, fragment: GlslShader) -> bool:
    """Whether code that reads the uniform gets the same value there in either stage."""
    ours, theirs = _fallback_value(name, vertex), _fallback_value(name, fragment)
    if ours is None or theirs is None:
        return False
    if not theirs or _declarations(name, vertex):
        return ours == theirs
    if ours and ours != theirs:
        return False
    # The vertex shader gets a new declaration, which must take its guard along.
    file = split_file(fragment.source)
    guards = (branches_around(file, span.start)[-1:] for span in _declarations(name, fragment))
    return all(guard and is_settled(guard[0], fragment) for guard in guards)


def _fallback_value(name: str, program: GlslShader) -> tuple[str, ...] | None:
    """Empty if no such branch names it, and None unless one literal stands for it in `main`."""
    mentions = [part for part in _ruled_out(program) if name in _texts(part)]
    if not mentions:
        return ()
    definitions = fallbacks_of(name, program)
    if len(mentions) > 1 or mentions != definitions:
        return None
    span, body = definitions[0].span, definitions[0].arguments[1:]
    is_in_time = all(span < unit.main.span for unit in program.units.values())
    guard = branches_around(split_file(program.source), span.start)[-1].group.branches[0]
    is_literal = body and all(word.kind != "name" for word in body)
    is_plain = is_in_time and is_literal and is_settled(guard, program)
    return tuple(map(_value, body)) if is_plain else None


@lru_cache(maxsize=8)
def _ruled_out(program: GlslShader) -> list[Part]:
    """What this stage would compile too, if the host left those macros undefined."""
    file = split_file(program.source)
    units = program.units.values()
    compiled = {span.start for u in units for span in (*u.compiled, *u.definitions.values())}

    def is_taken(branch: Branch) -> bool:
        return any(start in range(*branch.span) for start in compiled)

    return [
        part
        for branch in branches_of(file).values()
        if is_settled(branch.group.branches[0], program)
        and not is_taken(branch)
        and all(map(is_taken, branches_around(file, branch.directive.span.start)))
        for part in file.parts[branch.start : branch.end]
    ]


def _declarations(name: str, program: GlslShader) -> set[Span]:
    variables = (each for unit in program.units.values() for each in unit.variables)
    return {each.span for each in variables if each.name == name and each.span}


def _texts(part: Part) -> list[str]:
    return [word.text for word in (part.arguments if isinstance(part, Directive) else part)]


def _value(word: Word) -> str:
    """`0.50` is `.5`."""
    is_decimal = "." in word.text and word.text.replace(".", "", 1).isdecimal()
    return word.text.strip("0") if is_decimal else word.text
