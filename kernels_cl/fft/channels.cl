// From (rows, columns) to (columns, rows), which parts a picture's channels or joins them. WIDEN makes them complex.
kernel void transpose_values(global const SOURCE* restrict from, int rows, int columns, global TARGET* restrict to) {
  const int i = get_global_id(0);
  if (i >= rows * columns) return;
#if WIDEN
  to[i] = (float2)(from[i % rows * columns + i / rows], 0);
#else
  to[i] = from[i % rows * columns + i / rows];
#endif
}
