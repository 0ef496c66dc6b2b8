"""C arrays of a fixed size that hold a shader, which a longer text would overflow."""

import re

from codemotion.embedded import syntax
from codemotion.embedded.code_file import CodeFile
from codemotion.embedded.resolving import FileNode, Resolver
from codemotion.embedded.shader import Shader

_COPIES = re.compile(r"_?(?:sn?printf|str[nl]?c(?:py|at)|memcpy)(?:_s)?")
_STRUCT = re.compile(r"\bstruct\b[^{};]*\{([^{}]*)\}")
_CHARACTERS = re.compile(r"(?:char|,)\s+\w+\s*\[([^\]]+)\]")
_LAST_SIZE = re.compile(r"[^*]*\[([^\]]+)\]")


def note_buffers(file: CodeFile, resolver: Resolver) -> None:
    for node, shader in file.at_node.items():
        declaration = syntax.enclosing(node, syntax.BODIES | {"init_declarator"})
        if declaration and declaration.type == "init_declarator":
            declarator = syntax.text_of(declaration.child_by_field_name("declarator"))
            is_text = "char" in syntax.text_of(declaration.parent).partition("=")[0].lower()
            if is_text and (size := _LAST_SIZE.fullmatch(declarator)):
                _limit(shader, _number(file, size[1]))
        if node.parent.type in ("initializer_list", "initializer_pair"):
            _note_member(shader, file)
    for _, call in file.calls:
        if _COPIES.fullmatch(call.method) and call.items:
            _note_copy(file, call, resolver)


def _note_member(shader: Shader, file: CodeFile) -> None:
    """It may fill any array in the file's structs that is long enough for it."""
    structs = " ".join(_STRUCT.findall(file.source.text))
    for size in (_number(file, each) for each in _CHARACTERS.findall(structs)):
        if not 0 < size < len(shader.text.value):
            _limit(shader, size)


def _note_copy(file: CodeFile, call: syntax.HostCall, resolver: Resolver) -> None:
    target, *sources = (item.value for item in call.items)
    name = re.escape(re.split(r"\.|->", syntax.text_of(target))[-1])
    pattern = rf"char\b[^;(){{}}=]*\b{name}\s*\[([^\]]+)\]|\b{name}\s*=[^;]*malloc\s*\((\w+)\)"
    sizes = [
        _number(file, declared or allocated)
        for declared, allocated in re.findall(pattern, file.source.text)
        if declared or not allocated.islower()  # a variable is taken to hold the text's length
    ]
    is_shared = "cat" in call.method  # with other text, whose length is not known
    for source in sources if sizes else ():
        for shader in resolver.shaders(FileNode(file, source)):
            _limit(shader, 0 if is_shared else min(sizes))
        is_shared |= resolver.constant(FileNode(file, source)) is not None


def _number(file: CodeFile, size: str) -> int:
    """0 for a size that is not known."""
    name = re.escape(size.strip())
    values = re.findall(rf"#\s*define\s+{name}[ \t]+(\d+)[ \t]*(?=[\r\n]|/[/*])", file.source.text)
    return min((int(each) for each in (size.strip(), *values) if each.isdecimal()), default=0)


def _limit(shader: Shader, capacity: int) -> None:
    shader.capacity = capacity if shader.capacity is None else min(capacity, shader.capacity)
