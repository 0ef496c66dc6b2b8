"""HiGHS may have other users in the process, and may fail."""

from concurrent.futures import ThreadPoolExecutor

import highspy
import pytest

import codemotion

VERTEX = "attribute vec4 p; varying vec2 uv; void main() { gl_Position = p; uv = p.xy; }"
FRAGMENT = """varying vec2 uv; uniform sampler2D t;
void main() { gl_FragColor = texture2D(t, uv + 0.25) + texture2D(t, uv - 0.25); }"""


def own_solve():
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("threads", 2)
    solver.addConstr(solver.addVariable(0, 4, obj=-1) <= 3)
    assert solver.run() == highspy.HighsStatus.kOk
    return solver.getObjectiveValue()


def optimized():
    result = codemotion.optimize(VERTEX, FRAGMENT)
    assert (result.gain_from_motion, result.warnings) == (2, ())
    return result.vertex, result.fragment


def test_neither_disturbs_the_other_in_any_order_or_thread():
    expected = {own_solve: -3, optimized: optimized()}
    orders = [(own_solve, optimized, own_solve), (optimized, own_solve, optimized)]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        runs = [
            (job, thread.submit(job))
            for thread, order in zip((first, second), orders, strict=True)
            for job in order
        ]
    assert [run.result() for _, run in runs] == [expected[job] for job, _ in runs]


def test_a_solver_that_gives_no_answer_is_reported(monkeypatch):
    monkeypatch.setattr(highspy.Highs, "run", lambda self: highspy.HighsStatus.kError)
    result = codemotion.optimize(VERTEX, FRAGMENT)
    assert not result.changed
    assert [warning.message for warning in result.warnings] == [
        "not improved further, because the solver gave no answer (HiGHS: Not Set)"
    ]


def test_an_exception_in_the_solver_reaches_the_caller(monkeypatch):
    def run(self):
        raise MemoryError

    monkeypatch.setattr(highspy.Highs, "run", run)
    with pytest.raises(MemoryError):
        codemotion.optimize(VERTEX, FRAGMENT)
