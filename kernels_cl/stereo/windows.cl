// Chooses the levels that each square of WINDOW_PIXELS pixels is searched at, from a match of half the size.
#include "common/reduce.cl"
#include "common/sample.cl"
#include "common/window.cl"
#include "stereo/codes.cl"

// In bits to a pixel: a match that costs more is suspect, and a better level must cost less.
#define SUSPECT_COST 20
// A coarse level may be so far off.
#define SLACK 3
#define NO_LEVEL (-1)

INLINE int coarse_level(Picture coarse, int x, int y, int lowest) {
  const float disparity = pixel_at(coarse, x / 2, y / 2);
  return isnan(disparity) ? NO_LEVEL : max((int)rint(2 * disparity) - lowest, 0);
}

INLINE int cost_at(global const ulong* restrict left, global const ulong* restrict right, int width, int x, int y,
                   int disparity) {
  return cost_of(left[y * width + x], code_at(right + y * width, x - disparity, width));
}

// Codes of neighbouring rows say much the same, so a square takes every other row from twice its height.
INLINE int row_of(int top, int index, int height) { return clamp(top - WINDOW_PIXELS / 2 + 2 * index, 0, height - 1); }

// Poles and wires vanish from the coarse match, but show as pixels that it does not explain. A group takes the worst
// pixel of each row of a square, and tries those together at every level.
GROUP_KERNEL void find_thin_things(global const ulong* restrict left, global const ulong* restrict right, int width,
                                   int height, global const float* restrict coarse_values, int lowest, int levels,
                                   global int* restrict thin_levels) {
  local int worst[WINDOW_PIXELS];
  local int best;
  const Picture coarse = picture_of(coarse_values, width / 2, height / 2, 0);
  const int2 corner = (int2)(group_index(0), group_index(1)) * WINDOW_PIXELS;
  FOR_GROUP (row, WINDOW_PIXELS) worst[row] = 0;
  if (get_local_id(0) == 0) best = INT_MAX;
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, WINDOW_PIXELS * WINDOW_PIXELS) {
    const int x = min(corner.x + i % WINDOW_PIXELS, width - 1);
    const int y = row_of(corner.y, i / WINDOW_PIXELS, height);
    const int level = coarse_level(coarse, x, y, lowest);
    const int cost = level == NO_LEVEL ? SUSPECT_COST + 1 : cost_at(left, right, width, x, y, lowest + level);
    atomic_max(worst + i / WINDOW_PIXELS, (left[y * width + x] & MISSING ? 0 : cost) << 16 | x);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  int suspects = 0;
  for (int row = 0; row < WINDOW_PIXELS; ++row) suspects += worst[row] >> 16 > SUSPECT_COST;
  int least = INT_MAX;
  FOR_GROUP (level, 2 * suspects >= WINDOW_PIXELS ? levels : 0) {
    int sum = 0;
    UNROLL
    for (int row = 0; row < WINDOW_PIXELS; ++row) {
      if (worst[row] >> 16 > SUSPECT_COST)
        sum += cost_at(left, right, width, worst[row] & 0xffff, row_of(corner.y, row, height), lowest + level);
    }
    least = min(least, sum << 16 | level);
  }
  if (least >> 16 < SUSPECT_COST * suspects) atomic_min(&best, least);
  barrier(CLK_LOCAL_MEM_FENCE);
  const int square = group_index(1) * ((width + WINDOW_PIXELS - 1) / WINDOW_PIXELS) + group_index(0);
  if (get_local_id(0) == 0) thin_levels[square] = best == INT_MAX ? NO_LEVEL : best & 0xffff;
}

typedef struct {
  ulong runs;
  // A bit for each slot.
  int taken;
  int first_run, last_run;
} Choice;

// A run has the same slot in every window, so that paths keep its sums from square to square. If a run that was
// claimed before has that slot, it takes the opposite one.
INLINE void claim_run(Choice* choice, int run) {
  if (choice->taken == 0) choice->first_run = run;
  for (int slot = run; slot < run + WINDOW_RUNS; slot += WINDOW_RUNS / 2) {
    const int bit = 1 << slot % WINDOW_RUNS;
    if (!(choice->taken & bit)) {
      choice->taken |= bit;
      choice->runs |= (ulong)run << 8 * (slot % WINDOW_RUNS);
    }
    if (run_in(choice->runs, slot) == run) return;
  }
}

INLINE void claim_level(Choice* choice, int level) {
  if (level == NO_LEVEL) return;
  claim_run(choice, min(max(level - SLACK, 0) / 16, choice->last_run));
  claim_run(choice, min((level + SLACK) / 16, choice->last_run));
}

// Those of 16 places on a square about the middle.
INLINE void claim_ring(Choice* choice, Picture coarse, int2 middle, int radius, int lowest) {
  for (int k = 0; k < 25; ++k) {
    const int2 step = (int2)(k % 5, k / 5) - 2;
    const int2 place = middle + step * radius / 2;
    if (max(abs(step.x), abs(step.y)) == 2) claim_level(choice, coarse_level(coarse, place.x, place.y, lowest));
  }
}

// The square's own levels come first, then thin things, then ever further neighbours, which may show in its holes.
kernel void choose_windows(global const float* restrict coarse_values, global const int* restrict thin_levels,
                           int width, int height, int lowest, int levels, int pitch, global ulong* restrict windows) {
  const int2 square = (int2)(get_global_id(0), get_global_id(1));
  const int2 squares = ((int2)(width, height) + WINDOW_PIXELS - 1) / WINDOW_PIXELS;
  if (square.x >= squares.x || square.y >= squares.y) return;
  const Picture coarse = picture_of(coarse_values, width / 2, height / 2, 0);
  const int2 middle = square * WINDOW_PIXELS + WINDOW_PIXELS / 2;
  Choice choice = {0, 0, 0, (levels - 1) / 16};
  for (int radius = 2; radius <= WINDOW_PIXELS; radius *= 2) claim_ring(&choice, coarse, middle, radius, lowest);
  for (int k = 0; k < 9; ++k) {
    const int2 other = clamp(square + ((int2)(k / 3, k) + 1) % 3 - 1, (int2)0, squares - 1);
    claim_level(&choice, thin_levels[other.y * squares.x + other.x]);
  }
  // A pole goes on where it was not found.
  for (int k = 4; k < 12; ++k) {
    const int row = clamp(square.y + (k % 2 ? k / 2 : -k / 2), 0, squares.y - 1);
    claim_level(&choice, thin_levels[row * squares.x + square.x]);
  }
  for (int radius = 2 * WINDOW_PIXELS; radius <= 16 * WINDOW_PIXELS; radius *= 2)
    claim_ring(&choice, coarse, middle, radius, lowest);
  const int start = clamp(choice.first_run - WINDOW_RUNS / 2, 0, choice.last_run + 1 - WINDOW_RUNS);
  for (int run = start; run < start + WINDOW_RUNS; ++run) {
    if (!(choice.taken & 1 << run % WINDOW_RUNS)) claim_run(&choice, run);
  }
  for (int y = square.y * WINDOW_PIXELS; y < min((square.y + 1) * WINDOW_PIXELS, height); ++y)
    windows[y * (pitch / WINDOW_PIXELS) + square.x] = choice.runs;
}
