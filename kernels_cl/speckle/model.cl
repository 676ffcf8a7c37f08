// Treats simulated transfer functions as a tile's spectra. Theirs are n x n, with `fine` samples to a bin.
#include "speckle/layout.cl"

INLINE float2 transfer_at(global const float2* transfer, int n, int fine, int2 k) {
  return transfer[wrapped_index(fine * k, n)] / transfer[0].x;
}

// Each is centred on its light, and then moved by its shift.
kernel void model_spectra(global const float2* transfers, int n, int fine, int count, global const float2* shifts,
                          int tile_side, Band band, global float2* spectra, global float4* moments) {
  const int i = get_global_id(0);
  if (i >= band_size(band)) return;
  const int2 k = band_bin(band, i);
  float4 sums = 0;
  for (int screen = 0; screen < count; ++screen) {
    global const float2* transfer = transfers + (size_t)screen * n * n;
    const float2 centre = fine * (float2)(turns_of(transfer[1]), turns_of(transfer[n]));
    const float2 value =
        times(transfer_at(transfer, n, fine, k), phasor(dot(convert_float2(k), shifts[screen] / tile_side - centre)));
    if (spectra) spectra[screen * band_size(band) + i] = value;
    sums.xyz += (float3)(value, dot(value, value));
  }
  moments[i] = sums / count;
}
