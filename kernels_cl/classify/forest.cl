// The vote of a forest. The indices are pairs: the number of trees, each tree's root, and the nodes. A node has its
// threshold, and the way to its two children above its feature's 10 bits; a leaf has its class and 0.
#include "classify/pixels.cl"

// A few features or votes stay in registers, if no variable indexes them.
#define FEW 8

INLINE float feature_at(const float* features, int index) {
  if (USED > FEW) return features[index];
  float value = features[0];
  // Conditionals would become a switch on ten bits, which Oclgrind runs wrongly.
  UNROLL
  for (int k = 1; k < (USED > FEW ? 0 : USED); ++k) value = select(value, features[k], index == k);
  return value;
}

INLINE int decide(const float* features, global const float* restrict numbers, global const int* restrict indices,
                  bool rates, float* confidence) {
  global const int2* pairs = (global const int2*)indices;
  const int trees = pairs[0].x;
  int votes[CLASSES] = {0};
  for (int tree = 1; tree <= trees; ++tree) {
    int at = pairs[tree].x;
    int2 node = pairs[at];
    while (node.y) node = pairs[at += (node.y >> 10) + (feature_at(features, node.y & 1023) > as_float(node.x))];
    int own = CLASSES > FEW ? ++votes[node.x] : 0;
    UNROLL
    for (int c = 0; c < (CLASSES > FEW ? 0 : CLASSES); ++c) own = max(own, votes[c] += node.x == c);
    // A majority cannot be overturned.
    if (!rates && 2 * own > trees) break;
  }
  int best = 0, most = votes[0];
  for (int c = 1; c < CLASSES; ++c) {
    if (votes[c] > most) best = c, most = votes[c];
  }
  *confidence = (float)most / trees;
  return best;
}
