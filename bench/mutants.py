"""Small changes to the text of a rewrite. Many do not compile or change nothing that is drawn."""

import re
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

KINDS = ("constant", "operator", "lane", "qualifier", "rare branch")
Texts = tuple[str | None, str]

# Loops are left alone, since a driver does not return from one that has no end.
_LEFT_ALONE = {
    "glsl": r"//[^\n]*|/\*.*?\*/|#\s*(?:if|elif|version|pragma|extension)[^\n]*|\bfor\s*\([^\n]*",
    "d3d9": r"(?://|;)[^\n]*|/\*.*?\*/|\b(?:dcl|defi|[vp]s[._]\d)[^\n]*",
    "arb": r"#[^\n]*|!![^\n]*",
    "nv": r"#[^\n]*|!![^\n]*",
}
_NUMBER = r"(?<![\w.\[])(?:\d+\.\d*|\.\d+|\d+)(?:[eE][-+]?\d+)?(?![\w.\]])"
_LANES = ("xyzw", "rgba", "stpq")
_GLSL_OPERATORS = {"+": "-", "-": "+", "*": "+", "/": "*", "+=": "-=", "-=": "+=", "*=": "+="}
_GLSL_OPERATORS |= {"<": ">", ">": "<", "<=": "<", ">=": ">", "==": "!=", "&&": "||", "||": "&&"}
_GLSL_OPERATORS |= {"min": "max", "max": "min", "sin": "cos", "cos": "sin", "floor": "ceil"}
_OPCODES = {"ADD": "MUL", "SUB": "ADD", "MUL": "ADD", "MIN": "MAX", "MAX": "MIN", "MAD": "LRP"}
_OPCODES |= {"DP3": "DP4", "DP4": "DP3", "SLT": "SGE", "SGE": "SLT", "RCP": "RSQ", "RSQ": "RCP"}
_OPCODES |= {"LRP": "MAD", "TEX": "TXP", "TXP": "TEX", "TEXLD": "TEXLDP", "MOV": "FRC"}
_OPCODE = rf"(?i)\b({'|'.join(_OPCODES)})([RHX]?)(_SAT|_PP)?(?=[ \t])"
_UNIFORM = r"\buniform\s+(?:(\w+)\s+)?(float|int|vec[234])\s+(\w+)\s*[;,]"
_VARYING = r"(?m)^[ \t]*((?:flat )?)(?:varying|in|out|\w+_VARYING)\s[\w ]*?(\w+)\s*;"
_RARE_TESTS = {
    "int": ("== 12", "== 100", "== 16777217", "> 100000"),
    "float": ("== 256.0", "== 12.0", "== 0.0", "== 0.375", ">= 3000.0", "< -50.0"),
}


class Mutant(NamedTuple):
    texts: Texts
    change: str


class _Edit(NamedTuple):
    start: int
    end: int
    new: str
    partner: tuple[str, str] | None = None  # a replacement in every other place, for a pattern


def mutate(language: str, original: Texts, rewrite: Texts, kind: str, random: Random):
    """One mutant, or None. Half are in a line that the optimizer wrote, if any can be."""
    old_lines = {line.strip() for text in original if text for line in text.splitlines()}
    sites = []
    for text in dict.fromkeys(filter(None, rewrite)):
        code = re.sub(_LEFT_ALONE[language], _blank, text, flags=re.DOTALL)
        sites += ((text, edit) for edit in _edits(code, language == "glsl", kind, random))
    new_sites = [site for site in sites if _line(site[0], site[1].start) not in old_lines]
    if not sites:
        return None
    text, edit = random.choice(new_sites if new_sites and random.random() < 0.5 else sites)
    changed = text[: edit.start] + edit.new + text[edit.end :]
    texts = [changed if each == text else each for each in rewrite]
    if edit.partner:
        texts = [each and re.sub(*edit.partner, each) for each in texts]
    number = text.count("\n", 0, edit.start) + 1
    change = f"line {number}: {_line(text, edit.start)}  ->  {_line(changed, edit.start)}"
    return Mutant(tuple(texts), change)


def _edits(code: str, is_glsl: bool, kind: str, random: Random) -> Iterator[_Edit]:
    if kind == "constant":
        for found in re.finditer(_NUMBER, code):
            yield _Edit(*found.span(), _other_number(found[0], is_glsl, random))
    elif kind == "lane":
        yield from _lanes(code, random)
    elif not is_glsl:
        yield from _instructions(code, kind)
    elif kind == "operator":
        for found in re.finditer(r"[-+*/<>=!&|]+|\b[a-z]+(?=\s*\()", code):
            if found[0] in _GLSL_OPERATORS:
                yield _Edit(*found.span(), _GLSL_OPERATORS[found[0]])
    elif kind == "qualifier":
        yield from _qualifiers(code, random)
    else:
        yield from _rare_branches(code, random)


def _other_number(text: str, is_glsl: bool, random: Random) -> str:
    if is_glsl and text.isdigit():
        return str(int(text) + 1)
    value = float(text)
    others = {value + 0.001, value + 0.01, value + 0.25, value * 1.02, value * 0.5} - {value}
    return f"{random.choice(sorted(others)):.7f}"


def _lanes(code: str, random: Random) -> Iterator[_Edit]:
    for letters in _LANES:
        for found in re.finditer(rf"(?<=[\w)\]]\.)[{letters}]{{1,4}}\b", code):
            at = random.randrange(*found.span())
            # The first two lanes are there in every vector.
            others = set(letters[:2] + found[0]) - {code[at]}
            yield _Edit(at, at + 1, random.choice(sorted(others)))


def _instructions(code: str, kind: str) -> Iterator[_Edit]:
    for found in re.finditer(_OPCODE, code):
        name, precision, modifier = found.groups("")
        spell = str.upper if name.isupper() else str.lower
        if kind == "operator":
            yield _Edit(*found.span(1), spell(_OPCODES[name.upper()]))
        elif kind == "qualifier":
            yield _Edit(*found.span(), name + precision + spell("_sat" * (not modifier)))


def _qualifiers(code: str, random: Random) -> Iterator[_Edit]:
    for found in re.finditer(_UNIFORM, code):
        precision = random.choice([each for each in ("lowp", "highp") if each != found[1]])
        yield _Edit(found.start(), found.start(2), f"uniform {precision} ")
    for found in re.finditer(_VARYING, code):
        new = "" if found[1] else random.choice(("flat ", "noperspective ", "invariant "))
        # In both stages it changes the picture, and in one it may stop the link.
        others = rf"(?m)^([ \t]*)(?=(?:varying|in|out|\w+_VARYING)\s[\w ]*?\b{found[2]}\s*;)"
        yield _Edit(*found.span(1), new, (others, rf"\1{new}") if random.random() < 0.6 else None)


def _rare_branches(code: str, random: Random) -> Iterator[_Edit]:
    """A constant that has another value only when a uniform has one that is seldom given."""
    uniforms = list(re.finditer(_UNIFORM, code))
    for found in re.finditer(_NUMBER, code):
        declared = [uniform for uniform in uniforms if uniform.end() < found.start()]
        if declared and not found[0].isdigit():
            _, kind, name = random.choice(declared[-4:]).groups()
            test = random.choice(_RARE_TESTS.get(kind, _RARE_TESTS["float"]))
            guard = f"{name}{'.x' * kind.startswith('vec')} {test}"
            yield _Edit(*found.span(), f"({guard} ? {float(found[0]) + 0.25:.7f} : {found[0]})")


def _blank(found: re.Match) -> str:
    return re.sub(r"[^\n]", " ", found[0])


def _line(text: str, offset: int) -> str:
    return text[text.rfind("\n", 0, offset) + 1 :].split("\n", 1)[0].strip()
