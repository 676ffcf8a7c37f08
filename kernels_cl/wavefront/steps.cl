// Conjugate gradients on the least-squares equations of any pupil, with the rectangle's solution as preconditioner.
// This is Chronopoulos and Gear's form, which takes both inner products in one pass. Step 0 takes the first guess
// whole. The second axis of the work is the frame.
#include "common/reduce.cl"
#include "wavefront/grid.cl"

typedef struct {
  Grid grid;
  int index, parts;               // the groups that share a frame leave a partial sum each
  float scale, allowed, unscale;  // the slopes are scaled so that their squares fit, and the phase is scaled back
} Step;

typedef struct {
  float remaining, goal;  // of the squared error of the slopes
  float step_length, kept, piston;
  int steps, converged, lit;
} Progress;

// A frame's arrays share one buffer, because each buffer adds to the cost of a launch.
typedef struct {
  global Progress *before, *after;
  global float4* partial_sums;
  global float2 *probed, *directions;  // each with its Laplacian, and NaN outside the pupil
  global float* residual;
} State;

INLINE State state_of(global float4* memory, Step step) {
  const int cells = step.grid.width * step.grid.height;
  memory += get_global_id(1) * (4 + step.parts + (5 * cells + 3) / 4);
  global Progress* progress = (global Progress*)memory;
  global float2* arrays = (global float2*)(memory + 4 + step.parts);
  const State state = {
      progress + (~step.index & 1),       progress + (step.index & 1), memory + 4, arrays, arrays + cells,
      (global float*)(arrays + 2 * cells)};
  return state;
}

INLINE int2 neighbour(int k) { return k < 2 ? (int2)(2 * k - 1, 0) : (int2)(0, 2 * k - 5); }

// The right-hand side of a cell's equation. For the first guess, dark cells count as `level` ones.
INLINE float inflow(global const float* slopes, Step step, int2 at, bool level) {
  const float2 own = slopes_at(slopes, step.grid, get_global_id(1), at);
  float sum = 0;
  UNROLL
  for (int k = 0; k < 4; ++k) {
    const float2 other = slopes_at(slopes, step.grid, get_global_id(1), at + neighbour(k));
    const float2 both = level ? (isnan(own.x) ? 0 : own) + (isnan(other.x) ? 0 : other) : own + other;
    const float rise = dot(both, convert_float2(neighbour(k)));
    if (!isnan(rise) && is_cell(step.grid, at + neighbour(k))) sum -= rise;
  }
  return step.scale * sum / 2;
}

// Takes the first guess as the phase, and counts the lit cell, since only a full rectangle allows that.
INLINE float4 accept_cell(float solved, global const float* slopes, global float* phase, Step step, int2 at) {
  const Grid grid = step.grid;
  const bool lit = !isnan(slopes_at(slopes, grid, get_global_id(1), at).x);
  if (is_cell(grid, at)) phase[cell_index(grid, get_global_id(1), at)] = lit ? solved * step.unscale : NAN;
  return (float4)(0, 0, 0, lit);
}

// `solved` is the preconditioner's value for a cell, and then its neighbours'. Adds the cell's share of the two inner
// products, the piston and the pupil to `sums`, and returns its Laplacian. Step 0 sums the squared slopes for the
// first.
INLINE float probe_cell(const float* solved, global const float* slopes, State state, Step step, int2 at,
                        float4* sums) {
  if (!is_cell(step.grid, at)) return 0;
  const int i = cell_index(step.grid, 0, at);
  const float2 own = slopes_at(slopes, step.grid, get_global_id(1), at);
  float curved = 0, energy = 0;
  UNROLL
  for (int k = 0; k < 4; ++k) {
    const bool linked = !isnan(own.x + slopes_at(slopes, step.grid, get_global_id(1), at + neighbour(k)).x);
    const float drop = linked ? solved[0] - solved[1 + k] : 0;
    curved += drop, energy += drop * drop / 2;
  }
  if (step.index == 0) state.residual[i] = inflow(slopes, step, at, false);
  const float product = step.index == 0 ? dot(step.scale * own, step.scale * own) : solved[0] * state.residual[i];
  if (!isnan(own.x)) *sums += (float4)(product, energy, solved[0], 1);
  state.probed[i] = (float2)(isnan(own.x) ? NAN : solved[0], curved);
  return curved;
}

INLINE void leave_sum(float4 sum, State state, local float4* scratch) {
  sum = group_sum(sum, scratch);
  if (get_local_id(0) == 0) state.partial_sums[group_index(0)] = sum;
}

// Works out how far the probed step goes. Once a frame has converged that is nowhere, so spare steps change nothing.
INLINE Progress conclude(State state, Step step, local float4* scratch) {
  Progress now = {0};
  if (step.index > 0) now = *state.before;
  float4 sums = 0;
  FOR_GROUP (i, step.parts) sums += state.partial_sums[i];
  sums = group_sum(sums, scratch);
  now.piston = sums.z / sums.w;
  if (step.index == 0) {
    now.goal = step.allowed * sums.x;
    now.step_length = 1;
    now.lit = sums.w;
    now.converged = sums.w == step.grid.columns * step.grid.rows;
  } else if (now.converged) {
    now.step_length = 0;
  } else {
    now.kept = now.steps++ ? sums.x / now.remaining : 0;
    const float curvature = sums.y - now.kept * sums.x / now.step_length;
    now.remaining = sums.x;
    now.step_length = curvature > 0 && sums.x > 0 ? sums.x / curvature : 0;
    now.converged = !(sums.x > now.goal) || now.step_length == 0;
  }
  if (get_global_id(0) == 0) *state.after = now;
  return now;
}

INLINE void advance_cell(Progress now, global float* phase, State state, Step step, int i) {
  if (now.step_length == 0) return;
  phase += get_global_id(1) * step.grid.width * step.grid.height + i;
  const float2 direction = state.probed[i] - (float2)(now.piston, 0) + (now.steps ? now.kept * state.directions[i] : 0);
  const float moved = (now.steps ? *phase : 0) + now.step_length * direction.x * step.unscale,
              left = state.residual[i] - now.step_length * direction.y;
  state.directions[i] = direction, *phase = moved, state.residual[i] = left;
}
