// From a lenslet sensor's picture to views.
#include "lightfield/sensor.cl"

// A pixel that is black amid lit ones is dead, and becomes NaN.
kernel void mark_dead(global const float* restrict white, int width, int height, float peak,
                      global float* restrict marked) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (!is_on_sensor(at, width, height)) return;
  float least = INFINITY;
  for (int k = 0; k < 4; ++k) {
    const int2 other = beside(at, k);
    if (is_on_sensor(other, width, height)) least = fmin(least, white[other.y * width + other.x]);
  }
  const float own = white[at.y * width + at.x];
  marked[at.y * width + at.x] = least > 0.1f * peak && own < 0.05f * least ? NAN : own;
}

// Pixel (x, y) of a view lies at the lattice indices first + x (1, 0) + y down; between lenslets it is interpolated.
// If they are `staggered`, its rows are those of a hexagonal lattice.
// Views are one sensor pixel apart.
// A work-item makes a row of views, which read the same lines of memory.
kernel void resample_views(global const SOURCE* restrict raw, global const float* restrict dark,
                           global const float* restrict white, float peak, Cells cells, float2 first, float2 down,
                           int staggered, int views, int width, int height, global float* restrict field) {
  const int x = get_global_id(0), y = get_global_id(1), v = get_global_id(2);
  if (x >= width || y >= height) return;
  const Sensor sensor = {raw, dark, white, cells.width, cells.height};
  const float2 along = normalize(step_a(cells));
  const Triangle triangle =
      triangle_around(cells, first + (staggered ? (float2)(x - y / 2, y) : (float2)(x, 0) + y * down));
  float2 centres[CORNERS];
  for (int k = 0; k < CORNERS; ++k) centres[k] = cell_position(cells, cell_indices(cells, triangle.cells[k]));
  for (int u = 0; u < views; ++u) {
    const float2 steps = (float2)(u, v) - (views - 1) / 2.0f,
                 offset = steps.x * along + steps.y * (float2)(-along.y, along.x);
    float sums[CHANNELS] = {0}, total = 0;
    for (int k = 0; k < CORNERS; ++k) {
      if (triangle.cells[k] < 0 || triangle.weights[k] == 0) continue;
      const Sample sample = sample_at(sensor, centres[k] + offset);
      UNROLL
      for (int c = 0; c < CHANNELS; ++c) sums[c] += triangle.weights[k] * flat_value(sample, c, peak);
      total += triangle.weights[k];
    }
    UNROLL
    for (int c = 0; c < CHANNELS; ++c)
      field[(((size_t)(v * views + u) * height + y) * width + x) * CHANNELS + c] =
          CORNERS == 1 ? sums[c] : sums[c] / total;
  }
}

// From the sensor's colours to those of a screen, between 0 and `white`. `balance` takes each to 1 where it saturates.
kernel void develop_views(global float* field, ulong pixels, float4 balance, constant float* matrix, float gamma,
                          float white) {
  const size_t i = get_global_id(0);
  if (i >= pixels) return;
  const float3 raw = vload3(i, field);
  // Saturated colours stay white.
  const float3 own = fmin(raw * balance.xyz, 1.0f);
  const float3 mixed = (float3)(dot(vload3(0, matrix), own), dot(vload3(1, matrix), own), dot(vload3(2, matrix), own));
  vstore3(isnan(raw) ? raw : white * powr(clamp(mixed, (float3)0, (float3)1), (float3)gamma), i, field);
}
