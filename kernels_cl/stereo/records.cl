// What the terrain kernels share with the host, which includes this file too. Places are about a local origin, since
// floats cannot hold northings.
// NOLINTBEGIN(modernize-use-using)

// North-up cells. `run` is a cell's side in the heights' unit.
typedef struct {
  float west, north, cell, run;
  int columns, rows;
} Grid;

// A function of a pixel or cell, and of one more value, which the host has sampled. Nodes are `spacing` apart, and the
// levels of that value run from `first` in steps of `step`.
typedef struct {
  int columns, rows, levels;
  float spacing, first, step;
} Lookup;

// Every `stride`th pixel of a picture, from (left, top) on.
typedef struct {
  int width, height, left, top, stride, picture_width, picture_height;
} Window;

// How a pair's points are summed. Heights count in `quantum` from `base`, since integer sums do not depend on order.
typedef struct {
  float base, quantum, radius, least_weight, pair_weight, tolerance;
} Layer;

// Which matches of a picture count.
typedef struct {
  int width, height;
  float highest_disparity, least_confidence;
} Scouting;

// NOLINTEND(modernize-use-using)
