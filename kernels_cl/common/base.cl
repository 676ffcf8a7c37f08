#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define UNROLL _Pragma("unroll")
// Plain `inline` leaves some drivers with an undefined symbol.
#define INLINE static inline __attribute__((always_inline))

#ifdef __clang__
// Macros switch branches off by design, and UNROLL is only a wish.
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#pragma clang diagnostic ignored "-Wpass-failed"
#ifdef __x86_64__
// Vectors wider than the processor's never leave a program.
#pragma clang diagnostic ignored "-Wpsabi"
#endif
#endif

// The host divides a long launch into pieces with offsets. get_global_id counts those, and get_group_id does not.
INLINE size_t group_index(uint axis) { return get_group_id(axis) + get_global_offset(axis) / get_local_size(axis); }

// As convert_int2_sat_rte, for which PoCL 6.0 gives 0 in a kernel with barriers.
INLINE int2 nearest_whole(float2 place) { return convert_int2(rint(fmin(fmax(place, -1e6f), 1e6f))); }

// As vload, which PoCL splits into small pieces.
#define LOAD_UNALIGNED(type, address) (((global const struct __attribute__((packed)) { type value; }*)(address))->value)
