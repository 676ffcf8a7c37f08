// From the tiles' spectra to one picture. The image and the aligned mean share each transform.
#include "speckle/layout.cl"

// The still-air transfer function over the turbulent one, between the table's rows and rings.
INLINE float gain_at(global const float* table, int rows, int rings, float row, float rho) {
  const int below = min((int)row, rows - 2), ring = min((int)rho, rings - 2);
  const float2 turbulent = mix(log(vload2(0, table + below * rings + ring)),
                               log(vload2(0, table + (below + 1) * rings + ring)), row - below);
  const float2 gains = (log(vload2(0, table + rows * rings + ring)) - turbulent) / 2;
  return exp(mix(gains.x, gains.y, rho - ring));
}

// Also undoes what remains of the tile's mean shift. The result is conjugated, so that a forward transform serves.
kernel void compose_tiles(global const float4* restored, Band band, global const Tile* tiles, int first_tile, int side,
                          global const float* table, int rows, int rings, float2 range, global float2* packed) {
  const int i = get_global_id(0), index = first_tile + get_global_id(1);
  if (i >= side * side) return;
  const int2 k = (int2)(signed_bin(i % side, side), signed_bin(i / side, side));
  const float rho = sqrt((float)squared(k));
  float2 both = 0;
  if (rho > 0 && rho <= band.reach) {
    const Tile tile = tiles[index];
    const float row = (rows - 1) * clamp(log(tile.d_over_r0 / range.x) / log(range.y / range.x), 0.0f, 1.0f),
                sign = is_upper(k) ? 1 : -1;
    const float4 bin =
        restored[(size_t)index * band_size(band) + band_index(band, is_upper(k) ? k : -k)] * (float4)(1, sign, 1, sign);
    const float2 image = bin.x == 0 && bin.y == 0 ? 0 : bin.xy * gain_at(table, rows, rings, row, rho);
    both = times(image + times_i(bin.zw), phasor(-(k.x * tile.shift_x + k.y * tile.shift_y) / side));
  }
  packed[(size_t)get_global_id(1) * side * side + i] = conjugate(both) / (side * side);
}

// Adds a run of tiles to the sums of image, mean, D / r0 and weight. A tile weighs `hann` times its window, which
// therefore needs no dividing out.
kernel void add_tiles(global const float2* pictures, global const float4* restored, Band band, global const Tile* tiles,
                      int first_tile, int count, Tiling tiling, global const float* window, global const float* hann,
                      global float4* sums) {
  const int x = get_global_id(0), y = get_global_id(1), side = tiling.side;
  if (x >= tiling.width || y >= tiling.height) return;
  // Tiles are a quarter to half a side apart, unless there are just two.
  const int2 last = (int2)(tiling.columns, tiling.rows) - 1;
  const int2 nearest = min(
      ((int2)(x, y) + side / 8 + 1) * last / max((int2)(tiling.width, tiling.height) - 3 * side / 4, (int2)1), last);
  float4 sum = first_tile == 0 ? 0 : sums[y * tiling.width + x];
  for (int row = max(nearest.y - 4, 0); row <= nearest.y; ++row) {
    const int v = y - tile_start(row, tiling.rows, tiling.height, side);
    for (int column = max(nearest.x - 4, 0); column <= nearest.x && v >= 0 && v < side; ++column) {
      const int u = x - tile_start(column, tiling.columns, tiling.width, side), index = row * tiling.columns + column;
      if (u < 0 || u >= side || index < first_tile || index >= first_tile + count) continue;
      const Tile tile = tiles[index];
      const float level = tile.level + tile.scale * restored[(size_t)index * band_size(band) + band_index(band, 0)].z;
      const float2 detail = tile.scale * conjugate(pictures[((size_t)(index - first_tile) * side + v) * side + u]);
      sum += hann[u] * hann[v] *
             (window[u] * window[v] * (float4)(level, level, tile.d_over_r0, 1) + (float4)(detail, 0, 0));
    }
  }
  sums[y * tiling.width + x] = sum;
}

kernel void finish_mosaic(global const float4* sums, int count, float diameter, global float* image, global float* r0,
                          global float* mean) {
  const int i = get_global_id(0);
  if (i >= count) return;
  const float4 values = sums[i] / sums[i].w;
  image[i] = values.x;
  if (mean) mean[i] = values.y;
  if (r0) r0[i] = diameter / values.z;
}
