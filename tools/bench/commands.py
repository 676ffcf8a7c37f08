#!/usr/bin/env python3
"""Times whole commands by the wall clock, with empty caches and with warm ones, and checks their results.

It runs the opticl on the PATH, and needs NumPy, OpenCV and Pillow. The files take 4 GB in the folder.
"""

import argparse
import json
import os
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import cv2
import numpy as np
from PIL import Image

Image.MAX_IMAGE_PIXELS = None
PIXEL_SCALE_TAG, TIE_POINT_TAG = 33550, 33922


@dataclass
class Case:
    name: str
    make_files: Callable[[], object]
    command: str
    error_of: Callable[[], float]
    tolerance: float


def opticl(line: str) -> Any:
    return json.loads(subprocess.check_output(["opticl", *shlex.split(line), "--json"]))


def array(name: str) -> Any:
    opticl(f"crop {name} -o array.npy")
    return np.load("array.npy").squeeze()


def pictures(scale: float) -> Case:
    count, height, width = round(400 * scale), round(1080 * scale), round(1920 * scale)
    random = np.random.default_rng(1)
    discs = random.uniform(0.2, 0.8, (count, 2)) * (width, height)

    def make_files() -> None:
        Path("photos").mkdir(exist_ok=True)
        texture = cv2.GaussianBlur(random.normal(110, 60, (height, width, 3)), (0, 0), 1.2).clip(0, 255).astype("u1")
        for i, (x, y) in enumerate(discs):
            picture = cv2.circle(np.roll(texture, i, 1), (int(x), int(y)), height // 20, (0, 0, 255), -1)
            cv2.imwrite(f"photos/{i}.jpg", picture)

    def farthest_peak() -> float:
        peaks = [cv2.minMaxLoc(cv2.imread(f"maps/{i}.png", cv2.IMREAD_GRAYSCALE))[3] for i in range(count)]
        return float(np.linalg.norm(peaks - discs, axis=1).max() / height)

    return Case("pictures", make_files, "saliency --each photos -o maps/{name}.png", farthest_peak, 0.1)


def make_land(scale: float) -> None:
    opticl(f"simulate land --size {round(6000 * scale)} -o land.tif --save training=labels.tif "
           "--save classes=classes.npy")


def hull(scale: float) -> Case:
    def area_error() -> float:
        bands = array("land.tif")
        rows, columns = np.nonzero(bands[..., 2] > bands[..., 3])
        centres = cv2.convexHull(np.column_stack([columns, rows]).astype("i4"))
        return float(abs(opticl(command)["area_px"] / cv2.contourArea(centres) - 1))

    command = "hull land.tif --where 'b3 > b4' -o hull.geojson"
    return Case("hull", lambda: make_land(scale), command, area_error, 1e-9)


def classify(scale: float) -> Case:
    return Case("classify", lambda: make_land(scale), "classify land.tif --training labels.tif -o found.tif",
                lambda: float(np.mean(array("found.tif") != np.load("classes.npy"))), 0.05)


def dem(scale: float) -> Case:
    def height_error() -> float:
        return float(np.sqrt(np.mean(np.square(opticl("dem strip/project.epp")["check_errors_m"]))))

    simulate = f"simulate aerial --size {round(8000 * scale)} --photographs 4 -o strip/project.epp"
    return Case("dem", lambda: opticl(simulate), "dem strip/project.epp -o dem.tif --save ortho=ortho.tif",
                height_error, 1)


def speckle(scale: float) -> Case:
    def unlikeness() -> float:
        return float(1 - np.corrcoef(array("sharp.fits").ravel(), np.load("truth.npy").ravel())[0, 1])

    size = f"{round(1984 * scale)}x{round(2304 * scale)}"
    simulate = f"simulate speckle --size {size} -o burst.fits --save truth=truth.npy"
    return Case("speckle", lambda: opticl(simulate), "speckle burst.fits -o sharp.fits", unlikeness, 0.04)


def survey(scale: float) -> Case:
    def height_error() -> float:
        """The median, less that of the GPS, over the middle of the field."""
        found, truth = cv2.imread("dsm.tif", cv2.IMREAD_UNCHANGED), cv2.imread("truth.tif", cv2.IMREAD_UNCHANGED)
        (left, top, step), (true_left, true_top, true_step) = place_of("dsm.tif"), place_of("truth.tif")
        rows, columns = np.mgrid[len(found) // 4:len(found) * 3 // 4:7, found.shape[1] // 4:found.shape[1] * 3 // 4:7]
        x, y = left + (columns + 0.5) * step - true_left, true_top - top + (rows + 0.5) * step
        expected = cv2.remap(truth, *((each / true_step - 0.5).astype("f4") for each in (x, y)), cv2.INTER_LINEAR)
        errors = found[rows, columns] - expected
        return float(np.nanmedian(abs(errors - np.nanmedian(errors))))

    # As many pixels as 4000 x 3000.
    simulate = (f"simulate aerial --size {round(3464 * scale)} --photographs 100 --strips 10 --gps-noise 1 -o flight/ "
                "--save terrain=truth.tif")
    return Case("survey", lambda: opticl(simulate), "dem flight -o dsm.tif --save ortho=ortho.tif", height_error, 1)


def place_of(geotiff: str) -> tuple[float, float, float]:
    """Its top left corner and its cells' size."""
    with Image.open(geotiff) as picture:
        left, top = picture.tag_v2[TIE_POINT_TAG][3:5]
        return left, top, picture.tag_v2[PIXEL_SCALE_TAG][0]


def first_seconds(command: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        caches = {name: f"{empty}/{name}" for name in ("OPTICL_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")}
        start = time.perf_counter()
        subprocess.run(["opticl", *shlex.split(command), "-q"], env=os.environ | caches, check=True)
        return time.perf_counter() - start


def seconds(command: str) -> float:
    start = time.perf_counter()
    opticl(command)
    return time.perf_counter() - start


def profiled_share(command: str) -> float:
    """The part of the wall clock, from before the process starts to after it is gone, that --profile has rows for."""
    start = time.perf_counter()
    table = subprocess.run(["opticl", *shlex.split(command), "--profile"], capture_output=True, text=True, check=True)
    milliseconds = 1e3 * (time.perf_counter() - start)
    return float(re.findall(r"cover (\d+) of", table.stderr)[-1]) / milliseconds


def main() -> int:
    makers = {make.__name__: make for make in (pictures, hull, classify, dem, speckle, survey)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", help=", ".join(makers))
    parser.add_argument("--scale", type=float, default=1, help="of each side, for a slow device")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    failures = 0
    for name in arguments.cases or makers:
        case = makers[name](arguments.scale)
        case.make_files()
        first = first_seconds(case.command)
        seconds(case.command)
        times = [seconds(case.command) for _ in range(arguments.runs)]
        profiled = profiled_share(case.command)
        error = case.error_of()
        failures += not error <= case.tolerance
        print(f"{name:9} {statistics.median(times):5.2f} s ({min(times):.2f} to {max(times):.2f})  "
              f"first {first:.1f} s  {profiled:.0%} in the profile  error {error:.2g}, "
              f"{'within' if error <= case.tolerance else 'OVER'} {case.tolerance:g}  opticl {case.command}")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
