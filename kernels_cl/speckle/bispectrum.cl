// B(w, v) = < F(v) F(w - v) conj F(w) >, for short steps v in the upper half plane. B(w, -v) is conj B(w + v, v).
#include "speckle/layout.cl"

// A work-item has one w and CHUNK steps. It leaves links: B's direction, with its squared signal-to-noise ratio as
// length. `couplings` are the correlations that the window gives the noise of bins v apart.
kernel void bispectrum(global const float2* restrict spectra, global const float4* restrict moments, Band band,
                       int slots, global const Selection* restrict selection, global const int2* restrict bins,
                       int count, constant int2* steps, constant float2* couplings, global const Tile* restrict tiles,
                       int first_tile, global const float* restrict noise_shape, global float2* restrict links) {
  const int first_step = get_global_id(1) * CHUNK, member = get_global_id(2), size = band_size(band),
            frames = selection->used;
  if (get_global_id(0) >= count) return;
  const int2 w = bins[get_global_id(0)];
  const int here = band_index(band, w), zero = band_index(band, 0);
  int offsets[CHUNK];
  float2 sums[CHUNK];
  float squares[CHUNK];
  UNROLL
  for (int i = 0; i < CHUNK; ++i) {
    offsets[i] = band_index(band, steps[first_step + i]) - zero;
    sums[i] = 0;
    squares[i] = 0;
  }
  // A w - v beyond the band reads some other bin, for a link that is never used.
  global const float2* spectrum = spectra + (size_t)member * slots * size;
  for (int frame = 0; frame < frames; ++frame, spectrum += size) {
    const float2 last = conjugate(spectrum[here]);
    const float power = dot(last, last);
    UNROLL
    for (int i = 0; i < CHUNK; ++i) {
      const float2 two = times(spectrum[zero + offsets[i]], spectrum[here - offsets[i]]);
      sums[i] = fma(two.yy, times_i(last), fma(two.xx, last, sums[i]));
      squares[i] = fma(dot(two, two), power, squares[i]);
    }
  }
  const float noise = tiles[first_tile + member].noise * noise_shape[here];
  UNROLL
  for (int i = 0; i < CHUNK; ++i) {
    const float2 plain = sums[i] / frames,
                 mean = plain - noise * times(couplings[first_step + i], moments[member * size + zero + offsets[i]].xy);
    const float second = squares[i] / frames, variance = fmax(second - dot(plain, plain), 1e-3f * second);
    const float2 link = mean * (length(mean) / variance);
    links[((size_t)member * STEPS + first_step + i) * size + here] = isfinite(link.x + link.y) ? link : 0;
  }
}
