// The 3D and 4D transforms, whose stages are those of lines.cl along any two axes.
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

// Puts an array at the far end of each axis of a larger one.
kernel void pad(global const SOURCE* restrict from, int4 inner, int4 outer, global float* restrict to) {
  const int i = get_global_id(0);
  if (i >= outer.x * outer.y * outer.z * outer.w) return;
  const int4 at =
      (int4)(i / outer.w / outer.z / outer.y, i / outer.w / outer.z % outer.y, i / outer.w % outer.z, i % outer.w) -
      outer + inner;
  to[i] = any(at < 0) ? 0 : from[((at.x * inner.y + at.y) * inner.z + at.z) * inner.w + at.w];
}
