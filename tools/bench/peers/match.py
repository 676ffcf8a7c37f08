"""Times the stereo cases beside OpenCV on all of the host's cores, and a whole elevation model from files to files."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import cv2
import numpy as np
from common import Result, on_host, opticl, print_beside_opticl

SIDE, TEMPLATE, REACH, STEP = 2850, 11, 12, 4


def scene(*flags: str) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "stereo", f"--size={SIDE}", "--disparities=0:127", *flags, "-o", f"{folder}/0.npy",
               "--save", f"right={folder}/1.npy", "--save", f"disparity={folder}/2.npy")
        return [np.load(f"{folder}/{i}.npy") for i in range(3)]


def share_wrong(truth: Any) -> Callable[[Any], float]:
    return lambda found: float((~(np.abs(found - truth) <= 1))[~np.isnan(truth)].mean())


def sgbm() -> Result:
    left, right, truth = scene()
    matcher = cv2.StereoSGBM_create(0, 128, 5, 200, 800, 1, 63, 10, 100, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY)
    return on_host("OpenCV SGBM, 3-way", lambda: matcher.compute(left, right) / 16, share_wrong(truth))


def correlation() -> Result:
    """Only the searches, each already centred on the truth, for every 16th row of cells."""
    left, right, truth = scene("--smooth")
    rows, columns, half = range(20, SIDE - 20, 16 * STEP), range(150, SIDE - 20, STEP), TEMPLATE // 2

    def search(y: int) -> list[int]:
        found = []
        for x in columns:
            guess, far = int(truth[y, x]), half + REACH
            scores = cv2.matchTemplate(right[y - far:y + far + 1, x - guess - far:x - guess + far + 1],
                                       left[y - half:y + half + 1, x - half:x + half + 1], cv2.TM_CCOEFF_NORMED)
            found.append(guess + REACH - int(scores.argmax()) % (2 * REACH + 1))
        return found

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return on_host("OpenCV matchTemplate (a 16th, scaled)", lambda: np.array(list(pool.map(search, rows))),
                       share_wrong(truth[np.ix_(rows, columns)]), 16)


def whole_model() -> None:
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "aerial", f"--size={SIDE}", "--photographs=2", "-o", f"{folder}/project.epp")
        for cache in ("first", "warm", "warm"):
            start = time.perf_counter()
            result = opticl("dem", f"{folder}/project.epp", "-o", f"{folder}/dem.tif")
            print(f"dem, {cache} run: {time.perf_counter() - start:.2f} s; check points {result['check_std_m']:.2f} m")


if __name__ == "__main__":
    print_beside_opticl("match-sgm", [sgbm()])
    print_beside_opticl("match-grow", [correlation()])
    whole_model()
