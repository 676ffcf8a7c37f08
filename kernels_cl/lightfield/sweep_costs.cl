// How unlike the views are when each is moved by a disparity. They are packed as 10-bit colours in 16-bit fields, so
// that integers can filter two at once.
#include "common/random.cl"
#include "common/reduce.cl"

// In grey levels of 256: a difference that only occlusion explains, and one that rounding does.
#define OUTLIER 10.0f
#define ROUNDING 0.3f
#define HALF_HANDICAP 1.5f
#define QUARTER_HANDICAP 2.2f

typedef struct {
  int index;
  float u, v;
} View;

// One group finds an offset and a factor that bring the values within 10 bits.
GROUP_KERNEL void find_scale(global const SOURCE* views, uint first, uint count, global float2* scale) {
  local float4 scratch[GROUP];
  float4 extremes = -FLT_MAX;
  FOR_GROUP (i, 16384) {
    const float value = views[(size_t)first * count + mul_hi(scramble(i), count)];
    if (isfinite(value)) extremes.xy = fmax(extremes.xy, (float2)(-value, value));
  }
  extremes = group_max(extremes, scratch);
  const float span = fmax(extremes.x + extremes.y, FLT_MIN);
  if (get_local_id(0) == 0)
    *scale = sizeof(SOURCE) == 1 ? (float2)(0, 4) : (float2)(-extremes.x - 0.03f * span, 920 / span);
}

kernel void pack_views(global const SOURCE* restrict views, int pixels, int channels,
                       global const float2* restrict scale, global uint2* restrict packed) {
  if (get_global_id(0) >= pixels) return;
  const size_t i = get_global_id(1) * pixels + get_global_id(0);
  const float3 colour = channels < 3 ? (float3)views[i * channels] : convert_float3(vload3(0, views + i * channels));
  const uint3 levels = min(convert_uint3_sat_rte((colour - scale->x) * scale->y), (uint3)1023);
  packed[i] = (uint2)(levels.x | levels.y << 16, levels.z);
}

// Sums of 64 pixels' worth, in 256ths of a grey level, above 2^23, which needs no conversion.
#define BIAS 0x1p23f
INLINE float3 colour_of(uint2 sums) { return as_float3((uint3)(sums.x & 0xffff, sums.x >> 16, sums.y) | 0x4b000000u); }

// The colours of ROWS pixels from (x, y) down, as one view sees them at disparity d. A quadratic B-spline blurs and
// denoises alike at every fraction of a pixel, where bilinear sampling would favour some disparities over others.
INLINE void sample_column(global const uint2* restrict packed, View view, int width, int height, int x, int y, float d,
                          float3* colours) {
  const float2 shift = -d * (float2)(view.u, view.v), whole = rint(shift), part = shift - whole;
  const float2 before = (0.5f - part) * (0.5f - part) / 2, after = (0.5f + part) * (0.5f + part) / 2,
               own = 1 - before - after;
  const uint first = convert_uint_rte(64 * before.x), last = convert_uint_rte(64 * after.x);
  const int3 columns = clamp(x + (int)whole.x + (int3)(-1, 0, 1), (int3)0, (int3)(width - 1));
  packed += (size_t)view.index * width * height;
  float3 lines[ROWS + 2];
  UNROLL
  for (int i = 0; i < ROWS + 2; ++i) {
    const int3 at = clamp(y + (int)whole.y + i - 1, 0, height - 1) * width + columns;
    lines[i] = colour_of(first * packed[at.x] + (64 - first - last) * packed[at.y] + last * packed[at.z]);
    if (i >= 2) colours[i - 2] = before.y * lines[i - 2] + own.y * lines[i - 1] + after.y * lines[i];
  }
}

// `views` lists the middle ones and then those of each octant of the grid; `starts` says where each part begins.
// An occluder hides a point from one side of the grid, so the best half or quarter counts, with a handicap.
// The cost is a logarithm, so that it means the same at any level of noise and contrast.
kernel void sweep_costs(global const uint2* restrict packed, constant View* views, constant int* starts, int width,
                        int height, int4 tile, float first, float step, int levels, int stride,
                        global uchar* restrict costs) {
  const int x = tile.x + get_global_id(0), level = get_global_id(1), y = tile.y + get_global_id(2) * ROWS;
  if (x >= tile.x + tile.z || level >= stride || y >= tile.y + tile.w) return;
  const float d = first + level * step;
  float3 middle[ROWS], colours[ROWS];
  UNROLL
  for (int i = 0; i < ROWS; ++i) middle[i] = BIAS;

  for (int k = 0; k < starts[0]; ++k) {
    sample_column(packed, views[k], width, height, x, y, d, colours);
    UNROLL
    for (int i = 0; i < ROWS; ++i) middle[i] += (colours[i] - BIAS) / starts[0];
  }
  float sums[8][ROWS] = {{0}};
  UNROLL
  for (int octant = 0; octant < 8; ++octant) {
    for (int k = starts[octant]; k < starts[octant + 1]; ++k) {
      sample_column(packed, views[k], width, height, x, y, d, colours);
      UNROLL
      for (int i = 0; i < ROWS; ++i) {
        const float3 difference = fabs(colours[i] - middle[i]);
        sums[octant][i] += fmin(difference.x + difference.y + difference.z, OUTLIER * 3 * 256);
      }
    }
  }
  UNROLL
  for (int i = 0; i < ROWS; ++i) {
    float total = 0, least = INFINITY;
    UNROLL
    for (int k = 0; k < 8; ++k) {
      total += sums[k][i];
      const float quarter = sums[k][i] + sums[(k + 1) % 8][i],
                  side = quarter + sums[(k + 2) % 8][i] + sums[(k + 3) % 8][i];
      const int in_quarter = starts[k + 2] - starts[k], in_side = starts[k + 4] - starts[k];
      if (in_quarter > 2) least = fmin(least, QUARTER_HANDICAP * quarter / in_quarter);
      if (in_side > 0) least = fmin(least, HALF_HANDICAP * side / in_side);
    }
    const float grey_levels = fmin(least, total / (starts[8] - starts[0])) / (3 * 256);
    const uchar cost = level < levels ? min(convert_int_rte(20 * log2(1 + grey_levels / ROUNDING)), 127) : 127;
    if (y + i < tile.y + tile.w) costs[((size_t)(y - tile.y + i) * tile.z + x - tile.x) * stride + level] = cost;
  }
}

// The mean of the middle views, as colours and as a grey guide.
kernel void middle_view(global const uint2* restrict packed, constant View* views, int count, int pixels,
                        global float4* restrict colours, global uchar* restrict guide) {
  const int i = get_global_id(0);
  if (i >= pixels) return;
  float3 sum = 0;
  for (int k = 0; k < count; ++k) sum += (colour_of(packed[(size_t)views[k].index * pixels + i]) - BIAS) / (4 * count);
  colours[i] = (float4)(sum, 0);
  guide[i] = convert_uchar_sat_rte(dot(sum, 1) / 3);
}

// The mean at each pixel's own disparity, over the views that see the colour that the middle does.
kernel void all_in_focus(global const SOURCE* restrict source, global const uint2* restrict packed,
                         constant View* views, int middles, int count, int width, int height,
                         global const float* restrict disparity, global float* restrict picture) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float d = disparity[y * width + x];
  float3 middle = BIAS, colours[ROWS];
  float sums[CHANNELS] = {0}, total = 0;
  for (int k = 0; k < count; ++k) {
    sample_column(packed, views[k], width, height, x, y, d, colours);
    if (k < middles) middle += (colours[0] - BIAS) / middles;
    const float weight = k < middles ? 1 : exp(-dot(colours[0] - middle, colours[0] - middle) / (256 * 256 * 600.0f));
    const float2 place = clamp((float2)(x, y) - d * (float2)(views[k].u, views[k].v), (float2)0,
                               (float2)(width, height) - 1),
                 part = place - floor(place);
    for (int j = 0; j < 4; ++j) {
      const size_t at = ((size_t)views[k].index * height + min((int)place.y + j / 2, height - 1)) * width +
                        min((int)place.x + j % 2, width - 1);
      for (int c = 0; c < CHANNELS; ++c)
        sums[c] += weight * (j % 2 ? part.x : 1 - part.x) * (j / 2 ? part.y : 1 - part.y) * source[at * CHANNELS + c];
    }
    total += weight;
  }
  for (int c = 0; c < CHANNELS; ++c) picture[(y * width + x) * CHANNELS + c] = sums[c] / total;
}
