#include "common/reduce.cl"

// The circle in the bounding box of all frames' pupils: (x, y, radius). One group finds it.
GROUP_KERNEL void find_circle(global const float* phase, int width, int height, int frames, float radius,
                              global float4* circle) {
  local float4 scratch[GROUP];
  float4 box = -INFINITY;
  FOR_GROUP (i, width * height) {
    int frame = 0;
    while (frame < frames && isnan(phase[frame * width * height + i])) ++frame;
    const float2 place = (float2)(i % width, i / width);
    if (frame < frames) box = fmax(box, (float4)(place, -place));
  }
  box = group_max(box, scratch);
  const float2 size = box.lo + box.hi + 1;
  if (get_local_id(0) == 0)
    *circle = (float4)((box.lo - box.hi) / 2, radius > 0 ? radius : fmax(size.x, size.y) / 2, 0);
}

// Noll's term j, with unit rms over the disc. The radial part is a Jacobi polynomial, whose recurrence is stable.
INLINE float zernike(int j, float2 place) {
  int n = 0;
  while ((n + 1) * (n + 2) / 2 < j) ++n;
  const int rank = j - n * (n + 1) / 2, m = n % 2 ? (rank - 1) / 2 * 2 + 1 : rank / 2 * 2;
  const float x = 2 * dot(place, place) - 1;
  float before = 0, radial = 1;
  for (int k = 1; 2 * k <= n - m; ++k) {
    const float s = 2 * k + m;
    const float next = k == 1
                           ? 1 + s * (x - 1) / 2
                           : ((s - 1) * (s * (s - 2) * x - m * m) * radial - 2 * (k - 1) * (k + m - 1) * s * before) /
                                 (2 * k * (k + m) * (s - 2));
    before = radial;
    radial = next;
  }
  float2 angular = (float2)(1, 0);
  for (int k = 0; k < m; ++k) angular = angular.x * place + angular.y * (float2)(-place.y, place.x);
  return sqrt((m ? 2.0f : 1.0f) * (n + 1)) * radial * (m && j % 2 ? angular.y : angular.x);
}

// A matrix for each piece of each frame: a row per term and one for the phase, zero where the pupil is dark.
kernel void fill_design(global const float* phase, int width, int height, global const float4* circle, int terms,
                        int piece_cells, int pieces, int first_matrix, global float* matrices) {
  const int column = get_global_id(0), row = get_global_id(1), matrix = first_matrix + get_global_id(2);
  if (column >= piece_cells) return;
  const int i = matrix % pieces * piece_cells + column;
  const float value = i < width * height ? phase[matrix / pieces * width * height + i] : NAN;
  const float2 away = (float2)(i % width, i / width) - circle->xy;
  const bool used = !isnan(value) && length(away) <= circle->z + 0.5f;
  matrices[(get_global_id(2) * (terms + 1) + row) * piece_cells + column] = !used ? 0
                                                                            : row == terms
                                                                                ? value
                                                                                : zernike(row + 1, away / circle->z);
}
