// Kolmogorov phase screens for r0 = 1 sample: a transform of random modes, and the scales beyond its grid.
#include "common/complex.cl"
#include "common/random.cl"

#define STRENGTH 0.0229f
#define LEVELS 4

// The central 3 x 3 bins are left to the subharmonics. The nearest aliases restore the power at short distances.
kernel void draw_modes(global float2* modes, int n, uint seed, int first_screen) {
  const int x = get_global_id(0), y = get_global_id(1), screen = get_global_id(2);
  if (x >= n || y >= n) return;
  const int2 bin = (int2)(signed_bin(x, n), signed_bin(y, n));
  float power = 0;
  for (int alias = 0; alias < 9; ++alias) {
    const float2 f = convert_float2(bin) / n + (float2)(alias % 3 - 1, alias / 3 - 1);
    if (alias != 4 || abs(bin.x) > 1 || abs(bin.y) > 1) power += powr(dot(f, f), -11.0f / 6);
  }
  uint stream = random_stream(seed, first_screen + screen, y * n + x);
  modes[((size_t)screen * n + y) * n + x] = sqrt(STRENGTH * power) / n * next_normals(&stream);
}

// Each level is three times finer than the last. `cells` holds the integrals of f^(-5/3) over the unit cells at (1, 0)
// and (1, 1), so that each mode carries its cell's share of the gradient. All finer levels add up to a tilt.
kernel void add_subharmonics(global const float2* waves, global float* screens, int n, int side, float2 cells,
                             uint seed, int first_screen) {
  const int x = get_global_id(0), y = get_global_id(1), screen = get_global_id(2);
  if (x >= side || y >= side) return;
  const float2 place = (float2)(x, y) - side / 2.0f;
  uint stream = random_stream(~seed, first_screen + screen, 0);
  float phase = waves[((size_t)screen * n + y % n) * n + x % n].x, step = 1.0f / n;
  for (int level = 0; level < LEVELS; ++level, step /= 3) {
    for (int mode = 0; mode < 4; ++mode) {  // each stands for its opposite too
      const float2 f = step * (float2)(mode == 3 ? 0 : 1, mode == 3 ? 1 : mode - 1);
      const float power = 2 * STRENGTH * (mode % 2 ? cells.x : cells.y) * cbrt(step) / dot(f, f);
      phase += sqrt(power) * dot(next_normals(&stream), phasor(dot(f, place)) - (float2)(1, 0));
    }
  }
  const float remaining = 4 * STRENGTH * (cells.x + cells.y) * cbrt(step) / (1 - cbrt(1.0f / 3));
  phase += M_PI_F * sqrt(2 * remaining) * dot(next_normals(&stream), place);
  screens[((size_t)screen * side + y) * side + x] = phase;
}
