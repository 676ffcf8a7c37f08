// The disparity of scattered patches, found along the grid's rows and along its columns, each without the other.
// There are four ways to look: the two axes, and the same with the views moving along the other one.
#include "common/base.cl"

#define REACH 4
#define SIDE (2 * REACH + 1)
// Along each axis, up to so many views are compared with the reference.
#define PARTNERS 4

// A view, and its steps from the reference; 0 for none.
typedef struct {
  int view, steps;
} Partner;

INLINE float grey_at(global const SOURCE* view, int pixel) { return view[(size_t)pixel * CHANNELS + (CHANNELS > 2)]; }

// Roberts's low-discrepancy sequence.
INLINE int2 patch_corner(uint patch, int width, int height) {
  return convert_int2(
      mul_hi(patch * (uint2)(0xc13fa9a9, 0x91e10da5) + 0x80000000, (uint2)(width - SIDE, height - SIDE)));
}

// The variance of the difference between the reference's patch and the partners', which a change of brightness leaves
// as it is; or infinity if the patch leaves them all.
kernel void compare_patches(global const SOURCE* restrict views, int width, int height, int reference,
                            constant Partner* partners, int levels, float step, global float* restrict costs) {
  const int level = get_global_id(0), way = get_global_id(1), patch = get_global_id(2);
  const int axis = way % 2 ^ way / 2;
  if (level >= levels) return;
  const int2 corner = patch_corner(patch, width, height);
  const int along = axis ? width : 1, across = axis ? 1 : width, first = corner.y * width + corner.x;
  const size_t view_size = (size_t)width * height * CHANNELS;
  global const SOURCE* own = views + reference * view_size;
  // Keeps the squares within float32, whatever the values' scale.
  const float unit = 1 / fmax(fabs(grey_at(own, first)) + fabs(grey_at(own, first + REACH * (width + 1))), 1e-30f);
  float total = 0, count = 0;
  for (int k = 0; k < PARTNERS; ++k) {
    const Partner partner = partners[way % 2 * PARTNERS + k];
    const float shift = -(level - levels / 2) * step * partner.steps, whole = floor(shift);
    const int start = (axis ? corner.y : corner.x) + (int)whole;
    if (partner.steps == 0 || start < 0 || start + SIDE >= (axis ? height : width)) continue;
    global const SOURCE* other = views + partner.view * view_size;
    float sum = 0, squares = 0;
    for (int j = 0; j < SIDE; ++j) {
      const int line = first + j * across + (int)whole * along;
      UNROLL
      for (int i = 0; i < SIDE; ++i) {
        const float difference =
            (mix(grey_at(other, line + i * along), grey_at(other, line + (i + 1) * along), shift - whole) -
             grey_at(own, first + j * across + i * along)) *
            (unit > 1e29f ? 1 : unit);
        sum += difference;
        squares += difference * difference;
      }
    }
    const float variance = squares - sum * sum / (SIDE * SIDE);
    total += isfinite(variance) ? fmax(variance, 0.0f) : 0;
    count += isfinite(variance);
  }
  costs[(patch * 4 + way) * levels + level] = count > 0 ? total / count : INFINITY;
}

// Whether neighbouring pixels differ much less than those further apart, as they do not in noise.
INLINE bool has_texture(global const SOURCE* view, int first, int width) {
  float near = 0, far = 0;
  for (int i = 0; i < SIDE * REACH; ++i) {
    const int at = first + i / REACH * width + i % REACH, turned = first + i % REACH * width + i / REACH;
    near +=
        fabs(grey_at(view, at + 1) - grey_at(view, at)) + fabs(grey_at(view, turned + width) - grey_at(view, turned));
    far += fabs(grey_at(view, at + REACH) - grey_at(view, at)) +
           fabs(grey_at(view, turned + REACH * width) - grey_at(view, turned));
  }
  return far > 1.8f * near;
}

// A patch's disparity in each way, or NaN unless it has at most half the cost of any over a pixel away; then the four
// least costs, and whether it has texture.
kernel void pick_patches(global const SOURCE* restrict views, int width, int height, int reference,
                         global const float* restrict costs, int patches, int levels, float step,
                         global float* restrict picks) {
  const int patch = get_global_id(0) / 4, way = get_global_id(0) % 4;
  if (patch >= patches) return;
  costs += (patch * 4 + way) * levels;
  int best = 0;
  float least = INFINITY, rival = INFINITY;
  for (int level = 0; level < levels; ++level) {
    if (costs[level] < least) best = level;
    least = fmin(least, costs[level]);
  }
  for (int level = 0; level < levels; ++level) {
    if (abs(level - best) * step > 1) rival = fmin(rival, costs[level]);
  }
  const float before = costs[max(best - 1, 0)], after = costs[min(best + 1, levels - 1)];
  const bool clear = best > 0 && best < levels - 1 && isfinite(before + after + rival) && 2 * least < rival;
  picks[9 * patch + 4 + way] = least;
  picks[9 * patch + way] =
      clear ? step * (best - levels / 2 + (before - after) / (2 * (before + after - 2 * least))) : NAN;
  const int2 corner = patch_corner(patch, width, height);
  if (way == 0)
    picks[9 * patch + 8] =
        has_texture(views + (size_t)reference * width * height * CHANNELS, corner.y * width + corner.x, width);
}
