// Cross-correlation on a grid of N x N, half the tile's size. Two frames share each transform.
#include "speckle/layout.cl"

// Of a pair's two spectra with their tile's mean. A frame is left out of its own reference, where its noise would match
// itself. The product is conjugated, so that a forward transform serves.
INLINE float2 cross_spectrum(int2 point, global const float2* restrict spectra, global const float4* restrict moments,
                             Band band, int frames, float radius) {
  const int2 k = (int2)(signed_bin(point.x, N), signed_bin(point.y, N));
  if (squared(k) <= 2 || squared(k) >= radius * radius) return 0;
  const int at = band_index(band, is_upper(k) ? k : -k);
  const float2 sum = moments[at].xy * frames;
  const float2 sign = (float2)(1, is_upper(k) ? 1 : -1);
  const float2 first = spectra[at];
  const float2 second = spectra[band_size(band) + at];
  return exp(-16 * squared(k) / (radius * radius)) * moments[at].w *
         (sign * times(conjugate(first), sum - first) + times_i(sign * times(conjugate(second), sum - second)));
}

// The search reaches a quarter of the tile.
#define LAGS (N * N / 4)
INLINE int2 lag_of(int i) { return (int2)(i % (N / 2), i / (N / 2)) - N / 4; }

// In pixels, by a parabola through the neighbours along x and y. Noise alone has a standard deviation of about 0.4
// radii times the root of the frames, and a peak must stand clear of that.
INLINE float2 shift_of_peak(int2 lag, float top, float2 before, float2 after, float radius, int frames) {
  if (!(top > 1.5f * radius * sqrt(max(frames, 1) - 1.0f))) return 0;
  return 2 * convert_float2(lag) +
         clamp((after - before) / fmax(2 * top - before - after, FLT_MIN), (float2)-1, (float2)1);
}
