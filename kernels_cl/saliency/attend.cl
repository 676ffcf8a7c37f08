// Choosing where to look, and showing it.
#include "common/reduce.cl"
#include "saliency/layout.cl"

// Point (i, j) lies at pixel origin + (i, j) step of the picture.
typedef struct {
  Size size;
  float origin[2], step[2];
} Grid;

INLINE float2 place_of(Grid grid, int i) {
  return (float2)(grid.origin[0] + grid.step[0] * (i % grid.size.width),
                  grid.origin[1] + grid.step[1] * (i / grid.size.width));
}

INLINE float2 point_at(Grid grid, float2 place) {
  return fmax((place - (float2)(grid.origin[0], grid.origin[1])) * (1 / (float2)(grid.step[0], grid.step[1])), 0.0f);
}

INLINE float squared_distance(Grid grid, int i, float2 place) {
  const float2 way = place_of(grid, i) - place;
  return dot(way, way);
}

// Intensity, colour, orientation and flicker.
INLINE float4 conspicuities(global const float* maps, int frame, int count, int i) {
  if (!ITTI) return vload4((size_t)frame * count + i, maps);
  maps += (size_t)frame * MAPS * count;
  float sums[10] = {0};
  UNROLL
  for (int map = 0; map < MAPS; ++map) sums[map % 10] += maps[map * count + i];
  return (float4)(sums[0], dot(vload4(0, sums + 2), 0.25f), dot(vload4(0, sums + 6), 0.25f), sums[1]);
}

// The map may be null.
INLINE float channel_at(global const float* map, Grid grid, int frame, float2 place) {
  return map ? bilinear_at(picture_of(map, grid.size.width, grid.size.height, frame), point_at(grid, place)) : 0;
}

INLINE float centre_prior(Grid grid, int i, float2 sides, float bias) {
  const float2 off_centre = (place_of(grid, i) - (sides - 1) / 2) / sides;
  return exp(-8 * bias * dot(off_centre, off_centre));
}

// A group has one frame. `summary` gets the saliency and the three conspicuities, each over its maximum, and `path`
// rows of frame, order, x and y. `left` is the saliency that inhibition of return has spared. If GUIDED, there is a map
// of rarity, motion or faces, or a prior, which has a factor and a term for each point.
GROUP_KERNEL void attend(global const float* restrict maps, Size picture, Grid grid, float4 weights, float bias,
                         global const float* restrict motion, Grid cells, float motion_weight,
                         global const float* restrict faces, Grid face_grid, float face_weight,
                         global const float* restrict rarity, global const float2* restrict prior, int first_frame,
                         int fixations, global float4* summary, global float* left, global float4* path) {
  local float4 scratch[GROUP];
  const int count = count_of(grid.size), frame = group_index(0);
  const float2 sides = convert_float2(sides_of(picture)), centre = (sides - 1) / 2;
  summary += frame * count;
  left += frame * count;
  float4 top = FLT_MIN;
  FOR_GROUP (i, count) {
    const float4 channels = conspicuities(maps, frame, count, i);
    top = fmax(top, summary[i] = (float4)(dot(weights, channels) * centre_prior(grid, i, sides, bias), channels.xyz));
  }
  top = group_max(top, scratch);
#if GUIDED
  float guided_top = FLT_MIN;
  FOR_GROUP (i, count) {
    float value = summary[i].x / top.x;
    value +=
        centre_prior(grid, i, sides, bias) * (motion_weight * channel_at(motion, cells, frame, place_of(grid, i)) +
                                              face_weight * channel_at(faces, face_grid, frame, place_of(grid, i)) +
                                              (rarity ? rarity[(size_t)frame * count + i] : 0));
    if (prior) value = prior[i].x * (value + prior[i].y);
    guided_top = fmax(guided_top, summary[i].x = value);
  }
  top.x = group_max(guided_top, scratch).x;
#endif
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
      const float nearness = -squared_distance(grid, i, centre);
      if (left[i] >= tied && nearness >= best.x) best.xy = (float2)(nearness, i);
    }
    const int chosen = best_index(best.x, (int)fmax(best.y, 0.0f), scratch);
    const float2 place = top.x == FLT_MIN && order == 0 ? floor(centre + 0.5f)
                                                        : clamp(rint(place_of(grid, chosen)), (float2)0, sides - 1);
    if (get_local_id(0) == 0) path[frame * fixations + order] = (float4)(first_frame + frame, order + 1, place);
    FOR_GROUP (i, order + 1 < fixations ? count : 0) {
      if (36 * squared_distance(grid, i, place) <= pown(fmin(sides.x, sides.y), 2)) left[i] = -1;
    }
  }
}

kernel void enlarge(global const SOURCE* restrict pictures, global const float4* restrict summary, Size picture,
                    Grid grid, global float* restrict map, global float* restrict intensity,
                    global float* restrict colour, global float* restrict orientation) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= picture.width || at.y >= picture.height) return;
  const size_t i = (get_global_id(2) * picture.height + at.y) * picture.width + at.x;
  const float2 point = point_at(grid, convert_float2(at)), part = point - floor(point);
  const int2 size = sides_of(grid.size), first = min(convert_int2(point), size - 1), second = min(first + 1, size - 1);
  summary += get_global_id(2) * count_of(grid.size);
  const float4 between =
      mix(mix(summary[first.y * size.x + first.x], summary[first.y * size.x + second.x], part.x),
          mix(summary[second.y * size.x + first.x], summary[second.y * size.x + second.x], part.x), part.y);
  const float4 values = has_value(pictures, i) ? fmin(between, 1.0f) : (float4)NAN;
  map[i] = values.x;
  if (intensity) intensity[i] = values.y;
  if (colour) colour[i] = values.z;
  if (orientation) orientation[i] = values.w;
}

// What brings a frame's mean, over 64 x 64 of its pixels, to a middle grey.
GROUP_KERNEL void choose_gain(global const SOURCE* restrict pictures, Size picture, global float* restrict gains) {
  local float4 scratch[GROUP];
  float4 sum = 0;
  FOR_GROUP (i, 64 * 64) {
    const size_t pixel =
        (group_index(0) * picture.height + i / 64 * picture.height / 64) * picture.width + i % 64 * picture.width / 64;
    sum += (float4)(fabs(colour_at(pictures, pixel)), has_value(pictures, pixel));
  }
  sum = group_sum(sum, scratch);
  if (get_local_id(0) == 0) gains[group_index(0)] = 115 / fmax((sum.x + sum.y + sum.z) / (3 * sum.w), FLT_MIN);
}

INLINE float distance_to_segment(float2 place, float2 from, float2 to) {
  return distance(
      place, mix(from, to, clamp(dot(place - from, to - from) / fmax(dot(to - from, to - from), 1.0f), 0.0f, 1.0f)));
}

// The picture, dimmed where it is not salient, with the first fixation in red and the rest of the path in yellow.
kernel void draw_overlay(global const SOURCE* restrict pictures, global const float* restrict gains,
                         global const float* restrict map, Size picture, global const float4* restrict path,
                         int fixations, global uchar* restrict overlay) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= picture.width || at.y >= picture.height) return;
  const size_t i = (get_global_id(2) * picture.height + at.y) * picture.width + at.x;
  const float scale = sizeof(SOURCE) == 1 ? 1 : gains[get_global_id(2)];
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
