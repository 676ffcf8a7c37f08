"""Errors, warnings, threads, signals, batches and streams."""
import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import opticl

FRAMES = np.random.default_rng(2).integers(0, 255, (6, 40, 50), np.uint8)


def python(script, **environment):
    return subprocess.run([sys.executable, "-c", script], env={**os.environ, **environment}, capture_output=True,
                          text=True, timeout=200)


@pytest.mark.parametrize("call, parameter", [
    (lambda: opticl.centroids(FRAMES, reference=FRAMES[0], min_signal=7), "min_signal"),
    (lambda: opticl.centroids(FRAMES, reference=np.ones((3, 9))), "reference"),
    (lambda: opticl.depth(np.ones((3, 3, 8, 8)), disparities=(1, 2, 3)), "disparities"),
    (lambda: opticl.blur(FRAMES, sigma=[1, 2]), "sigma"),
    (lambda: opticl.wavefront(np.ones((5, 5))), "slopes"),
    (lambda: opticl.wavefront([[1, 2], [3]]), "slopes"),
    (lambda: opticl.match(FRAMES[0], None), "right"),
    (lambda: opticl.read("a.raw", dtype="u2"), "shape"),
])
def test_errors_name_the_argument(call, parameter):
    with pytest.raises(opticl.InputError, match=f"`{parameter}`") as raised:
        call()
    assert isinstance(raised.value, ValueError) and raised.value.parameter == parameter
    assert "--" not in str(raised.value)


def test_warnings_point_at_the_caller_and_strict_raises():
    too_large = FRAMES[0] + np.full(1, 2 ** 40)
    with pytest.warns(opticl.ResultWarning, match="do not all fit") as heard:
        assert len(opticl.blur(too_large).warnings) == 1
    assert heard[0].filename == __file__
    with pytest.raises(opticl.InputError, match="`strict`"):
        opticl.blur(too_large, strict=True)


def test_a_result_does_not_replace_its_input():
    np.save("in.npy", FRAMES[0])
    with pytest.raises(opticl.InputError):
        opticl.blur("in.npy").save("in.npy")
    np.testing.assert_array_equal(np.load("in.npy"), FRAMES[0])


def test_threads_get_their_own_results():
    def work(i):
        return opticl.blur(FRAMES[i % 6, :30 + i % 5], sigma=1 + i % 3).main

    with ThreadPoolExecutor(8) as pool:
        for i, result in enumerate(pool.map(work, range(300))):
            np.testing.assert_array_equal(result, work(i))


def test_ctrl_c_stops_a_long_run_while_python_goes_on():
    done = python("""
import os, signal, threading, numpy, opticl
seen, started = [], threading.Event()
def progress(task, done, total):
    seen.append(done), started.set()
threading.Thread(target=lambda: (started.wait(), os.kill(os.getpid(), signal.SIGINT)), daemon=True).start()
try:
    opticl.hull(numpy.broadcast_to(numpy.ones(1, "u1"), (40000, 4000)), memory="8MiB", progress=progress)
except KeyboardInterrupt:
    print(seen[-1] < 40000 and opticl.hull(numpy.ones((5, 5)), memory="8MiB").report["count"])
""")
    assert done.stdout == "25\n", done.stderr


def test_drivers_leave_the_signal_handlers_alone(folder):
    done = python("""
import ctypes, signal, numpy
def handlers():
    def handler(number):
        action = (ctypes.c_void_p * 32)()
        ctypes.CDLL(None).sigaction(number, None, action)
        return action[0]
    return [handler(number) for number in range(1, 32) if number != signal.SIGFPE]
before = handlers()
import opticl
opticl.grey(numpy.ones((8, 8, 3), "u1"))
print(handlers() == before)
""", OPTICL_CACHE_DIR=str(folder), POCL_CACHE_DIR=str(folder))
    assert done.stdout == "True\n", done.stderr


def test_a_forked_process_is_told_to_spawn():
    done = python("""
import os, numpy, opticl
opticl.grey(numpy.ones((8, 8, 3), "u1"))
if os.fork() == 0:
    try:
        opticl.grey(numpy.ones((8, 8, 3), "u1"))
    except opticl.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
""")
    assert "spawn" in done.stdout, done.stderr


def test_progress_feeds_tqdm_and_its_errors_stop_the_run():
    bar = pytest.importorskip("tqdm").tqdm(file=io.StringIO())
    assert len(list(opticl.stream("blur", FRAMES, progress=bar))) == bar.n == bar.total == 6
    with pytest.raises(ZeroDivisionError):
        list(opticl.stream("blur", FRAMES, progress=lambda *_: 1 / 0))
    with pytest.raises(opticl.Error, match="callback"):
        list(opticl.stream("blur", FRAMES, progress=lambda *_: opticl.blur(FRAMES)))


def test_a_stream_takes_any_iterable_and_records():
    def camera():
        buffer = np.empty_like(FRAMES[0])
        for frame in FRAMES:
            buffer[:] = frame
            yield buffer

    expected = [opticl.blur(frame).main for frame in FRAMES]
    for source in camera(), FRAMES, list(FRAMES):
        results = list(opticl.stream("blur", source, output="all.npy"))
        assert [result.report["frame"] for result in results] == list(range(6))
        np.testing.assert_array_equal([result.main for result in results], expected)
        np.testing.assert_array_equal(np.load("all.npy"), expected)
    for _ in opticl.stream("blur", camera(), output="first.npy"):
        break
    assert len(np.load("first.npy")) == 1
    with pytest.raises(ZeroDivisionError):
        list(opticl.stream("blur", (1 / 0 for _ in FRAMES)))


def test_a_batch_keeps_its_order_and_a_bad_file_fails_alone():
    for i, frame in enumerate(FRAMES):
        opticl.write(f"in put/{i}.png", frame)
    Path("in put/2.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    seen = []
    with pytest.raises(opticl.BatchError, match="2.png") as raised:
        for result in opticl.batch(opticl.blur, "in put", output="out/{name}.npy", sigma=2):
            seen.append(int(result.inputs[0].stem))
            np.testing.assert_array_equal(result, opticl.blur(FRAMES[seen[-1]], sigma=2))
    assert seen == [0, 1, 3, 4, 5] and list(raised.value.failures) == ["in put/2.png"]
    assert len(list(Path("out").glob("*.npy"))) == 5
    assert next(opticl.batch("blur", ["in put/0.png"] * 50)).main.shape == (40, 50)
    np.testing.assert_array_equal([each.main for each in opticl.batch("grey", iter(FRAMES))], FRAMES)
