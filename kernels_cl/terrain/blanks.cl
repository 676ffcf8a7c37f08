// The rim of a mask or of a saturated cloud is a strong edge, and matches any like rim, though neither is on the
// ground.
#include "common/sample.cl"

// As far as a match's windows reach.
#define REACH 6

INLINE bool is_beside_blank(Picture picture, int2 at, bool with_clouds) {
  bool found = false;
  for (int k = 0; k < 9; ++k) {
    const int2 step = REACH * ((int2)(k % 3, k / 3) - 1);
    const int2 far = at + 3 * step;
    const float value = pixel_at(picture, at.x + step.x, at.y + step.y);
    found |= isnan(value);
    if (!with_clouds || k == 4 || !is_inside(picture, far.x, far.y)) continue;
    const float2 beyond = (float2)(pixel_at(picture, far.x - step.x, far.y - step.y), pixel_at(picture, far.x, far.y));
    found |= all(fabs(beyond - value) < 1e-6f * fabs(value));
  }
  return found;
}

kernel void drop_blank_rims(global const float* restrict left, global const float* restrict right, int width,
                            int height, int with_clouds, global float* restrict disparity) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const int i = at.y * width + at.x;
  if (at.x >= width || at.y >= height || isnan(disparity[i])) return;
  if (is_beside_blank(picture_of(left, width, height, 0), at, with_clouds) &&
      is_beside_blank(picture_of(right, width, height, 0), at - (int2)((int)rint(disparity[i]), 0), with_clouds))
    disparity[i] = NAN;
}
