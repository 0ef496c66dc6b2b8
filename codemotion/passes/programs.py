"""A pass's shaders as the optimizer reads them."""

from functools import lru_cache

from codemotion.languages import language_of, read_all
from codemotion.languages.drawing.screen_quad import Role
from codemotion.optimize.api import only_program
from codemotion.optimize.grouping import error_on
from codemotion.optimize.options import make_preprocessing
from codemotion.optimize.result import Programs
from codemotion.passes.graph import RenderPass
from codemotion.source import Source, Stage


def programs_of(each: RenderPass, host: str | None = None) -> Programs:
    """A lone fragment shader gets a vertex shader that feeds each varying from an attribute."""
    return _programs(each.vertex, each.fragment, host)


def attribute_roles(each: RenderPass) -> dict[str, Role]:
    """What a graph of one's own gives each attribute, which it tells from their uses."""
    pair = programs_of(each)
    builds = language_of(pair.fragment).drawables([pair], lambda drawable: None)
    return dict(next(iter(builds))[0].interface.quad.roles)


@lru_cache(maxsize=64)
def _programs(vertex: Source | None, fragment: Source, host: str | None) -> Programs:
    macros = make_preprocessing(None, (), host)
    found = read_all(fragment, macros, None if vertex == fragment else Stage.FRAGMENT)
    second = only_program(found, Stage.FRAGMENT)
    if vertex and vertex != fragment:
        found = read_all(vertex, macros, Stage.VERTEX)
    is_lone = not vertex and not found[1:]
    first = language_of(second).stand_in(second).program if is_lone else None
    pair = Programs(first or only_program(found, Stage.VERTEX), second)
    for program in filter(None, pair):
        if program.language != "glsl":
            raise error_on(program, "the passes of a graph must be GLSL")
    return pair
