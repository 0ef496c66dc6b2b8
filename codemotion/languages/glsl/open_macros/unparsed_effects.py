"""What unparsed text could read, assign and compare, judged from its tokens alone.

It overestimates. A macro or a function stands for every definition that it has in any branch, and a
function that is defined nowhere may assign and compare all of its arguments.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from operator import or_
from typing import NamedTuple

from codemotion.languages.glsl.preprocessing.if_groups import Part
from codemotion.languages.glsl.preprocessing.macro_expansion import PASTE, Definition

JUMPS = frozenset({"return", "break", "continue"})
ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="})
_CHANGES = ASSIGNMENTS | {"++", "--"}
_COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!="})
_SEPARATORS = ASSIGNMENTS | {";", ",", "?", ":", "&&", "||", "^^", "return"}
_KEYWORDS = JUMPS | {"else", "do", "case", "discard"}
_STATEMENT_WORDS = _CHANGES | _KEYWORDS | {";", "{", "}", "if", "for", "while"}
OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
# What may stand before a parenthesis, and changes only a little when its arguments do.
_CONTINUOUS = re.compile(
    r"if|for|while|return|else|layout|float|vec\d|mat[\dx]+|abs|a?(sin|cos|tan)h?|exp2?|log2?|pow"
    r"|(inverse)?sqrt|min|max|clamp|mix|smoothstep|length|distance|dot|cross|normalize|reflect"
    r"|radians|degrees|transpose|matrixCompMult|outerProduct|dFd[xy]|fwidth|fma|texture\w*"
)
_STEPS = re.compile(
    r"switch|bool|u?int|[biu]vec\d|floor|ceil|fract|mod|round(Even)?|trunc|sign|step|atan|any|all"
    r"|not|(less|greater)Than(Equal)?|equal|notEqual|is(nan|inf)|faceforward|refract"
    r"|texelFetch\w*|shadow\w*|floatBitsTo\w+|pack\w+"
)
_DEPTH = frozenset({"gl_FragDepth", "gl_FragDepthEXT"})

Words = Sequence[str]


@dataclass(frozen=True)
class NameEffects:
    reads: frozenset[str] = frozenset()  # every name, keywords included
    writes: frozenset[str] = frozenset()
    stepped: frozenset[str] = frozenset()  # may reach a floor or a comparison there
    steps_arguments: bool = False
    writes_arguments: bool = False
    has_step: bool = False  # even one whose operands lie outside the text
    has_assignment: bool = False  # likewise

    def __or__(self, other: "NameEffects") -> "NameEffects":
        return NameEffects(*map(or_, vars(self).values(), vars(other).values()))


class Item(NamedTuple):
    """A statement, a declaration or a function's definition."""

    words: Words
    declares: frozenset[str]
    is_function: bool


class EffectScanner:
    def __init__(
        self, macros: Mapping[str, Sequence[Definition]], names: Set[str], globals_: Set[str]
    ) -> None:
        """`names` are all that the shader has."""
        every = frozenset(names) - JUMPS
        self.anything = NameEffects(every, every, every, True, True, True, True)
        self.globals = globals_
        self.functions: dict[str, list[Words]] = defaultdict(list)  # to be filled before a scan
        self._macros = macros
        self._by_name: dict[str, NameEffects] = {}

    def scan(self, words: Words) -> NameEffects:
        if PASTE in words:  # it can spell any name
            return self.anything
        partners = bracket_partners(words)
        reads = frozenset(self._names(words))
        expanded = list(map(self._effects_of, reads))
        writes: set[str] = set()
        stepped: set[str] = set()
        flows: list[tuple[set[str], set[str]]] = []  # what is assigned, and from what
        for at, word in enumerate(words):
            targets: set[str] = set()
            if word in _COMPARISONS:
                stepped |= self._names(_operands(words, at, partners))
            elif word in _CHANGES:
                targets = self._names(_target(words, at, partners))
            elif is_name(word) and not (at and words[at - 1] == "."):
                effects = self._effects_of(word)
                writes |= effects.writes
                stepped |= effects.stepped
                targets = set(effects.writes)
                if words[at + 1 : at + 2] == ["("] and (at + 1) in partners:
                    callee = self._callee(word)
                    arguments = self._names(words[at + 2 : partners[at + 1]])
                    stepped |= arguments if callee.steps_arguments else set()
                    targets |= arguments if callee.writes_arguments else set()
            if targets:
                writes |= targets
                flows.append((targets, self._names(_rest_of_expression(words, at, partners))))
        while late := {n for to, by in flows if to & (stepped | _DEPTH) for n in by} - stepped:
            stepped |= late
        has_step = not _COMPARISONS.isdisjoint(words) or any(map(_STEPS.fullmatch, reads))
        has_step |= any(each.has_step for each in expanded)
        assigns = not _CHANGES.isdisjoint(words) or any(each.has_assignment for each in expanded)
        return NameEffects(
            reads, frozenset(writes), frozenset(stepped), has_step=has_step, has_assignment=assigns
        )

    def call(self, words: Words) -> NameEffects:
        """For a name with its arguments, if it has any."""
        callee = self._callee(words[0]) if words[1:] else NameEffects()
        return replace(self.scan(words), steps_arguments=callee.steps_arguments)

    def _names(self, words: Words) -> set[str]:
        own = {w for at, w in enumerate(words) if is_name(w) and not (at and words[at - 1] == ".")}
        return own.union(*(self._effects_of(name).reads for name in own))

    def _callee(self, name: str) -> NameEffects:
        builtin = NameEffects(steps_arguments=bool(_STEPS.fullmatch(name)))
        is_builtin = builtin.steps_arguments or _CONTINUOUS.fullmatch(name)
        if is_builtin or name in self._macros or name in self.functions:
            return builtin | self._effects_of(name)
        return NameEffects(steps_arguments=True, writes_arguments=True)

    def _effects_of(self, name: str) -> NameEffects:
        if name not in self._by_name:
            self._by_name[name] = effects = NameEffects()  # a macro does not expand within itself
            for macro in self._macros.get(name, ()):
                effects |= self._of_macro(macro)
            for words in self.functions.get(name, ()):
                effects |= self._of_function(words)
            self._by_name[name] = effects
        return self._by_name[name]

    def _of_macro(self, macro: Definition) -> NameEffects:
        body = [word.text for word in macro.body]
        found = self.scan(body)
        if macro.parameters is not None and found is not self.anything:
            return _without(found, macro.parameters)
        # It may be another name for a function, as COMPAT_TEXTURE is.
        callee = self._callee(body[-1]) if body and is_name(body[-1]) else NameEffects()
        return found | replace(callee, reads=frozenset())

    def _of_function(self, words: Words) -> NameEffects:
        start = words.index("{") if "{" in words else len(words)
        parameters = _declared(words[:start], deepest=1)
        found = _without(self.scan(words[start:]), parameters)
        # Its locals are not the caller's. One may hide a global for only a part of the function.
        private = _declared(words[start:], deepest=len(words)) - self.globals
        outputs = not {"out", "inout"}.isdisjoint(self._names(words[:start]))
        reads, writes = found.reads - private - JUMPS, found.writes - private
        stepped = found.stepped - private
        return NameEffects(reads, writes, stepped, found.steps_arguments, outputs, found.has_step)


def _without(found: NameEffects, parameters: Collection[str]) -> NameEffects:
    own = frozenset(parameters)
    return NameEffects(
        found.reads - own,
        found.writes - own,
        found.stepped - own,
        not own.isdisjoint(found.stepped),
        not own.isdisjoint(found.writes),
        found.has_step,
        found.has_assignment,
    )


def is_name(word: str) -> bool:
    return word[0].isalpha() or word[0] == "_"


def nesting(word: str) -> int:
    """How it changes the depth of brackets."""
    return (word in OPENERS) - (word in CLOSERS)


def bracket_partners(words: Words) -> dict[int, int]:
    partners, pending = {}, []
    for at, word in enumerate(words):
        if word in OPENERS:
            pending.append(at)
        elif word in CLOSERS and pending:
            partners[at] = pending.pop()
            partners[partners[at]] = at
    return partners


def is_balanced(words: Words) -> bool:
    return len(bracket_partners(words)) == sum(w in OPENERS or w in CLOSERS for w in words)


def _operands(words: Words, at: int, partners: Mapping[int, int]) -> Words:
    """Both sides of the comparison at `at`."""
    start = end = at
    while start and words[start - 1] not in _SEPARATORS | OPENERS | {"}"}:
        start = partners.get(start - 1, start - 1)
    while end + 1 < len(words) and words[end + 1] not in _SEPARATORS | CLOSERS:
        end = partners.get(end + 1, end + 1)
    return words[start : end + 1]


def _rest_of_expression(words: Words, at: int, partners: Mapping[int, int]) -> Words:
    end = at
    while end < len(words) and words[end] != ";" and words[end] not in CLOSERS:
        end = max(end, partners.get(end, end)) + 1
    return words[at:end]


def _target(words: Words, at: int, partners: Mapping[int, int]) -> Words:
    """The variable that the operator at `at` assigns."""
    end = at - 1
    while end > 0 and (words[end] == "]" or words[end - 1] == "."):
        end = partners.get(end, end) - 1 if words[end] == "]" else end - 2
    before = words[partners.get(end, end) : end + 1] if end >= 0 else []
    if words[at] in ASSIGNMENTS:
        return before
    return [*before, *words[at + 1 : partners.get(at + 1, at + 1) + 1]]


def items_of(words: Words) -> Iterator[Item]:
    partners, start, at = bracket_partners(words), 0, 0
    while at < len(words):
        is_body = words[at] == "{" and at > start and words[at - 1] == ")"
        is_block = words[at] == "{" and (at == start or words[at - 1] in _KEYWORDS)
        at = max(at, partners.get(at, at)) + 1
        if is_body or is_block or words[at - 1] == ";" or at == len(words):
            item = words[start:at]
            has_members = "{" in item and not (is_body or is_block)
            yield Item(item, _declared(item, deepest=int(has_members)), is_body)
            start = at


def _declared(words: Words, deepest: int) -> frozenset[str]:
    """The names that follow a type, or a comma in a declaration, within `deepest` brackets."""
    names, depth, level, is_declaration = set(), 0, 0, False
    for at, word in enumerate(words):
        depth += nesting(word)
        is_declaration &= word != ";"
        if not at or depth > deepest or not is_name(word):
            continue
        before, after = words[at - 1], words[at + 1] if at + 1 < len(words) else ";"
        follows_type = (is_name(before) and before not in _KEYWORDS) or before == "]"
        follows_type |= before == "}" and bool(deepest)
        follows_comma = before == "," and is_declaration and depth == level
        if (follows_type or follows_comma) and after in "=,;[(){":
            is_declaration, level = True, depth
            names.add(word)
    return frozenset(names)


def is_operand(words: Words) -> bool:
    """Whether it is one expression that assigns nothing, or one type or qualifier."""
    if not words or not is_balanced(words) or any(word in _STATEMENT_WORDS for word in words):
        return False
    partners, at = bracket_partners(words), 0
    while at < len(words):
        if words[at] == ",":
            return False
        at = max(at, partners.get(at, at)) + 1
    is_value = [word[-1].isalnum() or (word[-1] in "_." and word != ".") for word in words]
    return (is_value[0] or words[0] in "(+-!~") and (is_value[-1] or words[-1] in ")]")


def is_whole_statements(parts: Iterable[Part]) -> bool:
    """Whether the text of a branch can stand between two statements, whatever branches it holds."""
    depth = 0
    for part in (part for part in parts if isinstance(part, list)):
        if not depth and part[0].text == "else":
            return False
        depth += sum(nesting(word.text) for word in part)
        if not depth and part[-1].text not in (";", "}"):
            return False
    return not depth


def statement_starts(words: Words) -> Iterator[Words]:
    """The first two words of each statement, at any depth."""
    for at in range(len(words)):
        if not at or words[at - 1] in (";", "{", "}", ")", "else"):
            yield words[at : at + 2]
