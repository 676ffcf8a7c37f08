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
