// A link of the bispectrum: its direction, with its squared signal-to-noise ratio as length. Phases are restored from
// them many times over, so each is kept as the upper halves of its two floats, which turn it by a fifth of a degree at
// most.
#include "speckle/layout.cl"

// Those of the burst's early half, of all of it and of its late half follow each other.
#define PARTS 3

INLINE uint packed_link(float2 bispectrum) {
  const float2 link = bispectrum * sqrt(dot(bispectrum, bispectrum));
  const uint2 bits = as_uint2(link) + 0x8000;
  return isfinite(link.x + link.y) ? bits.x >> 16 | (bits.y & 0xffff0000) : 0;
}

INLINE float2 link_of(uint packed) { return as_float2((uint2)(packed << 16, packed & 0xffff0000)); }
