// A morphological ground filter (Pingel, Clarke and McBride, 2013), and a thin plate through the ground that it leaves.
#include "common/sample.cl"

#define CELL_OR_RETURN(size)                                  \
  const int2 at = (int2)(get_global_id(0), get_global_id(1)); \
  const int i = at.y * (size).x + at.x;                       \
  if (at.x >= (size).x || at.y >= (size).y) return

// The highest (`sign` 1) or lowest (-1) height within `reach` steps along a line. Holes are passed over.
kernel void extreme_along(global const float* restrict heights, int2 size, int2 step, int reach, float sign,
                          global float* restrict extremes) {
  CELL_OR_RETURN(size);
  const Picture surface = picture_of(heights, size.x, size.y, 0);
  float most = NAN;
  for (int k = -reach; k <= reach; ++k) {
    const int2 other = at + k * step;
    if (is_inside(surface, other.x, other.y)) most = fmax(most, sign * heights[other.y * size.x + other.x]);
  }
  extremes[i] = sign * most;
}

// A wider opening takes little more from a hill, and a whole house at once.
kernel void drop_objects(global const float* restrict narrower, global const float* restrict wider, int2 size,
                         float least_drop, global float* restrict ground) {
  CELL_OR_RETURN(size);
  if (narrower[i] - wider[i] > least_drop) ground[i] = NAN;
}

// Matching widens objects, and leaves a skirt about them.
kernel void drop_skirts(global const float* restrict surface, global const float* restrict ground, int2 size, int reach,
                        global float* restrict trimmed) {
  CELL_OR_RETURN(size);
  bool beside_object = false;
  for (int y = max(at.y - reach, 0); y <= min(at.y + reach, size.y - 1); ++y) {
    for (int x = max(at.x - reach, 0); x <= min(at.x + reach, size.x - 1); ++x)
      beside_object |= isnan(ground[y * size.x + x]) && !isnan(surface[y * size.x + x]);
  }
  trimmed[i] = beside_object ? NAN : ground[i];
}

// The mean of the known heights in each square of four.
kernel void halve_ground(global const float* restrict fine, int2 fine_size, int2 size, global float* restrict coarse) {
  CELL_OR_RETURN(size);
  const Picture ground = picture_of(fine, fine_size.x, fine_size.y, 0);
  float2 sum = 0;
  for (int k = 0; k < 4; ++k) {
    const float height = pixel_at(ground, 2 * at.x + k % 2, 2 * at.y + k / 2);
    if (!isnan(height)) sum += (float2)(height, 1);
  }
  coarse[i] = sum.x / sum.y;
}

// Holes start from the plate of half the size.
kernel void start_plate(global const float* restrict ground, global const float* restrict coarse, int2 coarse_size,
                        int2 size, global float* restrict plate) {
  CELL_OR_RETURN(size);
  const float guess = bilinear_at(picture_of(coarse, coarse_size.x, coarse_size.y, 0), convert_float2(at) / 2 - 0.25f);
  plate[i] = isnan(ground[i]) ? guess : ground[i];
}

// One step of gradient descent with momentum on the plate's bending and stretching. `next` holds the step before.
kernel void relax_plate(global const float* restrict ground, global const float* restrict plate, int2 size,
                        float tension, global float* restrict next) {
  CELL_OR_RETURN(size);
  if (!isnan(ground[i])) return;
  const Picture surface = picture_of(plate, size.x, size.y, 0);
  float3 rings = 0;
  int2 step = (int2)(1, 0);
  for (int k = 0; k < 4; ++k) {
    const int2 turned = (int2)(-step.y, step.x);
    rings += (float3)(pixel_at(surface, at.x + step.x, at.y + step.y),
                      pixel_at(surface, at.x + step.x + turned.x, at.y + step.y + turned.y),
                      pixel_at(surface, at.x + 2 * step.x, at.y + 2 * step.y)) -
             plate[i];
    step = turned;
  }
  const float force = (8 + tension) * rings.x - 2 * rings.y - rings.z;
  next[i] = plate[i] + force / (24 + 4 * tension) + 0.9f * (plate[i] - next[i]);
}

// A part of the whole grid, whose cells are `side` times smaller than the plate's. `extent` is NaN where none is seen.
kernel void enlarge_plate(global const float* restrict plate, global const float* restrict extent, int2 plate_size,
                          int side, int2 corner, int2 size, global float* restrict terrain) {
  CELL_OR_RETURN(size);
  const int2 cell = corner + at;
  const float height =
      bilinear_at(picture_of(plate, plate_size.x, plate_size.y, 0), (convert_float2(cell) + 0.5f) / side - 0.5f);
  terrain[i] = isnan(extent[cell.y / side * plate_size.x + cell.x / side]) ? NAN : height;
}

// As LAS numbers them: 2 for the ground, and 1 for all else. `corner` is the plate's north-western one.
kernel void classify_points(global const float* restrict points, int count, global const float* restrict plate,
                            int2 plate_size, float2 corner, float cell, float tolerance,
                            global uchar* restrict classes) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const float3 point = vload3(i, points);
  const float2 place = (float2)(point.x - corner.x, corner.y - point.y) / cell - 0.5f;
  classes[i] = fabs(point.z - bilinear_at(picture_of(plate, plate_size.x, plate_size.y, 0), place)) < tolerance ? 2 : 1;
}
