"""Searches for macros that take the branches which no single change of a macro takes.

`check` measures a shader under those that it finds. A branch that is left over was not analysed,
unless no host could take it.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from codemotion.languages.glsl.preprocessing.if_groups import CONDITIONALS, Branch, branches_of
from codemotion.languages.glsl.preprocessing.lexer import Directive
from codemotion.languages.glsl.preprocessing.preprocessor import Preprocessor
from codemotion.languages.glsl.program import GlslShader
from codemotion.languages.glsl.reading.compile_unit import UnitCompiler
from codemotion.languages.glsl.tree import COMMON_FLAGS, Configuration, edits_a_switch
from codemotion.source import Diagnostic, ShaderError, Span
from codemotion.source.limits import MAX_TOKENS

_MOST_CHOICES = 256  # for one branch
_MOST_FAILURES = 4  # likewise
_MOST_WORK = 3 * MAX_TOKENS  # tokens, over all branches
# A condition with only these operators is covered by trying n - 1, n and n + 1 for each number n.
_PLAIN_SIGNS = frozenset({"&&", "||", "!", "(", ")", "<", ">", "<=", ">=", "==", "!="})

Choice = dict[str, str | None]


class BranchSearch:
    def __init__(self, program: GlslShader) -> None:
        self.choices: dict[Branch, Choice] = {}  # under which untried branches compile
        self._program, self._coverage = program, program.reader.coverage
        self._macro_table = self._coverage.macro_table
        self._bases = [*{each[:2]: each for each in reversed([*program.units])}.values()][::-1]
        self._work = 0
        self.skipped = self._missing_macros()  # why some of it was not analysed
        seen: set[Branch] = set()
        while branch := next((b for b in self._coverage.untried_branches() if b not in seen), None):
            seen.add(branch)
            why, directive = self._try_to_take(branch), branch.directive
            if why and not self.skipped:
                message = f"this branch was not analysed: {why}"
                self.skipped = Diagnostic.warning(message, directive.source, directive.span)

    def _missing_macros(self) -> Diagnostic | None:
        known = COMMON_FLAGS | self._macro_table.given.keys()
        missing = min(
            (
                {key: value for key, value in each.macros if value is not None and key not in known}
                for each in self._program.units
                if not edits_a_switch(each.macros)
            ),
            key=len,
        )
        if not missing:
            return None
        flags = " ".join(f"-D {name}={value}" for name, value in missing.items())
        message = f"it compiles only with macros that were not given, such as {flags}"
        tests = (d for d in self._macro_table.main.directives if d.name in CONDITIONALS)
        spans = (d.span for d in tests if any(word.text in missing for word in d.arguments))
        return Diagnostic.warning(message, self._program.source, next(spans, Span(0, 0)))

    def _try_to_take(self, branch: Branch) -> str | None:
        """Why it stays untried, or None if it has now been compiled or cannot matter."""
        macro_table, own = self._macro_table, branch.conditions
        if not self._macros(own):
            return None  # the version or the stage decides it
        branches = branches_of(branch.group.file).values()
        around = [each for each in branches if each.start <= branch.start <= each.end]
        tests = [test for each in around for test in each.conditions]
        # Keep the macros that took the enclosing branches, or nesting would multiply the work.
        outer = {k: v for each in around for k, v in self.choices.get(each, {}).items()}
        names = self._macros(own if outer else tests)
        every = product(*map(macro_table.values_to_try, names))
        errors: list[str] = []
        is_stopped = False
        for values, base in product(islice(every, _MOST_CHOICES), self._bases):
            if self._work > _MOST_WORK or len(errors) == _MOST_FAILURES:
                break
            choice = outer | dict(zip(map(macro_table.key, names), values, strict=True))
            configuration = base.with_macros(choice.items())
            run = self._preprocessed(configuration)
            if (own[-1], branch.directive.name != "else") not in run.outcomes:
                continue
            if run.has_stopped:
                is_stopped = True
            elif self._program.unit_in(configuration):
                self._coverage = replace(self._coverage, tried=self._coverage.tried | run.outcomes)
                self.choices[branch] = choice
                return None
            else:
                errors.append(self._error(configuration))
        if errors:
            return errors[0]
        is_complete = not outer and self._work <= _MOST_WORK and next(every, None) is None
        is_plain = macro_table.definitions.keys().isdisjoint(names) and all(
            word.kind != "sign" or word.text in _PLAIN_SIGNS for d in tests for word in d.arguments
        )
        if is_stopped or (is_complete and is_plain):
            return None  # the author forbids it with `#error`, or no host can take it
        return "no macros that were tried take it"

    def _macros(self, tests: list[Directive]) -> list[str]:
        words = (word.text for test in tests for word in test.arguments)
        table = self._macro_table
        return sorted(table.with_expansions(words) & table.tested - COMMON_FLAGS)

    def _preprocessed(self, configuration: Configuration) -> Preprocessor:
        stage, version = self._program.stage, self._program.reader.version_of(configuration)
        run = Preprocessor(self._macro_table, stage, version, dict(configuration.macros))
        with suppress(ShaderError):  # its outcomes so far still hold
            self._work += len(run.run())
        self._work += MAX_TOKENS - run.expander.budget + len(run.outcomes)
        return run

    def _error(self, configuration: Configuration) -> str:
        compiler = UnitCompiler(self._macro_table, self._program.stage)
        version = self._program.reader.version_of(configuration)
        error = compiler.compile(version, dict(configuration.macros)).result
        assert isinstance(error, ShaderError)
        return f"as {configuration.describe()}, line {error.line} fails: {error.message}"
