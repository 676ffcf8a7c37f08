// Cameras and grids, about a local origin; geometry.hpp explains them.
#include "common/sample.cl"

typedef struct {
  float position[3], rotation[9], focal_length, principal_point[2], to_pixel[6], radial[4];
  int width, height;
} Camera;

typedef struct {
  float position[3], rotation[9], focal_length, base, left_u, right_u, top;
  int width, height;
} Epipolar;

typedef struct {
  float west, north, cell;
  int columns, rows;
} Grid;

INLINE float3 to_ground(const float* r, float3 v) {
  return (float3)(dot(vload3(0, r), v), dot(vload3(1, r), v), dot(vload3(2, r), v));
}
INLINE float3 from_ground(const float* r, float3 v) {
  return vload3(0, r) * v.x + vload3(1, r) * v.y + vload3(2, r) * v.z;
}

INLINE float stretch(const float* k, float2 measured) {
  const float r2 = dot(measured, measured);
  return 1 + k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3]));
}

// NaN behind the camera.
INLINE float2 pixel_towards(const Camera* camera, float3 direction) {
  const float3 q = from_ground(camera->rotation, direction);
  const float2 ideal = q.z < 0 ? -camera->focal_length / q.z * q.xy : (float2)NAN;
  float2 measured = ideal;
  for (int i = 0; i < 8; ++i) measured = ideal / stretch(camera->radial, measured);
  const float3 mm = (float3)(1, measured + vload2(0, camera->principal_point));
  return (float2)(dot(vload3(0, camera->to_pixel), mm), dot(vload3(1, camera->to_pixel), mm));
}

INLINE float2 pixel_of(const Camera* camera, float3 point) {
  return pixel_towards(camera, point - vload3(0, camera->position));
}

// The pixels from a place to the picture's edge; negative outside.
INLINE float depth_in(const Camera* camera, float2 pixel) {
  const float2 depth = fmin(pixel, (float2)(camera->width, camera->height) - 1 - pixel) + 0.5f;
  return isnan(pixel.x) ? -1 : fmin(depth.x, depth.y);
}

INLINE float3 ray_of(const Epipolar* pair, float u, float y) {
  return to_ground(pair->rotation, (float3)(u, -(pair->top + y), -pair->focal_length));
}
INLINE float2 centre_of(Grid grid, int x, int y) {
  return (float2)(grid.west + (x + 0.5f) * grid.cell, grid.north - (y + 0.5f) * grid.cell);
}
INLINE float2 place_in(Grid grid, float2 ground) {
  return (float2)(ground.x - grid.west, grid.north - ground.y) / grid.cell - 0.5f;
}
