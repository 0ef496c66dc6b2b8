"""The files of a tree, parsed as they turn out to matter, and the shaders that names can reach."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from codemotion.embedded import DEPENDENCY_FOLDERS
from codemotion.embedded.code_file import MAY_HOLD_SHADER, CodeFile
from codemotion.embedded.grammars import JAVASCRIPT, grammar_of
from codemotion.embedded.shader import Shader, whole_file
from codemotion.source import Source
from codemotion.source.limits import MAX_FILE_LENGTH

_BUNDLED = re.compile(r"^//[#@] sourceMappingURL=|\b__webpack_require__\b|\b__toESM\b", re.M)
_LONG_LINE = re.compile(r"^.{1000,}", re.MULTILINE)
_SCRIPT_WORD = re.compile(r"\bfunction\b|=>|\bthis\.|\bvar ")
_LINKING = re.compile(r"ttachShader|(?:ertex|ragment)_?[Ss]hader|(?:ERTEX|RAGMENT)_SHADER")
_SHADER_FILE = re.compile(r"(?i)vert|frag|glsl|shader|\.[vfp](?:p|sh?)\b")
_WORD = re.compile(r"[\w$]+")
_FILE_NAME = re.compile(r"""["'`/]([\w.-]+)(?=["'`?])""")
_MODULE = re.compile(r"""(?:from |(?:require|import)\()["']([^"'\n]+)""")
_MODULE_ENDINGS = ("", ".ts", ".tsx", ".js", ".mjs", ".jsx", "/index.ts", "/index.js")


def is_generated(source: Source) -> bool:
    """Whether it is a bundle or minified, so that the next build would undo an edit."""
    path = Path(source.name)
    grammar = grammar_of(path)
    if not grammar or grammar.family not in (JAVASCRIPT.family, "html"):
        return False
    if ".min." in path.name or _BUNDLED.search(source.text):
        return True
    return any(_SCRIPT_WORD.findall(line)[4:] for line in _LONG_LINE.findall(source.text))


class CodeTree:
    def __init__(self, walked: Iterable[Path], named: Iterable[Path]) -> None:
        """Generated code is passed over, unless it is among the `named` files."""
        self.files: list[CodeFile] = []
        self._parsed: dict[str, CodeFile | None] = {}
        self._shader_files: dict[str, Shader | None] = {}
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._unparsed: list[Source] = []
        for path, is_named in (dict.fromkeys(walked, False) | dict.fromkeys(named, True)).items():
            if not grammar_of(path):
                self._by_name[path.name].append(path)
            elif (source := _read(path)) and (is_named or not is_generated(source)):
                self._unparsed.append(source)
        self._add_mentioning(MAY_HOLD_SHADER)

    def add_users(self) -> None:
        """Parses the files that may bind a shader: those that name one, or speak of linking."""
        names = {s.name for file in self.files for s in file.shaders if not s.is_local}
        names |= {name for name in self._by_name if _SHADER_FILE.search(name)}
        modules = {file.path.stem for file in self.files if file.shaders and file.exports}
        self._add_mentioning(_LINKING, names, modules)
        # A module may pass a shader on under another name.
        self._add_mentioning(None, {n for file in self.files for n in file.passed_on()})

    def _add_mentioning(
        self,
        pattern: re.Pattern[str] | None,
        names: Set[str] = frozenset(),
        modules: Set[str] = frozenset(),
    ) -> None:
        def mentions(text: str) -> bool:
            if pattern and pattern.search(text):
                return True
            if names and not names.isdisjoint({*_WORD.findall(text), *_FILE_NAME.findall(text)}):
                return True
            return bool(modules) and any(
                Path(m).stem in modules or Path(m).name in modules for m in _MODULE.findall(text)
            )

        found = {source for source in self._unparsed if mentions(source.text)}
        ordered = (self.code_file(Path(s.name), s) for s in self._unparsed if s in found)
        self.files += [each for each in ordered if each and each not in self.files]
        self._unparsed = [source for source in self._unparsed if source not in found]

    def code_file(self, path: Path, source: Source | None = None) -> CodeFile | None:
        """Any file, such as one that is imported from outside the tree."""
        if (key := os.path.realpath(path)) not in self._parsed:
            if not source and (source := _read(path)) and is_generated(source):
                source = None
            grammar = grammar_of(path)
            self._parsed[key] = CodeFile(source, grammar) if source and grammar else None
        return self._parsed[key]

    def parsed(self, path: Path) -> CodeFile | None:
        file = self._parsed.get(os.path.realpath(path))
        return file if file in self.files else None

    def shader_file(self, path: Path) -> Shader | None:
        """A text with no stages may still be a part of a shader."""
        if (key := os.path.realpath(path)) not in self._shader_files:
            source = _read(path)
            self._shader_files[key] = whole_file(source) if source else None
        return self._shader_files[key]

    def seen_as(self, path: Path) -> Shader | None:
        """The shader of a file that the code refers to."""
        return self._shader_files.get(os.path.realpath(path))

    def files_called(self, name: str) -> Iterator[Path]:
        """The files of the tree whose paths end so."""
        parts = tuple(part for part in name.replace("\\", "/").split("/") if part.strip("."))
        for path in self._by_name.get(parts[-1], ()) if parts else ():
            if Path(os.path.abspath(path)).parts[-len(parts) :] == parts:
                yield path

    def module_path(self, importer: CodeFile, module: str) -> Path | None:
        """None for a package. A bundler's alias, such as `@/shaders/a.frag`, goes by its end."""
        module = module.partition("?")[0].rpartition("!")[2]
        if not DEPENDENCY_FOLDERS.isdisjoint(module.split("/")):
            return None
        if not module.startswith("."):
            found = list(self.files_called(module.partition("/")[2]))
            return found[0] if len(found) == 1 else None
        stems = (module, module.removesuffix(".js"))
        paths = (importer.path.parent / (s + ending) for s in stems for ending in _MODULE_ENDINGS)
        return next((Path(os.path.normpath(p)) for p in paths if os.path.isfile(p)), None)


def _read(path: Path) -> Source | None:
    """The caller that reads the tree's shaders reports a file that cannot be opened."""
    try:
        if not os.path.isfile(path) or path.stat().st_size > MAX_FILE_LENGTH:
            return None
        data = path.read_bytes()
    except OSError:
        return None
    return None if b"\0" in data else Source.from_bytes(data, str(path))
