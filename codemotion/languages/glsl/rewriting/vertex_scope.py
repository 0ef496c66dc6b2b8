"""Makes the words of the fragment shader's text mean the same in the vertex shader.

A word that the vertex shader has already, with the same meaning, is used as it is. A macro that
only renames something, such as `vTexCoord`, is written out. Any other macro, constant or function
is copied, and a uniform is declared.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.linking.feeding_outputs import output_name
from codemotion.languages.glsl.linking.shared_uniforms import captured_names, declarations_of
from codemotion.languages.glsl.parsing.builtin_signatures import is_builtin
from codemotion.languages.glsl.rewriting.line_insertion import CONTINUATION, MovedLine
from codemotion.languages.glsl.rewriting.new_variables import FreshNames
from codemotion.languages.glsl.rewriting.slicing import NotCopyableError, is_computed
from codemotion.languages.glsl.tree import Storage, Unit, Variable, ordinary_span
from codemotion.languages.glsl.tree_queries import assignment_counts
from codemotion.languages.glsl.types import Base, Precision
from codemotion.source import Source
from codemotion.source.text import C_COMMENT, LINE_END

# The group is a name, other than a member's or one in a comment.
WORD = re.compile(rf"{C_COMMENT.pattern}|\.\s*[A-Za-z_]\w*|\d\w*|([A-Za-z_]\w*)", re.DOTALL)
DEFINITION = re.compile(r"#\s*define\s+(\w+)(\([^)]*\))?(.*)", re.DOTALL)
FIRST_LANES = re.compile(r"(\w+)\.(xy|xyz|st)")
_ALIAS = re.compile(r"[A-Za-z_]\w*(\.\w+)?")


def words_in(text: str) -> list[str]:
    return [word for word in WORD.findall(text) if word]


@lru_cache(maxsize=64)
def words_of(unit: Unit, source: Source) -> frozenset[str]:
    """All that the stage names, or could under other macros."""
    spans, text = (*unit.compiled, *unit.definitions.values()), unit.open_text
    written = (word for span in spans for word in words_in(source[span]))
    declared = [each.name for each in unit.variables] + [each.name for each in unit.functions]
    named = (unit.macro_names, unit.global_words, text.words, text.names, text.locals)
    return frozenset(written).union(declared, *named)


def is_alias(definition: str) -> bool:
    """Whether the `#define` only gives a variable, or some of its lanes, another name."""
    found = DEFINITION.match(definition)
    return bool(found and not found[2] and _ALIAS.fullmatch(found[3].strip()))


class VertexScope:
    """For one build."""

    def __init__(
        self,
        fragment: tuple[Unit, Source],
        vertex: tuple[Unit, Source],
        names: FreshNames,
        is_declarable: Callable[[str], bool],
    ) -> None:
        self.fragment_unit, self.fragment_source = fragment
        self._unit, self.vertex_source = vertex
        self._names, self._is_declarable = names, is_declarable
        self._taken = words_of(*vertex)
        self._theirs = {each.name: each for each in self.fragment_unit.variables}
        self._ours = {each.name: each for each in self._unit.variables}
        self._locals: set[str] = set()
        self._present: set[Variable] = set()
        self._meanings: dict[str, str] = {}
        self.read: dict[str, Variable] = {}  # the uniforms and varyings
        self.macros: dict[str, MovedLine] = {}  # each `#define` to add
        self.copies: dict[int, MovedLine] = {}  # of constants and functions, by their origin

    def local_name(self, wanted: str) -> str:
        is_global = wanted in self._theirs or wanted in self.fragment_unit.global_words
        is_used = wanted in self._taken or wanted in self._locals or self._names.is_new(wanted)
        name = self._names.like(wanted) if is_global or is_used or is_builtin(wanted) else wanted
        self._locals.add(name)
        return name

    def fresh_name(self, wanted: str) -> str:
        return self._names.like(wanted)

    def is_present(self, declarator: tree.Declarator) -> bool:
        """Whether the vertex shader's `main` has the same variable, with the same text."""
        variable = declarator.variable
        if variable.name not in self._taken or assignment_counts(self.fragment_unit)[variable]:
            return False
        for statement in self._unit.main.body.statements:
            for own in statement.declarators if isinstance(statement, tree.Declaration) else ():
                if own.variable.name != variable.name or own.variable.type != variable.type:
                    continue
                theirs = self._tokens(self.fragment_source[declarator.span], self._written_out)
                if (
                    self._tokens(self.vertex_source[own.span], str) == theirs
                    and own.variable.precision >= variable.precision
                    and not assignment_counts(self._unit)[own.variable]
                ):
                    self._present.add(variable)
        return variable in self._present

    @staticmethod
    def _tokens(text: str, spell: Callable[[str], str]) -> str:
        return "".join(WORD.sub(lambda m: spell(m[1]) if m[1] else m[0], text).split())

    def _written_out(self, word: str) -> str:
        text = self._definition(word, self.fragment_unit, self.fragment_source)
        return text.split()[-1] if is_alias(text) and word not in self._unit.definitions else word

    def has_local(self, variable: Variable) -> bool:
        return variable in self._present

    def precision_of(self, variable: Variable) -> Precision:
        """That with which the vertex shader reads it."""
        own = self._output_for(variable) if variable.storage is Storage.INPUT else None
        return (own or variable).precision

    def _output_for(self, varying: Variable) -> Variable | None:
        if not varying.block:
            return self._ours.get(varying.name)
        return self._ours.get(output_name(varying, self.fragment_unit, self._unit) or "")

    def imported(self, text: str, bound: frozenset[str] = frozenset()) -> str:
        """The text for the vertex shader. `bound` words are declared within it."""

        def spelled(found: re.Match[str]) -> str:
            word = found[1]
            if not word or word in bound or word in self._locals or self._names.is_new(word):
                return found[0]
            if word not in self._meanings:
                self._meanings[word] = word  # a macro may name itself
                self._meanings[word] = self._import(word)
            meaning = self._meanings[word]
            # `TEX0.xy.x` is `TEX0.x`.
            is_swizzled = meaning != word and text.startswith(".", found.end())
            first_lanes = FIRST_LANES.fullmatch(meaning) if is_swizzled else None
            return first_lanes[1] if first_lanes else meaning

        return WORD.sub(spelled, text)

    def _import(self, word: str) -> str:
        if word in self.fragment_unit.macro_names:
            return self._macro(word)
        functions = [each for each in self.fragment_unit.functions if each.name == word]
        for function in functions:
            self._copy(function, function.name)
        if word in self._theirs:
            return self._variable(self._theirs[word])
        if (
            not functions and is_builtin(word) and word in captured_names(self._unit)
        ) or word in self._unit.macro_names:
            raise NotCopyableError
        return word

    @staticmethod
    def _definition(name: str, unit: Unit, source: Source) -> str:
        span = unit.definitions.get(name)
        return CONTINUATION.sub(" ", source[span]) if span else ""

    def _macro(self, name: str) -> str:
        text = self._definition(name, self.fragment_unit, self.fragment_source)
        if not (found := DEFINITION.match(text)):
            raise NotCopyableError
        parameters = frozenset(words_in(found[2] or ""))
        if not parameters.isdisjoint(re.findall(r"[-+](\w+)", found[3])):
            raise NotCopyableError  # compilers differ on `-p` where p starts with a sign
        body = self.imported(found[3], parameters)
        text = text[: found.start(3)] + body
        own = self._definition(name, self._unit, self.vertex_source)
        if own.split() == text.split() and self._unit.definitions[name] < self._unit.main.span:
            return name
        if is_alias(text) or (name in self._taken and not found[2]):
            return body.strip()
        if name in self._taken:
            raise NotCopyableError
        self.macros[name] = MovedLine(text, self.fragment_unit.definitions[name].start)
        return name

    def _variable(self, variable: Variable) -> str:
        """Its name in the vertex shader."""
        if variable.storage is Storage.GLOBAL:
            if is_computed(variable):
                raise NotCopyableError
            for declaration, _ in declarations_of({variable.name}, self.fragment_unit):
                self._copy(declaration, *(each.variable.name for each in declaration.declarators))
            return variable.name
        if variable.storage is Storage.UNIFORM:
            is_readable = self._is_declarable(variable.name)
        else:
            own = self._output_for(variable)
            is_readable = bool(own and own.storage is Storage.OUTPUT and own.type == variable.type)
            variable = own if own and variable.block else variable
        if not is_readable:
            raise NotCopyableError
        self.read[variable.name] = variable
        return variable.name

    def _copy(self, node: tree.Node, *names: str) -> None:
        span = ordinary_span(node.place)
        is_one_file = self.vertex_source == self.fragment_source
        ours = (*self._unit.functions, *self._unit.declarations)
        if not span:
            raise NotCopyableError
        text = "\n".join(LINE_END.split(self.fragment_source[span]))
        declared = [n.variable for n in tree.descendants(node) if isinstance(n, tree.Declarator)]
        declared += node.parameters if isinstance(node, tree.Function) else ()
        new = self.imported(text, frozenset({*names, *(each.name for each in declared)}))
        finest = max((each.precision for each in declared), default=Precision.NONE)
        # A copy states no more precisions than its original, so it relies on the default.
        if finest > self._unit.main.default_precision or self._unit.open_text.has_precision:
            raise NotCopyableError
        for own in (each.span for each in ours if each.span < self._unit.main.span):
            if (is_one_file and own == node.span) or self.vertex_source[own].split() == new.split():
                return
        is_struct = any(each.type.without_array.base is Base.STRUCT for each in declared)
        if "#" in text or is_struct or not self._taken.isdisjoint(names):
            raise NotCopyableError
        self.copies[span.start] = MovedLine(new, span.start)
