"""The child process: how it ends, and who shares it."""

import gc
import multiprocessing
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from networks import hard, identity, nnet

import lodestar
from lodestar import _child

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and fork")


def below(model, limit):
    return model.verify(lodestar.box(0, 1), lambda x, y: y.sum() <= limit)


def wait_until_gone(pid):
    for _ in range(1000):
        try:
            os.kill(pid, 0)
            if os.path.exists("/proc"):  # an orphan that has ended may not have been reaped
                with open(f"/proc/{pid}/stat") as stat:
                    if stat.read().rsplit(")", 1)[1].split()[0] == "Z":
                        return
        except (ProcessLookupError, FileNotFoundError):
            return
        time.sleep(0.01)
    pytest.fail("the child is still running")


def test_importing_starts_nothing_and_loads_no_framework(script):
    code = """
import sys, threading, lodestar
print(threading.active_count(), {"torch", "sklearn", "onnx", "pandas"} & set(sys.modules))"""
    assert script(code).stdout.read() == "1 set()\n"


@posix
def test_ctrl_c_stops_the_call_and_leaves_the_model(script):
    process = script(
        """
import lodestar, networks, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
model, region, condition = networks.hard()
child = lodestar._child.current()
child._deliver = lambda message, deliver=child._deliver: (replies.append(message), deliver(message))
replies = []
try:
    model.verify(region, condition, progress=lambda _: print("busy", flush=True))
except KeyboardInterrupt:
    while not any("result" in reply for reply in replies):  # the search has stopped
        pass
    print(model.verify(region, lambda x, y: y <= 1e6).holds, child is lodestar._child.current())
""",
        start_new_session=True,
    )
    assert process.stdout.readline() == "busy\n"
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert process.communicate(timeout=30)[0].endswith("True True\n")


def test_a_dead_child_is_an_exception_and_the_model_lives_on(tmp_path):
    (tmp_path / "model").write_bytes(nnet((np.eye(2), [0, 0])))
    small = lodestar.load(tmp_path / "model")
    (tmp_path / "model").unlink()
    earlier = below(small, 1)
    model, region, condition = hard()
    child = _child.current()
    with pytest.raises(lodestar.CrashError, match=r"the lodestar process .*The next call starts another"):
        model.verify(region, condition, progress=lambda _: child.process.kill())
    assert below(small, 3).holds is True
    assert "counterexample" in earlier.report()


@posix
@pytest.mark.parametrize("fork", [False, True])
def test_the_child_ends_when_its_parent_is_killed(script, fork):
    process = script(
        f"""
import lodestar, networks, os, sys, warnings
model, region, condition = networks.hard()
warnings.simplefilter("ignore", DeprecationWarning)
if {fork} and os.fork() == 0:
    sys.stdin.read()  # outlives the parent
    os._exit(0)
model.verify(region, condition, progress=lambda _: print(lodestar._child.current().process.pid, flush=True))
""",
        stdin=-1,
    )
    with process.stdin:
        pid = int(process.stdout.readline())
        process.kill()
        wait_until_gone(pid)


@posix
def test_exit_is_clean(script):
    process = script(
        "import lodestar, networks; m = networks.identity(2); print(lodestar._child.current().process.pid)", stderr=-1
    )
    out, err = process.communicate(timeout=30)
    assert (process.returncode, err) == (0, "")
    with pytest.raises(ProcessLookupError):
        os.kill(int(out), 0)


def test_threads_get_their_own_answers_while_a_long_call_runs():
    model = identity(2)
    slow, region, condition = hard()
    finished = []

    def stop_when_finished(_):
        if finished:
            raise InterruptedError

    with ThreadPoolExecutor(9) as pool:
        long = pool.submit(slow.verify, region, condition, threads=1, progress=stop_when_finished)
        try:
            outputs = list(pool.map(lambda i: model([i, -i]), range(200)))
            verdicts = list(pool.map(lambda i: below(model, i + 0.5).holds, range(20)))
        finally:
            finished.append(True)
        assert isinstance(long.exception(), InterruptedError)
    assert np.array_equal(np.vstack(outputs)[:, 0], range(200))
    assert verdicts == [False] * 2 + [True] * 18


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_multiprocessing(method):
    model = identity(2)
    with multiprocessing.get_context(method).Pool(2) as pool:
        results = pool.starmap(below, [(model, 1), (model, 3)] * 2)
    assert [result.holds for result in results] == [False, True] * 2
    assert "counterexample" in results[0].report()
    assert below(model, 3).holds is True


def test_a_model_is_freed_with_its_last_reference():
    model = identity(2)
    child = _child.current()
    handle = model._loaded.handle(child)
    del model
    gc.collect()
    with pytest.raises(lodestar.InputError, match="no model has the handle"):
        child.call("describe", {"model": handle})


def test_a_missing_binary_or_another_protocol_is_named(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(_child._wire, "PROTOCOL", 0)
        with pytest.raises(lodestar.CrashError, match="version 1 of the protocol"):
            _child.Child().call("describe", {})
    monkeypatch.setenv("LODESTAR_BINARY", str(tmp_path / "none"))
    with pytest.raises(lodestar.CrashError, match="cannot start"):
        _child.Child()
