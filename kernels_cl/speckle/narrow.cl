// Speckle deconvolution (Keller and von der Luehe): both channels saw the same transfer functions, so the narrow band's
// spectrum is the broad band's restored one times <N conj B> / <|B|^2>.
#include "speckle/layout.cl"

// Each bin's estimate, and the power of its noise.
kernel void cross_channels(global const float2* narrow, global const float2* broad, global const float4* moments,
                           global const float4* restored, Band band, int slots, global const Selection* selection,
                           global const Tile* narrow_tiles, global const Tile* tiles, int first_tile,
                           global const float* noise_shape, global float4* estimates) {
  const int i = get_global_id(0), member = get_global_id(1), size = band_size(band), frames = selection->used;
  if (i >= size) return;
  float2 sum = 0;
  for (int frame = 0; frame < frames; ++frame) {
    const size_t at = ((size_t)member * slots + frame) * size + i;
    sum += times(narrow[at], conjugate(broad[at])) / frames;
  }
  const float power = moments[member * size + i].z, noise = tiles[first_tile + member].noise * noise_shape[i];
  const float2 factor = restored[(size_t)(first_tile + member) * size + i].xy /
                        fmax(power - noise, fmax(noise * rsqrt((float)frames), FLT_MIN));
  estimates[member * size + i] =
      (float4)(times(factor, sum), dot(factor, factor) * power * narrow_tiles[first_tile + member].noise / frames, 0);
}

// Wiener's filter, with the signal's power from the bins around. The aligned mean goes beside the result.
kernel void filter_narrow(global const float4* estimates, global const float4* moments, Band band, int first_tile,
                          global float4* restored) {
  const int i = get_global_id(0), member = get_global_id(1), size = band_size(band);
  if (i >= size) return;
  estimates += member * size;
  float2 powers = 0;
  for (int n = 0; n < 49; ++n) {
    const int2 near = band_bin(band, i) + (int2)(n % 7 - 3, n / 7 - 3), k = is_upper(near) ? near : -near;
    if (abs(k.x) > band.reach || k.y > band.reach) continue;
    const float4 estimate = estimates[band_index(band, k)];
    powers += (float2)(dot(estimate.xy, estimate.xy), estimate.z);
  }
  const float kept = powers.x > 0 ? fmax(1 - powers.y / powers.x, 0.0f) : 0;
  restored[(size_t)(first_tile + member) * size + i] = (float4)(kept * estimates[i].xy, moments[member * size + i].xy);
}
