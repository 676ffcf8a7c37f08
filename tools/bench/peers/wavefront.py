"""Times the wavefront cases beside the same least squares in PyTorch, replayed as a CUDA graph."""

import tempfile

import numpy as np
import torch
from common import Step, as_graph, measure, opticl, print_beside_opticl
from torch.nn.functional import pad


def least_squares(n: int, iterations: int) -> Step:
    """Conjugate gradients, preconditioned by a Poisson solver on the mirrored grid."""
    curvature = 4 * torch.sin(torch.pi * torch.arange(2 * n, device="cuda") / (2 * n))**2
    inverse = (1 / (curvature[:, None] + curvature[None, :n + 1])).nan_to_num(posinf=0)

    def poisson(values: torch.Tensor) -> torch.Tensor:
        wide = torch.cat([values, values.flip(1)], 1)
        return torch.fft.irfft2(torch.fft.rfft2(torch.cat([wide, wide.flip(0)])) * inverse)[:n, :n]

    def gathered(along_x: torch.Tensor, along_y: torch.Tensor) -> torch.Tensor:
        return -pad(along_x, (1, 1)).diff(dim=1) - pad(along_y, (0, 0, 1, 1)).diff(dim=0)

    def solve(slopes: torch.Tensor) -> torch.Tensor:
        rise_x, rise_y = (slopes[0, :, 1:] + slopes[0, :, :-1]) / 2, (slopes[1, 1:] + slopes[1, :-1]) / 2
        residual = gathered(rise_x.nan_to_num(0), rise_y.nan_to_num(0))
        direction = poisson(residual)
        if iterations == 0:
            return direction.contiguous()
        lit_x, lit_y = ~rise_x.isnan(), ~rise_y.isnan()
        phase, left = torch.zeros_like(residual), (residual * direction).sum()
        for _ in range(iterations):
            curved = gathered(direction.diff(dim=1) * lit_x, direction.diff(dim=0) * lit_y)
            step = left / (direction * curved).sum()
            phase, residual = phase + step * direction, residual - step * curved
            filtered = poisson(residual)
            before, left = left, (residual * filtered).sum()
            direction = filtered + left / before * direction
        return phase

    return solve


def compare(n: int, pupil: str, iterations: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "wavefront", f"--size={n}", f"--pupil={pupil}", "-o", f"{folder}/slopes.npy",
               "--save", f"phase={folder}/phase.npy")
        slopes, truth = (torch.from_numpy(np.load(f"{folder}/{name}.npy")) for name in ("slopes", "phase"))

    def residual(phase: torch.Tensor) -> float:
        lit = ~truth.isnan()
        return float((phase - truth)[lit].std() / truth[lit].std())

    peer = as_graph(least_squares(n, iterations), slopes)
    print_beside_opticl(f"wavefront-{n}", [measure("PyTorch as a CUDA graph", peer, slopes, residual)])


if __name__ == "__main__":
    compare(256, "disc", 4)
    compare(1024, "square", 0)
