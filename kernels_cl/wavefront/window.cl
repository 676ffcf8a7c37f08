// The centre of gravity in fixed windows of SIDE pixels. LANES work-items share a window's rows.
#include "wavefront/spot.cl"

typedef struct {
  global const SOURCE* values;
  global const float* dark;
  int width;
} Frame;

INLINE float light_at(Frame frame, Window window, int x, int y) {
  const int i = (window.top + y) * frame.width + window.left + x;
  return frame.values[i] - (frame.dark ? frame.dark[i] : 0);
}

INLINE float4 of_lanes(float4 value, local float4* scratch, bool maximum) {
  barrier(CLK_LOCAL_MEM_FENCE);
  scratch[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  scratch += get_local_id(0) / LANES * LANES;
  value = scratch[0];
  UNROLL
  for (int lane = 1; lane < LANES; ++lane) value = maximum ? fmax(value, scratch[lane]) : value + scratch[lane];
  return value;
}

// The window's highest value, its background and its noise. A small one has no border to spare, and a quad cell no
// pixel.
INLINE float3 levels_in(Frame frame, Window window, local float4* scratch) {
  float4 extremes = (float4)(-INFINITY, -INFINITY, 0, 0), border = 0;
  const float corner = light_at(frame, window, 0, 0);
  for (int y = get_local_id(0) % LANES; y < SIDE; y += LANES) {
    for (int x = 0; x < SIDE; ++x) {
      const float light = light_at(frame, window, x, y);
      extremes.xy = fmax(extremes.xy, light * (float2)(1, -1));
      if (x == 0 || y == 0 || x == SIDE - 1 || y == SIDE - 1) border.x += light - corner;
    }
  }
  extremes = of_lanes(extremes, scratch, true);
  if (SIDE < 8) return (float3)(extremes.x, SIDE < 4 ? 0 : -extremes.y, 0);
  const float level = corner + of_lanes(border, scratch, false).x / (4 * SIDE - 4);
  // The lowest of so many pixels lies about 2.6 standard deviations down, and no spot disturbs it.
  return (float3)(extremes.x, level, (level + extremes.y) / 2.6f);
}

// Its place counts from the window's corner.
INLINE Spot spot_in(Frame frame, Window window, float threshold, local float4* scratch) {
  const float3 levels = levels_in(frame, window, scratch);
  const float level = levels.y, peak = levels.x - level, noise = levels.z / peak;
  const float cut = SIDE < 4 ? 0 : fmax(threshold, fmin(3 * noise, 0.7f));
  float4 sums = 0;
  for (int y = get_local_id(0) % LANES; y < SIDE; y += LANES) {
    for (int x = 0; x < SIDE; ++x)
      sums += fmax((light_at(frame, window, x, y) - level) / peak - cut, 0.0f) * (float4)(x, y, 1, x * x + y * y);
  }
  sums = of_lanes(sums, scratch, false);
  float2 place = sums.xy / sums.z;
  const float width = width_of(sums.w / sums.z - dot(place, place), cut), sigma = window_sigma(width, SIDE);
  float balanced = INFINITY;
  UNROLL
  for (int pass = 0; pass < (SIDE < 6 ? 0 : 2); ++pass) {
    float4 moments = 0;
    for (int y = get_local_id(0) % LANES; y < SIDE; y += LANES) {
      for (int x = 0; x < SIDE; ++x)
        moments += window_moments(((float2)(x, y) - place) * (1 / sigma),
                                  (light_at(frame, window, x, y) - level) * (1 / peak));
    }
    moments = of_lanes(moments, scratch, false);
    place += sigma * window_step(moments);
    balanced = moments.z;
  }
  // Noise alone gives the window's sum a standard deviation of sigma times the root of pi, and may reach four of those.
  const bool found = peak > 0 && isfinite(place.x + place.y) && balanced > 7 * sigma * noise;
  const Spot spot = {place.x, place.y, found ? peak : 0, sums.z * peak, width, level};
  return spot;
}

GROUP_KERNEL void measure_windows(global const SOURCE* frames, Cells cells, global const Window* windows, int count,
                                  float threshold, global Spot* spots) {
  local float4 scratch[GROUP];
  const int i = get_global_id(0) / LANES;
  const Window window = windows[min(i, count - 1)];
  const Frame frame = {frames + get_global_id(1) * cells.width * cells.height, 0, cells.width};
  Spot spot = spot_in(frame, window, threshold, scratch);
  spot.x += window.left;
  spot.y += window.top;
  if (i < count && get_local_id(0) % LANES == 0) spots[get_global_id(1) * cell_count(cells) + window.cell] = spot;
}

// For a control loop: each window's shift, its signal over the reference's, and whether it is saturated.
GROUP_KERNEL void sense(global const SOURCE* frames, int index, int width, int height, global const float* dark,
                        global const Window* windows, int count, float threshold, float saturation,
                        global float4* readings) {
  local float4 scratch[GROUP];
  const int i = get_global_id(0) / LANES;
  const Window window = windows[min(i, count - 1)];
  const Frame frame = {frames + (size_t)index * width * height, dark, width};
  const Spot spot = spot_in(frame, window, threshold, scratch);
  if (i >= count || get_local_id(0) % LANES != 0) return;
  const int top = (window.top + convert_int_sat_rte(clamp(spot.y, 0.0f, SIDE - 1.0f))) * width + window.left +
                  convert_int_sat_rte(clamp(spot.x, 0.0f, SIDE - 1.0f));
  readings[i] =
      (float4)(spot.x - window.x, spot.y - window.y, spot.signal / window.signal, frame.values[top] >= saturation);
}
