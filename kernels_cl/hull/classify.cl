#include "hull/pixels.cl"

constant int used[USED] = USED_BANDS;

typedef struct {
  float centre[6];
  int first_facet, end_facet, label;
} Class;

// Their loads overlap, since no test comes between them.
#define FACETS_AT_ONCE 8

// A facet is its normal and its offset from the class's centre.
INLINE float depth_within(float8 facet, const float* offsets) {
  const float normal[6] = {facet.s0, facet.s1, facet.s2, facet.s3, facet.s4, facet.s5};
  float depth = facet.s6;
  for (int k = 0; k < USED; ++k) depth -= normal[k] * offsets[k];
  return depth;
}

// `counts` has a word for each class, and one for unknown.
kernel void classify(global const SOURCE* restrict strip, int width, global const Class* restrict classes,
                     int class_count, global const float8* restrict facets, float margin, global LABEL* restrict labels,
                     global uint* counts) {
  const int first = get_global_id(0) * RUN;
  int run_class = 0, run_length = 0;
  for (int x = first; x < min(first + RUN, width); ++x) {
    const size_t i = get_global_id(1) * width + x;
    global const SOURCE* pixel = strip + i * BANDS;
    bool has_data = false, finite = !IS_CLEAR;
    for (int k = 0; k < USED; ++k) has_data |= KNOWN(used[k]), finite &= isfinite((float)pixel[used[k]]);
    int best = class_count;
    float deepest = -margin;
    for (int c = 0; c < class_count && has_data && finite; ++c) {
      float offsets[USED], depth = INFINITY;
      for (int k = 0; k < USED; ++k) offsets[k] = pixel[used[k]] - classes[c].centre[k];
      const int last = classes[c].end_facet - 1;
      for (int f = classes[c].first_facet; f <= last && depth >= deepest; f += FACETS_AT_ONCE) {
        for (int j = 0; j < FACETS_AT_ONCE; ++j) depth = fmin(depth, depth_within(facets[min(f + j, last)], offsets));
      }
      if (depth > deepest || (depth == deepest && best == class_count)) best = c, deepest = depth;
    }
    labels[i] = best < class_count ? classes[best].label : 0;
    if (best != run_class && run_length > 0) atomic_add(counts + run_class, run_length), run_length = 0;
    run_class = best, ++run_length;
  }
  if (run_length > 0) atomic_add(counts + run_class, run_length);
}
