"""Finds the indices that unrolling would make constant and out of range, which does not compile.

    for (int i = 0; i < 4; i++) if (i > 0) sum += tap[i - 1];

The condition keeps `tap[-1]` from being read, but not from being written out.
"""

from collections.abc import Collection, Sequence

from codemotion.languages.glsl import tree
from codemotion.languages.glsl.parsing.constant_expressions import folder_for, index_out_of_range
from codemotion.languages.glsl.parsing.constant_folding import ConstantFolder


def has_index_out_of_range(
    body: tree.Node, counter: tree.Variable, counts: Sequence[float], units: Collection[tree.Unit]
) -> bool:
    """Under any macros, so an index or a length that they decide counts too."""
    nodes = tree.descendants(body)
    indices = [n for n in nodes if isinstance(n, tree.Index) and _becomes_constant(n, counter)]
    if not indices:
        return False
    parts = (part for each in indices for part in tree.descendants(each))
    if any(isinstance(part, tree.Expression) and part.is_open for part in parts):
        return True
    folder = ConstantFolder()
    for unit in units:
        folder.pending += folder_for(unit).pending
    for count in counts:
        folder.pending.append((counter, tree.Literal(count, type=counter.type)))
        if any(index_out_of_range(each, folder) is not None for each in indices):
            return True
    return False


def _becomes_constant(node: tree.Index, counter: tree.Variable) -> bool:
    names = [each for each in tree.descendants(node.index) if isinstance(each, tree.Name)]
    others = [each for each in names if each.variable is not counter]
    return len(others) < len(names) and all(
        each.is_open or "const" in each.variable.qualifiers for each in others
    )
