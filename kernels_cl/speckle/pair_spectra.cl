// Two frames share each complex transform, of BINNING x BINNING pixel sums.
#include "speckle/layout.cl"

#if HALF
#define DETAIL half
#define DETAIL_AT vload_half
#else
#define DETAIL float
#define DETAIL_AT(i, values) (values)[i]
#endif

// Most tiles need no mirroring, which would take longer than all the rest.
INLINE bool lies_inside(int2 start, Slab slab) {
  return start.x >= 0 && start.x + SIDE <= slab.width && start.y >= slab.first_row &&
         start.y + SIDE <= slab.first_row + slab.rows;
}

INLINE int row_in(Slab slab, int y, bool inside) {
  return inside ? y - slab.first_row : clamp(mirrored(y, slab.height) - slab.first_row, 0, slab.rows - 1);
}

// What is left of a shift after whole pixels. The low bands take that too, since it would pass for seeing.
INLINE float2 finely_shifted(float2 value, int2 k, float2 shift) {
  if (BINNING == 1) return value;
  const float angle = 2 * M_PI_F / SIDE * dot(convert_float2(k), shift - rint(shift)), square = angle * angle;
  // The angle is under 1.2, where these series are good to 1e-4.
  return times(value, (float2)(1 - square / 2 * (1 - square / 12 * (1 - square / 30)),
                               angle * (1 - square / 6 * (1 - square / 20 * (1 - square / 42)))));
}

// What the window makes of a tile's mean at a bin; `leak` is the window's spectrum over its sum. The mean itself is
// kept at frequency zero.
INLINE float2 spread_at(int2 k, global const float2* restrict leak, float window_sum) {
  const int2 at = k & (SIDE / BINNING - 1);
  return squared(k) ? times(leak[at.x], leak[at.y]) : (float2)(1 - 1 / window_sum, 0);
}

// Each frame's bin without its mean, from the shared transform at that bin, at the opposite one and at zero.
INLINE float4 parted(float2 here, float2 opposite, float2 zero, float2 spread, int2 k, global const float2* shifts) {
  return (float4)(finely_shifted((here + conjugate(opposite)) / 2 - zero.x * spread, k, shifts[0]),
                  finely_shifted(times_i(conjugate(opposite) - here) / 2 - zero.y * spread, k, shifts[1]));
}
