// Completes a reduced picture: three floats of colour and one of change. The last axis of the work is the frame.
#include "saliency/size.cl"

// A hole takes the values around it, by inverse distance along 16 rays, so that its rim is no feature.
kernel void close_holes(global const float4* restrict holed, Size reduced, global float4* restrict pixels) {
  const int2 size = sides_of(reduced), at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  holed += get_global_id(2) * size.x * size.y;
  const float4 own = holed[at.y * size.x + at.x];
  float4 sum = 0;
  for (int ray = 0; ray < 16 && isnan(own.x); ++ray) {
    const float2 way = (float2)(cospi(ray / 8.0f), sinpi(ray / 8.0f));
    for (int n = 1; n < size.x + size.y; n += 1 + n / 8) {
      const int2 place = clamp(at + convert_int2_rte((float)n * way), (int2)0, size - 1);
      const float4 other = holed[place.y * size.x + place.x];
      if (isnan(other.x)) continue;
      sum += (float4)(other.xyz, 1) / (float)(n * n);
      break;
    }
  }
  pixels[(get_global_id(2) * size.y + at.y) * size.x + at.x] =
      isnan(own.x) ? (float4)(sum.xyz / fmax(sum.w, FLT_MIN), 0) : own;
}

kernel void add_flicker(global float4* restrict pixels, int count, int frames, float4 brightness, int has_previous,
                        global float* restrict previous) {
  const int i = get_global_id(0);
  if (i >= count) return;
  float before = has_previous ? previous[i] : dot(pixels[i].xyz, brightness.xyz);
  for (size_t frame = 0; frame < frames; ++frame) {
    const float now = dot(pixels[frame * count + i].xyz, brightness.xyz);
    pixels[frame * count + i].w = fabs(now - before);
    before = now;
  }
  previous[i] = before;
}
