"""Shaders inside other files: in string literals, in pages, and between stage markers.

`survey` reads a tree's code with tree-sitter, to find the shaders and how they are bound.
`excerpt` turns one into a source whose offsets map into its file, which the languages read like any
other. `storing` edits the file to match a rewrite.
"""

from codemotion.embedded.bindings import CallSite, nearest
from codemotion.embedded.code_tree import DEPENDENCY_FOLDERS, whole_file
from codemotion.embedded.editing import CannotStoreError
from codemotion.embedded.excerpt import Excerpt
from codemotion.embedded.grammars import grammar_of
from codemotion.embedded.shader import Embedding, Shader
from codemotion.embedded.stage_markers import has_stage_markers, sections_of
from codemotion.embedded.storing import edited_file
from codemotion.embedded.survey import Survey

__all__ = [
    "DEPENDENCY_FOLDERS",
    "CallSite",
    "CannotStoreError",
    "Embedding",
    "Excerpt",
    "Shader",
    "Survey",
    "edited_file",
    "grammar_of",
    "has_stage_markers",
    "nearest",
    "sections_of",
    "whole_file",
]
