// From the frames' detail to its tiles' spectra. Two frames share each complex transform, of BINNING x BINNING pixel
// sums.
#include "speckle/layout.cl"

#define ROWS 4

#if HALF
#define DETAIL half
#define DETAIL_AT vload_half
#else
#define DETAIL float
#define DETAIL_AT(i, values) (values)[i]
#endif

INLINE void add_rows(global const DETAIL* restrict frame, Slab slab, int2 corner, bool inside,
                     global const float* restrict across, global const float* restrict down, float* sums) {
  UNROLL
  for (int i = 0; i < ROWS * BINNING; ++i) {
    const int row = inside ? corner.y + i - slab.first_row
                           : clamp(mirrored(corner.y + i, slab.height) - slab.first_row, 0, slab.rows - 1);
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
    // Most tiles need no mirroring, which would take longer than all the rest.
    const bool inside = start.x >= 0 && start.x + SIDE <= slab.width && start.y >= slab.first_row &&
                        start.y + SIDE <= slab.first_row + slab.rows;
    if (inside) {
      add_rows(frame, slab, corner, true, window + BINNING * x, window + BINNING * top, sums[part]);
    } else {
      add_rows(frame, slab, corner, false, window + BINNING * x, window + BINNING * top, sums[part]);
    }
  }
  packed += ((size_t)(member * pairs + pair) * n + top) * n + x;
  UNROLL
  for (int i = 0; i < ROWS; ++i) packed[i * n] = (float2)(sums[0][i], sums[1][i]);
}

// What is left of a shift after whole pixels. The low bands take that too, since it would pass for seeing.
INLINE float2 finely_shifted(float2 value, int2 k, float2 shift) {
  if (BINNING == 1) return value;
  const float angle = 2 * M_PI_F / SIDE * dot(convert_float2(k), shift - rint(shift)), square = angle * angle;
  // The angle is under 1.2, where these series are good to 1e-4.
  return times(value, (float2)(1 - square / 2 * (1 - square / 12 * (1 - square / 30)),
                               angle * (1 - square / 6 * (1 - square / 20 * (1 - square / 42)))));
}

// Parts the two frames, and takes out each one's mean as the window spread it; `leak` is the window's spectrum over
// its sum. That mean is kept at frequency zero. A work-item goes through all frames, and so also has their moments.
kernel void gather_band(global const float2* restrict transforms, int pairs, global const Selection* restrict selection,
                        global const float2* restrict leak, float window_sum, Band band,
                        global const float2* restrict shifts, global float2* restrict spectra,
                        global float4* restrict moments) {
  const int n = SIDE / BINNING, i = get_global_id(0), member = get_global_id(1), size = band_size(band);
  if (i >= size) return;
  const int2 k = band_bin(band, i);
  const float2 spread = squared(k) ? times(leak[k.x & (n - 1)], leak[k.y & (n - 1)]) : (float2)(1 - 1 / window_sum, 0);
  transforms += (size_t)member * pairs * n * n, shifts += member * 2 * pairs;
  spectra += (size_t)member * 2 * pairs * size + i;
  float4 sums = 0;
#pragma unroll 4
  for (int pair = 0; pair < pairs; ++pair) {
    global const float2* both = transforms + (size_t)pair * n * n;
    const float2 here = both[wrapped_index(k, n)], opposite = conjugate(both[wrapped_index(-k, n)]);
    const float2 first = finely_shifted((here + opposite) / 2 - both[0].x * spread, k, shifts[2 * pair]),
                 second = finely_shifted(times_i(opposite - here) / 2 - both[0].y * spread, k, shifts[2 * pair + 1]);
    spectra[(size_t)2 * pair * size] = first;
    spectra[(size_t)(2 * pair + 1) * size] = second;
    sums.xyz += (float3)(first + second, dot(first, first) + dot(second, second));
  }
  moments[member * size + i] = sums / max(selection->used, 1);
}
