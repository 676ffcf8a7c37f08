// The first stage of the aFST: sums each block of BLOCK x BLOCK views along all of its slopes.
// The shifts are constants, so the loops unroll into straight code that loads each word once for all slopes.
#include "lightfield/words.cl"

#define SLOPES (2 * BLOCK - 1)
#define REACH (BLOCK / 2)
#define REACH_WORDS ((REACH * CHANNELS + LANES - 1) / LANES)

constant int shifts[SLOPES * BLOCK] = SHIFTS;

// Adds one row of the block's column u to those slopes that want it. `row` points at the work-item's own word.
INLINE void add_row(Tally* tallies, global const Word* row, int x, int words, int v, int u, int dy) {
  Word near[2 * REACH_WORDS + 2] = {0};
  UNROLL
  for (int i = -REACH_WORDS; i <= REACH_WORDS; ++i) {
    if ((uint)(x + i) < (uint)words) near[i + REACH_WORDS] = row[i];
  }
  UNROLL
  for (int slope = 0; slope < SLOPES; ++slope) {
    const int start = REACH_WORDS * LANES - shifts[slope * BLOCK + u] * CHANNELS;
    if (shifts[slope * BLOCK + v] == dy) {
      add_word(tallies + slope, window(near[start / LANES], near[start / LANES + 1], start % LANES));
    }
  }
}

kernel void merge_views(global const Word* restrict views, global Stored* restrict planes, Layout from, Layout to,
                        int blocks_across) {
  const uint index = get_global_id(0);
  const int block = get_global_id(1);
  const int plane_size = to.rows * to.words;
  if (index >= plane_size) return;
  const int x = (int)(index % to.words) - to.margin_words;
  const int y = (int)(index / to.words) - to.margin_rows;
  const Index view_size = from.rows * from.words;
  const int views_across = blocks_across * BLOCK;
  const Index first = (block / blocks_across * views_across + block % blocks_across) * BLOCK * view_size;

  Tally tallies[SLOPES];
  UNROLL
  for (int slope = 0; slope < SLOPES; ++slope) tallies[slope] = empty_tally();
  UNROLL
  for (int v = 0; v < BLOCK; ++v) {
    UNROLL
    for (int dy = -REACH; dy <= REACH; ++dy) {
      // A row beyond the picture has no words, which spares a branch and lets the loads overlap.
      const int words = (uint)(y - dy) < (uint)from.rows ? from.words : 0;
      const Index row = first + v * views_across * view_size + (Index)(y - dy) * from.words + x;
      UNROLL
      for (int u = 0; u < BLOCK; ++u) add_row(tallies, views + (INDEX)(row + u * view_size), x, words, v, u, dy);
    }
  }
  UNROLL
  for (int slope = 0; slope < SLOPES; ++slope) {
    planes[(Index)(block * SLOPES + slope) * plane_size + index] = narrow(sums_of(tallies[slope]));
  }
}
