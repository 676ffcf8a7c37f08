// `optics` are the rectified left camera's focal length and principal point, and what the right one's adds to a
// disparity. Points are in the left camera's own axes, which `axes` turns the rectified ones into.
kernel void triangulate(global const float* disparity, int width, int height, float4 optics, float base,
                        constant float* axes, global float* depth, global float* points) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  const float whole = disparity[i] + optics.w;
  const float3 point = whole > 0 ? base / whole * (float3)(x - optics.y, y - optics.z, optics.x) : NAN;
  if (depth) depth[i] = point.z;
  if (points)
    vstore3((float3)(dot(vload3(0, axes), point), dot(vload3(1, axes), point), dot(vload3(2, axes), point)), i, points);
}
