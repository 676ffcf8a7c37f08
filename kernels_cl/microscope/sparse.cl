// Richardson-Lucy iterations through a sparse response that repeats from lenslet to lenslet. Views and voxels alike are
// planes with one value for each lenslet, by its lattice indices, and a margin of zeros.
#include "common/base.cl"

typedef struct {
  // Of the lenslets: the lattice's columns and rows, and the views' own columns, which are fewer where rows are
  // staggered.
  int columns, rows, view_columns;
  // Of a plane: a row's values, all its values, and the index of the first lenslet.
  int pitch, values, first;
} Planes;

typedef struct {
  int offset;
  float weight;
} Tap;

#if COLUMNS == 1
#define Floats float
#define LOAD(address) *(address)
#define STORE(value, array) array[0] = value
#else
#define Floats float8
#define LOAD(address) LOAD_UNALIGNED(float8, address)
#define STORE(value, array) vstore8(value, 0, array)
#endif

#define LENSLET_OR_RETURN                                                                        \
  const int2 at = (int2)(get_global_id(0), get_global_id(1));                                    \
  const size_t i = get_global_id(2) * planes.values + planes.first + at.y * planes.pitch + at.x; \
  if (at.x >= planes.columns || at.y >= planes.rows) return

// Each two staggered rows start one lattice step further left.
INLINE int first_column(Planes planes, int row) {
  return planes.columns > planes.view_columns ? planes.columns - planes.view_columns - row / 2 : 0;
}

// `measured` is NaN, and `known` 0, where a view has no value.
kernel void take_lenslets(global const SOURCE* restrict field, global const int* restrict sources, Planes planes,
                          int channel, global float* restrict measured, global float* restrict known) {
  LENSLET_OR_RETURN;
  const int x = at.x - first_column(planes, at.y);
  const size_t pixel = ((size_t)sources[get_global_id(2)] * planes.rows + at.y) * planes.view_columns + x;
  const float value = x >= 0 && x < planes.view_columns ? field[pixel * CHANNELS + channel] : NAN;
  measured[i] = isfinite(value) ? fmax(value, 0.0f) : NAN;
  known[i] = isfinite(value);
}

// A work-item has ROWS x COLUMNS lenslets of one plane. With `measured`, it gives that over the sum.
kernel void gather_taps(global const float* restrict from, global const Tap* restrict taps,
                        global const int* restrict starts, Planes planes, global const float* restrict measured,
                        float least_explained, global float* restrict to) {
  const int2 at = (int2)(get_global_id(0) * COLUMNS, get_global_id(1) * ROWS);
  const int plane = get_global_id(2);
  if (at.x >= planes.columns || at.y >= planes.rows) return;
  const int first = planes.first + at.y * planes.pitch + at.x;
  Floats sums[ROWS] = {0};
#pragma unroll 4
  for (int k = starts[plane]; k < starts[plane + 1]; ++k) {
    const Tap tap = taps[k];
    UNROLL
    for (int row = 0; row < ROWS; ++row)
      sums[row] += tap.weight * LOAD(from + (first + tap.offset + row * planes.pitch));
  }
  UNROLL
  for (int row = 0; row < ROWS; ++row) {
    float each[COLUMNS];
    STORE(sums[row], each);
    for (int column = 0; column < min(COLUMNS, planes.columns - at.x) && at.y + row < planes.rows; ++column) {
      const size_t i = (size_t)plane * planes.values + first + row * planes.pitch + column;
      // Light that the response does not explain must not blow up its faintest rays.
      to[i] = !measured         ? each[column]
              : measured[i] > 0 ? measured[i] / (fmax(each[column], FLT_MIN * 1e8f) + least_explained * measured[i])
                                : 0;
    }
  }
}

kernel void start_voxels(Planes planes, global const float* restrict coverage, global float* restrict voxels,
                         global float* restrict ahead) {
  LENSLET_OR_RETURN;
  voxels[i] = ahead[i] = coverage[i] > 0;
}

// Takes the step from `ahead`, and leaves the result in `pulls`.
kernel void step_voxels(Planes planes, global const float* restrict ahead, global const float* restrict coverage,
                        global float* restrict pulls) {
  LENSLET_OR_RETURN;
  pulls[i] = coverage[i] > 0 ? ahead[i] * pulls[i] / coverage[i] : 0;
}

// The voxel at (x, y) of a depth's whole plane, which repeats its edge.
INLINE float voxel_at(global const float* voxels, Planes planes, int oversample, int depth, int2 place) {
  place = clamp(place, (int2)0, oversample * (int2)(planes.columns, planes.rows) - 1);
  const int2 part = place % oversample;
  const int2 lenslet = place / oversample;
  return voxels[(size_t)((depth * oversample + part.y) * oversample + part.x) * planes.values + planes.first +
                lenslet.y * planes.pitch + lenslet.x];
}

// Near the focal plane all views sample the same places, so finer voxels would only show the lenslets' grid. Each depth
// is smoothed by a tent of its own radius (Stefanoiu and others, 2019). `ahead` is then the guess for the next step
// (Biggs and Andrews, 1997).
kernel void advance_voxels(Planes planes, global const float* restrict stepped, int oversample,
                           global const float* restrict radii, float momentum, global float* restrict voxels,
                           global float* restrict ahead) {
  LENSLET_OR_RETURN;
  const int voxel = get_global_id(2);
  const int depth = voxel / (oversample * oversample);
  const int2 place = at * oversample + (int2)(voxel, voxel / oversample) % oversample;
  const float radius = radii[depth];
  const int reach = (int)ceil(radius) - 1;
  float2 sum = 0;
  for (int y = -reach; y <= reach; ++y) {
    for (int x = -reach; x <= reach; ++x)
      sum += (radius - abs(x)) * (radius - abs(y)) *
             (float2)(voxel_at(stepped, planes, oversample, depth, place + (int2)(x, y)), 1);
  }
  const float value = sum.x / sum.y < FLT_MIN * 1e8f ? 0 : sum.x / sum.y;
  ahead[i] = value > 0 ? value * powr(clamp(value / voxels[i], 0.25f, 4.0f), momentum) : 0;
  voxels[i] = value;
}

// On square voxels, which for staggered rows lie between the lattice's.
kernel void write_volume(Planes planes, global const float* restrict voxels, int oversample, int2 size, int channel,
                         global float* restrict volume) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const int depth = get_global_id(2);
  if (any(at >= size)) return;
  float2 place = convert_float2(at);
  if (planes.columns > planes.view_columns) {
    const float middle = (oversample - 1) / 2.0f;
    place.y = (at.y - middle) / (sqrt(3.0f) / 2) + middle;
    place.x += oversample * first_column(planes, 0) - (place.y - middle) / 2;
  }
  const float2 part = place - floor(place);
  float sum = 0;
  for (int k = 0; k < 4; ++k)
    sum += (k % 2 ? part.x : 1 - part.x) * (k / 2 ? part.y : 1 - part.y) *
           voxel_at(voxels, planes, oversample, depth, convert_int2_rtn(place) + (int2)(k % 2, k / 2));
  volume[(((size_t)depth * size.y + at.y) * size.x + at.x) * CHANNELS + channel] = sum;
}
