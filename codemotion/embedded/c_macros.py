"""Shaders that C's preprocessor makes: a stringizing macro's argument, and the body of a `#define`.

The grammar knows neither, so each is masked with ordinary code of the same length, and the file is
parsed again. The mask only guides the parser: values are read from the file itself.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from codemotion.embedded.grammars import Grammar, Node, parse
from codemotion.embedded.literals import Spelling, decoded, read_literal
from codemotion.embedded.text import SOFT_BREAK, Cell, Quoting
from codemotion.source import Edit, Source, Span, apply_edits

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*(?:include|import)[ \t]*"([^"\0\r\n]+)"', re.MULTILINE)
_DEFINED = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_WORD = re.compile(r"\w+")
_CONTINUATION = re.compile(r"\\(?=[\r\n])")
_STRING = re.compile(r'("(?:\\.|[^"\\])*")', re.DOTALL)
_LINE_COMMENT = re.compile(r"//.*")
_OWN_LINE_DIRECTIVE = re.compile(r"[\r\n][ \t]*#")
_STRINGIZED = Spelling(Quoting(newline="\\n"), r"\\n", "\\")


class Stringized(NamedTuple):
    """One use of a macro such as `#define GLSL(text) "#version 100\\n" #text`."""

    argument: Span
    prefix: str  # what the macro puts in front, if its definition was found
    refusal: str = ""

    def cells(self, host: Source) -> list[Cell]:
        """C drops the comments and the line ends, so any line end may be read as a real one."""
        cells = decoded(host, self.argument, _STRINGIZED)
        is_soft = {"\r", "\n"}.__contains__
        return [c._replace(char=SOFT_BREAK) if is_soft(host.text[c.start]) else c for c in cells]


def unmacro(root: Node, host: Source, grammar: Grammar) -> tuple[Node, dict[int, Stringized]]:
    """The masked file's tree, and the stringized texts by the start of the literal for each."""
    masks, found = list(_definitions(root, host)), {}
    defined = set(_DEFINED.findall(host.text))
    for name, commas, close in _calls_that_hold_main(root):
        parameters, body = _macro(name.text.decode(), root, host, grammar)
        starts = [comma.end_byte for comma in commas]
        others = min(len(parameters) - 1, len(starts) - 1) if parameters else 0
        values = [host.text[a : b - 1].strip() for a, b in pairwise(starts)]
        argument = Span(starts[others], close.start_byte)
        refusal = ""
        if _OWN_LINE_DIRECTIVE.search(host[argument]):
            refusal = "a directive in a macro's argument is for the C compiler to decide"
        elif macro := next((w for w in _WORD.findall(host[argument]) if w in defined), None):
            refusal = f"the C preprocessor may replace '{macro}' in it"
        elif starts[others + 1 :] and parameters[-1:] != ["..."]:
            refusal = "a comma splits the macro's argument" if parameters else ""
        prefix = _prefix(body, dict(zip(parameters[:others], values, strict=False)), grammar)
        found[name.start_byte] = Stringized(argument, prefix, refusal)
        span = Span(name.start_byte, close.end_byte)
        masks.append(Edit(span, '"' + " " * (span.end - span.start - 2) + '"'))
    return (parse(apply_edits(host.text, masks), grammar) if masks else root), found


def _nodes(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children)


def _definitions(root: Node, host: Source) -> Iterator[Edit]:
    """`#define NAME "text"` becomes `char *  NAME="text";`."""
    for node in _nodes(root) if "define" in host.text else ():
        value = node.type == "preproc_def" and node.child_by_field_name("value")
        if value and b'"' in value.text and host.text[node.end_byte - 1] == "\n":
            name = node.child_by_field_name("name")
            head = "char *".ljust(name.start_byte - node.start_byte) + name.text.decode()
            parts = _STRING.split(host.text[name.end_byte + 1 : node.end_byte - 1])
            parts[::2] = [_CONTINUATION.sub(" ", between) for between in parts[::2]]
            parts[-1] = _LINE_COMMENT.sub(lambda comment: " " * len(comment[0]), parts[-1])
            body = "".join(parts)
            if not any("//" in between for between in parts[::2]):
                yield Edit(Span(node.start_byte, node.end_byte), f"{head}={body};")


def _calls_that_hold_main(root: Node) -> Iterator[tuple[Node, list[Node], Node]]:
    """The name, the opening bracket with the commas that follow it, and the closing bracket."""
    tokens = [n for n in _nodes(root) if not (n.child_count or n.is_missing or n.type == "comment")]
    texts = [token.text for token in tokens]
    unclosed: list[tuple[int, list[Node]]] = []
    holders = set()
    for at, text in enumerate(texts):
        if text == b"(":
            unclosed.append((at, [tokens[at]]))
        elif text == b"," and unclosed:
            unclosed[-1][1].append(tokens[at])
        elif text == b"main" and unclosed and texts[at - 1] in (b"void", b"nvoid"):
            holders.add(unclosed[-1][0])
        elif text == b")" and unclosed:
            opening, commas = unclosed.pop()
            if opening in holders and opening and re.fullmatch(rb"\w+", texts[opening - 1]):
                yield tokens[opening - 1], commas, tokens[at]


def _macro(name: str, root: Node, host: Source, grammar: Grammar) -> tuple[list[str], str]:
    """Its parameters and body, if the file or a header that it names has just one definition."""
    trees = [root]
    for header in _INCLUDE.findall(host.text):
        with suppress(OSError):
            text = Source.from_bytes((Path(host.name).parent / header).read_bytes(), header).text
            trees += [parse(text, grammar)] if name in text else []
    found = {
        (node.child_by_field_name("parameters").text.decode(), body.text.decode())
        for tree in trees
        for node in _nodes(tree)
        if node.type == "preproc_function_def"
        and node.child_by_field_name("name").text.decode() == name
        and (body := node.child_by_field_name("value"))
    }
    parameters, body = found.pop() if len(found) == 1 else ("", "")
    return re.findall(r"\.\.\.|\w+", parameters), body


def _prefix(body: str, values: dict[str, str], grammar: Grammar) -> str:
    """The literals that the body starts with, among them the other arguments, stringized."""
    for name, value in values.items():
        body = re.sub(rf"#\s*{name}\b", '"' + value.replace("\\", "") + '"', body)
    source = Source(f"char *prefix = {_CONTINUATION.sub(' ', body)};")
    literals = (n for n in _nodes(parse(source.text, grammar)) if n.type == "string_literal")
    return "".join(cell.char for node in literals for cell in read_literal(node, source, "c").cells)
