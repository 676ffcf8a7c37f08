// Sampling views that are packed as 10-bit values in 16-bit fields, so that integers can filter two at once.
// The fields are a pixel's detail, and its green, red and blue; a grey view has only the first two.
// A work-item has ROWS rows of COLUMNS pixels: 1, or 8 to fill a CPU's vectors.
#include "common/base.cl"

#define FIELDS (COLOURS + 1)
// Detail is how a pixel differs from its neighbours, each by at most so many grey levels. Brightness does not change
// it, and an edge next to the pixel only a little.
#define MOST_DETAIL 2.0f
#define DETAIL_STEPS 255

typedef struct {
  // Among the packed views, and in the grid.
  uint index, source;
  float u, v;
} __attribute__((aligned(16))) View;

#if COLUMNS == 1
#define WIDE(name) name
#define LOAD(pixels) (pixels)[0]
#define STORE(value, array) array[0] = value
typedef uint2 Packed;
#else
#define WIDE(name) JOIN(name, 8)
#define LOAD(pixels) LOAD_UNALIGNED(uint16, pixels)
#define STORE(value, array) vstore8(value, 0, array)
typedef uint16 Packed;
#endif
typedef WIDE(float) Floats;

// Only these products are fused. Left to itself, a compiler fuses other ones for one column than for eight.
INLINE Floats plus_product(Floats sum, float weight, Floats value) { return sum + weight * value; }
#pragma OPENCL FP_CONTRACT OFF

// A view repeats its outermost pixels MARGIN times all round, at least two more than ROWS and COLUMNS.
INLINE int padded(int length) { return length + 2 * MARGIN; }
INLINE size_t packed_index(uint view, int width, int height, int2 at) {
  return (size_t)view * (uint)(padded(width) * padded(height)) +
         (uint)((at.y + MARGIN) * padded(width) + at.x + MARGIN);
}

// Sums of 64 pixels' worth, in 256ths of a grey level, above 2^23, which needs no conversion.
#define BIAS 0x1p23f
INLINE void unpack(Packed sums, Floats* fields) {
  fields[0] = WIDE(as_float)((sums.even & 0xffff) | 0x4b000000u);
  fields[1] = WIDE(as_float)(sums.even >> 16 | 0x4b000000u);
#if COLOURS > 1
  fields[2] = WIDE(as_float)((sums.odd & 0xffff) | 0x4b000000u);
  fields[3] = WIDE(as_float)(sums.odd >> 16 | 0x4b000000u);
#endif
}

// Where a view sees a pixel, as the first of 3 x 3 and the outer weights of a quadratic B-spline. That blurs and
// denoises alike at every fraction of a pixel, where bilinear sampling would favour some disparities over others.
typedef struct {
  size_t corner;
  float2 before, after;
} Footprint;

INLINE Footprint footprint_of(View view, int width, int height, int x, int y, float d) {
  const int2 whole = convert_int2_rte(-d * (float2)(view.u, view.v));
  const float2 part = -d * (float2)(view.u, view.v) - convert_float2(whole);
  Footprint footprint;
  footprint.corner =
      packed_index(view.index, width, height, clamp((int2)(x, y) + whole - 1, (int2)(-MARGIN), (int2)(width, height)));
  footprint.before = (0.5f - part) * (0.5f - part) / 2, footprint.after = (0.5f + part) * (0.5f + part) / 2;
  return footprint;
}

INLINE void filter_three(global const uint2* restrict pixels, int step, float before, float after, Floats* fields) {
  const uint first = convert_uint_rte(64 * before), last = convert_uint_rte(64 * after);
  unpack(first * LOAD(pixels) + (64 - first - last) * LOAD(pixels + step) + last * LOAD(pixels + 2 * step), fields);
}

// Adds the fields from (x, y) on, as one view sees them at disparity d.
INLINE void add_samples(global const uint2* restrict packed, View view, int width, int height, int x, int y, float d,
                        Floats (*fields)[FIELDS]) {
  const Footprint at = footprint_of(view, width, height, x, y, d);
  const float own = 1 - at.before.y - at.after.y;
  packed += at.corner;
  Floats lines[ROWS + 2][FIELDS];
  UNROLL
  for (int i = 0; i < ROWS + 2; ++i, packed += padded(width)) {
    filter_three(packed, 1, at.before.x, at.after.x, lines[i]);
    UNROLL
    for (int c = 0; c < FIELDS; ++c) {
      if (i < 2) continue;
      const Floats upper = plus_product(fields[i - 2][c], at.before.y, lines[i - 2][c]);
      fields[i - 2][c] = plus_product(plus_product(upper, own, lines[i - 1][c]), at.after.y, lines[i][c]);
    }
  }
}

// The same for a view in the grid's middle row or column, with no blur across that line.
INLINE void sample_along(global const uint2* restrict packed, View view, bool down, int width, int height, int x, int y,
                         float d, Floats (*fields)[FIELDS]) {
  const Footprint at = footprint_of(view, width, height, x, y, d);
  packed += at.corner + (down ? 1 : padded(width));
  UNROLL
  for (int i = 0; i < ROWS; ++i, packed += padded(width))
    filter_three(packed, down ? padded(width) : 1, down ? at.before.y : at.before.x, down ? at.after.y : at.after.x,
                 fields[i]);
}
