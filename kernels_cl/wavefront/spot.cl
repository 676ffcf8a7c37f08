// One work-group measures one subaperture.
#include "common/lattice.cl"
#include "common/reduce.cl"
#include "common/sample.cl"
#include "wavefront/records.cl"

// At such a pitch, the spots' flanks reach their cells' rims.
INLINE bool is_crowded(Cells cells) { return pitch_of(cells) < 6.5f; }

INLINE float2 expected_place(Cells cells, Drift drift, int cell) {
  return cell_position(cells, cell_indices(cells, cell) + drift_at(drift, cell_indices(cells, cell)));
}

INLINE int2 in_square(int i, int reach) { return (int2)(i % (2 * reach + 1), i / (2 * reach + 1)) - reach; }
#define FOR_SQUARE(i, reach) FOR_GROUP (i, (2 * (reach) + 1) * (2 * (reach) + 1))

// The FWHM of a Gaussian spot, from the mean squared radius of what stands above a share `cut` of its top.
INLINE float width_of(float squared_radius, float cut) {
  const float depth = -log(clamp(cut, 1e-6f, 0.8f)), tail = exp(-depth), kept = 1 - tail * (1 + depth);
  const float variance = squared_radius / 2 * kept / (kept - tail * depth * depth / 2);
  return 2.3548f * sqrt(fmax(variance - 1 / 12.0f, 0.0f));
}

// A centre of gravity above a threshold moves in jerks as a small spot crosses the pixels. So it is refined to where a
// Gaussian window balances the spot, which is linear in the shift, blind to an even background, and keeps out most
// noise. The window is a little wider than the spot, and never so narrow that it feels the pixels.
INLINE float window_sigma(float width, float room) { return fmin(fmax(0.5f * width, 1.45f), fmax(room / 6, 1.0f)); }

// A pixel's share of the window's moments, at `away` sigmas from its middle.
INLINE float4 window_moments(float2 away, float light) {
  return light * native_exp(-dot(away, away) / 2) * (float4)(away, 1, dot(away, away) / 2);
}

// Newton's, in sigmas.
INLINE float2 window_step(float4 moments) {
  return moments.z > 0 ? clamp(moments.xy / fmax(moments.z - moments.w, 0.2f * moments.z), -1.0f, 1.0f) : 0;
}
