// Sampling views that are packed as 10-bit colours in 16-bit fields, so that integers can filter two at once.
// A work-item has ROWS rows of COLUMNS pixels: 1, or 8 to fill a CPU's vectors.
#include "common/base.cl"

typedef struct {
  uint index;
  float u, v, unused;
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

// A view repeats its outermost pixels MARGIN times all round, at least one more than ROWS and COLUMNS.
INLINE int padded(int length) { return length + 2 * MARGIN; }
INLINE size_t packed_index(uint view, int width, int height, int2 at) {
  return (size_t)view * (uint)(padded(width) * padded(height)) +
         (uint)((at.y + MARGIN) * padded(width) + at.x + MARGIN);
}

// Sums of 64 pixels' worth, in 256ths of a grey level, above 2^23, which needs no conversion.
#define BIAS 0x1p23f
INLINE void unpack(Packed sums, Floats* colour) {
  colour[0] = WIDE(as_float)((sums.even & 0xffff) | 0x4b000000u);
  colour[1] = WIDE(as_float)(sums.even >> 16 | 0x4b000000u);
  colour[2] = WIDE(as_float)(sums.odd + 0x4b000000u);
}

// Adds the colours from (x, y) on, as one view sees them at disparity d. A quadratic B-spline blurs and denoises alike
// at every fraction of a pixel, where bilinear sampling would favour some disparities over others.
INLINE void add_samples(global const uint2* restrict packed, View view, int width, int height, int x, int y, float d,
                        Floats (*colours)[3]) {
  const int2 whole = convert_int2_rte(-d * (float2)(view.u, view.v));
  const float2 part = -d * (float2)(view.u, view.v) - convert_float2(whole);
  const float2 before = (0.5f - part) * (0.5f - part) / 2, after = (0.5f + part) * (0.5f + part) / 2,
               own = 1 - before - after;
  const uint first = convert_uint_rte(64 * before.x), last = convert_uint_rte(64 * after.x);
  packed += packed_index(view.index, width, height,
                         clamp((int2)(x, y) + whole - 1, (int2)(-MARGIN), (int2)(width, height) - 1));
  Floats lines[ROWS + 2][3];
  UNROLL
  for (int i = 0; i < ROWS + 2; ++i, packed += padded(width)) {
    unpack(first * LOAD(packed) + (64 - first - last) * LOAD(packed + 1) + last * LOAD(packed + 2), lines[i]);
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (i >= 2)
        colours[i - 2][c] =
            colours[i - 2][c] + before.y * lines[i - 2][c] + own.y * lines[i - 1][c] + after.y * lines[i][c];
    }
  }
}
