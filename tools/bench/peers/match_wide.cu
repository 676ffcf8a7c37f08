// Eight lanes share a pixel of a square picture. Each has a run of 16 levels, with levels k and k + 8 in its word k.
using Code = unsigned long long;
constexpr int lanes = 8;
constexpr unsigned both = 0x10001;
constexpr unsigned small_step = 24;
constexpr unsigned jump = 120;
constexpr unsigned unseen_cost = 24;

struct Run {
  unsigned words[8];

  Run() = default;
  __device__ explicit Run(uint4 bytes) {
    const unsigned packed[] = {bytes.x, bytes.y, bytes.z, bytes.w};
    for (int k = 0; k < 8; ++k) words[k] = packed[k / 2] >> k % 2 * 8 & 255 * both;
  }
  __device__ uint4 bytes() const {
    return {words[0] | words[1] << 8, words[2] | words[3] << 8, words[4] | words[5] << 8, words[6] | words[7] << 8};
  }
};

__device__ unsigned least_of_lanes(unsigned value) {
  for (int apart = 1; apart < lanes; apart *= 2) value = min(value, __shfl_xor_sync(~0U, value, apart));
  return value;
}

__device__ int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void census(int side, const float* __restrict__ grey, Code* codes) {
  const int x = item();
  const int y = blockIdx.y;
  if (x >= side) return;
  Code code = 0;
#pragma unroll
  for (int i = 0; i < 63; ++i) {
    const int at = min(max(y + i / 9 - 3, 0), side - 1) * side + min(max(x + i % 9 - 4, 0), side - 1);
    code |= Code(grey[at] < grey[y * side + x]) << i;
  }
  codes[y * side + x] = code;
}

extern "C" __global__ void costs(int side, const Code* __restrict__ codes, const unsigned char* first_runs,
                                 uint4* volume) {
  // Neighbouring threads have neighbouring pixels, so that they read neighbouring codes.
  const int x = blockIdx.x * 8 + threadIdx.x % 8;
  const int lane = threadIdx.x / 8;
  if (x >= side) return;
  const int pixel = blockIdx.y * side + x;
  const int first = 16 * (first_runs[pixel] + lane);
  Run run{};
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const unsigned cost = first + i > x ? unseen_cost : __popcll(codes[pixel] ^ codes[side * side + pixel - first - i]);
    run.words[i % 8] |= cost << i / 8 * 16;
  }
  volume[pixel * lanes + lane] = run.bytes();
}

// Diagonal paths wrap around the sides, and start afresh there.
extern "C" __global__ __launch_bounds__(64) void aggregate(int side, const unsigned char* __restrict__ first_runs,
                                                           const uint4* __restrict__ volume, uint4* paths) {
  constexpr int ahead = 4;
  const int direction = blockIdx.y + (blockIdx.y > 3);
  const int dx = direction % 3 - 1;
  const int dy = direction / 3 - 1;
  const int lane = threadIdx.x % lanes;
  const int path = min(item() / lanes, side - 1);
  int x = dy ? path : dx > 0 ? 0 : side - 1;
  int y = !dy ? path : dy > 0 ? 0 : side - 1;
  paths += size_t{blockIdx.y} * side * side * lanes + lane;
  uint4 next_costs[ahead];
  int pixels[ahead];
  int next_runs[ahead];
  bool wrapped = true;
  const auto fetch = [&](int k) {
    const int pixel = min(max(y, 0), side - 1) * side + x;
    next_costs[k] = volume[pixel * lanes + lane];
    next_runs[k] = first_runs[pixel];
    pixels[k] = wrapped ? ~pixel : pixel;
    wrapped = x + dx < 0 || x + dx >= side;
    x += wrapped ? dx * (1 - side) : dx;
    y += dy;
  };
  for (int k = 0; k < ahead; ++k) fetch(k);
  uint4 last{};
  int last_run = 0;
  unsigned least = 0;
  for (int step = 0; step < side; step += ahead) {
#pragma unroll
    for (int k = 0; k < ahead; ++k) {
      const Run cost(next_costs[k]);
      const int pixel = max(pixels[k], ~pixels[k]);
      const unsigned ceiling = (least + (pixels[k] < 0 ? 0 : jump)) * both;
      const int source = lane + next_runs[k] - last_run;
      last_run = next_runs[k];
      fetch(k);
      const auto moved = [&](unsigned word) {
        return __shfl_sync(~0U, word, source, lanes) | (source < 0 || source >= lanes ? ~0U : 0);
      };
      const Run old(uint4{moved(last.x), moved(last.y), moved(last.z), moved(last.w)});
      const unsigned below = __shfl_up_sync(~0U, old.words[7] >> 16, 1, lanes) | (lane == 0 ? 255 : 0);
      const unsigned above = __shfl_down_sync(~0U, old.words[0], 1, lanes) | (lane == lanes - 1 ? 255 : 0);
      Run sums;
      unsigned lows = ~0U;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const unsigned under = i > 0 ? old.words[i - 1] : old.words[7] << 16 | below;
        const unsigned over = i < 7 ? old.words[i + 1] : old.words[0] >> 16 | above << 16;
        const unsigned best = __vimin3_u16x2(__vminu2(under, over) + small_step * both, old.words[i], ceiling);
        sums.words[i] = cost.words[i] + best - least * both;
        lows = __vminu2(lows, sums.words[i]);
      }
      least = least_of_lanes(min(lows >> 16, lows & 0xffff));
      last = sums.bytes();
      if (step + k < side) __stcs(paths + pixel * lanes, last);
    }
  }
}

// Each winner claims its right pixel with its sum.
extern "C" __global__ void winners(int side, const uint4* __restrict__ paths, const unsigned char* first_runs,
                                   float* disparity, int* claims) {
  __shared__ unsigned short held[8][16 * lanes];
  const int x = min(item() / lanes, side - 1);
  const int lane = threadIdx.x % lanes;
  const int pixel = blockIdx.y * side + x;
  Run sums{};
#pragma unroll
  for (size_t path = 0; path < 8; ++path) {
    const Run own(paths[(path * side * side + pixel) * lanes + lane]);
    for (int i = 0; i < 8; ++i) sums.words[i] += own.words[i];
  }
  unsigned short* levels = held[threadIdx.x / lanes];
  unsigned key = ~0U;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const unsigned sum = sums.words[i % 8] >> i / 8 * 16 & 0xffff;
    levels[16 * lane + i] = sum;
    key = min(key, sum << 16 | (16 * lane + i));
  }
  key = least_of_lanes(key);
  __syncwarp();
  if (lane > 0) return;
  const int level = key & 0xffff;
  const int whole = 16 * first_runs[pixel] + level;
  const float before = levels[max(level - 1, 0)];
  const float after = levels[min(level + 1, 16 * lanes - 1)];
  disparity[pixel] = whole + 0.99F * (before - after) / fmaxf(2 * (before + after - 2 * (key >> 16)), 1);
  if (whole <= x) atomicMin(claims + pixel - whole, (key & 0xffff0000) | whole);
}

extern "C" __global__ void check(int side, const float* disparity, const int* claims, bool* beaten) {
  if (item() >= side) return;
  const int pixel = blockIdx.y * side + item();
  const int whole = lrintf(disparity[pixel]);
  beaten[pixel] = whole > item() || abs((claims[pixel - whole] & 0xffff) - whole) > 1;
}
