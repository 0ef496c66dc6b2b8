"""Every binding of ARB_vertex_program and ARB_fragment_program, as a tree of steps.

A row gives the steps of a binding with spaces between them:

    ambient|diffuse   one of these; an empty choice means that the step can be missing
    [light]           an index, of a kind that `INDICES` bounds
    front?  [light]?  a default: it may be left out, and the canonical name spells it
    (primary)         a default: it may be written, and the canonical name leaves it out
    ([unit])          an index that the canonical name leaves out when it is 0
"""

from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import NamedTuple

from codemotion.languages.assembly.program import File, Register, Role, Semantic
from codemotion.source import Stage

INDEX = "["  # the step that takes an index

# The specs leave these bounds to the driver, so they are generous. A target's own are data.
INDICES = {
    "attribute": range(32),
    "buffer": range(16),
    "light": range(16),
    "matrix": range(32),
    "palette": range(256),
    "parameter": range(4096),
    "plane": range(16),
    "row": range(4),
    "set": range(16),
    "unit": range(32),
    "weight": range(0, 32, 4),
}


class _Row(NamedTuple):
    steps: str
    file: File
    role: Role | None = None
    number: int = 0  # of the semantic, if no index gives it


_FACE = "front?|back"
_ROWS = "|inverse|transpose|invtrans row [row]"

_BOTH_STAGES = (
    _Row("program env [parameter]", File.ENVIRONMENT),
    _Row("program local [parameter]", File.LOCAL),
    _Row(f"state material {_FACE} ambient|diffuse|specular|emission|shininess", File.SHARED_STATE),
    _Row("state light [light] ambient|diffuse|specular", File.SHARED_STATE),
    _Row("state light [light] position|attenuation|half", File.SHARED_STATE),
    _Row("state light [light] spot direction", File.SHARED_STATE),
    _Row("state lightmodel ambient", File.SHARED_STATE),
    _Row(f"state lightmodel {_FACE} scenecolor", File.SHARED_STATE),
    _Row(f"state lightprod [light] {_FACE} ambient|diffuse|specular", File.SHARED_STATE),
    _Row("state fog color|params", File.SHARED_STATE),
    _Row(f"state matrix modelview ([matrix]) {_ROWS}", File.SHARED_STATE),
    _Row(f"state matrix projection|mvp {_ROWS}", File.SHARED_STATE),
    _Row(f"state matrix texture [set]? {_ROWS}", File.SHARED_STATE),
    _Row(f"state matrix palette [palette] {_ROWS}", File.SHARED_STATE),
    _Row(f"state matrix program [matrix] {_ROWS}", File.SHARED_STATE),
)

_ONE_STAGE = {
    Stage.VERTEX: (
        _Row("vertex position|normal|fogcoord", File.INPUT),
        _Row("vertex color (primary)|secondary", File.INPUT),
        _Row("vertex texcoord [set]?", File.INPUT),
        _Row("vertex attrib [attribute]", File.INPUT),
        _Row("vertex weight ([weight])", File.INPUT),
        _Row("vertex matrixindex [weight]?", File.INPUT),
        _Row("state texgen [set]? eye|object s|t|r|q", File.STAGE_STATE),
        _Row("state clip [plane] plane", File.STAGE_STATE),
        _Row("state point size|attenuation", File.STAGE_STATE),
        _Row("result position", File.OUTPUT, Role.POSITION),
        _Row("result color (front) (primary)", File.OUTPUT, Role.COLOR),
        _Row("result color (front) secondary", File.OUTPUT, Role.COLOR, 1),
        _Row("result color back (primary)", File.OUTPUT, Role.BACK_COLOR),
        _Row("result color back secondary", File.OUTPUT, Role.BACK_COLOR, 1),
        _Row("result fogcoord", File.OUTPUT, Role.FOG),
        _Row("result pointsize", File.OUTPUT, Role.POINT_SIZE),
        _Row("result texcoord [set]?", File.OUTPUT, Role.TEXCOORD),
    ),
    Stage.FRAGMENT: (
        _Row("fragment color (primary)", File.INPUT, Role.COLOR),
        _Row("fragment color secondary", File.INPUT, Role.COLOR, 1),
        _Row("fragment texcoord [set]?", File.INPUT, Role.TEXCOORD),
        _Row("fragment fogcoord", File.INPUT, Role.FOG),
        _Row("fragment position", File.INPUT, Role.POSITION),
        _Row("state texenv [set]? color", File.STAGE_STATE),
        _Row("state depth range", File.STAGE_STATE),
        _Row("result color ([buffer])", File.OUTPUT, Role.RENDER_TARGET),
        _Row("result depth", File.OUTPUT, Role.DEPTH),
    ),
}

_ZERO_IS_SILENT = "[{}?]"  # in a template, an index that is not spelled when it is 0


class Binding(NamedTuple):
    """One way to write a binding, with its indices left open."""

    template: str
    row: _Row

    def register(self, indices: list[int]) -> Register:
        name = self.template.format(*indices).replace("[0?]", "").replace("?", "")
        _, file, role, number = self.row
        if role is not None:
            return Register(file, name, semantic=Semantic(role, indices[0] if indices else number))
        if file in (File.ENVIRONMENT, File.LOCAL):
            return Register(file, name, indices[0])
        return Register(file, name)


@dataclass(slots=True)
class Step:
    """A place part-way through a binding: what can follow, and what it names if nothing does."""

    following: dict[str, "Step"] = field(default_factory=dict)
    index_kind: str = ""  # if the step itself is an index
    binding: Binding | None = None


@cache
def binding_tree(stage: Stage) -> dict[str, Step]:
    """The bindings of a stage, by their first word."""
    root = Step()
    for row in (*_BOTH_STAGES, *_ONE_STAGE[stage]):
        for way in product(*map(_spellings, row.steps.split())):
            step = root
            for written in filter(None, (written for written, _ in way)):
                if written.startswith(INDEX):
                    step = step.following.setdefault(INDEX, Step(index_kind=written[1:-1]))
                else:
                    step = step.following.setdefault(written, Step())
            step.binding = Binding("".join(canonical for _, canonical in way)[1:], row)
    return root.following


def _spellings(step: str) -> list[tuple[str, str]]:
    """Each way to write a step, with what it adds to the canonical name."""
    ways = []
    for choice in step.split("|"):
        written = choice.strip("()?")
        is_index = written.startswith(INDEX)
        if choice.startswith("("):
            ways += [("", ""), (written, _ZERO_IS_SILENT if is_index else "")]
            continue
        ways.append((written, "[{}]" if is_index else written and f".{written}"))
        if choice.endswith("?"):
            ways.append(("", "[0]" if is_index else f".{written}"))
    return ways
