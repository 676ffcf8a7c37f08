// A lenslet lattice on a sensor: cell (i, j) is centred on origin + i a + j b. On a hexagonal one b is 60 degrees from
// a.
#include "common/base.cl"

typedef struct {
  float origin_x, origin_y, a_x, a_y, b_x, b_y;
  int columns, rows, hexagonal, width, height;
} Cells;

// How far a frame's pattern lies from the lattice, in steps: `offset` at the cell `middle`, changing along i and j.
typedef struct {
  float2 middle, offset, along_i, along_j;
} Drift;

INLINE int cell_count(Cells cells) { return cells.columns * cells.rows; }
INLINE float2 step_a(Cells cells) { return (float2)(cells.a_x, cells.a_y); }
INLINE float2 step_b(Cells cells) { return (float2)(cells.b_x, cells.b_y); }
INLINE float2 origin_of(Cells cells) { return (float2)(cells.origin_x, cells.origin_y); }
INLINE float pitch_of(Cells cells) { return (length(step_a(cells)) + length(step_b(cells))) / 2; }
INLINE float2 cell_indices(Cells cells, int cell) { return (float2)(cell % cells.columns, cell / cells.columns); }

INLINE float2 cell_position(Cells cells, float2 indices) {
  return origin_of(cells) + indices.x * step_a(cells) + indices.y * step_b(cells);
}

INLINE float2 in_steps(Cells cells, float2 offset) {
  return (float2)(offset.x * cells.b_y - offset.y * cells.b_x, offset.y * cells.a_x - offset.x * cells.a_y) /
         (cells.a_x * cells.b_y - cells.a_y * cells.b_x);
}

// -1 where there is none.
INLINE int cell_at(Cells cells, int i, int j) {
  return i < 0 || j < 0 || i >= cells.columns || j >= cells.rows ? -1 : j * cells.columns + i;
}

INLINE int cell_beside(Cells cells, int cell, int di, int dj) {
  return cell_at(cells, cell % cells.columns + di, cell / cells.columns + dj);
}

INLINE float depth_towards(float2 neighbour, float2 offset) {
  return (dot(neighbour, neighbour) / 2 - fabs(dot(offset, neighbour))) * rsqrt(dot(neighbour, neighbour));
}

// The pixels from a place to its cell's border, given its offset from the centre; negative outside.
INLINE float depth_in_cell(Cells cells, float2 offset) {
  const float depth = fmin(depth_towards(step_a(cells), offset), depth_towards(step_b(cells), offset));
  return cells.hexagonal ? fmin(depth, depth_towards(step_a(cells) - step_b(cells), offset)) : depth;
}

INLINE float depth_in_sensor(Cells cells, float2 place) {
  return fmin(fmin(place.x, cells.width - 1 - place.x), fmin(place.y, cells.height - 1 - place.y));
}

INLINE float2 drift_at(Drift drift, float2 indices) {
  return drift.offset + (indices.x - drift.middle.x) * drift.along_i + (indices.y - drift.middle.y) * drift.along_j;
}

// Three cells around a place, with the weights that interpolate linearly between them.
typedef struct {
  int cells[3];
  float weights[3];
} Triangle;

INLINE Triangle triangle_around(Cells cells, float2 indices) {
  const float2 whole = floor(indices), part = indices - whole;
  const int i = (int)whole.x, j = (int)whole.y, far = part.x + part.y > 1;
  const Triangle triangle = {{cell_at(cells, i + far, j + far), cell_at(cells, i + 1, j), cell_at(cells, i, j + 1)},
                             {fabs(1 - part.x - part.y), far ? 1 - part.y : part.x, far ? 1 - part.x : part.y}};
  return triangle;
}
