"""The macros under which the passes of a graph are read, each in only one way."""

from collections.abc import Set
from functools import lru_cache

from codemotion import languages
from codemotion.languages import Preprocessing
from codemotion.languages.language import FileMacros
from codemotion.optimize.options import make_preprocessing
from codemotion.passes.graph import PassGraph, RenderPass
from codemotion.source import ShaderError, Source, Stage

_PREDEFINED = ("GL_", "__", "_HAS_")  # by a driver, a compiler, or some releases of RetroArch
_KNOWN_MACROS = {"GL_ES", "GL_FRAGMENT_PRECISION_HIGH", "PARAMETER_UNIFORM"}
_KNOWN_MACROS |= {"__VERSION__", "__cplusplus"}


@lru_cache(maxsize=32)
def macros_in(source: Source, stage: Stage, preprocessing: Preprocessing) -> FileMacros:
    return languages.pass_reader().macros(source, stage, preprocessing)


def preprocessing_of(graph: PassGraph) -> Preprocessing:
    usual = make_preprocessing(None, (), graph.host)
    aliases = ((name, "") for name in graph.alias_macros)
    return usual._replace(always_defined=(*usual.always_defined, *aliases))


def unknown_macros(each: RenderPass, open_macros: Set[str]) -> list[str]:
    """Those that its host or its driver decides, so that one reading says nothing of the pass."""
    names = frozenset[str]().union(*map(_names_in, each.sources)) - _KNOWN_MACROS
    return sorted(name for name in names if name.startswith(_PREDEFINED) or name in open_macros)


@lru_cache(maxsize=1024)
def _names_in(source: Source) -> Set[str]:
    try:
        return macros_in(source, Stage.FRAGMENT, Preprocessing()).names
    except ShaderError:  # then it cannot be read at all
        return frozenset()


def refuse_stopped(each: RenderPass) -> None:
    """Raises an `#error` that every version reaches. A reader would guess macros to get past it."""
    for stage, source in ((Stage.VERTEX, each.vertex), (Stage.FRAGMENT, each.fragment)):
        may_stop = source and "#error" in source.text
        if source and may_stop and (error := macros_in(source, stage, Preprocessing()).stop):
            raise error
