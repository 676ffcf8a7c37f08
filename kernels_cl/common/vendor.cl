// Fast paths, each beside its portable twin. The host's vendor_macros chooses.
#include "common/base.cl"

// `sum` plus the products of four pairs of bytes.
INLINE uint dot_bytes(uint a, uint b, uint sum) {
#if NVIDIA_DP4A
  asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  const uint4 products = convert_uint4(as_uchar4(a)) * convert_uint4(as_uchar4(b));
  return sum + products.x + products.y + products.z + products.w;
#endif
}

// A word that other work-items may be changing by atomic functions. An older value may come back.
INLINE int load_shared(volatile global int* word) { return WHOLE_WORD_LOADS ? *word : atomic_or(word, 0); }
