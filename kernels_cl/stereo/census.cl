// Matching costs: how many of 62 comparisons with a pixel's 9 x 7 neighbours differ between the pictures.
#include "common/sample.cl"

#define MISSING (1UL << 63)
// What a match outside the picture costs: more than most true ones, and less than chance.
#define UNSEEN_COST 20

// Comparisons of single pixels are mostly noise where texture is weak. The weights keep integer pictures exact.
kernel void soften(global const float* restrict grey, int width, int height, global float* restrict soft) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const Picture picture = picture_of(grey, width, height, 0);
  float sum = 0;
  UNROLL
  for (int k = 0; k < 9; ++k)
    sum += (k % 3 == 1 ? 4 : 1) * (k / 3 == 1 ? 4 : 1) * pixel_at(picture, x + k % 3 - 1, y + k / 3 - 1);
  soft[y * width + x] = isnan(sum) ? 36 * grey[y * width + x] : sum;
}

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
        if (i >= 0 && i < 31 && value < centres[j]) bits[j].x |= 1u << i;
        if (i > 31 && i < 63 && value < centres[j]) bits[j].y |= 1u << (62 - i);
      }
    }
  }
  UNROLL
  for (int j = 0; j < CENSUS_ROWS; ++j) {
    if (top + j < height) codes[(top + j) * width + x] = isnan(centres[j]) ? MISSING : upsample(bits[j].y, bits[j].x);
  }
}

INLINE ulong code_at(global const ulong* restrict row, int x, int width) {
  return x >= 0 && x < width ? row[x] : MISSING;
}

// All ones in the bytes whose bit is set.
INLINE uint4 byte_masks(uint bits) { return (((uint4)bits >> (uint4)(0, 4, 8, 12) & 15) * 0x204081 & 0x1010101) * 255; }

// A work-item has 16 levels of COST_PIXELS pixels of the tile (x, y, width, height), which meet nearly the same right
// pixels. Level 0 is the disparity `lowest`.
kernel void census_costs(global const ulong* restrict left, global const ulong* restrict right, int width, int4 tile,
                         int lowest, int levels, int chunks, global uint4* restrict costs) {
  const int chunk = (int)get_global_id(0) % chunks, first = (int)get_global_id(0) / chunks * COST_PIXELS;
  if (first >= tile.z) return;
  const int row = (tile.y + get_global_id(1)) * width, last = tile.x + first + COST_PIXELS - 1 - lowest - 16 * chunk;
  ulong others[COST_PIXELS + 15];
  uint unseen = 0;
  UNROLL
  for (int i = 0; i < COST_PIXELS + 15; ++i)
    others[i] = code_at(right + row, last - i, width), unseen |= (uint)(others[i] >> 63) << i;
  const uint spare = 0xffffu << clamp(levels - 16 * chunk, 0, 16) & 0xffff;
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

INLINE int cost_of(ulong code, ulong other) { return (code | other) & MISSING ? UNSEEN_COST : popcount(code ^ other); }

// The costs of five pairs of codes, none of them missing. Two full adders spare two of the slow counts.
INLINE int cost_of_five(const ulong* codes, const ulong* others) {
  ulong ones = codes[0] ^ others[0];
  int twos = 0;
  UNROLL
  for (int k = 1; k < 5; k += 2) {
    const ulong a = codes[k] ^ others[k], b = codes[k + 1] ^ others[k + 1];
    twos += popcount((a & b) | (ones & (a ^ b))), ones ^= a ^ b;
  }
  return popcount(ones) + 2 * twos;
}

// The costs of the 5 x 5 pixels about (x, y), at the disparities d - 1, d and d + 1.
INLINE int3 costs_about(global const ulong* restrict left, global const ulong* restrict right, int x, int y, int d,
                        int width, int height) {
  int3 sums = 0;
  if (min(x - 2, x - d - 3) >= 0 && max(x + 2, x - d + 3) < width) {
    ulong any = 0;
    UNROLL
    for (int j = -2; j <= 2; ++j) {
      const int middle = clamp(y + j, 0, height - 1) * width + x;
      ulong codes[5], others[7];
      UNROLL
      for (int k = 0; k < 5; ++k) any |= codes[k] = (left + middle)[k - 2];
      UNROLL
      for (int k = 0; k < 7; ++k) any |= others[k] = (right + (middle - d))[k - 3];
      sums += (int3)(cost_of_five(codes, others + 2), cost_of_five(codes, others + 1), cost_of_five(codes, others));
    }
    if (!(any & MISSING)) return sums;
    sums = 0;
  }
#pragma unroll 1
  for (int k = 0; k < 25; ++k) {
    const int row = clamp(y + k / 5 - 2, 0, height - 1) * width, column = x + k % 5 - 2;
    const ulong code = left[row + clamp(column, 0, width - 1)];
    sums += (int3)(cost_of(code, code_at(right + row, column - d + 1, width)),
                   cost_of(code, code_at(right + row, column - d, width)),
                   cost_of(code, code_at(right + row, column - d - 1, width)));
  }
  return sums;
}

// Keeps the winners that the right picture agrees with. Path costs lean towards whole pixels, so the fraction comes
// from the plain costs of 5 x 5 pixels.
kernel void check_winners(global const int* restrict winners, global const int* restrict right_keys,
                          global const ulong* restrict left, global const ulong* restrict right, int width, int height,
                          int lowest, int levels, global float* restrict disparity, global float* restrict confidence) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  const int level = winners[i] & 0xffff, margin = winners[i] >> 16, d = lowest + level;
  if (x - d < 0 || x - d >= width || level >= levels || margin == 0 || ((left[i] | right[i - d]) & MISSING) ||
      abs((right_keys[i - d] & 0xffff) - level) > 1) {
    disparity[i] = NAN;
    confidence[i] = 0;
    return;
  }
  const int3 sums = costs_about(left, right, x, y, d, width, height);
  // In whole 256ths, which every device divides alike.
  const float fraction = clamp(128 * (sums.x - sums.z) / max(max(sums.x, sums.z) - sums.y, 1), -192, 192) * 0x1p-8f;
  disparity[i] = lowest + clamp(level + fraction, 0.0f, levels - 1.0f);
  confidence[i] = sqrt(margin / 255.0f * fmax(1 - sums.y / (25 * 26.0f), 0.0f));
}
