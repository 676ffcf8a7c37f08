// Each pixel takes the class with the most votes in the square of a radius around it.
#include "common/reduce.cl"

#pragma OPENCL FP_CONTRACT OFF

// `ring` holds rows of the classes' shares by their number modulo `ring_rows`. Each row has `values` of them.
kernel void sum_columns(global const float* restrict ring, int ring_rows, long values, int height, int first_row,
                        int radius, global float* restrict sums) {
  const long i = get_global_id(0);
  const int y = first_row + get_global_id(1);
  if (i >= values) return;
  float sum = 0;
  for (int row = max(y - radius, 0); row <= min(y + radius, height - 1); ++row)
    sum += fmax(ring[row % ring_rows * values + i], 0.0f);
  sums[get_global_id(1) * values + i] = sum;
}

// A pixel that had no class keeps none. `confidences` and `probabilities` may be null.
GROUP_KERNEL void choose_smoothed(global const float* restrict sums, global const float* restrict ring, int ring_rows,
                                  int width, int first_row, int radius, global const int* restrict class_labels,
                                  global LABEL* restrict labels, global float* restrict confidences,
                                  global float* restrict probabilities, global uint* counts) {
  local uint near[CLASSES];
  FOR_GROUP (c, CLASSES) near[c] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const int x = get_global_id(0);
  if (x < width) {
    const size_t line = get_global_id(1) * width, i = line + x;
    global const float* own = ring + ((first_row + get_global_id(1)) % ring_rows * width + x) * CLASSES;
    float most = -1, total = 0, own_total = 0;
    int best = 0;
    for (int c = 0; c < CLASSES; ++c) {
      float sum = 0;
      for (int column = max(x - radius, 0); column <= min(x + radius, width - 1); ++column)
        sum += sums[(line + column) * CLASSES + c];
      if (probabilities) probabilities[i * CLASSES + c] = sum;
      best = sum > most ? c : best;
      most = fmax(most, sum);
      total += sum;
      own_total += own[c];
    }
    for (int c = 0; c < CLASSES && probabilities; ++c) probabilities[i * CLASSES + c] /= own_total > 0 ? total : NAN;
    labels[i] = own_total > 0 ? class_labels[best] : UNKNOWN_LABEL;
    if (confidences) confidences[i] = own_total > 0 ? most / total : own_total;
    if (own_total > 0) atomic_inc(near + best);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (c, CLASSES) {
    if (near[c] > 0) atomic_add(counts + c, near[c]);
  }
}
