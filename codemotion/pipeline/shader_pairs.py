"""A user's own ARB or GLSL pair as a filter."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from codemotion.gl.builds import interface_of
from codemotion.ir import operations as ops
from codemotion.ir.graph import Graph, Node, walk
from codemotion.ir.promises import Assumptions, OptionError
from codemotion.languages import Group, Link, Program, language_of, read_all
from codemotion.languages.drawing.screen_quad import ScreenQuad
from codemotion.optimize.api import only_program
from codemotion.pipeline.chain import Filter
from codemotion.pipeline.errors import PipelineError, finite_number, whole_number
from codemotion.pipeline.kernel import Halo
from codemotion.pipeline.passes import ShaderPair
from codemotion.source import Source, Stage
from codemotion.source.pragma_parameters import pragma_parameters
from codemotion.source.recursion import deep_recursion

Text = str | bytes | Source


def shader_pair(
    vertex: Text | None,
    fragment: Text,
    *,
    parameters: Mapping[str, Any] | None = None,
    texel_size: str | None = None,
    halo: int | Sequence[int] | None = None,
    linear: bool = False,
    attributes: Mapping[str, str] | None = None,
) -> Filter:
    """Draws the pair over a quad, with positions from -1 to 1 and coordinates from 0 to 1.

    Input n is `texture[n]`, or the nth sampler declared. For a file that holds both stages, pass
    its text twice; a fragment shader may come alone. `texel_size` names a parameter that is
    to receive (1 / width, 1 / height, width, height). `halo` promises that a pixel depends only on
    neighbours that near, and not on where it is, which lets the pair run in tiles. A GLSL attribute
    gets its role from its use, unless `attributes` gives one: position, coordinates, one or zero.
    """
    fragment_source = _source(fragment, "<fragment>")
    is_one_file = vertex == fragment
    program: Any = _program(fragment_source, Stage.FRAGMENT, is_one_file)
    if vertex is None and program.language == "glsl":
        vertex = language_of(program).stand_in(program).program.source
    vertex_source = _source(_pass_through(program) if vertex is None else vertex, "<vertex>")
    partner: Any = _program(vertex_source, Stage.VERTEX, is_one_file)
    if partner.language != program.language:
        raise PipelineError("the two stages must be in one language")
    if program.language == "glsl":
        samplers, known = _uniforms(program, partner)
        arrays = len(samplers)
        quad = _quad(partner, program, attributes or {})
        stated = reversed(pragma_parameters(f"{partner.text}\n{program.text}"))
        defaults = {each.name: each.default for each in stated if each.name in known}
        parameters = {**defaults, **(parameters or {})}
    elif attributes:
        raise PipelineError("only a GLSL pair has attributes that can be given roles")
    else:
        quad, samplers, known = None, (), _parameter_slots(partner, program)
        arrays = max((i.sampler.unit + 1 for i in program.instructions if i.sampler), default=1)
    values = {name: _numbers(name, value) for name, value in (parameters or {}).items()}
    for name in (*values, *filter(None, [texel_size])):
        if name not in known:
            names = ", ".join(sorted(known)) or "none"
            raise PipelineError(f"the shaders have no parameter '{name}'; they have {names}")
        if program.language != "glsl" and len(values.get(name, ())) > 4:
            raise PipelineError(f"parameter '{name}' holds at most four numbers")
    pair = ShaderPair(
        vertex_source.text,
        fragment_source.text,
        max(arrays, 1),
        tuple(values.items()),
        texel_size,
        samplers,
        linear,
        None if halo is None else _halo(halo),
        quad,
        None if halo is None else _position_input(partner, program),
    )
    return Filter("shader pair", (pair,))


def _source(text: Text, name: str) -> Source:
    if isinstance(text, Source):
        return text
    if not isinstance(text, str | bytes):
        raise PipelineError(f"give a shader's text, not a {type(text).__name__}")
    return Source.from_bytes(text, name) if isinstance(text, bytes) else Source(text, name)


def _program(source: Source, stage: Stage, is_one_file: bool) -> object:
    return only_program(read_all(source, None, None if is_one_file else stage), stage)


def _pass_through(fragment: Any) -> str:
    """A vertex program that gives the quad's coordinates to every set that `fragment` reads."""
    lines = ["!!ARBvp1.0", "MOV result.position, vertex.position;"]
    inputs = language_of(fragment).executable(fragment).interface.inputs
    for name in sorted(port.name for port in inputs):
        if found := re.fullmatch(r"fragment\.(texcoord\[\d+\]|color)", name):
            value = "1" if found[1] == "color" else "vertex.texcoord[0]"
            lines.append(f"MOV result.{found[1]}, {value};")
    return "\n".join([*lines, "END", ""])


def _quad(vertex: Program, fragment: Program, roles: Mapping[str, str]) -> ScreenQuad:
    interface = interface_of((vertex, fragment))
    if any(target for target, _ in interface.targets):
        message = "a filter keeps only the first render target; codemotion.passes keeps them all"
        warnings.warn(message, stacklevel=3)
    try:
        return interface.quad.with_roles(roles)
    except OptionError as error:
        raise PipelineError(str(error)) from None


def _parameter_slots(vertex: Program, fragment: Program) -> set[str]:
    return {
        "vertex:" * (stage is Stage.VERTEX) + name
        for stage, name in interface_of((vertex, fragment)).parameters
        if name.startswith("program.")
    }


@deep_recursion()
def _uniforms(*programs: Program) -> tuple[tuple[str, ...], set[str]]:
    """The samplers in order, and the names of the other uniforms and of their parts."""
    samplers, others = {}, set()
    for program in programs:
        interface = language_of(program).executable(program).interface
        # A sampler that is a member of a struct is listed only as `textureSize(NAME)`.
        others |= {p.name.removeprefix("textureSize(").removesuffix(")") for p in interface.domains}
        for key, declaration in interface.linkage.declared.items():
            (storage, name), kind = key.split(), declaration.split()[-1]
            if kind == "sampler2D":
                samplers[name] = True
            elif "sampler" in kind:
                raise PipelineError(f"'{name}' must be a sampler2D, as inputs are")
            elif storage == "uniform":
                others.add(name)
    return tuple(samplers), {
        name for name in others - samplers.keys() if not name.startswith("gl_")
    }


@deep_recursion()
def _position_input(vertex: Program, fragment: Program) -> str | None:
    language, group = language_of(fragment), Group((fragment, vertex), (Link(1, 0),))
    target = language.default_target(group.programs)
    listings = language.lower(group, Graph(), Assumptions(), target).lowered.listings
    results = [
        value
        for listing in listings
        if listing.stage is Stage.FRAGMENT
        for site in (*listing.outputs, *(s for work in listing.effects for s in work.operands))
        for value in site.values
    ]
    inputs = (n.data for n in walk(results, _is_lookup) if n.op is ops.INPUT)
    names = (each.name for each in inputs if each.lane < 2)
    return next((name for name in names if name in ("gl_FragCoord", "fragment.position")), None)


def _is_lookup(node: Node) -> bool:
    """`texelFetch` is an opaque function."""
    return node.op is ops.SAMPLE or (node.op is ops.OPAQUE and "texelFetch" in str(node.data))


def _numbers(name: str, value: Any) -> tuple[float, ...]:
    numbers = np.asarray(value, dtype=object).ravel().tolist() or [value]
    return tuple(finite_number(each, f"parameter '{name}'") for each in numbers)


def _halo(halo: int | Sequence[int]) -> Halo:
    sides = tuple(halo) if isinstance(halo, Sequence) and len(halo) == 2 else (halo, halo)
    return Halo(0, *(whole_number(each, "halo", 0) for each in sides))
