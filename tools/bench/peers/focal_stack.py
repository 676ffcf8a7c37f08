"""Times the focal-stack case beside a direct CUDA kernel and PyTorch. Needs CuPy, PyTorch and opticl on the PATH.

Both peers make the very same stack, so the error column is their largest difference from opticl's.
"""

import tempfile
from functools import cache
from typing import Any, Callable

import numpy as np
import torch

from common import DEVICE, measure, opticl, print_beside_opticl

N, SIDE = 16, 256
PLANES = 2 * N - 1

SOURCE = f"constexpr int N = {N}, SIDE = {SIDE};" + r"""
extern "C" __global__ void shift_and_add(const unsigned char* __restrict__ views, const int* __restrict__ shifts,
                                         float* stack) {
  const int x = threadIdx.x, y = blockIdx.y, plane = blockIdx.x;
  int sums[3] = {}, count = 0;
  for (int v = 0; v < N; ++v) {
    const unsigned row = y - shifts[plane * N + v];
    if (row >= SIDE) continue;
#pragma unroll
    for (int u = 0; u < N; ++u) {
      const unsigned column = x - shifts[plane * N + u];
      if (column >= SIDE) continue;
      const unsigned char* pixel = views + (((v * N + u) * SIDE + row) * SIDE + column) * 3;
      for (int c = 0; c < 3; ++c) sums[c] += pixel[c];
      ++count;
    }
  }
  for (int c = 0; c < 3; ++c) stack[((plane * SIDE + y) * SIDE + x) * 3 + c] = float(sums[c]) / count;
}"""


def line(n: int, rise: int, u: int) -> int:
    """The discrete line, for a power of two."""
    return 0 if n == 1 else line(n // 2, rise // 2, u % (n // 2)) + (rise + 1) // 2 * (u // (n // 2))


SHIFTS = torch.tensor([[int(np.sign(s)) * (line(N, abs(s), u) - abs(s) // 2) for u in range(N)]
                       for s in range(1 - N, N)], dtype=torch.int32, device=DEVICE)
PADDED = SIDE + 32
RAMPS = torch.exp(-2j * torch.pi * SHIFTS[:, :, None] * torch.fft.fftfreq(PADDED, device=DEVICE))
SOURCES = torch.arange(SIDE, device=DEVICE) - SHIFTS[:, :, None]
SEEN = ((SOURCES >= 0) & (SOURCES < SIDE)).sum(1)
COUNTS = SEEN[:, :, None, None] * SEEN[:, None, :, None]


@cache
def kernel() -> Any:
    import cupy  # only a GPU needs it
    return cupy.RawKernel(SOURCE, "shift_and_add")


def by_kernel(views: torch.Tensor) -> torch.Tensor:
    stack = torch.empty(PLANES, SIDE, SIDE, 3, device=DEVICE)
    kernel()((PLANES, SIDE), (SIDE,), (views.data_ptr(), SHIFTS.data_ptr(), stack.data_ptr()))
    return stack


def by_fft(views: torch.Tensor) -> torch.Tensor:
    spectra = torch.fft.rfft2(views.permute(0, 1, 4, 2, 3).float(), (PADDED, PADDED))
    rows = torch.einsum("vucyx,pux->pvcyx", spectra, RAMPS[:, :, :PADDED // 2 + 1])
    planes = torch.fft.irfft2(torch.einsum("pvcyx,pvy->pcyx", rows, RAMPS), (PADDED, PADDED))
    return planes[:, :, :SIDE, :SIDE].permute(0, 2, 3, 1) / COUNTS


def by_numpy(field: torch.Tensor) -> torch.Tensor:
    """Shifts and adds along one axis of the grid, and then along the other."""
    views, planes = field.numpy(), []
    for shifts in SHIFTS.tolist():
        rows, sums = np.zeros((N, SIDE, PADDED, 3), np.uint16), np.zeros((PADDED, SIDE, 3), np.uint16)
        for u, shift in enumerate(shifts):
            rows[:, :, 16 + shift:16 + shift + SIDE] += views[:, u]
        for v, shift in enumerate(shifts):
            sums[16 + shift:16 + shift + SIDE] += rows[v, :, 16:-16]
        planes.append(sums[16:-16])
    return torch.from_numpy(np.stack(planes).astype(np.float32)) / COUNTS


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "lightfield", f"--views={N}", f"--size={SIDE}", "--noise=2", "-o", f"{folder}/in.npy")
        opticl("focal-stack", f"{folder}/in.npy", "-o", f"{folder}/out.npy")
        views, expected = (torch.from_numpy(np.load(f"{folder}/{name}.npy")) for name in ("in", "out"))
    peers: list[tuple[str, Callable[[torch.Tensor], torch.Tensor]]] = [("NumPy shift-and-add", by_numpy)]
    if DEVICE != "cpu":
        peers = [("CUDA shift-and-add (CuPy)", by_kernel), ("PyTorch by FFT", by_fft)]
    print_beside_opticl("focal-stack", [
        measure(name, compute, views, lambda stack: float((stack - expected).abs().max()))
        for name, compute in peers])


if __name__ == "__main__":
    main()
