// A control matrix times the shifts. Its rows are padded to whole vectors of eight, and each has a scale and an offset.
#include "wavefront/lost.cl"

typedef JOIN(MATRIX, 2) Pair;
typedef JOIN(MATRIX, 8) Eight;

// The spots whose values a work-item loads together.
#define AT_ONCE 5

INLINE float total_of(float8 values) { return dot(values.lo + values.hi, (float4)1); }

// The group after the last row's counts the flagged spots.
INLINE float4 share_of(int row, int rows, global const Eight* matrix, int vectors, global const float8* shifts) {
  float8 sums[4] = {0, 0, 0, 0};
  if (row >= rows) {
    FOR_GROUP (i, vectors) sums[0] += shifts[vectors + i];
    return (float4)(dot(sums[0].even, (float4)1), dot(sums[0].odd, (float4)1), 0, 0);
  }
  FOR_GROUP (i, vectors) {
    const float8 some = shifts[i];
    UNROLL
    for (int k = 0; k < 4; ++k) sums[k] += some * convert_float8(matrix[(size_t)(row + k) * vectors + i]);
  }
  return (float4)(total_of(sums[0]), total_of(sums[1]), total_of(sums[2]), total_of(sums[3]));
}

// The same from readings, which every group mends for itself. The last one leaves what mend_spots would.
INLINE float4 mended_share_of(int row, int rows, global const Pair* matrix, int vectors, global const float4* readings,
                              global const int* neighbours, int spots, float3 usual, global float2* shifts) {
  float4 sums = 0;
  for (int first = get_local_id(0); first < spots; first += AT_ONCE * GROUP) {
    float4 own[AT_ONCE];
    float8 factors[AT_ONCE];
    UNROLL
    for (int k = 0; k < AT_ONCE; ++k) {
      const int i = min(first + k * GROUP, spots - 1);
      global const Pair* column = matrix + (row < rows ? row : 0) * 4 * vectors + i;
      own[k] = readings[i];
      factors[k] = convert_float8((Eight)(column[0], column[4 * vectors], column[8 * vectors], column[12 * vectors]));
    }
    UNROLL
    for (int k = 0; k < AT_ONCE; ++k) {
      const int i = first + k * GROUP;
      if (i >= spots) break;
      const float4 spot = mended(i, own[k], usual, readings, neighbours);
      sums += row < rows ? spot.x * factors[k].even + spot.y * factors[k].odd : (float4)(spot.zw, 0, 0);
      if (row < rows) continue;
      shifts[i] = spot.xy;
      shifts[4 * vectors + i] = spot.zw;
    }
  }
  return sums;
}

// A group takes four rows. With MENDS, it starts from the sensor's readings. Row i goes to
// targets[i]; the targets after the rows' are outside the pupil. `control` is what an integrator keeps of its `state`,
// its gain, and its limits.
GROUP_KERNEL void multiply(global const Eight* matrix, global const float2* scales, int rows, int vectors,
                           global float8* shifts, global const float4* readings, global const int* neighbours,
                           int spots, float share, global const int* targets, int count, float4 control,
                           global float* state, int frame, global float* results, global float* flagged, int flags_at) {
  local float4 scratch[GROUP];
  const int first = 4 * group_index(0), self = get_local_id(0), row = first + self;
#if MENDS
  const float3 usual = usual_reading(readings, spots, share, scratch);
  const float4 sums = group_sum(mended_share_of(first, rows, (global const Pair*)matrix, vectors, readings, neighbours,
                                                spots, usual, (global float2*)shifts),
                                scratch);
#else
  const float4 sums = group_sum(share_of(first, rows, matrix, vectors, shifts), scratch);
#endif
  const float sum = self == 0 ? sums.x : self == 1 ? sums.y : self == 2 ? sums.z : sums.w;
  results += (size_t)frame * count;
  if (first >= rows) {
    if (self < 2) flagged[flags_at + 2 * frame + self] = sum;
    return;
  }
  FOR_GRID (i, count - rows, (rows + 3) / 4) results[targets[rows + i]] = NAN;
  if (self < 4 && row < rows) {
    float value = sum * scales[row].x - scales[row].y;
    if (state) value = state[row] = clamp(control.x * state[row] - control.y * value, control.z, control.w);
    results[targets[row]] = value;
  }
}
