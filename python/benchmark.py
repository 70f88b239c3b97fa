"""Times what Python adds to Lodestar's own time.

    LODESTAR_BINARY=... python benchmark.py [MODEL DATA.npz EPSILON]

The data file holds images in [0, 1] as `x`, and their labels as `y`.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import lodestar

HERE = Path(__file__).resolve().parent


def median_ms(step: Callable[[], object], repeats: int) -> float:
    """Return the median wall time of a step."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def time_import() -> None:
    """Time the import in fresh interpreters that have NumPy already."""
    code = "import time, numpy; t = time.perf_counter(); import lodestar; print(time.perf_counter() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", code], cwd=HERE)) for _ in range(9)]
    print(f"import lodestar, after NumPy: {1000 * statistics.median(times):.1f} ms")


def time_calls() -> None:
    """Time each call on the braking example. Its whole time bounds what it adds to the library's."""
    model = lodestar.load(HERE.parent / "examples/braking/model.onnx")
    x = np.array([20, 30, 5, 0.5, 0.5])
    calls: dict[str, Callable[[], object]] = {
        "model(x)": lambda: model(x),
        "model.verify": lambda: model.verify(lodestar.ball(x, 0.01), lambda x, y: y.argmax() == 0),
        "model.bounds": lambda: model.bounds(lodestar.ball(x, 0.01)),
    }
    for name, call in calls.items():
        print(f"{name}, in all: {median_ms(call, 2000):.3f} ms")


def time_robustness(path: str, data: str, epsilon: float) -> None:
    """Time robustness from the files to the verdicts, on the command line and in each of Python's ways."""
    command = [os.environ["LODESTAR_BINARY"], "robustness", path, "--data", data, "--eps", str(epsilon), "--pixels=1"]

    def study() -> None:
        with np.load(data) as arrays:
            lodestar.load(path).robustness(arrays["x"], arrays["y"], epsilon, clip=(0, 1))

    def one_by_one(callers: int, threads: int) -> None:
        model = lodestar.load(path)

        def ask(image: object, label: object) -> object:
            near = lodestar.ball(image, epsilon, clip=(0, 1))
            return model.verify(near, lambda x, y: y.argmax() == label, threads=threads)

        with np.load(data) as arrays, ThreadPoolExecutor(callers) as pool:
            list((map if callers == 1 else pool.map)(ask, arrays["x"], arrays["y"]))

    def command_line(*flags: str) -> None:
        subprocess.run([*command, *flags], stdout=subprocess.DEVNULL, check=True)

    steps: dict[str, Callable[[], object]] = {
        "lodestar robustness": command_line,
        "model.robustness": study,
        "model.verify from a pool of threads": lambda: one_by_one(os.cpu_count() or 1, threads=1),
        "model.verify in a loop": lambda: one_by_one(1, threads=0),
        "lodestar robustness --threads 1": lambda: command_line("--threads=1"),
        "model.verify in a loop, threads=1": lambda: one_by_one(1, threads=1),
    }
    rounds = [{name: median_ms(step, 1) for name, step in steps.items()} for _ in range(11)]
    for name in steps:
        print(f"{name}: {statistics.median(times[name] for times in rounds):.0f} ms")


if __name__ == "__main__":
    time_import()
    time_calls()
    if sys.argv[1:]:
        time_robustness(sys.argv[1], sys.argv[2], float(sys.argv[3]))
