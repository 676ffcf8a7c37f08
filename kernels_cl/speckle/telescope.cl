#include "common/complex.cl"

// The wave in a pupil `diameter` samples wide, from the square at `corner` of each screen. Its edges are soft by a
// sample.
kernel void pupil_waves(global const float* screens, int side, int2 corner, float scale, float diameter,
                        float obscuration, int n, global float2* waves) {
  const int x = get_global_id(0), y = get_global_id(1), screen = get_global_id(2);
  if (x >= n || y >= n) return;
  const float radius = length((float2)(x, y) - (ceil(diameter) - 1) / 2);
  float open = clamp((diameter + 1) / 2 - radius, 0.0f, 1.0f);
  if (obscuration > 0) open *= clamp(radius - (obscuration * diameter - 1) / 2, 0.0f, 1.0f);
  const float phase = open > 0 ? scale * screens[((size_t)screen * side + corner.y + y) * side + corner.x + x] : 0;
  waves[((size_t)screen * n + y) * n + x] = open * phasor(phase * M_1_PI_F / 2);
}

kernel void intensity(global const float2* waves, int count, global float2* images) {
  const int i = get_global_id(0);
  if (i < count) images[i] = (float2)(dot(waves[i], waves[i]), 0);
}
