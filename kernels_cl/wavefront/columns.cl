// The middle of the rectangle's solution: a transform along y, a division by the Laplacian, and the way back.
#include "wavefront/cosines.cl"
#include "wavefront/steps.cl"

// A group has two columns. It first concludes the step before. Steps 0 and 1 are posed their whole right-hand side,
// and later ones a Laplacian, from which the direction and the residual follow as in advance_cell.
GROUP_KERNEL void solve_columns(global float4* memory, Step step, global const float2* restrict turns,
                                global float* restrict spectra) {
  local float2 line[2 * LENGTH];
  local float4 scratch[GROUP];
  Progress before = {0};
  Step last = step;
  last.index -= 1;
  if (step.index > 0) before = conclude(state_of(memory, last), last, scratch);
  if (before.converged) return;
  const Coefficients coefficients = coefficients_of(spectra, step.grid);
  const int pitch = (step.grid.width + 1) / 2;
  global float4* carried = coefficients.carried + group_index(0) * LENGTH;
  FOR_GROUP (y, LENGTH) {
    float4 both = (float4)(0, 0, ((global float2*)coefficients.posed)[y * pitch + group_index(0)]);
    if (before.steps > 0) {
      both.lo = both.hi + before.kept * carried[y].lo;
      both.hi = carried[y].hi - before.step_length * both.lo;
    }
    if (step.index > 0) carried[y] = both;
    line[fold(y, LENGTH)] = both.hi;
  }
  const float2 sines = sinpi((group_index(0) + (float2)(0, 0.5f)) / step.grid.width);
  const int spectrum = transform(line, 0, turns, 1);
  FOR_GROUP (k, LENGTH) {
    const int opposite = k ? LENGTH - k : 0;
    const float2 own = 4 * (sines * sines + turns[k].y * turns[k].y),
                 other = 4 * (sines * sines + turns[k].x * turns[k].x);
    line[LENGTH - spectrum + k] = from_coefficients(own > 0 ? coefficient(line + spectrum, turns, k) / own : 0,
                                                    coefficient(line + spectrum, turns, opposite) / other, turns, k);
  }
  const int solved = transform(line, LENGTH - spectrum, turns, -1);
  FOR_GROUP (y, LENGTH)
    ((global float2*)coefficients.solved)[y * pitch + group_index(0)] = line[solved + fold(y, LENGTH)];
}
