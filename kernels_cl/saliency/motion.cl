// What moves against the rest. Each cell says how well each shift since the frame before fits it, the cells vote, and a
// cell stands out if no common shift fits it. The second axis of the work is the frame.
#include "common/reduce.cl"
#include "saliency/picture.cl"

#define FRAME get_global_id(1)
#define CELL 16
#define REACH 8
#define SPAN (2 * REACH + 1)
#define SHIFTS (SPAN * SPAN)
#define WINDOW (CELL + 2 * REACH)
// The camera's own shift is sought first, among squares of COARSE pixels.
#define COARSE 4
#define PAN_REACH 16
#define PAN_SPAN (2 * PAN_REACH + 1)

kernel void shrink_grey(global const SOURCE* restrict pictures, Size picture, Size size, global float* restrict greys) {
  const int i = get_global_id(0);
  if (i < count_of(size))
    greys[FRAME * count_of(size) + i] =
        dot(shrunk(pictures + FRAME * count_of(picture) * CHANNELS, picture, size, i), (float3)(0.3f, 0.59f, 0.11f));
}

kernel void keep_last(global const float* restrict greys, int count, int frames, global float* restrict previous) {
  const int i = get_global_id(0);
  if (i < count) previous[i] = greys[(size_t)(frames - 1) * count + i];
}

INLINE float grey_or_nan(Picture picture, int2 at) {
  return is_inside(picture, at.x, at.y) ? pixel_at(picture, at.x, at.y) : NAN;
}

// The frame before the first comes first.
kernel void coarsen(global const float* restrict greys, global const float* restrict previous, Size size,
                    global float* restrict coarse) {
  const int2 sides = sides_of(size) / COARSE;
  const int i = get_global_id(0);
  if (i >= sides.x * sides.y) return;
  global const float* corner =
      (FRAME ? greys + (FRAME - 1) * count_of(size) : previous) + COARSE * (i / sides.x * size.width + i % sides.x);
  float sum = 0;
  for (int k = 0; k < COARSE * COARSE; ++k) sum += corner[k / COARSE * size.width + k % COARSE] / (COARSE * COARSE);
  coarse[FRAME * sides.x * sides.y + i] = sum;
}

// A group has one shift of the whole picture, and leaves the mean change. Most of the picture must stay in view.
GROUP_KERNEL void try_pans(global const float* restrict coarse, Size size, global float* restrict changes) {
  local float4 scratch[GROUP];
  const int2 sides = sides_of(size) / COARSE,
             pan = (int2)(group_index(0) % PAN_SPAN, group_index(0) / PAN_SPAN) - PAN_REACH;
  const Picture before = picture_of(coarse, sides.x, sides.y, FRAME),
                now = picture_of(coarse, sides.x, sides.y, FRAME + 1);
  float4 sums = 0;
  FOR_GROUP (i, sides.x * sides.y) {
    const float change = fabs(now.values[i] - grey_or_nan(before, (int2)(i % sides.x, i / sides.x) + pan));
    if (!isnan(change)) sums.xy += (float2)(change, 1);
  }
  sums = group_sum(sums, scratch);
  if (get_local_id(0) == 0)
    changes[FRAME * PAN_SPAN * PAN_SPAN + group_index(0)] = 2 * sums.y > sides.x * sides.y ? sums.x / sums.y : INFINITY;
}

// In pixels. It is 0 unless another fits clearly better, as none does in a blank picture.
INLINE int2 pan_of(global const float* changes, local float4* scratch) {
  float least = INFINITY;
  int best = 0;
  FOR_GROUP (i, PAN_SPAN * PAN_SPAN) {
    const float change =
        changes[i] * (i == PAN_SPAN * PAN_SPAN / 2 ? 0.8f : 1) + (i == PAN_SPAN * PAN_SPAN / 2 ? 0 : FLT_MIN);
    best = change < least ? i : best;
    least = fmin(least, change);
  }
  best = best_index(-least, best, scratch);
  return COARSE * ((int2)(best % PAN_SPAN, best / PAN_SPAN) - PAN_REACH);
}

// A group has one cell. A fit is 1 unless the shift leaves clearly more error than the best one does, so blank cells
// and those that nothing fits agree with any shift. A cell's voice is the louder, the fewer shifts fit.
GROUP_KERNEL void fit_shifts(global const float* greys, global const float* previous, Size size,
                             global const float* restrict changes, global float* restrict fits,
                             global float* restrict voices) {
  local float4 scratch[GROUP];
  local float now[CELL * CELL], before[WINDOW * WINDOW], errors[SHIFTS];
  const int2 cells = (sides_of(size) + CELL - 1) / CELL;
  const int cell = group_index(0), frame = FRAME;
  const int2 corner = CELL * (int2)(cell % cells.x, cell / cells.x);
  const Picture earlier = picture_of(frame ? greys : previous, size.width, size.height, max(frame - 1, 0));
  const int2 pan = pan_of(changes + FRAME * PAN_SPAN * PAN_SPAN, scratch);
  float brightest = FLT_MIN;
  FOR_GROUP (i, CELL * CELL)
    brightest = fmax(brightest, fabs(now[i] = grey_or_nan(picture_of(greys, size.width, size.height, frame),
                                                          corner + (int2)(i % CELL, i / CELL))));
  FOR_GROUP (i, WINDOW * WINDOW)
    brightest =
        fmax(brightest, fabs(before[i] = grey_or_nan(earlier, corner + pan - REACH + (int2)(i % WINDOW, i / WINDOW))));
  const float gain = 1 / group_max(brightest, scratch).x;
  float least = INFINITY;
  FOR_GROUP (shift, SHIFTS) {
    float16 squares = 0, known = 0;
    for (int y = 0; y < CELL; ++y) {
      const float16 change = gain * (vload16(y, now) - vload16(0, before + (y + shift / SPAN) * WINDOW + shift % SPAN));
      squares += isnan(change) ? (float16)0 : change * change;
      known += isnan(change) ? (float16)0 : (float16)1;
    }
    const float8 sums = squares.lo + squares.hi, counts = known.lo + known.hi;
    // A change of a fiftieth of the brightness is taken for noise.
    errors[shift] = dot(sums.lo + sums.hi, (float4)1) / dot(counts.lo + counts.hi, (float4)1) + 4e-4f;
    least = fmin(least, errors[shift]);
  }
  least = -group_max(-least, scratch).x;
  const size_t index = (size_t)frame * cells.x * cells.y + cell;
  float total = 0;
  FOR_GROUP (shift, SHIFTS) total += fits[index * SHIFTS + shift] = exp(-2 * fmax(errors[shift] / least - 1.5f, 0.0f));
  total = group_sum(total, scratch).x;
  if (get_local_id(0) == 0) voices[index] = 1 / (total * total);
}

GROUP_KERNEL void count_votes(global const float* restrict fits, global const float* restrict voices, int cells,
                              global float* restrict votes) {
  local float4 scratch[GROUP];
  float sum = 0;
  FOR_GROUP (i, cells) sum += voices[FRAME * cells + i] * fits[(FRAME * cells + i) * SHIFTS + group_index(0)];
  sum = group_sum(sum, scratch).x;
  if (get_local_id(0) == 0) votes[FRAME * SHIFTS + group_index(0)] = sum;
}

// How many times more votes the commonest shift has than any that fits the cell, as a logarithm.
kernel void rate_cells(global const float* restrict fits, global const float* restrict votes, int cells,
                       global float* restrict rarity) {
  const size_t cell = FRAME * cells + get_global_id(0);
  if (get_global_id(0) >= cells) return;
  float commonest = FLT_MIN, support = FLT_MIN;
  for (int shift = 0; shift < SHIFTS; ++shift) {
    commonest = fmax(commonest, votes[FRAME * SHIFTS + shift]);
    support = fmax(support, votes[FRAME * SHIFTS + shift] * fits[cell * SHIFTS + shift]);
  }
  rarity[cell] = log(commonest / support);
}

kernel void smooth_cells(global const float* restrict rarity, Size cells, global float* restrict map) {
  const int i = get_global_id(0);
  if (i >= count_of(cells)) return;
  const Picture all = picture_of(rarity, cells.width, cells.height, FRAME);
  float sum = 0;
  UNROLL
  for (int k = 0; k < 9; ++k)
    sum += (k % 3 == 1 ? 2 : 1) * (k / 3 == 1 ? 2 : 1) *
           pixel_at(all, i % cells.width + k % 3 - 1, i / cells.width + k / 3 - 1);
  map[FRAME * count_of(cells) + i] = 1 - exp(-sum / 16);
}
