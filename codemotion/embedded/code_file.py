"""One file of host code, reduced to its shaders, its names, and the calls that may bind them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from codemotion.embedded import syntax
from codemotion.embedded.c_macros import Stringized, unmacro
from codemotion.embedded.grammars import HTML, JAVASCRIPT, Grammar, Node, parse
from codemotion.embedded.shader import Embedding, Shader, stages_of
from codemotion.embedded.strings import StringReader
from codemotion.embedded.syntax import CallItem, HostCall
from codemotion.embedded.text import HostText, part_of
from codemotion.source import Source, Span
from codemotion.source.limits import MAX_HOST_NESTING

MAY_HOLD_SHADER = re.compile(r"void\s+main\s*\(|!!(?:ARB[vf]p|[VF]P|NV[vf]p)\d")

_OTHER_STAGE = re.compile(r"\b(?:EmitVertex|gl_TessCoord|gl_TessLevelOuter)\b")
_SCRIPT_TYPE = re.compile(r"module|(?:text|application)/(?:javascript|ecmascript|babel)|")
_CONSTRUCTORS = frozenset({"", "constructor", "init", "__init__"})
_APPENDS = frozenset({"append", "appendFormat", "appendString", "concat", "push", "add", "strcat"})
_DIRECTIVE_NEXT = re.compile(r'"\s*#[ \t]*(?:if|el|endif)')
_MENTIONS = syntax.NAMES | syntax.MEMBERS | syntax.SUBSCRIPTS
_LOOK_AHEAD = 200
_PRIVATE = re.compile(r"\b(?:file)?private\b")


class NameDefinition(NamedTuple):
    """One value that a name may have."""

    scope: Node
    value: Node | None  # None for a parameter, or for text that is added to
    owner: str = ""  # the class, if it is a member
    parameter: tuple[str, int] | None = None  # the function's name, and the position
    is_declaration: bool = False  # it gives the name a scope, and no value
    is_stored: bool = False  # by `owner.name = value`

    @property
    def is_addition(self) -> bool:
        return not (self.value or self.parameter or self.is_declaration)


class Import(NamedTuple):
    module: str
    name: str  # "default", or "*" for the module itself


class CodeFile:
    def __init__(self, source: Source, grammar: Grammar) -> None:
        self.source, self.path = source, Path(source.name)
        self.shaders: list[Shader] = []
        self.at_node: dict[Node, Shader] = {}
        self.elements: dict[str, Shader] = {}  # by their id
        self.other_stages: set[Node] = set()  # geometry and tessellation shaders
        self.definitions: dict[str, list[NameDefinition]] = defaultdict(list)
        self.calls: list[tuple[Node, HostCall]] = []  # objects and arrays too
        self.concatenations: list[Node] = []
        self.mentions: list[Node] = []  # every name, member and string, which may be a shader's
        self.imports: dict[str, Import] = {}
        self.exports: dict[str, Node | Import] = {}
        self.reexported: list[str] = []  # whole modules
        self._scopes: dict[str, dict[Span, list[NameDefinition]]] = defaultdict(dict)
        self._assignments: list[tuple[Node, str, Node | None]] = []
        text, stringized = source.text, dict[int, Stringized]()
        if grammar == HTML:
            text, grammar = self._scripts(), JAVASCRIPT
        self.root = parse(text, grammar)
        if grammar.family == "c":
            self.root, stringized = unmacro(self.root, source, grammar)
        self.family = grammar.family
        self.strings = StringReader(source, grammar.family, stringized)
        self._walk()

    def _scripts(self) -> str:
        """Notes a page's shaders, and gives its text with all but the JavaScript blanked."""
        text, pending = self.source.text, [parse(self.source.text, HTML)]
        kept = list(re.sub(r"[^\r\n]", " ", text))
        while pending:
            node = pending.pop()
            pending += reversed(node.named_children)
            if node.type == "raw_text" and node.parent.type == "script_element":
                pairs = (each.named_children for each in node.parent.children[0].named_children)
                tag = {syntax.text_of(p[0]).lower(): syntax.label_of(p[-1]) for p in pairs if p}
                start, end = span = Span(node.start_byte, node.end_byte)
                if _SCRIPT_TYPE.fullmatch(tag.get("type", "").lower()):
                    kept[start : end + 2] = (text[start:end] + "\n;")[: len(text) - start]
                elif _OTHER_STAGE.search(text, start, end):
                    self.other_stages.add(node)
                elif shader := self._add(
                    part_of(self.source, span), tag.get("id", ""), tag.get("type")
                ):
                    shader.is_local = "src=" not in text
                    self.elements[shader.name] = shader
        return "".join(kept)

    def _add(self, text: HostText, name: str, hint: str | None = None) -> Shader | None:
        if not (stages := stages_of(text.value, hint or name)):
            return None
        self.shaders.append(Shader(text, stages, Embedding.LITERAL, len(self.shaders), name))
        return self.shaders[-1]

    def _walk(self) -> None:
        pending = [(self.root, 0)]
        while pending:
            node, depth = pending.pop()
            if self.strings.is_string(node):
                self._note_string(node)
                self.mentions.append(node)
                continue
            is_sum = syntax.operator_of(node) == "+"
            self.concatenations += [node] * is_sum
            self._note(node)
            children = syntax.summands(node) if is_sum else node.named_children
            self.mentions += (each for each in children if each.type in _MENTIONS)
            if depth < MAX_HOST_NESTING:
                pending += ((each, depth + 1) for each in reversed(children) if each.child_count)
        for node, name, value in self._assignments:
            scope = next((each.scope for each in self.visible(name, node)), self.root)
            self._define(name, NameDefinition(scope, value))
        for node, shader in self.at_node.items():
            shader.is_local = self._is_local(node)
            shader.may_override = bool(syntax.superclass_of(node))
            if any(each.is_addition for each in self.visible(shader.name, node)):
                shader.refusal = "more text is added to it as the program runs"

    def _note(self, node: Node) -> None:
        if node.type in syntax.FUNCTIONS:
            self._note_parameters(node)
        elif call := syntax.call_of(node):
            self._note_call(node, call)
        elif syntax.is_record(node):
            self._note_record(node)
        elif node.type in ("import_statement", "export_statement"):
            self._note_module_statement(node)
        elif assignment := syntax.assignment_of(node):
            self._note_assignment(node, *assignment)
        elif node.type in ("declaration", "variable_declarator"):
            scope = syntax.enclosing(node, syntax.FUNCTIONS)
            for each in (node.children_by_field_name("declarator") or [node]) if scope else ():
                self._define(syntax.name_of(each), NameDefinition(scope, None, is_declaration=True))

    def _note_record(self, node: Node) -> None:
        items, scope = syntax.items_of(node), syntax.enclosing(node, syntax.FUNCTIONS)
        self.calls.append((node, HostCall(_callee_around(node), None, items)))
        is_copy = len(items) == 1 and node.type not in syntax.RECORDS  # `std::string own(text);`
        if is_copy and scope and node.parent.parent.type == "declaration":
            self._define(syntax.name_of(node.parent), NameDefinition(scope, items[0].value))

    def _note_string(self, node: Node) -> None:
        spelled = self.source.text[node.start_byte : node.end_byte]
        if not MAY_HOLD_SHADER.search(spelled):
            self.concatenations += [node] * (node.type not in syntax.LITERALS)
        elif _OTHER_STAGE.search(spelled):
            self.other_stages.add(node)
        elif self.family == "python" and node.parent.type == "expression_statement":
            pass  # a docstring
        elif shader := self._add(self.strings.text_of(node), _name_around(node)):
            self.at_node[node] = shader
            shader.is_format = self.family != "javascript"
            if macro := self.strings.stringized.get(node.start_byte):
                shader.preamble, shader.refusal = macro.prefix, macro.refusal
            if node.has_error or self._is_cut_by_directive(shader.text):
                shader.refusal = "the C preprocessor or a syntax error decides what it holds"
            if _is_appended(node):
                shader.refusal = "it is added to other text as the program runs"

    def _is_cut_by_directive(self, text: HostText) -> bool:
        """Whether an `#if` of C's stands between its literals, or right after the last."""
        ends = [*(cell.start for cell in text.cells[1:]), text.span.end + _LOOK_AHEAD]
        gaps = (
            self.source.text[cell.end : end] for cell, end in zip(text.cells, ends, strict=True)
        )
        return self.family == "c" and any(map(_DIRECTIVE_NEXT.match, filter(None, gaps)))

    def _note_call(self, node: Node, call: HostCall) -> None:
        self.calls.append((node, call))
        if call.method.lower().endswith("shadersource") and call.items[1:]:
            shader, text = call.items[0].value, call.items[min(2, len(call.items) - 1)].value
            self._assignments.append((node, syntax.text_of(shader), text))

    def _note_parameters(self, function: Node) -> None:
        name = function_name(function)
        for position, (own, default) in enumerate(syntax.parameters_of(function)):
            self._define(own, NameDefinition(function, None, parameter=(name, position)))
            if default:
                self._define(own, NameDefinition(function, default))

    def _note_assignment(self, node: Node, target: Node, value: Node | None) -> None:
        owner = syntax.enclosing(node, syntax.CLASSES)
        if member := syntax.member_of(target):
            holder = syntax.text_of(member[0])
            holder = syntax.name_of(owner) if holder in syntax.SELF else holder
            self._define(member[1], NameDefinition(self.root, value, holder, is_stored=True))
        elif "assignment" in node.type and self.family != "python":
            self._assignments.append((node, syntax.name_of(target), value))
        else:
            scope = syntax.enclosing(node, syntax.FUNCTIONS | syntax.CLASSES) or self.root
            holder = syntax.name_of(owner) if scope == owner else ""
            self._define(syntax.name_of(target), NameDefinition(scope, value, holder))

    def _note_module_statement(self, node: Node) -> None:
        source = node.child_by_field_name("source")
        module, is_import = source and syntax.label_of(source, "'\""), node.type[0] == "i"
        if value := node.child_by_field_name("value"):
            self.exports["default"] = value
        clauses = [each for each in node.named_children if each.type.endswith("_clause")]
        if module and not (is_import or clauses):
            self.reexported.append(module)
        for local, name, specifier in (each for clause in clauses for each in _specifiers(clause)):
            if is_import:
                self.imports[local] = Import(module, name)
            else:
                self.exports[local] = Import(module, name) if module else specifier

    def visible(self, name: str, use: Node) -> list[NameDefinition]:
        """The definitions in the innermost scope around `use` that has any."""
        at, scopes = use.start_byte, self._scopes.get(name, {})
        around = [span for span in scopes if span.start <= at < span.end]
        return scopes[min(around, key=lambda span: span.end - span.start)] if around else []

    def passed_on(self) -> Iterator[str]:
        """The names under which it exports what it has imported."""
        for name, export in self.exports.items():
            if name != "default" and (
                isinstance(export, Import) or syntax.text_of(export) in self.imports
            ):
                yield name

    def is_global(self, definition: NameDefinition) -> bool:
        """Whether another file can name it with no import and no object."""
        return self._needs_no_object(definition) and not (self.imports or self.exports)

    def _needs_no_object(self, definition: NameDefinition) -> bool:
        if self.family in ("javascript", "python"):
            return not (definition.owner or definition.is_stored)
        return not definition.is_stored or definition.owner[:1].isupper()

    def _define(self, name: str, definition: NameDefinition) -> None:
        self.definitions[name].append(definition)
        if self._needs_no_object(definition):
            span = Span(definition.scope.start_byte, definition.scope.end_byte)
            self._scopes[name].setdefault(span, []).append(definition)

    def _is_local(self, node: Node) -> bool:
        """Whether the string is surely out of other files' reach."""
        statement = node
        while statement.parent and statement.parent.type not in syntax.BODIES:
            statement = statement.parent
        head = self.source.text[statement.start_byte : node.start_byte]
        if syntax.enclosing(node, syntax.FUNCTIONS):
            return not re.search(r"\breturn\b|\b(?:this|self)\.|=>", head)
        if self.family == "c":
            return "static" in head.split() and not self.path.suffix.startswith(".h")
        if self.family != "javascript":
            return bool(_PRIVATE.search(head))
        exported = " ".join(
            syntax.text_of(e) for e in self.exports.values() if type(e) is not Import
        )
        names = set(re.findall(r"\w+", head)[:2]) & set(re.findall(r"\w+", exported))
        return bool(self.imports or self.exports) and "export" not in head and not names


def function_name(function: Node) -> str:
    """As its calls spell it."""
    name = syntax.name_of(function) or _name_around(function)
    if name in _CONSTRUCTORS:
        return syntax.name_of(syntax.enclosing(function, syntax.CLASSES))
    return name


def _specifiers(clause: Node) -> Iterator[tuple[str, str, Node]]:
    """The name that is given, the name that is taken, and the node of that one."""
    for part in syntax.parts_of(clause):
        inner = syntax.parts_of(part)
        if part.type == "identifier":
            yield syntax.text_of(part), "default", part
        elif part.type == "namespace_import":
            yield syntax.text_of(inner[0]), "*", part
        elif part.type.endswith("_specifier"):
            yield syntax.text_of(inner[-1]), syntax.text_of(inner[0]), inner[0]
        else:
            yield from _specifiers(part)


def _holder(node: Node) -> Node:
    """What takes the value, past any brackets and tags."""
    while (parent := node.parent).parent and (
        syntax.unwrapped(parent) != parent
        or (node.type == "template_string" and parent.type in syntax.CALLS)
    ):
        node = parent
    return parent


def _name_around(node: Node) -> str:
    holder = _holder(node)
    if assignment := syntax.assignment_of(holder):
        member = syntax.member_of(assignment[0])
        return member[1] if member else syntax.name_of(assignment[0])
    items: list[CallItem] = syntax.items_of(holder.parent) if holder.parent else []
    return next((each.label for each in items if each.value.parent == holder), "")


def _callee_around(record: Node) -> str:
    """An object takes the name of the call that it is an argument of, at any depth."""
    node = record.parent
    while node.type in syntax.ARGUMENTS | syntax.RECORDS | {"pair"}:
        node = node.parent
    call = syntax.call_of(node)
    return call.name if call else ""


def _is_appended(node: Node) -> bool:
    holder = _holder(node)
    if syntax.operator_of(holder) in ("+=", "<<"):
        return True
    call = syntax.enclosing(node, syntax.CALLS)
    is_argument = holder.type in syntax.ARGUMENTS or holder.type == "value_argument"
    return bool(is_argument and call and (c := syntax.call_of(call)) and c.method in _APPENDS)
