// Normalised cross-correlation of SIDE x SIDE templates, from exact integer sums. A place is a template's top left
// corner.
#include "common/reduce.cl"
#include "common/vendor.cl"

#define WORDS ((SIDE + 3) / 4)
#define HAS_MISSING (1 << 20)

typedef struct {
  int width, height, pitch;
} Size;

// A template's sum, and one over its spread; that is 0 if it is flat or has missing pixels.
typedef struct {
  uint sum;
  float scale;
} Patch;

// Cell (i, j) is the left template at border + step (i, j).
typedef struct {
  int columns, rows, step, border;
  Size left, right;
} Grid;

// `score` is in 1 / 65536, and 0 without a match. `tried` is the offset around which it was last searched.
typedef struct {
  int2 offset, tried;
  int score, wave;
} Cell;

INLINE int2 corner_of(Grid grid, int cell) {
  return grid.border + grid.step * (int2)(cell % grid.columns, cell / grid.columns);
}
INLINE bool holds(Size size, int2 place) {
  return place.x >= 0 && place.y >= 0 && place.x <= size.width - SIDE && place.y <= size.height - SIDE;
}

INLINE float correlation_of(uint products, Patch a, Patch b) {
  return (float)((long)(SIDE * SIDE) * products - (long)a.sum * b.sum) * a.scale * b.scale;
}

INLINE void load_template(global const uchar* left, int pitch, int2 corner, local uint* words) {
  FOR_GROUP (i, SIDE * WORDS) {
    const int x = i % WORDS * 4;
    const uint word = as_uint(vload4(0, left + (corner.y + i / WORDS) * pitch + corner.x + x));
    words[i] = x + 4 > SIDE ? word & ((1u << SIDE % 4 * 8) - 1) : word;
  }
}

// The template's products with the picture, summed at RUN places side by side: 4 in words, or 16 in a CPU's vectors.
#if RUN == 4
INLINE uint4 products_at(local const uint* words, global const uchar* restrict corner, int pitch) {
  global const uint* row = (global const uint*)corner;
  uint4 sums = 0;
  for (int y = 0; y < SIDE; ++y, row += pitch / 4) {
    uint low = row[0];
    UNROLL
    for (int i = 0; i < WORDS; ++i) {
      const uint word = words[y * WORDS + i], high = row[i + 1];
      const ulong both = upsample(high, low);
      sums.x = dot_bytes(word, low, sums.x);
      sums.y = dot_bytes(word, (uint)(both >> 8), sums.y);
      sums.z = dot_bytes(word, (uint)(both >> 16), sums.z);
      sums.w = dot_bytes(word, (uint)(both >> 24), sums.w);
      low = high;
    }
  }
  return sums;
}
#else
// A word holds two products. The even places' sums are what remains of the words' sum without the odd ones.
INLINE uint16 products_at(local const uint* words, global const uchar* restrict corner, int pitch) {
  uint8 whole = 0, odd = 0;
  for (int y = 0; y < SIDE; ++y, corner += pitch) {
    UNROLL
    for (int x = 0; x < SIDE; ++x) {
      const ushort weight = ((local const uchar*)(words + y * WORDS))[x];
      const uint8 pairs = as_uint8(weight * convert_ushort16(LOAD_UNALIGNED(uchar16, corner + x)));
      whole += pairs;
      odd += pairs >> 16;
    }
  }
  uint16 sums;
  sums.even = whole - (odd << 16);
  sums.odd = odd;
  return sums;
}
#endif

// Adds the correlations at RUN places, the first of which starts a word; 0 where they leave the picture.
INLINE void correlate_run(local const uint* words, Patch patch, global const uchar* restrict right,
                          global const Patch* restrict patches, Size size, int2 place, float* scores) {
  const int start = place.y * size.pitch + place.x;
  uint sums[RUN];
  JOIN(vstore, RUN)(products_at(words, right + start, size.pitch), 0, sums);
  UNROLL
  for (int j = 0; j < RUN; ++j) scores[j] += correlation_of(sums[j], patch, patches[start + j]);
}

kernel void sum_rows(global const uchar* restrict bytes, Size size, global uint2* restrict sums) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * size.pitch + x;
  if (x > size.width - SIDE || y >= size.height) return;
  uint2 sum = 0;
  for (int k = 0; k < SIDE; ++k) sum += (uint2)(bytes[i + k] ? bytes[i + k] : HAS_MISSING, bytes[i + k] * bytes[i + k]);
  sums[i] = sum;
}

kernel void measure_patches(global const uint2* restrict sums, Size size, global Patch* restrict patches) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * size.pitch + x;
  if (x >= size.pitch || y >= size.height) return;
  uint2 sum = 0;
  for (int k = 0; k < SIDE && holds(size, (int2)(x, y)); ++k) sum += sums[i + k * size.pitch];
  const long spread = (long)(SIDE * SIDE) * sum.y - (long)sum.x * sum.x;
  const Patch patch = {sum.x % HAS_MISSING,
                       sum.x < HAS_MISSING && spread > SIDE * SIDE * SIDE * SIDE / 4 ? rsqrt((float)spread) : 0};
  patches[i] = patch;
}
