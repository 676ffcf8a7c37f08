#include "stereo/photograph.cl"

// To the sum of the bands, or with `channels` of 3 to colours.
kernel void rectify(global const SOURCE* restrict picture, Window window, global const float4* restrict nodes,
                    Lookup lookup, int width, int height, float span, int border, int channels,
                    global float* restrict rectified) {
  const int x = get_global_id(0);
  const int y = get_global_id(1);
  if (x >= width || y >= height) return;
  const float2 pixel = looked_up(nodes, lookup, (float2)(x, y), 0).xy;
  float3 colour = 0;
  for (int band = 0; band < (channels == 1 ? CHANNELS : 1); band += 3)
    colour += colour_of(picture, window, band, pixel, span, border);
  if (channels == 1) rectified[y * width + x] = dot(colour, 1);
  if (channels == 3) vstore3(CHANNELS < 3 ? colour.xxx : colour, y * width + x, rectified);
}
