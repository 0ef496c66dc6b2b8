"""Takes out the passes whose pictures nothing reads.

A later pass may still depend on a dead one's size, or on its number in a preset. Where deleting it
would change either, it stays and only clears its target.
"""

from dataclasses import replace

from codemotion import languages
from codemotion.passes.graph import INPUT, RETROARCH, PassGraph, RenderPass, Sampling, Scale
from codemotion.passes.programs import programs_of
from codemotion.passes.retroarch.disputed_values import has_same_parameters
from codemotion.source import ShaderError, Source

_CLEAR = """// Nothing reads this pass's picture, but later passes depend on its size or its number.
#if defined(VERTEX)
#if __VERSION__ >= 130
#define attribute in
#endif
attribute vec4 VertexCoord;
uniform mat4 MVPMatrix;
void main() { gl_Position = MVPMatrix * VertexCoord; }
#elif defined(FRAGMENT)
#if __VERSION__ >= 130
out lowp vec4 FragColor;
#else
#define FragColor gl_FragColor
#endif
void main() { FragColor = vec4(0.0); }
#endif
"""


def without_dead_passes(graph: PassGraph) -> PassGraph:
    live = _live_passes(graph)
    for dead in reversed([each.name for each in graph.passes if each.name not in live]):
        smaller = _deleted(graph, graph[dead]) or _cleared(graph, graph[dead])
        if has_same_parameters(graph, smaller):  # it may declare one for the other passes
            graph = smaller
    return graph


def _live_passes(graph: PassGraph) -> set[str]:
    names = {each.name for each in graph.passes}
    live, pending = set[str](), [graph.passes[-1].name]
    while pending:
        if (name := pending.pop()) in names - live:
            live.add(name)
            pending += _pictures_read(graph, graph[name])
    return live


def _pictures_read(graph: PassGraph, each: RenderPass) -> list[str]:
    try:
        pair = programs_of(each, graph.host)
    except ShaderError:
        samplers = set(each.samplers)
    else:
        possible = languages.baking().possible_uniforms
        samplers = {name for program in pair for name in possible(program, samplers=True)}
    if graph.host == RETROARCH:  # where a sampler that it does not know reads the pass's input
        plain = (name if name in each.samplers else name.removeprefix("ruby") for name in samplers)
        samplers = {name if name in each.samplers else "Texture" for name in plain}
    return [read.source for name, read in each.samplers.items() if name in samplers and read.source]


def _deleted(graph: PassGraph, dead: RenderPass) -> PassGraph | None:
    """The picture that it takes its size from stands in for it."""
    assert dead.size
    twin = dead.size[0].of
    pictures = {INPUT, *(each.name for each in graph.passes)}
    reads = (read for each in graph.passes for read in each.samplers.values())
    is_fed_back = any(read.frames_ago and read.source == dead.name for read in reads)
    if set(dead.size) != {Scale(1.0, twin)} or twin not in pictures or dead.alias or is_fed_back:
        return None
    # In a preset, the pass that follows a texture says how all others read it.
    stand_in = dead.samplers["Texture"] if graph.host == RETROARCH else Sampling(twin)

    def redirected(each: RenderPass) -> RenderPass:
        size = each.size and [replace(s, of=twin) if s.of == dead.name else s for s in each.size]
        samplers = {k: stand_in if v.source == dead.name else v for k, v in each.samplers.items()}
        return replace(each, size=size, samplers=samplers)  # type: ignore[arg-type]

    smaller = replace(graph, passes=tuple(redirected(p) for p in graph.passes if p is not dead))
    numbered = (name for each in smaller.passes for name in each.samplers if name[:4] == "Pass")
    return None if graph.host == RETROARCH and any(numbered) else smaller


def _cleared(graph: PassGraph, dead: RenderPass) -> PassGraph:
    if dead.format[1:]:
        return graph
    source = Source(_CLEAR, dead.fragment.name)
    samplers = {"Texture": dead.samplers["Texture"]} if graph.host == RETROARCH else {}
    cleared = replace(dead, fragment=source, vertex=source, samplers=samplers, uniforms={})
    return replace(graph, passes=tuple(cleared if each is dead else each for each in graph.passes))
