// Descriptors all have one length, so the nearest is the one with the greatest product. The products are whole numbers
// that a float holds exactly, and so both shapes of the search agree to the bit.
#include "common/vendor.cl"

#define LENGTH 128
#define SQUARED_NORM (512 * 512)

// A search looks at all the queries, or else at those that `*listed` proposals name in their y. For each, and each of
// the parts of the others, it gives the greatest product, the second, and the first one's row.
#define SEARCH_ARGUMENTS                                                                                     \
  int query_count, global const int2 *proposals, global const int *listed, int other_count, int part_length, \
      int stride, global int4 *nearest

#if IN_LANES

kernel void widen(global const uchar* descriptors, int count, global float16* values) {
  const int i = get_global_id(0);
  if (i < count * (LENGTH / 16)) values[i] = convert_float16(vload16(i, descriptors));
}

// A work-item fills a processor's vectors with sixteen queries.
kernel void search(global const uchar* queries, global const float* others, SEARCH_ARGUMENTS) {
  const int first = 16 * get_global_id(0), count = proposals ? *listed : query_count;
  if (first >= count) return;
  float16 own[LENGTH];
  for (int lane = 0; lane < 16; ++lane) {
    const int query = min(first + lane, count - 1), row = proposals ? proposals[query].y : query;
    for (int k = 0; k < LENGTH; ++k) ((private float*)own)[16 * k + lane] = queries[row * LENGTH + k];
  }
  float16 best = 0, second = 0;
  int16 where = -1;
  for (int j = 0; j < other_count; j += 4) {
    global const float* other = others + j * LENGTH;
    float16 products[4] = {0, 0, 0, 0};
    for (int k = 0; k < LENGTH; ++k) {
      UNROLL
      for (int n = 0; n < 4; ++n) products[n] += own[k] * other[n * LENGTH + k];
    }
    UNROLL
    for (int n = 0; n < 4; ++n) {
      const float16 product = j + n < other_count ? products[n] : (float16)0;
      const int16 better = product > best;
      second = better ? best : product > second ? product : second;
      where = better ? (int16)(j + n) : where;
      best = better ? product : best;
    }
  }
  for (int lane = 0; lane < min(16, count - first); ++lane)
    nearest[first + lane] = (int4)((int)((private float*)&best)[lane], (int)((private float*)&second)[lane],
                                   ((private int*)&where)[lane], 0);
}

#else

kernel void search(global const uint4* queries, global const uint4* others, SEARCH_ARGUMENTS) {
  const int query = get_global_id(0), part = get_global_id(1);
  if (query >= (proposals ? *listed : query_count)) return;
  const int row = proposals ? proposals[query].y : query, end = min((part + 1) * part_length, other_count);
  uint4 own[LENGTH / 16];
  UNROLL
  for (int k = 0; k < LENGTH / 16; ++k) own[k] = queries[row * (LENGTH / 16) + k];
  int best = 0, second = 0, where = -1;
  for (int j = part * part_length; j < end; ++j) {
    uint sum = 0;
    UNROLL
    for (int k = 0; k < LENGTH / 16; ++k) {
      const uint4 other = others[j * (LENGTH / 16) + k];
      sum = dot_bytes(own[k].y, other.y, dot_bytes(own[k].x, other.x, sum));
      sum = dot_bytes(own[k].w, other.w, dot_bytes(own[k].z, other.z, sum));
    }
    const int product = sum;
    second = max(second, min(best, product));
    where = product > best ? j : where;
    best = max(best, product);
  }
  nearest[part * stride + query] = (int4)(best, second, where, 0);
}

#endif

// The nearest row, or -1 if another is almost as near.
INLINE int clearly_nearest(global const int4* nearest, int parts, int stride, float ratio) {
  int4 all = nearest[0];
  for (int part = 1; part < parts; ++part) {
    const int4 own = nearest[part * stride];
    all = (int4)(max(all.x, own.x), max(max(all.y, own.y), min(all.x, own.x)), own.x > all.x ? own.z : all.z, 0);
  }
  // Rounding leaves some descriptors a little longer than the norm.
  return all.x > all.y && max(SQUARED_NORM - all.x, 0) < ratio * ratio * (SQUARED_NORM - all.y) ? all.z : -1;
}

kernel void propose(global const int4* nearest, int count, int parts, int stride, float ratio, global int2* proposals,
                    global int* listed, global int* matches) {
  const int i = get_global_id(0);
  if (i >= count) return;
  matches[i] = -1;
  const int other = clearly_nearest(nearest + i, parts, stride, ratio);
  if (other >= 0) proposals[atomic_inc(listed)] = (int2)(i, other);
}

kernel void confirm(global const int4* nearest, int parts, int stride, float ratio, global const int2* proposals,
                    global const int* listed, global int* matches) {
  const int i = get_global_id(0);
  if (i < *listed && clearly_nearest(nearest + i, parts, stride, ratio) == proposals[i].x)
    matches[proposals[i].x] = proposals[i].y;
}
