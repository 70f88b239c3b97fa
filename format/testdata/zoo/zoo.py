"""Export models as their users would, and check that Lodestar reads and verifies each.

    python zoo.py PATH/TO/lodestar [--match REGEX] [--keep FOLDER]

Each export must agree with its framework at some points of a box round its example, and must have one property of that
box proved and one refuted. The output is a table of the times. It needs the packages that .ci/run installs.
"""

import argparse
import contextlib
import io
import json
import logging
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from pathlib import Path

import from_keras
import from_sklearn
import from_torch
import numpy as np
from export import Array, Export

POINTS = 16
SECONDS = 30


class Failure(Exception):
    pass


def lodestar(binary: Path, export: Export, command: str, *arguments: str | Path) -> tuple[str, float]:
    """Return what a command prints, and its time in milliseconds."""
    start = time.perf_counter()
    line = [binary, command, export.file, *arguments, *export.flags]
    done = subprocess.run(line, capture_output=True, text=True, timeout=2 * SECONDS, check=False)
    if done.returncode == 1:
        raise Failure(done.stderr.strip())
    return done.stdout, 1000 * (time.perf_counter() - start)


def flat(inputs: Sequence[Array]) -> Array:
    return np.concatenate([x.ravel().astype(np.float64) for x in inputs])


def moved(export: Export, directions: Sequence[Array | float]) -> list[Array]:
    """Return the example, with each floating-point input moved by so many radii."""
    pairs = zip(export.example, directions, strict=True)
    return [(x + export.radius * d).astype(x.dtype) if x.dtype.kind == "f" else x for x, d in pairs]


def write_property(path: Path, export: Export, outputs: int, threshold: float) -> None:
    """Ask whether the first output reaches a threshold."""
    lower, upper = (flat(moved(export, [side] * len(export.example))).tolist() for side in (-1.0, 1.0))
    lines = [f"(declare-const X_{i} Real)" for i in range(len(lower))]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    lines += [f"(assert (<= {lo!r} X_{i} {hi!r}))" for i, (lo, hi) in enumerate(zip(lower, upper, strict=True))]
    path.write_text("\n".join([*lines, f"(assert (>= Y_0 {threshold!r}))"]))


def check(binary: Path, export: Export) -> str:
    """Return the cells of a row of the table."""
    random = np.random.default_rng(0)
    points = [moved(export, [random.choice([-0.99, 0.99], x.shape) for x in export.example]) for _ in range(POINTS)]
    want = np.array([export.run(point) for point in points], np.float64)
    listed = export.file.with_suffix(".json")
    listed.write_text(json.dumps([flat(point).tolist() for point in points]))
    printed, _ = lodestar(binary, export, "eval", "--input", listed, "--json")
    got = np.array(json.loads(printed)["outputs"], np.float64)
    if got.shape != want.shape or not np.allclose(got, want, rtol=1e-4, atol=1e-5):
        raise Failure(f"it gives {got[0]}, but the framework gives {want[0]}")

    # Random corners reach about the root of the share that the best one does.
    least, most = float(want[:, 0].min()), float(want[:, 0].max())
    beyond = (most - least) * np.sqrt(flat(export.example).size) + 1e-3 * (1 + abs(most))
    cells = [str(flat(export.example).size)]
    for verdict, threshold in ("unsat", most + float(beyond)), ("sat", (least + 3 * most) / 4 - 1e-5 * (1 + abs(most))):
        query = export.file.with_suffix(f".{verdict}.vnnlib")
        write_property(query, export, want.shape[1], threshold)
        printed, milliseconds = lodestar(binary, export, "verify", query, "--timeout", str(SECONDS))
        if printed.split()[:1] != [verdict]:
            raise Failure(f"the answer is {printed.strip()[:300]!r}, not {verdict}")
        cells.append(f"{milliseconds:.0f}")
    return " | ".join(cells)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--match", default="", help="make only the exports whose names match")
    parser.add_argument("--keep", type=Path, help="write the files into this folder")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    failures = 0
    print("| Export | Inputs | Proved, ms | Refuted, ms |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for name, make in (from_sklearn.MODELS | from_keras.MODELS | from_torch.MODELS).items():
            if not re.search(args.match, name):
                continue
            with contextlib.redirect_stdout(io.StringIO()):
                export = make((args.keep or Path(scratch)) / name)
            try:
                print(f"| {name} | {check(args.binary.resolve(), export)} |", flush=True)
            except Failure as failure:
                failures += 1
                print(f"FAILED {name}: {failure}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
