#include "common/reduce.cl"
#include "common/sample.cl"

INLINE float middle_of(float a, float b, float c) { return fmax(fmin(a, b), fmin(fmax(a, b), c)); }

// Of 3 x 3 pixels, where a missing neighbour counts as the centre.
kernel void median(global const float* restrict values, int width, int height, global float* restrict result) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const Picture picture = picture_of(values, width, height, 0);
  const float centre = values[y * width + x];
  float3 rows[3];
  UNROLL
  for (int j = 0; j < 3; ++j) {
    rows[j] = (float3)(pixel_at(picture, x - 1, y + j - 1), pixel_at(picture, x, y + j - 1),
                       pixel_at(picture, x + 1, y + j - 1));
    rows[j] = isnan(rows[j]) ? (float3)centre : rows[j];
  }
  const float3 low = fmin(fmin(rows[0], rows[1]), rows[2]), high = fmax(fmax(rows[0], rows[1]), rows[2]);
  const float3 middle = fmax(fmin(rows[0], rows[1]), fmin(fmax(rows[0], rows[1]), rows[2]));
  const float value = middle_of(fmax(fmax(low.x, low.y), low.z), middle_of(middle.x, middle.y, middle.z),
                                fmin(fmin(high.x, high.y), high.z));
  result[y * width + x] = isnan(centre) ? NAN : value;
}

// Holes lose their confidence, and the matches from `first` on are counted.
GROUP_KERNEL void count_matches(global const float* restrict disparity, int first, int count,
                                global float* restrict confidence, global int* matched) {
  local float4 scratch[GROUP];
  float4 sum = 0;
  FOR_GRID (i, count) {
    const bool hole = isnan(disparity[first + i]);
    if (hole && confidence) confidence[first + i] = 0;
    sum.x += !hole;
  }
  const int total = (int)group_sum(sum, scratch).x;
  if (get_local_id(0) == 0) atomic_add(matched, total);
}

// Gives each hole in a line the lower of the values at its ends, which is the background's.
kernel void fill_lines(global float* values, int lines, int line_stride, int length, int stride) {
  if (get_global_id(0) >= lines) return;
  values += get_global_id(0) * line_stride;
  float before = NAN;
  for (int i = 0, hole = 0; i <= length; ++i) {
    const float value = i < length ? values[i * stride] : NAN;
    if (isnan(value) && i < length) continue;
    for (; hole < i; ++hole) values[hole * stride] = fmin(before, value);
    before = value;
    hole = i + 1;
  }
}
