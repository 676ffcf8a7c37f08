// Removes small islands of disparity. Regions are trees of pixels, in which a parent has the lower index.
#include "common/vendor.cl"

#define RUN 16

INLINE bool joins(global const float* values, int a, int b, float tolerance) {
  return fabs(values[a] - values[b]) <= tolerance;
}

INLINE int root_of(global int* parents, int node) {
  for (int parent = load_shared(parents + node); parent != node;) {
    const int grandparent = load_shared(parents + parent);
    if (grandparent != parent) atomic_min(parents + node, grandparent);
    node = parent;
    parent = grandparent;
  }
  return node;
}

static void unite(global int* parents, int a, int b) {
  for (;;) {
    a = root_of(parents, a);
    b = root_of(parents, b);
    if (a == b) return;
    const int high = max(a, b);
    b = min(a, b);
    a = atomic_min(parents + high, b);
    if (a == high) return;
  }
}

// Joins short runs along the rows. Each pixel also gets the length of its run so far.
kernel void start_regions(global const float* restrict values, int width, int height, float tolerance,
                          global int* restrict parents, global int* restrict lengths) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  int start = i;
  while (start > i - x % RUN && joins(values, start, start - 1, tolerance)) --start;
  parents[i] = start;
  lengths[i] = i + 1 - start;
}

kernel void join_regions(global const float* restrict values, int width, int height, float tolerance,
                         global int* parents) {
  const int x = get_global_id(0), y = get_global_id(1), i = y * width + x, up = i - width;
  if (x >= width || y >= height) return;
  const bool beside = x > 0 && joins(values, i, i - 1, tolerance);
  if (beside && x % RUN == 0) unite(parents, i, i - 1);
  if (y == 0 || !joins(values, i, up, tolerance)) return;
  if (!(beside && joins(values, i - 1, up - 1, tolerance) && joins(values, up, up - 1, tolerance)))
    unite(parents, i, up);
}

// A work-item has the runs of RUN pixels, so that few groups ask for a large region's root. Counting stops at `least`,
// which spares such a region's counter.
kernel void count_regions(global int* parents, global const int* restrict lengths, int width, int height, int least,
                          global int* sizes) {
  const int x = get_global_id(0) * RUN, y = get_global_id(1);
  if (x >= width || y >= height) return;
  for (int start = y * width + min(x + RUN, width); start > y * width + x;) {
    const int length = lengths[start - 1], root = root_of(parents, start -= length);
    atomic_min(parents + start, root);
    if (load_shared(sizes + root) < least) atomic_add(sizes + root, length);
  }
}

kernel void drop_small_regions(global const int* restrict parents, global const int* restrict sizes, int count,
                               int least, global float* restrict values) {
  const int i = get_global_id(0);
  if (i < count && sizes[parents[parents[i]]] < least) values[i] = NAN;
}
