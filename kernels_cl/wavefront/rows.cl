// The steps fused with the transforms along x. A group has two rows.
#include "wavefront/cosines.cl"
#include "wavefront/steps.cl"

// Transforms the folded rows in the half `from` of `line`, for solve_columns.
INLINE void pose_rows(local float2* line, int from, global const float2* turns, Coefficients coefficients, int height) {
  const int y = 2 * group_index(0), spectrum = transform(line, from, turns, 1);
  FOR_GROUP (k, coefficients.pitch) {
    const float2 both = k < LENGTH ? coefficient(line + spectrum, turns, k) : 0;
    coefficients.posed[y * coefficients.pitch + k] = both.x;
    if (y + 1 < height) coefficients.posed[(y + 1) * coefficients.pitch + k] = both.y;
  }
}

// Leaves rows y and y + 1 of the solution, folded, in the first half of `line`.
INLINE void fetch_rows(local float2* line, int y, global const float2* turns, Coefficients coefficients, int height) {
  global const float *upper = coefficients.solved + clamp(y, 0, height - 1) * coefficients.pitch,
                     *lower = coefficients.solved + min(y + 1, height - 1) * coefficients.pitch;
  const int from = STAGES % 2 * LENGTH;
  FOR_GROUP (k, LENGTH) {
    const int opposite = k ? LENGTH - k : 0;
    line[from + k] =
        from_coefficients((float2)(upper[k], lower[k]), (float2)(upper[opposite], lower[opposite]), turns, k);
  }
  transform(line, from, turns, -1);
}

GROUP_KERNEL void start_rows(global const float* restrict slopes, Step step, global const float2* restrict turns,
                             global float* restrict spectra) {
  local float2 line[2 * LENGTH];
  const int y = 2 * group_index(0);
  FOR_GROUP (x, LENGTH) {
    const float below = y + 1 < step.grid.height ? inflow(slopes, step, (int2)(x, y + 1), true) : 0;
    line[fold(x, LENGTH)] = (float2)(inflow(slopes, step, (int2)(x, y), true), below);
  }
  pose_rows(line, 0, turns, coefficients_of(spectra, step.grid), step.grid.height);
}

GROUP_KERNEL void accept_rows(global const float* restrict slopes, global float* restrict phase, global float4* memory,
                              Step step, global const float2* restrict turns, global float* restrict spectra) {
  local float2 line[2 * LENGTH];
  local float4 scratch[GROUP];
  const int y = 2 * group_index(0);
  fetch_rows(line, y, turns, coefficients_of(spectra, step.grid), step.grid.height);
  float4 sums = 0;
  FOR_GROUP (x, LENGTH) {
    sums += accept_cell(line[fold(x, LENGTH)].x, slopes, phase, step, (int2)(x, y)) +
            accept_cell(line[fold(x, LENGTH)].y, slopes, phase, step, (int2)(x, y + 1));
  }
  leave_sum(sums, state_of(memory, step), scratch);
}

INLINE void advance_rows(Progress now, global float* phase, State state, Step step) {
  const int y = 2 * group_index(0);
  FOR_GROUP (i, min(step.grid.height - y, 2) * LENGTH) advance_cell(now, phase, state, step, y * LENGTH + i);
}

// Takes the step before, which solve_columns has concluded, and probes this one. The new residual is not known until
// all groups have, so the Laplacian is posed in its place, and solve_columns makes up the residual's coefficients.
GROUP_KERNEL void step_rows(global const float* restrict slopes, global float* restrict phase, global float4* memory,
                            Step step, global const float2* restrict turns, global float* restrict spectra) {
  local float2 line[3 * LENGTH];
  local float4 scratch[GROUP];
  const State state = state_of(memory, step);
  const Coefficients coefficients = coefficients_of(spectra, step.grid);
  Progress before = {0};
  if (step.index > 0) before = *state.before;
  advance_rows(before, phase, state, step);
  if (before.converged) return;
  const int y = 2 * group_index(0);
  fetch_rows(line, y - 1, turns, coefficients, step.grid.height);
  fetch_rows(line + LENGTH, y + 1, turns, coefficients, step.grid.height);
  local float* values = (local float*)line;
  float4 sums = 0;
  FOR_GROUP (i, 2 * LENGTH) {
    const int2 at = (int2)(i % LENGTH, i / LENGTH);
    float solved[5];
    UNROLL
    for (int k = 0; k < 5; ++k) {
      const int2 to = at + (k ? neighbour(k - 1) : 0) + (int2)(0, 1);
      solved[k] = values[2 * (to.y / 2 * LENGTH + fold(clamp(to.x, 0, LENGTH - 1), LENGTH)) + to.y % 2];
    }
    float posed = probe_cell(solved, slopes, state, step, at + (int2)(0, y), &sums);
    if (step.index == 0) posed = inflow(slopes, step, at + (int2)(0, y), false) - posed;
    values[2 * (2 * LENGTH + fold(at.x, LENGTH)) + at.y] = posed;
  }
  pose_rows(line + LENGTH, LENGTH, turns, coefficients, step.grid.height);
  leave_sum(sums, state, scratch);
}

GROUP_KERNEL void finish_rows(global float* restrict phase, global float4* memory, Step step) {
  local float4 scratch[GROUP];
  const State state = state_of(memory, step);
  advance_rows(conclude(state, step, scratch), phase, state, step);
}
