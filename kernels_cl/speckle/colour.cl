#include "common/sample.cl"

// Puts one channel of a colour picture in place. It is `zoom` times coarser, and has moved by `shift`, which may be
// null, from the green channel, whose first pixel is centred on `origin`.
kernel void place_channel(global const float* values, int2 size, int zoom, float2 origin, global const float4* shift,
                          int channel, int2 pixels, global float* picture) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= pixels.x || y >= pixels.y) return;
  const float2 place = ((float2)(x, y) - origin) / zoom + (shift && shift->z > 0.2f ? shift->xy : 0);
  picture[(y * pixels.x + x) * 3 + channel] = bicubic_at(picture_of(values, size.x, size.y, 0), place);
}
