"""One pixel of a pair, as the interpreter computes it and as the driver draws its translation."""

from dataclasses import replace

import numpy as np

from codemotion.gl.canvas import Canvas, drawn_pixels
from codemotion.gl.scene import RandomDraws
from codemotion.languages.assembly.drawing.interface import (
    attribute_of,
    registers_read,
)
from codemotion.languages.assembly.drawing.translated import TranslatedPair
from codemotion.languages.assembly.interpreter import Interpreter
from codemotion.languages.assembly.program import IoRole, RegFile, Semantic, written_outputs
from codemotion.languages.texture_target import TextureTarget
from codemotion.verify import Conditions, Invocation
from codemotion.verify.arithmetic import Arithmetic

TEXEL = (0.3, 0.55, 0.8, 0.65)  # of every texture: where lookups land is tested against ARB
_COLOR = Semantic(IoRole.RENDER_TARGET)
_FLAT_TARGETS = {
    TextureTarget.TEXTURE_2D: "GL_TEXTURE_2D",
    TextureTarget.RECT: "GL_TEXTURE_RECTANGLE",
}


class _PlainTextures:
    def __init__(self, samplers):
        self._others = {f"texture[{s.unit}]" for s in samplers if s.target not in _FLAT_TARGETS}

    def sample(self, lookup, arithmetic):
        texel = np.float32([np.nan] * 4 if lookup.texture in self._others else TEXEL)
        return texel.reshape(4, 1, 1, 1) + 0 * lookup.coordinates.sum(axis=0)


def drawn(driver, vertex, fragment, turns=1, conditions=None):
    """For each scene, the scene and the colour at its centre, or None where nothing was drawn."""
    pair = TranslatedPair(vertex, fragment).for_comparison()
    conditions = replace(conditions or Conditions(), smooth_colors=True)
    outcomes = []
    with driver.job() as (context, cleanup):
        loaded = cleanup.enter_context(pair.load(context.gl))
        canvas = Canvas(context, cleanup, 1, targets=1, depth=True)
        for sampler in pair.interface.samplers:
            if sampler.target in _FLAT_TARGETS:
                _bind_texel(context.gl, cleanup, sampler)
        for turn in range(turns):
            scene = RandomDraws([pair.interface], conditions, turn).call(turn % 3)
            scene = replace(scene, attributes={n: rows[:3] for n, rows in scene.attributes.items()})
            picture = canvas.draw(loaded, scene)
            outcomes.append((scene, picture[0, 0, :4] if drawn_pixels(picture)[0, 0] else None))
    return outcomes


def interpreted(vertex, fragment, scene):
    """The colour, NaN where it is undefined, or None if the fragment is killed."""
    textures = _PlainTextures(
        i.sampler for i in vertex.instructions + fragment.instructions if i.sampler
    )

    def run(program, inputs):
        def parameter(name):
            return _lanes(
                scene.parameters[name] if name in scene.parameters else scene.choose(name)
            )

        return Interpreter(program).run(Invocation(inputs, parameter, textures, Arithmetic(), 1))

    attributes = {name: _lanes(rows.T) for name, rows in scene.attributes.items()}
    attributes |= {r.name: attributes[attribute_of(r)] for r in _inputs(vertex)}
    outputs = {n: np.broadcast_to(v[:, 0, 0], (4, 3)) for n, v in run(vertex, attributes).items()}
    written = written_outputs(vertex.instructions)
    varyings = {r.semantic: outputs[r.name] for r in written if r.name in outputs}
    clip = varyings.get(Semantic(IoRole.POSITION), outputs.get("result.position"))
    weights = np.linalg.solve([clip[0], clip[1], [1, 1, 1]], [0, 0, 1])
    _, _, z, w = clip @ weights
    if not (weights.min() > 0.01 and abs(z) < w):
        return np.full(4, np.nan)

    def arriving(semantic):
        if semantic.role is IoRole.POSITION:
            return _lanes([0.5, 0.5, (z / w + 1) / 2, 1 / w])
        if semantic.role is IoRole.FACING:
            return _lanes([np.linalg.det(clip[[0, 1, 3]]) > 0] * 4)
        values = varyings.get(semantic, np.full((4, 3), np.nan))
        is_clamped = semantic.role is IoRole.COLOR and vertex.dialect.clamps_colors
        return _lanes((values.clip(0, 1) if is_clamped else values) @ weights)

    inputs = {"fragment.fogcoord": arriving(Semantic(IoRole.FOG))}
    results = run(fragment, inputs | {r.name: arriving(r.semantic) for r in _inputs(fragment)})
    killed = results["KIL"].item() if "KIL" in results else 0
    written = written_outputs(fragment.instructions)
    color = next(results[r.name] for r in written if r.semantic == _COLOR)
    return None if killed == 1 else color.ravel() + killed


def _inputs(program):
    return [register for register in registers_read(program) if register.file is RegFile.INPUT]


def _lanes(values):
    return np.array(values, np.float32).reshape(4, 1, 1, -1)


def _bind_texel(gl, cleanup, sampler):
    target, handle = getattr(gl, _FLAT_TARGETS[sampler.target]), int(gl.glGenTextures(1))
    cleanup.callback(gl.glDeleteTextures, [handle])
    gl.glActiveTexture(gl.GL_TEXTURE0 + sampler.unit)
    gl.glBindTexture(target, handle)
    gl.glTexImage2D(target, 0, gl.GL_RGBA32F, 1, 1, 0, gl.GL_RGBA, gl.GL_FLOAT, np.float32(TEXEL))
