// Choosing the frames, from blocks of BLOCK x BLOCK pixels.
#include "common/reduce.cl"
#include "speckle/frames.cl"

// Each block's mean, and its sharpness: the norm of its quarters' differences, or -1 if it is all one value.
kernel void measure_blocks(global const SOURCE* burst, global const float2* correction, Slab slab, int first_row,
                           int end_row, global float2* blocks) {
  const int columns = slab.width / BLOCK, x = get_global_id(0), y = first_row + get_global_id(1);
  if (x >= columns || y >= end_row) return;
  const Frame frame = frame_of(burst, correction, slab, get_global_id(2));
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
      (float2)(dot(sum, 1) / fmax(dot(count, 1), 1.0f), low < high ? sharpness : -1);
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

// A frame's level, sharpness, dead blocks and live ones. A dead block is one value, and far from its usual one.
GROUP_KERNEL void measure_frames(global const float2* blocks, global const float2* typical, int count,
                                 global float4* frames) {
  local float4 scratch[GROUP];
  blocks += (size_t)group_index(0) * count;
  float4 sums = 0;
  FOR_GROUP (i, count) sums.x += fabs(typical[i].x);
  const float usual = group_sum(sums, scratch).x / count;
  sums = 0;
  FOR_GROUP (i, count) {
    const float2 block = blocks[i];
    const bool dead =
        block.y < 0 && typical[i].y > 0.5f && fabs(block.x - typical[i].x) > 0.4f * fmax(usual, fabs(typical[i].x));
    const float contrast = fmax(block.y, 0.0f) / (isnormal(usual) ? usual : 1);
    sums += (float4)(block.x, contrast * contrast, dead, block.y >= 0);
  }
  sums = group_sum(sums, scratch);
  if (get_local_id(0) == 0) frames[group_index(0)] = (float4)(sums.x / count, sums.yzw);
}

INLINE bool precedes(float a, int i, float b, int j) { return a > b || (a == b && i < j); }

// One group keeps the sharpest `share` of the sound frames. `scores` gets each frame's sharpness, or -1 if it is bad.
GROUP_KERNEL void select_frames(global const float4* frames, int count, int most_dead, float share,
                                global float* scores, global Selection* selection, global Slot* slots) {
  local float4 scratch[GROUP];
  float4 middle = 0, sound = 0;
  FOR_GROUP (i, count) {
    int balance = 0;
    for (int j = 0; j < count; ++j)
      balance += frames[j].w == 0 || j == i ? 0 : precedes(frames[j].x, j, frames[i].x, i) ? 1 : -1;
    if (frames[i].w > 0 && (balance == 0 || balance == -1)) middle.x = frames[i].x;
  }
  const float median = group_sum(middle, scratch).x;
  FOR_GROUP (i, count) {
    const float4 frame = frames[i];
    const float ratio = median > 0 ? frame.x / median : 1;
    const bool good = frame.w > 0 && frame.z <= most_dead && ratio > 0.5f && ratio < 2;
    scores[i] = good ? frame.y / (ratio * ratio) : -1;
    sound.x += good;
  }
  const int good = (int)group_sum(sound, scratch).x, used = (int)rint(share * good);
  barrier(CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, count) {
    int rank = 0;
    for (int j = 0; j < count; ++j) rank += precedes(scores[j], j, scores[i], i);
    const Slot slot = {i, median > 0 && scores[i] >= 0 ? median / frames[i].x : 1};
    const Selection chosen = {used, i, count - good};
    slots[rank] = slot;
    if (rank == 0) *selection = chosen;
  }
}

kernel void start_tiles(global const float2* typical, Tiling tiling, global Tile* tiles) {
  const int index = get_global_id(0), columns = tiling.width / BLOCK, span = tiling.side / BLOCK;
  if (index >= tiling.columns * tiling.rows) return;
  const int2 first = tile_origin(tiling, index) / BLOCK;
  float mean = 0, scatter = 0;
  for (int i = 0; i < span * span; ++i) {
    const float value =
        typical[mirrored(first.y + i / span, tiling.height / BLOCK) * columns + mirrored(first.x + i % span, columns)]
            .x;
    const float change = value - mean;
    mean += change / (i + 1);
    // No square is taken, since that of large or small data would leave a float's range.
    scatter = hypot(scatter, fabs(change) * sqrt(i / (i + 1.0f)));
  }
  const float rms = scatter / span, size = fmax(fabs(mean), rms), scale = isnormal(size) ? size : 1;
  const Tile tile = {mean, scale, rms / scale};
  tiles[index] = tile;
}

kernel void copy_best(global const SOURCE* burst, global const float2* correction, Slab slab,
                      global const Selection* selection, global float* best) {
  const int x = get_global_id(0), y = slab.first_row + get_global_id(1);
  if (x < slab.width && y < slab.first_row + slab.rows)
    best[y * slab.width + x] = corrected_at(frame_of(burst, correction, slab, selection->best), x, y);
}
