"""Reads a tree's code: which shaders it holds, what it does to them, and how it binds them."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from codemotion.embedded.bindings import Binder, by_name
from codemotion.embedded.buffers import note_buffers
from codemotion.embedded.code_file import CodeFile
from codemotion.embedded.code_tree import CodeTree
from codemotion.embedded.resolving import FileNode, Resolver
from codemotion.embedded.run_time_edits import note_run_time_edits
from codemotion.embedded.shader import Shader, whole_file
from codemotion.embedded.uses import Uses
from codemotion.hosts import CodeConventions
from codemotion.languages import looks_like_shader
from codemotion.source import Source
from codemotion.source.recursion import deep_recursion

_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]*<(\w+)>", re.MULTILINE)


class Survey:
    @deep_recursion()
    def __init__(
        self,
        walked: Iterable[Path],
        named: Iterable[Path],
        conventions: Callable[[Path], CodeConventions],
    ) -> None:
        self._tree = tree = CodeTree(walked, named)
        self._conventions = cache(conventions)
        self._outside = cache(self._find_outside)
        self._own_shaders = cache(lambda name, text: whole_file(Source(text, f"<{name}>")))
        tree.add_users()
        self._hosts = list({repr(c): c for c in map(self._of, tree.files)}.values())
        self._direct = direct = Resolver(tree, self._outside)
        binds = cache(self._binder(direct).is_decisive)
        everywhere = Resolver(tree, self._outside, lambda _: True)
        note_run_time_edits(tree.files, everywhere)
        for file in tree.files:
            if file.family == "c":
                note_buffers(file, everywhere)
        # A call that binds two shaders decides the pair, so its callee is not asked again.
        resolver = Resolver(tree, self._outside, lambda place: not binds(place))
        binder = self._binder(resolver)
        binder.learn_signatures(tree.files)
        self.bindings = list(dict.fromkeys(b for f in tree.files for b in binder.in_file(f)))
        self.unexplained = Uses(tree.files, resolver, binder.bound).unexplained()
        self.alike = [pair for file in tree.files for pair in by_name(file)]

    def _of(self, file: CodeFile) -> CodeConventions:
        return self._conventions(file.path)

    def _binder(self, resolver: Resolver) -> Binder:
        return Binder(resolver, self._of, lambda file, name: self.default(self._of(file), name))

    def _find_outside(self, name: str) -> list[Shader]:
        for host in (host for host in self._hosts if name in host.aliases):
            return self.default(host, host.aliases[name])
        found = [shader for host in self._hosts for shader in self._files_for(host, name)]
        if found or any(
            shader.name == name for file in self._tree.files for shader in file.shaders
        ):
            return found
        return [shader for host in self._hosts for shader in self._hosts_own(host, name)]

    def _files_for(self, host: CodeConventions, name: str) -> list[Shader]:
        paths = (path for each in host.files_for(name) for path in self._tree.files_called(each))
        found = [each for each in map(self._tree.shader_file, paths) if each and each.stages]
        for shader in found:
            shader.name = name
        return found

    def _hosts_own(self, host: CodeConventions, name: str) -> list[Shader]:
        text = host.vertex_shaders.get(name)
        return [self._own_shaders(name, text)] if text else []

    def default(self, host: CodeConventions, name: str) -> list[Shader]:
        """The tree's shaders of that name, or else the profile's."""
        found = [s for file in self._tree.files for s in file.shaders if s.name == name]
        return [*found, *self._files_for(host, name)] or self._hosts_own(host, name)

    def shaders_in(self, path: Path) -> list[Shader]:
        file = self._tree.parsed(path)
        return file.shaders if file else []

    def is_shader(self, path: Path) -> bool:
        """Whether a file with the suffix of code is a shader itself, as a header may be."""
        file = self._tree.parsed(path)
        return bool(file and not file.shaders and looks_like_shader(file.source))

    def seen_as(self, path: Path) -> Shader | None:
        return self._tree.seen_as(path)

    def modules_included(self, text: str, near: Path, pattern: str) -> dict[str, Source]:
        """What `#include <name>` stands for, where each name is a module in node_modules."""
        found: dict[str, Source] = {}
        pending = _INCLUDE.findall(text) if pattern else []
        for name in pending:
            paths = (
                p / "node_modules" / pattern.replace("{}", name) for p in near.resolve().parents
            )
            module = next(filter(None, map(self._tree.code_file, paths)), None)
            export = module and name not in found and module.exports.get("default")
            if module and export and (source := self._direct.constant(FileNode(module, export))):
                found[name] = source
                pending += _INCLUDE.findall(source.text)
        return found
