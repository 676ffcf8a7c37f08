// The Fourier modal reconstructor: exact least squares on a full rectangle, and a first guess on any other pupil.
#include "wavefront/steps.cl"

INLINE int folded(Grid grid, int frame, int x, int y) {
  return (frame * grid.rows + fold(y, grid.rows)) * grid.columns + fold(x, grid.columns);
}

// A mirror turns the slope across it round.
kernel void pack_slopes(global const float* restrict slopes, Grid grid, float scale, global float2* restrict packed) {
  const int x = get_global_id(0), y = get_global_id(1), frame = get_global_id(2);
  if (x >= grid.columns || y >= grid.rows) return;
  const float2 both =
      slopes_at(slopes, grid, frame, (int2)(x, y)) * (float2)(x & 1 ? -scale : scale, y & 1 ? -scale : scale);
  packed[folded(grid, frame, x, y)] = isnan(both.x) ? 0 : both;
}

// The phase's mirrored spectrum at (kx, ky), from the packed one at (+-kx, +-ky). `wx` is exp(-i kx / 2).
// Neighbouring phases differ by the mean of their two slopes, so the filter -i (kx Sx + ky Sy) / (kx^2 + ky^2) has
// sin k for k above the line, and 2 sin(k / 2) below it. Without `of_slopes`, the input is the numerator itself.
INLINE float filtered(float2 same, float2 flip_x, float2 flip_y, float2 flip_both, float2 wx, float2 wy,
                      int of_slopes) {
  const float2 plus = times(wx, wy), minus = times(conjugate(wx), wy);
  const float2 a = times(plus, same + conjugate(flip_both)), b = times(minus, flip_x + conjugate(flip_y));
  const float curvature = 4 * (wx.y * wx.y + wy.y * wy.y);
  if (curvature == 0) return 0;
  if (!of_slopes) return (a.x + b.x) / curvature;
  const float2 c = times(plus, same - conjugate(flip_both)), d = times(minus, flip_x - conjugate(flip_y));
  return -2 * (wx.x * wx.y * (a.y - b.y) - wy.x * wy.y * (c.x + d.x)) / curvature;
}

INLINE float2 unmirrored(float same, float flip_x, float flip_y, float flip_both, float2 wx, float2 wy) {
  return times(conjugate(times(wx, wy)), (float2)(same - flip_both, -flip_x - flip_y)) / 4;
}

// In place: a work-item owns the four frequencies that the fold mixes.
kernel void filter_modes(global float2* spectrum, Grid grid, int of_slopes) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (2 * x > grid.columns || 2 * y > grid.rows) return;
  spectrum += get_global_id(2) * grid.rows * grid.columns;
  global float2 *row = spectrum + y * grid.columns, *other_row = spectrum + (y ? grid.rows - y : 0) * grid.columns;
  const int other_x = x ? grid.columns - x : 0;
  const float2 wx = phasor(-0.25f * x / grid.columns), wy = phasor(-0.25f * y / grid.rows), vx = -wx.yx, vy = -wy.yx;
  const float2 a = row[x], b = row[other_x], c = other_row[x], d = other_row[other_x];
  const float p = filtered(a, b, c, d, wx, wy, of_slopes), q = x ? filtered(b, a, d, c, vx, wy, of_slopes) : 0;
  const float r = y ? filtered(c, d, a, b, wx, vy, of_slopes) : 0,
              s = x && y ? filtered(d, c, b, a, vx, vy, of_slopes) : 0;
  row[x] = unmirrored(p, q, r, s, wx, wy);
  if (x) row[other_x] = unmirrored(q, p, s, r, vx, wy);
  if (y) other_row[x] = unmirrored(r, s, p, q, wx, vy);
  if (x && y) other_row[other_x] = unmirrored(s, r, q, p, vx, vy);
}

// With a `phase`, the first guess is the answer.
GROUP_KERNEL void probe(global const float* restrict slopes, global float* restrict phase, global float4* memory,
                        Step step, global const float2* restrict solved) {
  local float4 scratch[GROUP];
  const State state = state_of(memory, step);
  const Grid grid = step.grid;
  const int frame = get_global_id(1);
  float4 sums = 0;
  FOR_GRID (i, step.index > 0 && state.before->converged ? 0 : grid.width * grid.height, step.parts) {
    const int2 at = (int2)(i % grid.width, i / grid.width);
    float values[5] = {solved[folded(grid, frame, at.x, at.y)].x};
    if (phase) {
      sums += accept_cell(values[0], slopes, phase, step, at);
      continue;
    }
    UNROLL
    for (int k = 0; k < 4; ++k) {
      const int2 beside = at + neighbour(k);
      if (is_cell(grid, beside)) values[1 + k] = solved[folded(grid, frame, beside.x, beside.y)].x;
    }
    probe_cell(values, slopes, state, step, at, &sums);
  }
  leave_sum(sums, state, scratch);
}

// Also packs the new residual for the next transform.
GROUP_KERNEL void advance(global float* restrict phase, global float4* memory, Step step,
                          global float2* restrict packed) {
  local float4 scratch[GROUP];
  const State state = state_of(memory, step);
  const Grid grid = step.grid;
  const Progress now = conclude(state, step, scratch);
  FOR_GRID (i, grid.columns * grid.rows, step.parts) {
    const int2 at = (int2)(i % grid.columns, i / grid.columns);
    float residual = 0;
    if (now.step_length > 0 && is_cell(grid, at)) {
      advance_cell(now, phase, state, step, cell_index(grid, 0, at));
      residual = state.residual[cell_index(grid, 0, at)];
    }
    packed[folded(grid, get_global_id(1), at.x, at.y)] = (float2)(residual, 0);
  }
}
