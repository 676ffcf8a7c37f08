// Picks a few of the matches, so that the host need not look at all. Each is x, y and the disparity, or NaN.
#include "common/base.cl"
#include "stereo/records.cl"

INLINE float4 match_at(global const float* disparity, global const float* confidence, Scouting scouting, int x, int y) {
  const int i = y * scouting.width + x;
  const bool kept = disparity[i] <= scouting.highest_disparity && confidence[i] >= scouting.least_confidence;
  return (float4)(x, y, kept ? disparity[i] : NAN, 0);
}

// The match at the corner of each square of `side` pixels.
kernel void sample_matches(global const float* restrict disparity, global const float* restrict confidence,
                           Scouting scouting, int side, int across, global float4* restrict matches) {
  const int x = get_global_id(0) * side, y = get_global_id(1) * side;
  if (x < scouting.width && y < scouting.height)
    matches[get_global_id(1) * across + get_global_id(0)] = match_at(disparity, confidence, scouting, x, y);
}

// Those with the least and the most disparity in each square.
kernel void extreme_matches(global const float* restrict disparity, global const float* restrict confidence,
                            Scouting scouting, int side, int across, global float4* restrict matches) {
  const int left = get_global_id(0) * side, top = get_global_id(1) * side;
  if (left >= scouting.width || top >= scouting.height) return;
  float4 least = NAN, most = NAN;
  for (int y = top; y < min(top + side, scouting.height); ++y) {
    for (int x = left; x < min(left + side, scouting.width); ++x) {
      const float4 match = match_at(disparity, confidence, scouting, x, y);
      if (isnan(least.z) || match.z < least.z) least = match;
      if (isnan(most.z) || match.z > most.z) most = match;
    }
  }
  matches += 2 * (get_global_id(1) * across + get_global_id(0));
  matches[0] = least, matches[1] = most;
}
