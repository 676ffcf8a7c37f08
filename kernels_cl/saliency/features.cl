// From pictures to feature maps. The last axis of the work is the frame.
#include "common/reduce.cl"
#include "saliency/windows.cl"

// Missing pixels do not count, and where all are missing the level is NaN.
kernel void first_level(global const SOURCE* restrict pictures, Size picture, global float4* restrict halves) {
  const int2 size = size_at(picture, 1), at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  pictures += get_global_id(2) * picture.width * picture.height * CHANNELS;
  float3 sum = 0;
  float weight = 0;
  UNROLL
  for (int k = 0; k < 25; ++k) {
    const int2 from = clamp(2 * at + (int2)(k % 5, k / 5) - 2, (int2)0, size_at(picture, 0) - 1);
    sum += tap(k % 5 - 2) * tap(k / 5 - 2) * colour_at(pictures, from.y * picture.width + from.x);
    weight += has_value(pictures, from.y * picture.width + from.x) ? tap(k % 5 - 2) * tap(k / 5 - 2) : 0;
  }
  if (sizeof(SOURCE) == 4) sum /= weight;
  halves[(get_global_id(2) * size.y + at.y) * size.x + at.x] =
      (float4)((sum.x + sum.y + sum.z) / 3, sum.x - sum.y, sum.z - (sum.x + sum.y) / 2, 0);
}

// Levels 2 to 4. Each group stores the pixels of its own tile.
GROUP_KERNEL void middle_levels(global const float4* restrict halves, Size picture, global float4* restrict pyramids) {
  local float4 windows[WINDOWS];
  halves += get_global_id(2) * count_at(picture, 1);
  pyramids += 2 * get_global_id(2) * start_of(picture, 9);
  UNROLL
  for (int level = 2; level <= 4; ++level) {
    FOR_GROUP (i, SIDE_AT(level) * SIDE_AT(level)) {
      const int2 at = place_in_level(picture, level, i);
      const float4 value = level == 2 ? reduced(halves, size_at(picture, 1), at) : reduced_window(windows, level, at);
      window_of(windows, level)[i] = value;
      if (is_own(picture, level, i))
        pyramids[start_of(picture, level) + at.y * size_at(picture, level).x + at.x] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

kernel void next_level(Size picture, int level, global float4* pyramids) {
  const int2 size = size_at(picture, level), at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  pyramids += 2 * get_global_id(2) * start_of(picture, 9);
  pyramids[start_of(picture, level) + at.y * size.x + at.x] =
      reduced(pyramids + start_of(picture, level - 1), size_at(picture, level - 1), at);
}

// One group makes the levels that are too small to be worth a launch each.
GROUP_KERNEL void last_levels(Size picture, int first, global float4* pyramids) {
  pyramids += 2 * group_index(0) * start_of(picture, 9);
  for (int level = first; level < 9; ++level) {
    const int width = size_at(picture, level).x;
    FOR_GROUP (i, count_at(picture, level)) {
      pyramids[start_of(picture, level) + i] =
          reduced(pyramids + start_of(picture, level - 1), size_at(picture, level - 1), (int2)(i % width, i / width));
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}

// A pyramid's pixel: its place in its level, and that level's size.
INLINE int4 locate(Size picture, int i) {
  int2 size = size_at(picture, 2);
  for (; i >= size.x * size.y; size = (size + 1) / 2) i -= size.x * size.y;
  return (int4)(i % size.x, i / size.x, size);
}

// A round Gabor filter is the product of one along x and one along y. For each distance, `taps` has the Gaussian, its
// products with the cosine and sine of a wave along the axis, and those of a diagonal one.
kernel void gabor_rows(global const float4* restrict pyramids, Size picture, constant float8* taps,
                       global float8* restrict rows) {
  const int i = get_global_id(0), length = start_of(picture, 9);
  if (i >= length) return;
  const int4 at = locate(picture, i);
  global const float4* row = pyramids + 2 * get_global_id(1) * length + i - at.x;
  float8 sum = 0;
  UNROLL
  for (int k = 0; k < 19; ++k) sum += taps[k] * row[clamp(at.x + k - 9, 0, at.z - 1)].x;
  rows[get_global_id(1) * length + i] = sum;
}

// `leaks` are the filters' responses to an even picture, which are taken off.
kernel void gabor_columns(global const float8* restrict rows, Size picture, constant float8* taps, float2 leaks,
                          global float4* restrict pyramids) {
  const int i = get_global_id(0), length = start_of(picture, 9);
  if (i >= length) return;
  const int4 at = locate(picture, i);
  rows += get_global_id(1) * length + i - at.y * at.z;
  float3 plain = 0;
  float2 down = 0;
  float4 diagonal = 0;
  UNROLL
  for (int k = 0; k < 19; ++k) {
    const float8 row = rows[clamp(at.y + k - 9, 0, at.w - 1) * at.z];
    plain += taps[k].s0 * row.s012;
    down += taps[k].s12 * row.s0;
    diagonal += taps[k].s3344 * row.s3434;
  }
  const float4 even =
      (float4)(plain.y, diagonal.x - diagonal.w, down.x, diagonal.x + diagonal.w) - leaks.xyxy * plain.x;
  const float4 odd = (float4)(plain.z, diagonal.y + diagonal.z, down.y, diagonal.z - diagonal.y);
  pyramids[(2 * get_global_id(1) + 1) * length + i] =
      2 * (sizeof(SOURCE) < 4 ? sqrt(even * even + odd * odd) : hypot(even, odd));
}

// The centre-surround differences of the centres 2 to 4, each reduced to level 4. For each centre and surround there
// are three float4: intensity and flicker; each opponent's two signs, since one red bar among green ones differs only
// in that; and the orientations.
GROUP_KERNEL void contrast(global const float4* restrict pyramids, Size picture, global float4* restrict maps) {
  local float4 windows[WINDOWS];
  const int map = get_global_id(2) % 18, frame = get_global_id(2) / 18;
  const int centre = 2 + map / 6, steps = 3 + map / 3 % 2, kind = map % 3;
  pyramids += (size_t)(2 * frame + kind / 2) * start_of(picture, 9);
  global const float4* surround = pyramids + start_of(picture, centre + steps);
  maps += get_global_id(2) * count_at(picture, 4);
  UNROLL
  for (int level = 2; level <= 4; ++level) {
    FOR_GROUP (i, level < centre ? 0 : SIDE_AT(level) * SIDE_AT(level)) {
      const int2 at = place_in_level(picture, level, i);
      float4 value;
      if (level == 2 || level == centre) {
        value = pyramids[start_of(picture, level) + at.y * size_at(picture, level).x + at.x] -
                enlarged(surround, size_at(picture, level + steps), at, steps);
        value = kind == 1 ? fmax(value.yyzz * (float4)(1, -1, 1, -1), 0.0f) : fabs(kind == 0 ? value.xwxw : value);
      } else {
        value = reduced_window(windows, level, at);
      }
      window_of(windows, level)[i] = value;
      if (level == 4 && is_own(picture, 4, i)) maps[at.y * size_at(picture, 4).x + at.x] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
