// Photographs of a focal stack differ in magnification, place and exposure. A motion is (scale - 1, x, y, gain): the
// next plane shows at p + (scale - 1) (p - middle) + (x, y) what one shows at p, `gain` times darker. x and y are
// shares of the width.
#include "common/reduce.cl"
#include "common/sample.cl"

// Grey, and blurred by a tent of twice the reduction, so that the planes' own blurs matter less.
kernel void shrink_planes(global const SOURCE* restrict stack, int2 size, int reduction, int2 small_size,
                          global float* restrict small) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const size_t plane = get_global_id(2);
  if (at.x >= small_size.x || at.y >= small_size.y) return;
  const float2 middle = (convert_float2(at) + 0.5f) * convert_float2(size) / convert_float2(small_size) - 0.5f;
  const int stride = max(reduction / 4, 1);
  float2 sum = 0;
  for (int y = -2 * reduction; y <= 2 * reduction; y += stride) {
    for (int x = -2 * reduction; x <= 2 * reduction; x += stride) {
      const int2 pixel = clamp(convert_int2(middle) + (int2)(x, y), (int2)0, size - 1);
      const float2 tent = fmax(2 * reduction - fabs(convert_float2(pixel) - middle), 0.0f);
      const float value = dot(COLOUR_AT(stack, (plane * size.y + pixel.y) * size.x + pixel.x, CHANNELS), 1);
      if (isfinite(value)) sum += tent.x * tent.y * (float2)(value, 1);
    }
  }
  small[(plane * small_size.y + at.y) * small_size.x + at.x] = sum.x / sum.y;
}

// A group improves the motion from one plane to the next by a step of Gauss and Newton's method.
GROUP_KERNEL void align_planes(global const float* restrict small, int2 size, global float4* motions) {
  local float4 scratch[GROUP];
  const int plane = group_index(0);
  const Picture first = picture_of(small, size.x, size.y, plane);
  const Picture second = picture_of(small, size.x, size.y, plane + 1);
  const float4 motion = motions[plane];
  const float gain = motion.w > 0 ? motion.w : 1;
  const float2 middle = (convert_float2(size) - 1) / 2;
  // The normal matrix's diagonal, the rest of it and the right side; and the two pictures' sums and the count.
  float4 diagonal = 0;
  float4 rest = 0;
  float4 right = 0;
  FOR_GROUP (i, size.x * size.y) {
    const float2 from = (float2)(i % size.x, i / size.x) - middle;
    const float2 to = middle + from * (1 + motion.x) + motion.yz * size.x;
    if (any(fmax(fabs(from), fabs(to - middle)) > middle - 2)) continue;
    const float own = first.values[i];
    const float other = bilinear_at(second, to);
    const float2 slope =
        (float2)(first.values[i + 1] - first.values[i - 1], first.values[i + size.x] - first.values[i - size.x]) +
        gain * (float2)(bilinear_at(second, to + (float2)(1, 0)) - bilinear_at(second, to - (float2)(1, 0)),
                        bilinear_at(second, to + (float2)(0, 1)) - bilinear_at(second, to - (float2)(0, 1)));
    const float3 row = (float3)(dot(slope, from) / size.x, slope) / 4;
    if (!isfinite(row.x + own + other)) continue;
    diagonal += (float4)(row * row, own);
    rest += (float4)(row * row.yzx, other);
    right += (float4)(row * (own - gain * other), 1);
  }
  diagonal = group_sum(diagonal, scratch);
  rest = group_sum(rest, scratch);
  right = group_sum(right, scratch);
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_local_id(0) > 0) return;
  // A little damping holds what the picture cannot tell, such as a shift along stripes.
  const float unit = 1 / dot(diagonal.xyz, 1);
  const float3 a = unit * (float3)(diagonal.x, rest.x, rest.z) + (float3)(1e-4f, 0, 0);
  const float3 b = unit * (float3)(rest.x, diagonal.y, rest.y) + (float3)(0, 1e-3f, 0);
  const float3 c = unit * (float3)(rest.z, rest.y, diagonal.z) + (float3)(0, 0, 1e-3f);
  const float3 pull = unit * right.xyz;
  const float3 step =
      (float3)(dot(cross(b, c), pull), dot(cross(c, a), pull), dot(cross(a, b), pull)) / dot(a, cross(b, c));
  const float4 next = (float4)(motion.xyz + clamp(step, (float3)-2, (float3)2) / size.x, diagonal.w / rest.w);
  if (all(isfinite(next)) && next.w > 0) motions[plane] = next;
}

// In pixels and as a share: a stack that moves less everywhere was computed, or taken through a telecentric lens.
#define LEAST_MOTION 1.0f
#define LEAST_GAIN 0.02f

// One work-item makes of the motions between neighbours those from the middle plane to each.
kernel void chain_motions(global const float4* restrict motions, int planes, int2 size,
                          global float4* restrict chained) {
  if (get_global_id(0) > 0) return;
  chained[planes / 2] = (float4)(0, 0, 0, 1);
  for (int plane = planes / 2; plane + 1 < planes; ++plane) {
    const float4 next = motions[plane].w > 0 ? motions[plane] : (float4)(0, 0, 0, 1);
    chained[plane + 1] = (float4)(chained[plane].xyz * (1 + next.x) + next.xyz, chained[plane].w * next.w);
  }
  for (int plane = planes / 2; plane > 0; --plane) {
    const float4 back = motions[plane - 1].w > 0 ? motions[plane - 1] : (float4)(0, 0, 0, 1);
    chained[plane - 1] = (float4)((chained[plane].xyz - back.xyz) / (1 + back.x), chained[plane].w / back.w);
  }
  float2 most = 0;
  for (int plane = 0; plane < planes; ++plane) {
    const float4 each = chained[plane];
    most = fmax(most, (float2)(fabs(each.x) * max(size.x, size.y) / 2 + length(each.yz) * size.x, fabs(each.w - 1)));
  }
  for (int plane = 0; plane < planes; ++plane) {
    const float4 each = chained[plane];
    chained[plane] = (float4)(most.x < LEAST_MOTION ? 0 : each.xyz, most.y < LEAST_GAIN ? 1 : each.w);
  }
}

// Beyond its edge a plane repeats the nearest pixel, which shows no detail.
kernel void resample_planes(global const SOURCE* restrict stack, int2 size, global const float4* restrict chained,
                            global float* restrict registered) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const size_t plane = get_global_id(2);
  if (at.x >= size.x || at.y >= size.y) return;
  const float4 motion = chained[plane];
  const float2 place = convert_float2(at) + motion.x * (convert_float2(2 * at - size) + 1) / 2 + motion.yz * size.x;
  float across[4];
  float down[4];
  vstore4(cubic_weights(place.x - floor(place.x)), 0, across);
  vstore4(cubic_weights(place.y - floor(place.y)), 0, down);
  float sums[CHANNELS] = {0};
  for (int k = 0; k < 16; ++k) {
    const int2 pixel = clamp(convert_int2_sat_rtn(place) + (int2)(k % 4, k / 4) - 1, (int2)0, size - 1);
    const float weight = across[k % 4] * down[k / 4];
    for (int c = 0; c < CHANNELS && weight != 0; ++c)
      sums[c] += weight * stack[((plane * size.y + pixel.y) * size.x + pixel.x) * CHANNELS + c];
  }
  for (int c = 0; c < CHANNELS; ++c)
    registered[((plane * size.y + at.y) * size.x + at.x) * CHANNELS + c] = motion.w * sums[c];
}
