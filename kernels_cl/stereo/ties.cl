// Matches a few patches in two dimensions, to see how well a pair is rectified.
#include "common/reduce.cl"
#include "common/sample.cl"

#define REACH 6

INLINE float correlation(Picture left, Picture right, int2 at, int2 other) {
  const float2 levels = (float2)(pixel_at(left, at.x, at.y), pixel_at(right, other.x, other.y));
  const float unit = 1 / fmax(fmax(fabs(levels.x), fabs(levels.y)), 1e-30f);
  float2 sums = 0, squares = 0;
  float product = 0;
  for (int y = -REACH; y <= REACH; ++y) {
    for (int x = -REACH; x <= REACH; ++x) {
      const float2 both = ((float2)(left.values[(at.y + y) * left.width + at.x + x],
                                    right.values[(other.y + y) * right.width + other.x + x]) -
                           levels) *
                          unit;
      sums += both, squares += both * both, product += both.x * both.y;
    }
  }
  const float count = (2 * REACH + 1) * (2 * REACH + 1);
  const float2 spreads = sqrt(squares - sums * sums / count);
  return (product - sums.x * sums.y / count) / spreads.x / spreads.y;
}

INLINE bool has_patch(Picture picture, int2 at) {
  return is_inside(picture, at.x - REACH - 1, at.y - REACH - 1) &&
         is_inside(picture, at.x + REACH + 1, at.y + REACH + 1);
}

// A group searches within `reach` of a guess (x, y, disparity). It leaves the disparity, how far down the match lies,
// and its correlation; or NaN if that is not sharp both ways, as along an edge.
GROUP_KERNEL void find_ties(global const float* left_values, global const float* right_values, int2 size,
                            global const int4* guesses, int2 reach, global float4* ties) {
  local float4 scratch[GROUP];
  local float around[9];
  const Picture left = picture_of(left_values, size.x, size.y, 0), right = picture_of(right_values, size.x, size.y, 0);
  const int4 guess = guesses[group_index(0)];
  const int2 span = 2 * reach + 1, corner = guess.xy - (int2)(guess.z, 0) - reach;
  float top = -INFINITY;
  int best = 0;
  FOR_GROUP (i, has_patch(left, guess.xy) ? span.x * span.y : 0) {
    const int2 other = corner + (int2)(i % span.x, i / span.x);
    const float value = has_patch(right, other) ? correlation(left, right, guess.xy, other) : NAN;
    if (value > top) top = value, best = i;
  }
  best = best_index(top, best, scratch), top = group_max(top, scratch).x;
  const int2 found = corner + (int2)(best % span.x, best / span.x);
  FOR_GROUP (i, 9)
    around[i] = top > 0.6f ? correlation(left, right, guess.xy, found + (int2)(i % 3 - 1, i / 3 - 1)) : NAN;
  barrier(CLK_LOCAL_MEM_FENCE);
  const float2 rise = (float2)(around[5] - around[3], around[7] - around[1]) / 2;
  const float2 bend = 2 * around[4] - (float2)(around[5] + around[3], around[7] + around[1]);
  const float twist = (around[8] + around[0] - around[2] - around[6]) / 4,
              determinant = bend.x * bend.y - twist * twist;
  const float2 part = (bend.yx * rise + twist * rise.yx) / determinant;
  const bool sharp =
      bend.x > 0 && determinant > 0.1f * pown(bend.x + bend.y, 2) && fmax(fabs(part.x), fabs(part.y)) < 0.8f;
  if (get_local_id(0) == 0)
    ties[group_index(0)] = sharp ? (float4)(guess.x - found.x - part.x, found.y - guess.y + part.y, top, 0) : NAN;
}
