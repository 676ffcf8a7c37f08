// Sampling views that are packed as 10-bit colours in 16-bit fields, so that integers can filter two at once.
// A work-item has ROWS rows of COLUMNS pixels: 1, or 8 to fill a CPU's vectors.
#include "common/base.cl"

typedef struct {
  int index;
  float u, v;
} View;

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

// Each row repeats its end pixels MARGIN times, at least COLUMNS - 1.
INLINE int pitch_of(int width) { return width + 2 * MARGIN; }
INLINE size_t view_start(int index, int width, int height) { return (size_t)index * pitch_of(width) * height + MARGIN; }

// Sums of 64 pixels' worth, in 256ths of a grey level, above 2^23, which needs no conversion.
#define BIAS 0x1p23f
INLINE void unpack(Packed sums, Floats* colour) {
  colour[0] = WIDE(as_float)((sums.even & 0xffff) | 0x4b000000u);
  colour[1] = WIDE(as_float)(sums.even >> 16 | 0x4b000000u);
  colour[2] = WIDE(as_float)(sums.odd | 0x4b000000u);
}

// The colours from (x, y) on, as one view sees them at disparity d. A quadratic B-spline blurs and denoises alike at
// every fraction of a pixel, where bilinear sampling would favour some disparities over others.
INLINE void sample_rows(global const uint2* restrict packed, View view, int width, int height, int x, int y, float d,
                        Floats (*colours)[3]) {
  const float2 shift = -d * (float2)(view.u, view.v), whole = rint(shift), part = shift - whole;
  const float2 before = (0.5f - part) * (0.5f - part) / 2, after = (0.5f + part) * (0.5f + part) / 2,
               own = 1 - before - after;
  const uint first = convert_uint_rte(64 * before.x), last = convert_uint_rte(64 * after.x);
  const int3 columns = clamp(x + (int)whole.x + (int3)(-1, 0, 1), (int3)(-MARGIN), (int3)(width - 1));
  packed += view_start(view.index, width, height);
  Floats lines[ROWS + 2][3];
  UNROLL
  for (int i = 0; i < ROWS + 2; ++i) {
    const int3 at = clamp(y + (int)whole.y + i - 1, 0, height - 1) * pitch_of(width) + columns;
    unpack(first * LOAD(packed + at.x) + (64 - first - last) * LOAD(packed + at.y) + last * LOAD(packed + at.z),
           lines[i]);
    UNROLL
    for (int c = 0; c < 3; ++c) {
      if (i >= 2) colours[i - 2][c] = before.y * lines[i - 2][c] + own.y * lines[i - 1][c] + after.y * lines[i][c];
    }
  }
}
