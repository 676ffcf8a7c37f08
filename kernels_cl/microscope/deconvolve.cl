// The start of Richardson-Lucy iterations.

// `sources` has each view's place in the grid, or -1 for one to leave out. `known` is 1 where a view has a value.
kernel void take_views(global const SOURCE* restrict field, global const int* restrict sources, int values,
                       global float* restrict measured, global float* restrict known) {
  const size_t i = get_global_id(0), view = get_global_id(1);
  if (i >= values) return;
  const float value = sources[view] < 0 ? NAN : field[(size_t)sources[view] * values + i];
  measured[view * values + i] = isfinite(value) ? fmax(value, 0.0f) : NAN;
  known[view * values + i] = isfinite(value);
}

kernel void start_flat(global float* volume, int values) {
  if (get_global_id(0) < values) volume[get_global_id(1) * values + get_global_id(0)] = 1;
}
