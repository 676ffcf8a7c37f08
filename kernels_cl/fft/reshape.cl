// What turns complex transforms of a few axes into real ones, and into ones of more axes.
#include "common/complex.cl"

kernel void widen(global const float* restrict in, global float2* restrict out, uint count) {
  const uint i = get_global_id(0);
  if (i < count) out[i] = (float2)(in[i], 0);
}

kernel void real_part(global const float2* restrict in, global float* restrict out, uint count) {
  const uint i = get_global_id(0);
  if (i < count) out[i] = in[i].x;
}

// Each work-item moves a few rows of a column, so that whole sectors are written.
kernel void transpose(global const float2* restrict in, global float2* restrict out, uint pieces, uint rows,
                      uint columns) {
  const uint piece = get_global_id(0), bands = (rows + 3) / 4;
  if (piece >= pieces) return;
  const uint x = piece % columns, top = piece / columns % bands * 4, start = piece / columns / bands * rows * columns;
  for (uint y = top; y < min(top + 4, rows); ++y) out[start + x * rows + y] = in[start + y * columns + x];
}

// The row of the opposite frequency. `outer` holds the lengths of the three axes before the last.
INLINE uint opposite_row(uint row, uint4 outer) {
  const uint z = row % outer.z, y = row / outer.z % outer.y, x = row / outer.z / outer.y % outer.x;
  const uint batch = row / outer.z / outer.y / outer.x;
  return ((batch * outer.x + (x ? outer.x - x : 0)) * outer.y + (y ? outer.y - y : 0)) * outer.z +
         (z ? outer.z - z : 0);
}

// A real row of even length n is a complex one of n / 2, with its odd values as imaginary parts. Opposite frequencies
// tell the two apart. `in` has `from` values to a row, and `out` has `to`: n / 2 and n / 2 + 1 in either order.
kernel void untangle(global const float2* restrict in, global float2* restrict out, uint count, uint4 outer, uint from,
                     uint to) {
  const uint i = get_global_id(0), half_length = min(from, to);
  if (i >= count) return;
  const uint row = i / to, k = i % to, other = opposite_row(row, outer);
  float2 a = in[row * from + k % from], b = conjugate(in[other * from + (half_length - k) % from]);
  if (from > to && k == 0) {  // as NumPy does, ignore what no real signal can have in the first and last columns
    a = (a + conjugate(in[other * from])) / 2;
    b = (b + in[row * from + half_length]) / 2;
  }
  const float sign = from < to ? -1 : 1;
  out[i] = (a + b + sign * times_i(times(a - b, phasor(sign * k / (2 * half_length))))) / 2;
}

// For odd lengths: cuts rows of `from` values to `to`, or completes them by symmetry.
kernel void resize_spectrum(global const float2* restrict in, global float2* restrict out, uint count, uint4 outer,
                            uint from, uint to) {
  const uint i = get_global_id(0);
  if (i >= count) return;
  const uint row = i / to, k = i % to;
  out[i] = k < from ? in[row * from + k] : conjugate(in[opposite_row(row, outer) * from + to - k]);
}
