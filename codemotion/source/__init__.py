"""Users' text: spans, diagnostics and edits."""

from codemotion.source.diagnostics import Diagnostic, ShaderError
from codemotion.source.edits import Edit, apply_edits, edited_offset, original_offset
from codemotion.source.text import Location, Source, Span, Stage

__all__ = [
    "Diagnostic",
    "Edit",
    "Location",
    "ShaderError",
    "Source",
    "Span",
    "Stage",
    "apply_edits",
    "edited_offset",
    "original_offset",
]
