// The records that the speckle kernels share; layout.hpp explains them.
#include "common/complex.cl"

#define BLOCK 8

typedef struct {
  int width, height, first_row, rows;
} Slab;

typedef struct {
  int width, height, side, columns, rows;
} Tiling;

typedef struct {
  int reach, below;
} Band;

typedef struct {
  int used, best, bad;
} Selection;

typedef struct {
  int frame;
  float gain;
} Slot;

typedef struct {
  float level, scale, contrast, noise, fitted, d_over_r0, shift_x, shift_y;
} Tile;

// Tiles overhang the frame by an eighth, since their windows vanish at their edges.
INLINE int tile_start(int index, int count, int length, int side) {
  return count == 1 ? (length - side) / 2 : index * (length - 3 * side / 4) / (count - 1) - side / 8;
}

INLINE int2 tile_origin(Tiling tiling, int tile) {
  return (int2)(tile_start(tile % tiling.columns, tiling.columns, tiling.width, tiling.side),
                tile_start(tile / tiling.columns, tiling.rows, tiling.height, tiling.side));
}

INLINE int mirrored(int i, int length) { return clamp(min(max(i, -1 - i), 2 * length - 1 - i), 0, length - 1); }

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

INLINE float2 unit(float2 value) { return isnormal(dot(value, value)) ? value * rsqrt(dot(value, value)) : 0; }
