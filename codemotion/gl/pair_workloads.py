"""Pairs made ready to be timed: on the user's inputs, or else on those of a filter's host."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from codemotion.gl.canvas import Canvas, drawn_pixels
from codemotion.gl.context import GlContext
from codemotion.gl.scene import DrawCall, attribute_roles, screen_scene
from codemotion.gl.texel_sizes import TexelSizes
from codemotion.gl.textures import BoundTextures
from codemotion.gl.vertex_arrays import VertexArrays
from codemotion.gl.workloads import GivenInputs, Image, UsedInputs
from codemotion.ir.promises import OptionError
from codemotion.languages.drawing.drawable import Drawable, Loaded, PairInterface, TextureUnit
from codemotion.languages.texture_target import TextureTarget
from codemotion.source import Stage
from codemotion.verify.conditions import Conditions, Parameter, Texels

DEFAULT_SIZE = (256, 256)
_FORMAT = "float"
_LONGEST_COVERAGE_SIDE = 512  # the share of pixels that are drawn needs no more


@dataclass(frozen=True)
class PairWorkload:
    inputs: UsedInputs
    drawn: float
    _canvas: Canvas
    _textures: BoundTextures
    _vertices: VertexArrays
    _loaded: Loaded
    _scene: DrawCall

    def prepare(self) -> None:
        self._textures.bind()
        self._canvas.use()
        self._canvas.prepare(self._loaded, self._scene)

    def repeated(self, repeats: int) -> Callable[[], None]:
        return self._vertices.repeated(repeats)


def pair_workloads(
    context: GlContext,
    cleanup: ExitStack,
    pairs: Sequence[Drawable],
    conditions: Sequence[Conditions],
    given: GivenInputs,
) -> list[PairWorkload]:
    """The pairs are versions of the first, and share its inputs. Each adds its own uploads."""
    gl, size = context.gl, given.size or DEFAULT_SIZE
    interfaces = [pair.interface for pair in pairs]
    first = interfaces[0]
    constants = {name: value for each in conditions for name, value in each.constants.items()}
    texels = next((each.texels for each in conditions if each.texels), Texels())
    images = dict(_images(first, given))
    chosen = next((image.size for image in images.values()), given.input_size)
    texture_size = chosen or texels.texture_size or size
    loaded = [cleanup.enter_context(pair.load(gl)) for pair in pairs]
    textures = BoundTextures(context, cleanup, interfaces, texture_size)
    for sampler, image in images.items():
        textures.load_file(sampler, image)
    held = Conditions(constants={**constants, **dict(_values(interfaces, given))}, texels=texels)
    quad = first.quad.with_roles({n: r for n, r in given.roles.items() if n in first.quad.roles})
    scene = screen_scene(
        interfaces, held, 0, pixels=size, texels=texture_size, quad=quad, stretched=bool(chosen)
    )
    one_pixel = Canvas(context, cleanup, 1, targets=1, depth=True)
    scene = TexelSizes(gl, cleanup, one_pixel, pairs[0], held).fit(scene, texture_size)
    scenes = [scene.with_uploads(each) for each in conditions]
    targets = 1 + max((target for each in interfaces for target, _ in each.targets), default=0)
    with ExitStack() as briefly:
        width, height = (min(side, _LONGEST_COVERAGE_SIDE) for side in size)
        canvas = Canvas(context, briefly, (width, height), targets=targets, depth=True)
        drawn = [drawn_pixels(canvas.draw(*job)).mean() for job in zip(loaded, scenes, strict=True)]
    canvas = Canvas(context, cleanup, size, targets=targets, depth=False)
    vertices = VertexArrays(gl, cleanup, scene.attributes, scene.primitive)
    roles = attribute_roles(first, quad)
    names = {theirs: own for own, theirs in first.attribute_names.items()}
    attributes = {names.get(n, n): str(roles.get(n, "a ramp")) for n in sorted(first.attributes)}
    workloads = []
    for pair, program, own, share in zip(pairs, loaded, scenes, drawn, strict=True):
        samplers = {n: textures.described(unit) for n, unit in _samplers(pair.interface).items()}
        values = _values_read(pair.interface, own)
        inputs = UsedInputs(size, _FORMAT, pair.build, samplers, values, attributes)
        workloads.append(
            PairWorkload(inputs, float(share), canvas, textures, vertices, program, own)
        )
    return workloads


def names_taken(interface: PairInterface) -> tuple[set[str], set[str], set[str]]:
    """Those that `GivenInputs` can use for this pair's values, textures and roles."""
    parameters = {name for each in interface.parameters for name in _names_of(each)}
    return parameters, set(_samplers(interface)), set(interface.quad.roles)


def _samplers(interface: PairInterface) -> dict[str, TextureUnit]:
    names = {unit: name for name, unit in interface.sampler_names.items()}
    ordered = sorted(interface.samplers, key=lambda each: each.unit)
    return {names.get(each, f"texture[{each.unit}]"): each for each in ordered}


def _images(interface: PairInterface, given: GivenInputs) -> Iterator[tuple[TextureUnit, Image]]:
    for name, sampler in _samplers(interface).items():
        is_flat = sampler.target in (TextureTarget.TEXTURE_2D, TextureTarget.RECT)
        if name in given.textures and not is_flat:
            raise OptionError(f"'{name}' is a {sampler.target.spelling} texture, not a picture")
        if is_flat and (image := given.textures.get(name, given.textures.get(""))):
            yield sampler, image


def _name(parameter: Parameter) -> str:
    return "vertex:" * (parameter.stage is Stage.VERTEX) + parameter.name


def _names_of(parameter: Parameter) -> list[str]:
    """Its own name, then that of the GLSL array or matrix that it is part of, if any."""
    name = _name(parameter)
    return [name] if parameter.stage else list(dict.fromkeys([name, name.partition("[")[0]]))


def _values(
    interfaces: Sequence[PairInterface], given: GivenInputs
) -> Iterator[tuple[Parameter, tuple[float, ...]]]:
    widths = {name: width for each in interfaces for name, width in each.widths.items()}
    for name, numbers in given.values.items():
        if parts := [each for each in widths if name in _names_of(each)]:
            lanes = [widths[each] for each in parts]
            if len(numbers) not in (1, sum(lanes)):
                raise OptionError(f"'{name}' takes {sum(lanes)} numbers, not {len(numbers)}")
            columns = np.split(np.resize(numbers, sum(lanes)), np.cumsum(lanes))
            yield from zip(parts, map(tuple, columns), strict=False)
        elif parts := [each for each in interfaces[0].parameters if _name(each) == name]:
            if len(numbers) > 4:
                raise OptionError(f"'{name}' takes at most 4 numbers, not {len(numbers)}")
            # As in assembly: one number fills all four lanes, and a short vector ends in 0 and 1.
            whole = numbers * 4 if len(numbers) == 1 else (*numbers, *(0, 0, 0, 1)[len(numbers) :])
            yield parts[0], whole


def _values_read(interface: PairInterface, scene: DrawCall) -> Mapping[str, tuple[float, ...]]:
    """A GLSL array or matrix is given whole, as it is set."""
    values: dict[str, tuple[float, ...]] = {}
    for each, width in interface.widths.items():
        name = _names_of(each)[-1] if "." not in each.name else each.name
        values[name] = (*values.get(name, ()), *scene.parameters[each][:width].tolist())
    for each in interface.parameters - interface.widths.keys():
        values[_name(each)] = tuple(scene.parameters[each].tolist())
    return dict(sorted(values.items()))
