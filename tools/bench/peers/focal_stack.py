"""Times the focal-stack case beside a direct CUDA kernel. Needs CuPy, PyTorch and opticl on the PATH.

The peer makes the very same stack, so its error is its largest difference from opticl's.
"""

import tempfile

import cupy
import numpy as np
import torch

from common import measure, opticl, print_beside_opticl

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
                       for s in range(1 - N, N)], dtype=torch.int32, device="cuda")
KERNEL = cupy.RawKernel(SOURCE, "shift_and_add")


def by_kernel(views: torch.Tensor) -> torch.Tensor:
    stack = torch.empty(PLANES, SIDE, SIDE, 3, device="cuda")
    KERNEL((PLANES, SIDE), (SIDE,), (views.data_ptr(), SHIFTS.data_ptr(), stack.data_ptr()))
    return stack


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        opticl("simulate", "lightfield", f"--views={N}", f"--size={SIDE}", "--noise=2", "-o", f"{folder}/in.npy")
        opticl("focal-stack", f"{folder}/in.npy", "-o", f"{folder}/out.npy")
        views, expected = (torch.from_numpy(np.load(f"{folder}/{name}.npy")) for name in ("in", "out"))
    peer = measure("CUDA shift-and-add", by_kernel, views, lambda stack: float((stack - expected).abs().max()))
    print_beside_opticl("focal-stack", [peer])


if __name__ == "__main__":
    main()
