"""The released import path of `Interpreter`."""

from codemotion.languages.glsl.interpreter import Interpreter

__all__ = ["Interpreter"]
