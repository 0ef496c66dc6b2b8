"""How RetroArch's `gl` driver compiles and draws a pass, in a window of the output's size."""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from codemotion.gl import Driver
from codemotion.gl.vertex_arrays import VertexArrays
from codemotion.languages.drawing.drawable import GL
from codemotion.languages.drawing.screen_quad import Primitive
from codemotion.languages.drawing.shader_objects import driver_refusal, linked_program
from codemotion.passes.drawing.conventions import Conventions, LinkedPass
from codemotion.passes.drawing.uniforms import ActiveUniform, active_uniforms
from codemotion.passes.graph import (
    INPUT,
    OUTPUT,
    Filtering,
    Numbers,
    PassGraph,
    RenderPass,
    Sampling,
    Wrap,
)
from codemotion.passes.retroarch import PROJECTION
from codemotion.passes.retroarch.sampler_names import PREFIXES, shadowed_names
from codemotion.passes.sizes import Extent, Size, picture_sizes
from codemotion.source import ShaderError, Source, Stage

_SMALLEST_INPUT_TEXTURE = 256
_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.float32)
# OpenGL ignores a value that is set with the function for another type.
_TYPES = {1: ("float", "bool"), 2: ("vec2",), 16: ("mat4",)}
_INTEGERS = ("FrameCount", "FrameDirection")
_COPY = Source(
    """varying vec2 at;
#ifdef VERTEX
attribute vec4 VertexCoord, TexCoord;
uniform mat4 MVPMatrix;
void main() { gl_Position = MVPMatrix * VertexCoord; at = TexCoord.xy; }
#elif defined(FRAGMENT)
uniform sampler2D Texture;
void main() { gl_FragColor = vec4(texture2D(Texture, at).rgb, 1.0); }
#endif
""",
    "<RetroArch's own last pass>",
)


class RetroArchConventions(Conventions):
    """Everything is found by its name, and what RetroArch does not know stays zero."""

    flips_result = True
    # It allocates one level with glTexStorage2D, so `mipmap_input` does nothing on such a driver.
    builds_mipmaps = False
    clamps_input = True

    def __init__(self, graph: PassGraph) -> None:
        self.passes, self._lookups = graph.passes, graph.textures.keys()
        self._shadowed: dict[str, set[str]] = {}  # by pass
        self._alias_macros = graph.alias_macros
        if (last := graph.passes[-1]).size:
            read = Sampling(last.name, filter=Filtering.UNSTATED, wrap=Wrap.BORDER)
            self.passes += (RenderPass(_COPY, _COPY, name="stretch", samplers={"Texture": read}),)

    def texture_sizes(self, pictures: Mapping[str, Size]) -> Mapping[str, Size]:
        """Powers of two, with room for a picture that fills the input's square texture."""
        side = max(_SMALLEST_INPUT_TEXTURE, _power_of_two(max(pictures[INPUT])))
        largest = picture_sizes(self.passes, (side, side), pictures[OUTPUT])
        padded = {name: (_power_of_two(w), _power_of_two(h)) for name, (w, h) in largest.items()}
        return padded | {self.passes[-1].name: pictures[OUTPUT]}

    def link(
        self,
        driver: Driver,
        gl: GL,
        cleanup: ExitStack,
        each: RenderPass,
        extents: Mapping[str, Extent],
    ) -> LinkedPass:
        sources = {Stage.VERTEX: each.vertex or each.fragment, Stage.FRAGMENT: each.fragment}
        texts = {stage: self._text(source, stage) for stage, source in sources.items()}

        def refusal(stage: Stage | None, words: str) -> ShaderError:
            # A #line directive would say this to the driver, but it would change __LINE__ too.
            source = sources[stage or Stage.FRAGMENT]
            added = texts[stage or Stage.FRAGMENT].count("\n") - source.text.count("\n")
            return driver_refusal(source, stage, words, added)

        program = cleanup.enter_context(linked_program(gl, texts, refusal))
        corners = {
            "VertexCoord": _CORNERS[[2, 3, 0, 1]] if each is self.passes[-1] else _CORNERS,
            "LUTTexCoord": _CORNERS,
        }
        for stem, (picture, texture) in self._by_stem(extents).items():
            corners[f"{stem}TexCoord"] = _CORNERS * np.divide(picture, texture, dtype=np.float32)
        attributes = {"vertex.attrib[0]": np.tile([0.0, 0, 0, 1], (4, 1))}
        names = [
            bytes(gl.glGetActiveAttrib(program, index)[0]).rstrip(b"\0").decode()
            for index in range(gl.glGetProgramiv(program, gl.GL_ACTIVE_ATTRIBUTES))
        ]
        offered = {k: v for k, v in each.samplers.items() if k not in self._lookups}
        active = {*names, *active_uniforms(gl, program)}
        self._shadowed[each.name] = shadowed_names(offered, active)
        for spelled in names:
            if (location := gl.glGetAttribLocation(program, spelled)) >= 0:
                name = self._meaning(each, spelled)
                values = np.ones((4, 4)) if name == "Color" else np.tile([0.0, 0, 0, 1], (4, 1))
                values[:, :2] = corners.get(name, values[:, :2])
                attributes[f"vertex.attrib[{location}]"] = values
        return LinkedPass(program, VertexArrays(gl, cleanup, attributes, Primitive.STRIP))

    def sampling(self, each: RenderPass, name: str, uniform: ActiveUniform) -> Sampling:
        """One that is never set keeps unit 0, where the pass's own input is."""
        read = each.samplers.get(name if name in self._lookups else self._meaning(each, name))
        return read or super().sampling(each, "Texture", uniform._replace(length=1))

    def minifying_filter(self, read: Sampling, is_lookup: bool) -> str:
        name = super().minifying_filter(replace(read, mipmaps=False), is_lookup)
        return f"{name}_MIPMAP_NEAREST" if read.mipmaps and is_lookup else name

    def provided(
        self, each: RenderPass, size: Size, extents: Mapping[str, Extent], frame: int
    ) -> dict[str, Numbers]:
        values: dict[str, Numbers] = {"MVPMatrix": PROJECTION, "OutputSize": size}
        values |= {"FrameCount": (frame,), "FrameDirection": (1,)}
        for stem, (picture, texture) in self._by_stem(extents).items():
            values |= {f"{stem}InputSize": picture, f"{stem}TextureSize": texture}
        return values

    def value(
        self,
        each: RenderPass,
        name: str,
        uniform: ActiveUniform,
        given: Mapping[str, Numbers],
        provided: Mapping[str, Numbers],
    ) -> Numbers | None:
        plain = self._meaning(each, name)
        numbers = given.get(name) or provided.get(plain, ())
        is_integer = plain in _INTEGERS and name not in given
        types = ("int", "bool") if is_integer else _TYPES.get(len(numbers), ())
        return numbers if uniform.kind.name in types and uniform.length == 1 else None

    def _meaning(self, each: RenderPass, name: str) -> str:
        """The usual spelling of a name, or nothing if RetroArch passes over it."""
        return "" if name in self._shadowed[each.name] else name.removeprefix(PREFIXES[1])

    def _by_stem(self, extents: Mapping[str, Extent]) -> dict[str, Extent]:
        own = {name: each for name, each in extents.items() if name not in self._lookups}
        return {name.removesuffix("Texture"): each for name, each in own.items()}

    def _text(self, source: Source, stage: Stage) -> str:
        """The first `#version` counts even in a comment, and what stands before it is dropped."""
        text = re.sub(r"#pragma parameter[^\n]*", "", source.text.removeprefix("\ufeff"))
        text = re.sub("[\ud800-\udfff]", "?", text.partition("\0")[0])
        head = ""
        if version := re.search(r"#version\s*(\d*)", text):
            head, text = f"#version {version[1] or 0}\n", text[version.end() :]
        names = stage.name, "PARAMETER_UNIFORM", *self._alias_macros
        macros = (f"#define {name}\n" for name in names)
        return "".join([head, *macros, text])


def _power_of_two(side: int) -> int:
    return 1 << (side - 1).bit_length()
