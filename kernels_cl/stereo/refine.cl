// From the cells' whole-pixel matches to a disparity for each pixel.
#include "common/sample.cl"
#include "stereo/correlation.cl"

#define UNKNOWNS 8

INLINE float correlate_one(global const uchar* left, int left_pitch, Patch patch, global const uchar* right,
                           global const Patch* patches, Size size, int2 place) {
  if (!holds(size, place)) return 0;
  right += place.y * size.pitch + place.x;
  uint sum = 0;
  for (int y = 0; y < SIDE; ++y) {
    for (int x = 0; x < SIDE; ++x) sum += left[y * left_pitch + x] * right[y * size.pitch + x];
  }
  return correlation_of(sum, patch, patches[place.y * size.pitch + place.x]);
}

// The value and its gradient, by quadratic interpolation along each axis.
INLINE float3 surface_at(global const uchar* bytes, Size size, float2 place) {
  const int2 whole = clamp(convert_int2_sat_rte(place), (int2)1, (int2)(size.width, size.height) - 2);
  const float2 t = clamp(place - convert_float2(whole), (float2)-1, (float2)1);
  float3 values = 0, slopes = 0;
  UNROLL
  for (int j = -1; j <= 1; ++j) {
    const float3 row = convert_float3(vload3(0, bytes + (whole.y + j) * size.pitch + whole.x - 1));
    values += row * (j ? t.y * (t.y + j) / 2 : 1 - t.y * t.y);
    slopes += row * (j ? t.y + j / 2.0f : -2 * t.y);
  }
  const float3 weights = (float3)(t.x * (t.x - 1) / 2, 1 - t.x * t.x, t.x * (t.x + 1) / 2);
  return (float3)(dot(values, weights), dot(values, (float3)(t.x - 0.5f, -2 * t.x, t.x + 0.5f)), dot(slopes, weights));
}

// Gauss-Newton steps for an affine map, a gain and a bias. Returns the map's centre.
static float2 least_squares(global const uchar* left, int pitch, Patch patch, global const uchar* right, Size size,
                            float2 centre) {
  float2 along = (float2)(1, 0), down = (float2)(0, 1);
  for (int pass = 0; pass < 4; ++pass) {
    float system[UNKNOWNS][UNKNOWNS + 1] = {{0}};
    for (int i = 0; i < SIDE * SIDE; ++i) {
      const float x = i % SIDE - (SIDE - 1) / 2.0f, y = i / SIDE - (SIDE - 1) / 2.0f;
      const float3 s = surface_at(right, size, centre + x * along + y * down);
      const float row[UNKNOWNS + 1] = {s.y,
                                       s.z,
                                       s.y * x,
                                       s.z * x,
                                       s.y * y,
                                       s.z * y,
                                       left[i / SIDE * pitch + i % SIDE] - (float)patch.sum / (SIDE * SIDE),
                                       1,
                                       -s.x};
      UNROLL
      for (int a = 0; a < UNKNOWNS; ++a) {
        UNROLL
        for (int b = a; b <= UNKNOWNS; ++b) system[a][b] += row[a] * row[b];
      }
    }
    UNROLL
    for (int a = 0; a < UNKNOWNS; ++a) {
      UNROLL
      for (int b = a + 1; b < UNKNOWNS; ++b) {
        UNROLL
        for (int c = b; c <= UNKNOWNS; ++c) system[b][c] -= system[a][b] / system[a][a] * system[a][c];
      }
    }
    float step[UNKNOWNS];
    UNROLL
    for (int a = UNKNOWNS - 1; a >= 0; --a) {
      step[a] = system[a][UNKNOWNS];
      UNROLL
      for (int b = a + 1; b < UNKNOWNS; ++b) step[a] -= system[a][b] * step[b];
      step[a] /= system[a][a];
    }
    centre += (float2)(step[0], step[1]);
    along += (float2)(step[2], step[3]);
    down += (float2)(step[4], step[5]);
  }
  return centre;
}

// A cell's disparity, and beside it its vertical parallax and correlation.
kernel void refine_cells(Grid grid, global const Cell* restrict cells, global const uchar* restrict left,
                         global const uchar* restrict right, global const Patch* restrict left_patches,
                         global const Patch* restrict right_patches, global float* restrict disparities,
                         global float2* restrict others) {
  const int i = get_global_id(0);
  if (i >= grid.columns * grid.rows) return;
  const Cell cell = cells[i];
  const int2 corner = corner_of(grid, i), place = corner + cell.offset;
  const Patch patch = left_patches[corner.y * grid.left.pitch + corner.x];
  const float top = cell.score / 65536.0f;
  float2 offset = NAN;
  left += corner.y * grid.left.pitch + corner.x;
  if (cell.score > 0) {
    float around[4];
    for (int k = 0; k < 4; ++k) {
      around[k] = correlate_one(left, grid.left.pitch, patch, right, right_patches, grid.right,
                                place + (k < 2 ? -1 : 1) * (int2)(1 - k % 2, k % 2));
    }
    const float2 before = vload2(0, around), after = vload2(1, around);
    offset = convert_float2(cell.offset) +
             clamp((after - before) / fmax(2 * (2 * top - before - after), 1e-4f), (float2)-0.5f, (float2)0.5f);
    // Against the right picture's edge, the true peak may lie outside.
    if (any(before == 0) || any(after == 0))
      offset = before.x == 0 || after.x == 0 ? (float2)NAN : (float2)(offset.x, cell.offset.y);
    const float2 middle = convert_float2(corner) + (SIDE - 1) / 2.0f;
    const float2 fitted = LEAST_SQUARES
                              ? least_squares(left, grid.left.pitch, patch, right, grid.right, middle + offset) - middle
                              : offset;
    if (distance(fitted, offset) < 1.5f) offset = fitted;
  }
  disparities[i] = -offset.x;
  others[i] = (float2)(-offset.y, fmin(top, 1.0f));
}

// Interpolates among the cells that agree with the nearest. The pictures are `factor` times as large as those matched.
kernel void spread_cells(Grid grid, global const float* restrict disparities, global const float2* restrict others,
                         float tolerance, int factor, int width, int height, global float* restrict disparity,
                         global float* restrict confidence, global float* restrict parallax) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float2 place = (((float2)(x, y) + 0.5f) / factor - SIDE / 2.0f - grid.border) / grid.step,
               last = (float2)(grid.columns, grid.rows) - 1;
  const float2 inside = clamp(place, (float2)0, last), part = inside - floor(inside);
  const bool reached = all(fabs(place - inside) <= fmax(0.5f, SIDE / 2.0f / grid.step));
  const float nearest = reached ? disparities[(int)rint(inside.y) * grid.columns + (int)rint(inside.x)] : NAN;
  float4 sum = 0;
  UNROLL
  for (int k = 0; k < 4; ++k) {
    const int i =
        min((int)inside.y + k / 2, grid.rows - 1) * grid.columns + min((int)inside.x + k % 2, grid.columns - 1);
    if (fabs(disparities[i] - nearest) <= tolerance)
      sum += corner_weight(part, k) * (float4)(disparities[i], others[i], 1);
  }
  disparity[y * width + x] = factor * sum.x / sum.w;
  if (parallax) parallax[y * width + x] = factor * sum.y / sum.w;
  if (confidence) confidence[y * width + x] = isnan(nearest) ? 0 : sum.z / sum.w;
}
