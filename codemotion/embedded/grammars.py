"""The host languages, and the tree-sitter grammar of each."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from codemotion.ir.promises import OptionError

if TYPE_CHECKING:
    from tree_sitter import Parser

# A tree-sitter node. The grammar fixes which children it has, and a type cannot say so.
Node: TypeAlias = Any


class Grammar(NamedTuple):
    family: str  # languages of one family spell their strings alike
    package: str
    entry: str = "language"


JAVASCRIPT = Grammar("javascript", "javascript")
HTML = Grammar("html", "html")
_SUFFIXES = {
    JAVASCRIPT: ".js .mjs .cjs .jsx",
    Grammar("javascript", "typescript", "language_typescript"): ".ts .mts .cts",
    Grammar("javascript", "typescript", "language_tsx"): ".tsx",
    Grammar("c", "c"): ".c",
    Grammar("c", "cpp"): ".cc .cpp .cxx .h .hh .hpp .hxx .inl .mm",
    Grammar("c", "objc"): ".m",
    Grammar("java", "java"): ".java",
    Grammar("kotlin", "kotlin"): ".kt .kts",
    Grammar("swift", "swift"): ".swift",
    Grammar("python", "python"): ".py",
    HTML: ".html .htm .svelte .vue",
}
_GRAMMARS = {suffix: grammar for grammar, all_ in _SUFFIXES.items() for suffix in all_.split()}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def grammar_of(path: Path) -> Grammar | None:
    return _GRAMMARS.get(path.suffix.lower())


def parse(text: str, grammar: Grammar) -> Node:
    """The parser gets one byte for each character, so that its offsets are those of the text."""
    if grammar.family == "c":  # whose grammars end a string at such a continuation
        text = text.replace("\\\r\n", "\\\n ")
    data = _NOT_ASCII.sub("_", text.replace("\ufeff", " ")).encode("ascii")
    return _parser(grammar).parse(data).root_node


@cache
def _parser(grammar: Grammar) -> "Parser":
    try:
        from tree_sitter import Language, Parser

        module = import_module(f"tree_sitter_{grammar.package}")
    except ImportError:
        raise OptionError(
            "reading source code needs the 'embedded' extra: pip install 'codemotion[embedded]'. "
            "--no-embedded does without"
        ) from None
    return Parser(Language(getattr(module, grammar.entry)()))
