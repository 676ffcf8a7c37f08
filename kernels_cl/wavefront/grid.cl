// A transform treats its grid as periodic, which loses tilt. Mirroring the grid at its edges restores it, and Makhoul's
// fold (even samples upwards, odd ones downwards) gets the mirrored transform from one of the grid's own size.
#include "common/complex.cl"

typedef struct {
  int width, height;  // of the slopes
  int columns, rows;  // of the transform
} Grid;

INLINE int fold(int i, int n) { return i & 1 ? n - 1 - i / 2 : i / 2; }
INLINE int folded(Grid grid, int frame, int x, int y) {
  return (frame * grid.rows + fold(y, grid.rows)) * grid.columns + fold(x, grid.columns);
}

// Both are NaN outside the pupil.
INLINE float2 slopes_at(global const float* slopes, Grid grid, int frame, int x, int y) {
  if (x < 0 || y < 0 || x >= grid.width || y >= grid.height) return NAN;
  slopes += ((size_t)frame * 2 * grid.height + y) * grid.width + x;
  const float2 both = (float2)(slopes[0], slopes[grid.width * grid.height]);
  return isfinite(both.x) && isfinite(both.y) ? both : NAN;
}
