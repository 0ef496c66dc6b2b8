"""Finds the presets that may use a shader. They can lie anywhere in its tree, and reach it by `..`.

The tree is the shader's repository. Outside one, it is as far up as presets go on being found, and
at least as far as the nearest codemotion.toml and a current folder that holds the shader.
"""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from codemotion.project.config import FILE_NAME
from codemotion.project.presets import is_preset
from codemotion.source.limits import MAX_FILE_LENGTH

_LONGEST_GAP = 3  # folders with no preset nearby, as in crt/shaders/NAME/src


def presets_near(shaders: Collection[Path]) -> Iterator[Path]:
    """Those in the shaders' trees that name one of them, or that take in another preset."""
    folders = {Path(os.path.abspath(each)).parent for each in shaders}
    trees = set(map(_tree_of, folders))
    words = {b"#reference", b"#include", *(os.fsencode(each.name) for each in shaders)}
    for tree in sorted(each for each in trees if trees.isdisjoint(each.parents)):
        for parent, children, files in os.walk(tree):
            children[:] = sorted(name for name in children if name[0] != ".")
            for path in filter(is_preset, (Path(parent, name) for name in sorted(files))):
                with suppress(OSError):
                    is_readable = path.is_file() and path.stat().st_size <= MAX_FILE_LENGTH
                    if is_readable and any(map(path.read_bytes().__contains__, words)):
                        yield path


def _tree_of(folder: Path) -> Path:
    above = [folder, *takewhile(_may_be_tree, folder.parents)]
    tree, gap, here = folder, 0, Path.cwd()
    for each in above:
        if os.path.exists(each / ".git"):
            return each
        is_marked = each == here or os.path.isfile(each / FILE_NAME)
        if is_marked or (gap <= _LONGEST_GAP and _has_presets(each, besides=tree)):
            tree, gap = each, 0
        else:
            gap += 1
    return tree


def _may_be_tree(folder: Path) -> bool:
    """The root, a home and a folder that all users share hold much that is unrelated."""
    is_shared = folder.is_dir() and folder.stat().st_mode & stat.S_ISVTX
    return not is_shared and folder not in (folder.parent, Path(os.path.expanduser("~")))


def _has_presets(folder: Path, besides: Path) -> bool:
    """In itself, or in a folder directly below."""
    children = [each for each in _listed(folder) if each != besides]
    return any(is_preset(each) or any(map(is_preset, _listed(each))) for each in children)


def _listed(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []
