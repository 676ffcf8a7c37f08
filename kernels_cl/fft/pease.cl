// Pease's constant-geometry FFT. After the input is put in bit-reversed order, butterfly j of every stage reads the
// neighbours r j .. r j + r - 1 and writes j, j + n / r, j + 2 n / r, ... Only the twiddles differ between stages.
#include "common/complex.cl"

INLINE uint reverse_bits(uint value, int bits) {
  value = (value >> 1 & 0x55555555u) | (value & 0x55555555u) << 1;
  value = (value >> 2 & 0x33333333u) | (value & 0x33333333u) << 2;
  value = (value >> 4 & 0x0f0f0f0fu) | (value & 0x0f0f0f0fu) << 4;
  return as_uint(as_uchar4(value).wzyx) >> 1 >> (31 - bits);
}

INLINE void pair(float2* a, float2* b, float2 twiddle) {
  const float2 turned = times(*b, twiddle);
  *b = *a - turned;
  *a += turned;
}

// Transforms 2^radix_bits values that lie `step` apart in bit-reversed order, the m-th of them times twiddle^m.
// `sign` is that of the exponent.
INLINE void butterfly(float2* v, int step, int radix_bits, float2 twiddle, float sign) {
  const float2 quarter = (float2)(0, sign), eighth = (float2)(1, sign) * M_SQRT1_2_F;
  float2 twiddles[3] = {twiddle};
  twiddles[1] = times(twiddles[0], twiddles[0]);
  twiddles[2] = times(twiddles[1], twiddles[1]);
  UNROLL
  for (int level = 0; level < 3; ++level) {
    UNROLL
    for (int i = 0; i < 8; ++i) {
      const int span = 1 << level, eighths = (i & (span - 1)) * 4 / span;
      if (level >= radix_bits || i >= 1 << radix_bits || (i & span)) continue;
      float2 turn = twiddles[radix_bits - 1 - level];
      if (eighths & 1) turn = times(turn, eighth);
      if (eighths & 2) turn = times(turn, quarter);
      pair(v + i * step, v + (i + span) * step, turn);
    }
  }
}

// The twiddle of butterfly j, on an axis of 2^bits of which `done_bits` are done.
INLINE float2 twiddle_of(uint j, int bits, int done_bits, int radix_bits, float sign) {
  const uint k = j >> (bits - done_bits - radix_bits);
  return radix_bits == 0 ? (float2)(1, 0) : phasor(sign * k * as_float((127 - done_bits - radix_bits) << 23));
}

#ifdef RADIX_BITS_X
// One stage on both axes at once. The first one reads through the bit reversal.
kernel void pease_stage(global const float2* restrict in, global float2* restrict out, uint butterflies, int bits_x,
                        int bits_y, int done_x, int done_y, float sign, float scale) {
  const uint index = get_global_id(0);
  if (index >= butterflies) return;
  const int stride_x = bits_x - RADIX_BITS_X, stride_y = bits_y - RADIX_BITS_Y;
  const uint x = index & ((1u << stride_x) - 1), y = index >> stride_x & ((1u << stride_y) - 1);
  const uint start = index >> (stride_x + stride_y) << (bits_x + bits_y);
  const int columns = 1 << RADIX_BITS_X, rows = 1 << RADIX_BITS_Y;

  float2 v[8];
  UNROLL
  for (int i = 0; i < rows * columns; ++i) {
    uint column = x * columns + i % columns, row = y * rows + i / columns;
    if (done_x + done_y == 0) {
      column = reverse_bits(column, bits_x);
      row = reverse_bits(row, bits_y);
    }
    v[i] = scale * in[start + (row << bits_x) + column];
  }
  const float2 twiddle_x = twiddle_of(x, bits_x, done_x, RADIX_BITS_X, sign);
  const float2 twiddle_y = twiddle_of(y, bits_y, done_y, RADIX_BITS_Y, sign);
  UNROLL
  for (int row = 0; row < rows; ++row) butterfly(v + row * columns, 1, RADIX_BITS_X, twiddle_x, sign);
  UNROLL
  for (int column = 0; column < columns; ++column) butterfly(v + column, columns, RADIX_BITS_Y, twiddle_y, sign);
  UNROLL
  for (int i = 0; i < rows * columns; ++i) {
    out[start + ((y + (i / columns << stride_y)) << bits_x) + x + (i % columns << stride_x)] = v[i];
  }
}
#else
// Rows of 2^BITS values that fit in local memory go through all stages there. A work-item holds eight values.
#define TILE (8 * GROUP)
#define PLACE(i) ((i) + (i) / 8)  // keeps neighbouring work-items in different banks

INLINE void local_stage(local float2* tile, int done_bits, int radix_bits, float sign) {
  const int radix = 1 << radix_bits, self = get_local_id(0), stride_bits = BITS - radix_bits;
  float2 v[8];
  UNROLL
  for (int i = 0; i < 8; ++i) v[i] = tile[PLACE(8 * self + i)];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int first = 0; first < 8; first += radix) {
    const int place = 8 * self + first, j = (place & ((1 << BITS) - 1)) >> radix_bits;
    butterfly(v + first, 1, radix_bits, twiddle_of(j, BITS, done_bits, radix_bits, sign), sign);
    UNROLL
    for (int i = 0; i < radix; ++i) tile[PLACE((place >> BITS << BITS) + j + (i << stride_bits))] = v[first + i];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pease_rows(global const float2* restrict in,
                                                                          global float2* restrict out, uint count,
                                                                          float sign, float scale) {
  local float2 tile[PLACE(TILE)];
  const uint start = group_index(0) * TILE;
  for (uint i = get_local_id(0); i < TILE; i += GROUP) {
    tile[PLACE((i >> BITS << BITS) + reverse_bits(i, BITS))] = start + i < count ? scale * in[start + i] : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int stage = 0; stage < BITS / 3; ++stage) local_stage(tile, 3 * stage, 3, sign);
#if BITS % 3 != 0
  local_stage(tile, BITS / 3 * 3, BITS % 3, sign);
#endif
  for (uint i = get_local_id(0); i < TILE && start + i < count; i += GROUP) out[start + i] = tile[PLACE(i)];
}
#endif
