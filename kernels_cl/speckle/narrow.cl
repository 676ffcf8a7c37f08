// Speckle deconvolution (Keller and von der Luehe): both channels saw the same transfer functions, so the narrow band's
// spectrum is the broad band's restored one times <N conj B> / <|B|^2>.
#include "speckle/layout.cl"

// Each bin's ratio, the power that it gives the narrow band, and how much of that is noise.
kernel void cross_channels(global const float2* narrow, global const float2* broad, global const float4* moments,
                           global const float* noises, Band band, int slots, global const Selection* selection,
                           global const Tile* narrow_tiles, int first_tile, global float4* estimates) {
  const int i = get_global_id(0), member = get_global_id(1), size = band_size(band), frames = selection->used;
  if (i >= size) return;
  float2 sum = 0;
  for (int frame = 0; frame < frames; ++frame) {
    const size_t at = ((size_t)member * slots + frame) * size + i;
    sum += times(narrow[at], conjugate(broad[at])) / frames;
  }
  const float power = moments[member * size + i].z, noise = noises[member * size + i];
  const float signal = fmax(power - noise, fmax(noise * rsqrt((float)frames), FLT_MIN));
  const float own_noise = noise_at(narrow_tiles[first_tile + member].fresh, band_bin(band, i), 1);
  estimates[member * size + i] = (float4)(sum, dot(sum, sum), power * own_noise / frames) / signal;
}

// Wiener's filter, with the signal's power from the bins around.
kernel void filter_narrow(global const float4* estimates, global const float4* moments, global const float4* broad,
                          global const float4* broad_means, Band band, int first_tile, global float4* restored,
                          global float4* means) {
  const int i = get_global_id(0), member = get_global_id(1), size = band_size(band);
  if (i >= size) return;
  estimates += member * size;
  float2 powers = 0;
  for (int n = 0; n < 49; ++n) {
    const int2 near = band_bin(band, i) + (int2)(n % 7 - 3, n / 7 - 3), k = is_upper(near) ? near : -near;
    if (abs(k.x) <= band.reach && k.y <= band.reach && squared(k) > 0) powers += estimates[band_index(band, k)].zw;
  }
  const float2 ratio = powers.x > 0 ? fmax(1 - powers.y / powers.x, 0.0f) * estimates[i].xy : 0;
  const size_t at = (size_t)(first_tile + member) * size + i;
  restored[at] = (float4)(times(ratio, broad[at].xy), times(ratio, broad[at].zw));
  means[at] = (float4)(moments[member * size + i].xy, broad_means[at].zw);
}
