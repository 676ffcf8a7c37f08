// One work-group measures one subaperture.
#include "common/lattice.cl"
#include "common/reduce.cl"
#include "common/sample.cl"

// `signal` is 0 where there is no spot.
typedef struct {
  float x, y, signal;
} Spot;

typedef struct {
  float spots, mean_x, mean_y, rms, largest;
} Summary;

INLINE float2 expected_place(Cells cells, Drift drift, int cell) {
  return cell_position(cells, cell_indices(cells, cell) + drift_at(drift, cell_indices(cells, cell)));
}

INLINE int2 in_square(int i, int reach) { return (int2)(i % (2 * reach + 1), i / (2 * reach + 1)) - reach; }
#define FOR_SQUARE(i, reach) FOR_GROUP (i, (2 * (reach) + 1) * (2 * (reach) + 1))
