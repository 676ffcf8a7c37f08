// The stage that joins a large prime number `base` of single rows, or its adjoint (`sign` -1). Over RUN rows a discrete
// line can take few shapes, so each run is summed once for each shape, and the lines add up those sums.
#include "radon/row_sums.cl"

// `shapes` has a bit for each row after which the line steps. `runs` is (blocks, runs in a block, shapes, offsets).
kernel void sum_runs(global const float* restrict rows, int first_block, int base, int offsets, int lowest, int sign,
                     global const int* restrict shapes, int shape_count, global float* restrict runs) {
  const int offset = lowest + get_global_id(0), run_count = (base + RUN - 1) / RUN;
  const int shape = get_global_id(1) % shape_count, run = get_global_id(1) / shape_count;
  if (offset >= offsets || run >= run_count) return;
  rows += ((first_block + get_global_id(2)) * base + run * RUN) * offsets;
  const int steps = shapes[shape];
  float sum = 0;
  UNROLL
  for (int k = 0; k < RUN; ++k) {
    const uint at = offset + sign * popcount(steps & ((1 << k) - 1));
    sum += run * RUN + k < base && at < offsets ? rows[k * offsets + at] : 0;
  }
  runs[((get_global_id(2) * run_count + run) * shape_count + shape) * offsets + offset] = sum;
}

// `lines` has, for each line and run, the shift at the run's start above the 8 bits of its shape's number.
kernel void join_runs(global const float* restrict runs, int first_block, int base, int offsets, int lowest, int sign,
                      global const int* restrict lines, int shape_count, global float* restrict rows) {
  const int line = get_global_id(1), run_count = (base + RUN - 1) / RUN;
  const int first = first_offset();
  if (line >= base || first >= offsets) return;
  runs += get_global_id(2) * run_count * shape_count * offsets, lines += line * run_count;
  float sums[EACH] = {0};
  for (int run = 0, next = lines[0]; run < run_count; ++run, runs += shape_count * offsets) {
    const int at = first + sign * (next >> 8);
    global const float* from = runs + (next & 255) * offsets;
    next = lines[min(run + 1, run_count - 1)];
    add_row(sums, from, at, lowest, lowest, offsets);
  }
  store_row(sums, rows + ((first_block + get_global_id(2)) * base + line) * offsets, first, offsets);
}
