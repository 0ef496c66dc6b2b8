"""Finds the parts of a unit that open macros could change, and what they could do instead.

Under any other values of the open macros, the compiler sees this unit's tokens with three kinds
of change, and each is recorded so that analysis relies on none of them:

- A group takes another branch. If every branch is whole statements, they are `OpenStatements`,
  which may read, assign and jump as the tokens of any branch allow.
- A macro expands otherwise. If each of its definitions is one operand, only the expression that
  holds it is open. Its siblings stay whole, since an operand can add only looser operators.
- A name has another declaration, so each use of it is open as well.

Whatever fits none of these, such as a branch in the middle of an expression, opens the whole
statement around it: nothing in it is edited, and it counts as `OpenStatements`.

Where a macro of the host's stands for a statement, it may do anything to any variable. Anywhere
else it is taken to be a value, a type or a qualifier, with no side effects.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.open_macros.token_to_node import TokenMap
from codemotion.languages.glsl.open_macros.unparsed_effects import (
    JUMPS,
    EffectScanner,
    NameEffects,
    bracket_partners,
    is_balanced,
    is_operand,
    is_whole_statements,
    items_of,
    statement_starts,
)
from codemotion.languages.glsl.parsing.editable_spans import NodeTokens, TokenRange
from codemotion.languages.glsl.preprocessing.if_groups import Part
from codemotion.languages.glsl.preprocessing.lexer import Directive
from codemotion.languages.glsl.preprocessing.macro_expansion import OpenUse, Token
from codemotion.languages.glsl.preprocessing.preprocessor import OpenGroup, Preprocessor
from codemotion.languages.glsl.side_effects import Effects, root_of, targets_of
from codemotion.languages.glsl.tree import InactiveEffects, Node, OpenText, Storage, Unit, Variable

_PRIVATE = (Storage.LOCAL, Storage.PARAMETER)
_NOTHING = NameEffects()


def open_text(
    unit: Unit, tokens: Sequence[Token], records: Sequence[NodeTokens], preprocessor: Preprocessor
) -> OpenText:
    """It also sets `is_open` on expressions, and clears the places that must not be edited."""
    macros = preprocessor.open_macros
    if not (preprocessor.open_groups or preprocessor.expander.open_uses) and not any(
        token.is_open or token.text in macros for token in tokens
    ):
        return OpenText()
    return _OpenTextFinder(TokenMap(unit, tokens, records), preprocessor).finish()


class _OpenTextFinder:
    def __init__(self, token_map: TokenMap, preprocessor: Preprocessor) -> None:
        self._map, self._macro_table, self._result = token_map, preprocessor.macro_table, OpenText()
        tokens = token_map.tokens
        self._texts = self._map.texts
        self._partners = bracket_partners(self._texts)
        self._orders = [token.order for token in tokens]
        self._side_effects = Effects()
        self._expressions: dict[Node, NameEffects] = defaultdict(NameEffects)
        self._open_ranges: dict[tuple[Node, int, int], NameEffects] = defaultdict(NameEffects)
        self._whole: set[Node] = set()
        self._pending: list[tuple[int, NameEffects]] = []
        self._scanner = self._make_scanner(preprocessor)

        for group in preprocessor.open_groups:
            self._open_group(group)
        for at, token in enumerate(tokens):
            if token.is_open:
                self._pending.append((at, _NOTHING))
            elif token.text in preprocessor.open_macros:  # a macro only in another branch
                self._open_name_of_macro(at, preprocessor.open_macros[token.text])
        for use in preprocessor.expander.open_uses:
            self._open_use(use)
        opened = set()
        while self._pending:
            if (entry := self._pending.pop()) not in opened:
                opened.add(entry)
                self._open_token(*entry)

    def _make_scanner(self, preprocessor: Preprocessor) -> EffectScanner:
        open_groups, uses = preprocessor.open_groups, preprocessor.expander.open_uses
        globals_ = {each.name for each in self._map.unit.variables}
        scanner = EffectScanner(self._macro_table.definitions, self._map.uses.keys(), globals_)
        changes = [self._run(each.start, each.end)[0] for each in open_groups]
        changes += (self._run(use.order, use.order)[0] for use in uses)
        for function in self._map.unit.functions:
            start, end = self._map.runs[function]
            # Other macros in its heading may make a parameter an output.
            is_open = any(start <= at < self._map.runs[function.body][0] for at in changes)
            words = ["inout"] * is_open + self._texts[start:end]
            for group in open_groups:
                if start < self._run(group.start, group.end)[0] < end:
                    words += (word for parts in group.inactive for word in _words(parts))
            scanner.functions[function.name].append(words)
        for parts in (parts for group in open_groups for parts in group.inactive):
            for item in items_of(_words(parts)):
                for name in item.declares if item.is_function else ():
                    scanner.functions[name].append(item.words)
        return scanner

    def _run(self, first_order: int, end_order: int) -> TokenRange:
        return bisect_left(self._orders, first_order), bisect_left(self._orders, end_order)

    # Groups

    def _open_group(self, group: OpenGroup) -> None:
        run = start, end = self._run(group.start, group.end)
        branches = list(map(_words, group.inactive))
        effects = reduce(or_, map(self._scanner.scan, branches), _NOTHING)
        if any(self._is_host_macro(each) for words in branches for each in statement_starts(words)):
            effects |= self._anything()
        if not effects.reads.isdisjoint(self._macro_table.left_to_host):
            self._keep_names(start)
        self._result.words |= effects.reads
        for part in (part for parts in group.inactive for part in parts):
            if isinstance(part, Directive) and part.name == "include":
                self._give_up("this file, which was not found, could change anything", part)
        taken = self._texts[start:end]
        if not taken and not any(branches):
            return
        self._result.has_precision |= any("precision" in each for each in (taken, *branches))
        enclosing, span = self._map.statements_at(run)
        declared = {name for words in (taken, *branches) for name in _declared(words)}
        is_whole = all(map(is_whole_statements, group.inactive))
        is_followed = self._texts[end : end + 1] == ["else"]
        if not all(map(is_balanced, (taken, *branches))):
            enclosing, span = self._map.function_of(enclosing), None
            if enclosing is None:
                first = next(iter(group.branches)).directive
                self._give_up("this branch has unbalanced brackets", first)
        if span and is_whole and not is_followed:
            self._open_statements(enclosing, span, effects)
        else:  # such as `if (x)` alone, which takes the next statement with it
            nodes = self._map.touched(enclosing, run)
            for node in nodes or filter(None, [enclosing]):
                self._open_whole(node, effects)
        self._open_names(declared, enclosing, but=run)

    def _open_statements(self, block: Node | None, span: TokenRange, effects: NameEffects) -> None:
        statements = self._map.statements_of(block)[span[0] : span[1]]
        if block is None:
            self._result.functions.update(f for f in statements if isinstance(f, tree.Function))
            return
        nodes = (node for statement in statements for node in tree.descendants(statement))
        jumps = [node for node in nodes if isinstance(node, tree.Jump)]
        self._result.jumps.update(jumps)
        written = frozenset(v.name for each in statements for v in self._side_effects.writes(each))
        keywords = frozenset(jump.keyword for jump in jumps)
        self._open_ranges[block, *span] |= effects | NameEffects(written | keywords, written)

    def _open_whole(self, node: Node, effects: NameEffects) -> None:
        """Opens the statement, the function or the global declaration that holds `node`."""
        parent = self._map.parents.get(node)
        while parent and not isinstance(parent, tree.Block):
            node, parent = parent, self._map.parents.get(parent)
        start, end = self._map.runs[node]
        own = self._scanner.scan(self._texts[start:end])
        # An operator in the active text may apply to a name in the inactive text, or the reverse.
        joint = own.reads | effects.reads
        effects |= own | NameEffects(
            writes=joint if effects.has_assignment else frozenset(),
            stepped=joint if effects.has_step or own.has_step else frozenset(),
        )
        self._result.words |= effects.reads
        self._result.has_precision |= "precision" in effects.reads
        if isinstance(node, tree.Function):
            self._result.functions.add(node)
            self._open_statements(node.body, (0, len(node.body.statements)), effects)
        else:
            at = self._map.statements_of(parent).index(node)
            self._open_statements(parent, (at, at + 1), effects)
        if node in self._whole:
            return
        self._whole.add(node)
        for inner in tree.descendants(node):
            inner.place = None
            if isinstance(inner, tree.Expression):
                self._expressions[inner] |= _NOTHING
        self._open_names(_declared(self._texts[start:end]), parent, but=(start, end))

    def _give_up(self, why: str, at: Directive) -> None:
        self._result.unsupported = self._result.unsupported or (why, at.span, at.source)

    # Macros and names

    def _open_use(self, use: OpenUse) -> None:
        name, run = use.words[0], self._run(use.order, use.order + 1)
        # It may be the name of a function, whose arguments follow.
        arguments = self._call_at(run[1] - 1)[1:] if run[0] < run[1] and not use.words[1:] else []
        effects = self._scanner.call([*use.words, *arguments])
        if name in self._macro_table.left_to_host:
            self._keep_names(run[0])
            if use.words[1:] or arguments:  # the host's definition may compare them
                effects = replace(effects, stepped=effects.reads, steps_arguments=True)
        self._result.words |= effects.reads
        opened = [at for at in range(*run) if self._map.tokens[at].is_open]
        is_alone = run[1] < len(self._texts) and isinstance(self._map.owners[run[1]], tree.Evaluate)
        is_alone &= self._texts[run[0] - 1] in (";", "{", "}", ")", "else")
        if opened and self._is_operand(name) and not is_alone:
            self._pending += ((at, effects) for at in opened)
        else:
            if self._is_host_macro(use.words) and (is_alone or self._is_statement(use, run)):
                effects |= self._anything()
            self._open_overlapping(run, effects)

    def _keep_names(self, at: int) -> None:
        """The host's definition of a macro may name any variable in sight, and any function."""
        function = self._map.function_of(self._map.owners[min(at, len(self._texts) - 1)])
        self._result.words.update(self._map.variables_in(function))
        self._result.words.update(each.name for each in self._map.unit.functions)

    def _open_name_of_macro(self, at: int, opens_arguments: bool) -> None:
        words = self._call_at(at)
        effects = self._scanner.call(words)
        self._result.words |= effects.reads
        if self._is_operand(words[0]) and not (opens_arguments and words[1:]):
            self._pending.append((at, effects))
        else:
            self._open_overlapping((at, at + 1), effects)

    def _open_overlapping(self, run: TokenRange, effects: NameEffects) -> None:
        enclosing, span = self._map.statements_at(run)
        if span:
            # An empty expansion may stand for a statement, or for the first word of the next.
            nodes = self._map.statements_of(enclosing)[span[0] : span[1] + (run[0] == run[1])]
        else:
            nodes = self._map.touched(enclosing, run)
        self._result.words |= effects.reads
        for node in nodes:
            self._open_whole(node, effects)
        if span and not nodes:
            self._open_statements(enclosing, span, effects)
        for name in effects.reads:
            for definition in self._macro_table.definitions.get(name, ()):
                if declared := _declared([word.text for word in definition.body]):
                    # `#define VAR(x) float x` declares whatever name it is given.
                    is_given = not declared.isdisjoint(definition.parameters or ())
                    self._open_names(effects.reads if is_given else declared, enclosing, but=run)

    def _is_host_macro(self, words: Sequence[str]) -> bool:
        """Whether the words are one use of a macro that the host may define as it likes."""
        is_call = list(words[1:2]) in ([], ["("], [";"])
        return is_call and words[0] in self._macro_table.left_to_host

    def _is_statement(self, use: OpenUse, run: TokenRange) -> bool:
        """An empty macro with more on its line is taken for a qualifier of what follows."""
        source, end = use.name.source, use.name.span.end
        rest = source.text[end : source.line_at(end).end].lstrip()
        is_qualifier = run[0] == run[1] and rest[:1].isalpha()
        return not is_qualifier and self._map.statements_at(run)[1] is not None

    def _anything(self) -> NameEffects:
        return self._scanner.anything | NameEffects(frozenset({"return", "discard"}))

    def _is_operand(self, name: str) -> bool:
        definitions = self._macro_table.definitions_behind([name])
        return all(is_operand([word.text for word in each.body]) for each in definitions)

    def _call_at(self, at: int) -> list[str]:
        end = self._partners[at + 1] if self._texts[at + 1 : at + 2] == ["("] else at
        return self._texts[at : end + 1]

    def _open_names(self, names: Iterable[str], scope: Node | None, but: TokenRange) -> None:
        """Opens each use of names that are declared in `scope`, or globally, by the run `but`."""
        while scope and not isinstance(scope, tree.Block):
            scope = self._map.parents.get(scope)
        start, end = (but[1], self._map.runs[scope][1]) if scope else (0, len(self._texts))
        for name in names:
            (self._result.locals if scope else self._result.names).add(name)
            for at in self._map.uses[name]:
                owner = self._map.owners[at]
                is_private = isinstance(owner, tree.Name) and owner.variable.storage in _PRIVATE
                is_declared = isinstance(owner, tree.Declarator) and owner.variable.name == name
                is_hidden = is_declared or (is_private and not scope)
                if start <= at < end and not but[0] <= at < but[1] and not is_hidden:
                    is_call = isinstance(owner, tree.Call | tree.Builtin)
                    effects = self._scanner.call(self._call_at(at)) if is_call else _NOTHING
                    self._pending.append((at, effects))

    def _open_token(self, at: int, effects: NameEffects) -> None:
        node = self._map.owners[at]
        if node is None:
            return  # it is in a prototype
        self._result.words |= effects.reads
        if isinstance(node, tree.Expression):
            self._expressions[node] |= effects
            self._open_target(node, effects)
        elif not isinstance(node, tree.Declaration | tree.Declarator):
            self._open_whole(node, effects)
            return
        is_value = isinstance(node, tree.Expression)
        while not isinstance(node, tree.Statement | tree.Declarator):
            node = self._map.parents[node]
        if isinstance(node, tree.Declaration):
            self._result.has_precision |= self._texts[self._map.runs[node][0]] == "precision"
            self._open_declared(node, node.declarators)
        # A constant may go on to size an array, or to label a case.
        elif isinstance(node, tree.Declarator) and (
            not is_value or "const" in node.variable.qualifiers
        ):
            self._open_declared(node, [node])

    def _open_declared(self, node: Node, declarators: Sequence[tree.Declarator]) -> None:
        start, end = self._map.runs[node]
        names = {each.variable.name for each in declarators}
        if isinstance(node, tree.Declaration) and node.defines_type:
            names |= _declared(self._texts[start:end])
        self._open_names(names, self._map.parents.get(node), but=(start, start + 1))

    def _open_target(self, node: tree.Expression, effects: NameEffects) -> None:
        """If an open expression is assigned, so may be every variable that it could stand for."""
        outer: Node = node
        while isinstance(parent := self._map.parents[outer], tree.Access):
            if parent.operand is not outer:
                return
            outer = parent
        variable = root_of(node)
        if outer in targets_of(parent) and variable:
            is_hosts = not effects.reads.isdisjoint(self._macro_table.left_to_host)
            names = (self._scanner.anything if is_hosts else effects).reads | {variable.name}
            self._expressions[parent] |= NameEffects(names, names)

    def finish(self) -> OpenText:
        result = self._result
        for node, effects in self._expressions.items():
            assert isinstance(node, tree.Expression)
            node.is_open = True
            result.expressions[node] = self._resolved(effects, node)
        for (block, start, end), effects in self._open_ranges.items():
            statements = tree.OpenStatements(start, end, self._resolved(effects, block))
            result.statement_ranges.setdefault(block, []).append(statements)
        return result

    def _resolved(self, effects: NameEffects, node: Node) -> InactiveEffects:
        if effects == _NOTHING:
            return InactiveEffects()
        known = self._map.variables_in(self._map.function_of(node))

        def named(names: Iterable[str]) -> tuple[Variable, ...]:
            return tuple(variable for name in sorted(names) for variable in known.get(name, ()))

        return InactiveEffects(
            named(effects.reads),
            tuple(v for v in named(effects.writes) if v.is_writable),
            named(effects.stepped),
            effects.reads & {*JUMPS, "discard"},
            effects.steps_arguments,
        )


def _declared(words: Sequence[str]) -> set[str]:
    return {name for item in items_of(words) for name in item.declares}


def _words(parts: Iterable[Part]) -> list[str]:
    return [word.text for part in parts if isinstance(part, list) for word in part]
