// What cut.cl does, with the transforms inside the kernel, so that only the band reaches memory. A transform of 128 is
// folded into four of 64, one for each parity of the frequencies.
#include "speckle/held_transform.cl"
#include "speckle/pair_spectra.cl"

#define FOLD (SIDE / BINNING / HELD)
// The pixels along each axis that go into a point.
#define SPAN (SIDE / HELD)

INLINE int pixel_of(int point, int which) { return BINNING * (point + HELD * (which / BINNING)) + which % BINNING; }
INLINE float fold_sign(int which, int parity) { return which >= BINNING && parity ? -1 : 1; }

// The work-item's columns of one frame's tile.
typedef struct {
  int places[SPAN];
  float weights[SPAN];
} Columns;

// One point of the folded tile, and its part of the frame's sum under the window.
INLINE float2 fold_point(global const DETAIL* restrict frame, Slab slab, int top, bool inside, const Columns* columns,
                         int2 parity, global const float* restrict window, int point) {
  float2 sums = 0;
  UNROLL
  for (int i = 0; i < SPAN; ++i) {
    const int y = pixel_of(own_point(point / 8, point % 8).y, i);
    global const DETAIL* line = frame + row_in(slab, top + y, inside) * slab.width;
    float halves[2] = {0, 0};
    UNROLL
    for (int j = 0; j < SPAN; ++j) halves[j / BINNING] += DETAIL_AT(columns->places[j], line) * columns->weights[j];
    const float folded = FOLD > 1 ? halves[0] + fold_sign(BINNING, parity.x) * halves[1] : halves[0];
    sums += window[y] * (float2)(fold_sign(i, parity.y) * folded, halves[0] + halves[1]);
  }
  return sums;
}

// Fills the work-item's 16 points, and returns their part of the sum. Unrolling takes the compiler seconds, so the few
// tiles that need mirroring go through `spare`, in a loop.
INLINE float fold_frame(global const DETAIL* restrict frame, Slab slab, int2 start, int2 parity,
                        global const float* restrict window, local float* spare, float* points) {
  Columns columns;
  UNROLL
  for (int j = 0; j < SPAN; ++j) {
    columns.places[j] = start.x + pixel_of(own_line(), j);
    columns.weights[j] = window[pixel_of(own_line(), j)];
  }
  float total = 0;
  if (lies_inside(start, slab)) {
    UNROLL
    for (int n = 0; n < 16; ++n) {
      const float2 sums = fold_point(frame, slab, start.y, true, &columns, parity, window, n);
      points[n] = sums.x;
      total += sums.y;
    }
    return total;
  }
  UNROLL
  for (int j = 0; j < SPAN; ++j) columns.places[j] = mirrored(columns.places[j], slab.width);
#pragma unroll 2
  for (int n = 0; n < 16; ++n) {
    const float2 sums = fold_point(frame, slab, start.y, false, &columns, parity, window, n);
    spare[n * GROUP] = sums.x;
    total += sums.y;
  }
  UNROLL
  for (int n = 0; n < 16; ++n) points[n] = spare[n * GROUP];
  return total;
}

INLINE float2 bin_of(local const float2* held, int2 k) { return held_bin(held, k >> (FOLD - 1)); }

// A group has one parity of a pair of frames. `probes` are further bins, which are left in `transforms` as they are.
GROUP_KERNEL void transform_tiles(global const DETAIL* restrict detail, Slab slab, Tiling tiling, int first_tile,
                                  int pairs, global const Selection* restrict selection,
                                  global const float2* restrict shifts, global const float* restrict window,
                                  global const float2* restrict turns, global const float2* restrict leak,
                                  float window_sum, Band band, global const int2* restrict probes, int probe_count,
                                  global float2* restrict transforms, global float2* restrict spectra) {
  local float4 memory[HELD * HELD / 2];
  local float2* held = (local float2*)memory;
  const int n = FOLD * HELD;
  const int2 parity = (int2)(group_index(0) % FOLD, group_index(0) / FOLD % FOLD);
  const int member = group_index(0) / (FOLD * FOLD);
  const int pair = group_index(1);
  const size_t slot = 2 * (member * pairs + pair);
  const int2 origin = tile_origin(tiling, first_tile + member);
  float2 values[2][8];
  float totals[2] = {0, 0};
  UNROLL
  for (int part = 0; part < 2; ++part) {
    float points[16] = {0};
    if (2 * pair + part < selection->used) {
      totals[part] = fold_frame(detail + (size_t)(2 * pair + part) * slab.rows * slab.width, slab,
                                origin + convert_int2_rte(shifts[slot + part]), parity, window,
                                (local float*)memory + get_local_id(0), points);
    }
    UNROLL
    for (int n = 0; n < 16; ++n)
      values[n / 8][n % 8] = part ? (float2)(values[n / 8][n % 8].x, points[n]) : (float2)(points[n], 0);
  }
#if FOLD > 1
  UNROLL
  for (int i = 0; i < 16; ++i) {
    const int2 turn = own_point(i / 8, i % 8) * parity;
    values[i / 8][i % 8] = times(values[i / 8][i % 8], conjugate(turns[TURNS / n * (turn.x + turn.y)]));
  }
  const float2 zero = group_sum((float4)(totals[0], totals[1], 0, 0), memory).xy;
  barrier(CLK_LOCAL_MEM_FENCE);
  transform_held(values, held, turns);
#else
  barrier(CLK_LOCAL_MEM_FENCE);
  transform_held(values, held, turns);
  const float2 zero = held[0];
#endif
  const int2 first = (int2)(-band.reach, -band.below) + (((int2)(band.reach, band.below) + parity) & (FOLD - 1));
  const int2 counts = (band.reach - first) / FOLD + 1;
  const float per_row = 1.0f / counts.x;
  FOR_GROUP (i, counts.x * counts.y) {
    const int row = (int)((i + 0.5f) * per_row);
    const int2 k = first + FOLD * (int2)(i - row * counts.x, row);
    const float4 own =
        parted(bin_of(held, k), bin_of(held, -k), zero, spread_at(k, leak, window_sum), k, shifts + slot);
    spectra[slot * band_size(band) + band_index(band, k)] = own.lo;
    spectra[(slot + 1) * band_size(band) + band_index(band, k)] = own.hi;
  }
  FOR_GROUP (i, probe_count) {
    const int2 k = probes[i];
    if (all((k & (FOLD - 1)) == parity)) transforms[slot / 2 * n * n + wrapped_index(k, n)] = bin_of(held, k);
  }
}

kernel void sum_moments(global const float2* restrict spectra, int slots, int size,
                        global const Selection* restrict selection, global float4* restrict moments) {
  const int i = get_global_id(0);
  const int member = get_global_id(1);
  if (i >= size) return;
  spectra += (size_t)member * slots * size + i;
  float4 sums = 0;
#pragma unroll 10
  for (int slot = 0; slot < slots; ++slot) {
    const float2 value = spectra[(size_t)slot * size];
    sums.xyz += (float3)(value, dot(value, value));
  }
  moments[member * size + i] = sums / max(selection->used, 1);
}
