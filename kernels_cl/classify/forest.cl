// The vote of a forest. The indices are pairs: the number of trees, each tree's root, and the nodes. A node has its
// threshold, and the way to its two children above its feature's 10 bits; its sign bit sends a missing value to the
// second. A leaf has its class and 0. With MIXED_LEAVES, it has instead the row of its classes' shares in the numbers.
#include "classify/pixels.cl"

#if MIXED_LEAVES
typedef float Votes;
#else
typedef int Votes;
#endif

INLINE int leaf_from(global const int2* restrict pairs, int at, const float* features) {
  int2 node = pairs[at];
  while (node.y) {
    const float value = feature_at(features, node.y & 1023);
    const bool second = value > as_float(node.x) || (TAKES_MISSING && node.y < 0 && isnan(value));
    node = pairs[at += ((node.y & INT_MAX) >> 10) + second];
  }
  return node.x;
}

// Returns votes that some class has.
INLINE Votes add_vote(Votes* votes, int leaf, global const float* restrict numbers) {
  Votes own = CLASSES > FEW && !MIXED_LEAVES ? ++votes[leaf] : 0;
  if (MIXED_LEAVES) {
    for (int c = 0; c < CLASSES; ++c) own = max(own, votes[c] += numbers[leaf * CLASSES + c]);
  } else {
    UNROLL
    for (int c = 0; c < (CLASSES > FEW ? 0 : CLASSES); ++c) own = max(own, votes[c] += leaf == c);
  }
  return own;
}

INLINE int decide(const float* features, global const float* restrict numbers, global const int* restrict indices,
                  bool rates, float* confidence, global float* shares, local const Box* box) {
  global const int2* pairs = (global const int2*)indices;
  const int trees = pairs[0].x;
  Votes votes[CLASSES] = {0};
  Votes lead = 0;
#if SORTED
  const int open = box->open;
  for (int c = 0; c < CLASSES; ++c) lead = max(lead, votes[c] = box->votes[c]);
#define START_OF(tree) box->starts[tree]
#else
  const int open = trees;
#define START_OF(tree) pairs[tree + 1].x
#endif
  // A majority cannot be overturned.
  for (int tree = 0; tree < open && (rates || 2 * lead <= trees); ++tree)
    lead = add_vote(votes, leaf_from(pairs, START_OF(tree), features), numbers);
  int best = 0;
  Votes most = votes[0];
  for (int c = 0; c < CLASSES; ++c) {
    best = votes[c] > most ? c : best;
    most = max(most, votes[c]);
    if (SHARES) shares[c] = (float)votes[c] / trees;
  }
  *confidence = (float)most / trees;
  return best;
}
