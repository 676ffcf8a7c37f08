// What the sweep does one pixel at a time: packing the views, and combining them.
#include "common/random.cl"
#include "common/reduce.cl"
#include "common/sample.cl"
#include "lightfield/sweep_samples.cl"

// With WEIGHTS, the last channel is one.
INLINE bool has_data(global const SOURCE* views, size_t pixel) {
  return isfinite((float)views[pixel * CHANNELS]) && (!WEIGHTS || views[pixel * CHANNELS + CHANNELS - 1] > 0);
}

INLINE float3 colour_of(const float* fields) {
  return COLOURS == 1 ? (float3)fields[1] : (float3)(fields[FIELDS - 2], fields[1], fields[FIELDS - 1]);
}

// One group finds an offset and a factor that bring the colours within 10 bits, from the first `count` views.
GROUP_KERNEL void find_scale(global const SOURCE* source, global const View* restrict views, uint count, uint pixels,
                             global float2* scale) {
  local float4 scratch[GROUP];
  float4 extremes = -FLT_MAX;
  FOR_GROUP (i, sizeof(SOURCE) == 1 ? 0 : 8192) {
    const size_t pixel = (size_t)views[i % count].source * pixels + mul_hi(scramble(i), pixels);
    const float3 colour = COLOUR_AT(source, pixel, CHANNELS);
    if (has_data(source, pixel) && isfinite(dot(colour, 1)))
      extremes.xy = fmax(extremes.xy,
                         (float2)(-fmin(fmin(colour.x, colour.y), colour.z), fmax(fmax(colour.x, colour.y), colour.z)));
  }
  extremes = group_max(extremes, scratch);
  const float span = fmax(extremes.x + extremes.y, FLT_MIN);
  if (get_local_id(0) == 0)
    *scale = sizeof(SOURCE) == 1 ? (float2)(0, 4) : (float2)(-extremes.x - 0.03f * span, 920 / span);
}

// A pixel without data gets fields that match no other's.
kernel void pack_views(global const SOURCE* restrict source, global const View* restrict views, int width, int height,
                       global const float2* restrict scale, global uint2* restrict packed) {
  const int x = get_global_id(0) - MARGIN, top = get_global_id(1) * PACKED_ROWS - MARGIN;
  if (x >= width + MARGIN) return;
  source += (size_t)views[get_global_id(2)].source * width * height * CHANNELS;
  const float2 scaling = *scale;
  float3 colours[PACKED_ROWS + 2];
  float greys[PACKED_ROWS + 2][3];
  UNROLL
  for (int i = 0; i < 3 * (PACKED_ROWS + 2); ++i) {
    const int pixel = clamp(top + i / 3 - 1, 0, height - 1) * width + clamp(x + i % 3 - 1, 0, width - 1);
    const float3 colour = has_data(source, pixel) ? (COLOUR_AT(source, pixel, CHANNELS) - scaling.x) * scaling.y : NAN;
    greys[i / 3][i % 3] = (colour.x + colour.y + colour.z) * (1.0f / 12);
    if (i % 3 == 1) colours[i / 3] = colour;
  }
  UNROLL
  for (int i = 0; i < PACKED_ROWS; ++i) {
    float detail = 0;
    UNROLL
    for (int k = 0; k < 9; ++k) {
      const float step = greys[i + 1][1] - greys[i + k / 3][k % 3];
      detail += isnan(step) ? 0 : clamp(step, -MOST_DETAIL, MOST_DETAIL);
    }
    const uint4 fields =
        isnan(greys[i + 1][1])
            ? (uint4)1023
            : min(convert_uint4_sat_rte((float4)(colours[i + 1], 512 + detail * (DETAIL_STEPS / 8.0f))), (uint4)1023);
    if (top + i < height + MARGIN)
      packed[packed_index(get_global_id(2), width, height, (int2)(x, top + i))] = fields.wx | fields.yz << 16;
  }
}

// The mean of the middle views, as colours and as a grey guide.
kernel void middle_view(global const uint2* restrict packed, int count, int width, int height,
                        global float4* restrict colours, global uchar* restrict guide) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  float3 sum = 0;
  for (int k = 0; k < count; ++k) {
    float fields[FIELDS];
    unpack(packed[packed_index(k, width, height, (int2)(x, y))], fields);
    sum += (colour_of(fields) - BIAS) / (4 * count);
  }
  colours[i] = (float4)(sum, 0);
  guide[i] = convert_uchar_sat_rte(dot(sum, 1) / 3);
}

// A pixel that no middle view has data for has no disparity.
kernel void blank_missing(global const SOURCE* restrict source, global const View* restrict views, int middles,
                          int width, int height, global float* restrict disparity, global float* restrict confidence) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  for (int k = 0; k < middles; ++k) {
    if (has_data(source, ((size_t)views[k].source * height + y) * width + x)) return;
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
    float samples[ROWS][FIELDS] = {{0}};
    add_samples(packed, views[k], width, height, x, y, d, samples);
    const float3 colour = colour_of(samples[0]);
    if (k < middles) middle += (colour - BIAS) / middles;
    const float weight = k < middles ? 1 : exp(-dot(colour - middle, colour - middle) / (256 * 256 * 600.0f));
    const float2 place = clamp((float2)(x, y) - d * (float2)(views[k].u, views[k].v), (float2)0,
                               (float2)(width, height) - 1),
                 part = place - floor(place);
    for (int j = 0; j < 4; ++j) {
      const size_t at = ((size_t)views[k].source * height + min((int)place.y + j / 2, height - 1)) * width +
                        min((int)place.x + j % 2, width - 1);
      if (!has_data(source, at)) continue;
      for (int c = 0; c < CHANNELS; ++c) sums[c] += weight * corner_weight(part, j) * source[at * CHANNELS + c];
      total += weight * corner_weight(part, j);
    }
  }
  for (int c = 0; c < CHANNELS; ++c) picture[(y * width + x) * CHANNELS + c] = known ? sums[c] / total : NAN;
}
