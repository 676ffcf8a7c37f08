// From the rows' extremes to hulls, in exact integers.
// A chain is convex and runs downwards; on the left side its x is negated. A class has two sheets, which merging reads
// and writes in turn. Each has both sides' chains, in a slot for every BLOCK rows, or in several once they are merged.
#include "common/reduce.cl"

// Before a chain's points come its length, and its rows' number of selected pixels as a long.
#define HEADER 2
#define SLOT (HEADER + BLOCK)
// The work-items that share a point's comparisons.
#define SHARES 4

INLINE bool turns(int2 from, int2 to) { return (long)from.x * to.y > (long)from.y * to.x; }

// `ways` holds the best ways into and out of a point so far. A way that keeps its row changes neither.
INLINE int4 with_way(int4 ways, int2 way) {
  return (int4)(way.y < 0 && turns(ways.lo, -way) ? -way : ways.lo, way.y > 0 && turns(way, ways.hi) ? way : ways.hi);
}

// A group has one block. A point can be a vertex if even its best ways in and out make a turn. It is held against the
// block's rows, and against as many from all over the raster, which leave the merges little to do.
GROUP_KERNEL void chain_blocks(global const int4* restrict rows, int height, global int2* restrict chains) {
  local int2 points[2][2 * BLOCK];
  local int4 best[SHARES][2 * BLOCK];
  local int counts[2 * BLOCK], is_vertex[2][BLOCK];
  const int blocks = (height + BLOCK - 1) / BLOCK, sheet = blocks * SLOT;
  chains += get_global_id(1) * 4 * sheet + group_index(0) * SLOT;
  FOR_GROUP (i, 2 * BLOCK) {
    const int y = i < BLOCK ? group_index(0) * BLOCK + i : (i - BLOCK) * blocks;
    const int4 row = y < height ? rows[get_global_id(1) * height + y] : 0;
    points[0][i] = (int2)(row.y, y), points[1][i] = (int2)(-row.x, y), counts[i] = row.z;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, SHARES * 2 * BLOCK) {
    const int share = i / (2 * BLOCK), side = i / BLOCK % 2, y = i % BLOCK;
    int4 ways = (int4)(1, 0, -1, 0);
    if (counts[y] > 0) {
#pragma unroll 8
      for (int k = 0; k < 2 * BLOCK; k += SHARES)
        ways = with_way(ways, counts[k + share] > 0 ? points[side][k + share] - points[side][y] : 0);
    }
    best[share][i % (2 * BLOCK)] = ways;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, 2 * BLOCK) {
    int4 ways = best[0][i];
    for (int share = 1; share < SHARES; ++share) ways = with_way(with_way(ways, -best[share][i].lo), best[share][i].hi);
    is_vertex[i / BLOCK][i % BLOCK] = counts[i % BLOCK] > 0 && (ways.y == 0 || turns(ways.lo, ways.hi));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_GROUP (i, 2 * BLOCK) {
    const int side = i / BLOCK, y = i % BLOCK;
    int place = 0, count = 0;
    for (int other = 0; other < BLOCK; ++other) place += other < y && is_vertex[side][other], count += counts[other];
    global int2* chain = chains + side * sheet;
    if (is_vertex[side][y]) chain[HEADER + place] = points[side][y];
    if (y == BLOCK - 1) chain[0] = (int2)(place + is_vertex[side][y], 0), chain[1] = as_int2((long)count);
  }
}

// How many points of the upper chain stay, and how many of the lower one go, when their common tangent joins them.
INLINE int2 bridge(global const int2* upper, int upper_length, global const int2* lower, int lower_length) {
  int last = upper_length - 1, first = 0;
  for (bool moved = upper_length > 0 && lower_length > 0; moved;) {
    const int2 before = upper[max(last - 1, 0)], from = upper[last], to = lower[first],
               after = lower[min(first + 1, lower_length - 1)];
    const bool drops_from = last > 0 && !turns(from - before, to - from),
               drops_to = first + 1 < lower_length && !turns(to - from, after - to);
    last -= drops_from, first += drops_to, moved = drops_from || drops_to;
  }
  return (int2)(last + 1, first);
}

// `lanes` work-items each find the bridge, and share the copying. There may be no `lower` chain.
INLINE void merge(global const int2* upper, global const int2* lower, global int2* merged, int lane, int lanes) {
  const int lower_length = lower ? lower[0].x : 0;
  const int2 cut = bridge(upper + HEADER, upper[0].x, lower + HEADER, lower_length);
  const int length = cut.x + lower_length - cut.y;
  if (lane == 0)
    merged[0] = (int2)(length, 0), merged[1] = as_int2(as_long(upper[1]) + (lower ? as_long(lower[1]) : 0));
  for (int i = lane; i < length; i += lanes)
    merged[HEADER + i] = i < cut.x ? upper[HEADER + i] : lower[HEADER + i - cut.x + cut.y];
}

// A group has one class. `hulls` is as polygons_of reads it.
GROUP_KERNEL void merge_chains(global int2* chains, int blocks, global const int* restrict labels, int room,
                               global int2* restrict hulls) {
  const int slot = group_index(0), sheet = blocks * SLOT;
  chains += (size_t)slot * 4 * sheet;
  hulls += (size_t)slot * (2 + room);
  int from = 0;
  for (int level = 0; 1 << level < blocks; ++level, from = 2 * sheet - from) {
    const int merges = 2 * (((blocks - 1) >> (level + 1)) + 1),
              lane_bits = clamp(clz(merges - 1) - clz(GROUP - 1), 0, 5);
    FOR_GROUP (i, merges << lane_bits) {
      const int side = i >> lane_bits & 1, block = i >> (lane_bits + 1) << (level + 1),
                at = side * sheet + block * SLOT;
      merge(chains + from + at, block + (1 << level) < blocks ? chains + from + at + (SLOT << level) : 0,
            chains + 2 * sheet - from + at, i & ((1 << lane_bits) - 1), 1 << lane_bits);
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
  }

  // Down the right and up the left, which shares an end with it where a row has one pixel.
  global const int2 *right = chains + from + HEADER, *left = right + sheet;
  const int down = right[-HEADER].x, up = left[-HEADER].x;
  const int skip_top = up > 0 && right[0].x == -left[0].x, skip_bottom = up > 1 && right[down - 1].x == -left[up - 1].x;
  const int total = down + up - skip_top - skip_bottom;
  FOR_GROUP (i, room)
    hulls[2 + i] = i < down ? right[i] : i < total ? left[up - 1 - skip_bottom - (i - down)] * (int2)(-1, 1) : (int2)-1;
  if (get_local_id(0) == 0) {
    hulls[0] = labels ? (int2)(labels[slot], total > 0 ? total : -1) : (int2)(1, total);
    const long count = as_long(right[1 - HEADER]);
    hulls[1] = (int2)((int)count, (int)(count >> 32));
  }
}
