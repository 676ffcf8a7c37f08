// What slopes say about themselves: where they are lit, how near a gradient they are, and how they vary.
#include "common/reduce.cl"
#include "wavefront/grid.cl"

// Either the mask or the `known` slopes, which are taken off, may be null.
kernel void apply_mask(global const float* slopes, global const uchar* mask, global const float* known, int cells,
                       global float* masked) {
  const int cell = get_global_id(0);
  const size_t i = get_global_id(1) * cells + cell;
  if (cell < cells)
    masked[i] = mask && !mask[cell] ? NAN : slopes[i] - (known ? known[get_global_id(1) % 2 * cells + cell] : 0);
}

kernel void find_lit(global const float* slopes, Grid grid, global uchar* lit) {
  const int i = get_global_id(0), cells = grid.width * grid.height;
  if (i < cells)
    lit[get_global_id(1) * cells + i] =
        !isnan(slopes_at(slopes, grid, get_global_id(1), (int2)(i % grid.width, i / grid.width)).x);
}

// Each of `groups` leaves three float4. The first two are for the rises between neighbours along x and y: their count,
// sum and squares, and the squares of what the phase leaves of them. The last has the `unit` of those, and two exact
// checksums of where the pupil is lit.
GROUP_KERNEL void survey(global const float* slopes, global const float* phase, Grid grid, float scale, int groups,
                         global float4* sums) {
  local float4 scratch[GROUP];
  const int frame = get_global_id(1), cells = grid.width * grid.height;
  float4 largest = 1e-36f, along[2] = {0, 0};
  uint checksum = 0;
  FOR_GRID (i, cells, groups) {
    const float2 own = slopes_at(slopes, grid, frame, (int2)(i % grid.width, i / grid.width));
    largest.x = fmax(largest.x, fmax(fabs(own.x), fabs(own.y)));
    const uint mixed = (i + 1) * 2654435761u;
    if (!isnan(own.x)) checksum += (mixed ^ mixed >> 15) * 2246822519u >> 7;
  }
  const float unit = group_max(largest, scratch).x;
  FOR_GRID (i, cells, groups) {
    const int2 at = (int2)(i % grid.width, i / grid.width);
    UNROLL
    for (int k = 0; k < 2; ++k) {
      const int2 next = at + (int2)(1 - k, k);
      const float2 both = (slopes_at(slopes, grid, frame, at) + slopes_at(slopes, grid, frame, next)) / unit / 2;
      const float rise = k ? both.y : both.x,
                  left = rise - (value_at(phase, grid, frame, next) - value_at(phase, grid, frame, at)) / scale / unit;
      if (!isnan(rise)) along[k] += (float4)(1, rise, rise * rise, left * left);
    }
  }
  const float4 x = group_sum(along[0], scratch), y = group_sum(along[1], scratch),
               halves = group_sum((float4)(0, checksum & 4095, checksum >> 12 & 4095, 0), scratch);
  sums += 3 * (frame * groups + group_index(0));
  if (get_local_id(0) == 0) sums[0] = x, sums[1] = y, sums[2] = (float4)(unit, halves.yz, 0);
}

// The variance over the frames of the difference between a cell's slopes and those `lag` cells along x, and along y.
kernel void difference_variances(global const float* slopes, Grid grid, int frames, int lag, float scale,
                                 global float* variances) {
  const int i = get_global_id(0), axis = get_global_id(1), cells = grid.width * grid.height;
  if (i >= cells) return;
  const int2 at = (int2)(i % grid.width, i / grid.width), other = at + lag * (int2)(1 - axis, axis);
  float2 mean = 0;
  float squares = 0;
  int count = 0;
  for (int frame = 0; frame < frames; ++frame) {
    const float2 step = scale * (slopes_at(slopes, grid, frame, at) - slopes_at(slopes, grid, frame, other)) - mean;
    if (isnan(step.x)) continue;
    mean += step / ++count;
    squares += dot(step, step) * (count - 1) / count;
  }
  variances[axis * cells + i] = 2 * count > frames ? squares / (count - 1) : NAN;
}
