"""What the code does to a shader's text before it is compiled: `replace`, and text put in front."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from codemotion.embedded import syntax
from codemotion.embedded.code_file import CodeFile
from codemotion.embedded.grammars import Node
from codemotion.embedded.known_calls import only_inspects
from codemotion.embedded.resolving import UNKNOWN, FileNode, Resolver
from codemotion.embedded.shader import Shader, is_name_of_shader
from codemotion.embedded.text import Cell, Hole

_REPLACES = re.compile(r"(?i)replac|^subn?$")
_TAKES_PATTERN = re.compile(r"(?i)regex|^subn?$")
_FIELD = re.compile(r"\\?[$%@{<]")  # what is no GLSL, and so is always replaced


class _Replacement(NamedTuple):
    text: Node
    old: Node
    new: Node | None = None  # None if there is no telling what `old` matches
    is_pattern: bool = False  # a string in `old` is a regular expression


def note_run_time_edits(files: Sequence[CodeFile], resolver: Resolver) -> None:
    prefixes: dict[Shader, set[str | None]] = defaultdict(set)
    items = (FileNode(file, i.value) for file in files for _, c in file.calls for i in c.items)
    literals = [shader for file in files for shader in file.shaders]
    everyone = list(dict.fromkeys([*literals, *(s for i in items for s in resolver.shaders(i))]))
    for file in files:
        for shader in file.shaders:
            shader.text = shader.text.with_cells(
                _filled(file, c, resolver) for c in shader.text.cells
            )
        subjects = partial(_subjects, file, resolver, everyone)
        for node, call in file.calls:
            if edit := _replacement(file, call, subjects):
                for shader in subjects(edit.text):
                    _note_replacement(shader, file, edit, resolver)
            else:
                for shader in _given_as_they_are(FileNode(file, node), call, resolver):
                    prefixes[shader].add("")
        for node in file.concatenations:
            for shader, prefix in _prefixes(file, node, resolver):
                prefixes[shader].add(prefix)
    for shader, found in prefixes.items():
        if len(found) == 1:  # otherwise it is read as a file is, whose host is not known
            shader.preamble = (found.pop() or "") + shader.preamble
    for shader in everyone:
        added = (cell.hole.known for cell in shader.text.cells if cell.hole)
        texts = (shader.preamble, *(each.text for each in added if each))
        if any(pattern.search(text) for pattern, _ in shader.replaced for text in texts if text):
            shader.refusal = shader.refusal or "the code replaces a part of what it adds to it"


def _subjects(
    file: CodeFile, resolver: Resolver, everyone: Sequence[Shader], text: Node
) -> list[Shader]:
    """A member such as `material.fragmentShader` may be any shader that a library has copied."""
    values = resolver.values(FileNode(file, text))
    found = [each.shader for each in values if each.shader]
    if (member := syntax.member_of(text)) and (UNKNOWN in values or not found):
        found += (s for s in everyone if any(is_name_of_shader(member[1], t) for t in s.stages))
    return list(dict.fromkeys(found))


def _given_as_they_are(
    place: FileNode, call: syntax.HostCall, resolver: Resolver
) -> Iterator[Shader]:
    """Those that leave the tree's code here, with nothing in front."""
    for _, node in () if only_inspects(call) else call.items:
        if not resolver.follows_into(place, node):
            values = resolver.values(FileNode(place.file, node))
            yield from (each.shader for each in values if each.shader and not each.is_wrapped)


def _filled(file: CodeFile, cell: Cell, resolver: Resolver) -> Cell:
    if not (cell.hole and cell.hole.expression):
        return cell
    return cell._replace(hole=Hole(known=resolver.constant(FileNode(file, cell.hole.expression))))


def _replacement(
    file: CodeFile, call: syntax.HostCall, subjects: Callable[[Node], list[Shader]]
) -> _Replacement | None:
    """Of `text.replace(a, b)`, `replace(text, a, b)`, `re.sub(a, b, text)` and their like."""
    arguments = [item.value for item in call.items]
    if call.method == "join" and call.receiver and arguments:
        pieces, new = (call.receiver, arguments[0])[:: -1 if file.family == "python" else 1]
        split = syntax.call_of(syntax.unwrapped(pieces))
        if split and split.method == "split" and split.receiver and split.items:
            return _Replacement(split.receiver, split.items[0].value, new)
    if not (_REPLACES.search(call.method) and arguments):
        return None
    operands = filter(None, (call.receiver, *arguments))
    text = next(filter(subjects, operands), None)
    others = [each for each in arguments if each != text]
    is_pattern = bool(_TAKES_PATTERN.search(call.method))
    if not text or (arguments[1:] == [text] and not is_pattern):  # it is what is put in
        return None
    if len(others) < 2 or (is_pattern and others[2:]):
        return _Replacement(text, arguments[0])
    is_pattern |= file.family == "java" and call.method != "replace"
    return _Replacement(text, others[0], others[1], is_pattern)


def _note_replacement(
    shader: Shader, file: CodeFile, edit: _Replacement, resolver: Resolver
) -> None:
    _, old, new, is_pattern = edit
    pattern, flags = None, re.NOFLAG
    if old.type == "regex":
        pattern, _, letters = syntax.text_of(old)[1:].rpartition("/")
        flags = re.RegexFlag(
            re.I * ("i" in letters) | re.M * ("m" in letters) | re.S * ("s" in letters)
        )
    elif text := resolver.constant(FileNode(file, old)):
        pattern = text.text if is_pattern else re.escape(text.text)
    try:
        compiled = re.compile(pattern, flags) if pattern and new else None
    except re.error:
        compiled = None
    if compiled is None:
        where = file.source.locate(old.start_byte)
        shader.refusal = f"the code replaces text in it that could be any, at {where}"
        return
    is_repeated = any(each == compiled for each, _ in shader.replaced)
    known = resolver.constant(FileNode(file, new)) if _FIELD.match(compiled.pattern) else None
    shader.replaced.insert(0, (compiled, Hole(known=None if is_repeated else known)))


def _prefixes(
    file: CodeFile, node: Node, resolver: Resolver
) -> Iterator[tuple[Shader, str | None]]:
    """Each shader in a concatenation, and the text before it if that is constant."""
    prefix: str | None = ""
    if file.strings.is_string(node):
        text = file.strings.text_of(node)
        parts = [
            cell.hole.expression if cell.hole else char
            for char, cell in zip(text.value, text.cells, strict=True)
        ]
    else:
        parts = syntax.summands(node)
    for part in parts:
        if not isinstance(part, str):
            place = part and FileNode(file, part)
            if shaders := place and resolver.shaders(place):
                yield from ((shader, prefix) for shader in shaders)
                return
            known = place and resolver.constant(place)
            part = known.text if known else None
        prefix = None if prefix is None or part is None else prefix + part
