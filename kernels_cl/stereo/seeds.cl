// Finds seeds: cells at which four templates together have one clear match in a wide search.
#include "stereo/correlation.cl"

// The groups are spread over the grid. `reach` is the least offset in x and y, and then the greatest.
GROUP_KERNEL void find_seeds(Grid grid, int across, int down, int4 reach, float threshold,
                             global const uchar* restrict left, global const uchar* restrict right,
                             global const Patch* restrict left_patches, global const Patch* restrict right_patches,
                             global int4* seeds) {
  local uint words[4][SIDE * WORDS];
  local float4 scratch[GROUP];
  const int seed = group_index(0), apart = (SIDE + 2) / 4 * 4;
  const int cell = (2 * (seed / across) + 1) * grid.rows / (2 * down) * grid.columns +
                   (2 * (seed % across) + 1) * grid.columns / (2 * across);
  const int2 corner =
      max(min(corner_of(grid, cell), (int2)(grid.left.width, grid.left.height) - SIDE - apart), (int2)0);
  const int used = holds(grid.left, corner + apart) ? 4 : 1, extent = used > 1 ? apart : 0;
  for (int k = 0; k < used; ++k) load_template(left, grid.left.pitch, corner + apart * (int2)(k % 2, k / 2), words[k]);
  barrier(CLK_LOCAL_MEM_FENCE);

  const int2 first = max(corner + reach.xy, (int2)0) & (int2)(~3, ~0);
  const int2 last = min(corner + reach.zw, (int2)(grid.right.width, grid.right.height) - SIDE - extent);
  const int runs = last.x < first.x ? 0 : (last.x - first.x) / RUN + 1;
  float top = 0;
  int2 where = 0;
  FOR_GROUP (i, runs * (last.y - first.y + 1)) {
    const int2 place = first + (int2)(i % runs * RUN, i / runs);
    float sums[RUN] = {0};
    for (int k = 0; k < used; ++k) {
      const int2 shift = apart * (int2)(k % 2, k / 2), from = corner + shift;
      correlate_run(words[k], left_patches[from.y * grid.left.pitch + from.x], right, right_patches, grid.right,
                    place + shift, sums);
    }
    UNROLL
    for (int j = 0; j < RUN; ++j) {
      if (place.x + j <= last.x && sums[j] / used > top) where = place + (int2)(j, 0), top = sums[j] / used;
    }
  }
  const float best = group_max(top, scratch).x;
  const int2 peak = convert_int2(group_max(top == best ? convert_float2(where).xyxy : 0, scratch).xy);
  const float rival =
      group_max(abs(where.x - peak.x) > SIDE / 2 || abs(where.y - peak.y) > SIDE / 2 ? top : 0, scratch).x;
  if (get_local_id(0) == 0) seeds[seed] = (int4)(best > threshold && best > rival + 0.1f ? cell : -1, peak - corner, 0);
}
