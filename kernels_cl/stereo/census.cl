// Census codes, and the cost volume of a pair of them.
#include "common/sample.cl"
#include "common/window.cl"
#include "stereo/codes.cl"

// Comparisons of single pixels are mostly noise where texture is weak. The weights keep integer pictures exact.
// A work-item has CENSUS_ROWS pixels of a column.
kernel void soften(global const float* restrict grey, int width, int height, global float* restrict soft) {
  const int x = get_global_id(0);
  const int top = get_global_id(1) * CENSUS_ROWS;
  if (x >= width || top >= height) return;
  const Picture picture = picture_of(grey, width, height, 0);
  float near[3 * (CENSUS_ROWS + 2)];
  UNROLL
  for (int k = 0; k < 3 * (CENSUS_ROWS + 2); ++k) near[k] = pixel_at(picture, x + k % 3 - 1, top + k / 3 - 1);
  UNROLL
  for (int row = 0; row < CENSUS_ROWS; ++row) {
    float sum = 0;
    UNROLL
    for (int k = 0; k < 9; ++k) sum += (k % 3 == 1 ? 4 : 1) * (k / 3 == 1 ? 4 : 1) * near[3 * row + k];
    if (top + row < height) soft[(top + row) * width + x] = isnan(sum) ? 36 * near[3 * row + 4] : sum;
  }
}

// A GPU makes one predicated instruction of the first form, which a CPU would branch for.
#if PREDICATED
#define SET_BIT(word, bit, condition) \
  if (condition) word |= 1u << (bit)
#else
#define SET_BIT(word, bit, condition) word |= (uint)(condition) << (bit)
#endif

// Beyond its edge, the picture repeats the nearest pixel.
INLINE ulong code_near_edge(Picture picture, int x, int y) {
  const float centre = pixel_at(picture, x, y);
  uint2 bits = 0;
#pragma unroll 1
  for (int i = 0; i < 31; ++i) {
    bits.x |= (uint)(pixel_at(picture, x + i % 9 - 4, y + i / 9 - 3) < centre) << i;
    bits.y |= (uint)(pixel_at(picture, x - i % 9 + 4, y - i / 9 + 3) < centre) << i;
  }
  return isnan(centre) ? MISSING : upsample(bits.y, bits.x);
}

// A work-item has CENSUS_ROWS pixels of a column, whose windows share most of their rows.
kernel void census(global const float* restrict grey, int width, int height, global ulong* restrict codes) {
  const int x = get_global_id(0), top = get_global_id(1) * CENSUS_ROWS;
  if (x >= width || top >= height) return;
  if (x < 4 || x >= width - 4) {
#pragma unroll 1
    for (int y = top; y < min(top + CENSUS_ROWS, height); ++y)
      codes[y * width + x] = code_near_edge(picture_of(grey, width, height, 0), x, y);
    return;
  }
  float centres[CENSUS_ROWS];
  uint2 bits[CENSUS_ROWS];
  UNROLL
  for (int j = 0; j < CENSUS_ROWS; ++j) centres[j] = grey[min(top + j, height - 1) * width + x], bits[j] = 0;
  UNROLL
  for (int row = 0; row < CENSUS_ROWS + 6; ++row) {
    global const float* middle = grey + (clamp(top + row - 3, 0, height - 1) * width + x);
    UNROLL
    for (int k = 0; k < 9; ++k) {
      const float value = middle[k - 4];
      UNROLL
      for (int j = 0; j < CENSUS_ROWS; ++j) {
        const int i = 9 * (row - j) + k;
        if (i >= 0 && i < 31) SET_BIT(bits[j].x, i, value < centres[j]);
        if (i > 31 && i < 63) SET_BIT(bits[j].y, 62 - i, value < centres[j]);
      }
    }
  }
  UNROLL
  for (int j = 0; j < CENSUS_ROWS; ++j) {
    if (top + j < height) codes[(top + j) * width + x] = isnan(centres[j]) ? MISSING : upsample(bits[j].y, bits[j].x);
  }
}

// All ones in the bytes whose bit is set.
INLINE uint4 byte_masks(uint bits) { return (((uint4)bits >> (uint4)(0, 4, 8, 12) & 15) * 0x204081 & 0x1010101) * 255; }

// A work-item has 16 levels of COST_PIXELS pixels of the tile (x, y, width, height), which meet nearly the same right
// pixels. Level 0 is the disparity `lowest`. Without `windows`, a pixel has all levels.
kernel void census_costs(global const ulong* restrict left, global const ulong* restrict right, int width, int4 tile,
                         int lowest, int levels, int chunks, global const ulong* restrict windows, int pitch,
                         global uint4* restrict costs) {
  const int chunk = (int)get_global_id(0) % chunks, first = (int)get_global_id(0) / chunks * COST_PIXELS;
  if (first >= tile.z) return;
  const int y = tile.y + get_global_id(1);
  const int run = windows ? run_in(window_at(windows, pitch, tile.x + first, y), chunk) : chunk;
  const int row = y * width, last = tile.x + first + COST_PIXELS - 1 - lowest - 16 * run;
  ulong others[COST_PIXELS + 15];
  uint unseen = 0;
  UNROLL
  for (int i = 0; i < COST_PIXELS + 15; ++i)
    others[i] = code_at(right + row, last - i, width), unseen |= (uint)(others[i] >> 63) << i;
  const uint spare = 0xffffu << clamp(levels - 16 * run, 0, 16) & 0xffff;
  costs += (get_global_id(1) * tile.z + first) * chunks + chunk;
  UNROLL
  for (int k = 0; k < COST_PIXELS; ++k) {
    const ulong code = left[row + min(tile.x + first + k, width - 1)];
    uint words[4] = {0};
    UNROLL
    for (int i = 0; i < 16; ++i) words[i / 4] += (uint)popcount(code ^ others[COST_PIXELS - 1 - k + i]) << i % 4 * 8;
    uint4 bytes = vload4(0, words);
    const uint missing = code & MISSING ? 0xffff : unseen >> (COST_PIXELS - 1 - k) & 0xffff;
    if (missing) bytes = bitselect(bytes, (uint4)(UNSEEN_COST * 0x1010101), byte_masks(missing));
    if (spare) bytes = bitselect(bytes, (uint4)(64 * 0x1010101), byte_masks(spare));
    if (first + k < tile.z) costs[k * chunks] = bytes;
  }
}
