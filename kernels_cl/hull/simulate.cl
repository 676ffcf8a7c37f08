#include "common/random.cl"

// Red, green, blue and three infrared bands of water, woods, fields and a town.
constant uchar spectra[4][6] = {
    {25, 55, 95, 15, 10, 8}, {40, 85, 45, 170, 90, 40}, {150, 145, 85, 130, 160, 110}, {175, 165, 165, 110, 140, 150}};

kernel void render_land(int width, int height, int bands, uint seed, global uchar* raster, global uchar* classes,
                        global uchar* training) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  const size_t i = (size_t)y * width + x;
  const float2 place = (float2)((float)x / width, (float)y / height);
  const float rough = 0.09f * smooth_noise(seed, 6 * place) + 0.03f * smooth_noise(seed + 1, 23 * place);
  const int kind = distance(place, (float2)(0.6f, 0.55f)) + rough < 0.22f    ? 0
                   : distance(place, (float2)(0.22f, 0.25f)) + rough < 0.12f ? 3
                   : smooth_noise(seed + 2, 5 * place) > 3 * rough           ? 1
                                                                             : 2;
  uint stream = random_stream(seed, x, y);
  const float light = 0.9f + 0.2f * next_uniform(&stream);
  for (int band = 0; band < bands; ++band)
    raster[i * bands + band] = convert_uchar_sat_rte(light * spectra[kind][band] + 10 * next_uniform(&stream) - 5);
  classes[i] = kind + 1;
  training[i] = x % 64 < 24 && y % 64 < 24 ? kind + 1 : 0;
}
