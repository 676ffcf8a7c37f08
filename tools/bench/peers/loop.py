"""Times the loop cases beside a CUDA graph: upload, centres of gravity, a cuBLAS product and download.

The peer uses opticl's control matrix, and its error is its relative difference from opticl's phase.
"""

import tempfile
from typing import Any

import cupy
import numpy as np
import torch
from common import Result, launch, opticl, print_beside_opticl, times_ms

PITCH = 6
SOURCE = f"constexpr int PITCH = {PITCH};" + r"""
extern "C" __global__ void centres(const unsigned short* frame, const int* corners, int width, int lit,
                                   const float* rest, float* shifts) {
  const int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= lit) return;
  float values[PITCH * PITCH], peak = 0, sum = 0, x = 0, y = 0;
#pragma unroll
  for (int i = 0; i < PITCH * PITCH; ++i)
    peak = fmaxf(peak, values[i] = frame[corners[cell] + i / PITCH * width + i % PITCH]);
#pragma unroll
  for (int i = 0; i < PITCH * PITCH; ++i) {
    const float weight = fmaxf(values[i] - 0.1f * peak, 0);
    sum += weight, x += weight * (i % PITCH), y += weight * (i / PITCH);
  }
  shifts[cell] = x / sum - rest[cell], shifts[lit + cell] = y / sum - rest[lit + cell];
}"""


def sensor(side: int) -> list[Any]:
    """A frame, its reference, and opticl's phase, slopes and control matrix for them."""
    names = ("frame", "reference", "phase", "slopes", "matrix")
    with tempfile.TemporaryDirectory() as folder:
        frame, reference, phase, slopes, matrix = paths = [f"{folder}/{name}.npy" for name in names]
        opticl("simulate", "wavefront", f"--size={side}", f"--d-over-r0={side / 4}", f"--pitch={PITCH}",
               "--spot-width=2", "--photons=20000", "--save", f"spots={frame}", "--save", f"reference={reference}")
        for path in (frame, reference):
            np.save(path, np.load(path)[PITCH:-PITCH, PITCH:-PITCH].astype(np.uint16))
        opticl("loop", frame, "--reference", reference, f"--pitch={PITCH}", "-o", phase, "--save", f"slopes={slopes}",
               "--save", f"matrix={matrix}")
        return [np.load(path) for path in paths]


def graph(side: int) -> Result:
    frame, reference, phase, slopes, control = sensor(side)
    rows, columns = np.nonzero(np.isfinite(slopes[0]))
    lit, width, seen = len(rows), frame.shape[1], np.isfinite(phase.ravel())
    corners = torch.from_numpy(PITCH * (rows * width + columns)).int().cuda()
    matrix = torch.from_numpy(control[seen] if len(control) == len(seen) else control).cuda()
    source, result = torch.from_numpy(frame.view(np.int16)).pin_memory(), torch.empty(len(matrix)).pin_memory()
    pixels = torch.from_numpy(reference.view(np.int16)).cuda()
    rest, shifts = torch.zeros(2, 2 * lit, device="cuda")
    kernel = cupy.RawKernel(SOURCE, "centres")

    def measure_shifts() -> None:
        launch(kernel, ((lit + 63) // 64,), (64,), pixels, corners, width, lit, rest, shifts)

    measure_shifts()
    rest.copy_(shifts)
    product = matrix @ shifts
    whole, on_device = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(on_device):
        measure_shifts()
        torch.mv(matrix, shifts, out=product)
    with torch.cuda.graph(whole):
        pixels.copy_(source, non_blocking=True)
        measure_shifts()
        result.copy_(torch.mv(matrix, shifts, out=product), non_blocking=True)
    host, device = times_ms(whole.replay), times_ms(on_device.replay)
    error = float(np.std(result.numpy() - phase.ravel()[seen]) / np.nanstd(phase))
    return Result("CUDA graph with cuBLAS", device[len(device) // 2], device[len(device) * 99 // 100],
                  host[len(host) // 2], error)


if __name__ == "__main__":
    for lenslets in (40, 80):
        print_beside_opticl(f"loop-{lenslets}", [graph(lenslets)])
