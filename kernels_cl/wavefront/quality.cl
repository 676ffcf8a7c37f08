// What a phase map means for an image.
#include "common/complex.cl"
#include "common/reduce.cl"

typedef struct {
  float count, rms, peak_to_valley, rms_without_tilt, strehl, middle_x, middle_y, tilt_x, tilt_y;
} Quality;

INLINE float2 from_middle(Quality quality, int x, int y) {
  return (float2)(x - quality.middle_x, y - quality.middle_y);
}
INLINE float without_tilt(Quality quality, float phase, int x, int y) {
  return phase - dot((float2)(quality.tilt_x, quality.tilt_y), from_middle(quality, x, y));
}

// One group per frame. `turns` is the waves in a unit of phase.
GROUP_KERNEL void assess(global const float* phase, int width, int height, float turns, global Quality* qualities) {
  local float4 scratch[GROUP];
  phase += group_index(0) * width * height;
  float4 sum = 0, extremes = -INFINITY, spread = 0, trend = 0, left = 0;
  FOR_GROUP (i, width * height) {
    if (isnan(phase[i])) continue;
    sum += (float4)(1, i % width, i / width, 0);
    extremes.xy = fmax(extremes.xy, (float2)(phase[i], -phase[i]));
  }
  sum = group_sum(sum, scratch);
  extremes = group_max(extremes, scratch);
  // Squares are summed in this unit, so that they neither overflow nor vanish.
  const float unit = fmax(fmax(extremes.x, extremes.y), FLT_MIN);
  Quality quality = {sum.x, 0, sum.x > 0 ? extremes.x + extremes.y : NAN, 0, 0, sum.y / sum.x, sum.z / sum.x};
  FOR_GROUP (i, width * height) {
    if (isnan(phase[i])) continue;
    const float2 d = from_middle(quality, i % width, i / width);
    spread.xyz += (float3)(d.x * d.x, d.x * d.y, d.y * d.y);
    trend.xy += d * phase[i];
  }
  spread = group_sum(spread, scratch) / sum.x + (float4)(1e-6f, 0, 1e-6f, 0);
  trend = group_sum(trend, scratch) / sum.x / (spread.x * spread.z - spread.y * spread.y);
  quality.tilt_x = spread.z * trend.x - spread.y * trend.y;
  quality.tilt_y = spread.x * trend.y - spread.y * trend.x;
  FOR_GROUP (i, width * height) {
    const float value = without_tilt(quality, phase[i], i % width, i / width);
    if (!isnan(value))
      left += (float4)(phasor(turns * value), (value / unit) * (value / unit), (phase[i] / unit) * (phase[i] / unit));
  }
  left = group_sum(left, scratch) / sum.x;
  quality.rms = unit * sqrt(left.w);
  quality.rms_without_tilt = unit * sqrt(left.z);
  quality.strehl = dot(left.xy, left.xy);
  if (get_local_id(0) == 0) qualities[group_index(0)] = quality;
}

// The alternating sign moves the image to the middle.
kernel void pupil_field(global const float* phase, int width, int height, float turns, global const Quality* qualities,
                        global float2* field, int n) {
  const int x = get_global_id(0), y = get_global_id(1), frame = get_global_id(2);
  if (x >= n || y >= n) return;
  const float value = x < width && y < height ? phase[(frame * height + y) * width + x] : NAN;
  const float2 wave = phasor(turns * without_tilt(qualities[frame], value, x, y) + (x + y) % 2 / 2.0f);
  field[(frame * n + y) * n + x] = isnan(value) ? 0 : wave / qualities[frame].count;
}

kernel void intensity(global const float2* field, global float* image, int count) {
  const int i = get_global_id(0);
  if (i < count) image[i] = dot(field[i], field[i]);
}
