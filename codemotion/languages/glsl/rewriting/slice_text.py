"""Spells slices for the vertex shader, from the author's own text.

    float dx = SPREAD / size.x;                     float dx = SPREAD / size.x;
    for (int i = 1; i < 3; i++)                     coord1 = uv + vec2(float(1) * dx, 0.0);
        ... uv + vec2(float(i) * dx, 0.0) ...       coord2 = uv + vec2(float(2) * dx, 0.0);

A variable keeps its name and its statement. It is written into its uses only if it is a mere
alias, or has a value for each call or iteration, and never so as to lower a precision.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.preprocessing.lexer import would_join
from codemotion.languages.glsl.rewriting import expression_printer as printer
from codemotion.languages.glsl.rewriting.evaluations import Evaluation, Route
from codemotion.languages.glsl.rewriting.expression_printer import ATOM, SIGNED, Text, swizzled
from codemotion.languages.glsl.rewriting.line_insertion import (
    CONTINUATION,
    MovedLine,
    glsl_layout,
)
from codemotion.languages.glsl.rewriting.slicing import (
    NotCopyableError,
    SliceStep,
    expression_at,
    free_variables,
    is_computed,
)
from codemotion.languages.glsl.rewriting.vertex_scope import FIRST_LANES, VertexScope
from codemotion.languages.glsl.side_effects import Effects, root_of
from codemotion.languages.glsl.tree import Expansion, Node, Place, Storage, Variable
from codemotion.languages.glsl.tree_queries import ancestors, parents
from codemotion.languages.glsl.types import FLOAT, Base, Precision
from codemotion.source import Span
from codemotion.source.numbers import spell_float
from codemotion.source.text import LINE_END

_BINDING = {"+": printer.SUM, "-": printer.SUM, "*": printer.PRODUCT, "/": printer.PRODUCT}
# What a macro's `vec2((x), (y))` makes of `-1.0`.
_WRAPPED_ARGUMENT = re.compile(r"([(,] ?)\( *(-?[\w.]+)\)(?= ?[,)])")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,5})(\.\d*)?")
_ACCESS = re.compile(r"[A-Za-z_]\w*(\.\w+)?")
_COPY_OF = "copy of "  # among the kept variables, in front of an operand that needs a local
WHY_COPIED = " // a highp copy, so that GLES does not compute in mediump"
_LONGEST_ALIAS = 400  # characters; a chain of variables that are each used twice would explode


class NeedsVariableError(Exception):
    """Writing this variable into its uses is impossible, or would lower a precision.

    The next attempt keeps it in every build, so that they still share one text.
    """

    def __init__(self, name: str) -> None:
        self.name = name


@dataclass
class _Binding:
    """How the vertex shader reads one of the fragment shader's variables."""

    text: Text
    precision: Precision
    inlined: set[str] = field(default_factory=set)  # the variables that are written into it


class SliceWriter:
    def __init__(
        self,
        scope: VertexScope,
        carriers: Mapping[Evaluation, str],
        kept: set[str],
        has_default: bool,
        name_copy: Callable[[str], str],
    ) -> None:
        """`carriers` names the varying for some evaluations. `kept` variables are not inlined."""
        self._scope, self._carriers, self._kept = scope, carriers, kept
        self._has_default, self._name_copy = has_default, name_copy
        self._copies: dict[str, str] = {}  # for precision, by the text of each
        self._widened: dict[Node, str] = {}  # the operands that read them
        self._unit, self._source = scope.fragment_unit, scope.fragment_source
        self._values: dict[Variable, _Binding] = {}
        self._last: dict[Variable, str] = {}  # the text that each was last set to
        self._lines: list[MovedLine] = []
        read = ((expression_at(each, self._unit), name) for each, name in carriers.items())
        # These are computed in the varyings that have taken their names.
        self._inherited = {
            node.variable
            for node, name in read
            if isinstance(node, tree.Name) and node.variable.name == name
        }
        self._changed: set[Variable | None] = set()  # those that the slices assign again

    def lines(self, steps: Iterable[SliceStep]) -> list[MovedLine]:
        own = [SliceStep(expression_at(each, self._unit), each.route) for each in self._carriers]
        routes = defaultdict(set)
        # A carrier comes ahead of the variable that is set to it.
        ordered = sorted(
            dict.fromkeys([*own, *steps]),
            key=lambda step: (step.order, -step.node.span.start, bool(step.variable)),
        )
        for step in ordered:
            # An argument is evaluated outside its call, so its route does not tell the calls apart.
            user = parents(self._unit).get(step.node)
            routes[step.variable].add((step.route, isinstance(user, tree.Call) and user))
        setting = Counter(step.variable for step in ordered)
        self._changed = {each for each, count in setting.items() if count > len(routes[each])}
        self._changed.update(*(Effects().writes(s.node) for s in ordered if not s.variable))
        for step in ordered:
            if step.variable:
                self._set(step, step.variable, len(routes[step.variable]) > 1)
            elif isinstance(step.node, tree.Statement):
                self._run(step)
            else:
                assert step.node.place
                name = self._carriers[Evaluation(step.node.place, step.route)]
                if (text := self._spell(step.node, step.route, False).text) != name:
                    self._add(f"{name} = {text};", step.node)
        return self._lines

    def expression(self, evaluation: Evaluation) -> Text:
        """For use after the `lines`."""
        node = expression_at(evaluation, self._unit)
        text = self._spell(node, evaluation.route)
        return (
            Text(swizzled(text.at(ATOM), node.type.size, evaluation.lanes))
            if evaluation.lanes
            else text
        )

    def _carrier(self, node: Node, route: Route) -> str | None:
        return self._carriers.get(Evaluation(node.place, route)) if node.place else None

    def _add(self, text: str, node: Node, declared: Variable | None = None) -> None:
        around = (node, *ancestors(node, self._unit))
        statement = next(each for each in around if isinstance(each, tree.Statement))
        text = text if node is statement else self._realigned(text, node)
        self._lines.append(MovedLine(text, statement.span.start, self._base(declared)))

    def _realigned(self, text: str, value: Node) -> str:
        """Lines that stood under the value stay under it, when what comes before it changes."""
        first, *others = text.split("\n")
        if not others:
            return text
        old = len(
            self._source.text[
                self._source.line_at(value.span.start).start : value.span.start
            ].lstrip()
        )
        new = first.index(" = ") + len(" = ")
        is_aligned = all(line.startswith(" " * old) for line in others)
        return (
            "\n".join([first, *(" " * new + line[old:] for line in others)]) if is_aligned else text
        )

    def _base(self, declared: Variable | None) -> Base | None:
        is_local = declared and declared not in self._inherited
        return declared.type.without_array.base if declared and is_local else None

    def _set(self, step: SliceStep, variable: Variable, is_repeated: bool) -> None:
        node = step.node
        if isinstance(node, tree.Loop):
            count = step.route[-1].value
            number = spell_float(count) if variable.type.base is Base.FLOAT else str(int(count))
            value = _Binding(Text(number, SIGNED if count < 0 else ATOM), Precision.NONE)
            is_alias = True
        else:
            inlined = self._inlined_in(node)
            precision = self._precisions(node, step.route)[1]
            value = _Binding(self._spell(node, step.route), precision, inlined)
            is_passed = variable.storage is Storage.PARAMETER
            root = root_of(node) if isinstance(node, tree.Expression) and _is_access(node) else None
            is_renamed = root is not None and (
                root.storage is Storage.INPUT or (is_computed(root) and isinstance(node, tree.Name))
            )
            is_alias = (
                self._changed.isdisjoint([variable, *free_variables(node)])
                and len(value.text.text) < _LONGEST_ALIAS
                and (
                    (is_repeated and (is_passed or bool(inlined)))
                    or (is_passed and _is_access(node))
                    or is_renamed
                )
            )
        is_carrier = bool(self._carrier(node, step.route)) and variable not in self._changed
        if (is_alias or is_carrier) and variable.name not in self._kept:
            value.inlined.add(variable.name)
            self._values[variable] = value
        elif variable not in self._values or self._values[variable].inlined:
            self._add(f"{self._declare(variable)} = {value.text.text};", node, variable)
        elif variable in self._changed or self._last[variable] != value.text.text:
            self._add(f"{self._values[variable].text.text} = {value.text.text};", node)
        self._last[variable] = value.text.text

    def _run(self, step: SliceStep) -> None:
        for variable in free_variables(step.node):
            is_new = variable not in self._values and not self._scope.has_local(variable)
            if is_new and (declaration := self._declare(variable)) != variable.name:
                self._lines.append(
                    MovedLine(f"{declaration};", step.node.span.start - 1, self._base(variable))
                )
        declares = any(isinstance(n, tree.Declarator) for n in tree.descendants(step.node))
        if declares and not self._has_default:
            raise NotCopyableError
        self._add(self._spell(step.node, step.route).text, step.node)

    def _declare(self, variable: Variable) -> str:
        type_ = variable.type.without_array
        if type_.base is Base.STRUCT:
            raise NotCopyableError
        if variable in self._inherited:
            self._values[variable] = _Binding(Text(variable.name), Precision.HIGH)
            return variable.name
        name = self._scope.local_name(variable.name)
        self._values[variable] = _Binding(Text(name), Precision.HIGH)
        length = f"[{variable.type.length}]" if variable.type.element else ""
        return f"{type_.name} {name}{length}"

    def _value(self, variable: Variable) -> _Binding:
        if variable in self._values:
            return self._values[variable]
        if not self._scope.has_local(variable):
            raise NotCopyableError
        return _Binding(Text(variable.name), self._scope.precision_of(variable))

    def _spell(self, root: Node, route: Route, may_be_carrier: bool = True) -> Text:
        changes: dict[Place, str] = {}
        own = {n.variable for n in tree.descendants(root) if isinstance(n, tree.Declarator)}
        self._precisions(root, route)
        pending = [root]
        while pending:
            node, new = pending.pop(), None
            if node.place and (may_be_carrier or node is not root):
                name = self._carrier(node, route) or self._widened.get(node)
                new = Text(name) if name else None
            if not new and isinstance(node, tree.Name) and is_computed(node.variable):
                new = None if node.variable in own else self._value(node.variable).text
                if new and new.text == node.variable.name and node is not root:
                    continue
            if new and node is root:
                return new
            if new is None:
                pending += tree.children(node)
            elif node.place:
                changes |= self._put_in(node, new)
            else:
                raise NotCopyableError
        if not root.place:
            raise NotCopyableError
        unused = set(changes)
        text = self._text(root.place.span, root.place.expansions, changes, unused)
        if unused:  # the variable is named in a macro's body
            raise self._refusal(root)
        if re.search(r"^\s*#", text, re.MULTILINE):
            raise NotCopyableError
        if root.place.expansions or changes:
            text = _WRAPPED_ARGUMENT.sub(r"\1\2", text)
        text = self._scope.imported(self._dedented(text, root.place))
        return Text(_without_parentheses(text), _binding(root))

    def _put_in(self, node: Node, new: Text) -> dict[Place, str]:
        """With nothing idle around it, as `uv.xy.x` or `float(2.0)` would have."""
        assert node.place
        parent = next(ancestors(node, self._unit))
        is_near = parent.place and parent.place.expansions == node.place.expansions
        if isinstance(parent, tree.Swizzle) and (whole := FIRST_LANES.fullmatch(new.text)):
            return {node.place: whole[1]}
        is_conversion = isinstance(parent, tree.Construct) and parent.type == FLOAT
        if is_conversion and is_near and parent.place and _NUMBER.fullmatch(new.text):
            number = spell_float(float(new.text))
            is_bare = (
                number[0] != "-"
                or self._source.text[: parent.place.span.start].rstrip()[-1] in "(,="
            )
            return {parent.place: number if is_bare else f"({number})"}
        return {node.place: new.at(self._binding_needed(node))}

    def _binding_needed(self, node: Node) -> int:
        """How tightly the text in its place must bind. A macro may paste it next to anything."""
        assert node.place
        if self._stands_alone(node):
            return printer.CHOICE
        parent = next(ancestors(node, self._unit))
        if not (isinstance(parent, tree.Binary) and parent.operator in _BINDING):
            return ATOM
        own, whole = tree.ordinary_span(node.place), tree.ordinary_span(parent.place)
        other = tree.ordinary_span((parent.right if node is parent.left else parent.left).place)
        if not (own and whole and other):
            return ATOM
        between = self._source.text[min(own.end, other.end) : max(own.start, other.start)]
        if between.strip() != parent.operator:
            return ATOM
        return _BINDING[parent.operator] + (node is parent.right)

    def _stands_alone(self, node: Node) -> bool:
        """Whether it is a whole argument of a call, and not one that a macro pastes somewhere."""
        assert node.place
        parent = next(ancestors(node, self._unit))
        is_call = isinstance(parent, tree.Construct | tree.Builtin | tree.Call | tree.Index)
        is_direct = parent.place and parent.place.expansions == node.place.expansions
        before = self._source.text[: node.place.span.start].rstrip()[-1:]
        opening = re.match(r"\w*", self._source.text[parent.span.start : parent.span.end])
        is_macro = opening and opening.group() in self._unit.macro_names
        return bool(is_call and is_direct and before in "(,[" and not is_macro)

    def _text(
        self,
        span: Span,
        expansions: tuple[Expansion, ...],
        changes: Mapping[Place, str],
        unused: set[Place],
    ) -> str:
        """Within a macro's body, its arguments are put in."""
        edits: list[tuple[Span, Place | int]] = [
            (place.span, place) for place in changes if place.expansions == expansions
        ]
        edits += expansions[-1].parameters if expansions else ()
        spelled, done = "", span.start
        for (start, end), what in sorted(edits, key=lambda each: (each[0].start, -each[0].end)):
            if start < done or end > span.end:
                continue
            if isinstance(what, Place):
                new = changes[what]
                unused.discard(what)
            else:
                new = self._text(expansions[-1].arguments[what], expansions[:-1], changes, unused)
            for piece in (self._source.text[done:start], new):
                spelled += _gap(spelled, piece) + piece
            done = end
        rest = self._source.text[done : span.end]
        return CONTINUATION.sub(" ", spelled + _gap(spelled, rest) + rest)

    def _dedented(self, text: str, place: Place) -> str:
        indent = glsl_layout(self._source).indent_at(place.span.start)
        return "\n".join(each.removeprefix(indent) for each in LINE_END.split(text))

    def _precisions(self, node: Node, route: Route) -> tuple[Precision, Precision]:
        """In the fragment shader and in the copy. An operation has that of its finest operand."""
        if isinstance(node, tree.Name):
            variable = node.variable
            if not is_computed(variable):
                return variable.precision, self._scope.precision_of(variable)
            is_unknown = variable.precision and self._unit.open_text.has_precision
            old = Precision.HIGH if is_unknown else variable.precision
            is_known = variable in self._values or self._scope.has_local(variable)
            return old, self._value(variable).precision if is_known else Precision.HIGH
        if isinstance(node, tree.Member) and node.precision:
            self._precisions(node.operand, route)
            return node.precision, node.precision
        if self._carrier(node, route):
            self._require_as_precise(node, route)
            return Precision.HIGH, Precision.HIGH
        return self._require_as_precise(node, route)

    def _require_as_precise(self, node: Node, route: Route) -> tuple[Precision, Precision]:
        both = [self._precisions(child, route) for child in tree.children(node)]
        old, new = (max((each[n] for each in both), default=Precision.NONE) for n in (0, 1))
        if isinstance(node, tree.Call):
            return node.function.precision, node.function.precision
        if not isinstance(node, tree.Binary | tree.Builtin):
            return old, new
        for operand, (_, precision) in zip(tree.children(node), both, strict=True):
            text = self._uniform_text(operand) if self._has_inlined_literal(node) else ""
            if _COPY_OF + text in self._kept:
                self._widen(operand, text)
                return old, Precision.HIGH
            if text and Precision.NONE < precision <= new < old:
                raise NeedsVariableError(_COPY_OF + text)
        if Precision.NONE < new < old:
            raise self._refusal(node)
        return old, new

    def _has_inlined_literal(self, node: Node) -> bool:
        known = (self._values[each] for each in free_variables(node) if each in self._values)
        return any(each.inlined and not each.precision for each in known)

    def _uniform_text(self, node: Node) -> str:
        """Empty unless it is a float like `size` or `SourceSize.zw`, which no slice computes."""
        span = tree.ordinary_span(node.place)
        is_float = isinstance(node, tree.Expression) and node.type.base is Base.FLOAT
        is_plain = span and _ACCESS.fullmatch(self._source[span]) and not any(free_variables(node))
        return self._source[span] if span and is_float and is_plain else ""

    def _widen(self, operand: Node, text: str) -> None:
        """Copies the `size` of `k * size` to a local, so that a literal can stand for `k`."""
        assert isinstance(operand, tree.Expression)
        if text not in self._copies:
            value, why = self._spell(operand, ()).text, WHY_COPIED * (not self._copies)
            self._copies[text] = self._scope.fresh_name(self._name_copy(text))
            line = f"{operand.type.name} {self._copies[text]} = {value};{why}"
            self._lines.append(MovedLine(line, 0, Base.FLOAT))
        self._widened[operand] = self._copies[text]

    def _inlined_in(self, node: Node) -> set[str]:
        known = (self._values[each] for each in free_variables(node) if each in self._values)
        return {name for value in known for name in value.inlined}

    def _refusal(self, node: Node) -> Exception:
        inlined = self._inlined_in(node)
        return NeedsVariableError(min(inlined)) if inlined else NotCopyableError()


def _gap(left: str, right: str) -> str:
    """A blank where two words would join. `TEX0` and `.x` do not."""
    is_member = right.startswith(".") and re.search(r"\b[A-Za-z_]\w*\Z", left[-_LONGEST_ALIAS:])
    return " " * (would_join(left, right) and not is_member)


def _is_access(node: Node) -> bool:
    while isinstance(node, tree.Swizzle):
        node = node.operand
    return isinstance(node, tree.Name)


def _binding(node: Node) -> int:
    match node:
        case tree.Binary(operator):
            return _BINDING.get(operator, printer.CHOICE)
        case tree.Unary():
            return SIGNED
        case tree.Conditional():
            return printer.CHOICE
    return ATOM


def _without_parentheses(text: str) -> str:
    """Those around all of it, unless a comma could be an operator."""
    depth = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if (not depth and at < len(text) - 1) or (depth == 1 and character == ","):
            return text
    is_enclosed = text.startswith("(") and "//" not in text
    return _without_parentheses(text[1:-1].strip()) if is_enclosed else text
