// From the tiles' spectra to one picture. The image and the aligned mean share each transform.
#include "common/reduce.cl"
#include "speckle/table.cl"

// Also undoes what remains of the tile's mean shift. The result is conjugated, so that a forward transform serves.
kernel void compose_tiles(global const float4* restored, global const float4* means, Band band,
                          global const Tile* tiles, int first_tile, int side, global const float2* log_gains,
                          Table table, global float2* packed) {
  const int i = get_global_id(0), index = first_tile + get_global_id(1);
  if (i >= side * side) return;
  const int2 k = (int2)(signed_bin(i % side, side), signed_bin(i / side, side));
  const float rho = sqrt((float)squared(k));
  float2 both = 0;
  if (rho > 0 && rho <= band.reach) {
    const Tile tile = tiles[index];
    const float2 sign = (float2)(1, is_upper(k) ? 1 : -1);
    const size_t at = (size_t)index * band_size(band) + band_index(band, is_upper(k) ? k : -k);
    const float4 bin = restored[at];
    const float2 gains = any(bin != 0) ? gains_at(log_gains, table, tile.fade, tile.d_over_r0, rho) : 0;
    const float2 back = phasor(-(k.x * tile.shift_x + k.y * tile.shift_y) / side);
    both = times(sign * gains.x * bin.xy + times_i(sign * means[at].xy), back) +
           sign * fmin(gains.y, gains.x * means[at].z) * bin.zw;
  }
  packed[(size_t)get_global_id(1) * side * side + i] = conjugate(both) / (side * side);
}

// Adds a run of tiles to the sums of the image's and the mean's detail, D / r0 and weight. A tile weighs `hann` times
// its window, which therefore needs no dividing out.
kernel void add_tiles(global const float2* pictures, global const float4* means, Band band, global const Tile* tiles,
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
      const float level = means[(size_t)index * band_size(band) + band_index(band, 0)].x;
      const float2 detail = conjugate(pictures[((size_t)(index - first_tile) * side + v) * side + u]);
      sum += hann[u] * hann[v] *
             (window[u] * window[v] * (float4)(level, level, tile.d_over_r0, 1) + (float4)(detail, 0, 0));
    }
  }
  sums[y * tiling.width + x] = sum;
}

// Onto a canvas of blocks: the aligned mean about its middle value, and beside it the tiles' detail.
kernel void spread_blocks(global const float* mean, global const float4* sums, int2 pixels,
                          global const Selection* selection, int2 canvas, global float2* spread) {
  const int2 size = pixels / BLOCK;
  if (get_global_id(0) >= canvas.x || get_global_id(1) >= canvas.y) return;
  const int x = from_canvas(get_global_id(0), size.x, canvas.x), y = from_canvas(get_global_id(1), size.y, canvas.y);
  float detail = 0;
  for (int i = 0; i < BLOCK * BLOCK; ++i) {
    const float4 sum = sums[(y * BLOCK + i / BLOCK) * pixels.x + x * BLOCK + i % BLOCK];
    detail += sum.x / sum.w / (BLOCK * BLOCK);
  }
  spread[get_global_id(1) * canvas.x + get_global_id(0)] =
      (float2)((mean[y * size.x + x] - mean[0]) / selection->scale, detail);
}

// The background of the restored image: what the frames' backgrounds took of the mean, over the mean's transfer
// function. What is larger than a tile comes from the mean alone, so that the flux is kept. The result is conjugated.
kernel void restore_background(global const float2* spectrum, int2 canvas, int side, float sigma,
                               global const Seeing* seeing, global const float2* log_gains, Table table,
                               global float2* restored) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= canvas.x || y >= canvas.y) return;
  const float2 here = spectrum[y * canvas.x + x],
               opposite = conjugate(spectrum[(canvas.y - y) % canvas.y * canvas.x + (canvas.x - x) % canvas.x]);
  const float2 mean = (here + opposite) / 2, detail = times_i(opposite - here) / 2;
  const float2 f = (float2)(signed_bin(x, canvas.x), signed_bin(y, canvas.y)) / convert_float2(canvas) / BLOCK;
  const float spread = 2 * M_PI_F * M_PI_F,
              jitter = seeing->xx * f.x * f.x + seeing->yy * f.y * f.y + 2 * seeing->xy * f.x * f.y;
  const float transfer =
      exp(-spread * jitter) / gains_at(log_gains, table, seeing->fade, seeing->d_over_r0, length(f) * side).x;
  // A hundred frames give the mean's transfer function to about a hundredth.
  const float gain = 1.001f * transfer / (transfer * transfer + 1e-3f);
  const float taken = exp(-spread * pown(sigma * BLOCK, 2) * dot(f, f)),
              alone = exp(-spread * pown(0.3f * side, 2) * dot(f, f));
  restored[y * canvas.x + x] = conjugate(gain * mix(taken, 1, alone) * mean - alone * detail) / (canvas.x * canvas.y);
}

kernel void take_background(global const float2* picture, int canvas_width, int2 size, global const float* mean,
                            global const Selection* selection, global float* background) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x < size.x && y < size.y)
    background[y * size.x + x] = mean[0] + selection->scale * picture[y * canvas_width + x].x;
}

// `detail` is without the background, in the selection's scale.
kernel void finish_mosaic(global const float4* sums, int2 pixels, global const Selection* selection,
                          global const float* background, global const float* mean_background, float diameter,
                          global float* image, global float* r0, global float* mean, global float* detail) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * pixels.x + x;
  if (x >= pixels.x || y >= pixels.y) return;
  const float4 values = sums[i] / sums[i].w;
  image[i] = selection->scale * values.x + spline_at(background, pixels / BLOCK, x, y);
  if (mean) mean[i] = selection->scale * values.y + spline_at(mean_background, pixels / BLOCK, x, y);
  if (r0) r0[i] = diameter / values.z;
  if (detail) detail[i] = values.x;
}

// Each group's highest mean of 2 x 2 pixels, and its lowest negated.
GROUP_KERNEL void find_extremes(global const float* image, int2 pixels, int groups, global float2* extremes) {
  local float4 scratch[GROUP];
  float4 tops = -INFINITY;
  FOR_GRID (i, pixels.x / 2 * (pixels.y / 2), groups) {
    global const float* corner = image + i / (pixels.x / 2) * 2 * pixels.x + i % (pixels.x / 2) * 2;
    tops.xy =
        fmax(tops.xy, (corner[0] + corner[1] + corner[pixels.x] + corner[pixels.x + 1]) * (float2)(0.25f, -0.25f));
  }
  tops = group_max(tops, scratch);
  if (get_local_id(0) == 0) extremes[group_index(0)] = tops.xy;
}
