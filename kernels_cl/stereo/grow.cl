// Region growing. Wave k searches only cells whose column + row + k is even, so no cell changes while a neighbour reads
// it, and the order of a wave's list does not matter. counts[k % 3] is the length of wave k's list.
#include "stereo/correlation.cl"

#define SEEDED (-2)
#define PLACE_BITS 15

INLINE bool is_near(int2 a, int2 b) { return abs(a.x - b.x) <= 2 && abs(a.y - b.y) <= 2; }

// Whether a neighbour's offset is news to a cell.
INLINE bool is_new(Cell cell, int2 offset) {
  return !(cell.score > 0 && is_near(cell.offset, offset)) && !is_near(cell.tried, offset);
}

INLINE int neighbour_of(Grid grid, int cell, int k) {
  const int i = cell % grid.columns + (k == 0) - (k == 1), j = cell / grid.columns + (k == 2) - (k == 3);
  return i < 0 || j < 0 || i >= grid.columns || j >= grid.rows ? -1 : j * grid.columns + i;
}

INLINE void enlist(Grid grid, int cell, int wave, global int* listed, global int* lists, global int* counts) {
  if (atomic_xchg(listed + cell, wave) != wave)
    lists[wave % 2 * grid.columns * grid.rows + atomic_inc(counts + wave % 3)] = cell;
}

kernel void clear_cells(Grid grid, global Cell* cells, global int* listed, global int* counts) {
  const int i = get_global_id(0);
  const Cell empty = {(int2)0, (int2)(1 << 20), 0, -3};
  if (i < 3) counts[i] = 0;
  if (i >= grid.columns * grid.rows) return;
  cells[i] = empty;
  listed[i] = -1;
}

// A seed is a cell, or -1, and an offset. No two are in one cell.
kernel void plant_seeds(Grid grid, global const int4* seeds, int count, global Cell* cells, global int* listed,
                        global int* lists, global int* counts) {
  if (get_global_id(0) >= count || seeds[get_global_id(0)].x < 0) return;
  const int4 seed = seeds[get_global_id(0)];
  cells[seed.x].tried = seed.yz;
  cells[seed.x].wave = SEEDED;
  enlist(grid, seed.x, (seed.x % grid.columns + seed.x / grid.columns) % 2, listed, lists, counts);
}

// A group searches `window` x `window` places for one cell at a time. A peak on their rim may be a slope, and is
// refused.
GROUP_KERNEL void grow_wave(Grid grid, int groups, int wave, int window, int threshold,
                            global const uchar* restrict left, global const uchar* restrict right,
                            global const Patch* restrict left_patches, global const Patch* restrict right_patches,
                            global Cell* cells, global int* listed, global int* lists, global int* counts) {
  local uint words[SIDE * WORDS], peak;
  const int count = counts[wave % 3];
  if (get_global_id(0) == 0) counts[(wave + 2) % 3] = 0;
  for (int n = group_index(0); n < count; n += groups) {
    const int index = lists[wave % 2 * grid.columns * grid.rows + n];
    const int2 corner = corner_of(grid, index);
    const Patch patch = left_patches[corner.y * grid.left.pitch + corner.x];
    const Cell own = cells[index];
    int2 guess = own.tried;
    int trust = own.wave == SEEDED ? INT_MAX : 0;
    UNROLL
    for (int k = 0; k < 4; ++k) {
      const int beside = neighbour_of(grid, index, k);
      const Cell other = cells[beside < 0 ? index : beside];
      if (other.wave == wave - 1 && other.score > trust && is_new(own, other.offset))
        guess = other.offset, trust = other.score;
    }
    load_template(left, grid.left.pitch, corner, words);
    if (get_local_id(0) == 0) peak = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    const int2 first = corner + guess - window / 2;
    const int start = max(first.x, 0) & ~3, runs = (first.x + window - start + RUN - 1) / RUN;
    uint best = 0;
    FOR_GROUP (i, trust > 0 && patch.scale > 0 ? runs * window : 0) {
      const int2 place = (int2)(start + i % runs * RUN, first.y + i / runs);
      if (!holds(grid.right, place)) continue;
      float scores[RUN] = {0};
      correlate_run(words, patch, right, right_patches, grid.right, place, scores);
      UNROLL
      for (int j = 0; j < RUN; ++j) {
        const uint x = place.x - first.x + j,
                   key = convert_uint_sat(65536 * scores[j]) << PLACE_BITS | (i / runs * window + x);
        best = max(best, x < window ? key : 0);
      }
    }
    if (best >> PLACE_BITS >= threshold) atomic_max(&peak, best);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    const int score = peak >> PLACE_BITS, at = peak % (1 << PLACE_BITS);
    const int2 inside = (int2)(at % window, at / window), offset = first + inside - corner;
    const bool better = score > own.score && min(inside.x, inside.y) > 0 && max(inside.x, inside.y) < window - 1;
    const Cell next = {better ? offset : own.offset, guess, better ? score : own.score,
                       better               ? wave
                       : own.wave == SEEDED ? -3
                                            : own.wave};
    if (get_local_id(0) == 0) cells[index] = next;
    FOR_GROUP (k, better ? 4 : 0) {
      const int beside = neighbour_of(grid, index, k);
      if (beside >= 0 && is_new(cells[beside], offset)) enlist(grid, beside, wave + 1, listed, lists, counts);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
