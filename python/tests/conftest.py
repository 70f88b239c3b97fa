"""The tests need NumPy, and Go or LODESTAR_BINARY. Those of PyTorch, scikit-learn and onnx skip without them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from networks import BRAKING, ROOT

import lodestar


@pytest.fixture(scope="session", autouse=True)
def binary(tmp_path_factory):
    if not os.environ.get("LODESTAR_BINARY"):
        folder = tmp_path_factory.mktemp("bin")
        subprocess.run(["go", "build", "-o", f"{folder}{os.sep}", "./cmd/lodestar"], cwd=ROOT, check=True)
        os.environ["LODESTAR_BINARY"] = str(next(folder.iterdir()))
    return os.environ["LODESTAR_BINARY"]


@pytest.fixture(scope="session")
def braking(binary):
    return lodestar.load(BRAKING / "model.onnx")


@pytest.fixture
def cli(binary):
    """Run the command line, and return what it prints."""
    return lambda *args: subprocess.run([binary, *map(str, args)], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def script():
    """Start Python on some code, with the package and the tests' networks at hand."""
    started = []

    def start(code, **options):
        path = os.pathsep.join([str(ROOT / "python"), str(Path(__file__).parent)])
        command = [sys.executable, "-W", "error", "-c", code]
        env = os.environ | {"PYTHONPATH": path}
        started.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
