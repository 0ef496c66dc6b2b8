"""Float textures of random texels or flat patches, for every target."""

from collections.abc import Sequence
from contextlib import ExitStack
from math import prod

import numpy as np

from codemotion.gl.context import GlContext
from codemotion.gl.workloads import Image, UsedTexture
from codemotion.languages.drawing.drawable import GL, DriverError, PairInterface, TextureUnit
from codemotion.languages.texture_target import TextureTarget
from codemotion.verify.arithmetic import Values
from codemotion.verify.conditions import Array

_LARGEST_SOLID = 32  # texels a side, for 3D textures and cube maps
_PATCHES, _FLAT_SIDE = 4, 16  # along one side of a flat texture: patches, texels
_MOST_TEXELS = 2**18


class BoundTextures:
    """Binds a texture for each sampler until `cleanup` closes.

    They are bilinear and repeat, so a lookup is continuous, and any change of coordinate shows.
    `varied` adds mipmaps where a bias reads them, and a black patch for masks and kills to find.
    """

    def __init__(
        self,
        context: GlContext,
        cleanup: ExitStack,
        interfaces: Sequence[PairInterface],
        size: tuple[int, int],
        seed: int = 0,
        *,
        varied: bool = False,
    ) -> None:
        gl = self._gl = context.gl
        largest = context.moderngl.info["GL_MAX_TEXTURE_SIZE"]
        if not 1 <= min(size) <= max(size) <= largest:
            raise DriverError(f"this driver's textures have 1 to {largest} texels a side")
        biased = {sampler for interface in interfaces for sampler in interface.biased}
        self.samplers = {sampler for interface in interfaces for sampler in interface.samplers}
        self._largest, self._seed = largest, seed
        self._mipmapped = {each for each in biased if varied and _has_mipmaps(each)}
        self._texels = {each: _random_texels(each, size, seed, varied) for each in self.samplers}
        self._painted: set[TextureUnit] = set()
        self._handles: dict[TextureUnit, int] = {}
        self._files: dict[TextureUnit, Image] = {}
        for sampler in self.samplers:
            target, handle = self._select(sampler), int(gl.glGenTextures(1))
            cleanup.callback(gl.glDeleteTextures, [handle])
            gl.glBindTexture(target, handle)
            self._handles[sampler] = handle
            _configure(gl, sampler, target, mipmaps=sampler in self._mipmapped)
            self._upload(sampler, self._texels[sampler])

    def bind(self) -> None:
        """Again, after other textures have had their units."""
        for sampler, handle in self._handles.items():
            self._gl.glBindTexture(self._select(sampler), handle)
            if self._gl.glBindSampler:
                self._gl.glBindSampler(sampler.unit, 0)

    def described(self, sampler: TextureUnit) -> UsedTexture:
        if image := self._files.get(sampler):
            stored = "rgba8" if image.pixels.dtype == np.uint8 else "float"
            return UsedTexture(image.name, image.size, stored, "linear", "clamp_to_edge")
        width, height, *_ = *self._texels[sampler].shape[-2::-1], 1
        wrap = "repeat" if _repeats(sampler) else "clamp_to_edge"
        return UsedTexture("noise", (width, height), "float", "linear", wrap)

    def load_file(self, sampler: TextureUnit, image: Image) -> None:
        """A picture of 8 bits stays so, since that is quicker to filter."""
        if max(image.size) > self._largest:
            raise DriverError(
                f"{image.name}: this driver's textures have {self._largest} texels a side at most"
            )
        self._files[sampler] = image
        self._upload(sampler, image.pixels[::-1])
        _set_wrapping(self._gl, self._select(sampler), repeats=False)

    def load_image(self, image: Values) -> None:
        """Every 2D and rectangle texture becomes the image, and no longer repeats."""
        for sampler in self.samplers:
            if sampler.target in (TextureTarget.TEXTURE_2D, TextureTarget.RECT):
                self._upload(sampler, image)
                _set_wrapping(self._gl, self._select(sampler), repeats=False)

    def paint(
        self, sampler: TextureUnit, palette: Array | None, size: tuple[int, int] | None
    ) -> None:
        """Flat patches of these colours, at this size. With neither, the random texels return."""
        if palette is None and size is None:
            if sampler in self._painted:
                self._painted.remove(sampler)
                self._upload(sampler, self._texels[sampler])
            return
        self._painted.add(sampler)
        cells: Values = self._texels[sampler]
        if palette is not None:
            shape = _shape(sampler, (_PATCHES, _PATCHES))
            order = np.random.default_rng([self._seed, sampler.unit]).permutation(prod(shape))
            cells = palette[order.reshape(shape) % len(palette)]
        width, height = (min(side, self._largest) for side in size or (_FLAT_SIDE, _FLAT_SIDE))
        shape = _shape(sampler, (width, min(height, _MOST_TEXELS // width)))
        for axis, side in enumerate(shape):
            # Coordinates near zero round in ways that no nudge shows, so no edge lies there.
            count, shift = cells.shape[axis], side // (2 * cells.shape[axis])
            cells = cells.take((np.arange(side) + shift) * count // side, axis, mode="wrap")
        self._upload(sampler, cells)

    def _select(self, sampler: TextureUnit) -> int:
        """Makes its unit the active one, and returns its target."""
        self._gl.glActiveTexture(self._gl.GL_TEXTURE0 + sampler.unit)
        return int(getattr(self._gl, sampler.target.gl_name))

    def _upload(self, sampler: TextureUnit, texels: Values) -> None:
        gl = self._gl
        target, stored, given = self._select(sampler), gl.GL_RGBA32F, gl.GL_RGBA
        images = [(target, texels)]
        if sampler.target is TextureTarget.CUBE:
            images = list(enumerate(texels, gl.GL_TEXTURE_CUBE_MAP_POSITIVE_X))
        for face, image in images:
            shape = image.shape[-2::-1]
            if sampler.target.is_shadow:
                stored, given, image = gl.GL_DEPTH_COMPONENT24, gl.GL_DEPTH_COMPONENT, image[..., 0]
            kind = gl.GL_FLOAT
            if image.dtype == np.uint8:
                stored, kind, data = gl.GL_RGBA8, gl.GL_UNSIGNED_BYTE, np.ascontiguousarray(image)
            else:
                data = np.ascontiguousarray(image, np.float32)
            define = getattr(gl, f"glTexImage{len(shape)}D")
            define(face, 0, stored, *shape, 0, given, kind, data)
        if sampler in self._mipmapped:
            gl.glGenerateMipmap(target)

    def filter(self, *, linear: bool) -> None:
        """Switches between bilinear and nearest lookups, without mipmaps."""
        gl = self._gl
        for target in map(self._select, self.samplers):
            for which in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
                gl.glTexParameteri(target, which, gl.GL_LINEAR if linear else gl.GL_NEAREST)

    def shift_detail(self, levels: float) -> None:
        """Adds to the level of detail of every lookup that has mipmaps."""
        gl = self._gl
        for sampler in self.samplers:
            if not sampler.target.is_rectangle:
                gl.glTexParameterf(self._select(sampler), gl.GL_TEXTURE_LOD_BIAS, levels)


def _random_texels(sampler: TextureUnit, size: tuple[int, int], seed: int, patch: bool) -> Values:
    kind = list(TextureTarget).index(sampler.target)
    generator = np.random.default_rng([seed, sampler.unit, kind])
    texels = generator.random((*_shape(sampler, size), 4), dtype=np.float32)
    if patch and sampler.target is TextureTarget.TEXTURE_2D:
        texels[:3, :3] = 0
    return texels


def _shape(sampler: TextureUnit, size: tuple[int, int]) -> tuple[int, ...]:
    """Slices or faces, then rows, then columns."""
    if len(sampler.target.coordinates) < 3:
        return size[: len(sampler.target.coordinates)][::-1]
    side = min(*size, _LARGEST_SOLID)
    return 6 if sampler.target is TextureTarget.CUBE else side, side, side


def _repeats(sampler: TextureUnit) -> bool:
    return not (sampler.target.is_rectangle or sampler.target is TextureTarget.CUBE)


def _has_mipmaps(sampler: TextureUnit) -> bool:
    # Rectangles allow none, and a cube map's level of detail jumps from face to face.
    return _repeats(sampler) and not sampler.target.is_shadow


def _set_wrapping(gl: GL, target: int, *, repeats: bool) -> None:
    for axis in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T, gl.GL_TEXTURE_WRAP_R):
        gl.glTexParameteri(target, axis, gl.GL_REPEAT if repeats else gl.GL_CLAMP_TO_EDGE)


def _configure(gl: GL, sampler: TextureUnit, target: int, *, mipmaps: bool) -> None:
    _set_wrapping(gl, target, repeats=_repeats(sampler))
    minify = gl.GL_LINEAR_MIPMAP_LINEAR if mipmaps else gl.GL_LINEAR
    gl.glTexParameteri(target, gl.GL_TEXTURE_MIN_FILTER, minify)
    gl.glTexParameteri(target, gl.GL_TEXTURE_MAG_FILTER, gl.GL_LINEAR)
    if sampler.target.is_shadow:
        gl.glTexParameteri(target, gl.GL_TEXTURE_COMPARE_MODE, gl.GL_COMPARE_R_TO_TEXTURE)
