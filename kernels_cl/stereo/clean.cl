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

INLINE int likeness(uint a, uint b, int unlike) {
  const int4 difference = convert_int4(abs_diff(as_uchar4(a), as_uchar4(b)));
  const int near = max(unlike - difference.x - difference.y - difference.z, 4);
  return near * near * near;
}

// Where most neighbours of its own colour contradict a value by more than `tolerance`, it takes their weighted median.
// Those are every `stride`th pixel within `reach` strides. Given `holes`, only pixels that are NaN there can change.
INLINE void follow_colours(global const float* restrict values, global const uint* restrict colours,
                           global const float* restrict holes, int width, int height, int reach, int stride, int unlike,
                           float tolerance, global float* restrict result) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x, side = 2 * reach + 1;
  if (x >= width || y >= height) return;
  const float own = result[i] = values[i];
  if (isnan(own) || (holes && !isnan(holes[i]))) return;
  // Most pixels have at most one stray neighbour, which cannot outweigh the pixel itself.
  int strays = 0;
  for (int j = -reach; j <= reach; ++j) {
    const uint row = clamp(y + j * stride, 0, height - 1) * width;
    for (int k = -reach; k <= reach; ++k)
      strays += fabs(values[row + clamp(x + k * stride, 0, width - 1)] - own) > tolerance;
  }
  if (strays < 2) return;
  const uint colour = colours[i];
  // The first round only asks whether there is a majority on one side; each later one halves the range.
  float low = own - tolerance, high = own + tolerance;
  for (int round = 0;; ++round) {
    const float middle = (low + high) / 2;
    int3 weights = 0;
    float2 extremes = own;
    for (int k = 0; k < side * side; ++k) {
      const int at = clamp(y + (k / side - reach) * stride, 0, height - 1) * width +
                     clamp(x + (k % side - reach) * stride, 0, width - 1);
      const float value = values[at];
      weights +=
          likeness(colour, colours[at], unlike) * (int3)(value<(round ? middle : low), value> high, !isnan(value));
      extremes = (float2)(fmin(extremes.x, value), fmax(extremes.y, value));
    }
    const bool below = 2 * weights.x > weights.z;
    if (round == 0 && !below && 2 * weights.y <= weights.z) return;
    if (below) high = round ? middle : low, low = round ? low : extremes.x;
    if (!below) low = round ? middle : high, high = round ? high : extremes.y;
    if (high - low < 0.1f) break;
  }
  result[i] = (low + high) / 2;
}

kernel void follow_near_colours(global const float* restrict values, global const uint* restrict colours, int width,
                                int height, global float* restrict result) {
  follow_colours(values, colours, 0, width, height, 2, 2, 72, 1, result);
}

// A match on a slanted surface differs a little from most of its neighbours, and is right.
kernel void settle_filling(global const float* restrict values, global const uint* restrict colours,
                           global const float* restrict holes, int width, int height, global float* restrict result) {
  const bool filled = isnan(pixel_at(picture_of(holes, width, height, 0), get_global_id(0), get_global_id(1)));
  follow_colours(values, colours, 0, width, height, 2, 3, 255, filled ? 0.5f : 1.5f, result);
}

kernel void follow_far_colours(global const float* restrict values, global const uint* restrict colours,
                               global const float* restrict holes, int width, int height,
                               global float* restrict result) {
  follow_colours(values, colours, holes, width, height, 4, 4, 96, 0.5f, result);
}

// Holes lose their confidence, and the matches from `first` on are counted.
GROUP_KERNEL void count_matches(global const float* restrict disparity, int first, int count,
                                global float* restrict confidence, global int* matched) {
  local float4 scratch[GROUP];
  float4 sum = 0;
  FOR_SHARE (i, count, 32) {
    const bool hole = isnan(disparity[first + i]);
    if (hole && confidence) confidence[first + i] = 0;
    sum.x += !hole;
  }
  const int total = (int)group_sum(sum, scratch).x;
  if (get_local_id(0) == 0) atomic_add(matched, total);
}

// The value and slope at `first` of a line through the values from there on, or the value alone if they soon jump.
INLINE float2 trend_from(global const float* values, int first, int length, int stride) {
  const int span = max(2 * first, 32);
  float n = 0, sx = 0, sy = 0, sxx = 0, sxy = 0, last = 0;
  for (int i = 0; i < min(span, length - first); ++i) {
    const float rise = values[(first + i) * stride] - values[first * stride];
    if (fabs(rise - last) > 1.5f) break;
    if (!isnan(rise)) n += 1, sx += i, sy += rise, sxx += (float)i * i, sxy += i * rise, last = rise;
  }
  const float slope = (n * sxy - sx * sy) / (n * sxx - sx * sx);
  return (float2)(values[first * stride], 0) + (2 * n < span ? 0 : (float2)((sy - slope * sx) / n, slope));
}

// Gives each hole in a line the lower of the values at its ends, which is the background's. A hole at the start is
// outside the right picture, not behind anything, so there the surface goes on.
kernel void fill_lines(global float* values, int lines, int line_stride, int length, int stride, float2 range) {
  if (get_global_id(0) >= lines) return;
  values += get_global_id(0) * line_stride;
  float before = NAN;
  for (int i = 0, hole = 0; i <= length; ++i) {
    const float value = i < length ? values[i * stride] : NAN;
    if (isnan(value) && i < length) continue;
    const float2 trend =
        hole == 0 && i > 0 && i < length ? trend_from(values, i, length, stride) : (float2)(fmin(before, value), 0);
    for (; hole < i; ++hole)
      values[hole * stride] =
          isnan(trend.x) ? NAN : clamp(trend.x + trend.y * (hole - i), fmin(range.x, trend.x), fmax(range.y, trend.x));
    before = value;
    hole = i + 1;
  }
}
