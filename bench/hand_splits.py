"""Times the gallery's presets with added passes, beside controls that were split by hand.

    python -m bench.hand_splits [--picture docs/images/passes.png]

docs/figures.md has the method. The exit status is 1 if a control is faster.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bench.frame_times import NOISE, frame_times, open_driver
from bench.gallery import SHADERS
from bench.printing import table
from codemotion.gl import Driver
from codemotion.passes import PassGraph, Renderer, optimize_graph, read_preset

NAMES = ("tube", "bevel")
_ROUNDS = 200  # the two may be within a hundredth of each other
_SIDE, _SCALE, _GAP, _CAPTION = 32, 6, 8, 20


def original(name: str) -> PassGraph:
    return read_preset(SHADERS / "presets" / f"{name}.glslp").graph


def control(name: str) -> PassGraph:
    return read_preset(SHADERS / "presets" / "controls" / f"{name}.glslp").graph


def sprite() -> Image.Image:
    """A sailing boat, in flat colours."""
    picture = Image.new("RGB", (_SIDE, _SIDE), (96, 168, 240))
    pen = ImageDraw.Draw(picture)
    pen.ellipse((22, 2, 29, 9), (255, 224, 96))
    pen.rectangle((0, 26, 31, 31), (24, 64, 160))
    pen.polygon([(14, 3), (14, 20), (3, 20)], (248, 248, 240))
    pen.polygon([(17, 8), (17, 20), (26, 20)], (224, 56, 48))
    pen.polygon([(3, 23), (28, 23), (23, 28), (8, 28)], (136, 72, 32))
    pen.line((15, 2, 15, 22), (48, 32, 24))
    return picture


def figure(driver: Driver, split: dict[str, PassGraph]) -> Image.Image:
    """For each preset, a row: its input, the original, the added pass and the rewrite."""
    side, step = _SIDE * _SCALE, _SIDE * _SCALE + _GAP
    sheet = Image.new("RGB", (4 * step - _GAP, len(split) * (step + _CAPTION) - _GAP), "white")
    for row, (name, graph) in enumerate(split.items()):
        panels = {"input": np.asarray(sprite())}
        for caption, each in ((f"{name}.glslp", original(name)), ("with the added pass", graph)):
            with Renderer(driver, each, panels["input"], (side, side)) as renderer:
                renderer.draw()
                if each is graph:
                    held = renderer.read(each.passes[0].name)[..., :3]
                    panels["the added pass, once a texel"] = np.uint8(held / held.max() * 255)
                panels[caption] = renderer.read()[..., :3]
        for column, (caption, pixels) in enumerate(panels.items()):
            x, y = column * step, row * (step + _CAPTION)
            ImageDraw.Draw(sheet).text((x, y + 2), caption, "black", font_size=13)
            panel = Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST)
            sheet.paste(panel, (x, y + _CAPTION))
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="also draw the README's picture")
    arguments = parser.parse_args()
    rows, split, is_met = [], {}, True
    with open_driver() as driver:
        for name in NAMES:
            result = optimize_graph(original(name), add_passes=True)
            split[name] = result.graph
            before, ours, by_hand = frame_times(
                driver, [original(name), split[name], control(name)], _ROUNDS
            )
            is_met &= ours <= by_hand * (1 + NOISE)
            error = f"{result.pass_changes[-1].error:g}"
            rows.append((name, f"{ours / before:.2f}", f"{by_hand / before:.2f}", error))
        if arguments.picture:
            figure(driver, split).save(arguments.picture, optimize=True)
    print(table(("Preset", "`--add-passes`", "Split by hand", "Error, in levels"), rows))
    raise SystemExit(not is_met)


if __name__ == "__main__":
    main()
