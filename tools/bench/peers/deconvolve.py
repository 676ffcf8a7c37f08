"""Times a microscope's volume, 60 planes from a 2048 x 2048 frame, beside the same ray model in PyTorch.

The peer shifts by products of spectra inside a CUDA graph. Its error is its relative difference from opticl's volume.
"""

import tempfile
import time

import numpy as np
import torch
from common import as_graph, measure, opticl

VIEWS, SIDE, PLANES, ITERATIONS = 15, 136, 60, 30
NA, INDEX, VOXEL, REACH = 1.2, 1.33, 100 / 60, 15.0
PADDED = 160


def shift_spectra() -> tuple[torch.Tensor, torch.Tensor]:
    """Which views are in the pupil, and the spectra (frequencies, views, planes) of their bilinear shifts."""
    steps = torch.arange(VIEWS, device="cuda") - (VIEWS - 1) / 2
    sines = torch.cartesian_prod(steps, steps) * NA / INDEX / (VIEWS / 2)
    inside = sines.norm(dim=1) <= NA / INDEX
    tangents = sines[inside] / (1 - sines[inside].square().sum(1, keepdim=True)).sqrt()
    shifts = tangents[:, None] * torch.linspace(-REACH, REACH, PLANES, device="cuda")[:, None] / VOXEL
    turns = 2j * torch.pi * torch.fft.fftfreq(PADDED, device="cuda")[:, None, None, None]
    whole, part = shifts.floor(), shifts - shifts.floor()
    ramps = torch.exp(turns * whole) * (1 - part + part * torch.exp(turns))
    return inside, (ramps[:, None, ..., 0] * ramps[None, :PADDED // 2 + 1, ..., 1]).flatten(0, 1).contiguous()


def through(matrices: torch.Tensor, planes: torch.Tensor) -> torch.Tensor:
    spectra = torch.fft.rfft2(planes, (PADDED, PADDED)).flatten(1).T[:, :, None]
    mixed = torch.bmm(matrices, spectra)[:, :, 0].T.unflatten(1, (PADDED, -1))
    return torch.fft.irfft2(mixed, (PADDED, PADDED))[:, :SIDE, :SIDE]


def richardson_lucy(views: torch.Tensor, forward: torch.Tensor, backward: torch.Tensor) -> torch.Tensor:
    coverage = through(backward, torch.ones_like(views))
    volume = torch.ones_like(coverage)
    for _ in range(ITERATIONS):
        volume = volume * through(backward, views / through(forward, volume).clamp(min=1e-6)) / coverage
    return volume


def main() -> None:
    inside, forward = shift_spectra()
    backward = forward.mH.resolve_conj().contiguous()
    torch.manual_seed(1)
    beads = 1000 * (torch.rand(PLANES, SIDE, SIDE, device="cuda") < 1e-3) + 0.1
    field = torch.zeros(VIEWS * VIEWS, SIDE, SIDE, device="cuda")
    views = field[inside] = through(forward, beads).clamp(min=0)
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/in.npy", field.unflatten(0, (VIEWS, VIEWS)).cpu().numpy())
        for _ in range(2):
            start = time.perf_counter()
            opticl("deconvolve", f"{folder}/in.npy", f"--na={NA}", "--magnification=60", "--pitch=100", "--profile",
                   f"--depths={-REACH}:{REACH}:{PLANES}", "-o", f"{folder}/out.npy")
        print(f"opticl takes {time.perf_counter() - start:.2f} s from file to file; its kernels are listed above")
        expected = torch.from_numpy(np.load(f"{folder}/out.npy"))
    peer = as_graph(lambda source: richardson_lucy(source, forward, backward), views)
    print(measure("PyTorch", peer, views.cpu(), lambda found: float((found - expected).norm() / expected.norm())))


if __name__ == "__main__":
    main()
