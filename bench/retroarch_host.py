"""Has the real RetroArch draw a preset. It needs Debian's `retroarch` and a display."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 200, 150  # not a power of two, so that the texture is padded
LEVELS = 2
FRAMES = 5  # it runs three, and draws two more to take the screenshot
_SETTINGS = {
    "video_driver": "gl",
    "video_shader_enable": "true",
    "video_gpu_screenshot": "true",
    "video_font_enable": "false",
    "video_vsync": "false",
    "video_window_custom_size_enable": "true",  # a window of our own size
    "builtin_imageviewer_enable": "true",
    "suspend_screensaver_enable": "false",  # its helper can hang RetroArch
    "pause_nonactive": "false",  # two at once take the focus from each other
    "config_save_on_exit": "false",
    "aspect_ratio_index": 23,  # a viewport of our own
    **dict.fromkeys(("audio_driver", "menu_driver", "input_joypad_driver"), "null"),
}


def source_picture() -> Image.Image:
    """Gradients, flat blocks and single pixels, as in a game."""
    random = np.random.default_rng(1)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    pixels = np.stack([x * 255 // WIDTH, y * 255 // HEIGHT, (x + 2 * y) % 256], axis=-1)
    palette = random.integers(0, 256, (6, 3))
    for side, region in ((8, x < 70), (1, x > 150)):
        pixels[region] = palette[random.integers(0, 6, x.shape)[y // side, x // side]][region]
    return Image.fromarray(pixels.astype(np.uint8))


def screenshot(
    preset: Path, size: tuple[int, int], picture: Image.Image | None = None, frames: int = 3
) -> np.ndarray | None:
    """By default frame number `FRAMES`, in a window of this size. None if it fails to load."""
    sizes = {
        f"{prefix}_{side}": pixels
        for prefix in ("custom_viewport", "video_windowed_position")
        for side, pixels in zip(("width", "height"), size, strict=True)
    }
    with TemporaryDirectory() as name:
        folder = Path(name)
        (picture or source_picture()).save(folder / "in.png")
        lines = (f'{key} = "{value}"\n' for key, value in (_SETTINGS | sizes).items())
        (folder / "ra.cfg").write_text("".join(lines))
        command = ["retroarch", "-v", "-c", "ra.cfg", "--set-shader", preset.absolute()]
        command += ["--max-frames", str(frames), "--max-frames-ss"]
        command += ["--max-frames-ss-path", "out.png"]
        environment = os.environ | {"HOME": name, "XDG_CONFIG_HOME": name}
        done = subprocess.run(
            [*command, "in.png"],
            cwd=folder,
            env=environment,
            capture_output=True,
            errors="replace",
            timeout=300,
        )
        if "Stock GLSL shaders will be used" in done.stdout + done.stderr:  # the only sign
            return None
        return np.asarray(Image.open(folder / "out.png").convert("RGB"), int)


def matching_share(first: np.ndarray, second: np.ndarray) -> float:
    """Of the pixels whose colours are within `LEVELS`."""
    return float((abs(first[..., :3].astype(int) - second[..., :3]).max(axis=-1) <= LEVELS).mean())
