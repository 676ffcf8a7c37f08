// Each tile's r0 from the spectral ratio, and how well adaptive optics corrected it.
#include "common/reduce.cl"
#include "speckle/table.cl"

#define MOST_RINGS 64
#define STEPS 6  // tried between two rows of the table
#define FIRST_RING 2
// Tried for a correction: reaches, and places along each side of the field.
#define REACHES 10
#define PLACES 5
// Each figure that is fitted must lower the misfit's square by this factor.
#define PRICE 1.12f
// Of the scatter of log D / r0, which is one for the whole field, beside the misfit.
#define SCATTER_WEIGHT 0.3f

// Frames that are aligned to a mean of few match its chance features, which lowers D / r0 by this over their number.
#define OVERFIT 1.0f

// A ring's plain and steadied ratios, how far to trust them, and the radius that its power comes from.
typedef float4 Ring;

// Each tile's power in RADII steps of 8 `bins`. The mean over those is geometric, so that fringes count little.
GROUP_KERNEL void measure_profile(global const float2* transforms, int side, int pairs,
                                  global const Selection* selection, global const int2* bins, int first_tile,
                                  global float* profiles) {
  transforms += (size_t)group_index(0) * pairs * side * side;
  local float powers[8 * RADII];
  FOR_GROUP (i, 8 * RADII) {
    const int at = wrapped_index(bins[i], side);
    float sum = 0;
    for (int pair = 0; pair < pairs; ++pair)
      sum += dot(transforms[(size_t)pair * side * side + at], transforms[(size_t)pair * side * side + at]);
    powers[i] = log(fmax(sum / max(selection->used, 1), FLT_MIN));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, RADII) {
    const float8 around = vload8(i, powers);
    profiles[(first_tile + group_index(0)) * RADII + i] = exp(dot(around.lo + around.hi, (float4)0.125f));
  }
}

// The spectral ratio on a scale on which its errors are about even, from 0 to nearly 1.
INLINE float2 stretched(float2 ratio) { return -log(1.001f - fmin(ratio, 1.0f)); }

// The window mixes neighbouring bins, and so draws on the stronger side. `strength` gets the logarithm of the power,
// and the variance of the mean over that of a frame.
INLINE Ring ring_of(global const float4* moments, global const float4* powers, Band band, int ring, Tile tile, int side,
                    float hann_share, global const float* noise_shape, Band shape_band, float2* strength) {
  float4 sums = 0;
  float2 radii = 0, variances = 0;
  float noises = 0, logarithms = 0, count = 0;
  for (int y = 0; y <= ring; ++y) {
    for (int x = y ? -ring : 1; x <= ring; ++x) {
      const int2 here = (int2)(x, y);
      if (squared(here) <= ring * (ring - 1) || squared(here) > ring * (ring + 1)) continue;
      const float pattern = hann_share * noise_at(tile.fixed, here, 1);
      const float noise = hann_share * noise_at(tile.fresh, here, noise_shape[band_index(shape_band, here)]) + pattern;
      // As far as the image stands still, the pattern is coherent too.
      const float still = pattern * exp(-pown(2 * M_PI_F / side, 2) * tile.motion * squared(here));
      float2 around = 0;
      for (int i = 0; i < 9; ++i) {
        const int2 k = here + (int2)(i % 3 - 1, i / 3 - 1);
        const float power = fmax(moments[band_index(band, is_upper(k) ? k : -k)].z - noise, 0.0f);
        around += (i % 3 == 1 ? 4 : 1) * (i / 3 == 1 ? 4 : 1) / 36.0f * power * (float2)(1, sqrt((float)squared(k)));
      }
      // Stripes are known too roughly to be taken off.
      const float4 power = powers[band_index(band, here)];
      const float stripes =
          fdim(noise, hann_share * (tile.fresh.white + tile.fixed.white)) / fmax(power.y - power.x, FLT_MIN);
      const float weight = moments[band_index(band, here)].w / (1 + 25 * stripes * stripes);
      sums += weight * (power - (float4)(still, noise, still, noise));
      const float2 mean = moments[band_index(band, here)].xy;
      variances += weight * ((float2)(dot(mean, mean), power.y) - power.x);
      noises += weight * noise;
      radii += weight * around;
      logarithms += log(fmax(around.x + noise, FLT_MIN));
      ++count;
    }
  }
  *strength = (float2)(logarithms / count, variances.x / fmax(variances.y, FLT_MIN));
  if (!(sums.y > 0 && sums.w > 0 && radii.x > 0)) return (Ring)(0, 0, 0, ring);
  // What noise is subtracted is known to about a tenth, and that is set beside the incoherent power.
  const float doubt = 0.3f * noises / fmax(fmin(sums.y - sums.x, sums.w - sums.z), 1e-3f * sums.y);
  return (Ring)(stretched(sums.xz / sums.yw), 1 / (1 + doubt * doubt), radii.y / radii.x);
}

// `moments` and `powers` are of the Hann-windowed low band, whose noise is `hann_share` of the tile's.
GROUP_KERNEL void measure_rings(global const float4* moments, global const float4* powers, Band band,
                                global const float* noise_shape, Band shape_band, int side, float hann_share, int rings,
                                global Tile* tiles, int first_tile, global Ring* measured) {
  local float4 scratch[GROUP];
  const int index = first_tile + group_index(0), first = group_index(0) * band_size(band);
  float4 sums = 0;
  FOR_GROUP (ring, rings) {
    if (ring < FIRST_RING) continue;
    float2 strength = 0;
    const Ring found = ring_of(moments + first, powers + first, band, ring, tiles[index], side, hann_share, noise_shape,
                               shape_band, &strength);
    measured[index * rings + ring] = found;
    sums.xyz += (float3)(found.z, strength.x, found.z * strength.y) / (rings - FIRST_RING);
  }
  sums = group_sum(sums, scratch);
  if (get_local_id(0) != 0) return;
  tiles[index].strength = sums.x > 0.2f ? sums.y : -INFINITY;
  tiles[index].independent = clamp(sums.x / fmax(sums.z, FLT_MIN), 4.0f, 1e4f);
}

// The variance along an axis of the image's motion within a tile, about the tile's own. Three tiles in a line move
// apart by Kolmogorov's law, and by errors that do not grow with distance. The window's rms radius is a fifth of its
// side.
INLINE float inner_motion(global const float2* shifts, int slots, int frames, Tiling tiling, int tile,
                          local float4* scratch) {
  float4 sums = 0;
  FOR_GROUP (i, 2 * frames) {
    const int count = i % 2 ? tiling.rows : tiling.columns, stride = i % 2 ? tiling.columns : 1;
    if (count < 3) continue;
    const int own = tile / stride % count, middle = tile + stride * (clamp(own, 1, count - 2) - own);
    const float apart = length(convert_float2(tile_origin(tiling, middle + stride) - tile_origin(tiling, middle)));
    const float2 before = shifts[(middle - stride) * slots + i / 2] - shifts[middle * slots + i / 2];
    const float2 after = shifts[(middle + stride) * slots + i / 2] - shifts[middle * slots + i / 2];
    const float growth = dot(after - before, after - before) - (dot(before, before) + dot(after, after)) / 2;
    sums.xy += (float2)(growth * powr(0.2f * tiling.side / apart, 5.0f / 3) / (exp2(5.0f / 3) - 1), 2);
  }
  sums = group_sum(sums, scratch);
  return fmax(sums.x, 0.0f) / fmax(sums.y, 1.0f);
}

// For each tile and level, the least squared misfit and the logarithm of its D / r0, which is `given` unless that is 0.
// `emphasis` weighs the plain ratio, the steadied one and their difference. Its last part is 1 behind adaptive optics,
// where motion within a tile would otherwise pass for poor seeing.
GROUP_KERNEL void fit_seeing(global const Ring* all_rings, global const float2* shifts, int slots,
                             global const Selection* selection, Tiling tiling, global const float2* ratios, Table table,
                             float4 emphasis, float given, global float2* fits) {
  local float4 scratch[GROUP];
  const int rings = table.rings - 2, level = group_index(0) % table.levels;
  local Ring measured[MOST_RINGS];
  const int tile = group_index(0) / table.levels;
  const float motion = emphasis.w * inner_motion(shifts, slots, selection->used, tiling, tile, scratch);
  FOR_GROUP (ring, rings) {
    const Ring seen = all_rings[tile * rings + ring];
    const float2 ratios_seen = 1.001f - exp(-seen.xy);
    const float2 steadier = ratios_seen * exp(motion * pown(2 * M_PI_F * seen.w / tiling.side, 2));
    measured[ring] = (Ring)(stretched(fmin(steadier, (1 + ratios_seen) / 2)), seen.zw);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float least = INFINITY;
  int best = 0;
  FOR_GROUP (step, (table.rows - 1) * STEPS + 1) {
    if (given > 0 && step != (int)rint(STEPS * row_of(table, given))) continue;
    float2 sums = 0;
    for (int ring = FIRST_RING; ring < rings; ++ring) {
      const Ring seen = measured[ring];
      const float2 model =
          table_at(ratios, table, level, (float)step / STEPS, min((int)seen.w, rings), seen.w - floor(seen.w));
      const float2 off = (model - seen.xy) / (1 + fmin(model.x, 1.0f));
      sums += seen.z * ring * (float2)(dot(emphasis.xyz, pown((float3)(off, off.x - off.y), 2)), 1);
    }
    const float misfit = sums.x / fmax(sums.y, FLT_MIN);
    if (misfit < least) best = step;
    least = fmin(least, misfit);
  }
  best = best_index(-least, best, scratch);
  least = -group_max(-least, scratch).x;
  const float way = (float)best / ((table.rows - 1) * STEPS);
  if (get_local_id(0) == 0) fits[group_index(0)] = (float2)(least, mix(log(table.least), log(table.most), way));
}

// A tile of sky holds only the wings of other tiles' light, which imitate poor seeing. `tops` are the highest strength
// and level, and the lowest level negated.
INLINE bool shows_seeing(global const Tile* tile, float4 tops) {
  return isfinite(tile->strength) && (tile->strength > tops.x - 1.5f || tile->level >= (tops.y - tops.z) / 2);
}

INLINE float fade_of(Lock lock, Tiling tiling, int tile) {
  const float2 away =
      (convert_float2(tile_origin(tiling, tile) + tiling.side / 2) - (float2)(lock.x, lock.y)) / lock.reach;
  return 1 - (1 - lock.fade) * exp(-dot(away, away));
}

// The first reach is endless, and the first place is the expected one.
INLINE Lock candidate_of(Prior prior, Tiling tiling, Table table, int index) {
  const int place = index / table.levels / REACHES, reach = index / table.levels % REACHES;
  Lock lock = prior.expected;
  lock.fade = index % table.levels / fmax(table.levels - 1.0f, 1.0f);
  if (reach > 0) lock.reach = 8 * max(tiling.width, tiling.height) * exp2(-0.5f * reach);
  if (place > 0) {
    lock.x = ((place - 1) % PLACES + 0.5f) * tiling.width / PLACES;
    lock.y = ((place - 1) / PLACES + 0.5f) * tiling.height / PLACES;
  }
  return lock;
}

INLINE Lock best_lock(global const Tile* tiles, global const float2* fits, Tiling tiling, Table table, Prior prior,
                      float4 tops, local float4* scratch) {
  const int candidates = table.levels * (prior.fits_reach ? REACHES : 1) * (prior.fits_place ? 1 + PLACES * PLACES : 1);
  float least = INFINITY;
  int best = 0;
  FOR_GROUP (index, candidates) {
    const Lock lock = candidate_of(prior, tiling, table, index);
    if (lock.fade > prior.most_fade) continue;
    float4 sums = 0;
    for (int i = 0; i < tiling.columns * tiling.rows; ++i) {
      const float2 fit = fits[i * table.levels + level_of(table, fade_of(lock, tiling, i))];
      if (shows_seeing(tiles + i, tops)) sums += (float4)(fit, fit.y * fit.y, 1);
    }
    sums /= fmax(sums.w, 1.0f);
    const int figures = (index >= table.levels) + 2 * (index >= table.levels * REACHES);
    const float cost = (sums.x + SCATTER_WEIGHT * fdim(sums.z, sums.y * sums.y) + FLT_MIN) * pown(PRICE, figures) *
                       (1 + 10 * prior.stiffness * fabs(lock.fade - prior.expected.fade));
    if (cost < least) best = index;
    least = fmin(least, cost);
  }
  return candidate_of(prior, tiling, table, best_index(-least, best, scratch));
}

INLINE float median_of_tiles(global const Tile* tiles, int count, float4 tops, bool of_misfit, local float4* scratch) {
  float low = 0, high = 64;
  for (int pass = 0; pass < 16; ++pass) {
    const float middle = (low + high) / 2;
    float4 votes = 0;
    FOR_GROUP (i, count)
      votes.x += !shows_seeing(tiles + i, tops) ? 0 : (of_misfit ? tiles[i].misfit : tiles[i].fitted) > middle ? 1 : -1;
    const bool above = group_sum(votes, scratch).x > 0;
    low = above ? middle : low;
    high = above ? high : middle;
  }
  return high;
}

// One group chooses the correction. It gives the tiles that show the seeing their own D / r0, and the others the median
// of those, and a `fitted` of 0.
GROUP_KERNEL void settle_seeing(global Tile* tiles, global const float2* fits, Tiling tiling, Table table, Prior prior,
                                float given, global Seeing* typical) {
  local float4 scratch[GROUP];
  const int count = tiling.columns * tiling.rows;
  float4 tops = -INFINITY, sums = 0, counts = 0;
  FOR_GROUP (i, count) tops.xyz = fmax(tops.xyz, (float3)(tiles[i].strength, tiles[i].level, -tiles[i].level));
  tops = group_max(tops, scratch);
  const Lock lock = best_lock(tiles, fits, tiling, table, prior, tops, scratch);
  FOR_GROUP (i, count) {
    const float fade = fade_of(lock, tiling, i);
    const float2 fit = fits[i * table.levels + level_of(table, fade)];
    tiles[i].fade = fade;
    tiles[i].misfit = sqrt(fit.x);
    tiles[i].fitted = shows_seeing(tiles + i, tops) ? exp(fit.y + OVERFIT / tiles[i].independent) : 0;
    if (!shows_seeing(tiles + i, tops)) continue;
    sums += (float4)(fade, tiles[i].xx, tiles[i].yy, tiles[i].xy);
    counts.xy += (float2)(1, tiles[i].independent);
  }
  counts = group_sum(counts, scratch);
  const float showing = counts.x, measured = median_of_tiles(tiles, count, tops, false, scratch),
              misfit = median_of_tiles(tiles, count, tops, true, scratch);
  const float median = given > 0 ? given : showing > 0 ? measured : table.least;
  sums = group_sum(sums, scratch) / fmax(showing, 1.0f);
  FOR_GROUP (i, count) {
    const float own = given == 0 && tiles[i].fitted > 0 ? log(tiles[i].fitted / median) : 0;
    // One tile's value scatters by about 6 %, so a difference of that size is half believed.
    tiles[i].d_over_r0 = median * exp(own * own * own / (own * own + 0.06f * 0.06f));
  }
  const Seeing seeing = {median, misfit, sums.x, sums.y, sums.z, sums.w, counts.y / fmax(showing, 1.0f), showing, lock};
  if (get_local_id(0) == 0) *typical = seeing;
}

// Tables for unknown optics, by formulas that were fitted to simulated ones. A row stands for the knee, at which the
// spectral ratio is a half. The diffraction limit is taken to lie where usual sampling puts it, unless the frames'
// power ends abruptly before that.
GROUP_KERNEL void guess_tables(global const float* profiles, int tiles, int side, Table table, int gain_rings,
                               global float2* ratios, global float2* log_gains) {
  local float powers[RADII];
  const float usual_limit = 0.35f;
  FOR_GROUP (i, RADII) {
    powers[i] = 0;
    for (int tile = 0; tile < tiles; ++tile) powers[i] += profiles[tile * RADII + i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float noise = (powers[RADII - 1] + powers[RADII - 2] + powers[RADII - 3]) / 3;
  int2 ends = 0;
  for (int i = 0; i < RADII - 3; ++i) ends = powers[i] > (float2)(1.3f, 30) * noise ? (int2)(i + 1) : ends;
  const float limit = side * (ends.y > 0.7f * ends.x ? fmin(0.55f * ends.x / RADII, usual_limit) : usual_limit);
  FOR_GROUP (i, table.rows * gain_rings) {
    const int row = i / gain_rings, ring = i % gain_rings;
    const float knee = 0.625f * side / table.least * powr(table.least / table.most, row / (table.rows - 1.0f));
    const float way = ring / knee, plateau = fmax(limit / knee, 1.0f);
    const float gain = 1 + (plateau - 1) * (1 - exp(-1.3f * way * way));
    log_gains[i] = log(gain * (float2)(1, clamp(0.7f * way, 1 - 0.15f * fmin(2 * way, 1.0f), 2.0f)));
    if (ring < table.rings) ratios[row * table.rings + ring] = stretched(1 / (1 + powr(way, 3.6f)));
  }
}
