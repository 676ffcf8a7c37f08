kernel void to_float(global const SOURCE* restrict from, long count, global float* restrict to) {
  if (get_global_id(0) < count) to[get_global_id(0)] = from[get_global_id(0)];
}
