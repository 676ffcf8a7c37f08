// An array is seen as (outer, length, inner) about one of its axes. The work is (inner, new length, outer) in one
// index.
#include "common/base.cl"

typedef struct {
  long count;
  int length, new_length, inner, unused;
} Axis;

INLINE global const SOURCE* line_of(global const SOURCE* from, Axis axis, long i) {
  return from + i / axis.inner / axis.new_length * axis.length * axis.inner + i % axis.inner;
}

kernel void take(global const SOURCE* restrict from, Axis axis, int first, global SOURCE* restrict to) {
  const long i = get_global_id(0);
  if (i < axis.count) to[i] = line_of(from, axis, i)[(first + i / axis.inner % axis.new_length) * axis.inner];
}

// A weighted mean under a tent or, with `gaussian`, a bell of this width. Missing values and the outside do not count,
// and the mean is missing where the nearest value is.
kernel void resample(global const SOURCE* restrict from, Axis axis, float width, int gaussian,
                     global float* restrict to) {
  const long i = get_global_id(0);
  if (i >= axis.count) return;
  const float centre = (i / axis.inner % axis.new_length + 0.5f) * ((float)axis.length / axis.new_length) - 0.5f,
              reach = gaussian ? 4 * width : width;
  from = line_of(from, axis, i);
  float2 sum = 0;
  for (int k = max((int)ceil(centre - reach), 0); k <= min((int)floor(centre + reach), axis.length - 1); ++k) {
    const float value = from[(long)k * axis.inner], away = fabs(k - centre) / width;
    if (isfinite(value)) sum += (gaussian ? exp(-away * away / 2) : 1 - away) * (float2)(value, 1);
  }
  const float nearest = from[(long)clamp((int)rint(centre), 0, axis.length - 1) * axis.inner];
  to[i] = isfinite(nearest) ? sum.x / sum.y : NAN;
}

kernel void make_grey(global const SOURCE* restrict from, long count, int channels, global float* restrict to) {
  const long i = get_global_id(0);
  if (i < count)
    to[i] = channels < 3 ? from[i * channels]
                         : dot(convert_float3(vload3(0, from + i * channels)), (float3)(0.299f, 0.587f, 0.114f));
}

kernel void calibrate(global const SOURCE* restrict from, long count, int pixels,
                      global const float2* restrict correction, global float* restrict to) {
  const long i = get_global_id(0);
  if (i < count) to[i] = (from[i] - correction[i % pixels].x) * correction[i % pixels].y;
}
