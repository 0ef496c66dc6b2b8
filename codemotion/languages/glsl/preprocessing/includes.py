"""Finds the files that `#include` names."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from codemotion.languages.glsl.preprocessing.if_groups import live_parts
from codemotion.languages.glsl.preprocessing.lexer import Directive, LexedFile, split_file
from codemotion.languages.glsl.program import Preprocessing
from codemotion.source import ShaderError, Source, Span
from codemotion.source.limits import MAX_FILE_LENGTH, MAX_INCLUDES
from codemotion.source.wording import quoted


class Includes:
    """Every file that a shader could include, in any branch. Each is read once."""

    def __init__(self, main: LexedFile, preprocessing: Preprocessing) -> None:
        self._folders = preprocessing.include_folders
        self._named_texts = dict(preprocessing.named_texts)
        self._by_path: dict[Path, LexedFile] = {}
        self.found: dict[Directive, LexedFile] = {}
        self.files = [main]
        for file in islice(self.files, MAX_INCLUDES):  # the list grows as the loop runs
            for part in live_parts(file):
                if isinstance(part, Directive) and part.name == "include":
                    with suppress(ShaderError):  # an error only if its branch is taken
                        self.file(part)

    def file(self, directive: Directive) -> LexedFile:
        if directive not in self.found:
            self.found[directive] = self._read(directive)
        return self.found[directive]

    def _read(self, directive: Directive) -> LexedFile:
        words, source = directive.arguments, directive.source
        if len(words) < 3 or words[0].text + words[-1].text not in ('""', "<>"):
            raise directive.error("expected a file's name in quotes after #include")
        name = source[Span(words[0].span.end, words[-1].span.start)]
        if name in self._named_texts:
            if (file := split_file(self._named_texts[name])) not in self.files:
                self.files.append(file)
            return file
        # Text that came from no file has a name such as <shader>, and no folder.
        own_folder = [] if source.name.startswith("<") else [Path(source.name).parent]
        for folder in (*own_folder, *map(Path, self._folders)):
            try:
                if (path := folder / name).is_file():
                    return self._by_path.get(path.resolve()) or self._load(path)
            except OSError as error:
                raise directive.error(f"cannot read {quoted(name)}: {error.strerror}") from None
        raise directive.error(f"cannot find {quoted(name)}; name its folder with -I")

    def _load(self, path: Path) -> LexedFile:
        with path.open("rb") as stream:
            file = split_file(Source.from_bytes(stream.read(4 * MAX_FILE_LENGTH + 1), str(path)))
        self._by_path[path.resolve()] = file
        self.files.append(file)
        return file
