// Normalising the feature maps, and choosing where to look.
#include "common/reduce.cl"
#include "saliency/layout.cl"

// At each of six scales: intensity, flicker, four of colour and four of orientation.
#define MAPS 60

// A contrast below this share of the picture's brightness is not stretched to full scale.
#define FAINTEST 0.01f
#define INHIBITION 0.02f

INLINE float brightness_of(global const float4* pyramids, Size picture, int frame) {
  float sum = 0;
  for (int i = start_of(picture, 8); i < start_of(picture, 9); ++i)
    sum += fabs(pyramids[(size_t)2 * frame * start_of(picture, 9) + i].x);
  return sum / count_at(picture, 8);
}

// Filters see only half of their surroundings at an edge, so maps fade within `border` pixels of one.
INLINE float fade_at(Size picture, int2 at, float border) {
  const int2 depth = min(16 * at, size_at(picture, 0) - 1 - 16 * at);
  return fmin((min(depth.x, depth.y) + 16) / (border + 16), 1.0f);
}

// A group has one map. `across` and `down` are the Gaussians as matrices, excitation beside inhibition, in which the
// weights for each pixel add up to one.
GROUP_KERNEL void normalise(global const float4* restrict pyramids, global const float* restrict features, Size picture,
                            float border, int iterations, global const float2* restrict across,
                            global const float2* restrict down, global float2* blurred, global float* maps) {
  local float4 scratch[GROUP];
  const int2 size = size_at(picture, 4);
  const int count = size.x * size.y, index = get_group_id(0);
  const int feature = index % 10, slot = index / 10 * 12 + feature + (feature < 2 ? 0 : 2);
  // An opponent's two signs share a scale.
  const int own = slot % 4, partner = feature >= 2 && feature < 6 ? own ^ 1 : own;
  features += (size_t)(slot / 4) * count * 4;
  maps += (size_t)index * count;
  blurred += (size_t)index * count;
  float top = FAINTEST * brightness_of(pyramids, picture, index / MAPS);
  FOR_GROUP (i, count) {
    const float fade = fade_at(picture, (int2)(i % size.x, i / size.x), border);
    maps[i] = features[4 * i + own] * fade;
    top = fmax(top, fmax(maps[i], features[4 * i + partner] * fade));
  }
  top = group_max(top, scratch).x;
  FOR_GROUP (i, count) maps[i] = isnormal(top) && maps[i] > 1e-3f * top ? maps[i] / top : 0;
#if PEAKS
  barrier(CLK_GLOBAL_MEM_FENCE);
  float4 peaks = 0, most = 0;
  FOR_GROUP (i, count) {
    bool peak = maps[i] > 0.1f;
    for (int k = 0; k < 9; ++k) {
      const int2 at = (int2)(i % size.x + k % 3, i / size.x + k / 3) - 1;
      if (k == 4 || at.x < 0 || at.y < 0 || at.x >= size.x || at.y >= size.y) continue;
      peak &= k < 4 ? maps[i] > maps[at.y * size.x + at.x] : maps[i] >= maps[at.y * size.x + at.x];
    }
    peaks.xy += peak ? (float2)(maps[i], 1) : 0;
    most.x = fmax(most.x, maps[i]);
  }
  peaks = group_sum(peaks, scratch);
  most = group_max(most, scratch);
  barrier(CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, count) maps[i] *= pown(most.x - (peaks.y > 1 ? (peaks.x - most.x) / (peaks.y - 1) : 0), 2);
#else
  for (int iteration = 0; iteration < iterations; ++iteration) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    FOR_GROUP (i, count) {
      const int x = i % size.x;
      float2 sum = 0;
#pragma unroll 8
      for (int k = 0; k < size.x; ++k) sum += across[k * size.x + x] * maps[i - x + k];
      blurred[i] = sum;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    FOR_GROUP (i, count) {
      const int x = i % size.x, y = i / size.x;
      float2 sum = 0;
#pragma unroll 8
      for (int k = 0; k < size.y; ++k) sum += down[k * size.y + y] * blurred[k * size.x + x];
      maps[i] = fmax(maps[i] + 0.5f * sum.x - 1.5f * sum.y - INHIBITION, 0.0f);
    }
  }
#endif
  // A map counts for as much as its peak stands out.
  float2 totals = 0;
  FOR_GROUP (i, count) totals = (float2)(fmax(totals.x, maps[i]), totals.y + maps[i]);
  const float peak = group_max(totals.x, scratch).x, mean = group_sum(totals.y, scratch).x / count;
  FOR_GROUP (i, count) maps[i] *= peak / (mean + 1e-3f);
}

// A group has one frame. `summary` gets the saliency and the three conspicuities, each over its maximum, and `path`
// rows of frame, order, x and y. `left` is the saliency that inhibition of return has spared.
GROUP_KERNEL void attend(global const float* restrict maps, Size picture, float4 weights, float bias, int first_frame,
                         int fixations, global float4* summary, global float* left, global float4* path) {
  local float4 scratch[GROUP];
  const int2 size = size_at(picture, 4);
  const int count = size.x * size.y, frame = get_group_id(0);
  const float2 sides = convert_float2(size_at(picture, 0)), centre = (sides - 1) / 2;
  maps += (size_t)frame * MAPS * count;
  summary += frame * count;
  left += frame * count;
  float4 top = FLT_MIN;
  FOR_GROUP (i, count) {
    float4 channels = 0;
    UNROLL
    for (int map = 0; map < MAPS; ++map) {
      const int feature = map % 10;
      channels += maps[map * count + i] *
                  (float4)(feature == 0, (feature >= 2 && feature < 6) / 4.0f, (feature >= 6) / 4.0f, feature == 1);
    }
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
      const float nearness = -distance(16 * (float2)(i % size.x, i / size.x), centre);
      if (left[i] >= tied && nearness >= best.x) best.xy = (float2)(nearness, i);
    }
    const float nearest = group_max(best, scratch).x;
    const int chosen = (int)group_max(best.x == nearest ? best.y : 0, scratch).x;
    const float2 place =
        top.x == FLT_MIN && order == 0 ? floor(centre + 0.5f) : 16 * (float2)(chosen % size.x, chosen / size.x);
    if (get_local_id(0) == 0) path[frame * fixations + order] = (float4)(first_frame + frame, order + 1, place);
    FOR_GROUP (i, count)
      left[i] = distance(16 * (float2)(i % size.x, i / size.x), place) <= fmin(sides.x, sides.y) / 6 ? -1 : left[i];
  }
}

kernel void enlarge(global const float4* restrict summary, Size picture, global float* restrict map,
                    global float* restrict intensity, global float* restrict colour,
                    global float* restrict orientation) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= picture.width || at.y >= picture.height) return;
  const size_t i = (get_global_id(2) * picture.height + at.y) * picture.width + at.x;
  const float4 values =
      fmin(enlarged(summary + get_global_id(2) * count_at(picture, 4), size_at(picture, 4), at, 4), 1.0f);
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
  float3 colour = scale * colour_at(pictures, i) * (0.3f + 0.7f * sqrt(map[i]));
  path += get_global_id(2) * fixations;
  for (int k = fixations - 1; k >= 0; --k) {
    const float2 place = convert_float2(at);
    const float away = fmin(fabs(distance(place, path[k].zw) - radius),
                            k ? distance_to_segment(place, path[k - 1].zw, path[k].zw) + pen / 2 : INFINITY);
    colour = mix(colour, (float3)(255, k ? 220 : 40, 30), clamp(pen + 0.5f - away, 0.0f, 1.0f));
  }
  vstore3(convert_uchar3_sat_rte(colour), i, overlay);
}
