"""Compares, as data, what the host and the linker see of two pairs."""

from codemotion.proof.stages import SymbolicPair
from codemotion.source import Stage


def changed_declaration(
    original: SymbolicPair, rewritten: SymbolicPair, *, exclusive_pair: bool
) -> str | None:
    """One sentence. A rewrite may add and drop declarations, unless they are required."""
    uniforms = {**original.vertex.declarations.uniforms, **original.fragment.declarations.uniforms}
    for stage, old, new in zip((Stage.VERTEX, Stage.FRAGMENT), original, rewritten, strict=True):
        before, after = old.declarations, new.declarations
        for key in sorted(before.required ^ after.required):
            which = "original" if key in before.required else "rewritten"
            return f"Only the {which} {stage} program has {key}."
        expected = {**uniforms, **before.uniforms, **before.own}
        expected |= {} if exclusive_pair else before.varyings
        for key, found in {**after.uniforms, **after.own, **after.varyings}.items():
            if expected.get(key, found) != found:
                return (
                    f"The rewritten {stage} program declares {key} as '{found}',"
                    f" where the original has '{expected[key]}'."
                )
    return None
