// Locates one subaperture's picture in every other, by normalised cross-correlation.
#include "wavefront/spot.cl"

typedef struct {
  Picture picture;
  int2 centre;
  int reach;
} Template;

// The correlation with the template at a place, and how much contrast there is in common.
INLINE float2 likeness(Template pattern, Picture picture, float2 place, bool whole) {
  const int count = (2 * pattern.reach + 1) * (2 * pattern.reach + 1);
  const int2 nearest = convert_int2_rte(place);
  const float2 levels =
      (float2)(pixel_at(pattern.picture, pattern.centre.x, pattern.centre.y), pixel_at(picture, nearest.x, nearest.y));
  float2 sums = 0, squares = 0;
  float product = 0;
  for (int i = 0; i < count; ++i) {
    const int2 offset = in_square(i, pattern.reach);
    const float seen = whole ? pixel_at(picture, nearest.x + offset.x, nearest.y + offset.y)
                             : bicubic_at(picture, place + convert_float2(offset));
    const float2 both =
        (float2)(pixel_at(pattern.picture, pattern.centre.x + offset.x, pattern.centre.y + offset.y), seen) - levels;
    sums += both;
    squares += both * both;
    product += both.x * both.y;
  }
  const float2 spreads = sqrt(squares - sums * sums / count);
  const float common = (product - sums.x * sums.y / count) / spreads.x;
  return spreads.x > 0 && spreads.y > 0 ? (float2)(common / spreads.y, common) : 0;
}

// The template is the middle half of `model_cell`, in `model` or, if that is null, in the frame itself.
GROUP_KERNEL void correlate(global const float* frames, Cells cells, global const Drift* drifts,
                            global const float* model, int model_cell, global Spot* spots) {
  local float4 scratch[GROUP];
  local float around[9];
  const int cell = group_index(0), frame = get_global_id(1), reach = max((int)(pitch_of(cells) / 4), 2);
  const Picture picture = picture_of(frames, cells.width, cells.height, frame);
  const float2 model_place = cell_position(cells, cell_indices(cells, model_cell));
  const Template pattern = {picture_of(model ? model : picture.values, cells.width, cells.height, 0),
                            convert_int2_rte(model ? model_place : expected_place(cells, drifts[frame], model_cell)),
                            reach};
  const float2 expected = rint(expected_place(cells, drifts[frame], cell));
  float top = -INFINITY;
  int top_index = 0;
  FOR_SQUARE (i, reach) {
    const float value = likeness(pattern, picture, expected + convert_float2(in_square(i, reach)), true).x;
    if (value > top) top_index = i;
    top = fmax(top, value);
  }
  float2 place = expected + convert_float2(in_square(best_index(top, top_index, scratch), reach));
  const float2 best = likeness(pattern, picture, place, true);
  // Newton's method on resampled pictures, since a parabola through whole pixels is drawn towards them.
  for (float step = 0.5f; step > 0.1f; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_GROUP (i, 9) around[i] = likeness(pattern, picture, place + step * convert_float2(in_square(i, 1)), false).x;
    barrier(CLK_LOCAL_MEM_FENCE);
    const float2 rise = (float2)(around[5] - around[3], around[7] - around[1]) / 2;
    const float2 bend = 2 * around[4] - (float2)(around[5] + around[3], around[7] + around[1]);
    const float twist = (around[8] + around[0] - around[2] - around[6]) / 4,
                determinant = bend.x * bend.y - twist * twist;
    if (determinant > 0 && bend.x > 0)
      place += step * clamp((bend.yx * rise + twist * rise.yx) / determinant, -2.0f, 2.0f);
  }
  const bool found = best.x > 0.6f && depth_in_sensor(cells, place) >= reach;
  place += model_place - convert_float2(pattern.centre);
  const Spot spot = {place.x, place.y, found ? best.y : 0, best.y, NAN, 0};
  if (get_local_id(0) == 0) spots[frame * cell_count(cells) + cell] = spot;
}
