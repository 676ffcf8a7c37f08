// Choosing the frames, from blocks of BLOCK x BLOCK pixels.
#include "common/reduce.cl"
#include "speckle/frames.cl"

// Each block's mean, and its sharpness: the norm of its quarters' differences, or -1 if it is all one value.
// It is -2 if the block has no value at all.
kernel void measure_blocks(global const SOURCE* burst, global const float2* correction, Slab slab, int first_row,
                           int end_row, global float2* blocks) {
  const int columns = slab.width / BLOCK, x = get_global_id(0), y = first_row + get_global_id(1);
  if (x >= columns || y >= end_row) return;
  const Frame frame = frame_of(burst, correction, slab, get_global_id(2), 0);
  float sums[4] = {0}, counts[4] = {0}, low = INFINITY, high = -INFINITY;
  UNROLL
  for (int i = 0; i < BLOCK * BLOCK; ++i) {
    const int column = x * BLOCK + i % BLOCK, row = y * BLOCK + i / BLOCK,
              quarter = i / (BLOCK * BLOCK / 2) * 2 + i % BLOCK / (BLOCK / 2);
    const float value = corrected_at(frame, column, row);
    low = fmin(low, raw_at(frame, column, row));
    high = fmax(high, raw_at(frame, column, row));
    sums[quarter] += isfinite(value) ? value : 0;
    counts[quarter] += isfinite(value) ? 1 : 0;
  }
  const float4 sum = vload4(0, sums), count = vload4(0, counts), means = sum / count, steps = means - means.ywxz;
  const float norm = IS_FLOAT ? hypot(hypot(steps.x, steps.y), hypot(steps.z, steps.w)) : sqrt(dot(steps, steps));
  const float sharpness = isfinite(norm) ? norm : 0;
  blocks[(get_global_id(2) * (slab.height / BLOCK) + y) * columns + x] =
      (float2)(dot(sum, 1) / fmax(dot(count, 1), 1.0f), dot(count, 1) == 0 ? -2
                                                        : low < high       ? sharpness
                                                                           : -1);
}

// Each block's mean over the frames in which it is not one value, and the share of those.
kernel void typical_blocks(global const float2* blocks, int count, int frames, global float2* typical) {
  const int i = get_global_id(0);
  if (i >= count) return;
  float4 sums = 0;
  for (int frame = 0; frame < frames; ++frame) {
    const float2 block = blocks[(size_t)frame * count + i];
    sums.xyz += (float3)(block.y >= 0 ? (float2)(block.x, 1) : 0, block.x);
  }
  typical[i] = (float2)(sums.y > 0 ? sums.x / sums.y : sums.z / frames, sums.y / frames);
}

// `structure` is the rms of the blocks' means. A dead block is one value, and far from its usual one.
typedef struct {
  float level, sharpness, structure, dead, live;
} Sums;

GROUP_KERNEL void measure_frames(global const float2* blocks, global const float2* typical, int count,
                                 global Sums* frames) {
  local float4 scratch[GROUP];
  blocks += (size_t)group_index(0) * count;
  float4 means = 0, sums = 0;
  FOR_GROUP (i, count) means += (float4)(fabs(typical[i].x), blocks[i].x, blocks[i].y > -2 ? 1 : 0, 0);
  means = group_sum(means, scratch);
  const float usual = means.x / count, unit = isnormal(usual) ? usual : 1, level = means.y / fmax(means.z, 1.0f);
  FOR_GROUP (i, count) {
    const float2 block = blocks[i];
    const bool dead =
        block.y < 0 && typical[i].y > 0.5f && fabs(block.x - typical[i].x) > 0.4f * fmax(usual, fabs(typical[i].x));
    const float contrast = fmax(block.y, 0.0f) / unit, away = block.y > -2 ? (block.x - level) / unit : 0;
    sums += (float4)(contrast * contrast, away * away, dead, block.y >= 0);
  }
  sums = group_sum(sums, scratch);
  const Sums frame = {level, sums.x, unit * sqrt(sums.y / count), sums.z, sums.w};
  if (get_local_id(0) == 0) frames[group_index(0)] = frame;
}

INLINE bool precedes(float a, int i, float b, int j) { return a > b || (a == b && i < j); }

// A blank frame has far less structure than the best few, whatever its level. Of those that are left, one whose level
// is far from their median is bad too. One group keeps the sharpest `share` of the rest. `scores` gets each frame's
// sharpness, or -1 if it is bad.
GROUP_KERNEL void select_frames(global const Sums* frames, int count, int most_dead, float share,
                                global const float* times_of_frames, global int* ranks, global float* scores,
                                global Selection* selection, global Slot* slots) {
  local float4 scratch[GROUP];
  float4 fifth = -INFINITY, middle = 0, sound = 0;
  FOR_GROUP (i, count) scores[i] = frames[i].live > 0 && frames[i].dead <= most_dead ? frames[i].structure : -1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, count) {
    int rank = 0;
    for (int j = 0; j < count; ++j) rank += precedes(scores[j], j, scores[i], i);
    if (rank == min(4, count - 1)) fifth.x = scores[i];
  }
  const float structure = fmax(group_max(fifth, scratch).x, 0.0f), least = 0.15f * structure;
  FOR_GROUP (i, count) {
    int balance = 0;
    for (int j = 0; j < count; ++j)
      balance += scores[j] < least || j == i ? 0 : precedes(frames[j].level, j, frames[i].level, i) ? 1 : -1;
    if (scores[i] >= least && (balance == 0 || balance == -1)) middle.x = frames[i].level;
  }
  const float median = group_sum(middle, scratch).x;
  // Where the sky has been taken off, the level is mostly noise and says nothing of the transparency.
  const bool evens = median > 0.02f * structure;
  barrier(CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, count) {
    const float ratio = evens ? frames[i].level / median : 1;
    const bool good = scores[i] >= least && ratio > 0.5f && ratio < 2;
    scores[i] = good ? frames[i].sharpness / (ratio * ratio) : -1;
    sound.x += good;
  }
  const int good = (int)group_sum(sound, scratch).x, used = (int)rint(share * good);
  barrier(CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, count) {
    int rank = 0;
    for (int j = 0; j < count; ++j) rank += precedes(scores[j], j, scores[i], i);
    const Selection chosen = {used, i, count - good, isnormal(structure) ? 8 * structure : 1};
    ranks[i] = rank;
    if (rank == 0) *selection = chosen;
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, count) {
    int earlier = 0;
    for (int j = 0; j < i; ++j) earlier += ranks[j] < used;
    const Slot slot = {i, evens && scores[i] >= 0 ? median / frames[i].level : 1, .time = times_of_frames[i]};
    slots[ranks[i] < used ? earlier : ranks[i]] = slot;
  }
}

// A second burst takes the first one's frames, with a scale of its own.
kernel void follow_selection(global const Sums* frames, global const Selection* first, global Selection* selection) {
  if (get_global_id(0) > 0) return;
  Selection chosen = *first;
  chosen.scale = isnormal(frames[chosen.best].structure) ? 8 * frames[chosen.best].structure : 1;
  *selection = chosen;
}

kernel void copy_best(global const SOURCE* burst, global const float2* correction, Slab slab,
                      global const Selection* selection, global float* best) {
  const int x = get_global_id(0), y = slab.first_row + get_global_id(1);
  if (x < slab.width && y < slab.first_row + slab.rows)
    best[y * slab.width + x] = corrected_at(frame_of(burst, correction, slab, selection->best, 0), x, y);
}
