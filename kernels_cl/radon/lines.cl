// The 2D transform, on sums (quadrant, rise, offset). A stage joins `base` neighbouring blocks of `block` samples, each
// of which has one sum for every rise, into one block with `base` times the rises.
#include "radon/row_sums.cl"

INLINE size_t row_start(size_t quadrant, int n, int row) { return (quadrant * n + row) * (2 * n - 1); }

// From pictures that are padded below and to the right.
kernel void spread_quadrants(global const PICTURE* restrict pictures, int width, int height, int n,
                             global float* restrict sums) {
  const int offset = get_global_id(0), along = get_global_id(1), quadrant = get_global_id(2) % 4;
  if (along >= n || offset >= 2 * n - 1) return;
  const int across = quadrant < 2 ? offset - (n - 1) : 2 * (n - 1) - offset, x = quadrant % 2 ? across : along,
            y = quadrant % 2 ? along : across;
  sums[row_start(get_global_id(2), n, along) + offset] =
      offset >= n - 1 && x < width && y < height ? pictures[(get_global_id(2) / 4 * height + y) * width + x] : 0;
}

kernel void join_quadrants(global const float* restrict sums, int n, global float* restrict pictures) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= n || y >= n) return;
  sums += row_start(4 * get_global_id(2), n, 0) + n - 1;
  pictures[(get_global_id(2) * n + y) * n + x] = sums[row_start(0, n, x) + y] + sums[row_start(1, n, y) + x] +
                                                 sums[row_start(2, n, x) + n - 1 - y] +
                                                 sums[row_start(3, n, y) + n - 1 - x];
}

// One stage, or its adjoint. Either adds `base` rows, whose shifts follow a line that Bresenham's steps trace.
kernel void join_lines(global const float* restrict from, int n, int block, int base, int adjoint,
                       global float* restrict to) {
  const int row = get_global_id(1), offsets = 2 * n - 1;
  const int first = first_offset();
  if (row >= n || first >= offsets) return;
  const int place = row % (block * base), sign = adjoint ? -1 : 1;
  const int slope = adjoint ? 0 : place / base, rise = 2 * (adjoint ? place / block : place % base),
            run = 2 * (base - 1);
  from += row_start(get_global_id(2), n, row - place + (adjoint ? place % block * base : place / base));
  int at = first - (adjoint ? place % block * (place / block) : 0), remainder = base - 1;
  float sums[EACH] = {0};
  // No line reaches the picture from the offsets below this.
  const int lowest = adjoint ? 0 : n - block;
  for (int k = 0; k < (adjoint || first + SPAN + place >= lowest ? base : 0) && at < offsets && at + SPAN >= 0; ++k) {
    add_row(sums, from, at, 0, lowest, offsets);
    from += (adjoint ? 1 : block) * offsets;
    remainder += rise;
    const int carry = remainder >= run;
    at += sign * (slope + carry), remainder -= carry * run;
  }
  store_row(sums, to + row_start(get_global_id(2), n, row), first, offsets);
}

// Our quadrant and offset for those of the stored layout.
INLINE int2 own_place(int quadrant, int offset, int rise, int n) {
  if (!ADRT) return (int2)(quadrant, offset);
  if (quadrant == 3) return (int2)(3, (offset + n - 1 - rise) % (2 * n - 1));
  return (int2)(quadrant == 2 ? 2 : 1 - quadrant, 2 * n - 2 - offset);
}

// These take the stored array's (rise, offset, quadrant of all pictures) as their work-item's place.
INLINE bool is_stored(int n) { return get_global_id(0) < n && get_global_id(1) < 2 * n - 1; }
INLINE size_t stored_index(int n) { return (get_global_id(2) * (2 * n - 1) + get_global_id(1)) * n + get_global_id(0); }
INLINE size_t own_index(int n) {
  const int2 own = own_place(get_global_id(2) % 4, get_global_id(1), get_global_id(0), n);
  return row_start(get_global_id(2) / 4 * 4 + own.x, n, get_global_id(0)) + own.y;
}

kernel void load_sums(global const STORED* restrict stored, int n, global float* restrict sums) {
  if (is_stored(n)) sums[own_index(n)] = stored[stored_index(n)];
}

kernel void store_sums(global const float* restrict sums, int n, global float* restrict stored) {
  if (is_stored(n)) stored[stored_index(n)] = sums[own_index(n)];
}

// A line is x cos(angle) + y sin(angle) = offset, from the middle of the N x N square.
kernel void describe_lines(int n, global float* restrict angles, global float* restrict offsets) {
  if (!is_stored(n)) return;
  const int rise = get_global_id(0);
  const int2 own = own_place(get_global_id(2), get_global_id(1), rise, n);
  const float slope = (float)rise / max(n - 1, 1), tilt = degrees(atan(slope)),
              crossing = own.y - 1.5f * (n - 1) + 0.5f * rise;
  if (angles) angles[stored_index(n)] = (own.x % 2 ? 0 : 90) + (own.x % 3 ? -tilt : tilt);
  if (offsets) offsets[stored_index(n)] = (own.x < 2 ? crossing : -crossing) * rsqrt(1 + slope * slope);
}
