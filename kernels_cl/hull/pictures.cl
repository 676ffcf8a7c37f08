// From hulls to pictures.
#include "common/reduce.cl"

INLINE long floor_divided(long value, long divisor) { return (value - (value < 0 ? divisor - 1 : 0)) / divisor; }

// Each row's first and last pixel within its class's hull.
kernel void span_hulls(global const int2* restrict hulls, int room, int height, global int4* restrict rows) {
  const int y = get_global_id(0), slot = get_global_id(1);
  if (y >= height) return;
  hulls += (size_t)slot * (2 + room);
  int2 span = (int2)(INT_MAX, -1);
  for (int i = 0; i < hulls[0].y; ++i) {
    const int2 from = hulls[2 + i], to = hulls[2 + (i + 1) % hulls[0].y], top = from.y < to.y ? from : to,
               edge = (from.y < to.y ? to : from) - top;
    if (y < top.y || y > top.y + edge.y) continue;
    const long across = (long)edge.x * (y - top.y);
    const int2 ends = edge.y == 0
                          ? (int2)from.x
                          : top.x + (int2)((int)-floor_divided(-across, edge.y), (int)floor_divided(across, edge.y));
    span = (int2)(min(span.x, ends.x), max(span.y, ends.y));
  }
  rows[(size_t)slot * height + y] = (int4)(span, 0, 0);
}

INLINE bool is_within(global const int4* rows, int height, int x, int y) {
  return y >= 0 && y < height && x >= rows[y].x && x <= rows[y].y;
}

kernel void fill_hulls(global const int4* restrict rows, int classes, int width, int height, int first_row,
                       global uchar* restrict filled) {
  const int x = get_global_id(0);
  if (x >= width) return;
  bool inside = false;
  for (size_t slot = 0; slot < classes; ++slot)
    inside |= is_within(rows + slot * height, height, x, first_row + get_global_id(1));
  filled[get_global_id(1) * width + x] = inside ? 255 : 0;
}

// The mean and the standard deviation of a sample of the thumbnail.
GROUP_KERNEL void measure_thumbnail(global const float4* thumbnail, int count, global float2* levels) {
  local float4 scratch[GROUP];
  float4 sums = 0;
  FOR_GROUP (i, (count + 16) / 17) {
    const float3 colour = thumbnail[17 * i].xyz;
    if (isfinite(dot(colour, colour))) sums.xyz += (float3)(dot(colour, 1), dot(colour, colour), 3);
  }
  sums = group_sum(sums, scratch);
  if (get_local_id(0) == 0)
    *levels = (float2)(sums.x / sums.z, sqrt(fmax(sums.y / sums.z - pown(sums.x / sums.z, 2), FLT_MIN)));
}

// Selected pixels are tinted, and each hull is outlined in a colour of its own.
kernel void draw_hulls(global const float4* restrict thumbnail, global const float2* restrict levels, int columns,
                       int step, global const int4* restrict rows, int classes, int height,
                       global uchar* restrict overlay) {
  const int x = get_global_id(0) * step, y = get_global_id(1) * step, i = get_global_id(1) * columns + get_global_id(0),
            pen = step * (1 + columns / 500);
  if (get_global_id(0) >= columns) return;
  float3 colour = clamp(115 + 45 * (thumbnail[i].xyz - levels->x) / levels->y, (float3)0, (float3)255);
  if (classes == 1 && thumbnail[i].w > 0) colour = mix(colour, (float3)(0, 200, 255), 0.5f);
  for (int slot = 0; slot < classes; ++slot) {
    int inside = 0;
    for (int k = 0; k < 5; ++k)
      inside += is_within(rows + (size_t)slot * height, height, x + pen * ((k == 0) - (k == 1)),
                          y + pen * ((k == 2) - (k == 3)));
    if (inside > 0 && inside < 5) colour = 128 + 127 * cospi(2 * (0.618f * slot + (float3)(0, 1 / 3.0f, 2 / 3.0f)));
  }
  vstore3(convert_uchar3_sat_rte(colour), i, overlay);
}
