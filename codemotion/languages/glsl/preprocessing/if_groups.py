"""The `#if` groups of a file, as they stand in its text, whichever branches are taken."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from codemotion.languages.glsl.preprocessing.lexer import Directive, LexedFile, Word
from codemotion.source import Span

CONDITIONALS = ("if", "ifdef", "ifndef", "elif")

Part = Directive | list[Word]


@dataclass(eq=False)
class Branch:
    directive: Directive
    group: "IfGroup"
    start: int  # its parts in the file, nested groups included
    end: int

    @cached_property
    def span(self) -> Span:
        """The text between its directive and the next one of its group."""
        file = self.group.file
        closing = file.parts[self.end] if self.end < len(file.parts) else None
        end = closing.span.start if isinstance(closing, Directive) else len(file.source.text)
        return Span(self.directive.span.end, end)

    @property
    def conditions(self) -> list[Directive]:
        """Those that decide whether it is taken: its own, and those before it in its group."""
        earlier = (each.directive for each in self.group.branches if each.start <= self.start)
        return [directive for directive in earlier if directive.name != "else"]

    @property
    def is_dead(self) -> bool:
        """`#if 0` is a comment, and so is the half of a header that is meant for C++."""
        words = [word.text for word in self.directive.arguments if word.text not in "()"]
        if self.directive.name == "else":
            first = self.group.branches[0].directive
            return [first.name, *(w.text for w in first.arguments)] == ["ifndef", "__cplusplus"]
        if self.directive.name == "ifdef":
            return words == ["__cplusplus"]
        return words in (["0"], ["defined", "__cplusplus"])


@dataclass(eq=False)
class IfGroup:
    """From an `#if` to its `#endif`."""

    file: LexedFile
    branches: list[Branch] = field(default_factory=list)
    end: Directive | None = None  # None if it is never closed, which the preprocessor reports


@lru_cache(maxsize=64)
def branches_of(file: LexedFile) -> dict[Directive, Branch]:
    """By the directive that starts each, in order."""
    branches = {}
    enclosing: list[IfGroup] = []
    for at, part in enumerate(file.parts):
        if not isinstance(part, Directive):
            continue
        if part.name in ("if", "ifdef", "ifndef"):
            enclosing.append(IfGroup(file))
        elif part.name in ("elif", "else", "endif") and enclosing:
            enclosing[-1].branches[-1].end = at
        else:
            continue
        if part.name == "endif":
            enclosing.pop().end = part
        else:
            branches[part] = Branch(part, enclosing[-1], at + 1, len(file.parts))
            enclosing[-1].branches.append(branches[part])
    return branches


def branches_around(file: LexedFile, offset: int) -> list[Branch]:
    """From the outermost."""
    return [each for each in branches_of(file).values() if offset in range(*each.span)]


def live_parts(file: LexedFile, start: int = 0, end: int | None = None) -> Iterator[Part]:
    """The parts of every branch that some choice of macros could take."""
    branches, at = branches_of(file), start
    while at < (len(file.parts) if end is None else end):
        part = file.parts[at]
        branch = branches.get(part) if isinstance(part, Directive) else None
        if branch and branch.is_dead:
            at = branch.end
        else:
            yield part
            at += 1
