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

kernel void census(global const float* restrict grey, int width, int height, global ulong* restrict codes) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const Picture picture = picture_of(grey, width, height, 0);
  const float centre = grey[y * width + x];
  uint2 code = 0;
  if (x >= 4 && y >= 3 && x < width - 4 && y < height - 3) {
    UNROLL
    for (int i = 0; i < 31; ++i) {
      code.x |= (uint)((grey + (y + i / 9 - 3) * width + x)[i % 9 - 4] < centre) << i;
      code.y |= (uint)((grey + (y - i / 9 + 3) * width + x)[4 - i % 9] < centre) << i;
    }
    codes[y * width + x] = isnan(centre) ? MISSING : upsample(code.y, code.x);
    return;
  }
  for (int i = 0; i < 31; ++i) {
    code.x |= (uint)(pixel_at(picture, x + i % 9 - 4, y + i / 9 - 3) < centre) << i;
    code.y |= (uint)(pixel_at(picture, x - i % 9 + 4, y - i / 9 + 3) < centre) << i;
  }
  codes[y * width + x] = isnan(centre) ? MISSING : upsample(code.y, code.x);
}

INLINE int cost_of(ulong code, global const ulong* restrict row, int x, int width) {
  const ulong other = x >= 0 && x < width ? row[x] : MISSING;
  return (code | other) & MISSING ? UNSEEN_COST : (int)popcount(code ^ other);
}

// A work-item has 32 levels of a pixel of the tile (x, y, width, height). Level 0 is the disparity `lowest`.
kernel void census_costs(global const ulong* restrict left, global const ulong* restrict right, int width, int4 tile,
                         int lowest, int levels, int chunks, global uint4* restrict costs) {
  const int x = tile.x + get_global_id(0), y = tile.y + get_global_id(2);
  if (x >= tile.x + tile.z) return;
  const ulong code = left[y * width + x];
  right += y * width;
  for (int chunk = 2 * get_global_id(1); chunk < min(2 * (int)get_global_id(1) + 2, chunks); ++chunk) {
    const int from = x - lowest - 16 * chunk;
    uint words[4] = {0};
    ulong missing = MISSING;
    if (from >= 15 && from < width && 16 * chunk + 16 <= levels) {
      missing = code;
      UNROLL
      for (int i = 0; i < 16; ++i)
        missing |= right[from - i], words[i / 4] += (uint)popcount(code ^ right[from - i]) << i % 4 * 8;
    }
    // Few chunks reach past the picture's edge or the last level.
    if (missing & MISSING) {
      UNROLL
      for (int i = 0; i < 16; ++i)
        words[i / 4] = (i % 4 ? words[i / 4] : 0) |
                       (16 * chunk + i < levels ? cost_of(code, right, from - i, width) : 64) << i % 4 * 8;
    }
    costs[(get_global_id(2) * tile.z + get_global_id(0)) * chunks + chunk] = vload4(0, words);
  }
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
  int3 sums = 0;
  for (int j = -2; j <= 2; ++j) {
    const int row = clamp(y + j, 0, height - 1) * width;
    UNROLL
    for (int k = -2; k <= 2; ++k) {
      const ulong code = left[row + clamp(x + k, 0, width - 1)];
      const int at = x + k - d;
      sums += (int3)(cost_of(code, right + row, at + 1, width), cost_of(code, right + row, at, width),
                     cost_of(code, right + row, at - 1, width));
    }
  }
  // In whole 256ths, which every device divides alike.
  const float fraction = clamp(128 * (sums.x - sums.z) / max(max(sums.x, sums.z) - sums.y, 1), -192, 192) * 0x1p-8f;
  disparity[i] = lowest + clamp(level + fraction, 0.0f, levels - 1.0f);
  confidence[i] = sqrt(margin / 255.0f * fmax(1 - sums.y / (25 * 26.0f), 0.0f));
}
