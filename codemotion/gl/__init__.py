"""The real OpenGL driver: loads programs, compares their pictures and times them.

ARB and GLSL are loaded unchanged. NV and Direct3D 9 programs are translated to GLSL first.

Importing this package needs neither OpenGL nor the `gl` extra. Opening a `Driver` needs both.
"""

from codemotion.gl.builds import TRANSLATED, compare_builds, drawables, is_translated, screen_quad
from codemotion.gl.comparison import Difference, compare
from codemotion.gl.driver import Driver
from codemotion.gl.timing import Timing, time_pairs
from codemotion.languages.arb.drawable import ArbPair as Pair
from codemotion.languages.drawing.drawable import DriverError
from codemotion.verify import Verdict

__all__ = [
    "TRANSLATED",
    "Difference",
    "Driver",
    "DriverError",
    "Pair",
    "Timing",
    "Verdict",
    "compare",
    "compare_builds",
    "drawables",
    "is_translated",
    "screen_quad",
    "time_pairs",
]
