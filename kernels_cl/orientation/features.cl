// Lowe's scale-invariant features, with the descriptors' square roots that Arandjelovic and Zisserman propose.
#include "common/reduce.cl"
#include "orientation/records.cl"

// Of a picture whose values span 1. Stronger extrema are preferred anyway, so this only keeps out rounding.
#define LEAST_STRENGTH 0.002f
#define MOST_CURVATURE_RATIO 10
#define BORDER 5
#define ANGLE_BINS 36
// A descriptor has 4 x 4 cells of this many standard deviations.
#define CELL_SIGMAS 3
#define DESCRIPTOR_NORM 512

INLINE int level_start(Octave octave, int level) { return octave.first + level * octave.stride * octave.height; }

INLINE float grey_at(global const SOURCE* picture, int width, int height, int channels, int x, int y) {
  global const SOURCE* pixel = picture + ((size_t)min(y, height - 1) * width + min(x, width - 1)) * channels;
  const float value = channels < 3 ? pixel[0] : 0.3f * pixel[0] + 0.59f * pixel[1] + 0.11f * pixel[2];
  return isfinite(value) ? value : 0;
}

// A step of a half enlarges. A whole one averages blocks.
kernel void resample_grey(global const SOURCE* picture, int width, int height, int channels, float gain, Octave octave,
                          global float* pyramid) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= octave.stride || y >= octave.height) return;
  const int step = octave.step, side = step ? step : 2;
  float sum = 0;
  for (int j = 0; j < side; ++j) {
    for (int i = 0; i < side; ++i)
      sum += grey_at(picture, width, height, channels, step ? x * step + i : (x + i) / 2,
                     step ? y * step + j : (y + j) / 2);
  }
  pyramid[y * octave.stride + x] = sum * gain / (side * side);
}

#if COLUMNS == 1
#define Columns float
#define load_columns(place) *(place)
#else
#define Columns JOIN(float, COLUMNS)
#define load_columns(place) LOAD_UNALIGNED(Columns, place)
#endif

// Both passes take COLUMNS columns at a time. The rows that the first writes have `margin` copies of their end values.
kernel void blur_columns(global const float* pyramid, Octave octave, int level, constant float* weights, int radius,
                         int margin, global float* rows) {
  const int x = COLUMNS * get_global_id(0);
  const int y = get_global_id(1);
  if (x >= octave.stride || y >= octave.height) return;
  global const float* column = pyramid + level_start(octave, level) + x;
  Columns sum = weights[0] * load_columns(column + y * octave.stride);
  for (int k = 1; k <= radius; ++k)
    sum += weights[k] * (load_columns(column + max(y - k, 0) * octave.stride) +
                         load_columns(column + min(y + k, octave.height - 1) * octave.stride));
  global float* target = rows + y * (octave.stride + 2 * margin) + margin + x;
  *(global Columns*)target = sum;
  for (int k = 1; x == 0 && k <= radius; ++k) target[-k] = target[0];
  for (int k = 1; x + COLUMNS == octave.stride && k <= radius; ++k) target[COLUMNS - 1 + k] = target[COLUMNS - 1];
}

kernel void blur_rows(global const float* rows, Octave octave, int level, constant float* weights, int radius,
                      int margin, global float* pyramid) {
  const int x = COLUMNS * get_global_id(0);
  const int y = get_global_id(1);
  if (x >= octave.stride || y >= octave.height) return;
  global const float* row = rows + y * (octave.stride + 2 * margin) + margin + x;
  Columns sum = weights[0] * load_columns(row);
  for (int k = 1; k <= radius; ++k) sum += weights[k] * (load_columns(row - k) + load_columns(row + k));
  *(global Columns*)(pyramid + level_start(octave, level) + y * octave.stride + x) = sum;
}

kernel void start_octave(Octave before, Octave octave, global float* pyramid) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= octave.stride || y >= octave.height) return;
  pyramid[octave.first + y * octave.stride + x] =
      pyramid[level_start(before, SCALES_PER_OCTAVE) + 2 * y * before.stride + min(2 * x, before.width - 1)];
}

INLINE float difference(global const float* place, int plane) { return place[plane] - place[0]; }

INLINE bool is_extreme(global const float* place, int stride, int plane, float value) {
  for (int k = 0; k < 27; ++k) {
    const float other =
        difference(place + (k / 9 + 1) % 3 * plane - plane + (k / 3 % 3 - 1) * stride + k % 3 - 1, plane);
    if (k != 4 && (value > 0 ? other >= value : other <= value)) return false;
  }
  return true;
}

// The offset of the parabola's summit, and its value; NaN on an edge.
INLINE float4 summit(global const float* place, int stride, int plane) {
#define AT(offset) difference(place + (offset), plane)
#define MIXED(a, b) (0.25f * (AT(a + b) - AT(a - b) - AT(b - a) + AT(-a - b)))
  const float value = AT(0);
  const float3 after = (float3)(AT(1), AT(stride), AT(plane)), before = (float3)(AT(-1), AT(-stride), AT(-plane));
  const float3 slope = 0.5f * (after - before), bend = after + before - 2 * value;
  const float xy = MIXED(1, stride), xs = MIXED(1, plane), ys = MIXED(stride, plane);
  const float trace = bend.x + bend.y, area = bend.x * bend.y - xy * xy;
  if (trace * trace * MOST_CURVATURE_RATIO >= (MOST_CURVATURE_RATIO + 1) * (MOST_CURVATURE_RATIO + 1) * area)
    return NAN;
  const float3 a = (float3)(bend.x, xy, xs), b = (float3)(xy, bend.y, ys), c = (float3)(xs, ys, bend.z);
  const float3 offset =
      -(float3)(dot(slope, cross(b, c)), dot(slope, cross(c, a)), dot(slope, cross(a, b))) / dot(a, cross(b, c));
  return (float4)(offset, value + 0.5f * dot(slope, offset));
}

kernel void find_extrema(global const float* pyramid, Octave octave, int index, int room, global int* count,
                         global Extremum* extrema) {
  const int x = get_global_id(0) + BORDER, y = get_global_id(1) + BORDER, plane = octave.stride * octave.height;
  if (x >= octave.width - BORDER || y >= octave.height - BORDER) return;
  for (int level = 1; level <= SCALES_PER_OCTAVE; ++level) {
    global const float* place = pyramid + level_start(octave, level) + y * octave.stride + x;
    const float value = difference(place, plane);
    const bool turns = (value - difference(place - 1, plane)) * (value - difference(place + 1, plane)) > 0;
    if (!turns || fabs(value) < LEAST_STRENGTH || !is_extreme(place, octave.stride, plane, value)) continue;
    const float4 found = summit(place, octave.stride, plane);
    if (!all(fabs(found.xyz) < 0.9f)) continue;
    const int slot = atomic_inc(count);
    if (slot < room) extrema[slot] = (Extremum){x + found.x, y + found.y, level + found.z, fabs(found.w), index};
  }
}

INLINE float sigma_of(Extremum extremum) { return BASE_SIGMA * exp2(extremum.level / SCALES_PER_OCTAVE); }

INLINE float2 gradient_at(global const float* gaussian, Octave octave, float2 place) {
  const int x = place.x + 0.5f, y = place.y + 0.5f;
  if (x < 1 || y < 1 || x >= octave.width - 1 || y >= octave.height - 1) return 0;
  global const float* pixel = gaussian + y * octave.stride + x;
  return (float2)(pixel[1] - pixel[-1], pixel[octave.stride] - pixel[-octave.stride]);
}

// The votes of one of LANES shares of the pixels about an extremum, in `bins` that are GROUP apart.
INLINE void vote_for_angles(global const float* pyramid, Octave octave, Extremum extremum, int lane,
                            local float* bins) {
  global const float* gaussian = pyramid + level_start(octave, extremum.level + 0.5f);
  const float2 centre = (float2)(extremum.x, extremum.y);
  const float sigma = sigma_of(extremum);
  const int reach = 4 * sigma;
  const int side = 2 * reach + 1;
  for (int k = lane; k < side * side; k += LANES) {
    const float2 pixel = rint(centre) + (float2)(k % side - reach, k / side - reach);
    const float2 offset = (pixel - centre) / sigma;
    if (dot(offset, offset) > 16) continue;
    const float2 gradient = gradient_at(gaussian, octave, pixel);
    const float weight = sqrt(dot(gradient, gradient)) * exp(-dot(offset, offset) / 4.5f);
    const float position = (atan2pi(gradient.y, gradient.x) + 2) * (ANGLE_BINS / 2);
    const uint bin = position;
    bins[bin % ANGLE_BINS * GROUP] += weight * (1 + bin - position);
    bins[(bin + 1) % ANGLE_BINS * GROUP] += weight * (position - bin);
  }
}

INLINE float commonest_angle(local const float* bins) {
#define BIN(k) bins[((k) + ANGLE_BINS) % ANGLE_BINS * GROUP]
#define SMOOTH(k) (BIN(k - 2) + BIN(k + 2) + 3 * (BIN(k - 1) + BIN(k + 1)) + 4 * BIN(k))
  int best = 0;
  float top = SMOOTH(0);
  for (int bin = 1; bin < ANGLE_BINS; ++bin) {
    if (SMOOTH(bin) > top) best = bin;
    top = fmax(top, SMOOTH(bin));
  }
  const float before = SMOOTH(best - 1);
  const float after = SMOOTH(best + 1);
  const float fraction = 0.5f * (after - before) / fmax(2 * top - before - after, FLT_MIN);
  return (best + fraction) * 2 * M_PI_F / ANGLE_BINS;
}

// LANES work-items share a feature. `shift` is where the first pixel of every octave lies in the picture.
GROUP_KERNEL void find_angles(global const float* pyramid, constant Octave* octaves, global const Extremum* extrema,
                              int count, int room, float shift, global float4* features) {
  local float votes[ANGLE_BINS * GROUP];
  const int i = get_global_id(0) / LANES;
  const int lane = get_local_id(0) % LANES;
  local float* bins = votes + get_local_id(0) - lane;
  const Extremum extremum = extrema[i < count ? i : 0];
  const Octave octave = octaves[i < count ? extremum.octave : 0];
  for (int bin = 0; bin < ANGLE_BINS; ++bin) bins[bin * GROUP + lane] = 0;
  if (i < count) vote_for_angles(pyramid, octave, extremum, lane, bins + lane);
#if LANES > 1
  // PoCL 6.0 gets this kernel wrong with barriers, which one lane does not need.
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = lane; bin < ANGLE_BINS; bin += LANES) {
    float sum = 0;
    for (int other = 0; other < LANES; ++other) sum += bins[bin * GROUP + (other + lane) % LANES];
    bins[bin * GROUP] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  if (lane > 0 || i >= room) return;
  const float2 place = (float2)(extremum.x, extremum.y) * octave.step + shift;
  features[i] = i < count ? (float4)(place, sigma_of(extremum) * octave.step, commonest_angle(bins)) : (float4)NAN;
}

// One work-item sums a cell's gradients in eight directions, over a tent that reaches the next cells' middles.
kernel void sum_cells(global const float* pyramid, constant Octave* octaves, global const Extremum* extrema,
                      global const float4* features, int count, global float8* cells) {
  const int i = get_global_id(0) / 16, cell = get_global_id(0) % 16;
  if (i >= count) return;
  const Extremum extremum = extrema[i];
  const Octave octave = octaves[extremum.octave];
  global const float* gaussian = pyramid + level_start(octave, extremum.level + 0.5f);
  const float2 along = (float2)(cos(features[i].w), sin(features[i].w)), across = (float2)(-along.y, along.x);
  const float2 middle = (float2)(cell % 4, cell / 4) - 1.5f;
  const float side = CELL_SIGMAS * sigma_of(extremum), diagonal = M_SQRT1_2_F;
  const float8 cosines = (float8)(1, diagonal, 0, -diagonal, -1, -diagonal, 0, diagonal), sines = cosines.s67012345;
  float8 sums = 0;
  for (int k = 0; k < 64; ++k) {
    const float2 offset = ((float2)(k % 8, k / 8) - 3.5f) / 4, place = side * (middle + offset);
    const float2 gradient =
        gradient_at(gaussian, octave, (float2)(extremum.x, extremum.y) + place.x * along + place.y * across);
    const float size = sqrt(dot(gradient, gradient));
    // Squared, the shares of the two nearest directions add up to almost the same at any angle.
    const float8 shares = fmax(dot(gradient, along) * cosines + dot(gradient, across) * sines - diagonal * size, 0.0f);
    sums += shares * shares * ((1 - fabs(offset.x)) * (1 - fabs(offset.y)) / (size + 1e-12f));
  }
  cells[get_global_id(0)] = sums * exp(-dot(middle, middle) / 8);
}

INLINE float total(float8 values) { return dot(values.lo + values.hi, (float4)1); }

kernel void finish_descriptors(global const float8* cells, int count, int room, global uchar* descriptors) {
  const int i = get_global_id(0);
  if (i >= room) return;
  const int filled = i < count ? 16 : 0;
  float power = 0, sum = FLT_MIN;
  for (int cell = 0; cell < filled; ++cell) power += total(cells[16 * i + cell] * cells[16 * i + cell]);
  // No single edge may outweigh the rest.
  const float ceiling = 0.2f * sqrt(power);
  for (int cell = 0; cell < filled; ++cell) sum += total(fmin(cells[16 * i + cell], ceiling));
  for (int cell = 0; cell < 16; ++cell) {
    const float8 shares = filled ? fmin(cells[16 * i + cell], ceiling) / sum : (float8)0;
    vstore8(convert_uchar8(fmin(DESCRIPTOR_NORM * sqrt(shares) + 0.5f, 255.0f)), 16 * i + cell, descriptors);
  }
}
