// Renders textured flat layers that hide each other. Positions are pixels of the centre view, from its middle.
#include "common/random.cl"

enum { BACKDROP, DISC, RING, CARD, FENCE };

typedef struct {
  int shape;
  float x, y, radius, angle;
  float disparity, slant_x, slant_y;  // disparity at (x, y), and its gradient
  float red, green, blue;
  uint seed;
} Layer;

INLINE bool covers(Layer layer, float2 from_centre) {
  const float c = cos(layer.angle), s = sin(layer.angle);
  const float2 p =
      (float2)(c * from_centre.x + s * from_centre.y, c * from_centre.y - s * from_centre.x) / layer.radius;
  switch (layer.shape) {
    case DISC: return length(p) < 1;
    case RING: return fabs(length(p) - 0.8f) < 0.2f;
    case CARD: return fabs(p.x) < 1 && fabs(p.y) < 0.7f;
    case FENCE: return fabs(p.x) < 1 && fabs(p.y) < 1.3f && fabs(2 * p.x + 0.5f - rint(2 * p.x + 0.5f)) < 0.09f;
    default: return true;
  }
}

INLINE float3 colour_of(Layer layer, float2 p) {
  const float2 turned = (float2)(0.8f * p.x + 0.6f * p.y, 0.8f * p.y - 0.6f * p.x);
  const float shade = 0.7f + 0.18f * smooth_noise(layer.seed, turned / 2.5f) +
                      0.14f * smooth_noise(layer.seed + 1, p / 6) + 0.1f * smooth_noise(layer.seed + 2, turned / 17);
  return shade * (float3)(layer.red, layer.green, layer.blue);
}

// The first layer on the ray through `pixel` of the view `offset` steps from the centre; the last is the backdrop.
// Mesa 22 loses the counter of a loop that work-items leave at different turns, so this one goes through all layers.
INLINE int trace(global const Layer* layers, int count, float2 pixel, float2 offset, float2* point, float* disparity) {
  int hit = count - 1;
  for (int i = count - 1; i >= 0; --i) {
    const Layer layer = layers[i];
    const float2 slant = (float2)(layer.slant_x, layer.slant_y), start = pixel - (float2)(layer.x, layer.y);
    const float own = (layer.disparity + dot(slant, start)) / (1 - dot(slant, offset));
    if (i == count - 1 || covers(layer, start + own * offset)) hit = i, *point = start + own * offset, *disparity = own;
  }
  return hit;
}

INLINE float2 from_middle(int x, int y, int width, int height) {
  return (float2)(x - 0.5f * (width - 1), y - 0.5f * (height - 1));
}

kernel void render_views(global const Layer* layers, int count, global uchar* views, int v, int grid_rows,
                         int grid_columns, int height, int width, int channels, float noise, uint seed) {
  const int x = get_global_id(0), y = get_global_id(1), u = get_global_id(2);
  if (x >= width || y >= height) return;
  float3 colour = 0;
  for (int i = 0; i < 4; ++i) {
    const float2 pixel = from_middle(x, y, width, height) + (float2)(i % 2, i / 2) / 2 - 0.25f;
    float2 point;
    float disparity;
    const int hit = trace(layers, count, pixel, from_middle(u, v, grid_columns, grid_rows), &point, &disparity);
    colour += colour_of(layers[hit], point) * (255.0f / 4);
  }
  const int view = v * grid_columns + u;
  uint stream = random_stream(seed, view, y * width + x);
  if (channels == 1) colour = (colour.x + colour.y + colour.z) / 3;
  if (noise > 0) {
    colour.xy += noise * next_normals(&stream);
    colour.z += noise * next_normals(&stream).x;
  }
  const long index = ((long)view * height + y) * width + x;
  if (channels == 1) {
    views[index] = convert_uchar_sat_rte(colour.x);
  } else {
    vstore3(convert_uchar3_sat_rte(colour), index, views);
  }
}

kernel void render_disparity(global const Layer* layers, int count, global float* map, int height, int width) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float2 point;
  float disparity;
  trace(layers, count, from_middle(x, y, width, height), (float2)0, &point, &disparity);
  map[y * width + x] = disparity;
}

kernel void render_sensor(global const uchar* views, int grid_rows, int grid_columns, int height, int width,
                          int channels, global uchar* raw, global uchar* white) {
  const int x = get_global_id(0), y = get_global_id(1), u = x % grid_columns, v = y % grid_rows;
  if (x >= width * grid_columns || y >= height * grid_rows) return;
  const float2 off_axis = from_middle(u, v, grid_columns, grid_rows) / (float2)(grid_columns, grid_rows);
  const float gain = exp(-2.5f * dot(off_axis, off_axis));
  const long i = (long)y * width * grid_columns + x,
             from = (((long)v * grid_columns + u) * height + y / grid_rows) * width + x / grid_columns;
  if (white) white[i] = convert_uchar_sat_rte(255 * gain);
  for (int c = 0; raw && c < channels; ++c)
    raw[i * channels + c] = convert_uchar_sat_rte(gain * views[from * channels + c]);
}
