// What lies about a cell of a surface.
#include "stereo/geometry.cl"

// The nearest height in one of nine directions, of which the fifth is none, and its distance in cells; or NaN.
INLINE float2 nearest_height(Picture heights, int2 at, int direction, int farthest) {
  const int2 step = (int2)(direction % 3, direction / 3) - 1;
  for (int n = 1; direction != 4 && n < farthest; n += 1 + n / 16) {
    const int2 other = at + n * step;
    if (!is_inside(heights, other.x, other.y)) break;
    const float height = pixel_at(heights, other.x, other.y);
    if (!isnan(height)) return (float2)(height, n * length(convert_float2(step)));
  }
  return NAN;
}

// Whether higher ground stands between a point and the camera.
INLINE bool is_hidden(Picture heights, float2 place, float height, Sight sight, float highest, float tolerance) {
  const float2 eye = (float2)(sight.column, sight.row);
  const float away = distance(eye, place);
  const float climb = (sight.height - height) / away;
  for (float along = 1.5f; along < away && height + along * climb < highest; along += 1 + along / 32) {
    const int2 at = convert_int2_rte(mix(place, eye, along / away));
    if (!is_inside(heights, at.x, at.y)) break;
    if (pixel_at(heights, at.x, at.y) > height + along * climb + tolerance) return true;
  }
  return false;
}
