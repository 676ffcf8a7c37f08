#include "common/base.cl"

INLINE float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
INLINE float2 conjugate(float2 a) { return (float2)(a.x, -a.y); }
INLINE float2 times_i(float2 a) { return (float2)(-a.y, a.x); }
// exp(2 pi i turns)
INLINE float2 phasor(float turns) { return (float2)(cospi(2 * turns), sinpi(2 * turns)); }
INLINE float turns_of(float2 a) { return a.x == 0 && a.y == 0 ? 0 : atan2pi(a.y, a.x) / 2; }
// The frequency of bin k of n, in NumPy's order.
INLINE int signed_bin(int k, int n) { return 2 * k < n ? k : k - n; }
