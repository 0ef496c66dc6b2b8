"""The chips' own counts of texts, for benchmarks and tests."""

from collections.abc import Iterable

from bench.corpus.subjects import programs
from codemotion.native import NativeCounts
from codemotion.optimize.native_counts import native_counts
from codemotion.targets import load_target

RADEONS = ("r300", "r500")
PHONES = ("mali400", "vc4", "v3d", "mali-t860", "mali-g31", "adreno320")


def compile_all(pairs: Iterable[tuple[str | None, str]], chip: str) -> list[NativeCounts]:
    """Raises `UnavailableError` if the compilers are not installed."""
    return [native_counts([programs(*pair)], load_target(chip))[0] for pair in pairs]
