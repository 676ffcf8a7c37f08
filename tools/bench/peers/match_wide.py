"""Times `match-wide` beside semi-global matching from coarse to fine, as CUDA kernels in a graph.

It matches at an eighth, a half and the whole size, each in 128 levels about the last one's result. Its error is the
share of the pixels that are missing or more than one pixel off. It looks for no thin things, and removes no speckles.
"""

import tempfile
from pathlib import Path

import cupy
import numpy as np
import torch
from common import as_graph, launch, measure, opticl, print_beside_opticl
from torch.nn.functional import avg_pool2d, interpolate

SIDE, RANGE, LEVELS, LANES, THREADS = 2850, 1024, 128, 8, 64
KERNELS = cupy.RawModule(code=Path(__file__).with_suffix(".cu").read_text())


def per_pixel(name: str, side: int, lanes: int, *arguments: torch.Tensor) -> None:
    launch(KERNELS.get_function(name), (-(-side * lanes // THREADS), side), (THREADS,), side, *arguments)


def match(pair: torch.Tensor, first_runs: torch.Tensor, volumes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each pixel's disparity, and whether a better one claims its right pixel. Its window starts at a run of 16."""
    side = pair.shape[-1]
    codes = torch.empty(2, side, side, dtype=torch.int64, device="cuda")
    for picture, own in zip(avg_pool2d(pair, 3, 1, 1), codes):
        per_pixel("census", side, 1, picture, own)
    per_pixel("costs", side, LANES, codes, first_runs, volumes[0])
    launch(KERNELS.get_function("aggregate"), (-(-side * LANES // THREADS), 8), (THREADS,), side, first_runs,
           volumes[0], volumes[1])
    disparity = torch.empty(side, side, device="cuda")
    claims = torch.full((side, side), 2**31 - 1, dtype=torch.int32, device="cuda")
    beaten = torch.empty(side, side, dtype=torch.bool, device="cuda")
    per_pixel("winners", side, LANES, volumes[1], first_runs, disparity, claims)
    per_pixel("check", side, 1, disparity, claims, beaten)
    return disparity, beaten


def coarse_to_fine(pair: torch.Tensor, volumes: torch.Tensor) -> torch.Tensor:
    grey = pair.float()
    disparity, coarser = torch.zeros(1, 1, device="cuda"), 8
    for step in (8, 2, 1):
        reduced = avg_pool2d(grey, step) if step > 1 else grey
        middle = interpolate(disparity[None, None] * (coarser / step), reduced.shape[1:])[0, 0]
        first_runs = ((middle - LEVELS / 2) / 16).round().clamp(0, (RANGE // step - LEVELS) // 16).byte()
        disparity, beaten = match(reduced, first_runs, volumes)
        coarser = step
    return disparity.masked_fill(beaten, torch.nan)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        left, right, known = paths = [f"{folder}/{name}.npy" for name in ("left", "right", "truth")]
        opticl("simulate", "stereo", f"--size={SIDE}", f"--disparities=0:{RANGE - 1}", "-o", left,
               "--save", f"right={right}", "--save", f"disparity={known}")
        *pair, truth = (torch.from_numpy(np.load(path)) for path in paths)
    volumes = torch.empty(9, SIDE * SIDE * LEVELS, dtype=torch.uint8, device="cuda")
    pictures = torch.stack(pair)
    result = measure("CUDA graph", as_graph(lambda both: coarse_to_fine(both, volumes), pictures), pictures,
                     lambda found: 1 - float(((found - truth).abs() <= 1)[~truth.isnan()].float().mean()))
    print_beside_opticl("match-wide", [result])


if __name__ == "__main__":
    main()
