"""Writes rewritten shaders back into their file, and checks the result by reading it afresh."""

from collections.abc import Mapping
from pathlib import Path

from codemotion.embedded import CannotStoreError
from codemotion.embedded.code_file import CodeFile
from codemotion.embedded.editing import host_edits
from codemotion.embedded.excerpt import Excerpt
from codemotion.embedded.grammars import grammar_of
from codemotion.embedded.shader import Embedding, Shader, whole_file
from codemotion.embedded.stage_markers import sections_of
from codemotion.embedded.text import HostText, meaning
from codemotion.source import Source, apply_edits
from codemotion.source.recursion import deep_recursion

_LONGEST_NUMBER = 24  # that `printf` is taken to put in a hole


@deep_recursion()
def edited_file(rewrites: Mapping[Excerpt, str]) -> str:
    """The excerpts are of one file. Raises `CannotStoreError`."""
    values = {excerpt: excerpt.value_of(text) for excerpt, text in rewrites.items()}
    first = next(iter(values)).shader
    edits = [edit for each, value in values.items() for edit in host_edits(each.text, value)]
    edited = Source(apply_edits(first.host.text, edits), first.host.name)
    (old, old_faults), (new, new_faults) = (_read(s, first.embedding) for s in (first.host, edited))
    intended = {excerpt.shader.number: (excerpt, value) for excerpt, value in values.items()}
    is_right = len(old) == len(new) and new_faults <= old_faults
    for was, now in zip(old, new, strict=False):
        if was.number in intended:
            excerpt, value = intended[was.number]
            text = excerpt.shader.with_holes(now.text)
            is_right &= meaning(text.value) == meaning(value) and not now.refusal
            is_right &= _holes(text) == _holes(excerpt.text)
            _check_capacity(excerpt, text)
        else:
            is_right &= now.text.value == was.text.value
    if not is_right:
        raise CannotStoreError("the edited file would not give the rewritten shader")
    return edited.text


def _check_capacity(excerpt: Excerpt, new: HostText) -> None:
    def most_bytes(text: HostText) -> int:
        value = excerpt.shader.preamble + text.value
        return len(value.encode(errors="replace")) + value.count("\n")  # as if each were CRLF

    capacity, holes = excerpt.shader.capacity, _holes(new)
    if capacity is not None and most_bytes(new) > most_bytes(excerpt.text):
        is_bounded = not any(hole.endswith("s") for hole in holes)
        if not is_bounded or most_bytes(new) + _LONGEST_NUMBER * len(holes) >= capacity:
            where = excerpt.text.host.locate(excerpt.text.span.start)
            raise CannotStoreError(f"the shader at {where} may outgrow the array that holds it")


def _read(source: Source, embedding: Embedding) -> tuple[list[Shader], int]:
    """The shaders, and the number of syntax errors around them."""
    grammar = grammar_of(Path(source.name))
    if embedding is Embedding.LITERAL and grammar:
        file = CodeFile(source, grammar)
        faults, pending = 0, [file.root]
        while pending:
            node = pending.pop()
            faults += node.is_error or node.is_missing
            pending += (child for child in node.children if child.has_error)
        return file.shaders, faults
    return (sections_of(source) if embedding is Embedding.SECTION else [whole_file(source)]), 0


def _holes(text: HostText) -> list[str]:
    return [text.host.text[cell.start : cell.end] for cell in text.cells if cell.hole]
