"""Times `loop-correlation` beside a CUDA graph: a fused search for each subaperture's shift, and a cuBLAS product.

Its error is the relative one of the phase. It places a peak by one parabola, which is less exact than opticl's fit.
"""

import cupy
import torch
from common import as_graph, measure, print_beside_opticl

SIDE, PITCH, REACH = 40, 20, 3
SOURCE = f"constexpr int SIDE = {SIDE}, PITCH = {PITCH}, REACH = {REACH}, LAGS = 2 * REACH + 1;" + r"""
extern "C" __global__ void search(const short* frame, const float* reference, float* shifts) {
  __shared__ float own[PITCH * PITCH], still[PITCH * PITCH], costs[LAGS * LAGS];
  const int cell = blockIdx.x, corner = (cell / SIDE * SIDE * PITCH + cell % SIDE) * PITCH;
  for (int i = threadIdx.x; i < PITCH * PITCH; i += blockDim.x) {
    own[i] = frame[corner + i / PITCH * SIDE * PITCH + i % PITCH];
    still[i] = reference[corner + i / PITCH * SIDE * PITCH + i % PITCH];
  }
  __syncthreads();
  const int lag = (threadIdx.x / LAGS - REACH) * PITCH + threadIdx.x % LAGS - REACH;
  float cost = 0;
  for (int y = REACH; y < PITCH - REACH; ++y)
    for (int at = y * PITCH + REACH; at < (y + 1) * PITCH - REACH; ++at)
      cost += (own[at + lag] - still[at]) * (own[at + lag] - still[at]);
  costs[threadIdx.x] = cost;
  __syncthreads();
  if (threadIdx.x > 1) return;
  int best = LAGS + 1;
  for (int y = 1; y < LAGS - 1; ++y)
    for (int at = y * LAGS + 1; at < (y + 1) * LAGS - 1; ++at) best = costs[at] < costs[best] ? at : best;
  const int step = threadIdx.x ? LAGS : 1;
  const float before = costs[best - step], after = costs[best + step];
  shifts[threadIdx.x * SIDE * SIDE + cell] =
      best / step % LAGS - REACH + (before - after) / (2 * (before + after - 2 * costs[best]));
}"""
MIDDLE = (SIDE - 1) / 2
ACROSS, DOWN = 2 / MIDDLE, -1 / MIDDLE


def picture(strength: float) -> torch.Tensor:
    pixels = torch.arange(SIDE * PITCH)
    u, v = (pixels % PITCH - strength * slope * (pixels // PITCH - MIDDLE) for slope in (ACROSS, DOWN))
    k = torch.arange(1.0, 13)[:, None, None]
    waves = torch.sin((0.35 + 0.06 * k) * (u * torch.cos(2.4 * k) + v[:, None] * torch.sin(2.4 * k)) + k * k)
    return (2000 + 40 * waves.sum(0)).round()


def southwell_matrix() -> torch.Tensor:
    one = torch.eye(SIDE, dtype=torch.float64, device="cuda")
    step, mean = one[1:] - one[:-1], (one[1:] + one[:-1]) / 2
    differences = torch.cat([torch.kron(one, step), torch.kron(step, one)])
    return (torch.linalg.pinv(differences) @ torch.block_diag(torch.kron(one, mean), torch.kron(mean, one))).float()


def main() -> None:
    kernel, matrix, reference = cupy.RawKernel(SOURCE, "search"), southwell_matrix(), picture(0).cuda()
    shifts = torch.zeros(2 * SIDE**2, device="cuda")

    def phase_of(frame: torch.Tensor) -> torch.Tensor:
        with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            kernel((SIDE**2,), ((2 * REACH + 1)**2,), (frame.data_ptr(), reference.data_ptr(), shifts.data_ptr()))
        return matrix @ shifts

    squares = (torch.arange(SIDE) - MIDDLE)**2 / 2
    truth = (ACROSS * squares + DOWN * squares[:, None]).flatten()
    frame = picture(1).short()
    result = measure("CUDA graph with cuBLAS", as_graph(phase_of, frame), frame,
                     lambda phase: float((phase - truth).std() / truth.std()))
    print_beside_opticl("loop-correlation", [result])


if __name__ == "__main__":
    main()
