"""Times the saliency case beside the same model in OpenCV on the host, less its split of the colours by sign."""

import math
import tempfile
from typing import Any

import cv2
import numpy as np
from common import on_host, opticl, print_beside_opticl

GABORS = [[cv2.getGaborKernel((19, 19), 7 / 3, angle * np.pi / 4, 7, 1, phase, cv2.CV_32F) for phase in (0, np.pi / 2)]
          for angle in range(4)]


def pyramid(picture: Any) -> list[Any]:
    levels = [picture]
    while len(levels) < 9:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def conspicuity(levels: list[Any]) -> Any:
    size, total = levels[4].shape[::-1], 0
    for centre in (2, 3, 4):
        for surround in (centre + 3, centre + 4):
            feature = cv2.absdiff(levels[centre], cv2.resize(levels[surround], levels[centre].shape[::-1]))
            feature = cv2.resize(feature, size, interpolation=cv2.INTER_AREA)
            feature /= max(feature.max(), 1)
            for _ in range(3):
                near, far = (cv2.GaussianBlur(feature, (0, 0), share * size[0]) for share in (0.02, 0.25))
                feature = np.maximum(feature + 0.5 * near - 1.5 * far - 0.02, 0)
            total += feature * (feature.max() / (feature.mean() + 1e-3))
    return total


def saliency(picture: Any) -> Any:
    red, green, blue = cv2.split(picture.astype(np.float32))
    grey = pyramid((red + green + blue) / 3)
    total = conspicuity(grey) + (conspicuity(pyramid(red - green)) + conspicuity(pyramid(blue - (red + green) / 2))) / 2
    for pair in GABORS:
        energies = [cv2.magnitude(*(cv2.filter2D(level, -1, gabor) for gabor in pair)) for level in grey[2:]]
        total += conspicuity(grey[:2] + energies) / 4
    return cv2.resize(total / total.max(), picture.shape[1::-1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        target = opticl("simulate", "pop-out", "-o", f"{folder}/bars.npy")["target"]
        bars = np.load(f"{folder}/bars.npy")
    print_beside_opticl("saliency", [on_host("OpenCV", lambda: saliency(bars),
                                             lambda found: math.dist(cv2.minMaxLoc(found)[3], target))])
