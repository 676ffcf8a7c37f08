// What the sweep does one pixel at a time: packing the views, and combining them.
#include "common/random.cl"
#include "common/reduce.cl"
#include "common/sample.cl"
#include "lightfield/sweep_samples.cl"

// One group finds an offset and a factor that bring the values within 10 bits.
GROUP_KERNEL void find_scale(global const SOURCE* views, uint first, uint count, global float2* scale) {
  local float4 scratch[GROUP];
  float4 extremes = -FLT_MAX;
  FOR_GROUP (i, sizeof(SOURCE) == 1 ? 0 : 16384) {
    const float value = views[(size_t)first * count + mul_hi(scramble(i), count)];
    if (isfinite(value)) extremes.xy = fmax(extremes.xy, (float2)(-value, value));
  }
  extremes = group_max(extremes, scratch);
  const float span = fmax(extremes.x + extremes.y, FLT_MIN);
  if (get_local_id(0) == 0)
    *scale = sizeof(SOURCE) == 1 ? (float2)(0, 4) : (float2)(-extremes.x - 0.03f * span, 920 / span);
}

kernel void pack_views(global const SOURCE* restrict views, int width, int height, global const float2* restrict scale,
                       global uint2* restrict packed) {
  const int x = get_global_id(0) - MARGIN;
  if (x >= width + MARGIN) return;
  UNROLL
  for (int i = 0; i < PACKED_ROWS; ++i) {
    const int2 at = (int2)(x, get_global_id(1) * PACKED_ROWS + i - MARGIN),
               from = clamp(at, (int2)0, (int2)(width, height) - 1);
    const float3 colour = COLOUR_AT(views, (get_global_id(2) * height + from.y) * width + from.x, CHANNELS);
    const uint3 levels = min(convert_uint3_sat_rte((colour - scale->x) * scale->y), (uint3)1023);
    if (at.y < height + MARGIN)
      packed[packed_index(get_global_id(2), width, height, at)] = (uint2)(levels.x | levels.y << 16, levels.z);
  }
}

// The mean of the middle views, as colours and as a grey guide.
kernel void middle_view(global const uint2* restrict packed, global const View* restrict views, int count, int width,
                        int height, global float4* restrict colours, global uchar* restrict guide) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  float3 sum = 0;
  for (int k = 0; k < count; ++k) {
    float colour[3];
    unpack(packed[packed_index(views[k].index, width, height, (int2)(x, y))], colour);
    sum += (vload3(0, colour) - BIAS) / (4 * count);
  }
  colours[i] = (float4)(sum, 0);
  guide[i] = convert_uchar_sat_rte(dot(sum, 1) / 3);
}

// A pixel that no middle view has a value for has no disparity.
kernel void blank_missing(global const SOURCE* restrict source, global const View* restrict views, int middles,
                          int width, int height, global float* restrict disparity, global float* restrict confidence) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  for (int k = 0; k < middles; ++k) {
    if (isfinite((float)source[(((size_t)views[k].index * height + y) * width + x) * CHANNELS])) return;
  }
  disparity[y * width + x] = NAN;
  if (confidence) confidence[y * width + x] = 0;
}

// The mean at each pixel's own disparity, over the views that see the colour that the middle does.
kernel void all_in_focus(global const SOURCE* restrict source, global const uint2* restrict packed,
                         global const View* restrict views, int middles, int count, int width, int height,
                         global const float* restrict disparity, global float* restrict picture) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const bool known = !isnan(disparity[y * width + x]);
  const float d = known ? disparity[y * width + x] : 0;
  float3 middle = BIAS;
  float sums[CHANNELS] = {0}, total = 0;
  for (int k = 0; k < count; ++k) {
    float samples[ROWS][3] = {{0}};
    add_samples(packed, views[k], width, height, x, y, d, samples);
    const float3 colour = vload3(0, samples[0]);
    if (k < middles) middle += (colour - BIAS) / middles;
    const float weight = k < middles ? 1 : exp(-dot(colour - middle, colour - middle) / (256 * 256 * 600.0f));
    const float2 place = clamp((float2)(x, y) - d * (float2)(views[k].u, views[k].v), (float2)0,
                               (float2)(width, height) - 1),
                 part = place - floor(place);
    for (int j = 0; j < 4; ++j) {
      const size_t at = ((size_t)views[k].index * height + min((int)place.y + j / 2, height - 1)) * width +
                        min((int)place.x + j % 2, width - 1);
      if (!isfinite((float)source[at * CHANNELS])) continue;
      for (int c = 0; c < CHANNELS; ++c) sums[c] += weight * corner_weight(part, j) * source[at * CHANNELS + c];
      total += weight * corner_weight(part, j);
    }
  }
  for (int c = 0; c < CHANNELS; ++c) picture[(y * width + x) * CHANNELS + c] = known ? sums[c] / total : NAN;
}
