// Each tile's noise, and its r0 from the spectral ratio.
#include "common/reduce.cl"
#include "speckle/layout.cl"

#define MOST_RINGS 64
#define STEPS 16  // tried between two rows of the table

// From the listed bins of the packed transforms, or, where `per_count` is given, from the tile's brightness.
GROUP_KERNEL void measure_noise(global const float2* transforms, int side, int pairs, global const Selection* selection,
                                global const int* bins, int count, float per_count, global Tile* tiles,
                                int first_tile) {
  local float4 scratch[GROUP];
  transforms += (size_t)group_index(0) * pairs * side * side;
  float4 sum = 0;
  FOR_GROUP (i, count) {
#pragma unroll 8
    for (int pair = 0; pair < pairs; ++pair) {
      const float2 both = transforms[(size_t)pair * side * side + bins[i]];
      sum.x += dot(both, both);
    }
  }
  const float measured = group_sum(sum, scratch).x / count / max(selection->used, 1);
  global Tile* tile = tiles + first_tile + group_index(0);
  if (get_local_id(0) == 0)
    tile->noise = per_count > 0 ? fmin(per_count * fabs(tile->level) / tile->scale / tile->scale, measured) : measured;
}

// `moments` are of the Hann-windowed low band, whose noise is `hann_share` of the tile's times `noise_shape`.
// The table's rows go from D / r0 = range.x to range.y.
GROUP_KERNEL void fit_seeing(global const float4* moments, Band band, global const Selection* selection,
                             global const float* noise_shape, Band shape_band, float hann_share,
                             global const float* table, int rows, int rings, float2 range, global Tile* tiles,
                             int first_tile) {
  local float4 scratch[GROUP];
  local float2 measured[MOST_RINGS];  // the ratio, and how far to trust it
  global Tile* tile = tiles + first_tile + group_index(0);
  const float frames = selection->used;
  moments += group_index(0) * band_size(band);
  float4 trust = 0;
  FOR_GROUP (ring, rings) {
    float3 sums = 0;
    for (int y = 0; y <= ring; ++y) {
      for (int x = y ? -ring : 1; x <= ring; ++x) {
        if (x * x + y * y <= ring * (ring - 1) || x * x + y * y > ring * (ring + 1)) continue;
        const float4 bin = moments[band_index(band, (int2)(x, y))];
        const float noise = hann_share * tile->noise * noise_shape[band_index(shape_band, (int2)(x, y))];
        sums += (float3)((frames * dot(bin.xy, bin.xy) - bin.z) / (frames - 1), bin.z - noise, bin.z);
      }
    }
    measured[ring] = ring >= 2 && sums.y > 0 ? (float2)(sums.x / sums.y, pown(sums.y / sums.z, 2)) : 0;
    trust.x += measured[ring].y;
  }
  const bool seen = group_sum(trust, scratch).x > 0.25f * (rings - 2);
  float least = INFINITY;
  int best = 0;
  FOR_GROUP (step, (rows - 1) * STEPS) {
    global const float* row = table + step / STEPS * rings;
    float misfit = 0;
    for (int ring = 2; ring < rings; ++ring) {
      misfit += measured[ring].y *
                pown(mix(row[ring], row[rings + ring], (float)(step % STEPS) / STEPS) - measured[ring].x, 2);
    }
    if (misfit < least) best = step;
    least = fmin(least, misfit);
  }
  best = best_index(-least, best, scratch);
  if (get_local_id(0) == 0)
    tile->fitted = seen ? range.x * powr(range.y / range.x, (float)best / ((rows - 1) * STEPS)) : 0;
}

// An edge as strong as the limb leaks through the window and imitates good seeing.
INLINE int grade_of(Tile tile) { return tile.fitted == 0 ? 0 : tile.contrast > 0.3f ? 1 : 2; }

// One group gives the tiles of the best grade their own D / r0, and the others the median of those.
GROUP_KERNEL void settle_seeing(global Tile* tiles, int count, float given, float fallback, global float* typical) {
  local float4 scratch[GROUP];
  float4 best = 0;
  FOR_GROUP (i, count) best.x = fmax(best.x, (float)grade_of(tiles[i]));
  const int grade = (int)group_max(best, scratch).x;
  float low = 0, high = 64;
  for (int pass = 0; pass < 14; ++pass) {
    float4 votes = 0;
    FOR_GROUP (i, count) votes.x += grade_of(tiles[i]) < grade ? 0 : tiles[i].fitted > (low + high) / 2 ? 1 : -1;
    const float middle = (low + high) / 2;
    const bool above = group_sum(votes, scratch).x > 0;
    low = above ? middle : low;
    high = above ? high : middle;
  }
  const float median = given > 0 ? given : grade > 0 ? high : fallback;
  FOR_GROUP (i, count)
    tiles[i].d_over_r0 = given == 0 && grade > 0 && grade_of(tiles[i]) == grade ? tiles[i].fitted : median;
  if (get_local_id(0) == 0) *typical = median;
}
