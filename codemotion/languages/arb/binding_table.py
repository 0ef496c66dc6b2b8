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

from codemotion.languages.assembly.program import IoRole, RegFile, Register, Semantic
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
    file: RegFile
    role: IoRole | None = None
    number: int = 0  # of the semantic, if no index gives it


_FACE = "front?|back"
_ROWS = "|inverse|transpose|invtrans row [row]"

_BOTH_STAGES = (
    _Row("program env [parameter]", RegFile.ENVIRONMENT),
    _Row("program local [parameter]", RegFile.LOCAL),
    _Row(
        f"state material {_FACE} ambient|diffuse|specular|emission|shininess", RegFile.SHARED_STATE
    ),
    _Row("state light [light] ambient|diffuse|specular", RegFile.SHARED_STATE),
    _Row("state light [light] position|attenuation|half", RegFile.SHARED_STATE),
    _Row("state light [light] spot direction", RegFile.SHARED_STATE),
    _Row("state lightmodel ambient", RegFile.SHARED_STATE),
    _Row(f"state lightmodel {_FACE} scenecolor", RegFile.SHARED_STATE),
    _Row(f"state lightprod [light] {_FACE} ambient|diffuse|specular", RegFile.SHARED_STATE),
    _Row("state fog color|params", RegFile.SHARED_STATE),
    _Row(f"state matrix modelview ([matrix]) {_ROWS}", RegFile.SHARED_STATE),
    _Row(f"state matrix projection|mvp {_ROWS}", RegFile.SHARED_STATE),
    _Row(f"state matrix texture [set]? {_ROWS}", RegFile.SHARED_STATE),
    _Row(f"state matrix palette [palette] {_ROWS}", RegFile.SHARED_STATE),
    _Row(f"state matrix program [matrix] {_ROWS}", RegFile.SHARED_STATE),
)

_ONE_STAGE = {
    Stage.VERTEX: (
        _Row("vertex position|normal|fogcoord", RegFile.INPUT),
        _Row("vertex color (primary)|secondary", RegFile.INPUT),
        _Row("vertex texcoord [set]?", RegFile.INPUT),
        _Row("vertex attrib [attribute]", RegFile.INPUT),
        _Row("vertex weight ([weight])", RegFile.INPUT),
        _Row("vertex matrixindex [weight]?", RegFile.INPUT),
        _Row("state texgen [set]? eye|object s|t|r|q", RegFile.STAGE_STATE),
        _Row("state clip [plane] plane", RegFile.STAGE_STATE),
        _Row("state point size|attenuation", RegFile.STAGE_STATE),
        _Row("result position", RegFile.OUTPUT, IoRole.POSITION),
        _Row("result color (front) (primary)", RegFile.OUTPUT, IoRole.COLOR),
        _Row("result color (front) secondary", RegFile.OUTPUT, IoRole.COLOR, 1),
        _Row("result color back (primary)", RegFile.OUTPUT, IoRole.BACK_COLOR),
        _Row("result color back secondary", RegFile.OUTPUT, IoRole.BACK_COLOR, 1),
        _Row("result fogcoord", RegFile.OUTPUT, IoRole.FOG),
        _Row("result pointsize", RegFile.OUTPUT, IoRole.POINT_SIZE),
        _Row("result texcoord [set]?", RegFile.OUTPUT, IoRole.TEXCOORD),
    ),
    Stage.FRAGMENT: (
        _Row("fragment color (primary)", RegFile.INPUT, IoRole.COLOR),
        _Row("fragment color secondary", RegFile.INPUT, IoRole.COLOR, 1),
        _Row("fragment texcoord [set]?", RegFile.INPUT, IoRole.TEXCOORD),
        _Row("fragment fogcoord", RegFile.INPUT, IoRole.FOG),
        _Row("fragment position", RegFile.INPUT, IoRole.POSITION),
        _Row("state texenv [set]? color", RegFile.STAGE_STATE),
        _Row("state depth range", RegFile.STAGE_STATE),
        _Row("result color ([buffer])", RegFile.OUTPUT, IoRole.RENDER_TARGET),
        _Row("result depth", RegFile.OUTPUT, IoRole.DEPTH),
    ),
}

_OMITTED_IF_ZERO = "[{}?]"  # in a template, an index that is not spelled when it is 0


class BindingTemplate(NamedTuple):
    """One way to write a binding, with its indices left open."""

    template: str
    row: _Row

    def register(self, indices: list[int]) -> Register:
        name = self.template.format(*indices).replace("[0?]", "").replace("?", "")
        _, file, role, number = self.row
        if role is not None:
            return Register(file, name, semantic=Semantic(role, indices[0] if indices else number))
        if file in (RegFile.ENVIRONMENT, RegFile.LOCAL):
            return Register(file, name, indices[0])
        return Register(file, name)


@dataclass(slots=True)
class BindingNode:
    """A prefix such as `state.light`: the steps that can follow, and its binding if complete."""

    following: dict[str, "BindingNode"] = field(default_factory=dict)
    index_kind: str = ""  # if the step itself is an index
    binding: BindingTemplate | None = None


@cache
def binding_tree(stage: Stage) -> dict[str, BindingNode]:
    """The bindings of a stage, by their first word."""
    root = BindingNode()
    for row in (*_BOTH_STAGES, *_ONE_STAGE[stage]):
        for way in product(*map(_spellings, row.steps.split())):
            step = root
            for written in filter(None, (written for written, _ in way)):
                if written.startswith(INDEX):
                    step = step.following.setdefault(INDEX, BindingNode(index_kind=written[1:-1]))
                else:
                    step = step.following.setdefault(written, BindingNode())
            step.binding = BindingTemplate("".join(canonical for _, canonical in way)[1:], row)
    return root.following


def _spellings(step: str) -> list[tuple[str, str]]:
    """Each way to write a step, with what it adds to the canonical name."""
    ways = []
    for choice in step.split("|"):
        written = choice.strip("()?")
        is_index = written.startswith(INDEX)
        if choice.startswith("("):
            ways += [("", ""), (written, _OMITTED_IF_ZERO if is_index else "")]
            continue
        ways.append((written, "[{}]" if is_index else written and f".{written}"))
        if choice.endswith("?"):
            ways.append(("", "[0]" if is_index else f".{written}"))
    return ways
