// Each tile's noise, and its r0 from the spectral ratio.
#include "common/reduce.cl"
#include "speckle/table.cl"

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
    tile->noise =
        per_count > 0 ? fmin(per_count * fabs(tile->level) / selection->scale / selection->scale, measured) : measured;
}

// Each tile's power in RADII steps out to 0.55 cycles a pixel, off the axes, where a camera's stripes fall.
GROUP_KERNEL void measure_profile(global const float2* transforms, int side, int pairs,
                                  global const Selection* selection, int first_tile, global float* profiles) {
  transforms += (size_t)group_index(0) * pairs * side * side;
  local float powers[8 * RADII];
  FOR_GROUP (i, 8 * RADII) {
    const float2 direction = phasor((27 + 12 * (i % 4) + i / 4 % 2 * 90) / 360.0f);
    const int at = wrapped_index(convert_int2_rte(0.55f * side * (i / 8 + 1) / RADII * direction), side);
    float sum = 0;
    for (int pair = 0; pair < pairs; ++pair)
      sum += dot(transforms[(size_t)pair * side * side + at], transforms[(size_t)pair * side * side + at]);
    powers[i] = sum / max(selection->used, 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, RADII) {
    const float8 around = vload8(i, powers);
    profiles[(first_tile + group_index(0)) * RADII + i] = dot(around.lo + around.hi, (float4)0.125f);
  }
}

// The spectral ratio on a scale on which its errors are about even, from 0 to nearly 1.
INLINE float stretched(float ratio) { return -log(1.001f - fmin(ratio, 1.0f)); }

// A ring's ratio, how far to trust it, the radius that its power comes from, and the logarithm of that power. The
// window mixes neighbouring bins, and so draws on the stronger side.
INLINE float4 ring_ratio(global const float4* moments, Band band, int ring, float frames, float noise_power,
                         global const float* noise_shape, Band shape_band) {
  float4 sums = 0;
  float radii = 0, logarithms = 0, count = 0;
  for (int y = 0; y <= ring; ++y) {
    for (int x = y ? -ring : 1; x <= ring; ++x) {
      if (x * x + y * y <= ring * (ring - 1) || x * x + y * y > ring * (ring + 1)) continue;
      const float noise = noise_power * noise_shape[band_index(shape_band, (int2)(x, y))];
      float2 around = 0;
      for (int i = 0; i < 9; ++i) {
        const int2 k = (int2)(x + i % 3 - 1, y + i / 3 - 1);
        const float power = fmax(moments[band_index(band, is_upper(k) ? k : -k)].z - noise, 0.0f);
        around += (i % 3 == 1 ? 4 : 1) * (i / 3 == 1 ? 4 : 1) / 36.0f * power * (float2)(1, sqrt((float)squared(k)));
      }
      const float4 bin = moments[band_index(band, (int2)(x, y))];
      const float weight = bin.w;
      sums += weight * (float4)((frames * dot(bin.xy, bin.xy) - bin.z) / (frames - 1), bin.z - noise, bin.z, around.x);
      radii += weight * around.y, logarithms += log(fmax(around.x + noise, FLT_MIN)), ++count;
    }
  }
  if (!(sums.y > 0 && sums.w > 0)) return (float4)(0, 0, ring, logarithms / count);
  // What noise is subtracted is known to about a tenth, and that is set beside the incoherent power.
  const float doubt = 0.3f * (sums.z - sums.y) / fmax(sums.y - sums.x, 1e-3f * sums.y);
  return (float4)(stretched(sums.x / sums.y), 1 / (1 + doubt * doubt), radii / sums.w, logarithms / count);
}

// `moments` are of the Hann-windowed low band, whose noise is `hann_share` of the tile's times `noise_shape`.
GROUP_KERNEL void fit_seeing(global const float4* moments, Band band, global const Selection* selection,
                             global const float* noise_shape, Band shape_band, float hann_share,
                             global const float* ratios, Table table, global Tile* tiles, int first_tile) {
  local float4 scratch[GROUP], measured[MOST_RINGS];
  global Tile* tile = tiles + first_tile + group_index(0);
  const int rings = table.rings - 2;
  float4 sums = 0;
  FOR_GROUP (ring, rings) {
    if (ring < 2) continue;
    measured[ring] = ring_ratio(moments + group_index(0) * band_size(band), band, ring, selection->used,
                                hann_share * tile->noise, noise_shape, shape_band);
    sums.xy += measured[ring].yw;
  }
  sums = group_sum(sums, scratch);
  float least = INFINITY;
  int best = 0;
  FOR_GROUP (step, (table.rows - 1) * STEPS + 1) {
    float misfit = 0;
    for (int ring = 2; ring < rings; ++ring) {
      const float4 seen = measured[ring];
      const float model =
          table_at(ratios, table, tile->fade, (float)step / STEPS, min((int)seen.z, rings), seen.z - floor(seen.z));
      misfit += seen.y * ring * pown((model - seen.x) / (1 + fmin(model, 1.0f)), 2);
    }
    if (misfit < least) best = step;
    least = fmin(least, misfit);
  }
  best = best_index(-least, best, scratch);
  least = -group_max(-least, scratch).x;
  if (get_local_id(0) != 0) return;
  float weights = 0;
  for (int ring = 2; ring < rings; ++ring) weights += measured[ring].y * ring;
  tile->fitted = sums.x > 0.2f * (rings - 2)
                     ? table.least * powr(table.most / table.least, (float)best / ((table.rows - 1) * STEPS))
                     : 0;
  tile->misfit = sqrt(least / weights), tile->strength = sums.y / (rings - 2);
}

// A tile of sky holds only the wings of other tiles' light, which imitate poor seeing. `tops` are the highest strength
// and level, and the lowest level negated.
INLINE bool shows_seeing(Tile tile, float4 tops) {
  return tile.fitted > 0 && (tile.strength > tops.x - 1.5f || tile.level >= (tops.y - tops.z) / 2);
}

INLINE float median_of_tiles(global const Tile* tiles, int count, float4 tops, bool of_misfit, local float4* scratch) {
  float low = 0, high = 64;
  for (int pass = 0; pass < 16; ++pass) {
    const float middle = (low + high) / 2;
    float4 votes = 0;
    FOR_GROUP (i, count)
      votes.x += !shows_seeing(tiles[i], tops) ? 0 : (of_misfit ? tiles[i].misfit : tiles[i].fitted) > middle ? 1 : -1;
    const bool above = group_sum(votes, scratch).x > 0;
    low = above ? middle : low;
    high = above ? high : middle;
  }
  return high;
}

// One group gives the tiles that show the seeing their own D / r0, and the others the median of those.
GROUP_KERNEL void settle_seeing(global Tile* tiles, int count, float given, float fallback, global Seeing* typical) {
  local float4 scratch[GROUP];
  float4 tops = -INFINITY, sums = 0, counts = 0;
  FOR_GROUP (i, count)
    tops.xyz =
        fmax(tops.xyz, (float3)(tiles[i].fitted > 0 ? tiles[i].strength : -INFINITY, tiles[i].level, -tiles[i].level));
  tops = group_max(tops, scratch);
  FOR_GROUP (i, count) {
    if (shows_seeing(tiles[i], tops))
      sums += (float4)(tiles[i].fade, tiles[i].xx, tiles[i].yy, tiles[i].xy), counts.x += 1;
  }
  const float showing = group_sum(counts, scratch).x, measured = median_of_tiles(tiles, count, tops, false, scratch),
              misfit = median_of_tiles(tiles, count, tops, true, scratch),
              median = given > 0     ? given
                       : showing > 0 ? measured
                                     : fallback;
  sums = group_sum(sums, scratch) / fmax(showing, 1.0f);
  FOR_GROUP (i, count) {
    const float own = given == 0 && shows_seeing(tiles[i], tops) ? log(tiles[i].fitted / median) : 0;
    // One tile's value scatters by about 6 %, so a difference of that size is half believed.
    tiles[i].d_over_r0 = median * exp(own * own * own / (own * own + 0.06f * 0.06f));
  }
  const Seeing seeing = {median, misfit, sums.x, sums.y, sums.z, sums.w, showing};
  if (get_local_id(0) == 0) *typical = seeing;
}
