// Lowe's SIFT, with three scales to an octave and RootSIFT descriptors.
constexpr int tile = 32;
constexpr float turn = 6.2831853F;
constexpr float least_contrast = 0.01F;
constexpr float most_elongation = 10;

struct Extremum {
  float x, y, level, octave, strength;
};

struct Octave {
  const float* levels;
  long long width, height;
};

extern "C" __global__ void halve(const unsigned char* __restrict__ picture, int width, float* grey) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= width) return;
  float sum = 0;
  for (int i = 0; i < 4; ++i) {
    const unsigned char* pixel = picture + 3 * ((2 * blockIdx.y + i / 2) * 2 * width + 2 * x + i % 2);
    sum += 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
  }
  grey[blockIdx.y * width + x] = sum / (4 * 255);
}

// Both directions in one pass, by a block of 32 x 8.
template <int reach>
__global__ __launch_bounds__(256) void blur(const float* __restrict__ from, int width, int height,
                                            const float* __restrict__ weights, float* to) {
  constexpr int side = tile + 2 * reach;
  __shared__ float held[side][side];
  __shared__ float rows[side][tile];
  const int left = blockIdx.x * tile;
  const int top = blockIdx.y * tile;
  for (int i = threadIdx.y * tile + threadIdx.x; i < side * side; i += 256) {
    held[i / side][i % side] =
        from[min(max(top + i / side - reach, 0), height - 1) * width + min(max(left + i % side - reach, 0), width - 1)];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < side; y += 8) {
    float sum = 0;
    for (int k = 0; k <= 2 * reach; ++k) sum += weights[k] * held[y][threadIdx.x + k];
    rows[y][threadIdx.x] = sum;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int y = 4 * threadIdx.y + i;
    float sum = 0;
    for (int k = 0; k <= 2 * reach; ++k) sum += weights[k] * rows[y + k][threadIdx.x];
    if (top + y < height && left + threadIdx.x < width) to[(top + y) * width + left + threadIdx.x] = sum;
  }
}

extern "C" __global__ void find_extrema(const float* __restrict__ levels, int width, int height, int octave, int room,
                                        int* count, Extremum* found) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  for (int level = 1; level <= 3; ++level) {
    const auto at = [&](int dx, int dy, int ds) {
      const float* own = levels + ((level + ds) * height + y + dy) * width + x + dx;
      return own[width * height] - *own;
    };
    const float value = at(0, 0, 0);
    bool is_extreme = fabsf(value) > least_contrast;
    for (int i = 0; i < 27 && is_extreme; ++i)
      is_extreme = value * (value - at(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1)) >= 0;
    if (!is_extreme) continue;
    const float xx = at(1, 0, 0) + at(-1, 0, 0) - 2 * value;
    const float yy = at(0, 1, 0) + at(0, -1, 0) - 2 * value;
    const float xy = (at(1, 1, 0) + at(-1, -1, 0) - at(1, -1, 0) - at(-1, 1, 0)) / 4;
    const float size = xx * yy - xy * xy;
    if ((xx + yy) * (xx + yy) * most_elongation >= (most_elongation + 1) * (most_elongation + 1) * size) continue;
    const float across = (at(1, 0, 0) - at(-1, 0, 0)) / 2;
    const float down = (at(0, 1, 0) - at(0, -1, 0)) / 2;
    const float deeper = (at(0, 0, -1) - at(0, 0, 1)) / (2 * (at(0, 0, -1) + at(0, 0, 1) - 2 * value));
    const int slot = atomicAdd(count, 1);
    if (slot >= room) return;
    found[slot] = {x - (yy * across - xy * down) / size, y - (xx * down - xy * across) / size, level + deeper,
                   float(octave), fabsf(value)};
  }
}

// Calls `use` with the offset, the length and the angle of the block's share of the gradients about a feature.
template <class Use>
__device__ void each_gradient(const Octave& octave, const Extremum& feature, int reach, Use use) {
  const int width = octave.width;
  const float* level = octave.levels + lrintf(feature.level) * width * octave.height;
  const int side = 2 * reach + 1;
  for (int i = threadIdx.x; i < side * side; i += blockDim.x) {
    const int x = lrintf(feature.x) + i % side - reach;
    const int y = lrintf(feature.y) + i / side - reach;
    if (x < 1 || y < 1 || x >= width - 1 || y >= octave.height - 1) continue;
    const float across = level[y * width + x + 1] - level[y * width + x - 1];
    const float down = level[(y + 1) * width + x] - level[(y - 1) * width + x];
    use(x - feature.x, y - feature.y, sqrtf(across * across + down * down), atan2f(down, across));
  }
  __syncthreads();
}

__device__ float total(float value) {
  __shared__ float parts[4];
  for (int apart = 16; apart; apart /= 2) value += __shfl_xor_sync(~0U, value, apart);
  __syncthreads();
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  return parts[0] + parts[1] + parts[2] + parts[3];
}

// Sums are whole numbers, since shared memory adds those in one instruction.
extern "C" __global__ __launch_bounds__(128) void describe(const Octave* octaves, const Extremum* found, float* rows) {
  constexpr int angles = 36;
  constexpr float unit = 1 << 20;
  __shared__ int votes[angles];
  __shared__ int cells[128];
  __shared__ float smooth[angles];
  const Extremum feature = found[blockIdx.x];
  if (feature.strength == 0) return;
  const Octave octave = octaves[int(feature.octave)];
  const int self = threadIdx.x;
  const float sigma = 1.6F * exp2f(feature.level / 3);
  cells[self] = 0;
  if (self < angles) votes[self] = 0;
  __syncthreads();
  each_gradient(octave, feature, 4.5F * sigma, [&](float x, float y, float length, float angle) {
    const float weight = unit * length * expf(-(x * x + y * y) / (4.5F * sigma * sigma));
    const float place = angle * angles / turn + angles;
    atomicAdd(votes + int(place) % angles, int(weight * (1 - place + floorf(place))));
    atomicAdd(votes + int(place + 1) % angles, int(weight * (place - floorf(place))));
  });
  if (self < angles) {
    const auto around = [&](int by) {
      return 1.0F * votes[(self + by) % angles] + votes[(self + angles - by) % angles];
    };
    smooth[self] = 3 * around(0) + 4 * around(1) + around(2);
  }
  __syncthreads();
  int top = 0;
  for (int i = 1; i < angles; ++i) top = smooth[i] > smooth[top] ? i : top;
  const float before = smooth[(top + angles - 1) % angles];
  const float after = smooth[(top + 1) % angles];
  const float direction = (top + (after - before) / fmaxf(2 * (2 * smooth[top] - before - after), 1)) * turn / angles;
  const float cosine = cosf(direction) / (3 * sigma);
  const float sine = sinf(direction) / (3 * sigma);
  each_gradient(octave, feature, 10.6F * sigma, [&](float x, float y, float length, float angle) {
    const float u = cosine * x + sine * y;
    const float v = cosine * y - sine * x;
    if (fmaxf(fabsf(u), fabsf(v)) >= 2.5F) return;
    const float weight = unit * length * expf(-(u * u + v * v) / 8);
    const float place = (angle - direction) * 8 / turn + 16;
    for (int i = 0; i < 8; ++i) {
      const int column = int(floorf(u + 1.5F)) + i % 2;
      const int row = int(floorf(v + 1.5F)) + i / 2 % 2;
      const int bin = int(place) + i / 4;
      const float share = (1 - fabsf(u + 1.5F - column)) * (1 - fabsf(v + 1.5F - row)) * (1 - fabsf(place - bin));
      if (column >= 0 && column < 4 && row >= 0 && row < 4)
        atomicAdd(cells + (row * 4 + column) * 8 + bin % 8, int(weight * share));
    }
  });
  const float own = cells[self];
  const float clipped = fminf(own, 0.2F * sqrtf(total(own * own)));
  rows += 130 * blockIdx.x;
  rows[2 + self] = fminf(rintf(512 * sqrtf(clipped / total(clipped))), 255);
  if (self < 2) rows[self] = (self ? feature.y : feature.x) * exp2f(feature.octave + 1) + 0.5F;
}
