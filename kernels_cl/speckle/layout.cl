// Tiles and bands, as layout.hpp explains them.
#include "common/complex.cl"
#include "speckle/records.cl"

#define BLOCK 8

typedef struct {
  int width, height, side, columns, rows;
} Tiling;

typedef struct {
  int reach, below;
} Band;

// Tiles overhang the frame by an eighth, since their windows vanish at their edges.
INLINE int tile_start(int index, int count, int length, int side) {
  return count == 1 ? (length - side) / 2 : index * (length - 3 * side / 4) / (count - 1) - side / 8;
}

INLINE int2 tile_origin(Tiling tiling, int tile) {
  return (int2)(tile_start(tile % tiling.columns, tiling.columns, tiling.width, tiling.side),
                tile_start(tile / tiling.columns, tiling.rows, tiling.height, tiling.side));
}

// In bits, since compilers spend seconds on loops with nested minima and maxima.
INLINE int mirrored_at_zero(int i) { return i ^ (i >> 31); }
INLINE int mirrored(int i, int length) {
  return max(length - 1 - mirrored_at_zero(length - 1 - mirrored_at_zero(i)), 0);
}

INLINE int band_width(Band band) { return 2 * band.reach + 1; }
INLINE int band_size(Band band) { return band_width(band) * (band.below + band.reach + 1); }
INLINE int band_index(Band band, int2 k) { return (k.y + band.below) * band_width(band) + k.x + band.reach; }
INLINE int2 band_bin(Band band, int i) {
  return (int2)(i % band_width(band) - band.reach, i / band_width(band) - band.below);
}
INLINE int wrapped_index(int2 k, int n) { return (k.y & (n - 1)) * n + (k.x & (n - 1)); }
INLINE bool is_upper(int2 k) { return k.y > 0 || (k.y == 0 && k.x >= 0); }
INLINE int squared(int2 k) { return k.x * k.x + k.y * k.y; }

// The spectrum of a real picture, from its upper half.
INLINE float2 hermitian_at(global const float2* spectrum, Band band, int2 k) {
  return is_upper(k) ? spectrum[band_index(band, k)] : conjugate(spectrum[band_index(band, -k)]);
}

// A table of TURNS phasors round the circle.
#define TURNS 1024
INLINE float2 turned(global const float2* turns, int2 k, float2 shift, int side) {
  return turns[convert_int_rte(dot(convert_float2(k), shift) * (TURNS / side)) & (TURNS - 1)];
}

// The window spreads a stripe's power to the bins beside its axis.
INLINE float beside_axis(int k) { return k == 0 ? 1 : k * k == 1 ? 0.23f : k * k == 4 ? 0.01f : 0; }

// `shape` is what flat frames gave the bin, over white noise.
INLINE float noise_at(Noise noise, int2 k, float shape) {
  return fmax(noise.white * shape,
              (noise.rows * beside_axis(k.x) + noise.columns * beside_axis(k.y)) + noise.white * fmin(shape, 1.0f));
}

INLINE float2 unit(float2 value) { return isnormal(dot(value, value)) ? value * rsqrt(dot(value, value)) : 0; }

// A periodic canvas holds a picture, and its mirror images in the margins.
INLINE int from_canvas(int i, int length, int canvas) {
  return mirrored(2 * i < length + canvas ? i : i - canvas, length);
}

INLINE float spline_weight(float distance) {
  const float near = fmax(1 - fabs(distance), 0.0f), far = fmax(2 - fabs(distance), 0.0f);
  return (far * far * far - 4 * near * near * near) / 6;
}

INLINE float in_blocks(int pixel) { return (pixel + 0.5f) / BLOCK - 0.5f; }

// The cubic B-spline through one row of a picture of blocks.
INLINE float spline_along(global const float* blocks, int2 size, int x, int row) {
  const float place = in_blocks(x);
  const int first = (int)floor(place) - 1;
  blocks += mirrored(row, size.y) * size.x;
  float sum = 0;
  UNROLL
  for (int i = 0; i < 4; ++i) sum += spline_weight(place - (first + i)) * blocks[mirrored(first + i, size.x)];
  return sum;
}

INLINE float spline_at(global const float* blocks, int2 size, int x, int y) {
  const int first = (int)floor(in_blocks(y)) - 1;
  float sum = 0;
  for (int i = 0; i < 4; ++i)
    sum += spline_weight(in_blocks(y) - (first + i)) * spline_along(blocks, size, x, first + i);
  return sum;
}
