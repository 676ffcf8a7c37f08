// Preconditioned conjugate gradients for the least-squares inverse of the 2D transform, each picture by itself.
#include "common/complex.cl"
#include "common/reduce.cl"

// The sums are divided by `scale`. `total` is their squared norm, and `left` the residual's.
typedef struct {
  float scale, total, left, gamma, alpha, beta;
  int iterations, converged;
} Progress;

enum { FIND_SCALE, FIND_TOTAL, FIND_BETA, FIND_ALPHA };

// A step that takes less than these shares off the squared norms is lost in float32's rounding.
#define LEAST_GAIN_OF_TOTAL 1e-15f
#define LEAST_GAIN_OF_LEFT 1e-12f

INLINE float gathered(float sum, float value, int step) {
  return step != FIND_SCALE ? sum + value : isfinite(value) ? fmax(sum, fabs(value)) : INFINITY;
}

GROUP_KERNEL void reduce_parts(global const float* a, global const float* b, int count, int each, int parts, int step,
                               global float* sums) {
  local float4 scratch[GROUP];
  const int part = group_index(0);
  const size_t first = get_global_id(1) * count + part * each;
  float sum = 0;
  FOR_GROUP (i, min(each, count - part * each))
    sum = gathered(sum, step == FIND_SCALE ? a[first + i] : a[first + i] * b[first + i], step);
  sum = group_reduce(sum, scratch, step == FIND_SCALE).x;
  if (get_local_id(0) == 0) sums[get_global_id(1) * parts + part] = sum;
}

GROUP_KERNEL void advance(global const float* sums, int parts, int step, global Progress* progress) {
  local float4 scratch[GROUP];
  float sum = 0;
  FOR_GROUP (i, parts) sum = gathered(sum, sums[get_global_id(1) * parts + i], step);
  sum = group_reduce(sum, scratch, step == FIND_SCALE).x;
  if (get_local_id(0) > 0) return;
  progress += get_global_id(1);
  if (step == FIND_SCALE)
    progress->scale = fmax(sum, FLT_MIN), progress->iterations = 0, progress->converged = !isfinite(sum);
  if (step == FIND_TOTAL) progress->total = progress->left = sum, progress->gamma = 0;
  if (step == FIND_BETA)
    progress->beta = progress->gamma > 0 && !progress->converged ? sum / progress->gamma : 0, progress->gamma = sum;
  if (step != FIND_ALPHA) return;
  const float alpha = progress->gamma / sum, gain = alpha * progress->gamma;
  progress->converged |= !(gain > LEAST_GAIN_OF_TOTAL * progress->total + LEAST_GAIN_OF_LEFT * progress->left);
  progress->alpha = progress->converged ? 0 : alpha;
  if (!progress->converged) progress->left = fmax(progress->left - gain, 0.0f), ++progress->iterations;
}

kernel void rescale(global float* restrict sums, int count, global const Progress* restrict progress,
                    global float* restrict residual) {
  const size_t i = get_global_id(1) * count + get_global_id(0);
  if (get_global_id(0) < count) residual[i] = sums[i] /= progress[get_global_id(1)].scale;
}

kernel void pad_gradient(global const float* restrict gradient, int n, int padded, global float* restrict to) {
  const size_t x = get_global_id(0), y = get_global_id(1), picture = get_global_id(2);
  if (x < padded && y < padded)
    to[(picture * padded + y) * padded + x] = x < n && y < n ? gradient[(picture * n + y) * n + x] : 0;
}

// The lines have equal steps of slope, not of angle, so the ramp's contours are squares.
kernel void ramp_filter(global float2* spectrum, int n, int padded) {
  const int x = get_global_id(0), y = get_global_id(1), columns = padded / 2 + 1;
  if (x < columns && y < padded)
    spectrum[(get_global_id(2) * padded + y) * columns + x] *=
        ((float)max(x, (int)abs(signed_bin(y, padded))) / padded + 0.5f / n) / n;
}

kernel void turn_direction(global const float* restrict filtered, int n, int padded,
                           global const Progress* restrict progress, global float* restrict direction) {
  const size_t x = get_global_id(0), y = get_global_id(1), picture = get_global_id(2), i = (picture * n + y) * n + x;
  if (x < n && y < n)
    direction[i] = filtered[(picture * padded + y) * padded + x] + progress[picture].beta * direction[i];
}

// `sums` comes as the direction's transform, and leaves as the new residual.
kernel void descend(global const float* restrict direction, int pixels, int count,
                    global const Progress* restrict progress, global float* restrict sums,
                    global float* restrict residual, global float* restrict pictures) {
  const size_t i = get_global_id(0), picture = get_global_id(1);
  const float alpha = progress[picture].alpha;
  if (i < count) sums[picture * count + i] = residual[picture * count + i] -= alpha * sums[picture * count + i];
  if (i < pixels) pictures[picture * pixels + i] += alpha * direction[picture * pixels + i] * progress[picture].scale;
}
