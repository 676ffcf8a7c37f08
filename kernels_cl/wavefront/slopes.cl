// From spots to slopes.
#include "wavefront/spot.cl"

// A spot counts if it has a share of the median signal, a neighbour that does too, and a place in the reference.
// Without a reference the shifts are the places themselves. One group does a frame.
GROUP_KERNEL void select_spots(global const Spot* spots, Cells cells, global const float2* reference, float share,
                               global float2* shifts, int first_frame, global Summary* summaries) {
  local float4 scratch[GROUP];
  const int count = cell_count(cells), frame = first_frame + group_index(0);
  spots += group_index(0) * count;
  shifts += (size_t)frame * count;
  // Floats that are not negative sort as their bits do, so the median's upper bits come by bisection.
  uint median = 0;
  for (uint bit = 1u << 30; bit >= 1u << 19; bit /= 2) {
    float4 votes = 0;
    FOR_GROUP (cell, count)
      votes.x += spots[cell].signal > 0 ? (as_uint(spots[cell].signal) >= (median | bit) ? 1 : -1) : 0;
    if (group_sum(votes, scratch).x > 0) median |= bit;
  }
  const float least = share * as_float(median);
  float4 sums = 0, most = 0, scatter = 0;
  FOR_GROUP (cell, count) {
    bool accompanied = false;
    for (int k = 0; k < 9; ++k) {
      const int other = cell_beside(cells, cell, k % 3 - 1, k / 3 - 1);
      accompanied |= k != 4 && other >= 0 && spots[other].signal > least;
    }
    const Spot spot = spots[cell];
    const float2 shift =
        accompanied && spot.signal > least ? (float2)(spot.x, spot.y) - (reference ? reference[cell] : 0) : NAN;
    shifts[cell] = shift;
    if (!isnan(shift.x)) sums += (float4)(shift, 1, 0);
  }
  sums = group_sum(sums, scratch);
  const bool enough = sums.z >= 4;
  FOR_GROUP (cell, count) {
    if (!enough) shifts[cell] = NAN;
    if (isnan(shifts[cell].x)) continue;
    scatter.x += pown(length(shifts[cell] - sums.xy / sums.z), 2);
    most.x = fmax(most.x, length(shifts[cell] - sums.xy / sums.z));
  }
  sums = enough ? sums : (float4)(NAN, NAN, 0, NAN);
  scatter = group_sum(scatter, scratch);
  most = group_max(most, scratch);
  const Summary summary = {sums.z, sums.x / sums.z, sums.y / sums.z, sqrt(scatter.x / sums.z), most.x};
  if (get_local_id(0) == 0) summaries[frame] = summary;
}

// Node (x, y) of the slope grid lies at the indices `first` + x (1, 0) + y `down`. On a square lattice each is a cell.
// The shifts are turned into the grid's axes.
kernel void grid_slopes(global const float2* shifts, Cells cells, float2 first, float2 down, int width, int height,
                        global float* slopes) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  shifts += get_global_id(2) * cell_count(cells);
  const Triangle triangle = triangle_around(cells, first + (float2)(x, 0) + y * down);
  float3 sum = 0;
  for (int k = 0; k < 3; ++k) {
    const int cell = triangle.cells[k];
    if (cell >= 0 && !isnan(shifts[cell].x)) sum += triangle.weights[k] * (float3)(shifts[cell], 1);
  }
  const float2 shift = sum.z > 0.7f ? sum.xy / sum.z : NAN, axis = normalize(step_a(cells));
  slopes += (get_global_id(2) * 2 * height + y) * width + x;
  slopes[0] = dot(shift, axis);
  slopes[width * height] = shift.y * axis.x - shift.x * axis.y;
}
