"""Real ARB and NV programs, from a list and a checkout that live outside the project."""

import ast
import re
from typing import NamedTuple

from bench.corpus.listing import listed

_HEADERS = {
    "arb": {"vertex": r"!!ARBvp1\.0", "fragment": r"!!ARBfp1\.0"},
    "nv": {"vertex": r"!!(?:ARBvp|VP)\d\.\d", "fragment": r"!!FP1\.0"},
}
_PROGRAM = re.compile(r"!!\w+\.\d(?:#[^\n]*|[^#])*?\bEND\b")
_C_STRING = r'"(?:[^"\\\n]|\\.)*"'
_C_TOKEN = re.compile(rf"({_C_STRING})|\s+|\\\n|//[^\n]*|/\*.*?\*/|('(?:\\.|[^'])+'|.)", re.DOTALL)
_C_CONDITIONAL = re.compile(
    r"^\s*#\s*if\s+(\w+)\s*$(.*?)(?:^\s*#\s*else\b(.*?))?^\s*#\s*endif", re.DOTALL | re.MULTILINE
)


class RealPair(NamedTuple):
    name: str
    vertex: str | None
    fragment: str


def real_programs(dialect, problems):
    """Yields the name and the text of every program, whether or not it has a partner."""
    for row in listed(dialect):
        for stage in ("vertex", "fragment") if row["stage"] == "both" else (row["stage"],):
            texts = _programs(row["folder"] / row["path"], dialect, stage, problems)
            yield from ((f"{row['path']}#{stage}{n}", text) for n, text in enumerate(texts))


def real_pairs(problems=None, dialect="arb"):
    """Yields every pair, and every fragment program with no partner. Skips the test without data.

    Each text runs from its header to its END. `problems`, if given, gains a line for each program
    that cannot be taken out of its file.
    """
    problems = [] if problems is None else problems
    for row in listed(dialect):
        if row["stage"] == "vertex":
            continue
        name, folder = f"{row['repo']}/{row['path']}", row["folder"]
        fragments = _programs(folder / row["path"], dialect, "fragment", problems)
        vertices = [None]
        if row["pair"] not in ("fixed-function", "unknown"):
            partner = row["path"] if row["pair"] == "same-file" else row["pair"]
            vertices = _programs(folder / partner, dialect, "vertex", problems)
        for index, fragment in enumerate(fragments if vertices else []):
            suffix = f"#{index}" if len(fragments) > 1 else ""
            yield RealPair(name + suffix, vertices[min(index, len(vertices) - 1)], fragment)


def _programs(path, dialect, stage, problems):
    text = path.read_bytes().decode("utf-8", "surrogateescape")
    pieces = _c_strings(text) if path.suffix in (".c", ".cpp") else [text]
    found = []
    for piece in pieces:
        # A header inside a comment, outside any program, starts nothing.
        for header in re.finditer(rf"^[^#\n]*?({_HEADERS[dialect][stage]})", piece, re.MULTILINE):
            if program := _PROGRAM.match(piece, header.start(1)):
                found.append(program[0])
            else:
                problems.append(f"{path}: a {stage} program has no END in the same text")
    if not found:
        problems.append(f"{path}: no whole {stage} program")
    return found


def _c_strings(text):
    """Each run of adjacent string literals, joined, with `#if NAME` settled by the file itself."""
    source = text.replace("\r\n", "\n")

    def branch(match):
        is_set = re.search(rf"#\s*define\s+{match[1]}\s+[1-9]", source) or match[1] == "1"
        return match[2] if is_set else match[3] or ""

    runs = [""]
    for literal, other in _C_TOKEN.findall(_C_CONDITIONAL.sub(branch, source)):
        if literal:
            runs[-1] += ast.literal_eval(literal)
        elif other and runs[-1]:
            runs.append("")
    return runs
