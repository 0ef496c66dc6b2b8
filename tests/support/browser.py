"""Headless Chromium, for looking at a page."""

import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
from PIL import Image

from tests.support.driver import unavailable

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --hide-scrollbars --window-size=1440,1400"
)
# WebGL on the processor, and time for the page to load its modules from the folder.
_WEBGL_FLAGS = (
    "--use-angle=swiftshader --enable-unsafe-swiftshader --allow-file-access-from-files "
    "--virtual-time-budget=10000"
)


class Document(HTMLParser):
    """A page's elements, as tags with their attributes, and its text."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


def load(html, folder, *, dark=False, webgl=False):
    """The document as the browser built it, and a screenshot."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        unavailable("chromium is not on PATH")
    page, shot = folder / "page.html", folder / "shot.png"
    page.write_text(html, encoding="utf-8")
    command = [
        browser,
        *_FLAGS.split(),
        *_WEBGL_FLAGS.split() * webgl,
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
        f"--user-data-dir={folder / 'profile'}",
        f"--blink-settings=preferredColorScheme={0 if dark else 1}",
        f"--screenshot={shot}",
        "--dump-dom",
        page.as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, check=True, timeout=120)
    with Image.open(shot) as image:
        return Document(done.stdout.decode()), np.asarray(image.convert("RGB"))
