// Treats simulated transfer functions as a tile's spectra. Theirs are n x n, with `fine` samples to a bin.
#include "common/reduce.cl"
#include "speckle/layout.cl"

INLINE float2 transfer_at(global const float2* transfer, int n, int fine, int2 k) {
  return transfer[wrapped_index(fine * k, n)] / transfer[0].x;
}

// The shifts that centre each on its light, in pixels.
kernel void centre_models(global const float2* transfers, int n, int fine, int count, int tile_side,
                          global float2* centres) {
  const int screen = get_global_id(0);
  if (screen >= count) return;
  transfers += (size_t)screen * n * n;
  centres[screen] = -fine * tile_side * (float2)(turns_of(transfers[1]), turns_of(transfers[n]));
}

// With `ratings`, the moments' mean is the stack's, and their weight the power that chance adds to it.
kernel void model_spectra(global const float2* restrict transfers, int n, int fine, int count,
                          global const float2* restrict centres, global const float2* restrict shifts,
                          global const float2* restrict turns, global const float2* restrict ratings, int tile_side,
                          Band band, global float2* restrict spectra, global float4* restrict moments) {
  const int i = get_global_id(0);
  if (i >= band_size(band)) return;
  const int2 k = band_bin(band, i);
  float4 sums = 0;
  for (int screen = 0; screen < count; ++screen) {
    const float2 value = times(transfer_at(transfers + (size_t)screen * n * n, n, fine, k),
                               turned(turns, k, centres[screen] + shifts[screen], tile_side));
    const float weight = ratings ? fabs(ratings[screen].y) / 2 : 1.0f / count;
    if (spectra) spectra[screen * band_size(band) + i] = value;
    sums += (float4)(weight * value, dot(value, value) * (float2)(1.0f / count, weight * weight));
  }
  moments[i] = sums;
}

// Each group keeps the sharper of its new screen and the one that it had, as the choice of frames does.
GROUP_KERNEL void keep_sharper(global const float2* transfers, int n, int fine, Band band, global const float* screens,
                               int samples, global float* scores, global float* kept) {
  local float4 scratch[GROUP];
  const size_t screen = group_index(0);
  const float before = scores[screen];
  float4 sharpness = 0;
  FOR_GROUP (i, band_size(band)) {
    const int2 k = band_bin(band, i);
    const float2 value = transfer_at(transfers + screen * n * n, n, fine, k);
    sharpness.x += squared(k) > 2 ? dot(value, value) : 0;
  }
  sharpness = group_sum(sharpness, scratch);
  if (sharpness.x <= before) return;
  FOR_GROUP (i, samples) kept[screen * samples + i] = screens[screen * samples + i];
  if (get_local_id(0) == 0) scores[screen] = sharpness.x;
}
