// The first stage of the aFST: sums each block of BLOCK x BLOCK views along all of its slopes.
// The shifts are constants, so the loops unroll into straight code that loads each word once for all slopes.
#include "lightfield/words.cl"

#define SLOPES (2 * BLOCK - 1)
#define REACH (BLOCK / 2)
#define REACH_WORDS ((REACH * CHANNELS + LANES - 1) / LANES)

constant int shifts[SLOPES * BLOCK] = SHIFTS;

// The views are counted in words if their rows are WHOLE_WORDS, and otherwise in values.
#define WORD_UNITS (WHOLE_WORDS ? 1 : LANES)

// The words about word x of a row, which has `length` units from `start` on.
INLINE void load_near(Word* near, global const Word* views, Index start, int length, int x) {
  const uint words = length > 0 ? (uint)(start % WORD_UNITS + length + WORD_UNITS - 1) / WORD_UNITS : 0;
  global const Word* own = views + (INDEX)(start / WORD_UNITS + x);
  UNROLL
  for (int i = -REACH_WORDS; i <= REACH_WORDS + !WHOLE_WORDS; ++i) {
    if ((uint)(x + i) < words) near[i + REACH_WORDS] = own[i];
  }
}

// Moves the words of a row that starts anywhere into place, and clears what belongs to other rows.
INLINE void align_near(Word* near, int skew, const Word* masks) {
  UNROLL
  for (int i = 0; i <= 2 * REACH_WORDS; ++i) near[i] = window(near[i], near[i + 1], skew) & masks[i];
}

// Adds one row of the block's column u to those slopes that want it.
INLINE void add_row(Tally* tallies, const Word* near, int v, int u, int dy) {
  UNROLL
  for (int slope = 0; slope < SLOPES; ++slope) {
    const int start = REACH_WORDS * LANES - shifts[slope * BLOCK + u] * CHANNELS;
    if (shifts[slope * BLOCK + v] == dy) {
      add_word(tallies + slope, window(near[start / LANES], near[start / LANES + 1], start % LANES));
    }
  }
}

kernel void merge_views(global const Word* restrict views, global Stored* restrict planes, Layout from, Layout to,
                        int row_values, int blocks_across) {
  const uint index = get_global_id(0);
  const int block = get_global_id(1);
  const int plane_size = to.rows * to.words;
  if (index >= plane_size) return;
  const int x = (int)(index % to.words) - to.margin_words;
  const int y = (int)(index / to.words) - to.margin_rows;
  const int row_units = WHOLE_WORDS ? from.words : row_values;
  const Index view_size = from.rows * row_units;
  const int views_across = blocks_across * BLOCK;
  const Index first = (block / blocks_across * views_across + block % blocks_across) * BLOCK * view_size;

  Word masks[2 * REACH_WORDS + 1];
  UNROLL
  for (int i = 0; i <= 2 * REACH_WORDS; ++i) {
    const int word = x + i - REACH_WORDS;
    const int values = word < 0 ? 0 : row_values - word * LANES;
    masks[i] = values >= LANES ? ULONG_MAX : ((Word)1 << max(values, 0) * LANE_BITS) - 1;
  }
  Tally tallies[SLOPES];
  UNROLL
  for (int slope = 0; slope < SLOPES; ++slope) tallies[slope] = empty_tally();
  UNROLL
  for (int v = 0; v < BLOCK; ++v) {
    UNROLL
    for (int dy = -REACH; dy <= REACH; ++dy) {
      // A row beyond the picture has no words, which spares a branch and lets the loads overlap.
      const int length = (uint)(y - dy) < (uint)from.rows ? row_units : 0;
      const Index row = first + v * views_across * view_size + (Index)(y - dy) * row_units;
      UNROLL
      for (int u = 0; u < BLOCK; ++u) {
        Word near[2 * REACH_WORDS + 2] = {0};
        load_near(near, views, row + u * view_size, length, x);
        if (!WHOLE_WORDS) align_near(near, (row + u * view_size) % LANES, masks);
        add_row(tallies, near, v, u, dy);
      }
    }
  }
  UNROLL
  for (int slope = 0; slope < SLOPES; ++slope) {
    planes[(Index)(block * SLOPES + slope) * plane_size + index] = narrow(sums_of(tallies[slope]));
  }
}
