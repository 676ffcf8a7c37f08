// The Fourier peaks of a lenslet lattice.
#include "common/complex.cl"

// Of a peak's power to the geometric mean round it. Noise reaches that in one bin of 10^7.
#define LEAST_PROMINENCE 29.0f
// In cycles per pixel: a square lattice of 256 pixels, and a hexagonal one of 4.
#define LOWEST_FREQUENCY 0.0037f
#define HIGHEST_FREQUENCY 0.3f

// A binomial blur takes out any Bayer pattern and bridges missing pixels, and the square root tames highlights.
kernel void level_picture(global const SOURCE* restrict picture, global const float* restrict dark, int width,
                          int height, global float* restrict level) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float2 sum = 0;
  for (int k = 0; k < 9; ++k) {
    const size_t i = clamp(y + k / 3 - 1, 0, height - 1) * width + clamp(x + k % 3 - 1, 0, width - 1);
    float value = dark ? -CHANNELS * dark[i] : 0;
    for (int c = 0; c < CHANNELS; ++c) value += picture[i * CHANNELS + c];
    if (isfinite(value)) sum += (float)((1 + k % 3 % 2) * (1 + k / 3 % 2)) * (float2)(value, 1);
  }
  level[y * width + x] = sum.x > 0 ? sqrt(sum.x / sum.y) : 0;
}

// The middle of the picture through a Hann window, in n x n.
kernel void window_middle(global const float* restrict level, int width, int height, int n,
                          global float2* restrict signal) {
  const int x = get_global_id(0), y = get_global_id(1), columns = min(width, n), rows = min(height, n);
  if (x >= n || y >= n) return;
  const float window = sinpi((x + 0.5f) / columns) * sinpi((y + 0.5f) / rows) / n;
  signal[y * n + x] =
      (float2)(x < columns && y < rows
                   ? window * window * level[(y + (height - rows) / 2) * width + x + (width - columns) / 2]
                   : 0,
               0);
}

INLINE float log_power(global const float2* spectrum, int n, int2 bin) {
  return 2 * log(length(spectrum[(bin.y & (n - 1)) * n + (bin.x & (n - 1))]) + FLT_MIN);
}

// For half of the bins: a peak's frequency and the power of its gradient, or zeros. The window is `extent` wide.
kernel void mark_peaks(global const float2* restrict spectrum, int n, int extent, global float* restrict marks) {
  if (get_global_id(0) >= n || get_global_id(1) >= n / 2) return;
  const int2 bin = (int2)(signed_bin(get_global_id(0), n), get_global_id(1));
  const size_t mark = get_global_id(1) * n + get_global_id(0);
  const float frequency = length(convert_float2(bin)) / n, top = log_power(spectrum, n, bin);
  vstore3((float3)0, mark, marks);
  if (frequency < fmax(LOWEST_FREQUENCY, 7.0f / extent) || frequency > HIGHEST_FREQUENCY) return;
  float around[9], background = 0;
  for (int k = 0; k < 9; ++k) {
    around[k] = log_power(spectrum, n, bin + (int2)(k % 3 - 1, k / 3 - 1));
    if (around[k] > top) return;
  }
  for (int k = 0; k < 24; ++k)
    background += log_power(spectrum, n, bin + convert_int2_rte(3.5f * n / extent * phasor(k / 24.0f))) / 24;
  if (!(top > background + log(LEAST_PROMINENCE))) return;
  const float2 before = (float2)(around[3], around[1]), after = (float2)(around[5], around[7]),
               vertex = (after - before) / fmax(2 * (2 * top - before - after), 1e-6f);
  vstore3((float3)((convert_float2(bin) + vertex) / (float)n,
                   exp(top - log_power(spectrum, n, (int2)0)) * frequency * frequency),
          mark, marks);
}
