"""A compatibility alias: `Interpreter` was released under this path."""

from codemotion.languages.glsl.interpreter import Interpreter

__all__ = ["Interpreter"]
