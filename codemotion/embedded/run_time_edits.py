"""What the code does to a shader's text before it is compiled: `replace`, and text put in front."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from codemotion.embedded import syntax
from codemotion.embedded.code_file import CodeFile
from codemotion.embedded.grammars import Node
from codemotion.embedded.resolving import FileNode, Resolver
from codemotion.embedded.shader import Shader
from codemotion.embedded.text import Cell, Hole

_REPLACES = frozenset({"replace", "replaceAll", "replaceFirst", "replacingOccurrences"})
_FIELD = re.compile(r"\\?[$%@{<]")  # what is no GLSL, and so is always replaced


def note_run_time_edits(files: Iterable[CodeFile], resolver: Resolver) -> None:
    prefixes: dict[Shader, set[str | None]] = defaultdict(set)
    for file in files:
        for shader in file.shaders:
            shader.text = shader.text.with_cells(
                _filled(file, c, resolver) for c in shader.text.cells
            )
        for _, call in file.calls:
            if call.method in _REPLACES and call.receiver and len(call.items) >= 2:
                for shader in resolver.shaders(FileNode(file, call.receiver)):
                    _note_replacement(shader, file, call, resolver)
        for node in file.concatenations:
            for shader, prefix in _prefixes(file, node, resolver):
                prefixes[shader].add(prefix)
    for shader, found in prefixes.items():
        if len(found) == 1:  # otherwise it is read as a file is, whose host is not known
            shader.preamble = (found.pop() or "") + shader.preamble


def _filled(file: CodeFile, cell: Cell, resolver: Resolver) -> Cell:
    if not (cell.hole and cell.hole.expression):
        return cell
    return cell._replace(hole=Hole(known=resolver.constant(FileNode(file, cell.hole.expression))))


def _note_replacement(
    shader: Shader, file: CodeFile, call: syntax.HostCall, resolver: Resolver
) -> None:
    old, new = (item.value for item in call.items[:2])
    pattern, flags = None, re.NOFLAG
    if old.type == "regex":
        pattern, _, letters = syntax.text_of(old)[1:].rpartition("/")
        flags = re.RegexFlag(
            re.I * ("i" in letters) | re.M * ("m" in letters) | re.S * ("s" in letters)
        )
    elif text := resolver.constant(FileNode(file, old)):
        is_regular = file.family == "java" and call.method != "replace"
        pattern = text.text if is_regular else re.escape(text.text)
    try:
        compiled = re.compile(pattern, flags) if pattern else None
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
