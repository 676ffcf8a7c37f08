// Puts a grid's views in the usual order. `sources` has the stored place of each.
kernel void reorder_views(global const SOURCE* restrict stored, global const int* restrict sources, int values,
                          global SOURCE* restrict ordered) {
  const size_t i = get_global_id(0);
  const size_t view = get_global_id(1);
  if (i < values) ordered[view * values + i] = stored[(size_t)sources[view] * values + i];
}
