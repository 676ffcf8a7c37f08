// From disparities to distances and points.
#include "common/base.cl"

// Points at or beyond infinity have no depth. Without a focal length, a point is its column, row and disparity.
kernel void measure_scene(global const float* restrict disparity, int width, int height, float scale, float focus,
                          float focal_length, global float* restrict depth, global float* restrict points) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  const float nearness = disparity[i] / scale + 1 / focus, z = nearness > 0 ? 1 / nearness : NAN;
  if (depth) depth[i] = z;
  const float2 off_axis = (float2)(x, y) - (float2)(width - 1, height - 1) / 2;
  if (points)
    vstore3(focal_length > 0 ? z * (float3)(off_axis / focal_length, 1) : (float3)(x, y, disparity[i]), i, points);
}
