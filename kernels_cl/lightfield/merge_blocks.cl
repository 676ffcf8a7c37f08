// Any stage of the aFST: a plane of a larger block is the sum of one shifted plane from each of RADIX x RADIX
// smaller ones. The LAST stage divides by the number of views that saw each value.
#include "lightfield/words.cl"

#if RADIX <= 5
#define EACH_BLOCK UNROLL
#else
#define EACH_BLOCK
#endif

typedef struct {
  Layout from;
  Layout to;
  int from_slopes;
  int to_slopes;
  int blocks_across;  // of the larger blocks
  int channels;
  int row_values;
} Merge;

// The sum over a column of blocks, which all have the same shift along x. `start` counts values from the row's start.
INLINE Sums column_sum(global const Word* planes, Index first, Index step, Layout from, global const int* shifts, int y,
                       int start) {
  const int lanes = start & (LANES - 1);
  const int x = (start - lanes) / LANES;
  Tally tally = empty_tally();
  Word lows = 0, highs = 0;
  EACH_BLOCK
  for (int v = 0; v < RADIX; ++v) {
    const int row = y - shifts[v];
    const uint words = (uint)row < (uint)from.rows ? from.words : 0;
    global const Word* at = planes + (INDEX)(first + v * step + (Index)row * from.words + x);
    const Word low = (uint)x < words ? at[0] : 0;
    const Word high = (uint)(x + 1) < words ? at[1] : 0;
    if (COLUMN_FITS_LANE) {
      lows += low;
      highs += high;
    } else {
      add_word(&tally, window(low, high, lanes));
    }
  }
  return COLUMN_FITS_LANE ? widen(window(lows, highs, lanes)) : sums_of(tally);
}

// The views that saw a value are those of the `seen_along_x` columns and the `seen_along_y` rows of the grid.
kernel __attribute__((reqd_work_group_size(GROUP_WORDS, GROUP_ROWS, 1))) void merge_blocks(
    global const Word* restrict source, global Stored* restrict target, global const int* restrict shifts,
    global const Stored* restrict seen_along_x, global const float* restrict seen_along_y, Merge merge) {
  const Layout from = merge.from, to = merge.to;
  const int x = get_global_id(0), y = get_global_id(1), plane = get_global_id(2);
  if (x >= to.words || y >= to.rows || plane >= merge.blocks_across * merge.blocks_across * merge.to_slopes) return;
  const int block = LAST ? 0 : plane / merge.to_slopes;
  const int slope = plane - block * merge.to_slopes;
  const int from_slope = (slope - merge.to_slopes / 2) / RADIX + merge.from_slopes / 2;
  const int across = merge.blocks_across * RADIX;
  const int first_block = LAST ? 0 : (block / merge.blocks_across * across + block % merge.blocks_across) * RADIX;
  const Index plane_size = from.rows * from.words, block_size = plane_size * merge.from_slopes;
  const Index first = first_block * block_size + from_slope * plane_size;
  shifts += slope * RADIX;

  Sums sums = 0;
  EACH_BLOCK
  for (int u = 0; u < RADIX; ++u) {
    sums += column_sum(source, first + u * block_size, across * block_size, from, shifts,
                       y - to.margin_rows + from.margin_rows,
                       (x - to.margin_words + from.margin_words) * LANES - shifts[u] * merge.channels);
  }

  const Index row = (Index)plane * to.rows + y;
#if LAST
  const Stored means = narrow(sums) / (seen_along_x[plane * to.words + x] * seen_along_y[row]);
  if (merge.row_values % LANES == 0) {
    target[row * to.words + x] = means;
  } else {
    float lanes[LANES];
    JOIN(vstore, LANES)(means, 0, lanes);
    UNROLL
    for (int i = 0; i < LANES; ++i) {
      if (x * LANES + i < merge.row_values) ((global float*)target)[row * merge.row_values + x * LANES + i] = lanes[i];
    }
  }
#else
  target[row * to.words + x] = narrow(sums);
#endif
}
