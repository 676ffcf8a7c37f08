// Zhang and Sclaroff's saliency: the regions of thresholded channels that do not touch the border. A word holds 32
// pixels of a row, from its lowest bit.
#include "common/reduce.cl"
#include "saliency/size.cl"

#define MOST_SIDE 400
#define MAPS_PER_CHANNEL 64
#define DILATION 3
#define SIGMA 9
#define POINT_SPACING 3
// A map in local memory has a frame of one word around it, which is the outside.
#define PITCH ((MOST_SIDE + 31) / 32 + 2)

INLINE uint bits_above(global const uint4* levels, int threshold) {
  const uint8 flags = ((uint8)(levels[0], levels[1]) + (127 - threshold) * 0x01010101u) >> 7 & 0x01010101u;
  const uint8 nibbles = flags * 0x10204080u >> 28 << (uint8)(0, 4, 8, 12, 16, 20, 24, 28);
  const uint4 four = nibbles.lo | nibbles.hi;
  return four.x | four.y | four.z | four.w;
}

// The runs of `open` that hold a seed. A carry runs up each, and doubling steps run down.
INLINE uint flooded(uint seeds, uint open) {
  seeds &= open;
  seeds |= ((open + seeds) ^ open) & open;
  UNROLL
  for (int step = 1; step < 32; step *= 2) seeds |= open & seeds >> step, open &= open >> step;
  return seeds;
}

INLINE uint widened(uint word) { return word | word << 1 | word >> 1; }

// A group floods one map from the outside, diagonally too. Each work-item keeps ROWS words, one above the other, sweeps
// them down and up, and trades edges with its neighbours, until nothing changes. What stays dry is dilated.
GROUP_KERNEL void surround(global const uint4* restrict levels, Size size, global uint* restrict bits,
                           global float* restrict weights) {
  local uint framed[(MOST_SIDE + 2) * PITCH];
  local int last_change, area;
  const int map = group_index(0), words = (size.width + 31) / 32;
  const int column = get_local_id(0) % words, top = get_local_id(0) / words * ROWS;
  local uint* const own = framed + PITCH + 1 + column;
  const uint outside = column == size.width / 32 ? ~0u << size.width % 32 : 0;
  levels += 2 * ((size_t)(map / MAPS_PER_CHANNEL) * size.height * words + column);
  FOR_GROUP (i, (size.height + 2) * PITCH) framed[i] = ~0u;
  if (get_local_id(0) == 0) last_change = area = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint open[ROWS], wet[ROWS];
  UNROLL
  for (int r = 0; r < ROWS; ++r) {
    open[r] = wet[r] = ~0u;
    if (top + r < size.height) {
      open[r] = (bits_above(levels + 2 * (top + r) * words, map / 2 % 32) ^ (map % 2 ? ~0u : 0)) | outside;
      own[(top + r) * PITCH] = wet[r] = outside;
    }
  }
  // The outside has yet to flow into the words and rows that it shares with the picture.
  uint fresh = top < size.height;
  for (int round = 0;; ++round) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (last_change < round) break;
    uint sides[ROWS + 2];
    UNROLL
    for (int r = 0; r < ROWS + 2; ++r) {
      local const uint* word = own + min(top + r - 1, size.height) * PITCH;
      sides[r] = word[-1] >> 31 | word[1] << 31;
      if (r == 0 || r == ROWS + 1) sides[r] |= widened(*word);
    }
    UNROLL
    for (int r = 0; r < ROWS; ++r) {
      const uint seeds = (sides[r] | sides[r + 1] | sides[r + 2]) & open[r];
      fresh |= seeds & ~wet[r], wet[r] |= seeds;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (fresh) {
      fresh = 0;
      UNROLL
      for (int r = 0; r < ROWS; ++r) wet[r] = flooded(wet[r] | (r > 0 ? widened(wet[max(r - 1, 0)]) : 0), open[r]);
      UNROLL
      for (int r = ROWS - 1; r >= 0; --r) {
        const uint more = r + 1 < ROWS ? flooded(wet[r] | widened(wet[min(r + 1, ROWS - 1)]), open[r]) : wet[r];
        fresh |= more ^ wet[r], wet[r] = more;
        if (top + r < size.height) own[(top + r) * PITCH] = more;
      }
      atomic_max(&last_change, round + 1);
    }
  }
  UNROLL
  for (int r = 0; r < ROWS; ++r) {
    if (top + r < size.height) own[(top + r) * PITCH] = wet[r] | ~open[r];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  int count = 0;
  FOR_GROUP (i, words * size.height) {
    uint3 dry = 0;
    UNROLL
    for (int k = -DILATION; k <= DILATION; ++k)
      dry |= ~vload3(0, framed + (clamp(i / words + k, -1, size.height) + 1) * PITCH + i % words);
    uint word = dry.y;
    UNROLL
    for (int k = 1; k <= DILATION; ++k) word |= dry.y << k | dry.y >> k | dry.x >> (32 - k) | dry.z << (32 - k);
    if (i % words == size.width / 32) word &= ~(~0u << size.width % 32);
    bits[(size_t)map * words * size.height + i] = word;
    count += popcount(word);
  }
  atomic_add(&area, count);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) weights[map] = rsqrt((float)max(area, 1));
}

// Each map over its L2 norm, summed for intensity, colour and flicker in the lanes that Itti's maps have for those.
kernel void add_maps(global const uint* restrict bits, global const float* restrict weights, Size size, int channels,
                     global float4* restrict sums) {
  const int x = get_global_id(0), y = get_global_id(1), words = (size.width + 31) / 32, plane = words * size.height;
  if (x >= size.width || y >= size.height) return;
  const size_t first = get_global_id(2) * channels * MAPS_PER_CHANNEL;
  bits += first * plane + y * words + x / 32, weights += first;
  float each[4] = {0};
  UNROLL
  for (int channel = 0; channel < 4; ++channel) {
#pragma unroll 16
    for (int map = channel * MAPS_PER_CHANNEL; map < min(channel + 1, channels) * MAPS_PER_CHANNEL; ++map)
      each[channel] += (bits[map * plane] >> x % 32 & 1) * weights[map];
  }
  sums[(get_global_id(2) * size.height + y) * size.width + x] = (float4)(each[0], each[1] + each[2], 0, each[3]);
}

// So smooth a map is kept only at every few pixels.
INLINE float4 blurred(global const float4* line, int stride, int length, int point) {
  float4 sum = 0;
  float total = 0;
  UNROLL
  for (int k = -3 * SIGMA; k <= 3 * SIGMA; ++k) {
    const int at = POINT_SPACING * point + k;
    const float weight = at >= 0 && at < length ? native_exp(k * k * (-0.5f / (SIGMA * SIGMA))) : 0;
    sum += weight * line[clamp(at, 0, length - 1) * stride], total += weight;
  }
  return sum / total;
}

kernel void blur_rows(global const float4* restrict sums, Size size, Size points, global float4* restrict rows) {
  const size_t x = get_global_id(0), y = get_global_id(1), row = get_global_id(2) * size.height + y;
  if (x < points.width && y < size.height)
    rows[row * points.width + x] = blurred(sums + row * size.width, 1, size.width, x);
}

kernel void blur_columns(global const float4* restrict rows, Size size, Size points, global float4* restrict maps) {
  const size_t x = get_global_id(0), y = get_global_id(1), frame = get_global_id(2);
  if (x < points.width && y < points.height)
    maps[(frame * points.height + y) * points.width + x] =
        blurred(rows + frame * size.height * points.width + x, points.width, size.height, y);
}
