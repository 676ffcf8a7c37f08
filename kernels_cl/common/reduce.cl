// Reductions over a work-group of GROUP work-items, a power of two. All of them must call, and all get the result.
#include "common/base.cl"

#define GROUP_KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
// A group's share of `count` items, when it is the only one, and when so many groups along x share them.
#define FOR_GROUP(i, count) for (int i = get_local_id(0); i < (count); i += GROUP)
#define FOR_GRID(i, count, groups) for (int i = get_global_id(0); i < (count); i += (groups)*GROUP)
// Likewise, when each work-item of a launch takes `each` of them.
#define FOR_SHARE(i, count, each) \
  for (int i = group_index(0) * GROUP * (each) + get_local_id(0), n = 0; n < (each) && i < (count); ++n, i += GROUP)

INLINE float4 group_reduce(float4 value, local float4* scratch, bool maximum) {
  const int self = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  scratch[self] = value;
  UNROLL
  for (int count = GROUP; count > 1; count /= 8) {
    const int next = max(count / 8, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (self < next) {
      UNROLL
      for (int i = next; i < count; i += next)
        value = maximum ? fmax(value, scratch[self + i]) : value + scratch[self + i];
      scratch[self] = value;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return scratch[0];
}

INLINE float4 group_sum(float4 value, local float4* scratch) { return group_reduce(value, scratch, false); }
INLINE float4 group_max(float4 value, local float4* scratch) { return group_reduce(value, scratch, true); }

// The index that came with the group's largest score; of equals, the last. It must be below 2^24.
INLINE int best_index(float score, int index, local float4* scratch) {
  const float best = group_max(score, scratch).x;
  return (int)group_max(score == best ? index : -1, scratch).x;
}
