#include "common/lattice.cl"
#include "common/random.cl"
#include "common/reduce.cl"

// One frame's slopes and phase, from a screen with `fine` samples to a subaperture. A mean gradient is the difference
// between the means along opposite edges. `radii` bound the pupil, in subapertures.
GROUP_KERNEL void sense(global const float* screen, int n, int fine, float scale, float2 radii, global float* slopes,
                        global float* phase, int frame) {
  local float4 scratch[GROUP];
  const int side = n * fine + 1;
  slopes += (size_t)frame * 2 * n * n;
  phase += (size_t)frame * n * n;
  float4 sum = 0;
  FOR_GROUP (i, n * n) {
    global const float* corner = screen + (i / n * side + i % n) * fine;
    const float radius = length((float2)(i % n, i / n) - (n - 1) / 2.0f);
    const float lit = radius >= radii.x && radius <= radii.y ? scale : NAN;
    float2 rise = 0;
    for (int k = 0; k <= fine; ++k) {
      rise += (k % fine ? 1 : 0.5f) *
              (float2)(corner[k * side + fine] - corner[k * side], corner[fine * side + k] - corner[k]);
    }
    slopes[i] = lit * rise.x / fine;
    slopes[n * n + i] = lit * rise.y / fine;
    phase[i] = lit * corner[fine / 2 * (side + 1)];
    if (!isnan(lit)) sum += (float4)(phase[i], 1, 0, 0);
  }
  sum = group_sum(sum, scratch);
  FOR_GROUP (i, n * n) phase[i] -= sum.x / sum.y;
}

// Gaussian spots integrated over the pixels, with photon noise. A spot moves by `gain` pixels per unit of slope.
kernel void render_spots(global const float* slopes, Cells cells, float gain, float sigma, float photons, uint seed,
                         global float* frames) {
  const int x = get_global_id(0), y = get_global_id(1), frame = get_global_id(2);
  if (x >= cells.width || y >= cells.height) return;
  slopes += (size_t)frame * 2 * cell_count(cells);
  const int2 nearest = convert_int2_rte(in_steps(cells, (float2)(x, y) - origin_of(cells)));
  float light = 0;
  for (int k = 0; k < 25; ++k) {
    const int cell = cell_at(cells, nearest.x + k % 5 - 2, nearest.y + k / 5 - 2);
    if (cell < 0 || isnan(slopes[cell])) continue;
    const float2 shift = gain / pitch_of(cells) * (float2)(slopes[cell], slopes[cell_count(cells) + cell]);
    const float2 away = (float2)(x, y) - cell_position(cells, cell_indices(cells, cell) + shift);
    if (length(away) > 6 * sigma + 1) continue;
    const float2 share = (erf((away + 0.5f) * M_SQRT1_2_F / sigma) - erf((away - 0.5f) * M_SQRT1_2_F / sigma)) / 2;
    light += share.x * share.y;
  }
  uint stream = random_stream(seed, frame, y * cells.width + x);
  frames[((size_t)frame * cells.height + y) * cells.width + x] = next_poisson(&stream, photons * light);
}
