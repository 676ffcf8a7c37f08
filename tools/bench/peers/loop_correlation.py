"""Times `loop-correlation` beside a CUDA graph: a fused search for each subaperture's shift, and a cuBLAS product.

Its error is the relative one of the phase. Like opticl, it searches 11 x 11 places for a template of 11 x 11 pixels by
normalised correlation, and refines four times by least squares. It leaves the gain fixed, and checks no subaperture.
"""

import cupy
import torch
from common import as_graph, launch, measure, print_beside_opticl

SIDE, PITCH, REACH, THREADS = 40, 20, 5, 128
SOURCE = f"constexpr int SIDE = {SIDE}, PITCH = {PITCH}, REACH = {REACH}, THREADS = {THREADS};" + r"""
constexpr int WIDTH = SIDE * PITCH, SPAN = 2 * REACH + 1, HALO = 2 * REACH + 4, HELD = 2 * HALO + 1, ROW = SPAN + 32;

__device__ float total(float value, float* parts) {
  for (int apart = 16; apart; apart /= 2) value += __shfl_xor_sync(~0u, value, apart);
  __syncthreads();
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  return parts[0] + parts[1] + parts[2] + parts[3];
}

__device__ void lagrange(float part, float* weights) {
  for (int i = 0; i < 6; ++i) {
    weights[i] = 1;
    for (int j = 0; j < 6; ++j) weights[i] *= i == j ? 1 : (part + 2 - j) * (1.0f / (i - j));
  }
}

extern "C" __global__ __launch_bounds__(THREADS)
void search(const short* frame, const float* reference, float* shifts) {
  __shared__ float held[HELD * ROW], pattern[SPAN * SPAN], parts[4];
  __shared__ int best;
  const int self = threadIdx.x, cell = blockIdx.x;
  const int left = cell % SIDE * PITCH + PITCH / 2 - HALO, top = cell / SIDE * PITCH + PITCH / 2 - HALO;
  for (int i = self; i < HELD * HELD; i += THREADS)
    held[i / HELD * ROW + i % HELD] =
        frame[min(max(top + i / HELD, 0), WIDTH - 1) * WIDTH + min(max(left + i % HELD, 0), WIDTH - 1)] - 2000;
  const bool counts = self < SPAN * SPAN;
  const int x = self % SPAN - REACH, y = counts ? self / SPAN - REACH : 0;
  const float* still = reference + (PITCH / 2 + y) * WIDTH + PITCH / 2 + x;
  const auto centred = [&](float value) { return counts * (value - total(counts * value, parts) / (SPAN * SPAN)); };
  const auto slope = [&](int by) { return (8 * (still[by] - still[-by]) - still[2 * by] + still[-2 * by]) / 12; };
  if (self == 0) best = 0;
  const float value = centred(*still), across = centred(slope(1)), down = centred(slope(WIDTH));
  if (counts) pattern[self] = value;
  const float xx = total(across * across, parts), xy = total(across * down, parts), yy = total(down * down, parts);

  const float* own = held + (HALO + y) * ROW + HALO + x;
  float sum = 0, squares = 0, product = 0;
#pragma unroll
  for (int i = 0; i < SPAN * SPAN; ++i) {
    const float seen = own[(i / SPAN - REACH) * ROW + i % SPAN - REACH];
    sum += seen, squares += seen * seen, product += seen * pattern[i];
  }
  if (counts) atomicMax(&best, __float_as_int(product * rsqrtf(squares - sum * sum / (SPAN * SPAN))) & ~127 | self);
  __syncthreads();
  const int whole_x = (best & 127) % SPAN - REACH, whole_y = (best & 127) / SPAN - REACH;
  float u = whole_x, v = whole_y;
  for (int pass = 0; pass < 4; ++pass) {
    float along[6], between[6], seen = -value;
    lagrange(u - floorf(u), along), lagrange(v - floorf(v), between);
    const float* corner = own + ((int)floorf(v) - 2) * ROW + (int)floorf(u) - 2;
#pragma unroll
    for (int i = 0; i < 36; ++i) seen += along[i % 6] * between[i / 6] * corner[i / 6 * ROW + i % 6];
    const float pull_x = total(seen * across, parts), pull_y = total(seen * down, parts), size = xx * yy - xy * xy;
    u = fminf(fmaxf(u - (yy * pull_x - xy * pull_y) / size, whole_x - 1.5f), whole_x + 1.5f);
    v = fminf(fmaxf(v - (xx * pull_y - xy * pull_x) / size, whole_y - 1.5f), whole_y + 1.5f);
  }
  if (self == 0) shifts[cell] = u, shifts[SIDE * SIDE + cell] = v;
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
        launch(kernel, (SIDE**2,), (THREADS,), frame, reference, shifts)
        return matrix @ shifts

    squares = (torch.arange(SIDE) - MIDDLE)**2 / 2
    truth = (ACROSS * squares + DOWN * squares[:, None]).flatten()
    frame = picture(1).short()
    result = measure("CUDA graph with cuBLAS", as_graph(phase_of, frame), frame,
                     lambda phase: float((phase - truth).std() / truth.std()))
    print_beside_opticl("loop-correlation", [result])


if __name__ == "__main__":
    main()
