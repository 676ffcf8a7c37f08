#!/usr/bin/env python3
"""Times a call of opticl.plan beside the same work in C++, both on pinned arrays, and checks its result."""

import json
import statistics
import subprocess
import time

import numpy as np
from numpy.typing import NDArray

import opticl

ROUNDS, CALLS = 3, 2000


def cpp_microseconds() -> float:
    bench = json.loads(subprocess.check_output(["opticl", "bench", "saliency", "--json"]))
    return float(1e3 * bench["cases"][0]["host_to_host_ms"])


def microseconds(step: opticl.Plan, frame: NDArray[np.uint8]) -> float:
    def once() -> float:
        start = time.perf_counter()
        step(frame)
        return 1e6 * (time.perf_counter() - start)

    return statistics.median(once() for _ in range(CALLS))


def main() -> int:
    picture = np.random.default_rng(1).integers(0, 256, (480, 640, 3), np.uint8)
    pinned = opticl.pinned(picture.shape, picture.dtype)
    pinned[...] = picture
    step = opticl.plan("saliency", picture, model="itti")
    rounds = [(cpp_microseconds(), microseconds(step, pinned), microseconds(step, picture))
              for _ in range(ROUNDS)]
    print("C++ {:.1f} us; Python {:.1f}, and {:.1f} from an ordinary array".format(*np.median(rounds, axis=0)))
    return 0 if np.array_equal(step(pinned), opticl.run("saliency", picture, model="itti")) else 1


if __name__ == "__main__":
    raise SystemExit(main())
