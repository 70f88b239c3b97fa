"""Gives HiGHS networks of ReLUs as big-M programs, with interval bounds.

Reads a JSON list of programs (see optimum_test.go). Writes for each the best output found, the bound on it, and the
CPU seconds of the two questions. Only the solves are timed, and each is stopped after 5 s.
"""

import json
import os
import sys
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import (  # type: ignore[import-untyped]
    Bounds,
    LinearConstraint,
    milp,
)

Array = NDArray[np.float64]
LIMIT = 5.0
HUGE = 1e30


class Program:
    """Each neuron is a form: weights on the variables, and then a constant."""

    def __init__(self, source: dict[str, Any]) -> None:
        inputs = len(source["Lo"])
        self.width = inputs + 2 * sum(node["Size"] for node in source["Nodes"] if "ReLU" in node)
        self.lo, self.hi, self.whole = np.zeros(self.width), np.zeros(self.width), np.zeros(self.width)
        self.lo[:inputs], self.hi[:inputs] = source["Lo"], source["Hi"]
        self.used = inputs
        self.rows: list[Array] = [np.zeros(self.width + 1)]  # forms that may not be negative
        forms = [np.eye(inputs, self.width + 1)]
        for node in source["Nodes"]:
            if "ReLU" in node:
                forms.append(np.array([self.relu(z) for z in forms[node["ReLU"]]]))
                continue
            sums = np.zeros((node["Size"], self.width + 1))
            sums[:, -1] = node.get("Bias", 0)
            for row, earlier, column, weight in node.get("Weights", []):
                sums[row] += weight * forms[earlier][column]
            forms.append(sums)
        self.output: Array = forms[-1][0]

    def variable(self, hi: float, whole: bool) -> Array:
        self.hi[self.used], self.whole[self.used] = hi, whole
        self.used += 1
        return np.eye(1, self.width + 1, self.used - 1).ravel()

    def relu(self, z: Array) -> Array:
        ends = z[:-1] * self.lo, z[:-1] * self.hi
        lo, hi = z[-1] + np.minimum(*ends).sum(), z[-1] + np.maximum(*ends).sum()
        if lo >= 0 or hi <= 0:
            return z if lo >= 0 else 0 * z
        h, on = self.variable(hi, False), self.variable(1, True)
        below = z + lo * on - h
        below[-1] -= lo
        self.rows += [h - z, hi * on - h, below]
        return h

    def solve(self, objective: Array, rows: list[Array], gap: float) -> Any:
        forms = np.array(self.rows + rows)
        return milp(
            -objective[:-1],
            constraints=LinearConstraint(forms[:, :-1], -forms[:, -1], np.inf),
            integrality=self.whole,
            bounds=Bounds(self.lo, self.hi),
            options={"time_limit": LIMIT, "mip_rel_gap": gap},
        )


def run(source: dict[str, Any]) -> dict[str, float]:
    program = Program(source)
    start = time.process_time()
    for threshold in source["Thresholds"]:
        reached = program.output.copy()
        reached[-1] -= threshold
        program.solve(program.output, [reached], 1e9)  # with such a gap it stops at the first point
    seconds = time.process_time() - start
    best = program.solve(program.output, [], 1e-5)
    if best.fun is None:  # the time ran out first
        return {"Found": -HUGE, "Bound": HUGE, "Seconds": seconds}
    bound = best.fun if best.mip_dual_bound is None else best.mip_dual_bound
    return {"Found": program.output[-1] - best.fun, "Bound": program.output[-1] - bound, "Seconds": seconds}


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as results:
        os.dup2(2, 1)  # HiGHS prints some remarks whatever its options
        json.dump([run(source) for source in json.load(sys.stdin)], results)
