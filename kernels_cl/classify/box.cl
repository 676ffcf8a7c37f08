// A group's like pixels share the walk down a forest. Their bounding box goes down each tree first. Where it reaches a
// leaf, that tree votes once for all, and otherwise each pixel starts at the node that cuts the box.
#include "classify/features.cl"
#include "common/reduce.cl"

#if SORTED
typedef struct {
  int low[USED], high[USED];
  // A bit for each feature that some pixel lacks.
  uint lacking;
  int votes[CLASSES];
  // The trees that are still to be walked.
  int open;
  int starts[MOST_TREES];
} Box;

// Between a float's bits and a whole number in the same order, either way.
INLINE int reordered(int bits) { return bits < 0 ? bits ^ INT_MAX : bits; }

INLINE void measure_box(global const SOURCE* restrict strip, global const int* restrict order, long first, long end,
                        local Box* box) {
  FOR_GROUP (k, USED) {
    box->low[k] = reordered(as_int(INFINITY));
    box->high[k] = reordered(as_int(-INFINITY));
  }
  FOR_GROUP (c, CLASSES) box->votes[c] = 0;
  if (get_local_id(0) == 0) box->open = box->lacking = 0;
  float low[USED], high[USED];
  uint lacking = 0;
  UNROLL
  for (int k = 0; k < USED; ++k) high[k] = -(low[k] = INFINITY);
  for (long i = first; i < end; i += GROUP) {
    float features[USED];
    if (!load_features(strip + (size_t)order[i] * BANDS, features)) continue;
    UNROLL
    for (int k = 0; k < USED; ++k) {
      low[k] = fmin(low[k], features[k]);
      high[k] = fmax(high[k], features[k]);
      lacking |= (uint)(isnan(features[k]) != 0) << k;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL
  for (int k = 0; k < USED; ++k) {
    atomic_min(box->low + k, reordered(as_int(low[k])));
    atomic_max(box->high + k, reordered(as_int(high[k])));
  }
  if (lacking) atomic_or(&box->lacking, lacking);
  barrier(CLK_LOCAL_MEM_FENCE);
}

// The first node that sends the box both ways, or else a leaf.
INLINE int box_reaches(global const int2* restrict pairs, int at, local const Box* box) {
  for (int2 node = pairs[at]; node.y; node = pairs[at]) {
    const int k = node.y & 1023;
    const bool lacks = box->lacking >> k & 1;
    const bool first = as_float(reordered(box->low[k])) <= as_float(node.x) || (lacks && node.y >= 0);
    const bool second = as_float(reordered(box->high[k])) > as_float(node.x) || (lacks && node.y < 0);
    if (first && second) break;
    at += ((node.y & INT_MAX) >> 10) + second;
  }
  return at;
}

// Shares are added in the trees' own order, which every device then rounds alike.
INLINE void walk_box(global const int2* restrict pairs, local Box* box) {
  FOR_GROUP (tree, pairs[0].x) {
    const int at = box_reaches(pairs, pairs[tree + 1].x, box);
    if (MIXED_LEAVES || pairs[at].y) {
      const int place = atomic_inc(&box->open);
      box->starts[MIXED_LEAVES ? tree : place] = at;
    } else {
      atomic_inc(box->votes + pairs[at].x);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
#else
typedef int Box;
#endif
