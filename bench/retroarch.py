"""Has the real RetroArch draw libretro's shaders and their rewrites for `--host retroarch`.

    xvfb-run -s '-screen 0 1024x768x24' python -m bench.retroarch [--match crt] [--save DIR]

Needs Debian's `retroarch`, CODEMOTION_SHADER_LIST and CODEMOTION_REAL_SHADERS. docs/figures.md has
the method. The exit status is 1 if a rewrite does not load or does not match.
"""

import argparse
import os
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

import codemotion
from bench import workers
from bench.corpus.subjects import Subject, real_glsl_subjects
from bench.printing import table

WIDTH, HEIGHT = 200, 150  # not a power of two, so that the texture is padded
LEVELS = 2
SHARES = {3: 0.999, 2.5: 0.99}  # of the pixels that must match, by scale
_SETTINGS = {
    "video_driver": "gl",
    "video_shader_enable": "true",
    "video_gpu_screenshot": "true",
    "video_font_enable": "false",
    "video_vsync": "false",
    "builtin_imageviewer_enable": "true",
    "suspend_screensaver_enable": "false",  # its helper can hang RetroArch
    "config_save_on_exit": "false",
    "aspect_ratio_index": 23,  # a viewport of our own
    **dict.fromkeys(("audio_driver", "menu_driver", "input_joypad_driver"), "null"),
}


class Match(NamedTuple):
    name: str
    shares: dict[float, float]  # of the pixels that match, by scale; empty if one did not load
    fault: str = ""
    is_flat: bool = False  # the original draws one colour, so a match says little


def source_picture() -> Image.Image:
    """Gradients, flat blocks and single pixels, as in a game."""
    random = np.random.default_rng(1)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    pixels = np.stack([x * 255 // WIDTH, y * 255 // HEIGHT, (x + 2 * y) % 256], axis=-1)
    palette = random.integers(0, 256, (6, 3))
    for side, region in ((8, x < 70), (1, x > 150)):
        pixels[region] = palette[random.integers(0, 6, x.shape)[y // side, x // side]][region]
    return Image.fromarray(pixels.astype(np.uint8))


def screenshot(shader: str, scale: float) -> np.ndarray | None:
    """The third frame of a preset of one pass, with nearest filtering. None if it fails to load."""
    width, height = round(WIDTH * scale), round(HEIGHT * scale)
    sizes = {"custom_viewport_width": width, "custom_viewport_height": height, "video_scale": 4}
    with TemporaryDirectory() as name:
        folder = Path(name)
        source_picture().save(folder / "in.png")
        (folder / "a.glsl").write_bytes(shader.encode("utf-8", "surrogateescape"))
        (folder / "a.glslp").write_text("shaders = 1\nshader0 = a.glsl\nfilter_linear0 = false\n")
        lines = (f'{key} = "{value}"\n' for key, value in (_SETTINGS | sizes).items())
        (folder / "ra.cfg").write_text("".join(lines))
        command = ["retroarch", "-v", "-c", "ra.cfg", "--set-shader", folder / "a.glslp"]
        command += ["--max-frames", "3", "--max-frames-ss", "--max-frames-ss-path", "out.png"]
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


def compare(subject: Subject, save: Path | None) -> Match | None:
    """None if there is no rewrite."""
    try:
        result = codemotion.optimize(subject.vertex, subject.fragment, host="retroarch")
    except codemotion.ShaderError:
        return None
    if not result.changed:
        return None
    shares = {}
    for scale in SHARES:
        before, after = (screenshot(text, scale) for text in (subject.fragment, result.fragment))
        if before is None or after is None:
            return Match(subject.name, {}, "original" if before is None else "rewrite")
        shares[scale] = float((abs(before - after).max(axis=-1) <= LEVELS).mean())
        if save and shares[scale] < SHARES[scale]:
            save.mkdir(parents=True, exist_ok=True)
            both = Image.fromarray(np.hstack([before, after]).astype(np.uint8))
            both.save(save / f"{Path(subject.name).stem}-{scale}.png")
    return Match(subject.name, shares, is_flat=bool((before == before[0, 0]).all()))


def report(matches: list[Match]) -> bool:
    drawn = [each for each in matches if each.shares]
    misses = {s: [m for m in drawn if m.shares[s] < least] for s, least in SHARES.items()}
    rows = []
    for scale, missed in misses.items():
        names = (f"{Path(each.name).stem} ({each.shares[scale]:.1%})" for each in missed)
        exact = sum(each.shares[scale] == 1 for each in drawn)
        rows.append((f"{scale}x", f"{SHARES[scale]:.1%}", len(drawn), exact, ", ".join(names) or 0))
    print(table(("Scale", "Bar", "Drawn", "Match in every pixel", "Below the bar"), rows))
    faults = {
        which: [m.name for m in matches if m.fault == which] for which in ("original", "rewrite")
    }
    print(
        f"\nOf {len(matches)} rewrites, {len(faults['rewrite'])} do not load, and the originals of "
        f"{len(faults['original'])} do not. {sum(m.is_flat for m in drawn)} draw one flat colour."
    )
    print(*(f"  {which}: {name}" for which in faults for name in faults[which]), sep="\n")
    return not (faults["rewrite"] or any(misses.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only shaders with this in their name")
    parser.add_argument("--save", type=Path, help="a folder for the pictures that do not match")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    listed = (each for each in real_glsl_subjects() if each.name.startswith("libretro/"))
    subjects = [each for each in listed if arguments.match in each.name]
    found = workers.each(partial(compare, save=arguments.save), subjects, arguments.jobs)
    raise SystemExit(not report([each for each in found if each]))


if __name__ == "__main__":
    main()
