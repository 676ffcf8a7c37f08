// Choosing where to look, and showing it.
#include "common/reduce.cl"
#include "saliency/layout.cl"

// From pixel i of level 4 to a place in the picture.
INLINE float squared_distance(int i, int2 size, float2 place) {
  const float2 way = 16 * (float2)(i % size.x, i / size.x) - place;
  return dot(way, way);
}

// A group has one frame. `summary` gets the saliency and the three conspicuities, each over its maximum, and `path`
// rows of frame, order, x and y. `left` is the saliency that inhibition of return has spared.
GROUP_KERNEL void attend(global const float* restrict maps, Size picture, float4 weights, float bias, int first_frame,
                         int fixations, global float4* summary, global float* left, global float4* path) {
  local float4 scratch[GROUP];
  const int2 size = size_at(picture, 4);
  const int count = size.x * size.y, frame = group_index(0);
  const float2 sides = convert_float2(size_at(picture, 0)), centre = (sides - 1) / 2;
  maps += (size_t)frame * MAPS * count;
  summary += frame * count;
  left += frame * count;
  float4 top = FLT_MIN;
  FOR_GROUP (i, count) {
    float sums[10] = {0};
    UNROLL
    for (int map = 0; map < MAPS; ++map) sums[map % 10] += maps[map * count + i];
    const float4 channels =
        (float4)(sums[0], dot(vload4(0, sums + 2), 0.25f), dot(vload4(0, sums + 6), 0.25f), sums[1]);
    const float2 off_centre = (16 * (float2)(i % size.x, i / size.x) - centre) / sides;
    top = fmax(top, summary[i] =
                        (float4)(dot(weights, channels) * exp(-8 * bias * dot(off_centre, off_centre)), channels.xyz));
  }
  top = group_max(top, scratch);
  FOR_GROUP (i, count) {
    summary[i] = summary[i] == top ? (float4)1 : summary[i] / top;
    left[i] = summary[i].x;
  }
  for (int order = 0; order < fixations; ++order) {
    float4 best = -INFINITY;
    FOR_GROUP (i, count) best.x = fmax(best.x, left[i]);
    const float tied = group_max(best, scratch).x - 1e-5f;
    best = -INFINITY;
    FOR_GROUP (i, count) {
      const float nearness = -squared_distance(i, size, centre);
      if (left[i] >= tied && nearness >= best.x) best.xy = (float2)(nearness, i);
    }
    const int chosen = best_index(best.x, (int)fmax(best.y, 0.0f), scratch);
    const float2 place =
        top.x == FLT_MIN && order == 0 ? floor(centre + 0.5f) : 16 * (float2)(chosen % size.x, chosen / size.x);
    if (get_local_id(0) == 0) path[frame * fixations + order] = (float4)(first_frame + frame, order + 1, place);
    FOR_GROUP (i, order + 1 < fixations ? count : 0) {
      if (36 * squared_distance(i, size, place) <= pown(fmin(sides.x, sides.y), 2)) left[i] = -1;
    }
  }
}

kernel void enlarge(global const SOURCE* restrict pictures, global const float4* restrict summary, Size picture,
                    global float* restrict map, global float* restrict intensity, global float* restrict colour,
                    global float* restrict orientation) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= picture.width || at.y >= picture.height) return;
  const size_t i = (get_global_id(2) * picture.height + at.y) * picture.width + at.x;
  const float4 values =
      has_value(pictures, i)
          ? fmin(enlarged(summary + get_global_id(2) * count_at(picture, 4), size_at(picture, 4), at, 4), 1.0f)
          : (float4)NAN;
  map[i] = values.x;
  if (intensity) intensity[i] = values.y;
  if (colour) colour[i] = values.z;
  if (orientation) orientation[i] = values.w;
}

INLINE float distance_to_segment(float2 place, float2 from, float2 to) {
  return distance(
      place, mix(from, to, clamp(dot(place - from, to - from) / fmax(dot(to - from, to - from), 1.0f), 0.0f, 1.0f)));
}

// The picture, dimmed where it is not salient, with the first fixation in red and the rest of the path in yellow.
kernel void draw_overlay(global const SOURCE* restrict pictures, global const float4* restrict pyramids,
                         global const float* restrict map, Size picture, global const float4* restrict path,
                         int fixations, global uchar* restrict overlay) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= picture.width || at.y >= picture.height) return;
  const size_t i = (get_global_id(2) * picture.height + at.y) * picture.width + at.x;
  const float scale = sizeof(SOURCE) == 1 ? 1 : 115 / fmax(brightness_of(pyramids, picture, get_global_id(2)), FLT_MIN);
  const float radius = min(picture.width, picture.height) / 16.0f, pen = fmax(radius / 20, 1.0f);
  float3 colour = scale * colour_at(pictures, i) * (0.3f + 0.7f * sqrt(fmax(map[i], 0.0f)));
  path += get_global_id(2) * fixations;
  for (int k = fixations - 1; k >= 0; --k) {
    const float2 place = convert_float2(at);
    const float away = fmin(fabs(distance(place, path[k].zw) - radius),
                            k ? distance_to_segment(place, path[k - 1].zw, path[k].zw) + pen / 2 : INFINITY);
    colour = mix(colour, (float3)(255, k ? 220 : 40, 30), clamp(pen + 0.5f - away, 0.0f, 1.0f));
  }
  vstore3(convert_uchar3_sat_rte(colour), i, overlay);
}
