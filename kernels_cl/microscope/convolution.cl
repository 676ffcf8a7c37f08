// Richardson-Lucy iterations through a response that is the same everywhere, as a Fourier light-field microscope's is.
// Planes are padded to `padded`, and their middle pixel lies under the sensor's.
#include "common/base.cl"

#define PADDED_OR_RETURN                                                   \
  const int2 at = (int2)(get_global_id(0), get_global_id(1));              \
  const size_t i = (get_global_id(2) * padded.y + at.y) * padded.x + at.x; \
  if (any(at >= padded)) return

// What the sensor measured over what the volume `explained`; without that, 1 where it has a value.
kernel void compare_pictures(global const SOURCE* restrict picture, int2 size, int channel, int2 padded,
                             global const float* restrict explained, float least_explained,
                             global float* restrict ratios) {
  PADDED_OR_RETURN;
  const float value = all(at < size) ? picture[((size_t)at.y * size.x + at.x) * CHANNELS + channel] : NAN;
  ratios[i] = !isfinite(value) ? 0
              : !explained     ? 1
              : value > 0      ? value / (fmax(explained[i], 1e-30f) + least_explained * value)
                               : 0;
}

kernel void sum_spectra(global const float2* restrict planes, global const float2* restrict responses, int values,
                        int count, global float2* restrict sum) {
  const size_t i = get_global_id(0);
  if (i >= values) return;
  float2 total = 0;
  for (size_t k = i; k < (size_t)count * values; k += values)
    total += planes[k].x * responses[k] + planes[k].y * (float2)(-responses[k].y, responses[k].x);
  sum[i] = total;
}

kernel void spread_spectrum(global const float2* restrict spectrum, global const float2* restrict responses, int values,
                            global float2* restrict planes) {
  const size_t i = get_global_id(0);
  const size_t k = get_global_id(1) * values + i;
  if (i < values) planes[k] = responses[k].x * spectrum[i] + responses[k].y * (float2)(spectrum[i].y, -spectrum[i].x);
}

// The volume has `size` voxels from `corner` on. Without `pulls` it starts flat.
kernel void advance_planes(global const float* restrict pulls, global const float* restrict coverage, int2 padded,
                           int2 corner, int2 size, int channel, float momentum, global float* restrict volume,
                           global float* restrict ahead) {
  PADDED_OR_RETURN;
  const int2 place = at - corner;
  if (any(place < 0 || place >= size)) return;
  global float* voxel = volume + ((get_global_id(2) * size.y + place.y) * size.x + place.x) * CHANNELS + channel;
  // A transform's rounding is all that covers a voxel whose light misses the sensor.
  const float value = coverage[i] < 1e-3f ? 0 : pulls ? ahead[i] * fmax(pulls[i], 0.0f) / coverage[i] : 1;
  ahead[i] = pulls && value > 0 ? value * powr(clamp(value / *voxel, 0.25f, 4.0f), momentum) : value;
  *voxel = value;
}
