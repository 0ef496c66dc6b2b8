"""GLSL's part in motion between passes: `tracing` reads a pass, and `pass_shader` edits it."""

from codemotion.languages.glsl.passes.pass_shader import dialects, read
from codemotion.languages.glsl.passes.switch_guards import GlslMacros as macros

__all__ = ["dialects", "macros", "read"]
