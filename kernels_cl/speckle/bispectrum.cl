// B(w, v) = < F(v) F(w - v) conj F(w) >, for short steps v in the upper half plane. B(w, -v) is conj B(w + v, v).
#include "speckle/links.cl"

// A work-item has one w and CHUNK steps. It leaves links: B of each half of the burst, over the standard deviation of
// its terms. `couplings` are the correlations that the window gives the noise of bins v apart.
kernel void bispectrum(global const float2* restrict spectra, global const float4* restrict moments, Band band,
                       int slots, global const Selection* restrict selection, global const int2* restrict bins,
                       int count, constant int2* steps, constant float2* couplings, global const float* restrict noises,
                       global uint* restrict links) {
  const int first_step = get_global_id(1) * CHUNK, member = get_global_id(2), size = band_size(band),
            frames = max(selection->used, 2);
  if (get_global_id(0) >= count) return;
  const int here = band_index(band, bins[get_global_id(0)]), zero = band_index(band, 0);
  int offsets[CHUNK];
  float2 sums[CHUNK];
  float2 early[CHUNK];
  float squares[CHUNK];
  UNROLL
  for (int i = 0; i < CHUNK; ++i) {
    offsets[i] = band_index(band, steps[first_step + i]) - zero;
    sums[i] = 0;
    squares[i] = 0;
  }
  // A w - v beyond the band reads some other bin, for a link that is never used.
  global const float2* spectrum = spectra + (size_t)member * slots * size;
  for (int part = 0; part < 2; ++part) {
    UNROLL
    for (int i = 0; i < CHUNK; ++i) early[i] = sums[i];
    for (int frame = part * frames / 2; frame < (part + 1) * frames / 2; ++frame, spectrum += size) {
      const float2 last = conjugate(spectrum[here]);
      const float power = dot(last, last);
      UNROLL
      for (int i = 0; i < CHUNK; ++i) {
        const float2 two = times(spectrum[zero + offsets[i]], spectrum[here - offsets[i]]);
        sums[i] = fma(two.yy, times_i(last), fma(two.xx, last, sums[i]));
        squares[i] = fma(dot(two, two), power, squares[i]);
      }
    }
  }
  UNROLL
  for (int i = 0; i < CHUNK; ++i) {
    const float2 plain = sums[i] / frames;
    const float2 bias =
        noises[member * size + here] * times(couplings[first_step + i], moments[member * size + zero + offsets[i]].xy);
    const float second = squares[i] / frames, variance = fmax(second - dot(plain, plain), 1e-3f * second);
    const float4 link =
        ((float4)(early[i] / (frames / 2), (sums[i] - early[i]) / (frames - frames / 2)) - bias.xyxy) * rsqrt(variance);
    UNROLL
    for (int part = 0; part < PARTS; ++part)
      links[(((size_t)member * PARTS + part) * STEPS + first_step + i) * size + here] =
          packed_link(mix(link.xy, link.zw, part / 2.0f));
  }
}
