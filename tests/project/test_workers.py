"""What comes back from a worker process that raises an exception."""

import pytest

from codemotion import ShaderError
from codemotion.project.workers import WorkerError, process_pool
from codemotion.source import Source, Span


class TwoPartError(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def fail(kind):
    raise {
        "cannot be pickled": ValueError("the cause", lambda: None),
        "cannot be unpickled": TwoPartError("the", "cause"),
        "in a shader": ShaderError.at("the cause", Source("text", "a.glsl"), Span(0, 1)),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "raised"),
    [
        ("cannot be pickled", WorkerError),
        ("cannot be unpickled", WorkerError),
        ("in a shader", ShaderError),
    ],
)
def test_an_exception_names_its_cause_and_ends_no_other_call(kind, raised):
    with process_pool(1) as submit:
        failing, other = submit(fail, kind), submit(abs, -1)
        with pytest.raises(raised, match="the cause"):
            failing.result(60)
        assert other.result(60) == 1
