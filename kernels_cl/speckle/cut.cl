// From the frames' detail to its tiles' spectra, around the transforms of an FFT back end.
#include "speckle/pair_spectra.cl"

#define ROWS 4

INLINE void add_rows(global const DETAIL* restrict frame, Slab slab, int2 corner, bool inside,
                     global const float* restrict across, global const float* restrict down, float* sums) {
  UNROLL
  for (int i = 0; i < ROWS * BINNING; ++i) {
    const int row = row_in(slab, corner.y + i, inside);
    global const DETAIL* line = frame + (row * slab.width + (inside ? corner.x : 0));
    float sum = 0;
    UNROLL
    for (int j = 0; j < BINNING; ++j)
      sum += DETAIL_AT(inside ? j : mirrored(corner.x + j, slab.width), line) * across[j];
    sums[i / BINNING] += sum * down[i];
  }
}

// Slots beyond those in use are zero. A work-item does a few rows, to spread the cost of finding its place.
kernel void cut_tiles(global const DETAIL* restrict detail, Slab slab, Tiling tiling, int first_tile, int pairs,
                      global const Selection* restrict selection, global const float2* restrict shifts,
                      global const float* restrict window, global float2* restrict packed) {
  const int n = SIDE / BINNING, x = get_global_id(0) % n, top = get_global_id(0) / n * ROWS;
  const int pair = get_global_id(1), member = get_global_id(2);
  if (top >= n) return;
  const int2 origin = tile_origin(tiling, first_tile + member);
  float sums[2][ROWS] = {{0}};
  UNROLL
  for (int part = 0; part < 2; ++part) {
    if (2 * pair + part >= selection->used) continue;
    global const DETAIL* frame = detail + (size_t)(2 * pair + part) * slab.rows * slab.width;
    const int2 start = origin + convert_int2_rte(shifts[2 * (member * pairs + pair) + part]),
               corner = start + BINNING * (int2)(x, top);
    if (lies_inside(start, slab)) {
      add_rows(frame, slab, corner, true, window + BINNING * x, window + BINNING * top, sums[part]);
    } else {
      add_rows(frame, slab, corner, false, window + BINNING * x, window + BINNING * top, sums[part]);
    }
  }
  packed += ((size_t)(member * pairs + pair) * n + top) * n + x;
  UNROLL
  for (int i = 0; i < ROWS; ++i) packed[i * n] = (float2)(sums[0][i], sums[1][i]);
}

// A work-item goes through all frames, and so also has their moments.
kernel void gather_band(global const float2* restrict transforms, int pairs, global const Selection* restrict selection,
                        global const float2* restrict leak, float window_sum, Band band,
                        global const float2* restrict shifts, global float2* restrict spectra,
                        global float4* restrict moments) {
  const int n = SIDE / BINNING, i = get_global_id(0), member = get_global_id(1), size = band_size(band);
  if (i >= size) return;
  const int2 k = band_bin(band, i);
  const float2 spread = spread_at(k, leak, window_sum);
  transforms += (size_t)member * pairs * n * n, shifts += member * 2 * pairs;
  spectra += (size_t)member * 2 * pairs * size + i;
  float4 sums = 0;
#pragma unroll 4
  for (int pair = 0; pair < pairs; ++pair) {
    global const float2* both = transforms + (size_t)pair * n * n;
    const float4 own =
        parted(both[wrapped_index(k, n)], both[wrapped_index(-k, n)], both[0], spread, k, shifts + 2 * pair);
    spectra[(size_t)2 * pair * size] = own.lo;
    spectra[(size_t)(2 * pair + 1) * size] = own.hi;
    sums.xyz += (float3)(own.lo + own.hi, dot(own, own));
  }
  moments[member * size + i] = sums / max(selection->used, 1);
}
