// A transform treats its grid as periodic, which loses tilt. Mirroring the grid at its edges restores it, and Makhoul's
// fold (even samples upwards, odd ones downwards) gets the mirrored transform from one of the grid's own size.
#include "common/complex.cl"

typedef struct {
  int width, height;  // of the slopes
  int columns, rows;  // of the transform
} Grid;

INLINE int fold(int i, int n) { return i & 1 ? n - 1 - i / 2 : i / 2; }

INLINE bool is_cell(Grid grid, int2 at) { return (uint)at.x < (uint)grid.width && (uint)at.y < (uint)grid.height; }
INLINE int cell_index(Grid grid, int frame, int2 at) { return (frame * grid.height + at.y) * grid.width + at.x; }

INLINE float value_at(global const float* values, Grid grid, int frame, int2 at) {
  return is_cell(grid, at) ? values[cell_index(grid, frame, at)] : NAN;
}

// Both are NaN outside the pupil.
INLINE float2 slopes_at(global const float* slopes, Grid grid, int frame, int2 at) {
  slopes += (size_t)frame * 2 * grid.height * grid.width;
  const float2 both = (float2)(value_at(slopes, grid, 0, at), value_at(slopes, grid, 1, at));
  return isfinite(both.x) && isfinite(both.y) ? both : NAN;
}
