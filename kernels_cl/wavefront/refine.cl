// Conjugate gradients on the least-squares equations of any pupil, with the modal filter as preconditioner. This is
// Chronopoulos and Gear's form, which takes both inner products in one pass. The groups along x share a frame, and
// leave a partial sum each. The phase is NaN outside the pupil, and so serves as its mask.
#include "common/reduce.cl"
#include "wavefront/grid.cl"

typedef struct {
  float remaining, step_length, goal;  // `remaining` estimates the squared error of the slopes
  int steps, converged;
} Progress;

INLINE int2 neighbour(int k) { return k < 2 ? (int2)(2 * k - 1, 0) : (int2)(0, 2 * k - 5); }

INLINE float4 total_of(global const float4* partial_sums, local float4* scratch) {
  float4 sum = 0;
  FOR_GROUP (i, get_num_groups(0)) sum += partial_sums[get_global_id(1) * get_num_groups(0) + i];
  return group_sum(sum, scratch);
}

INLINE void leave_sum(float4 sum, global float4* partial_sums, local float4* scratch) {
  sum = group_sum(sum, scratch);
  if (get_local_id(0) == 0) partial_sums[get_global_id(1) * get_num_groups(0) + get_group_id(0)] = sum;
}

// Sums the phase, the lit cells and the squared slopes.
GROUP_KERNEL void unfold_phase(global const float2* restrict solved, global const float* restrict slopes, Grid grid,
                               global float* restrict phase, global float4* restrict pupil_sums) {
  local float4 scratch[GROUP];
  const int frame = get_global_id(1), count = grid.width * grid.height;
  float4 sum = 0;
  FOR_GRID (i, count) {
    const int x = i % grid.width, y = i / grid.width;
    const float2 both = slopes_at(slopes, grid, frame, x, y);
    const float value = solved[folded(grid, frame, x, y)].x;
    phase[frame * count + i] = isnan(both.x) ? NAN : value;
    if (!isnan(both.x)) sum += (float4)(value, 1, dot(both, both), 0);
  }
  leave_sum(sum, pupil_sums, scratch);
}

// The residual lives folded, as the transform's input.
kernel void start_residual(global const float* restrict slopes, global const float* restrict phase, Grid grid,
                           float scale, global float2* restrict residual) {
  const int x = get_global_id(0), y = get_global_id(1), frame = get_global_id(2);
  if (x >= grid.columns || y >= grid.rows) return;
  const float2 own = slopes_at(slopes, grid, frame, x, y);
  const int i = (frame * grid.height + y) * grid.width + x;
  float sum = 0;
  for (int k = 0; k < 4; ++k) {
    const int2 to = neighbour(k);
    const float rise = scale * dot(own + slopes_at(slopes, grid, frame, x + to.x, y + to.y), convert_float2(to)) / 2;
    if (!isnan(rise)) sum += phase[i + to.y * grid.width + to.x] - phase[i] - rise;
  }
  residual[folded(grid, frame, x, y)] = (float2)(sum, 0);
}

// Applies the pupil's Laplacian to the filtered residual, and sums the inner products and the piston.
GROUP_KERNEL void probe(global const float2* restrict solved, global const float2* restrict residual,
                        global const float* restrict phase, Grid grid, global float2* restrict probed,
                        global float4* restrict step_sums) {
  local float4 scratch[GROUP];
  const int frame = get_global_id(1), count = grid.width * grid.height;
  phase += frame * count;
  float4 sum = 0;
  FOR_GRID (i, count) {
    if (isnan(phase[i])) continue;
    const int x = i % grid.width, y = i / grid.width;
    const float own = solved[folded(grid, frame, x, y)].x;
    float curved = 0, energy = 0;
    UNROLL
    for (int k = 0; k < 4; ++k) {
      const int2 at = (int2)(x, y) + neighbour(k);
      if (at.x < 0 || at.y < 0 || at.x >= grid.width || at.y >= grid.height || isnan(phase[at.y * grid.width + at.x]))
        continue;
      const float drop = own - solved[folded(grid, frame, at.x, at.y)].x;
      curved += drop;
      energy += drop * drop / 2;
    }
    probed[frame * count + i] = (float2)(own, curved);
    sum += (float4)(own * residual[folded(grid, frame, x, y)].x, energy, own, 0);
  }
  leave_sum(sum, step_sums, scratch);
}

// A frame that has converged stays as it is, so spare iterations change nothing.
GROUP_KERNEL void advance(global const float2* restrict probed, global const float4* restrict pupil_sums,
                          global const float4* restrict step_sums, Grid grid, float allowed, int iteration,
                          global const Progress* restrict before, global Progress* restrict after,
                          global float2* restrict directions, global float2* restrict residual,
                          global float* restrict phase) {
  local float4 scratch[GROUP];
  const int frame = get_global_id(1), count = grid.width * grid.height;
  const float4 pupil = total_of(pupil_sums, scratch), sums = total_of(step_sums, scratch);
  const bool first = iteration == 0;
  Progress now = {0, 0, allowed * pupil.z, 0, pupil.y == grid.columns * grid.rows};
  if (!first) now = before[frame];
  const bool active = !now.converged;
  const float kept = first ? 0 : sums.x / now.remaining;
  if (active) {
    const float curvature = sums.y - (first ? 0 : kept * sums.x / now.step_length);
    now.remaining = sums.x;
    now.step_length = curvature > 0 && sums.x > 0 ? sums.x / curvature : 0;
    now.steps += 1;
    now.converged = !(sums.x > now.goal) || now.step_length == 0;
  }
  if (get_global_id(0) == 0) after[frame] = now;
  FOR_GRID (i, active ? count : 0) {
    const int at = frame * count + i;
    if (isnan(phase[at])) continue;
    const float2 direction = probed[at] - (float2)(sums.z / pupil.y, 0) + (first ? 0 : kept * directions[at]);
    directions[at] = direction;
    phase[at] += now.step_length * direction.x - (first ? pupil.x / pupil.y : 0);
    residual[folded(grid, frame, i % grid.width, i / grid.width)].x -= now.step_length * direction.y;
  }
}
