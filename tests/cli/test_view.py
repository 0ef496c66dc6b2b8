import ctypes
import os
import re
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageGrab

from codemotion.passes import read_preset
from codemotion.passes.drawing.viewer import ParameterMenu
from tests.support.display import virtual_display
from tests.support.retroarch_shaders import GAIN
from tests.support.small_project import BOTH, make, run

# The product of each pixel and the one a quarter of the image to its right.
SHADER = BOTH.replace("{0.25, 0.125}", "{0.25, 0}")
GREEN, BLUE = (0, 255, 0), (0, 0, 255)


@pytest.fixture(scope="module")
def display():
    with virtual_display() as name:
        yield name


def view(display, *arguments):
    """In a process of its own, because PyOpenGL settles on EGL or GLX once."""
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "PYOPENGL_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment |= {"DISPLAY": display} if display else {}
    command = [sys.executable, "-c", "from codemotion.cli import main; main()", "view", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True)


def wait_for(display, window, is_ready):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline and window.poll() is None:
        if is_ready(screen := np.asarray(ImageGrab.grab(xdisplay=display))):
            return screen
        time.sleep(0.1)
    window.kill()
    return pytest.fail(f"the window never showed it: {window.communicate()[1]}")


def test_the_window_shows_both_sides_on_the_image_with_live_times(display):
    make({"a.vfp": SHADER})
    image = Image.new("RGB", (128, 64), BLUE)
    image.paste((255, 255, 0), (0, 0, 64, 32))
    image.paste((0, 255, 255), (64, 0, 128, 32))
    image.save("flag.png")
    with view(display, "a.vfp", "--image", "flag.png") as window:
        try:
            screen = wait_for(display, window, lambda screen: tuple(screen[280, 1020]) == BLUE)
            wait_for(display, window, lambda later: (later[:32] != screen[:32]).any())
        finally:
            window.terminate()
    original, optimized = screen[32:288, :512], screen[32:288, 520:1032]
    assert (original == optimized).all()
    assert [tuple(original[64, x]) for x in (64, 192, 400)] == [(255, 255, 0), GREEN, (0, 255, 255)]


def test_it_closes_after_the_frames_asked_for_and_prints_the_times(display):
    make({"a.vfp": SHADER})
    with view(display, "a.vfp", "--frames", "3") as window:
        output, errors = window.communicate(timeout=60)
    assert window.returncode == 0, errors
    assert re.match(r"original [\d.]+ ms, optimized [\d.]+ ms: [\d.]+ of the time", output)


def test_no_display_is_an_error_without_a_traceback():
    make({"a.vfp": SHADER})
    with view(None, "a.vfp", "--frames", "1") as window:
        _, errors = window.communicate(timeout=60)
    assert window.returncode == 2
    assert errors.startswith("codemotion: error: view needs a display")
    assert "install" not in errors.lower()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (".", "view shows one pair, but there are 2"),
        ("a.vfp --image b.vfp", "cannot read the image"),
    ],
)
def test_refusals(arguments, message):
    make({"a.vfp": SHADER, "b.vfp": SHADER})
    assert message in run("view", *arguments.split(), status=2).stderr


def press(display, key):
    """As a keyboard would. With no window manager, keys go to the window under the pointer."""
    x11, xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    server = ctypes.c_void_p(x11.XOpenDisplay(display.encode()))
    xtest.XTestFakeMotionEvent(server, 0, 100, 100, 0)
    code = x11.XKeysymToKeycode(server, x11.XStringToKeysym(key.encode())) & 0xFF
    for is_down in (True, False):
        xtest.XTestFakeKeyEvent(server, code, is_down, 0)
    x11.XCloseDisplay(server)


def test_the_keys_change_a_preset_s_parameter_on_both_sides(display):
    make({"gain.glsl": GAIN, "a.glslp": "shaders = 1\nshader0 = gain.glsl\n"})
    image = Image.new("RGB", (128, 64), (0, 0, 200))
    image.paste((200, 0, 0), (0, 0, 128, 32))
    image.save("flag.png")

    def shows(level):
        expected = [[[level, 0, 0]] * 2, [[0, 0, level]] * 2]
        return lambda screen: screen[np.ix_([40, 280], [10, 1020])].tolist() == expected

    with view(display, "a.glslp", "--image", "flag.png", "--set", "GAIN=0.25") as window:
        try:
            wait_for(display, window, shows(50))
            press(display, "Right")
            wait_for(display, window, shows(100))
            press(display, "q")
            assert "--set GAIN=0.5" in window.communicate(timeout=60)[0]
        finally:
            window.terminate()


def test_the_menu_keeps_to_a_parameter_s_range():
    second = '#pragma parameter B "No step" 5 0 20\n'
    make({"gain.glsl": GAIN + second, "a.glslp": "shaders = 1\nshader0 = gain.glsl\nB = 7\n"})
    menu = ParameterMenu(read_preset("a.glslp").graph)
    for key in ("right", "right", "right", "up", "left"):
        menu.press(key)
    assert menu.changed == {"GAIN": 1, "B": 5}
    assert menu.lines()[0] == "B = 5    No step (0 to 20)"
    menu.press("backspace")
    assert menu.values == {"GAIN": 1, "B": 7}
