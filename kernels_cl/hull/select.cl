// One pass over a raster keeps, for each class and row, the leftmost and rightmost selected pixel and their number.
#include "common/reduce.cl"
#include "hull/pixels.cl"

// A work-item takes RUN pixels at a time, as whole 16-byte words where they are few enough to hold.
#define PACKED (BANDS * SOURCE_BYTES <= 16)
#define RUN (PACKED ? 16 / SOURCE_BYTES : 1)
#define NO_LABEL INT_MIN

#if PACKED
typedef const SOURCE* Pixel;
#else
typedef global const SOURCE* Pixel;
#endif

// The number, from 1, of the first listed colour within the tolerance, or 0. A row has COLOUR_BANDS values and its
// number, and the rows are sorted.
INLINE int colour_number(Pixel pixel, global const COLOUR* colours, int count, float allowed) {
  const DISTANCE tolerance = fmin(allowed, sizeof(DISTANCE) > 4 ? 0x1p40f : INFINITY);
  int row = 0, number = INT_MAX;
  for (int step = 1 << (31 - clz(count)); step > 0; step /= 2) {
    if (row + step <= count && DIFFERENCE(pixel[0], colours[(row + step - 1) * (COLOUR_BANDS + 1)]) > tolerance)
      row += step;
  }
  for (; row < count && DIFFERENCE(colours[row * (COLOUR_BANDS + 1)], pixel[0]) <= tolerance; ++row) {
    bool near = true;
    for (int band = 1; band < COLOUR_BANDS; ++band) {
      const DISTANCE off = DIFFERENCE(pixel[band], colours[row * (COLOUR_BANDS + 1) + band]);
      near &= off <= tolerance && -off <= tolerance;
    }
    if (near) number = min(number, AS_INT(colours[row * (COLOUR_BANDS + 1) + COLOUR_BANDS]));
  }
  return number == INT_MAX ? 0 : number;
}

#define NUMBER(i) numbers[i]

INLINE int label_of(Pixel pixel, constant ulong* numbers, global const COLOUR* colours, int colour_count,
                    float tolerance) {
  bool has_data = false, lit = false;
  for (int band = 0; band < BANDS; ++band) {
    has_data |= band != ALPHA && KNOWN(band);
    lit |= band != ALPHA && KNOWN(band) && !IS_ZERO(pixel[band]);
  }
  if (!has_data || IS_CLEAR || !(WHERE)) return NO_LABEL;
  if (COLOUR_BANDS == 0) return PER_CLASS ? max(AS_INT(pixel[0]), NO_LABEL + 1) : 1;
  const int number = colour_number(pixel, colours, colour_count, tolerance);
  return number == 0 ? NO_LABEL : number;
}

// Labels take the slots of an open hash table. The word after it is set if that overflows, and the next if a label is
// not its pixel's exact value.
static void add_run(int label, int first, int last, int count, int y, int height, global int* labels, int classes,
                    global int* rows) {
  for (int tried = 0; tried < classes; ++tried) {
    const int slot = ((uint)label + tried) % classes, held = atomic_cmpxchg(labels + slot, NO_LABEL, label);
    if (held != NO_LABEL && held != label) continue;
    global int* row = rows + 4 * ((size_t)slot * height + y);
    atomic_min(row, first);
    atomic_max(row + 1, last);
    atomic_add(row + 2, count);
    return;
  }
  atomic_xchg(labels + classes, 1);
}

kernel void clear_classes(int classes, int height, global int* labels, global int4* rows) {
  const int y = get_global_id(0), slot = get_global_id(1);
  if (y == 0) labels[slot] = NO_LABEL;
  if (y == 0 && slot == 0) labels[classes] = labels[classes + 1] = 0;
  if (y < height) rows[(size_t)slot * height + y] = (int4)(INT_MAX, -1, 0, 0);
}

// A group has one row of a strip. `selected`, if given, gets 255 or 0 for each pixel.
GROUP_KERNEL void select_rows(global const SOURCE* restrict strip, global const MASK* restrict mask, int width,
                              int first_row, int strip_rows, int height, constant ulong* numbers,
                              global const COLOUR* restrict colours, int colour_count, float tolerance,
                              global int* labels, int classes, global int* rows, global uchar* restrict selected) {
  local int extremes[3];
  const int y = first_row + group_index(0);
  const long start = (long)group_index(0) * width, total = (long)strip_rows * width, first_run = start / RUN;
  int label = NO_LABEL, first = INT_MAX, last = -1, count = 0;
  if (get_local_id(0) == 0) extremes[0] = INT_MAX, extremes[1] = -1, extremes[2] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (run, (int)((start + width + RUN - 1) / RUN - first_run)) {
    const long at = (first_run + run) * RUN;
#if PACKED
    union {
      uint4 words[BANDS];
      SOURCE values[RUN * BANDS];
    } held;
    if (at + RUN <= total) {
      UNROLL
      for (int i = 0; i < BANDS; ++i) held.words[i] = ((global const uint4*)strip)[(first_run + run) * BANDS + i];
    } else {
      UNROLL
      for (int i = 0; i < RUN * BANDS; ++i) held.values[i] = strip[min(at * BANDS + i, total * BANDS - 1)];
    }
    Pixel pixels = held.values;
#else
    Pixel pixels = strip + at * BANDS;
#endif
    const int x0 = (int)(at - start);
    uint hits = 0;
    UNROLL
    for (int i = 0; i < RUN; ++i) {
      const bool in_row = (uint)(x0 + i) < width,
                 shown = !MASKED || (in_row && mask[at + i] == mask[at + i] && mask[at + i] != 0);
      const int own =
          in_row && shown ? label_of(pixels + i * BANDS, numbers, colours, colour_count, tolerance) : NO_LABEL;
      hits |= (own != NO_LABEL) << i;
      if (!PER_CLASS || own == NO_LABEL) continue;
      if (COLOUR_BANDS == 0 && !EQUALS_INT(pixels[i * BANDS], own)) atomic_xchg(labels + classes + 1, 1);
      if (own != label && count > 0) add_run(label, first, last, count, y, height, labels, classes, rows);
      if (own != label) label = own, first = x0 + i, count = 0;
      last = x0 + i, ++count;
    }
    for (int i = max(-x0, 0); selected && i < min(RUN, width - x0); ++i) selected[at + i] = hits >> i & 1 ? 255 : 0;
    if (!PER_CLASS && hits)
      first = min(first, x0 + 31 - (int)clz(hits & -hits)), last = x0 + 31 - (int)clz(hits), count += popcount(hits);
  }
  if (PER_CLASS && count > 0) add_run(label, first, last, count, y, height, labels, classes, rows);
  if (!PER_CLASS && count > 0)
    atomic_min(extremes, first), atomic_max(extremes + 1, last), atomic_add(extremes + 2, count);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!PER_CLASS && get_local_id(0) == 0) vstore4((int4)(extremes[0], extremes[1], extremes[2], 0), y, rows);
}

// Keeps every `step`th pixel for the overlay: three bands, or NaN without data, and whether it was selected.
kernel void sample_strip(global const SOURCE* restrict strip, global const uchar* restrict selected, int width,
                         int first_row, int rows, int step, int columns, global float4* restrict thumbnail) {
  const int x = get_global_id(0), row = (first_row + step - 1) / step + get_global_id(1), y = row * step - first_row;
  if (x >= columns || y >= rows) return;
  const size_t i = (size_t)y * width + x * step;
  global const SOURCE* pixel = strip + i * BANDS;
  const float3 colour =
      (float3)(AS_FLOAT(pixel[0]), AS_FLOAT(pixel[BANDS < 3 ? 0 : 1]), AS_FLOAT(pixel[BANDS < 3 ? 0 : 2]));
  thumbnail[row * columns + x] = (float4)(KNOWN(0) && !IS_CLEAR ? colour : (float3)NAN, selected[i]);
}
