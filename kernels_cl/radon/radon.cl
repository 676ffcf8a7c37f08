// The multiscale discrete Radon transform. A stage joins `base` neighbouring blocks of `block` samples, each of which
// has one sum for every rise, into one block with `base` times the rises.
#include "common/base.cl"

// The axis of samples that become rises, and the axis of offsets.
typedef struct {
  int length, stride, offsets, offset_stride, block, base;
} Stage;

INLINE int shift_of(int piece, int rise, int base) {
  return rise / base * piece + (2 * piece * (rise % base) + base - 1) / (2 * (base - 1));
}

kernel void merge(global const float* restrict from, int count, Stage stage, global float* restrict to) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int rise = i / stage.stride % (stage.block * stage.base),
            room = stage.offsets - i / stage.offset_stride % stage.offsets;
  from += i + (rise / stage.base - rise) * stage.stride;
  float sum = 0;
  for (int piece = 0; piece < stage.base; ++piece) {
    const int shift = shift_of(piece, rise, stage.base);
    if (shift < room) sum += from[piece * stage.block * stage.stride + shift * stage.offset_stride];
  }
  to[i] = sum;
}

// The adjoint of `merge`.
kernel void part(global const float* restrict from, int count, Stage stage, global float* restrict to) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const int place = i / stage.stride % (stage.block * stage.base), offset = i / stage.offset_stride % stage.offsets;
  float sum = 0;
  for (int k = 0; k < stage.base; ++k) {
    const int rise = place % stage.block * stage.base + k, shift = shift_of(place / stage.block, rise, stage.base);
    if (shift <= offset) sum += from[i + (rise - place) * stage.stride - shift * stage.offset_stride];
  }
  to[i] = sum;
}

// Puts an array at the far end of each axis of a larger one.
kernel void pad(global const SOURCE* restrict from, int4 inner, int4 outer, global float* restrict to) {
  const int i = get_global_id(0);
  if (i >= outer.x * outer.y * outer.z * outer.w) return;
  const int4 at =
      (int4)(i / outer.w / outer.z / outer.y, i / outer.w / outer.z % outer.y, i / outer.w % outer.z, i % outer.w) -
      outer + inner;
  to[i] = any(at < 0) ? 0 : from[((at.x * inner.y + at.y) * inner.z + at.z) * inner.w + at.w];
}

// (4, 2n - 1, n), from a picture that is padded below and to the right.
kernel void spread_quadrants(global const SOURCE* restrict picture, int width, int height, int n,
                             global float* restrict to) {
  const int along = get_global_id(0), offset = get_global_id(1), quadrant = get_global_id(2);
  if (along >= n || offset >= 2 * n - 1) return;
  const int across = quadrant < 2 ? offset - (n - 1) : 2 * (n - 1) - offset, x = quadrant % 2 ? across : along,
            y = quadrant % 2 ? along : across;
  to[(quadrant * (2 * n - 1) + offset) * n + along] =
      offset >= n - 1 && x < width && y < height ? picture[y * width + x] : 0;
}

kernel void join_quadrants(global const float* restrict from, int n, global float* restrict picture) {
  const int x = get_global_id(0), y = get_global_id(1), size = (2 * n - 1) * n;
  if (x >= n || y >= n) return;
  picture[y * n + x] = from[(y + n - 1) * n + x] + from[size + (x + n - 1) * n + y] +
                       from[2 * size + (2 * n - 2 - y) * n + x] + from[3 * size + (2 * n - 2 - x) * n + y];
}
