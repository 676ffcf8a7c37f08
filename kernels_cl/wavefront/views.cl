// A light field as a wavefront sensor: each view is a subaperture's picture of the scene.
#include "common/random.cl"
#include "wavefront/locate.cl"

#define FLUX_SAMPLES 4096

kernel void grey_views(global const SOURCE* views, int pixels, int channels, global float* greys) {
  const size_t i = get_global_id(1) * pixels + get_global_id(0);
  if (get_global_id(0) >= pixels) return;
  float sum = 0;
  for (int c = 0; c < channels; ++c) sum += views[i * channels + c];
  greys[i] = isfinite(sum) ? sum / channels : 0;
}

GROUP_KERNEL void weigh_views(global const float* greys, int pixels, global float* fluxes) {
  local float4 scratch[GROUP];
  float4 sum = 0;
  FOR_GROUP (i, FLUX_SAMPLES) sum.x += greys[(size_t)group_index(0) * pixels + mul_hi(scramble(i), (uint)pixels)];
  sum = group_sum(sum, scratch);
  if (get_local_id(0) == 0) fluxes[group_index(0)] = sum.x / FLUX_SAMPLES;
}

// The view nearest to the middle among the bright ones, since a telescope's middle is dark.
INLINE int model_view(global const float* fluxes, int2 grid, local float4* scratch) {
  float top = -INFINITY;
  int best = 0;
  FOR_GROUP (i, grid.x * grid.y) {
    const float2 away = (convert_float2((int2)(i % grid.x, i / grid.x) * 2 + 1 - grid)) / convert_float2(grid);
    const float score = fluxes[i] * (1 - 0.2f * length(away));
    best = score > top ? i : best;
    top = fmax(top, score);
  }
  return best_index(top, best, scratch);
}

// A group does one view in one direction. A view with under a `share` of the model view's light has no slopes.
GROUP_KERNEL void correlate_views(global const float* greys, global const float* fluxes, global const float* models,
                                  global const float* model_fluxes, int2 size, int2 grid, global const int2* directions,
                                  int reach, int search, float share, global float2* shifts) {
  local float4 scratch[GROUP];
  const int view = group_index(0), model = model_view(model_fluxes, grid, scratch);
  const int2 centre = directions[get_global_id(1)];
  const Template pattern = template_of(picture_of(models, size.x, size.y, model), centre, reach, 0);
  const float3 found = locate(pattern, picture_of(greys, size.x, size.y, view), centre, search, 0, scratch);
  if (get_local_id(0) == 0)
    shifts[get_global_id(1) * grid.x * grid.y + view] =
        found.z > 0 && fluxes[view] > share * fluxes[model] ? found.xy - convert_float2(centre) : NAN;
}

// Less the shifts that a flat wavefront gave, and perhaps their mean. A group does a direction, and counts its slopes.
GROUP_KERNEL void conclude_views(global const float2* shifts, global const float2* flat, int views, int keeps_tilt,
                                 global float* slopes, global float* counts) {
  local float4 scratch[GROUP];
  const int first = group_index(0) * views;
  float4 sums = 0;
  FOR_GROUP (i, views) {
    const float2 shift = shifts[first + i] - (flat ? flat[first + i] : 0);
    if (!isnan(shift.x)) sums.xyz += (float3)(shift, 1);
  }
  sums = group_sum(sums, scratch);
  FOR_GROUP (i, views) {
    const float2 shift = shifts[first + i] - (flat ? flat[first + i] : 0) - (keeps_tilt ? 0 : sums.xy / sums.z);
    slopes[2 * first + i] = shift.x;
    slopes[2 * first + views + i] = shift.y;
  }
  if (get_local_id(0) == 0) counts[group_index(0)] = sums.z;
}
