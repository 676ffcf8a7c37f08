// From any pictures to grey, and to bytes with like histograms. A missing pixel is NaN, and then 0.
#include "common/random.cl"
#include "common/reduce.cl"
#include "common/sample.cl"

#define BINS 2048
#define SAMPLES 32768

// The sum of the colours over `factor` x `factor` pixels.
kernel void to_grey(global const SOURCE* restrict picture, int source_width, int channels, int factor, int width,
                    int height, global float* restrict grey) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int j = 0; j < factor; ++j) {
    for (int i = 0; i < factor; ++i) {
      global const SOURCE* pixel = picture + ((size_t)(y * factor + j) * source_width + x * factor + i) * channels;
      sum += channels < 3 ? pixel[0] : (float)pixel[0] + pixel[1] + pixel[2];
    }
  }
  grey[y * width + x] = isfinite(sum) ? sum : NAN;
}

// `range` is the least value and a power of two, so that every device finds the same bin.
INLINE int bin_of(float value, float2 range) {
  return clamp(convert_int_sat((value - range.x) * range.y), 0, BINS - 1);
}

// One group makes the cumulative histogram of a sample.
GROUP_KERNEL void sample_histogram(global const float* grey, int count, global float2* range, global int* cumulative) {
  local float4 scratch[GROUP];
  local int bins[BINS], starts[GROUP];
  float4 extremes = -FLT_MAX;
  FOR_GROUP (i, BINS) bins[i] = 0;
#pragma unroll 8
  FOR_GROUP (i, SAMPLES) extremes.xy = fmax(extremes.xy, (float2)(-1, 1) * grey[mul_hi(scramble(i), (uint)count)]);
  extremes = group_max(extremes, scratch);
  const float span = extremes.y + extremes.x;
  const float2 own = (float2)(-extremes.x, isnormal(span) ? ldexp(1.0f, 10 - ilogb(span)) : 1);
  FOR_GROUP (i, SAMPLES / 8) {
    float values[8];
    UNROLL
    for (int k = 0; k < 8; ++k) values[k] = grey[mul_hi(scramble(8 * i + k), (uint)count)];
    UNROLL
    for (int k = 0; k < 8; ++k)
      if (!isnan(values[k])) atomic_inc(bins + bin_of(values[k], own));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int self = get_local_id(0), share = BINS / GROUP;
  int sum = 0;
  for (int i = 0; i < share; ++i) sum += bins[self * share + i];
  starts[self] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0;
  for (int i = 0; i < self; ++i) sum += starts[i];
  for (int i = self * share; i < (self + 1) * share; ++i) cumulative[i] = sum += bins[i];
  if (self == 0) *range = own;
}

INLINE int bin_reaching(global const int* cumulative, int count) {
  int bin = 0;
  for (int step = BINS / 2; step > 0; step /= 2) bin += cumulative[bin + step - 1] < count ? step : 0;
  return bin;
}

// Each bin's byte: that of the model's bin of the same rank, stretched between the model's tails.
kernel void match_histogram(global const int* own, global const int* model, global uchar* table) {
  const int bin = get_global_id(0), total = model[BINS - 1];
  if (bin >= BINS) return;
  const int low = bin_reaching(model, total / 2000 + 1), high = bin_reaching(model, total - total / 2000);
  const int rank = ((bin ? own[bin - 1] : 0) + own[bin] + 1) / 2 * total / max(own[BINS - 1], 1);
  table[bin] = clamp(1 + (bin_reaching(model, rank) - low) * 254 / max(high - low, 1), 1, 255);
}

// A work-item has four pixels of a row.
kernel void to_bytes(global const float* restrict grey, int width, int height, global const float2* restrict range,
                     global const uchar* restrict table, int pitch, global uchar4* restrict bytes) {
  const int x = 4 * get_global_id(0);
  const int y = get_global_id(1);
  if (x >= pitch || y >= height) return;
  uchar four[4];
  UNROLL
  for (int k = 0; k < 4; ++k) {
    const float value = grey[y * width + min(x + k, width - 1)];
    const uchar byte = table[bin_of(isnan(value) ? 0 : value, *range)];
    four[k] = x + k >= width || isnan(value) ? 0 : byte;
  }
  bytes[(y * pitch + x) / 4] = vload4(0, four);
}

// The colours through the same table, for a picture that is not downsampled.
kernel void to_colours(global const SOURCE* restrict picture, int count, int channels,
                       global const float2* restrict range, global const uchar* restrict table,
                       global uchar4* restrict colours) {
  const size_t i = get_global_id(0);
  if (i >= count) return;
  const float3 colour = (channels < 3 ? 1 : 3) * COLOUR_AT(picture, i, channels);
  colours[i] =
      (uchar4)(table[bin_of(colour.x, *range)], table[bin_of(colour.y, *range)], table[bin_of(colour.z, *range)], 0);
}
