"""The onnxruntime side of the differential test.

runtime.py make DIR SEED COUNT   writes random models N.onnx, and N.json with their outputs
runtime.py run DIR               runs each N.copy.onnx on the inputs of N.json, into N.copy.json
runtime.py pack FILE             zips small models of every step with their outputs, for tests without Python
"""

import json
import random
import sys
import tempfile
import zipfile
from itertools import chain
from pathlib import Path

import control  # noqa: F401 - it adds its steps
import discrete  # noqa: F401 - likewise
import numpy as np
import onnx
import rare  # noqa: F401 - likewise
from model import Model, run
from steps import STEPS


def random_model(seed: str, index: int) -> Model:
    """Returns a model of a few steps. The index picks one of them, so that all get their turn."""
    for attempt in range(1000):
        rng = random.Random(f"{seed} {index} {attempt}")
        model = Model(rng)
        if not model.attempt(STEPS[index % len(STEPS)]):
            continue
        for _ in range(rng.randint(0, 3)):
            model.attempt(rng.choice(STEPS))
        return model
    raise RuntimeError(f"onnxruntime rejects every try of {STEPS[index % len(STEPS)].__name__}")


def record(path: Path, proto: onnx.ModelProto, inputs: list[list[float]]) -> None:
    record = {"inputs": inputs, "operators": sorted({node.op_type for node in proto.graph.node})}
    outputs = [np.concatenate([y.ravel() for y in run(proto, x)]).tolist() for x in inputs]
    path.write_text(json.dumps(record | {"outputs": outputs}))


def make(folder: Path, seed: str, count: int) -> None:
    for index in range(count):
        model = random_model(seed, index)
        proto = model.finish()
        onnx.save(proto, folder / f"{index}.onnx")
        record(folder / f"{index}.json", proto, model.samples)


def run_copies(folder: Path) -> None:
    for path in folder.glob("*.copy.onnx"):
        inputs = json.loads((folder / path.name.replace(".copy.onnx", ".json")).read_text())["inputs"]
        try:
            proto = onnx.load(path)
            onnx.checker.check_model(proto, full_check=True)
            record(path.with_suffix(".json"), proto, inputs)
        except Exception as error:  # noqa: BLE001 - onnxruntime's errors share no other base class
            path.with_suffix(".json").write_text(json.dumps({"error": str(error)}))


def pack(path: Path) -> None:
    rounds, kept = 20, 3
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(path, "w") as archive:
        make(Path(name), "pack", rounds * len(STEPS))
        for first in range(len(STEPS)):
            pairs = [[Path(name, f"{first + r * len(STEPS)}.{kind}") for kind in ("onnx", "json")] for r in range(rounds)]
            pairs.sort(key=lambda pair: sum(file.stat().st_size for file in pair))
            for file in chain(*pairs[kept : 2 * kept]):  # the very smallest have too few entries
                archive.writestr(zipfile.ZipInfo(file.name), file.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
    elif sys.argv[1] == "pack":
        pack(Path(sys.argv[2]))
    else:
        run_copies(Path(sys.argv[2]))
