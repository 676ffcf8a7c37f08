"""Times the hull case beside PyTorch for the rows' extremes, followed by OpenCV for their hull."""

import tempfile

import cv2
import numpy as np
import torch
from common import measure, opticl, print_beside_opticl


def hull(raster: torch.Tensor) -> torch.Tensor:
    selected = ((raster[..., 2] > 2 * raster[..., 0].short()) & (raster[..., 1] != 0)).view(torch.uint8)
    found, left = selected.max(1)
    right = raster.shape[1] - 1 - selected.flip(1).argmax(1)
    rows = found.nonzero()[:, 0]
    points = torch.stack([torch.cat([left[rows], right[rows]]), rows.repeat(2)], 1).int().cpu().numpy()
    return torch.from_numpy(cv2.convexHull(points))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "land", "--size=6000", "--bands=3", "-o", f"{folder}/land.npy")
        area = opticl("hull", f"{folder}/land.npy", "--where=b3 > 2 * b1 && b2 != 0")["area_px"]
        land = torch.from_numpy(np.load(f"{folder}/land.npy"))
    print_beside_opticl("hull", [measure("PyTorch row extremes, then OpenCV", hull, land,
                                         lambda vertices: abs(cv2.contourArea(vertices.numpy()) - area))])
