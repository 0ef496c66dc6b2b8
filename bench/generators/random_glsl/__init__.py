"""Random valid GLSL, made to stress code motion, with host settings to compile it under."""

from bench.generators.random_glsl.projects import Project, random_pair, random_project

__all__ = ["Project", "random_pair", "random_project"]
