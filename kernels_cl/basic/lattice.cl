// Finding a lattice in a picture, and following its drift from frame to frame.
#include "common/complex.cl"
#include "common/lattice.cl"
#include "common/reduce.cl"
#include "common/sample.cl"

// Gradients shed backgrounds and the pupil's outline, and their square root tames what is far brighter than the rest.
kernel void pack_gradients(global const float* values, int width, int height, global float2* packed, int n) {
  const int column = get_global_id(0), row = get_global_id(1);
  if (column >= n || row >= n) return;
  const Picture picture = picture_of(values, width, height, 0);
  const int x = column + max(width - n, 0) / 2, y = row + max(height - n, 0) / 2;
  const float2 gradient = (float2)(pixel_at(picture, x + 1, y) - pixel_at(picture, x - 1, y),
                                   pixel_at(picture, x, y + 1) - pixel_at(picture, x, y - 1));
  const float size = length(gradient);
  packed[row * n + column] = is_inside(picture, x, y) && isnormal(size) ? gradient * rsqrt(size) / n : 0;
}

// The power spectrum of those gradients, as if blurred by a Gaussian of one pixel.
kernel void smoothed_power(global float2* spectrum, int n) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= n || y >= n) return;
  const float2 f = 2 * M_PI_F / n * (float2)(signed_bin(x, n), signed_bin(y, n)), value = spectrum[y * n + x];
  spectrum[y * n + x] = (float2)(dot(value, value) * exp(-dot(f, f)), 0);
}

// A cell's phases along both steps, through a window that reaches to its neighbours and so is blind to a background.
GROUP_KERNEL void demodulate(global const float* frames, Cells cells, global float4* phases) {
  local float4 scratch[GROUP];
  const int cell = group_index(0), frame = get_global_id(1);
  const Picture picture = picture_of(frames, cells.width, cells.height, frame);
  const float2 centre = cell_position(cells, cell_indices(cells, cell));
  const int2 reach = convert_int2_rtp(fabs(step_a(cells)) + fabs(step_b(cells))),
             first = convert_int2_rte(centre) - reach;
  const float depth = depth_in_sensor(cells, centre), level = pixel_at(picture, first.x, first.y);
  float4 sum = 0;
  FOR_GROUP (i, depth < 0 ? 0 : (2 * reach.x + 1) * (2 * reach.y + 1)) {
    const int2 at = first + (int2)(i % (2 * reach.x + 1), i / (2 * reach.x + 1));
    const float2 steps = in_steps(cells, convert_float2(at) - centre);
    if (fmax(fabs(steps.x), fabs(steps.y)) >= 1) continue;
    const float2 a = phasor(steps.x / 2), b = phasor(steps.y / 2);
    sum += (1 + a.x) * (1 + b.x) * (pixel_at(picture, at.x, at.y) - level) * (float4)(times(a, a), times(b, b));
  }
  sum = group_sum(sum, scratch);
  // A window that the sensor's edge cuts is biased, and counts only where there is nothing better.
  const float weight = (depth < pitch_of(cells) ? 0.02f : 1) / (reach.x * reach.y);
  if (get_local_id(0) == 0) phases[frame * cell_count(cells) + cell] = weight * sum;
}

INLINE float weight_of(float4 phases) { return fmin(length(phases.lo), length(phases.hi)); }
INLINE float2 both_turns(float4 phases) { return (float2)(turns_of(phases.lo), turns_of(phases.hi)); }
INLINE float4 turned_back(float4 phases, float4 by) {
  return (float4)(times(phases.lo, conjugate(by.lo)), times(phases.hi, conjugate(by.hi)));
}
INLINE float4 without_drift(float4 phases, Drift drift, float2 indices) {
  const float2 turns = drift_at(drift, indices);
  return turned_back(phases, (float4)(phasor(turns.x), phasor(turns.y)));
}

// Neighbours give the change of phase without unwrapping, the whole pupil its offset, and least squares the rest.
GROUP_KERNEL void fit_drift(global const float4* phases, Cells cells, global Drift* drifts) {
  local float4 scratch[GROUP];
  const int count = cell_count(cells);
  phases += group_index(0) * count;
  float4 moments = 0, along_i = 0, along_j = 0, offset = 0, spread = 0, trend = 0;
  FOR_GROUP (cell, count) {
    const int right = cell_beside(cells, cell, 1, 0), below = cell_beside(cells, cell, 0, 1);
    moments += weight_of(phases[cell]) * (float4)(cell_indices(cells, cell), 1, 0);
    if (right >= 0) along_i += turned_back(phases[right], phases[cell]);
    if (below >= 0) along_j += turned_back(phases[below], phases[cell]);
  }
  moments = group_sum(moments, scratch);
  const float total = fmax(moments.z, FLT_MIN);
  Drift drift;
  drift.middle = moments.xy / total;
  drift.offset = 0;
  drift.along_i = both_turns(group_sum(along_i, scratch));
  drift.along_j = both_turns(group_sum(along_j, scratch));
  FOR_GROUP (cell, count) offset += without_drift(phases[cell], drift, cell_indices(cells, cell));
  drift.offset = both_turns(group_sum(offset, scratch));
  FOR_GROUP (cell, count) {
    const float2 indices = cell_indices(cells, cell), d = indices - drift.middle;
    const float2 left = both_turns(without_drift(phases[cell], drift, indices));
    const float weight = weight_of(phases[cell]) / total;
    spread += weight * (float4)(d.x * d.x, d.x * d.y, d.y * d.y, 0);
    trend += weight * (float4)(d.x * left, d.y * left);
  }
  spread = group_sum(spread, scratch);
  trend = group_sum(trend, scratch);
  const float determinant = spread.x * spread.z - spread.y * spread.y;
  if (determinant > 0.01f) {
    drift.along_i += (spread.z * trend.lo - spread.y * trend.hi) / determinant;
    drift.along_j += (spread.x * trend.hi - spread.y * trend.lo) / determinant;
  }
  if (get_local_id(0) == 0) drifts[group_index(0)] = drift;
}
