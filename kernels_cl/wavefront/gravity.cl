// The centre of gravity of each spot, wherever it has gone.
#include "wavefront/spot.cl"

// A plane about `centre`, and the rms that it leaves.
typedef struct {
  int2 centre;
  float2 slope;
  float level, noise;
} Background;

INLINE float above(Picture picture, Background background, int2 at) {
  return pixel_at(picture, at.x, at.y) - background.level -
         dot(background.slope, convert_float2(at - background.centre));
}

// The cell's rim is symmetric, so the plane's terms are fitted one by one.
INLINE bool on_rim(Cells cells, int2 offset) {
  const float depth = depth_in_cell(cells, convert_float2(offset));
  return depth >= (is_crowded(cells) ? -0.1f : 0) && depth < (is_crowded(cells) ? 0.9f : 1 + pitch_of(cells) / 24);
}

INLINE Background fit_rim(Picture picture, Cells cells, int2 centre, int reach, local float4* scratch) {
  float4 sums = 0, left = 0;
  float squares = 0;
  FOR_SQUARE (i, reach) {
    const int2 offset = in_square(i, reach);
    if (!on_rim(cells, offset)) continue;
    const float2 away = convert_float2(offset);
    const float value = pixel_at(picture, centre.x + offset.x, centre.y + offset.y);
    sums += (float4)(value * away, value, 1);
    squares += dot(away, away) / 2;
  }
  sums = group_sum(sums, scratch);
  Background background = {centre, sums.xy / group_sum(squares, scratch).x, sums.z / sums.w, 0};
  if (is_crowded(cells)) background.slope = 0;
  FOR_SQUARE (i, reach) {
    const float value = above(picture, background, centre + in_square(i, reach));
    if (on_rim(cells, in_square(i, reach)) && (!is_crowded(cells) || value <= 0))
      left.xyz += (float3)(value * value, value, 1);
  }
  left = group_sum(left, scratch);
  const float lower = is_crowded(cells) ? left.y / fmax(left.z, 1.0f) : 0;
  background.level += lower;
  background.noise = sqrt(fmax(left.x / fmax(left.z, 1.0f) - lower * lower, 0.0f));
  return background;
}

INLINE float smoothed(Picture picture, Background background, int2 at) {
  float sum = 0;
  UNROLL
  for (int i = 0; i < 9; ++i)
    sum += (1 + (i % 3 == 1)) * (1 + (i / 3 == 1)) * above(picture, background, at + in_square(i, 1));
  return sum / 16;
}

// From the background's centre.
INLINE float2 balanced(Picture picture, Background background, float2 middle, float sigma, local float4* scratch) {
  const int reach = (int)(3.5f * sigma) + 1;
  for (int pass = 0; pass < 3; ++pass) {
    float4 moments = 0;
    FOR_SQUARE (i, reach) {
      const int2 offset = nearest_whole(middle) + in_square(i, reach);
      moments += window_moments((convert_float2(offset) - middle) / sigma,
                                above(picture, background, background.centre + offset));
    }
    middle += sigma * window_step(group_sum(moments, scratch));
  }
  return middle;
}

GROUP_KERNEL void centre_of_gravity(global const float* frames, Cells cells, global const Drift* drifts,
                                    float threshold, global Spot* spots) {
  local float4 scratch[GROUP];
  const int cell = group_index(0), frame = get_global_id(1), reach = (int)(0.6f * pitch_of(cells));
  const Picture picture = picture_of(frames, cells.width, cells.height, frame);
  int2 centre = nearest_whole(expected_place(cells, drifts[frame], cell));
  Background background = fit_rim(picture, cells, centre, reach, scratch);
  float top = -INFINITY;
  int top_index = 0;
  FOR_SQUARE (i, reach) {
    const float value = depth_in_cell(cells, convert_float2(in_square(i, reach))) > 0
                            ? smoothed(picture, background, centre + in_square(i, reach))
                            : -INFINITY;
    if (value > top) top_index = i;
    top = fmax(top, value);
  }
  // The spot may be far from where it was expected, so the window moves to it.
  const int2 moved = in_square(best_index(top, top_index, scratch), reach);
  centre += moved;
  background = fit_rim(picture, cells, centre, reach, scratch);
  const float peak = smoothed(picture, background, centre),
              cut = fmax(threshold * peak, is_crowded(cells) ? 0 : fmin(3 * background.noise, peak / 2));
  float4 sums = 0, whole = 0;
  float2 middle = 0;
  // A crowded spot's window follows it to a fraction of a pixel, or it would take in one flank more than the other.
  for (int pass = is_crowded(cells) ? 0 : 1; pass < 2; ++pass) {
    sums = whole = 0;
    FOR_SQUARE (i, reach) {
      const float2 away = convert_float2(in_square(i, reach)),
                   inside = clamp(pitch_of(cells) / 2 + 0.5f - fabs(away - middle), (float2)0, (float2)1);
      const float share = is_crowded(cells) ? inside.x * inside.y : length(away) < pitch_of(cells) / 2,
                  value = above(picture, background, centre + in_square(i, reach));
      sums += share * fmax(value - cut, 0.0f) * (float4)(away, 1, dot(away, away));
      whole.x += share * value;
    }
    sums = group_sum(sums, scratch);
    middle = sums.xy / sums.z;
  }
  const float width =
      width_of(sums.w / sums.z - dot(middle, middle), cut / fmax(above(picture, background, centre), peak));
  const float2 refined =
      balanced(picture, background, sums.z > 0 ? middle : 0, window_sigma(width, pitch_of(cells)), scratch);
  const float2 place = convert_float2(centre) + (pitch_of(cells) < 5.5f ? middle : refined);
  // A neighbour's flank peaks on the border, a spot that the sensor's edge cuts is biased, and rounding is no signal.
  const bool found = peak > 3 * background.noise + 1e-5f * fabs(background.level) &&
                     depth_in_cell(cells, convert_float2(moved)) > (is_crowded(cells) ? 0.5f : 1) &&
                     depth_in_sensor(cells, place) > sqrt(sums.z / peak) * 0.75f;
  const Spot spot = {place.x, place.y, found ? peak : 0, group_sum(whole, scratch).x, width, background.level};
  if (get_local_id(0) == 0) spots[frame * cell_count(cells) + cell] = spot;
}
