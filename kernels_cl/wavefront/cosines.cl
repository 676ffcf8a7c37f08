// Cosine transforms of a line of LENGTH values in local memory, which has room for two. All of the group must call.
// They are linear, so a complex line is two real ones. `turns` has exp(-i pi k / 2 LENGTH), and then each stage's
// roots.
#include "common/reduce.cl"
#include "wavefront/grid.cl"

constant int radices[STAGES] = RADICES;

// A frame's cosine coefficients along x, in rows of an even length: of the solution, and of what is to be solved. Then,
// for each pair of columns, those of the direction's Laplacian beside those of the residual.
typedef struct {
  global float *solved, *posed;
  global float4* carried;
  int pitch;
} Coefficients;

INLINE Coefficients coefficients_of(global float* memory, Grid grid) {
  const int pitch = grid.width + grid.width % 2, count = pitch * grid.height;
  memory += get_global_id(1) * 4 * count;
  const Coefficients coefficients = {memory, memory + count, (global float4*)(memory + 2 * count), pitch};
  return coefficients;
}

// Stockham's FFT, one output to a work-item, which takes any radix and has the shortest waits. It starts from the half
// `from` of `line`, and returns the half that has the result.
INLINE int transform(local float2* line, int from, global const float2* turns, float sign) {
  int done = 1;
  turns += LENGTH;
  UNROLL
  for (int stage = 0; stage < STAGES; ++stage) {
    const uint radix = radices[stage], span = done * radix;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_GROUP (i, LENGTH) {
      const float2 root = turns[i % span] * (float2)(1, sign);
      local const float2* terms = line + from + i / span * done + i % (uint)done;
      float2 sum = terms[(radix - 1) * (LENGTH / radix)];
      UNROLL
      for (int k = radix - 2; k >= 0; --k) sum = times(sum, root) + terms[k * (LENGTH / radix)];
      line[LENGTH - from + i] = sum;
    }
    from = LENGTH - from, done = span, turns += span;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return from;
}

// Cosine coefficient k, from the transform of the folded line.
INLINE float2 coefficient(local const float2* spectrum, global const float2* turns, int k) {
  return (times(turns[k], spectrum[k]) + times(conjugate(turns[k]), spectrum[k ? LENGTH - k : 0])) / 2;
}

// The reverse of that, from coefficients k and LENGTH - k, with the inverse transform's scale.
INLINE float2 from_coefficients(float2 own, float2 opposite, global const float2* turns, int k) {
  return times(conjugate(turns[k]), k ? own - times_i(opposite) : own) * (1.0f / LENGTH);
}
