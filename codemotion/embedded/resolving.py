"""Which shaders an expression of the host's may stand for.

It follows variables, members, imports, conditionals and parameters, and ignores the order in which
statements run: a name has every value that it is ever given. What cannot be followed is `UNKNOWN`,
which is kept, since a partner that is not known rules out a rewrite.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from codemotion.embedded import syntax
from codemotion.embedded.code_file import CodeFile, Import, NameDefinition
from codemotion.embedded.code_tree import CodeTree
from codemotion.embedded.grammars import Node, grammar_of
from codemotion.embedded.known_calls import gives_no_shader
from codemotion.embedded.shader import Shader
from codemotion.embedded.syntax import HostCall
from codemotion.embedded.text import HOLE, HostText
from codemotion.source import Source
from codemotion.source.mapped import MappedSource

_NOTHING = frozenset({"null", "undefined", "None", "nil", "NULL", "nullptr"})
_TEXT_MEMBERS = frozenset(
    "default firstChild innerHTML innerText nodeValue text textContent UTF8String".split()  # noqa: SIM905
)
_LONGEST_CALL_CHAIN = 3
_MOST_ARGUMENTS = 1000  # of one parameter that are told apart by their calls
_DEEPEST_CONSTANT = 4  # constants within constants
_LONGEST_FILE_NAME = 260


class FileNode(NamedTuple):
    file: CodeFile
    node: Node


class FunctionParameter(NamedTuple):
    function: str
    position: int
    name: str


class _Export(NamedTuple):
    file: CodeFile
    name: str


class ShaderValue(NamedTuple):
    shader: Shader | None  # None if it is not known
    calls: tuple[FileNode, ...] = ()  # that passed it through parameters, the latest first
    is_other_stage: bool = False
    is_wrapped: bool = False  # it has been an argument or a summand, so text may stand in front

    @property
    def unwrapped(self) -> "ShaderValue":
        return self._replace(is_wrapped=False)

    def passed_by(self, call: FileNode) -> "ShaderValue":
        """Nearly every argument of a program is unknown, so those keep only the latest call."""
        earlier = self.calls[: _LONGEST_CALL_CHAIN - 1] if self.shader else ()
        return self._replace(calls=(call, *earlier))

    def meets(self, other: "ShaderValue") -> bool:
        """Whether one run of a function can be given both."""
        return all(ours == theirs for ours, theirs in zip(self.calls, other.calls, strict=False))


UNKNOWN = ShaderValue(None)
# Where following names ends. A string is a name that the tree does not define.
Origin = FileNode | FunctionParameter | Path | CodeFile | str


class Resolver:
    def __init__(
        self,
        tree: CodeTree,
        outside: Callable[[str], list[Shader]],
        is_followed: Callable[[FileNode], bool] | None = None,
    ) -> None:
        """`outside` knows the host's own names. `is_followed` picks calls that fill parameters."""
        self._tree, self._outside, self._is_followed = tree, outside, is_followed
        self._values: dict[FileNode, list[ShaderValue]] = {}
        self._origins: dict[FileNode, list[Origin]] = {}
        self._callers: dict[str, list[tuple[FileNode, HostCall]]] = defaultdict(list)
        self._globals: dict[str, list[tuple[CodeFile, NameDefinition]]] = defaultdict(list)
        self._parameters: dict[str, set[str | int]] = defaultdict(set)  # names and positions
        for file in tree.files:
            for node, call in file.calls:
                if node.type in syntax.CALLS:
                    self._callers[call.method].append((FileNode(file, node), call))
            for name, definitions in file.definitions.items():
                shared = (d for d in definitions if d.scope.type not in syntax.FUNCTIONS)
                self._globals[name] += ((file, each) for each in shared)
                for function, position in filter(None, (d.parameter for d in definitions)):
                    self._parameters[function] |= {name, position}

    def follows_into(self, place: FileNode, argument: Node) -> bool:
        """Whether it is a call that gives the argument to a parameter of the tree's."""
        call = syntax.call_of(place.node)
        if not (call and self._is_followed and self._is_followed(place)):
            return False
        slots = (label or at for at, (label, node) in enumerate(call.items) if node == argument)
        return not self._parameters[call.method].isdisjoint(slots)

    def values(self, place: FileNode) -> list[ShaderValue]:
        if place not in self._values:
            self._values[place] = []  # what a cycle sees
            found = (value for origin in self.origins(place) for value in self._values_of(origin))
            self._values[place] = list(dict.fromkeys(found))
        return self._values[place]

    def shaders(self, place: FileNode) -> list[Shader]:
        return list(dict.fromkeys(value.shader for value in self.values(place) if value.shader))

    def constant(self, place: FileNode, depth: int = 0) -> Source | None:
        """The text of an expression that can have only one."""
        match self.origins(place):
            case [Path() as path] if shader := self._tree.shader_file(path):
                return Source(shader.text.value, shader.host.name)
            case [FileNode(file, node)] if file.strings.is_string(node):
                text = file.strings.text_of(node)
                return self._filled(file, text, depth) if text.holes else _as_source(text)
        return None

    def _filled(self, file: CodeFile, text: HostText, depth: int) -> Source | None:
        first, *others = text.value.split(HOLE)
        for hole, after in zip(filter(None, (c.hole for c in text.cells)), others, strict=True):
            can_follow = hole.expression and depth < _DEEPEST_CONSTANT
            if not (
                known := can_follow and self.constant(FileNode(file, hole.expression), depth + 1)
            ):
                return None
            first += known.text + after
        return Source(first, f"<text at {file.source.locate(text.span.start)}>")

    def items(self, file: CodeFile, items: Iterable[syntax.CallItem]) -> list[tuple[str, FileNode]]:
        """With the members of the other object after each `...other`."""
        found: dict[object, tuple[str, FileNode]] = {}
        for label, node in items:
            found[label or node] = label, FileNode(file, node)
            if node.type in syntax.SPREADS and node.named_children:
                for record in self.records(FileNode(file, node.named_children[0])):
                    for name, value in syntax.items_of(record.node):
                        found[name or value] = name, FileNode(record.file, value)
        return list(found.values())

    def records(self, place: FileNode) -> list[FileNode]:
        places = (each for each in self.origins(place) if isinstance(each, FileNode))
        return [each for each in places if each.node.type in syntax.RECORDS]

    # From an expression to where its values are written

    def origins(self, start: FileNode) -> list[Origin]:
        if start not in self._origins:
            self._origins[start] = []  # what `a = a.next` sees
            found: list[Origin] = []
            steps: list[Origin | _Export] = [start]
            seen = set(steps)
            for step in steps:  # the list grows as the loop runs
                following = self._following(step)
                if following is None:
                    assert not isinstance(step, _Export)
                    found.append(step)
                steps += (fresh := [each for each in following or () if each not in seen])
                seen.update(fresh)
            self._origins[start] = found
        return self._origins[start]

    def _following(self, step: Origin | _Export) -> list[Origin | _Export] | None:
        """What it takes its value from. None if it is an origin itself."""
        if isinstance(step, _Export):
            return self._exported(*step)
        if not isinstance(step, FileNode):
            return None
        file, node = step
        if (inner := syntax.unwrapped(node)) != node:
            return [FileNode(file, inner)]
        if node.type in syntax.NAMES:
            return self._named(file, node)
        if choices := syntax.alternatives(node):
            return [FileNode(file, choice) for choice in choices]
        if member := syntax.member_of(node):
            return self._member(file, *member) or None
        call = syntax.call_of(node)
        if call and call.items and call.name == "require":
            return [self._imported(file, Import(syntax.label_of(call.items[0].value, "'\""), "*"))]
        is_tagged = call and node.children[-1].type == "template_string"
        return [FileNode(file, node.children[-1])] if is_tagged else None

    def _named(self, file: CodeFile, node: Node) -> list[Origin | _Export]:
        name = syntax.text_of(node)
        if own := file.visible(name, node):
            overriding = (
                (other, each)
                for other, each in self._globals.get(name, ())
                if own[0].owner and each.value and syntax.superclass_of(each.value) == own[0].owner
            )
            return _defined(name, (*((file, each) for each in own), *overriding))
        if name in file.imports:
            return [self._imported(file, file.imports[name])]
        if name in _NOTHING:
            return []
        found = _defined(
            name,
            (
                (other, each)
                for other, each in self._globals.get(name, ())
                if other.is_global(each) and other.family == file.family
            ),
        )
        return [*found, name] if not found or self._outside(name) else found

    def _member(self, file: CodeFile, holder: Node, name: str) -> list[Origin | _Export]:
        owner = syntax.text_of(holder).rpartition(".")[2]
        everywhere = self._globals.get(name, []) if name else []
        if owner in syntax.SELF:
            owner = syntax.name_of(syntax.enclosing(holder, syntax.CLASSES))
            everywhere = [each for each in everywhere if each[0] is file] or everywhere
        elif file.visible(owner, holder):  # another file's variable of that name is another
            everywhere = [each for each in everywhere if each[0] is file]
        found = _defined(name, (each for each in everywhere if each[1].owner == owner))
        for record in self.records(FileNode(file, holder)):
            members = self.items(record.file, syntax.items_of(record.node))
            found += (value for label, value in members if name in (label, ""))
        for origin in self.origins(FileNode(file, holder)):
            if isinstance(origin, CodeFile):
                found.append(_Export(origin, name))
            elif isinstance(origin, Path) and name == "default":
                found.append(origin)
            elif origin and isinstance(origin, str) and not found:  # a namespace or a class
                found += _defined(name, (each for each in everywhere if not each[1].is_stored))
        return found

    def _imported(self, file: CodeFile, imported: Import) -> Origin | _Export:
        path = self._tree.module_path(file, imported.module)
        if path and not grammar_of(path):
            return path
        if module := self._tree.code_file(path) if path else None:
            return module if imported.name == "*" else _Export(module, imported.name)
        return imported.name

    def _exported(self, file: CodeFile, name: str) -> list[Origin | _Export]:
        if export := file.exports.get(name):
            return [
                self._imported(file, export)
                if isinstance(export, Import)
                else FileNode(file, export)
            ]
        own = [(file, each) for each in file.definitions.get(name, ()) if each.scope == file.root]
        others = [self._imported(file, Import(module, name)) for module in file.reexported]
        return _defined(name, own) or others or [""]

    # From there to shaders

    def _values_of(self, origin: Origin) -> list[ShaderValue]:
        if isinstance(origin, FileNode):
            return self._computed(*origin)
        if isinstance(origin, FunctionParameter):
            return self._parameter_values(origin)
        if isinstance(origin, str):
            return list(map(ShaderValue, self._outside(origin))) or [UNKNOWN]
        shader = self._tree.shader_file(origin) if isinstance(origin, Path) else None
        return [ShaderValue(shader) if shader and shader.stages else UNKNOWN]

    def _parameter_values(self, parameter: FunctionParameter) -> list[ShaderValue]:
        if parameter.function not in self._callers:
            return [UNKNOWN]  # code outside the run calls it
        found = list(dict.fromkeys(self._arguments(parameter)))
        if len(found) > _MOST_ARGUMENTS:  # without its calls, each value meets every other
            return [each._replace(calls=()) for each in found]
        return found

    def _arguments(self, parameter: FunctionParameter) -> Iterator[ShaderValue]:
        for place, call in self._callers.get(parameter.function, ()) if self._is_followed else ():
            assert self._is_followed
            for position, (label, node) in enumerate(call.items):
                is_ours = label == parameter.name if label else position == parameter.position
                if is_ours and self._is_followed(place):
                    values = self.values(FileNode(place.file, node))
                    yield from (value.passed_by(place) for value in values)

    def _computed(self, file: CodeFile, node: Node) -> list[ShaderValue]:
        """An expression over shaders of one stage stands for those, as `compile(text)` does."""
        if node in file.at_node:
            return [ShaderValue(file.at_node[node])]
        if node in file.other_stages:
            return [ShaderValue(None, is_other_stage=True)]
        if syntax.text_of(node) in _NOTHING:
            return []
        operands: list[Node] = []
        whole: list[Node] = []  # those to which nothing is added in front
        if file.strings.is_string(node):
            text = file.strings.text_of(node)
            if not text.holes:
                return self._mentioned(file, text.value) or [UNKNOWN]
            operands = [cell.hole.expression for cell in text.cells if cell.hole]
        elif call := syntax.call_of(node):
            if known := self._outside("".join(syntax.text_of(node).split())):
                return list(map(ShaderValue, known))
            if call.method.lower().endswith("createshader") and len(call.items) == 1:
                return self._with_shaders(file, [call.items[0].value])  # else `shaderSource` says
            is_program = self._is_followed and not self._is_followed(FileNode(file, node))
            if is_program or gives_no_shader(call):
                return [UNKNOWN]
            is_edit = call.method.startswith("replac")
            operands = [item.value for item in call.items if not is_edit]
            whole = [call.receiver]
        elif member := syntax.member_of(node):
            whole = [member[0]] * (member[1] in _TEXT_MEMBERS)
        elif syntax.operator_of(node) == "+":
            operands = syntax.summands(node)
        found = self._with_shaders(file, filter(None, whole))
        found += (
            each._replace(is_wrapped=bool(each.shader))
            for each in self._with_shaders(file, filter(None, operands))
        )
        return found if found and not _mixes_stages(found) else [UNKNOWN]

    def _with_shaders(self, file: CodeFile, operands: Iterable[Node]) -> list[ShaderValue]:
        each = (self.values(FileNode(file, operand)) for operand in operands)
        return [
            v for found in each if any(v.shader or v.is_other_stage for v in found) for v in found
        ]

    def _mentioned(self, file: CodeFile, text: str) -> list[ShaderValue]:
        """A string may be the id of a script element, or the path of a shader's file."""
        if len(text) > _LONGEST_FILE_NAME:
            return []
        name = text.removeprefix("#")
        pages = [file] if name in file.elements else self._tree.files
        found = [page.elements[name] for page in pages if name and name in page.elements]
        found += filter(None, map(self._tree.shader_file, self._tree.files_called(text)))
        return [ShaderValue(found[0])] if len(found) == 1 and found[0].stages else []


def _mixes_stages(values: Iterable[ShaderValue]) -> bool:
    """A helper that compiles either stage, one in each call, does not."""
    known = [(value.shader.stages, value) for value in values if value.shader]
    return any(ours != theirs and a.meets(b) for (ours, a), (theirs, b) in combinations(known, 2))


def _defined(name: str, found: Iterable[tuple[CodeFile, NameDefinition]]) -> list[Origin | _Export]:
    return [
        FunctionParameter(*each.parameter, name)
        if each.parameter
        else FileNode(file, each.value)
        if each.value
        else ""
        for file, each in found
        if not each.is_declaration
    ]


def _as_source(text: HostText) -> Source:
    offsets = [*(cell.start for cell in text.cells), text.span.end]
    host = text.host
    return MappedSource(text.value, host.name, host=host, start=text.span.start, offsets=offsets)
