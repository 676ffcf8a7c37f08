// Gives each pixel the class that a method's `decide` chooses, and counts them.
#include "classify/box.cl"

// After the classes' counts come those of pixels in no class, without data, and beyond the bounds.
#define UNCLASSED CLASSES
#define MISSING (CLASSES + 1)
#define STRANGE (CLASSES + 2)
#define LOCAL_COUNTS (CLASSES < 1024 ? CLASSES + 3 : 1024)

// Returns an index among the classes, or UNCLASSED. It need not work out a confidence unless it `rates`. With
// SHARES, the classes' `shares` are 0, and it fills in those that it can.
INLINE int decide(const float* features, global const float* restrict numbers, global const int* restrict indices,
                  bool rates, float* confidence, global float* shares, local const Box* box);

INLINE void add_count(int index, int count, local uint* near, global uint* counts) {
  if (count > 0) index < LOCAL_COUNTS ? atomic_add(near + index, count) : atomic_add(counts + index, count);
}

// With SHARES, those of the strip's pixels go into a `ring` buffer, and are NaN where a pixel has no data. With SORTED,
// pixels are taken in that `order`.
GROUP_KERNEL void classify(global const SOURCE* restrict strip, long pixels, global const int* restrict order,
                           global const float* restrict numbers, global const int* restrict indices,
                           global const int* restrict class_labels, global const float2* restrict bounds,
                           global LABEL* restrict labels, global float* restrict confidences,
                           global float* restrict ring, long ring_start, long ring_pixels, global uint* counts) {
  local uint near[LOCAL_COUNTS];
  local Box box;
  FOR_GROUP (i, LOCAL_COUNTS) near[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const long first = (long)group_index(0) * GROUP * EACH + get_local_id(0);
  const long end = min(first + GROUP * EACH, pixels);
#if SORTED
  measure_box(strip, order, first, end, &box);
  walk_box((global const int2*)indices, &box);
#endif
  int run_class = 0, run_length = 0, strange_count = 0;
  for (long turn = first; turn < end; turn += GROUP) {
    const long i = SORTED ? order[turn] : turn;
    float features[USED], confidence = NAN;
    const bool has_data = load_features(strip + i * BANDS, features);
    bool strange = false;
    for (int k = 0; k < USED; ++k) strange |= features[k] < bounds[k].x || features[k] > bounds[k].y;
    global float* shares = SHARES ? ring + (ring_start + i) % ring_pixels * CLASSES : 0;
    for (int c = 0; c < (SHARES ? CLASSES : 0); ++c) shares[c] = has_data ? 0 : NAN;
    const int index =
        has_data ? decide(features, numbers, indices, SHARES || confidences != 0, &confidence, shares, &box) : MISSING;
    labels[i] = index < CLASSES ? class_labels[index] : UNKNOWN_LABEL;
    if (confidences) confidences[i] = confidence;
    if (index != run_class) {
      add_count(run_class, run_length, near, counts);
      run_length = 0;
    }
    run_class = index;
    ++run_length;
    strange_count += strange && index != MISSING;
  }
  add_count(run_class, run_length, near, counts);
  add_count(STRANGE, strange_count, near, counts);
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, LOCAL_COUNTS) {
    if (near[i] > 0) atomic_add(counts + i, near[i]);
  }
}
