#include "test/factor.cl"
#include "test/twice.cl"

kernel void scale(global const float* in, global float* out, int count) {
  const int i = get_global_id(0);
  if (i < count) out[i] = scaled(in[i]);
}

#ifdef BREAK_MAIN
float broken(void) { return undeclared_on_line_10; }
#endif
