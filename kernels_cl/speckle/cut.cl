// From the burst to its tiles' spectra. Two frames share each complex transform, of BINNING x BINNING pixel sums.
#include "speckle/frames.cl"

#define ROWS 4

// Slots beyond those in use are zero. A work-item does a few rows, to spread the cost of finding its place.
kernel void cut_tiles(global const SOURCE* restrict burst, global const float2* restrict correction, Slab slab,
                      Tiling tiling, int first_tile, int pairs, global const Tile* restrict tiles,
                      global const Selection* restrict selection, global const Slot* restrict slots,
                      global const int2* restrict shifts, global const float* restrict window,
                      global float2* restrict packed) {
  const int n = SIDE / BINNING, x = get_global_id(0) % n, top = get_global_id(0) / n * ROWS;
  const int pair = get_global_id(1), member = get_global_id(2);
  if (top >= n) return;
  const int2 origin = tile_origin(tiling, first_tile + member);
  const float level = tiles[first_tile + member].level, inverse_scale = 1 / tiles[first_tile + member].scale;
  float sums[2][ROWS] = {{0}};
  UNROLL
  for (int part = 0; part < 2; ++part) {
    if (2 * pair + part >= selection->used) continue;
    const Slot slot = slots[2 * pair + part];
    const Frame frame = frame_of(burst, correction, slab, slot.frame);
    const int2 corner = origin + shifts[2 * (member * pairs + pair) + part] + BINNING * (int2)(x, top);
    UNROLL
    for (int i = 0; i < ROWS * BINNING; ++i) {
      float sum = 0;
      UNROLL
      for (int j = 0; j < BINNING; ++j) {
        const float value =
            value_at(frame, mirrored(corner.x + j, slab.width), mirrored(corner.y + i, slab.height), level);
        sum += (slot.gain * value - level) * window[BINNING * x + j];
      }
      sums[part][i / BINNING] += sum * window[BINNING * top + i];
    }
  }
  packed += ((size_t)(member * pairs + pair) * n + top) * n + x;
  UNROLL
  for (int i = 0; i < ROWS; ++i) packed[i * n] = (float2)(sums[0][i], sums[1][i]) * inverse_scale;
}

// Parts the two frames, and takes out each one's mean as the window spread it; `leak` is the window's spectrum over
// its sum. That mean is kept at frequency zero. A work-item goes through all frames, and so also has their moments.
kernel void gather_band(global const float2* restrict transforms, int pairs, global const Selection* restrict selection,
                        global const float2* restrict leak, float window_sum, Band band,
                        global float2* restrict spectra, global float4* restrict moments) {
  const int n = SIDE / BINNING, i = get_global_id(0), member = get_global_id(1), size = band_size(band);
  if (i >= size) return;
  const int2 k = band_bin(band, i);
  const float2 spread = squared(k) ? times(leak[k.x & (n - 1)], leak[k.y & (n - 1)]) : (float2)(1 - 1 / window_sum, 0);
  transforms += (size_t)member * pairs * n * n;
  spectra += (size_t)member * 2 * pairs * size + i;
  float4 sums = 0;
#pragma unroll 4
  for (int pair = 0; pair < pairs; ++pair) {
    global const float2* both = transforms + (size_t)pair * n * n;
    const float2 here = both[wrapped_index(k, n)], opposite = conjugate(both[wrapped_index(-k, n)]);
    const float2 first = (here + opposite) / 2 - both[0].x * spread,
                 second = times_i(opposite - here) / 2 - both[0].y * spread;
    spectra[(size_t)2 * pair * size] = first;
    spectra[(size_t)(2 * pair + 1) * size] = second;
    sums.xyz += (float3)(first + second, dot(first, first) + dot(second, second));
  }
  moments[member * size + i] = sums / max(selection->used, 1);
}
