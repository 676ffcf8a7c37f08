#include "common/complex.cl"

// Each screen's coefficient of each mode. A mode has its value, and its value times its weight, in each sample.
kernel void project_modes(global const float* screens, int side, int2 corner, global const float2* modes, int count,
                          int span, global float* coefficients) {
  const int mode = get_global_id(0), screen = get_global_id(1);
  if (mode >= count) return;
  screens += ((size_t)screen * side + corner.y) * side + corner.x;
  const float level = screens[span / 2 * (side + 1)];
  float sum = 0;
  for (int y = 0; y < span; ++y) {
    for (int x = 0; x < span; ++x) sum += modes[(mode * span + y) * span + x].y * (screens[y * side + x] - level);
  }
  coefficients[screen * count + mode] = sum;
}

// The wave in a pupil that is so far `open` in each sample, from the square at `corner` of each screen, less a `share`
// of its modes.
kernel void pupil_waves(global const float* screens, int side, int2 corner, float scale, global const float* open,
                        int span, global const float2* modes, int count, global const float* coefficients, float share,
                        int n, global float2* waves) {
  const int x = get_global_id(0), y = get_global_id(1), screen = get_global_id(2);
  if (x >= n || y >= n) return;
  float2 wave = 0;
  if (x < span && y < span && open[y * span + x] > 0) {
    float phase = screens[((size_t)screen * side + corner.y + y) * side + corner.x + x];
    for (int mode = 0; mode < count; ++mode)
      phase -= share * coefficients[screen * count + mode] * modes[(mode * span + y) * span + x].x;
    wave = open[y * span + x] * phasor(scale * phase * M_1_PI_F / 2);
  }
  waves[((size_t)screen * n + y) * n + x] = wave;
}

kernel void intensity(global const float2* waves, int count, global float2* images) {
  const int i = get_global_id(0);
  if (i < count) images[i] = (float2)(dot(waves[i], waves[i]), 0);
}
