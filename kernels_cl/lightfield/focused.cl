// A focused plenoptic camera (Lumsdaine and Georgiev, 2009). Each lenslet shows a small picture, of which a `patch` of
// pixels is new in the next one; that is negative where the pictures are upside down. A place that lies s lenslets
// from a lenslet's middle shows at s times the patch from it.
#include "common/sample.cl"
#include "lightfield/sensor.cl"

// Of the pitch: the radius within which a lenslet's picture is used.
#define USABLE 0.42f
#define PATCH_STEP (1.0f / LEVELS_PER_PIXEL)

kernel void flatten_sensor(global const SOURCE* restrict raw, global const float* restrict dark,
                           global const float* restrict white, float peak, int width, int height,
                           global float* restrict grey) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x >= width || y >= height) return;
  const Sensor sensor = {raw, dark, white, width, height};
  grey[y * width + x] = flat_value(sample_at(sensor, (float2)(x, y)), CHANNELS > 2, peak);
}

INLINE float patch_of(int level, int levels) { return (level - levels / 2) * PATCH_STEP; }

// How unlike a lenslet's picture is to its neighbours' at each patch, from 0 to 2; NaN where one is off the sensor.
// Pictures are compared by their slopes, which vignetting changes little.
kernel void compare_neighbours(global const float* restrict grey, Cells cells, int levels,
                               global float* restrict costs) {
  const int level = get_global_id(0);
  const int cell = get_global_id(1);
  if (level >= levels) return;
  const Picture picture = picture_of(grey, cells.width, cells.height, 0);
  const float2 middle = cell_position(cells, cell_indices(cells, cell));
  const float pitch = pitch_of(cells);
  const float patch = patch_of(level, levels);
  const float reach = (USABLE * pitch - fabs(patch) / 2 - 1) * M_SQRT1_2_F;
  float2 sums = 0;
  for (int k = 0; k < 2 * 49; ++k) {
    const float2 step = k < 49 ? step_a(cells) : step_b(cells);
    const float2 along = step / pitch;
    const float2 offset = reach / 3 * (float2)(k % 7 - 3, k / 7 % 7 - 3);
    const float2 own = middle + offset + patch / 2 * along;
    const float2 other = middle + step + offset - patch / 2 * along;
    const float2 slopes = (float2)(bilinear_at(picture, own + along) - bilinear_at(picture, own - along),
                                   bilinear_at(picture, other + along) - bilinear_at(picture, other - along));
    sums += (float2)(pown(slopes.x - slopes.y, 2), dot(slopes, slopes));
  }
  const float depth = fmin(depth_in_sensor(cells, middle), fmin(depth_in_sensor(cells, middle + step_a(cells)),
                                                                depth_in_sensor(cells, middle + step_b(cells))));
  costs[cell * levels + level] = depth > USABLE * pitch ? sums.x / sums.y : NAN;
}

// Over 3 x 3 lenslets. A patch that does not match clearly is `usual`, which may be NaN.
kernel void pick_patch_sizes(global const float* restrict costs, Cells cells, int levels, float usual,
                             global float* restrict patches) {
  const int cell = get_global_id(0);
  if (cell >= cell_count(cells)) return;
  float3 last = INFINITY;
  float3 best = INFINITY;
  int best_level = 0;
  for (int level = 0; level < levels; ++level) {
    float2 sum = 0;
    for (int k = 0; k < 9; ++k) {
      const int other = cell_beside(cells, cell, k % 3 - 1, k / 3 - 1);
      const float cost = other < 0 ? NAN : costs[other * levels + level];
      if (!isnan(cost)) sum += (k % 3 == 2 || k / 3 == 2 ? 1 : 2) * (float2)(cost, 1);
    }
    last = (float3)(last.yz, sum.x / sum.y);
    if (!(level >= 2 && last.y < best.y)) continue;
    best = last;
    best_level = level - 1;
  }
  const float fraction = (best.x - best.z) / (2 * (best.x + best.z - 2 * best.y));
  const float patch = patch_of(best_level, levels) + PATCH_STEP * fraction;
  patches[cell] = best.y < 0.6f && fabs(fraction) <= 0.5f && !(patch * usual < 0) ? patch : usual;
}

// A view takes its patches `view_step` further from the lenslets' middles, and is moved back by as much as the `usual`
// patch moves it. Pixel (x, y) lies at the lattice indices first + (x (1, 0) + y down) / scale.
kernel void render_patches(global const SOURCE* restrict raw, global const float* restrict dark,
                           global const float* restrict white, float peak, Cells cells,
                           global const float* restrict patches, float usual, float2 first, float2 down, float scale,
                           int views, float view_step, int2 size, global float* restrict field) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const int view = get_global_id(2);
  if (any(at >= size)) return;
  const Sensor sensor = {raw, dark, white, cells.width, cells.height};
  const float pitch = pitch_of(cells);
  const float2 along = normalize(step_a(cells));
  const float2 steps = view_step * ((float2)(view % views, view / views) - (views - 1) / 2.0f);
  const float2 offset = steps.x * along + steps.y * (float2)(-along.y, along.x);
  const float2 indices = first + ((float2)(at.x, 0) + at.y * down) / scale - in_steps(cells, offset * pitch / usual);
  const Triangle triangle = triangle_around(cells, indices);
  float sums[CHANNELS] = {0};
  float total = 0;
  for (int k = 0; k < 3; ++k) {
    if (triangle.cells[k] < 0) continue;
    const float2 middle = cell_position(cells, cell_indices(cells, triangle.cells[k]));
    const float2 inside = offset + (cell_position(cells, indices) - middle) * patches[triangle.cells[k]] / pitch;
    const float weight = triangle.weights[k] * clamp(USABLE * pitch + 0.5f - length(inside), 1e-3f, 1.0f);
    const Sample sample = sample_at(sensor, middle + inside);
    for (int c = 0; c < CHANNELS; ++c) sums[c] += weight * flat_value(sample, c, peak);
    total += weight;
  }
  for (int c = 0; c < CHANNELS; ++c)
    field[(((size_t)view * size.y + at.y) * size.x + at.x) * CHANNELS + c] = sums[c] / total;
}
