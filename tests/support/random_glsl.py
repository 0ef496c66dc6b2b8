"""Random GLSL pairs that ask nothing of their host."""

from bench.random_glsl import random_pair

__all__ = ["random_pair"]
