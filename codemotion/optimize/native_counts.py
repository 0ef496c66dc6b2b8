"""Hands pairs to the compiler of a target's chip."""

from collections.abc import Sequence

from codemotion.ir.promises import OptionError
from codemotion.languages import language_of
from codemotion.native import CHIPS, Compiler, NativeCounts, compiler_for
from codemotion.optimize.result import Programs
from codemotion.targets import Target


def compiler_of(target: Target | None) -> Compiler:
    """Raises `OptionError`, which says what is missing."""
    if not target or target.chip not in CHIPS:
        named = f"not '{target.name}'" if target else "and none is named"
        raise OptionError(
            f"`native` needs a chip as the target, {named}: choose one of {', '.join(CHIPS)}"
        )
    return compiler_for(target.chip)


def mesa_loads(pair: Programs) -> bool:
    """It does not load NVIDIA's or Direct3D's assembly, so those keep to the estimate."""
    return not any(language_of(each).is_translated(each) for each in pair if each)


def native_counts(pairs: Sequence[Programs], target: Target) -> list[NativeCounts]:
    """Counts an original and its rewrites, all in the first build in which the chip takes it.

    If there is none, they are counted in the target's most usual build.
    """
    compiler = compiler_of(target)
    builds = []
    for texts in language_of(pairs[0].fragment).driver_texts(pairs, target):
        builds.append(texts)
        original = compiler.compile(*texts[0])
        if original.compiler_failed:
            return [original] * len(pairs)
        if not original.refused:
            builds = [texts]
            break
    if not builds:
        why = "the two stages have no version in common"
        return [NativeCounts(CHIPS[target.chip].unit, {}, {}, why)] * len(pairs)
    return [compiler.compile(*each) for each in builds[0]]
