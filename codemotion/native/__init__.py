"""Mesa's compilers for real chips, run without the chips."""

from codemotion.native.chips import CHIPS
from codemotion.native.compiler import Compiler, compiler_for
from codemotion.native.counts import NativeChange, NativeCounts, StageCounts
from codemotion.native.toolchain import Toolchain, UnavailableError

__all__ = [
    "CHIPS",
    "Compiler",
    "NativeChange",
    "NativeCounts",
    "StageCounts",
    "Toolchain",
    "UnavailableError",
    "compiler_for",
]
