"""Times the focal-stack case beside a direct CUDA kernel and PyTorch. Needs CuPy, PyTorch and opticl on the PATH.

Both peers make the very same stack, so the error column is their largest difference from opticl's.
"""

import tempfile

import cupy
import numpy as np
import torch

from common import measure, opticl, print_beside_opticl

N, SIDE = 16, 256
PLANES = 2 * N - 1

KERNEL = cupy.RawKernel(f"constexpr int N = {N}, SIDE = {SIDE};" + r"""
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
}""", "shift_and_add")


def line(n: int, rise: int, u: int) -> int:
    """The discrete line, for a power of two."""
    return 0 if n == 1 else line(n // 2, rise // 2, u % (n // 2)) + (rise + 1) // 2 * (u // (n // 2))


SHIFTS = torch.tensor([[int(np.sign(s)) * (line(N, abs(s), u) - abs(s) // 2) for u in range(N)]
                       for s in range(1 - N, N)], dtype=torch.int32, device="cuda")
PADDED = SIDE + 32
RAMPS = torch.exp(-2j * torch.pi * SHIFTS[:, :, None] * torch.fft.fftfreq(PADDED, device="cuda"))
SOURCES = torch.arange(SIDE, device="cuda") - SHIFTS[:, :, None]
SEEN = ((SOURCES >= 0) & (SOURCES < SIDE)).sum(1)
COUNTS = SEEN[:, :, None, None] * SEEN[:, None, :, None]


def by_kernel(views: torch.Tensor) -> torch.Tensor:
    stack = torch.empty(PLANES, SIDE, SIDE, 3, device="cuda")
    KERNEL((PLANES, SIDE), (SIDE,), (views.data_ptr(), SHIFTS.data_ptr(), stack.data_ptr()))
    return stack


def by_fft(views: torch.Tensor) -> torch.Tensor:
    spectra = torch.fft.rfft2(views.permute(0, 1, 4, 2, 3).float(), (PADDED, PADDED))
    rows = torch.einsum("vucyx,pux->pvcyx", spectra, RAMPS[:, :, :PADDED // 2 + 1])
    planes = torch.fft.irfft2(torch.einsum("pvcyx,pvy->pcyx", rows, RAMPS), (PADDED, PADDED))
    return planes[:, :, :SIDE, :SIDE].permute(0, 2, 3, 1) / COUNTS


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "lightfield", f"--views={N}", f"--size={SIDE}", "--noise=2", "-o", f"{folder}/in.npy")
        opticl("focal-stack", f"{folder}/in.npy", "-o", f"{folder}/out.npy")
        views, expected = (torch.from_numpy(np.load(f"{folder}/{name}.npy")) for name in ("in", "out"))
    print_beside_opticl("focal-stack", [
        measure(name, compute, views, lambda stack: float((stack - expected).abs().max()))
        for name, compute in [("CUDA shift-and-add (CuPy)", by_kernel), ("PyTorch by FFT", by_fft)]])


if __name__ == "__main__":
    main()
