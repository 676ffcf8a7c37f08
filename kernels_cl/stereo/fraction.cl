// Path costs lean towards whole pixels, so a disparity's fraction comes from the plain costs of 5 x 5 pixels.
#include "stereo/codes.cl"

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

// The fraction, and how well the pixels match, from 0 to 1.
INLINE float2 fraction_at(global const ulong* restrict left, global const ulong* restrict right, int x, int y, int d,
                          int width, int height) {
  const int3 sums = costs_about(left, right, x, y, d, width, height);
  // In whole 256ths, which every device divides alike.
  return (float2)(clamp(128 * (sums.x - sums.z) / max(max(sums.x, sums.z) - sums.y, 1), -192, 192) * 0x1p-8f,
                  fmax(1 - sums.y / (25 * 26.0f), 0.0f));
}
