"""The names under which RetroArch offers textures to a pass.

A name is a stem, such as `PassPrev2`, and one of `SUFFIXES`. In a graph the sampler `<stem>Texture`
stands for all four, so it is bound even if the shader asks only for the size.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace

from codemotion.passes.graph import INPUT, RenderPass, Sampling, words_in

SUFFIXES = ("Texture", "TextureSize", "InputSize", "TexCoord")
PREFIXES = ("", "ruby")  # the second is from the days of bsnes
EARLIER_FRAMES = 7


def offered_stems(
    earlier: Sequence[RenderPass], readings: Sequence[Sampling], feedback: Sampling
) -> dict[str, Sampling]:
    """For the pass that follows `earlier`.

    Filter and wrap mode belong to a texture, not to a sampler. `readings` has those of the input
    and then of each earlier pass, as the pass that directly follows states them.
    """
    count = len(earlier)
    stems = {"": readings[count], "Orig": readings[0], "Feedback": feedback}
    if count:
        stems[f"PassPrev{count + 1}"] = readings[0]
    for number, each in enumerate(earlier, 1):
        for stem in filter(None, (f"Pass{number}", f"PassPrev{count + 1 - number}", each.alias)):
            stems[stem] = readings[number]
    for ago in range(EARLIER_FRAMES):
        stems[f"Prev{ago or ''}"] = replace(readings[0], source=INPUT, frames_ago=ago + 1)
    return stems


def shadowed_names(samplers: Mapping[str, Sampling], active: Container[str]) -> set[str]:
    """Where a program uses two names for one thing, RetroArch sets only the one it offers first."""
    shadowed: set[str] = set()
    for suffix in SUFFIXES:
        taken: set[object] = set()
        for sampler, read in samplers.items():
            stem = sampler.removesuffix("Texture")
            thing = stem if stem in ("", "Feedback") else read
            for name in (prefix + stem + suffix for prefix in PREFIXES):
                if name in active and thing in taken:
                    shadowed.add(name)
                elif name in active:
                    taken.add(thing)
    return shadowed


def used_samplers(text: str, stems: dict[str, Sampling]) -> dict[str, Sampling]:
    """Those that the text names in any branch. A bare stem counts where tokens are pasted."""
    words = words_in(text)
    pasted = words if "##" in text else frozenset()

    def is_used(stem: str) -> bool:
        names = (prefix + stem + suffix for prefix in PREFIXES for suffix in SUFFIXES)
        return not stem or stem in pasted or not words.isdisjoint(names)

    return {f"{stem}Texture": read for stem, read in stems.items() if is_used(stem)}
