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
// `views` has a bit for each of its two photographs.
typedef struct {
  float base, quantum, radius, least_weight, pair_weight, tolerance;
  int views;
} Layer;

// What the pairs so far say of a cell, and the photographs that agree on it. Without a weight it has no height.
// `lead` is by how much their votes exceed those for other heights.
typedef struct {
  float height, weight, confidence, lead;
  int views;
} Cell;

// Which of a pair's matches become points: every `stride`th that is confident enough, and between two heights.
typedef struct {
  int width, height, stride;
  float least_confidence, lowest, highest;
} Picking;

// Boxes of `side` x `side` cells, on so many levels from a height up.
typedef struct {
  int columns, rows, levels, side;
  float lowest, step;
} Boxes;

// Squares of `side` pixels of a photograph, from (left, top) on.
typedef struct {
  int columns, rows;
  float left, top, side;
} Squares;

// How a photograph shows a tile. The camera stands at (column, row) of the cells, and `handicap` is added to the
// tangent of each ray's angle from the vertical. Photographs blend where those tangents are within `blend`.
typedef struct {
  float column, row, height, handicap, blend, span;
  int border;
} Sight;

// The part of a tile's grid that an orthophoto shows: `zoom` pixels to a cell, from the cell `first` on.
typedef struct {
  int width, height, bands, first, zoom;
  float highest, tolerance;
} Mosaic;

// Which matches of a picture count.
typedef struct {
  int width, height;
  float highest_disparity, least_confidence;
} Scouting;

// NOLINTEND(modernize-use-using)
