// Census codes have a bit for each of 62 comparisons with a pixel's 9 x 7 neighbours. A match costs the bits that
// differ.
#include "common/base.cl"

#define MISSING (1UL << 63)
// What a match outside the picture costs: more than most true ones, and less than chance.
#define UNSEEN_COST 20

INLINE ulong code_at(global const ulong* restrict row, int x, int width) {
  return x >= 0 && x < width ? row[x] : MISSING;
}

INLINE int cost_of(ulong code, ulong other) { return (code | other) & MISSING ? UNSEEN_COST : popcount(code ^ other); }
