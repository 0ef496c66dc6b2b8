"""Finds the `#if` branches that no tried configuration takes, and compares two texts in those.

Verification compiles a shader under a few values of its open macros. That says nothing of a branch
which none of them takes, of what two branches do together, or of the other values. Two texts that
agree in every configuration tried are therefore called the same only if they also have the same
open conditions, the same text in such branches, and use the open macros alike.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass

from codemotion.languages.glsl.preprocessing.if_groups import Branch, branches_of, live_parts
from codemotion.languages.glsl.preprocessing.lexer import Directive
from codemotion.languages.glsl.preprocessing.macro_table import MacroTable

Outcomes = Set[tuple[Directive, bool]]  # of the conditions that were evaluated


@dataclass(frozen=True)
class BranchCoverage:
    macro_table: MacroTable
    flags: Collection[str]
    usual: Outcomes  # in the configurations that are analysed
    tried: Outcomes  # in those, and with each open macro varied

    def untried_branches(self) -> list[Branch]:
        return list(self._untaken(self.tried))

    def difference_from(self, other: "BranchCoverage") -> str | None:
        """A clause that names the first difference, if any. `other` is the rewrite's."""
        for one, two in ((self, other), (other, self)):
            conditions = {each.directive.spelling for each in two._branches()}
            for branch in one._open_branches():
                if branch.directive.spelling not in conditions:
                    return f"only one of them has the condition at {_place(branch.directive)}"
            texts = set(map(_text, two._branches()))
            for branch in one._uncovered():
                is_new_and_closed = one is other and branch not in one._open_branches()
                if not is_new_and_closed and _text(branch) not in texts:
                    where = _place(branch.directive)
                    return f"they differ in the branch at {where}, which other macros would take"
            settings = {each.spelling for each in two._settings()}
            for directive in one._settings():
                if directive.spelling not in settings:
                    return f"only one of them has the directive at {_place(directive)}"
        for name in sorted(self._uses() - other._uses()):
            return f"the rewrite has fewer uses of {name}, which other hosts define otherwise"
        return None

    def _branches(self) -> Iterator[Branch]:
        for file in self.macro_table.includes.files:
            yield from (branch for branch in branches_of(file).values() if not branch.is_dead)

    def _open_branches(self) -> list[Branch]:
        return [
            branch
            for branch in self._branches()
            if any(self.macro_table.is_open(each, self.flags) for each in branch.conditions)
        ]

    def _uncovered(self) -> Iterator[Branch]:
        """With one open group, varying its macros one at a time misses no combination."""
        groups = {branch.group for branch in self._open_branches()}
        return self._untaken(self.tried if len(groups) == 1 else self.usual)

    def _untaken(self, outcomes: Outcomes) -> Iterator[Branch]:
        settled = self.macro_table.stage_macros.keys() | self.macro_table.fixed_by_host.keys()
        met = {directive for directive, _ in outcomes}
        for branch in self._branches():
            conditions = branch.conditions
            names = {w.text for each in conditions for w in each.arguments if w.kind == "name"}
            # It is the other stage's, or the host's profile rules it out.
            is_settled = names and names - {"defined"} <= settled
            is_met = conditions[0] in met and not is_settled
            is_taken = (conditions[-1], branch.directive.name != "else") in outcomes
            if is_met and not is_taken and _text(branch)[1]:
                yield branch

    def _settings(self) -> Iterator[Directive]:
        """The directives that change how it is compiled, or what the host offers its users."""
        directives = (part for part in self.macro_table.parts if isinstance(part, Directive))
        return (each for each in directives if each.name in ("extension", "pragma"))

    def _uses(self) -> Counter[str]:
        names = self.macro_table.in_code & self.macro_table.adjustable
        parts = self.macro_table.parts
        lines = (
            p if isinstance(p, list) else p.arguments[1:] * (p.name == "define") for p in parts
        )
        return Counter(word.text for line in lines for word in line if word.text in names)


def _text(branch: Branch) -> tuple[tuple[str, ...], tuple[str, ...]]:
    words: list[str] = []
    for part in live_parts(branch.group.file, branch.start, branch.end):
        words += [part.spelling] if isinstance(part, Directive) else [word.text for word in part]
    heading = (*(each.spelling for each in branch.conditions), branch.directive.name)
    return heading, tuple(words)


def _place(directive: Directive) -> str:
    file, line, _ = directive.source.locate(directive.span.start)
    return f"{file}:{line}"
