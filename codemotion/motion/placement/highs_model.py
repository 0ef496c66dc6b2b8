"""A minimization over whole numbers, handed to HiGHS."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

import numpy as np

Terms = list[tuple[int, float]]  # each a variable and its factor

# A count, not a time, so that the answer does not depend on the machine's load.
_MOST_NODES = 400
# Proving a large knapsack optimal takes seconds, and seldom finds another instruction.
_LARGE, _GOOD_ENOUGH = 400, 0.02


class SolverError(Exception):
    """HiGHS gave no solution. The message is its own word for why."""


class IntegerProgram:
    def __init__(self) -> None:
        self._costs: list[float] = []
        self._bounds: list[float] = []
        self._rows: list[tuple[dict[int, float], float]] = []

    def variable(self, cost: float = 0.0, most: int = 1) -> int:
        self._costs.append(cost)
        self._bounds.append(most)
        return len(self._costs) - 1

    def at_most(self, terms: Terms, bound: float = 0.0) -> None:
        row: dict[int, float] = {}
        for variable, factor in terms:
            row[variable] = row.get(variable, 0.0) + factor
        self._rows.append((row, bound))

    def minimize(self, is_knapsack: bool) -> list[int]:
        """Raises `SolverError`."""
        return _in_new_thread(lambda: self._run_highs(is_knapsack))

    def _run_highs(self, is_knapsack: bool) -> list[int]:
        import highspy  # only pairs with a choice to make pay for loading it

        model = highspy.HighsLp()
        model.num_col_, model.num_row_ = len(self._costs), len(self._rows)
        model.col_cost_ = np.array(self._costs)
        model.col_lower_ = [0.0] * len(self._costs)
        model.col_upper_ = self._bounds
        model.row_lower_ = [-highspy.kHighsInf] * len(self._rows)
        model.row_upper_ = [bound for _, bound in self._rows]
        model.integrality_ = [highspy.HighsVarType.kInteger] * len(self._costs)
        matrix = model.a_matrix_
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_ = np.cumsum([0, *(len(row) for row, _ in self._rows)]).tolist()
        matrix.index_ = [variable for row, _ in self._rows for variable in row]
        matrix.value_ = [factor for row, _ in self._rows for factor in row.values()]
        solver = highspy.Highs()  # type: ignore[no-untyped-call]
        solver.setOptionValue("output_flag", False)
        solver.setOptionValue("threads", 1)
        is_hard = is_knapsack and len(self._costs) > _LARGE
        solver.setOptionValue("mip_rel_gap", _GOOD_ENOUGH * is_hard)
        solver.setOptionValue("mip_max_nodes", 1 if is_hard else _MOST_NODES)
        if is_hard:  # cuts that are kept for later would serve a search that never follows
            solver.setOptionValue("mip_pool_soft_limit", 1)
        # On problems this small, the heuristics take longer than the proof.
        solver.setOptionValue("mip_heuristic_run_feasibility_jump", False)
        solver.setOptionValue("mip_heuristic_run_rins", False)
        solver.setOptionValue("mip_heuristic_run_rens", False)
        solver.setOptionValue("mip_allow_restart", False)
        solver.passModel(model)
        solver.run()
        solution = solver.getSolution()
        if not solution.value_valid:
            raise SolverError(solver.modelStatusToString(solver.getModelStatus()))
        return [round(value) for value in solution.col_value]


def _in_new_thread(solve: Callable[[], list[int]]) -> list[int]:
    """HiGHS keeps a scheduler for each thread that calls it, sized by that thread's first solve.

    A later solve that asks for another size fails. In a thread of its own, ours neither meets the
    caller's scheduler nor leaves one behind. A pool would not outlast a fork or the main thread.
    """
    outcome: Future[list[int]] = Future()

    def run() -> None:
        try:
            outcome.set_result(solve())
        except BaseException as error:
            outcome.set_exception(error)

    thread = Thread(target=run, name="codemotion-solver")
    thread.start()
    thread.join()
    return outcome.result()
