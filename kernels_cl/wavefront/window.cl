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

// Its place counts from the window's corner. A quad cell has no pixel to spare for a background or a threshold.
INLINE Spot spot_in(Frame frame, Window window, float threshold, local float4* scratch) {
  float4 extremes = (float4)(-INFINITY, -INFINITY, 0, 0), sums = 0;
  for (int y = get_local_id(0) % LANES; y < SIDE; y += LANES) {
    for (int x = 0; x < SIDE; ++x) extremes.xy = fmax(extremes.xy, light_at(frame, window, x, y) * (float2)(1, -1));
  }
  extremes = of_lanes(extremes, scratch, true);
  const float level = SIDE < 4 ? 0 : -extremes.y, peak = extremes.x - level, cut = SIDE < 4 ? 0 : threshold;
  for (int y = get_local_id(0) % LANES; y < SIDE; y += LANES) {
    for (int x = 0; x < SIDE; ++x)
      sums += fmax((light_at(frame, window, x, y) - level) / peak - cut, 0.0f) * (float4)(x, y, 1, x * x + y * y);
  }
  sums = of_lanes(sums, scratch, false);
  const float2 place = sums.xy / sums.z;
  const Spot spot = {place.x,
                     place.y,
                     peak > 0 && isfinite(place.x + place.y) ? peak : 0,
                     sums.z * peak,
                     width_of(sums.w / sums.z - dot(place, place), cut),
                     level};
  return spot;
}

GROUP_KERNEL void measure_windows(global const SOURCE* frames, Cells cells, global const Window* windows, int count,
                                  float threshold, global Spot* spots) {
  local float4 scratch[GROUP];
  const int i = get_global_id(0) / LANES;
  const Window window = windows[min(i, count - 1)];
  const Frame frame = {frames + get_global_id(1) * cells.width * cells.height, 0, cells.width};
  Spot spot = spot_in(frame, window, threshold, scratch);
  spot.x += window.left, spot.y += window.top;
  if (i < count && get_local_id(0) % LANES == 0) spots[get_global_id(1) * cell_count(cells) + window.cell] = spot;
}

// For a control loop: the lit cells' shifts side by side, with 0 for a lost spot. After them come flags of each lost
// and each saturated one. `by_cell` may get the shifts too.
GROUP_KERNEL void sense(global const SOURCE* frames, int index, int width, int height, global const float* dark,
                        global const Window* windows, int count, int flags_at, float threshold, float saturation,
                        global float2* shifts, global float2* by_cell) {
  local float4 scratch[GROUP];
  const int i = get_global_id(0) / LANES;
  const Window window = windows[min(i, count - 1)];
  const Frame frame = {frames + (size_t)index * width * height, dark, width};
  const Spot spot = spot_in(frame, window, threshold, scratch);
  if (i >= count || get_local_id(0) % LANES != 0) return;
  const bool lost = !(spot.signal > window.least_signal);
  const float2 shift = lost ? 0 : (float2)(spot.x - window.x, spot.y - window.y);
  const int top = (window.top + convert_int_sat_rte(clamp(spot.y, 0.0f, SIDE - 1.0f))) * width + window.left +
                  convert_int_sat_rte(clamp(spot.x, 0.0f, SIDE - 1.0f));
  shifts[i] = shift;
  shifts[flags_at + i] = (float2)(lost ? 1 : 0, !lost && frame.values[top] >= saturation ? 1 : 0);
  if (by_cell) by_cell[window.cell] = shift;
}
