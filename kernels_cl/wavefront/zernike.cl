// Noll's terms 2 and on, fitted to the slopes of each frame.
#include "common/reduce.cl"
#include "wavefront/grid.cl"
#include "wavefront/records.cl"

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

INLINE float2 from_centre(Circle circle, int2 at) { return convert_float2(at) - (float2)(circle.x, circle.y); }
INLINE int2 place_of(Grid grid, int i) { return (int2)(i % grid.width, i / grid.width); }
INLINE bool is_within(Circle circle, int2 at) { return length(from_centre(circle, at)) <= circle.radius + 0.5f; }

INLINE float term_at(int j, Circle circle, float2 away) {
  return zernike(j, times(away, (float2)(circle.cosine, circle.sine)) / circle.radius);
}

// Polynomials soar beyond the circle, so a cell out there takes the rim's value.
INLINE float term_value(int j, Circle circle, int2 at) {
  const float2 away = from_centre(circle, at);
  return term_at(j, circle, is_within(circle, at) ? away : circle.radius * normalize(away));
}

// What of a cell the light fills: an upright rectangle with the same middle and spread, and the root of its weight.
typedef struct {
  float2 middle, size;
  float trust;
} Patch;

INLINE Patch patch_of(Circle circle, int2 at) {
  const Aperture aperture = circle.aperture;
  const float2 away = convert_float2(at) - (float2)(aperture.x, aperture.y);
  Patch patch = {from_centre(circle, at), (float2)1, 1};
  const float hole = aperture.hole > 0 ? aperture.hole : -1;
  if (aperture.radius == 0 || fmin(aperture.radius - length(away), length(away) - hole) > 0.71f) return patch;
  float4 moments = 0;
  float share = 0;
  for (int i = 0; i < 64; ++i) {
    const float2 offset = ((float2)(i % 8, i / 8) - 3.5f) / 8;
    const float lit =
        clamp(8 * fmin(aperture.radius - length(away + offset), length(away + offset) - hole) + 0.5f, 1e-4f, 1.0f) / 64;
    moments += lit * (float4)(offset, offset * offset);
    share += lit;
  }
  moments /= share;
  patch.middle += moments.xy;
  patch.size = sqrt(12 * fdim(moments.zw, moments.xy * moments.xy) + 1.0f / 64);
  // Less light makes a spot both fainter and wider.
  patch.trust = share;
  return patch;
}

// The mean over a patch, by Gauss's two points along each edge.
INLINE float2 term_slopes(int j, Circle circle, Patch patch) {
  float2 sum = 0;
  for (int k = 0; k < 8; ++k) {
    const float across = k & 1 ? 0.5f : -0.5f, along = k & 2 ? 0.288675f : -0.288675f;
    const float2 offset = k & 4 ? (float2)(along, across) : (float2)(across, along);
    sum += across * term_at(j, circle, patch.middle + patch.size * offset) * (k & 4 ? (float2)(0, 1) : (float2)(1, 0));
  }
  return sum / patch.size;
}

// For the host: each term's slopes, NaN outside the circle, and its value and the trust in each cell.
kernel void tabulate(Grid grid, Circle circle, global float4* table) {
  const int i = get_global_id(0), j = get_global_id(1) + 2, cells = grid.width * grid.height;
  if (i >= cells) return;
  const int2 at = place_of(grid, i);
  const Patch patch = patch_of(circle, at);
  table[(j - 2) * cells + i] =
      (float4)(is_within(circle, at) ? term_slopes(j, circle, patch) : NAN, term_value(j, circle, at), patch.trust);
}

// Of those that are not NaN.
INLINE float median_of(const float* values, int count) {
  float low = -INFINITY, high = INFINITY;
  for (int i = 0; i < 8; ++i) {
    int below = 0, above = 0;
    for (int k = 0; k < 8; ++k) below += values[k]<values[i], above += values[k]> values[i];
    if (2 * below < count) low = fmax(low, values[i]);
    if (2 * above < count) high = fmin(high, values[i]);
  }
  return (low + high) / 2;
}

// The slopes that the fit uses, and NaN for a cell outside the circle, with under two neighbours, or far from their
// median by the measure of their own scatter (the normalised median test of Westerweel and Scarano).
kernel void screen_slopes(global const float* slopes, Grid grid, Circle circle, float scale, global float2* trusted) {
  const int i = get_global_id(0), frame = get_global_id(1), cells = grid.width * grid.height;
  if (i >= cells) return;
  const int2 at = place_of(grid, i);
  float xs[8], ys[8], distances[8];
  int count = 0;
  for (int k = 0; k < 8; ++k) {
    const int n = k + (k > 3);
    const float2 other = slopes_at(slopes, grid, frame, at + (int2)(n % 3 - 1, n / 3 - 1));
    xs[k] = other.x, ys[k] = other.y, count += !isnan(other.x);
  }
  const float2 own = slopes_at(slopes, grid, frame, at), median = (float2)(median_of(xs, count), median_of(ys, count));
  for (int k = 0; k < 8; ++k) distances[k] = hypot(xs[k] - median.x, ys[k] - median.y);
  const bool agrees =
      hypot(own.x - median.x, own.y - median.y) <= 6 * median_of(distances, count) + 1e-4f * hypot(own.x, own.y);
  trusted[(size_t)frame * cells + i] = is_within(circle, at) && count >= 2 && agrees ? scale * own : NAN;
}

// A matrix for each piece of each frame. A cell's row has the terms' slopes and then its own, or zeros.
kernel void fill_design(global const float2* trusted, Grid grid, Circle circle, int terms, int piece_cells, int pieces,
                        int first_matrix, global float2* matrices) {
  const int column = get_global_id(0) % terms, row = get_global_id(0) / terms, matrix = first_matrix + get_global_id(1);
  if (row >= piece_cells) return;
  const int i = matrix % pieces * piece_cells + row, cells = grid.width * grid.height;
  const float2 own = i < cells ? trusted[(size_t)(matrix / pieces) * cells + i] : NAN;
  const Patch patch = patch_of(circle, place_of(grid, i));
  matrices[(get_global_id(1) * piece_cells + row) * terms + column] =
      isnan(own.x) ? 0 : patch.trust * (column == terms - 1 ? own : term_slopes(column + 2, circle, patch));
}

// The lower triangle of each matrix's product with itself.
kernel void multiply_design(global const float2* matrices, int terms, int piece_cells, int first_matrix,
                            global float* products) {
  const int column = get_global_id(0) % terms, row = get_global_id(0) / terms;
  if (row >= terms || column > row) return;
  matrices += get_global_id(1) * piece_cells * terms;
  float sum = 0;
  for (int first = 0; first < piece_cells; first += 64) {
    float some = 0;
    for (int i = first; i < min(first + 64, piece_cells); ++i)
      some += dot(matrices[i * terms + row], matrices[i * terms + column]);
    sum += some;
  }
  products[((first_matrix + get_global_id(1)) * terms + row) * terms + column] = sum;
}

// Cholesky's method on the sum of a frame's pieces, whose last row is the right-hand side. A frame's row of `table`
// has its terms and its residual; they are NaN if a term is too like the earlier ones. Its row of `errors` gets the
// terms' standard deviations for slopes whose own is 1.
GROUP_KERNEL void solve(global float* products, int terms, int pieces, global float* table, global float* errors) {
  global float* m = products + group_index(0) * pieces * terms * terms;
  global float* row = table + group_index(0) * (terms + 1);
  const int last = terms - 1;
  FOR_GROUP (i, terms * terms) {
    if (i % terms > i / terms) continue;
    for (int piece = 1; piece < pieces; ++piece) m[i] += m[piece * terms * terms + i];
    if (i % terms == i / terms) row[i % terms] = m[i];
  }
  for (int k = 0; k < last; ++k) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    const float pivot = m[k * terms + k], inverse = pivot > 1e-5f * row[k] ? 1 / pivot : NAN;
    FOR_GROUP (n, (last - k) * (last - k)) {
      const int i = k + 1 + n / (last - k), j = k + 1 + n % (last - k);
      if (j <= i) m[i * terms + j] -= m[i * terms + k] * inverse * m[j * terms + k];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) m[k * terms + k] = inverse;
  }
  for (int k = last - 1; k >= 0; --k) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    const float term = m[last * terms + k] * m[k * terms + k];
    FOR_GROUP (j, k) m[last * terms + j] -= term * m[k * terms + j];
    if (get_local_id(0) == 0) row[k + 1] = term;
  }
  // Each work-item finds a column of the factor's inverse, in the unused upper triangle.
  FOR_GROUP (j, last) {
    float variance = m[j * terms + j];
    for (int i = j + 1; i < last; ++i) {
      float sum = m[i * terms + j] * m[j * terms + j];
      for (int k = j + 1; k < i; ++k) sum += m[i * terms + k] * m[k * terms + k] * m[j * terms + k];
      m[j * terms + i] = -sum;
      variance += sum * sum * m[i * terms + i];
    }
    errors[group_index(0) * terms + j + 1] = sqrt(variance);
  }
}

// Turns each cell's trusted slopes into the size of what the terms leave of them, and the terms' phase.
kernel void evaluate(global const float* table, int terms, Grid grid, Circle circle, global float2* trusted) {
  const int i = get_global_id(0), cells = grid.width * grid.height;
  if (i >= cells) return;
  table += get_global_id(1) * (terms + 1), trusted += get_global_id(1) * cells;
  float2 left = trusted[i];
  float model = 0;
  const Patch patch = patch_of(circle, place_of(grid, i));
  for (int j = 2; j <= terms; ++j) {
    if (!isnan(left.x)) left -= table[j - 1] * term_slopes(j, circle, patch);
    model += table[j - 1] * term_value(j, circle, place_of(grid, i));
  }
  trusted[i] = (float2)(patch.trust * hypot(left.x, left.y), model);
}

// Slopes say nothing of the step between parts that do not touch, so each takes the mean of the terms' phase. A group
// does a part, whose cells start at starts[part].
GROUP_KERNEL void level_parts(global const int* starts, global const int* cells, global const float2* fitted,
                              global float* phase) {
  local float4 scratch[GROUP];
  const int first = starts[group_index(0)], count = starts[group_index(0) + 1] - first;
  float4 sums = 0;
  FOR_GROUP (n, count) {
    const float step = fitted[cells[first + n]].y - phase[cells[first + n]];
    // Cells that the fit left out count only in a part that has no others.
    if (!isnan(step)) sums.xy += (isnan(fitted[cells[first + n]].x) ? 1e-6f : 1) * (float2)(step, 1);
  }
  sums = group_sum(sums, scratch);
  FOR_GROUP (n, sums.y > 0 ? count : 0) phase[cells[first + n]] += sums.x / sums.y;
}

// The piston, the residual, and the errors that it gives the terms. After level_parts, it also brings the phase back to
// a mean of zero.
GROUP_KERNEL void conclude_fit(global const float2* fitted, int cells, int terms, int levelled, global float* phase,
                               global float* table, global float* errors) {
  local float4 scratch[GROUP];
  fitted += group_index(0) * cells, phase += group_index(0) * cells, table += group_index(0) * (terms + 1);
  float4 largest = FLT_MIN, sums = 0, all = 0;
  FOR_GROUP (i, cells) largest.x = fmax(largest.x, fitted[i].x);
  const float unit = group_max(largest, scratch).x;
  FOR_GROUP (i, cells) {
    if (!isnan(fitted[i].x)) sums.xyz += (float3)(pown(fitted[i].x / unit, 2), phase[i] - fitted[i].y, 1);
    if (!isnan(phase[i])) all.xy += (float2)(phase[i], 1);
  }
  sums = group_sum(sums, scratch), all = group_sum(all, scratch);
  const float mean = levelled ? all.x / all.y : 0;
  FOR_GROUP (i, levelled ? cells : 0) phase[i] -= mean;
  errors += group_index(0) * terms;
  FOR_GROUP (j, terms) errors[j] = j == 0 ? 0 : errors[j] * unit * sqrt(sums.x / (2 * sums.z - terms + 1));
  if (get_local_id(0) != 0) return;
  table[0] = sums.y / sums.z - mean;
  table[terms] = unit * sqrt(sums.x / sums.z / 2);
}
