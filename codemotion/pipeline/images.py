"""PNG, JPEG and .npy files, as `codemotion run` reads and writes them."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from codemotion.pipeline.errors import PipelineError

_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_PNG_DEPTH = 24  # where the header has the bits for a channel
_JPEG_QUALITY = 95


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[Any]
    has_alpha: bool = False  # as its last channel
    profile: bytes | None = None  # ICC
    warning: str = ""


def read(path: Path, *, in_color: bool = False) -> Picture:
    """Upright, and with any palette looked up. A .npy is mapped, and not read."""
    try:
        if path.suffix.lower() == ".npy":
            return Picture(np.lib.format.open_memmap(path, "r"))
        return _decode(path.read_bytes(), in_color)
    except UnidentifiedImageError:
        raise PipelineError(f"cannot read {path}: it is not a PNG, a JPEG or a .npy") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise PipelineError(f"cannot read {path}: {error}") from None


def check_writable(path: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    """Refuses a format that would lose channels or bits."""
    if len(shape) not in (2, 3) or max(shape[2:], default=1) > 4:
        raise PipelineError(f"an array of shape {shape} is not a picture: write a .npy")
    form, channels = _FORMATS.get(path.suffix.lower()), (*shape, 1)[2]
    if not form:
        raise PipelineError(f"the output must end in .png, .jpg, .jpeg or .npy: {path}")
    if form == "JPEG" and channels in (2, 4):
        raise PipelineError("a JPEG has no alpha channel: write a .png")
    if dtype != np.uint8 and (form, dtype.name, channels) != ("PNG", "uint16", 1):
        raise PipelineError(
            f"cannot write {channels}-channel {dtype} as {form}: write a .npy, "
            "or round and clamp the values to 0..255 with --dtype uint8"
        )


def encode(path: Path, pixels: NDArray[Any], profile: bytes | None) -> bytes:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    stream = io.BytesIO()
    image.save(stream, _FORMATS[path.suffix.lower()], quality=_JPEG_QUALITY, icc_profile=profile)
    return stream.getvalue()


def _decode(data: bytes, in_color: bool) -> Picture:
    with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as file:
        is_deep = file.format == "PNG" and data[_PNG_DEPTH] == 16
        warning = "only the first frame is read" if getattr(file, "n_frames", 1) > 1 else ""
        image = ImageOps.exif_transpose(file)
    profile, has_alpha = image.info.get("icc_profile"), image.has_transparency_data
    if image.mode.startswith("I"):
        warning = "its transparent shade is read as opaque" if has_alpha else warning
        return Picture(np.asarray(image).astype(np.uint16), False, profile, warning)
    if is_deep:
        warning = "16-bit colour or alpha is read at 8 bits; a .npy would keep all 16"
    is_grey = image.mode in ("1", "L", "LA")
    if image.mode == "CMYK" or (is_grey and in_color):
        profile = None  # it describes other channels
    mode = ("L" if is_grey and not in_color else "RGB") + "A" * has_alpha
    return Picture(np.asarray(image.convert(mode)), has_alpha, profile, warning)
