"""What comes back from a worker process that raises an exception."""

import pytest
from tblib import pickling_support

from codemotion import ShaderError
from codemotion.project.workers import WorkerError, process_pool
from codemotion.source import Source, Span


class TwoPartError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def fail(kind, pickles_causes):
    if pickles_causes:
        pickling_support.install()  # as Dask does
    raise {
        "cannot be pickled": ValueError("the cause", lambda: None),
        "cannot be unpickled": TwoPartError("the", "cause"),
        "in a shader": ShaderError.at("the cause", Source("text", "a.glsl"), Span(0, 1)),
    }[kind] from ValueError(lambda: None)


@pytest.mark.parametrize(
    ("kind", "raised"),
    [
        ("cannot be pickled", WorkerError),
        ("cannot be unpickled", (WorkerError, TwoPartError)),  # tblib can send that one
        ("in a shader", ShaderError),
    ],
)
@pytest.mark.parametrize("pickles_causes", [False, True])
def test_an_exception_names_its_cause_and_ends_no_other_call(kind, raised, pickles_causes):
    with process_pool(1) as submit:
        failing, other = submit(fail, kind, pickles_causes), submit(abs, -1)
        with pytest.raises(raised, match="the cause"):
            failing.result(60)
        assert other.result(60) == 1
