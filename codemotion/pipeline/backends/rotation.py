"""Chooses the buffer that each step writes a field to, so that a run takes turns with a few."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, repeat
from typing import Protocol, TypeVar


class Update(Protocol):
    """What a `FieldUpdate` and a `FormulaPass` both say about the arrays that they replace."""

    @property
    def fields(self) -> int: ...

    @property
    def moves(self) -> Mapping[int, int]: ...

    @property
    def overwritable(self) -> tuple[int, ...]: ...


U = TypeVar("U", bound=Update)
B = TypeVar("B")


def rotate(
    updates: Iterable[U],
    state: list[B],
    owned: list[B],
    new_buffer: Callable[[], B],
    final_buffer: Callable[[int], B] | None = None,
    unused: Sequence[B] = (),
) -> Iterator[tuple[U, dict[int, B]]]:
    """Each update, with the buffers of the fields that it computes, while `state` has its inputs.

    Only buffers of `owned` are overwritten. Its `unused` serve first, and new ones are added to it.
    The last update writes a field to `final_buffer(field)`, if that is given.
    """
    spares = list(unused)

    def spare_buffer(_field: int) -> B:
        if not spares:
            owned.append(new_buffer())
        return spares.pop() if spares else owned[-1]

    for update, following in pairwise(chain(updates, [None])):
        assert update
        if following or not final_buffer:
            dying = (state[field] for field in update.overwritable)
            spares += (each for each in dying if each in owned and state.count(each) == 1)
        buffer_for = spare_buffer if following else final_buffer or spare_buffer
        outs = {n: buffer_for(n) for n in range(update.fields) if n not in update.moves}
        yield update, outs
        replaced = dict.fromkeys(state[: update.fields])
        state[: update.fields] = [
            outs[n] if n in outs else state[update.moves[n]] for n in range(update.fields)
        ]
        freed = (each for each in replaced if each in owned and each not in state)
        spares[:] = dict.fromkeys([*spares, *freed])


def count_buffers(update: Update, arrays: int) -> int:
    """Those that any count of repetitions needs, beside the inputs."""
    state, owned = [object() for _ in range(arrays)], list[object]()
    # A chain of moves is no longer than the fields, so after so many steps nothing new happens.
    for _ in rotate(repeat(update, update.fields + 2), state, owned, object):
        pass
    return len(owned)
