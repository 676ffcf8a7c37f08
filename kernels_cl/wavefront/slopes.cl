// From spots to slopes.
#include "wavefront/spot.cl"

// A spot counts if it has enough signal, and a neighbour that does too.
INLINE bool counts(global const Spot* spots, Cells cells, int cell, float least) {
  if (cell < 0 || !(spots[cell].signal > least)) return false;
  bool accompanied = false;
  for (int k = 0; k < 9; ++k) {
    const int other = cell_beside(cells, cell, k % 3 - 1, k / 3 - 1);
    accompanied |= k != 4 && other >= 0 && spots[other].signal > least;
  }
  return accompanied;
}

// Floats that are not negative sort as their bits do, so the median's upper bits come by bisection. Where dark cells
// cannot be told from lit ones by their noise, each votes with its signal.
INLINE float median_signal(global const Spot* spots, int count, bool weighted, local float4* scratch) {
  uint median = 0;
  for (uint bit = 1u << 30; bit >= 1u << 19; bit /= 2) {
    float4 votes = 0;
    FOR_GROUP (cell, count)
      votes.x += (weighted ? spots[cell].signal : sign(spots[cell].signal)) *
                 (as_uint(spots[cell].signal) >= (median | bit) ? 1 : -1);
    if (group_sum(votes, scratch).x > 0) median |= bit;
  }
  return as_float(median);
}

// The whole steps by which the spots have moved: those that bring the pupil's outline onto the reference's, if they
// mend most of the mismatch. A pupil that only differs from the reference's stays where it is.
INLINE int2 whole_steps(global const Spot* spots, Cells cells, global const float2* reference, float least,
                        local float4* scratch) {
  float4 seen = 0, known = 0, mismatches = 0;
  FOR_GROUP (cell, cell_count(cells)) {
    if (counts(spots, cells, cell, least)) seen.xyz += (float3)(cell_indices(cells, cell), 1);
    if (!isnan(reference[cell].x)) known.xyz += (float3)(cell_indices(cells, cell), 1);
  }
  seen = group_sum(seen, scratch), known = group_sum(known, scratch);
  const int2 steps = nearest_whole(seen.xy / fmax(seen.z, 1.0f) - known.xy / known.z);
  FOR_GROUP (cell, cell_count(cells)) {
    if (isnan(reference[cell].x)) continue;
    mismatches.x -= counts(spots, cells, cell, least) ? 2 : 0;
    mismatches.y -= counts(spots, cells, cell_beside(cells, cell, steps.x, steps.y), least) ? 2 : 0;
  }
  mismatches = group_sum(mismatches, scratch) + seen.z + known.z;
  return mismatches.y < 0.4f * mismatches.x && mismatches.x >= 6 ? steps : 0;
}

// The whole steps from the middle of the reference's bounding box to that of the pupil's.
INLINE int2 steps_to_pupil(global const Spot* spots, Cells cells, global const float2* reference, float least,
                           local float4* scratch) {
  float4 seen = -INFINITY, known = -INFINITY;
  FOR_GROUP (cell, cell_count(cells)) {
    const float4 sides = (float4)(cell_indices(cells, cell), -cell_indices(cells, cell));
    if (counts(spots, cells, cell, least)) seen = fmax(seen, sides);
    if (!isnan(reference[cell].x)) known = fmax(known, sides);
  }
  seen = group_max(seen, scratch);
  const float4 apart = seen - group_max(known, scratch);
  return isfinite(apart.x) ? convert_int2_rtz((apart.xy - apart.zw) / 2) : 0;
}

// Keeps the spots that count and have a place in the reference, and writes their shifts, and their fluxes and widths.
// Without a reference the shifts are the places themselves. One group does a frame.
GROUP_KERNEL void select_spots(global const Spot* spots, Cells cells, global const float2* reference, float share,
                               int may_move, int centred, int in_windows, float gain, global float2* shifts,
                               global float2* shapes, int first_frame, global Summary* summaries) {
  local float4 scratch[GROUP];
  const int count = cell_count(cells), frame = first_frame + group_index(0);
  spots += group_index(0) * count;
  shifts += (size_t)frame * count, shapes += (size_t)frame * count;
  const float least = share * median_signal(spots, count, in_windows || is_crowded(cells), scratch);
  int2 steps = 0;
  if (centred) {
    steps = steps_to_pupil(spots, cells, reference, least, scratch);
  } else if (may_move) {
    steps = whole_steps(spots, cells, reference, least, scratch);
  }
  float4 sums = 0, light = 0, most = 0, scatter = 0;
  FOR_GROUP (cell, count) {
    const int own = cell_beside(cells, cell, steps.x, steps.y);
    const Spot spot = spots[max(own, 0)];
    const bool lit = counts(spots, cells, own, least);
    const float2 shift = lit ? (float2)(spot.x, spot.y) - (reference ? reference[cell] : 0) : NAN;
    shifts[cell] = shift;
    shapes[cell] = isnan(shift.x) ? NAN : (float2)(spot.flux / gain, spot.width);
    if (!isnan(shift.x)) sums += (float4)(shift, 1, spot.width), light.xy += (float2)(spot.level, spot.signal);
    if (!lit && depth_in_sensor(cells, cell_position(cells, cell_indices(cells, cell))) > 0)
      light.zw += (float2)(spots[cell].level, 1);
  }
  sums = group_sum(sums, scratch), light = group_sum(light, scratch);
  barrier(CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (cell, count) {
    const float away = length(shifts[cell] - sums.xy / sums.z);
    if (!isnan(away)) scatter.x += away * away, most.x = fmax(most.x, away);
    if (!isnan(away) || !reference || isnan(reference[cell].x)) continue;
    int around = 0;
    for (int k = 1; k < 9; k += 2) {
      const int other = cell_beside(cells, cell, k % 3 - 1, k / 3 - 1);
      around += other >= 0 && !isnan(shifts[other].x);
    }
    scatter.y += around >= 3 ? 1 : 0;
  }
  scatter = group_sum(scatter, scratch), most = group_max(most, scratch);
  barrier(CLK_GLOBAL_MEM_FENCE);
  const bool enough = sums.z >= 4;
  FOR_GROUP (cell, enough && !centred ? 0 : count) shifts[cell] = enough ? shifts[cell] - sums.xy / sums.z : NAN;
  sums = enough ? sums : (float4)(NAN, NAN, 0, NAN);
  const Summary summary = {sums.z,
                           sums.x / sums.z,
                           sums.y / sums.z,
                           sqrt(scatter.x / sums.z),
                           most.x,
                           sums.w / sums.z,
                           scatter.y,
                           0,
                           (light.x - sums.z * light.z / light.w) / light.y};
  if (get_local_id(0) == 0) summaries[frame] = summary;
}

// The highest raw value about a spot, and how many pixels there have it. A place of NaN lies off the sensor.
INLINE float2 top_about(global const SOURCE* frame, Cells cells, float2 place) {
  float2 top = (float2)(-INFINITY, 0);
  for (int i = 0; i < 25; ++i) {
    const int2 at = nearest_whole(place) + in_square(i, 2);
    if (at.x < 0 || at.y < 0 || at.x >= cells.width || at.y >= cells.height) continue;
    const float value = frame[at.y * cells.width + at.x];
    if (value >= top.x) top = (float2)(value, value == top.x ? top.y + 1 : 1);
  }
  return top;
}

// Without a known level, a spot is saturated if it reaches the highest value of all, and either that is a converter's
// full scale (perhaps shifted to the upper bits) or its top is flatter than symmetry could make it.
GROUP_KERNEL void count_saturated(global const SOURCE* frames, Cells cells, global const float2* reference,
                                  global const float2* shifts, float level, global Summary* summaries) {
  local float4 scratch[GROUP];
  frames += group_index(0) * cells.width * cells.height, shifts += group_index(0) * cell_count(cells);
  float4 highest = -INFINITY, saturated = 0;
  FOR_GROUP (cell, cell_count(cells))
    highest.x = fmax(highest.x, top_about(frames, cells, reference[cell] + shifts[cell]).x);
  highest = group_max(highest, scratch);
  const uint whole = convert_uint_sat(highest.x), filled = whole | (whole - 1);
  const bool full_scale = whole == highest.x && popcount(whole) >= 8 && (filled & (filled + 1)) == 0;
  FOR_GROUP (cell, cell_count(cells)) {
    const float2 top = top_about(frames, cells, reference[cell] + shifts[cell]);
    saturated.x += (isnan(level) ? top.x == highest.x && top.y > (full_scale ? 0 : 4) : top.x >= level) ? 1 : 0;
  }
  saturated = group_sum(saturated, scratch);
  if (get_local_id(0) == 0) summaries[group_index(0)].saturated = saturated.x;
}

// Interpolates the cells' pairs of values to the slope grid, and turns them into its axes. Each of the two has its own
// array, which may be null, with `stride` values to a frame.
kernel void to_grid(global const float2* pairs, int cells, global const Node* nodes, int count, float2 axis,
                    global float* first, global float* second, int second_offset, int first_frame, int stride) {
  const int i = get_global_id(0);
  if (i >= count) return;
  pairs += get_global_id(1) * cells;
  float3 sum = 0;
  for (int k = 0; k < 3; ++k) {
    const int cell = nodes[i].cells[k];
    if (cell >= 0 && !isnan(pairs[cell].x)) sum += nodes[i].weights[k] * (float3)(pairs[cell], 1);
  }
  const float2 pair = sum.z > LEAST_WEIGHT ? sum.xy / sum.z : NAN;
  const size_t at = (first_frame + get_global_id(1)) * stride + i;
  if (first) first[at] = axis.y == 0 ? pair.x : dot(pair, axis);
  if (second) second[at + second_offset] = pair.y * axis.x - pair.x * axis.y;
}
