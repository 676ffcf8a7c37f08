// Puts like pixels together, by a counting sort over the cells of a k-d tree. The tree's nodes are numbered from 1,
// with node n above 2n and 2n + 1. A split is a threshold and a feature.
#include "classify/features.cl"
#include "common/reduce.cl"

#define SUMS (2 * USED + 1)

INLINE int node_at(int level, global const int2* restrict splits, const float* features) {
  int node = 1;
  for (int i = 0; i < level; ++i) {
    const int2 split = splits[node];
    node = 2 * node + (feature_at(features, split.y) > as_float(split.x));
  }
  return node;
}

// Sums each node's sample of the pixels, and their squares. `scales` take a feature's usual values to 0 to 255.
kernel void measure_nodes(global const SOURCE* restrict strip, int pixels, int samples, int level,
                          global const float2* restrict scales, global const int2* restrict splits, global uint* sums) {
  const uint sample = get_global_id(0);
  float features[USED];
  if (sample >= samples || !load_features(strip + (size_t)mul_hi(sample * 0x9e3779b9u, (uint)pixels) * BANDS, features))
    return;
  sums += node_at(level, splits, features) * SUMS;
  atomic_inc(sums);
  for (int k = 0; k < USED; ++k) {
    const uint byte = convert_uchar_sat((features[k] - scales[k].x) * scales[k].y + 0.5f);
    atomic_add(sums + 1 + 2 * k, byte);
    atomic_add(sums + 2 + 2 * k, byte * byte);
  }
}

// At the mean of the feature that varies most.
kernel void split_nodes(int level, global const float2* restrict scales, global const uint* restrict sums,
                        global int2* restrict splits) {
  const int node = (1 << level) + get_global_id(0);
  if (node >= 2 << level) return;
  sums += node * SUMS;
  const float count = max(sums[0], 1u);
  float widest = -INFINITY;
  int2 split = 0;
  for (int k = 0; k < USED; ++k) {
    const float mean = sums[1 + 2 * k] / count;
    const float variance = sums[2 + 2 * k] / count - mean * mean;
    if (variance > widest) split = (int2)(as_int(scales[k].x + mean / scales[k].y), k);
    widest = fmax(widest, variance);
  }
  splits[node] = split;
}

// Pixels without data go to SPARE_CELLS after the others, since one would have them all wait for its counter.
kernel void find_cells(global const SOURCE* restrict strip, int pixels, int depth, global const int2* restrict splits,
                       global int* counts, global ushort* restrict cells, global int* restrict ranks) {
  const int i = get_global_id(0);
  if (i >= pixels) return;
  float features[USED];
  const int cell = load_features(strip + (size_t)i * BANDS, features) ? node_at(depth, splits, features) - (1 << depth)
                                                                      : (1 << depth) + i / 32 % SPARE_CELLS;
  cells[i] = cell;
  ranks[i] = atomic_inc(counts + cell);
}

// From the cells' counts to their starts.
GROUP_KERNEL void start_cells(int count, global int* counts) {
  local int totals[GROUP];
  const int self = get_local_id(0);
  const int each = (count + GROUP - 1) / GROUP;
  const int end = min((self + 1) * each, count);
  int sum = 0;
  for (int i = self * each; i < end; ++i) sum += counts[i];
  totals[self] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  int start = 0;
  for (int i = 0; i < GROUP; ++i) start += i < self ? totals[i] : 0;
  for (int i = self * each; i < end; ++i) {
    const int own = counts[i];
    counts[i] = start;
    start += own;
  }
}

kernel void list_pixels(global const ushort* restrict cells, global const int* restrict ranks, int pixels,
                        global const int* restrict starts, global int* restrict order) {
  const int i = get_global_id(0);
  if (i < pixels) order[starts[cells[i]] + ranks[i]] = i;
}
