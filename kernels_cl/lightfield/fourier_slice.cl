// Refocusing by the Fourier slice theorem: the plane at d has the 4D spectrum's values at angular frequency d k.
#include "common/complex.cl"

typedef struct {
  int grid_rows, grid_columns, height, width;
} Size;

// Below this share of the views, the slice's own error would outweigh what they see.
#define LEAST_SHARE 0.03f

// The padding repeats the nearer edge.
INLINE int unpadded(int i, int length, int padded) { return i < length ? i : i - length < padded - i ? length - 1 : 0; }

// One channel, with the middle view at the origin. `weights` undo the interpolation's roll-off, and are 0 for padding.
// With `holes`, it is 1 where a value is missing and 0 elsewhere.
kernel void pad_views(global const SOURCE* restrict views, Size size, int channels, int channel, int holes, Size padded,
                      global const float* restrict weights, global float* restrict field) {
  const int x = get_global_id(0), y = get_global_id(1), view = get_global_id(2);
  if (x >= padded.width || y >= padded.height) return;
  const int v = (view / padded.grid_columns + size.grid_rows / 2) % padded.grid_rows,
            u = (view % padded.grid_columns + size.grid_columns / 2) % padded.grid_columns;
  const size_t row = (size_t)(v * size.grid_columns + u) * size.height + unpadded(y, size.height, padded.height);
  const float value =
      weights[view] == 0 ? 0 : views[(row * size.width + unpadded(x, size.width, padded.width)) * channels + channel];
  field[((size_t)view * padded.height + y) * padded.width + x] =
      weights[view] * (isfinite(value) ? (holes ? 0 : value) : holes);
}

// The Kaiser-Bessel weights of the four bins around a place `t` beyond the second.
INLINE float4 weights_at(global const float4* table, float t) {
  const int row = min((int)(t * STEPS), STEPS - 1);
  return mix(table[row], table[row + 1], t * STEPS - row);
}

INLINE int wrapped(int i, int length) { return (i % length + length) % length; }

// The spectrum at one spatial frequency, whose values `spectrum` points to, and at this angular one.
INLINE float2 interpolated(global const float2* spectrum, Size size, Size padded, global const float4* table,
                           float2 frequency) {
  const float2 place = frequency * (float2)(padded.grid_columns, padded.grid_rows), whole = floor(place);
  float across[4], down[4];
  vstore4(weights_at(table, place.x - whole.x), 0, across);
  vstore4(weights_at(table, place.y - whole.y), 0, down);
  float2 sum = 0;
  UNROLL
  for (int i = 0; i < 16; ++i) {
    const int view = wrapped((int)whole.y - 1 + i / 4, padded.grid_rows) * padded.grid_columns +
                     wrapped((int)whole.x - 1 + i % 4, padded.grid_columns);
    sum += across[i % 4] * down[i / 4] * spectrum[(size_t)view * padded.height * (padded.width / 2 + 1)];
  }
  // An even grid's middle lies half a view from the origin.
  const float2 middle = (float2)(1 - size.grid_columns % 2, 1 - size.grid_rows % 2) / 2;
  return times(sum, phasor(-dot(frequency, middle)));
}

// A frequency k also stands for its alias k - 1. Mixing their slices as a tent filter does gives the shifts of bilinear
// sampling, without the ringing of the plain slice.
kernel void cut_slices(global const float2* restrict spectrum, Size size, Size padded,
                       global const float* restrict disparities, global const float4* restrict table,
                       global float2* restrict slices) {
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2), columns = padded.width / 2 + 1;
  if (x >= columns || y >= padded.height) return;
  const float2 own = (float2)((float)x / padded.width, (float)y / padded.height),
               share = own * own / (own * own + (1 - own) * (1 - own));
  float2 sum = 0;
  for (int k = 0; k < 4; ++k) {
    const float weight = (k % 2 ? share.x : 1 - share.x) * (k / 2 ? share.y : 1 - share.y);
    sum += weight * interpolated(spectrum + y * columns + x, size, padded, table,
                                 disparities[plane] * (own - (float2)(k % 2, k / 2)));
  }
  slices[((size_t)plane * padded.height + y) * columns + x] = sum;
}

// With `holes`, the planes are the share of the views that had no value, and the stack is scaled up to make good for
// it.
kernel void crop_planes(global const float* restrict planes, Size size, Size padded, int channels, int channel,
                        int holes, global float* restrict stack) {
  const int x = get_global_id(0), y = get_global_id(1);
  const size_t plane = get_global_id(2);
  if (x >= size.width || y >= size.height) return;
  const size_t at = ((plane * size.height + y) * size.width + x) * channels + channel;
  const float value = planes[(plane * padded.height + y) * padded.width + x];
  stack[at] = !holes ? value : 1 - value > LEAST_SHARE ? stack[at] / (1 - value) : NAN;
}
