"""Times the speckle case beside PyTorch, which does only the tiles' transforms and their bispectrum."""

import tempfile

import numpy as np
import torch
from common import DEVICE, measure, opticl, print_beside_opticl

TILE, REACH, DEPTH = 128, 43, 4
STEPS = [(x, y) for y in range(DEPTH + 1) for x in range(-DEPTH, DEPTH + 1)
         if (y > 0 or x > 0) and x * x + y * y <= DEPTH**2]


def bispectra(burst: torch.Tensor) -> torch.Tensor:
    """The mean triple products of each tile, one row of tiles at a time."""
    window = torch.hann_window(TILE, device=DEVICE)
    window = window[:, None] * window
    middle, rows = TILE // 2, []
    for top in range(0, burst.shape[1] - TILE + 1, TILE // 2):
        tiles = burst[:, top:top + TILE].float().unfold(2, TILE, TILE // 2).permute(2, 0, 1, 3)
        tiles = (tiles / tiles.mean((2, 3), keepdim=True) - 1) * window
        spectra = torch.fft.fftshift(torch.fft.fft2(tiles), (2, 3))

        def band(x: int, y: int) -> torch.Tensor:
            return spectra[:, :, middle - y:middle - y + REACH, middle - x - REACH:middle - x + REACH]

        last = band(0, 0).conj().resolve_conj()
        rows.append(torch.stack([(spectra[:, :, middle + y, middle + x, None, None] * band(x, y) * last).mean(1).abs()
                                 .mean() for x, y in STEPS]))
    return torch.stack(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "speckle", "--size=1984x2304", "-o", f"{folder}/burst.npy")
        frames = torch.from_numpy(np.load(f"{folder}/burst.npy").clip(0, 32767).astype(np.int16))
    print_beside_opticl("speckle", [measure("PyTorch, transforms and bispectrum", bispectra, frames, lambda _: np.nan)])
