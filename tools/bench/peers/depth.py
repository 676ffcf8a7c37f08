"""Times the depth case beside a plain variance sweep in PyTorch, which has no aggregation and ignores occlusion."""

import tempfile

import numpy as np
import torch
from common import DEVICE, measure, opticl, print_beside_opticl
from torch.nn.functional import avg_pool2d, grid_sample

SIDE = 512


def variance_sweep(field: torch.Tensor) -> torch.Tensor:
    views = field.flatten(0, 1).permute(0, 3, 1, 2).float().contiguous()
    steps, pixels = torch.arange(-4, 5, device=DEVICE), torch.linspace(-1, 1, SIDE, device=DEVICE)
    offsets = torch.cartesian_prod(steps, steps).flip(1)[:, None, None] * (2 / (SIDE - 1))
    grid = torch.stack(torch.meshgrid(pixels, pixels, indexing="xy"), -1)
    planes = torch.linspace(-2, 2, 64, device=DEVICE)
    costs = torch.stack([grid_sample(views, grid - d * offsets, padding_mode="border", align_corners=True).var(0).sum(0)
                         for d in planes])
    return planes[avg_pool2d(costs, 5, 1, 2).argmin(0)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "lightfield", f"--size={SIDE}", "--max-disparity=1.8", "--noise=2", "-o", f"{folder}/0.npy",
               "--save", f"disparity={folder}/1.npy")
        light_field, truth = (torch.from_numpy(np.load(f"{folder}/{i}.npy")) for i in range(2))
    print_beside_opticl("depth", [measure("PyTorch, variance sweep", variance_sweep, light_field,
                                          lambda found: float(((found - truth).abs() > 0.07).float().mean()))])
