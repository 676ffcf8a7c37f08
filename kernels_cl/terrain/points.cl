// From a pair's matches to points on the ground.
#include "stereo/geometry.cl"

// Where the rays meet, and the match's confidence; NaN for a blunder.
INLINE float4 ground_point(global const float4* nodes, Lookup lookup, Picking picking, global const float* disparity,
                           global const float* confidence, global const float* parallax) {
  const int x = get_global_id(0) * picking.stride;
  const int y = get_global_id(1) * picking.stride;
  if (x >= picking.width || y >= picking.height) return NAN;
  const int i = y * picking.width + x;
  const float rise = parallax ? parallax[i] : 0;
  if (!(confidence[i] >= picking.least_confidence && fabs(rise) < 2 && disparity[i] >= lookup.first)) return NAN;
  const float3 point = looked_up(nodes, lookup, (float2)(x, y - rise / 2), disparity[i]).xyz;
  return point.z >= picking.lowest && point.z <= picking.highest ? (float4)(point, confidence[i]) : (float4)NAN;
}
