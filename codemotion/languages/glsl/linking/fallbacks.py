"""The `#define`s that stand for a uniform in a branch that a host's profile rules out.

RetroArch always defines PARAMETER_UNIFORM, so its `#else` is not analysed. Authors keep that branch
working all the same, and their two stages may give one parameter different values there.
"""

from codemotion.languages.glsl.preprocessing.if_groups import Branch, branches_around
from codemotion.languages.glsl.preprocessing.lexer import Directive, Word, split_file
from codemotion.languages.glsl.program import GlslShader


def is_settled(branch: Branch, program: GlslShader) -> bool:
    """Whether it opens a plain `#if` and `#else` that test only what the host defines."""
    first, *others = branch.group.branches
    names = {each.text for each in first.directive.arguments if each.kind == "name"}
    settled = program.reader.macro_table.fixed_by_host.keys()
    is_plain = branch is first and all(each.directive.name == "else" for each in others)
    return is_plain and bool(names := names - {"defined"}) and names <= settled


def fallbacks_of(name: str, program: GlslShader) -> list[Directive]:
    """Those in the stage's own section. One above both sections is the same for both."""
    file, units = split_file(program.source), program.units.values()
    section = branches_around(file, next(iter(units)).main.span.start)
    compiled = {unit.definitions.get(name) for unit in units}

    def is_ruled_out(definition: Directive) -> bool:
        around = branches_around(file, definition.span.start)
        inner = around[len(section) :] if around[: len(section)] == section else []
        is_guarded = any(is_settled(each.group.branches[0], program) for each in inner)
        return is_guarded and definition.span not in compiled

    return [each for each in file.directives if _defines(each, name) and is_ruled_out(each)]


def fallbacks_differ(name: str, vertex: GlslShader, fragment: GlslShader) -> bool:
    """Whether moved code would get another value there than it had."""
    ours, theirs = (
        {tuple(map(_value, each.arguments)) for each in fallbacks_of(name, program)}
        for program in (vertex, fragment)
    )
    return bool(ours and theirs) and ours != theirs


def _defines(directive: Directive, name: str) -> bool:
    return directive.name == "define" and [w.text for w in directive.arguments[:1]] == [name]


def _value(word: Word) -> str:
    """`0.50` is `.5`."""
    is_decimal = "." in word.text and word.text.replace(".", "", 1).isdecimal()
    return word.text.strip("0") if is_decimal else word.text
