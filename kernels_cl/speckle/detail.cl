// Parts each frame into a smooth background and the detail that tiles restore. A tile's window would make an edge as
// strong as the limb leak into all frequencies.
#include "common/reduce.cl"
#include "speckle/frames.cl"

INLINE float gaussian(int distance, float sigma) { return exp(-0.5f * distance * distance / (sigma * sigma)); }

// With the weights, since some blocks may have no value.
kernel void smooth_rows(global const float2* blocks, int2 size, float sigma, global float2* smoothed) {
  const int x = get_global_id(0), y = get_global_id(1), reach = (int)(3.5f * sigma) + 1;
  if (x >= size.x || y >= size.y) return;
  const size_t row = (get_global_id(2) * size.y + y) * size.x;
  float2 sum = 0;
  for (int i = -reach; i <= reach; ++i) {
    const float2 block = blocks[row + mirrored(x + i, size.x)];
    if (block.y > -2) sum += gaussian(i, sigma) * (float2)(block.x, 1);
  }
  smoothed[row + x] = sum;
}

kernel void smooth_columns(global const float2* blocks, global const float2* smoothed, int2 size, float sigma,
                           global const Selection* selection, global float* backgrounds, global float* details) {
  const int x = get_global_id(0), y = get_global_id(1), reach = (int)(3.5f * sigma) + 1;
  if (x >= size.x || y >= size.y) return;
  const size_t column = get_global_id(2) * size.y * size.x + x, at = column + y * size.x;
  float2 sum = 0;
  for (int i = -reach; i <= reach; ++i) sum += gaussian(i, sigma) * smoothed[column + mirrored(y + i, size.y) * size.x];
  const float background = sum.y > 0 ? sum.x / sum.y : 0;
  backgrounds[at] = background;
  details[at] = blocks[at].y > -2 ? (blocks[at].x - background) / selection->scale : 0;
}

INLINE float between_blocks(global const float* blocks, int2 size, int2 at, Slot slot) {
  const float2 place = convert_float2(at) + (float2)(slot.x, slot.y) / BLOCK, part = place - floor(place);
  const int2 low = clamp(convert_int2_rtn(place), (int2)0, size - 1),
             high = clamp(convert_int2_rtn(place) + 1, (int2)0, size - 1);
  blocks += (size_t)slot.frame * size.x * size.y;
  return mix(mix(blocks[low.y * size.x + low.x], blocks[low.y * size.x + high.x], part.x),
             mix(blocks[high.y * size.x + low.x], blocks[high.y * size.x + high.x], part.x), part.y);
}

// The means over the aligned frames of the background, and of the whole blocks.
kernel void mean_blocks(global const float* backgrounds, global const float* details, int2 size,
                        global const Selection* selection, global const Slot* slots, global float* background,
                        global float* whole) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  float2 sums = 0;
  for (int i = 0; i < selection->used; ++i)
    sums += slots[i].gain *
            (float2)(between_blocks(backgrounds, size, at, slots[i]), between_blocks(details, size, at, slots[i]));
  sums /= max(selection->used, 1);
  background[at.y * size.x + at.x] = sums.x;
  whole[at.y * size.x + at.x] = sums.x + selection->scale * sums.y;
}

kernel void start_tiles(global const float* background, Tiling tiling, global Tile* tiles) {
  const int index = get_global_id(0);
  if (index >= tiling.columns * tiling.rows) return;
  const int2 middle = tile_origin(tiling, index) + tiling.side / 2;
  const Tile tile = {spline_at(background, (int2)(tiling.width, tiling.height) / BLOCK, middle.x, middle.y)};
  tiles[index] = tile;
}

// Fills `rows` of the aligned frames' detail, slot by slot, from `first_row` on. A work-item does BLOCK rows of COLUMNS
// columns that are `apart`, and share the spline's weights of each row.
kernel void take_detail(global const SOURCE* restrict burst, global const float2* restrict correction, Slab slab,
                        global const float* restrict backgrounds, global const Selection* restrict selection,
                        global const Slot* restrict slots, int first_row, int rows, int apart,
                        global half* restrict detail) {
  const int column = get_global_id(0), top = get_global_id(1) * BLOCK;
  if (column >= apart || top >= rows || get_global_id(2) >= selection->used) return;
  const Slot slot = slots[get_global_id(2)];
  const Frame frame = frame_of(burst, correction, slab, slot.frame, slot.y);
  const int2 size = (int2)(slab.width, slab.height) / BLOCK;
  const int x = column + slot.x, first_block = (int)floor(in_blocks(first_row + top + slot.y)) - 1;
  const float factor = slot.gain / selection->scale;
  backgrounds += (size_t)slot.frame * size.x * size.y, detail += get_global_id(2) * rows * slab.width;
  float along[COLUMNS][5];
  UNROLL
  for (int k = 0; k < COLUMNS; ++k) {
    UNROLL
    for (int j = 0; j < 5; ++j) along[k][j] = spline_along(backgrounds, size, x + k * apart, first_block + j);
  }
  for (int row = top; row < min(top + BLOCK, rows); ++row) {
    const int y = first_row + row + slot.y;
    float values[COLUMNS];
    UNROLL
    for (int k = 0; k < COLUMNS; ++k) {
      // As offsets from one of them, so that the weights' rounding does not count on a bright level.
      float background = 0;
      UNROLL
      for (int j = 0; j < 5; ++j)
        background += spline_weight(in_blocks(y) - (first_block + j)) * (along[k][j] - along[k][2]);
      background += along[k][2];
      values[k] =
          value_at(frame, mirrored(x + k * apart, slab.width), mirrored(y, slab.height), background) - background;
    }
    UNROLL
    for (int k = 0; k < COLUMNS; ++k) {
      if (column + k * apart < slab.width)
        vstore_half(clamp(factor * values[k], -6e4f, 6e4f), row * slab.width + column + k * apart, detail);
    }
  }
}
