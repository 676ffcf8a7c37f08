// Fast paths, each beside its portable twin. host/runtime/fast_paths.cpp chooses.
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

// The lesser of each pair of 16-bit halves, which must be below 0x7c00. Such numbers have the same order as the
// half-precision floats with their bits.
INLINE uint min_halves(uint a, uint b) {
#if NVIDIA_HALVES >= 90
  asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#elif NVIDIA_HALVES
  asm("min.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return as_uint(min(as_ushort2(a), as_ushort2(b)));
#endif
}

// Stores what will not be read again before the cache has forgotten it anyway.
INLINE void store_streaming(global uint4* place, uint4 words) {
#if NVIDIA_DP4A
  asm volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(place), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
               : "memory");
#else
  *place = words;
#endif
}

// The upper halves of `low` below the lower halves of `high`.
INLINE uint4 straddling(uint4 low, uint4 high) { return low >> 16 | high << 16; }

// A word's bytes as floats, for sums of products. Each factor must first be multiplied by BYTE_FACTOR, and the sum at
// last by BYTE_SUM_FACTOR. A GPU's conversion unit is slow: NVIDIA's cards take a byte for the denormal float that it
// is, at full speed, and others for the low bits of a float above 2^23.
#define BYTE_FACTOR (NVIDIA_DP4A ? 0x1p126f : 1)
#define BYTE_SUM_FACTOR (NVIDIA_DP4A ? 0x1p23f : 1)
INLINE float scaled_byte(uint word, int byte) {
#if NVIDIA_DP4A
  asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(0x4440 + byte));
  return as_float(word);
#else
  return as_float(0x4b000000u | (word >> 8 * byte & 255)) - 0x1p23f;
#endif
}
