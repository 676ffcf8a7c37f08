// Random numbers that depend only on a seed and a position, and so are the same on every device.
#include "common/base.cl"

INLINE uint scramble(uint bits) {
  bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
  return bits ^ (bits >> 16);
}

INLINE uint random_stream(uint seed, uint a, uint b) {
  return scramble(scramble(scramble(seed + 0x9e3779b9u) ^ a) + b);
}

// Strictly between 0 and 1.
INLINE float next_uniform(uint* stream) {
  *stream += 0x9e3779b9u;
  return ((scramble(*stream) >> 9) + 0.5f) * 0x1p-23f;
}

// Two independent draws of unit variance.
INLINE float2 next_normals(uint* stream) {
  const float radius = sqrt(-2 * log(next_uniform(stream)));
  const float turns = 2 * next_uniform(stream);
  return radius * (float2)(cospi(turns), sinpi(turns));
}

// Exact below a mean of 50, and above it normal with the right skew.
INLINE float next_poisson(uint* stream, float mean) {
  if (mean >= 50) {
    const float z = next_normals(stream).x;
    return fmax(0.0f, rint(mean + sqrt(mean) * z + (z * z - 1) / 6));
  }
  const float limit = exp(-mean);
  float count = 0;
  for (float product = next_uniform(stream); product > limit; product *= next_uniform(stream)) ++count;
  return count;
}

INLINE float lattice_value(uint seed, int2 at) { return random_stream(seed, at.x, at.y) * 0x1p-31f - 1; }

// From -1 to 1, with features about one unit wide.
INLINE float smooth_noise(uint seed, float2 p) {
  const int2 cell = convert_int2(floor(p));
  const float2 t = smoothstep(0.0f, 1.0f, p - floor(p));
  return mix(mix(lattice_value(seed, cell), lattice_value(seed, cell + (int2)(1, 0)), t.x),
             mix(lattice_value(seed, cell + (int2)(0, 1)), lattice_value(seed, cell + 1), t.x), t.y);
}
