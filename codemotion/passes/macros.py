"""The macros under which the passes of a graph are read, each in only one way."""

import re
from collections.abc import Set

from codemotion.languages import Preprocessing
from codemotion.optimize.options import make_preprocessing
from codemotion.passes.graph import PassGraph, RenderPass, without_comments, words_in

_USES_MACROS = re.compile(r"#[ \t]*(?:if|elif|define)(?:\\\r?\n|[^\r\n])*")
_PREDEFINED = ("GL_", "__", "_HAS_")  # by a driver, a compiler, or some releases of RetroArch
_KNOWN_MACROS = {"GL_ES", "GL_FRAGMENT_PRECISION_HIGH", "PARAMETER_UNIFORM"}
_KNOWN_MACROS |= {"__VERSION__", "__cplusplus"}


def preprocessing_of(graph: PassGraph) -> Preprocessing:
    usual = make_preprocessing(None, (), graph.host)
    aliases = ((name, "") for name in graph.alias_macros)
    return usual._replace(always_defined=(*usual.always_defined, *aliases))


def unknown_macros(each: RenderPass, open_macros: Set[str]) -> list[str]:
    """Those that its host or its driver decides, so that one reading says nothing of the pass."""
    codes = [without_comments(source.text) for source in each.sources]
    in_directives = words_in("\n".join(line for c in codes for line in _USES_MACROS.findall(c)))
    predefined = {word for word in in_directives if word.startswith(_PREDEFINED)}
    of_host = words_in("\n".join(codes)) & open_macros
    return sorted((predefined | of_host) - _KNOWN_MACROS)
