"""Times pairs, chains and presets as they are: alone, or side by side."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

from codemotion import gl
from codemotion.gl.builds import interface_of
from codemotion.gl.pair_workloads import DEFAULT_SIZE, names_taken, pair_workloads
from codemotion.gl.timing import time_workloads
from codemotion.gl.workloads import GivenInputs, Image, Workload
from codemotion.ir.promises import OptionError
from codemotion.optimize.result import Programs
from codemotion.optimize.timing import with_default_vertex
from codemotion.passes import PassGraph, Renderer
from codemotion.passes.graph import words_in
from codemotion.passes.sample_picture import own_size, sample_picture
from codemotion.passes.timing import pass_workloads
from codemotion.passes.trials import PictureComparison
from codemotion.source.wording import did_you_mean
from codemotion.verify import Conditions

_PRESET_INPUT = (320, 240)


class Subject(NamedTuple):
    name: str
    shaders: Programs | PassGraph
    conditions: Conditions = Conditions()  # for a pair: its constants and texel sizes

    @property
    def is_translated(self) -> bool:
        return isinstance(self.shaders, Programs) and gl.is_translated(self.shaders)


@dataclass(frozen=True)
class TimedRun:
    """Subjects that were timed in the same rounds. Ratios are to the first."""

    subjects: Sequence[Subject]
    timings: Sequence[gl.Timing]
    is_rewrite: bool = False  # the second subject is the first, optimized; none if nothing changed
    picture: PictureComparison | None = None

    @property
    def name(self) -> str:
        names = [each.name for each in self.subjects]
        return names[0] if self.is_rewrite else " against ".join(reversed(names))


def time_subjects(
    driver: gl.Driver, subjects: Sequence[Subject], given: GivenInputs, rounds: int
) -> TimedRun:
    """All get pictures of the same sizes, which the first graph among them chooses if it must."""
    if graph := next((s.shaders for s in subjects if isinstance(s.shaders, PassGraph)), None):
        usual = _PRESET_INPUT if graph.host else given.size or DEFAULT_SIZE
        picture = given.textures.get("") or Image(
            "the test picture", sample_picture(given.input_size or usual)
        )
        size = given.size or (own_size(graph, picture.size) if graph.host else picture.size)
        given = replace(given, size=size, textures={**given.textures, "": picture})
    with driver.job() as (_, cleanup):
        workloads = [_workloads(driver, cleanup, each, given) for each in subjects]
        return TimedRun(subjects, time_workloads(driver, workloads, rounds))


def _workloads(
    driver: gl.Driver, cleanup: ExitStack, subject: Subject, given: GivenInputs
) -> Mapping[str, Workload]:
    if isinstance(graph := subject.shaders, PassGraph):
        graph, picture = with_inputs(graph, given), given.textures[""]
        renderer = cleanup.enter_context(Renderer(driver, graph, picture.pixels, given.size))
        names = {name: image.name for name, image in given.textures.items()}
        return pass_workloads(renderer, names)
    pairs = next(gl.drawables(driver, with_default_vertex(graph)))
    with driver.job() as (context, _):
        return {"": pair_workloads(context, cleanup, pairs, [subject.conditions], given)[0]}


def with_inputs(graph: PassGraph, given: GivenInputs) -> PassGraph:
    """With those of the values and lookup textures that it takes."""
    known = _names_in(graph)
    graph = graph.with_values({name: v for name, v in given.values.items() if name in known})
    lookups = {name: given.textures[name].pixels for name in graph.textures.keys() & given.textures}
    return replace(graph, textures={**graph.textures, **lookups})


def check_names(subjects: Sequence[Subject], given: GivenInputs) -> None:
    """Refuses a name that no subject takes, and a value for a declared constant."""
    if not (given.values or given.roles or given.textures.keys() - {""}):
        return
    values, textures, attributes = set[str](), {""}, set[str]()
    for _, shaders, conditions in subjects:
        if isinstance(shaders, PassGraph):
            values |= _names_in(shaders)
            textures |= shaders.textures.keys()
            continue
        taken = names_taken(interface_of(with_default_vertex(shaders)))
        values, textures, attributes = values | taken[0], textures | taken[1], attributes | taken[2]
        for name in {each.name for each in conditions.constants} & given.values.keys():
            raise OptionError(f"'{name}' is a declared constant, so --set cannot change it")
    has_graph = any(isinstance(each.shaders, PassGraph) for each in subjects)
    for what, names, known in (
        ("uniform", given.values, values),
        ("texture", given.textures, textures),
        ("attribute", given.roles, attributes),
    ):
        for name in sorted(names.keys() - known):
            listed = ", ".join(sorted(known - {""})) or "none"
            hint = did_you_mean(name, known) or f"; they read {listed}" * (len(known) <= 40)
            if known is textures and has_graph:
                hint = "; passes take their input with no name, and a lookup texture by its own"
            raise OptionError(f"the shaders read no {what} '{name}'{hint}")


def _names_in(graph: PassGraph) -> set[str]:
    """A preset takes only its parameters."""
    sources = () if graph.host else (source for each in graph.passes for source in each.sources)
    return set(graph.parameters).union(*(words_in(source.text) for source in sources))
