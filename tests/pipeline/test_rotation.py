"""The count of buffers that a run takes turns with."""

from itertools import product, repeat
from types import SimpleNamespace

import pytest

from codemotion.pipeline import filters
from codemotion.pipeline.backends.rotation import count_buffers, rotate
from examples.acoustic_wave import wave


@pytest.mark.parametrize(("step", "count"), [(wave, 2), (filters.jacobi(), 2)])
def test_a_wave_needs_no_more_than_one_field_does(step, count):
    assert count_buffers(step.passes[0], step.arrays) == count


def test_the_count_holds_for_any_moves_and_any_length_of_run():
    fields = range(3)
    for sources, dying in product(product([None, 0, 1, 2, 3], repeat=3), range(8)):
        moves = {field: array for field, array in enumerate(sources) if array is not None}
        overwritable = tuple(n for n in fields if dying >> n & 1 and n not in sources)
        update = SimpleNamespace(fields=3, moves=moves, overwritable=overwritable)
        state, owned = [object() for _ in range(4)], []
        for _, outs in rotate(repeat(update, 30), state, owned, object):
            still_read = [each for n, each in enumerate(state) if n not in overwritable]
            assert len(set(outs.values()) - set(still_read)) == len(outs)
        assert len(owned) == count_buffers(update, 4)
