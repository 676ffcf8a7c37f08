// Foliage looks different from each side, so single matches of it cannot be trusted. The matches of all pairs, at
// several sizes, vote for boxes in space instead, and a surface is taken where the votes of a neighbourhood agree.
#include "terrain/neighbours.cl"
#include "terrain/points.cl"

// The votes that fill a box, from one pair at one size and with full confidence.
#define FULL_VOTE 4096

// Of matches between unrelated pictures of woods or waves, a tenth as many pass this as of true ones.
#define CHANCE_CONFIDENCE 0.3f

// Only holes are voted on. `area` is what a match covers, in boxes.
kernel void cast_votes(global const float4* nodes, Lookup lookup, Picking picking, global const float* disparity,
                       global const float* confidence, Grid grid, Boxes boxes, float area, global const float* measured,
                       global uint* votes) {
  const float4 point = ground_point(nodes, lookup, picking, disparity, confidence, 0);
  const float3 box = (float3)((place_in(grid, point.xy) + 0.5f) / boxes.side, (point.z - boxes.lowest) / boxes.step);
  if (!all(box >= 0 && box < (float3)(boxes.columns, boxes.rows, boxes.levels))) return;
  const int2 cell = nearest_whole(place_in(grid, point.xy));
  if (point.w <= CHANCE_CONFIDENCE ||
      !isnan(pixel_at(picture_of(measured, grid.columns, grid.rows, 0), cell.x, cell.y)))
    return;
  atomic_add(votes + ((int)box.y * boxes.columns + (int)box.x) * boxes.levels + (int)box.z,
             (uint)(FULL_VOTE * area * (point.w - CHANCE_CONFIDENCE)));
}

// In the boxes of one level about a column of them, weighted by a tent with this radius.
INLINE float votes_about(global const uint* restrict votes, Boxes boxes, int2 at, int level, int radius) {
  float sum = 0;
  for (int y = max(at.y - radius + 1, 0); y < min(at.y + radius, boxes.rows); ++y) {
    for (int x = max(at.x - radius + 1, 0); x < min(at.x + radius, boxes.columns); ++x)
      sum += (float)((radius - abs(x - at.x)) * (radius - abs(y - at.y))) *
             votes[(y * boxes.columns + x) * boxes.levels + level];
  }
  return sum / (FULL_VOTE * pown((float)radius, 4));
}

// Votes so many levels apart belong to one crown.
#define CROWN_DEPTH 4
#define RADIUS 4
// The shares of the votes that agree, and their weights, for a sure height and for one that may join a sure neighbour.
#define SURE_SHARE 0.65f
#define SURE_VOTES 0.05f
#define LEAST_SHARE 0.45f
#define LEAST_VOTES 0.004f
// Of the weight in the nearest boxes.
#define LEAST_NEAR_VOTES 0.0005f
#define LEVEL_VOTES 0.15f

// Rough things stand on the ground, which may fall away by this slope from where it was measured.
#define STEEPEST_FALL 0.1f

// From the nearest measured heights on all sides: the lowest that the ground may be, and a height to expect. The
// nearest may be a crown, so all within `reach` cells count for the first.
INLINE float2 ground_about(Picture measured, Grid grid, int2 cell, int reach) {
  float2 found[9];
  float nearest = INFINITY;
  for (int direction = 0; direction < 9; ++direction) {
    found[direction] = nearest_height(measured, cell, direction, INT_MAX);
    nearest = fmin(nearest, found[direction].y);
  }
  float lowest = NAN;
  float2 sum = 0;
  for (int direction = 0; direction < 9; ++direction) {
    const float2 each = found[direction];
    if (each.y < 3 * nearest + reach) lowest = fmin(lowest, each.x - STEEPEST_FALL * grid.run * each.y);
    if (!isnan(each.x)) sum += (float2)(each.x, 1) / each.y;
  }
  return (float2)(lowest, sum.x / sum.y);
}

// The height on which the votes within `radius` boxes agree best, their share, their weight, and that of the nearest.
INLINE float4 tally(global const uint* restrict votes, Boxes boxes, int2 at, int radius) {
  float levels[MOST_LEVELS];
  float total = 0;
  for (int level = 0; level < boxes.levels; ++level) {
    levels[level] = votes_about(votes, boxes, at, level, radius);
    total += levels[level];
  }
  int best = 0;
  float2 most = 0;
  for (int level = 0; level < boxes.levels; ++level) {
    float2 sums = 0;
    for (int other = max(level - CROWN_DEPTH, 0); other <= min(level + CROWN_DEPTH, boxes.levels - 1); ++other)
      sums += levels[other] * (float2)(CROWN_DEPTH + 1 - (int)abs(other - level), 1);
    if (sums.x <= most.x) continue;
    most = sums;
    best = level;
  }
  float2 near = 0;
  for (int level = max(best - CROWN_DEPTH, 0); level <= min(best + CROWN_DEPTH, boxes.levels - 1); ++level)
    near += votes_about(votes, boxes, at, level, radius / 2) * (float2)(level + 0.5f, 1);
  return (float4)(boxes.lowest + boxes.step * near.x / near.y, most.y / total, most.y, near.y);
}

INLINE bool is_agreed(float4 votes) { return all(votes.yzw >= (float3)(LEAST_SHARE, LEAST_VOTES, LEAST_NEAR_VOTES)); }

// Gives each column of boxes a height, or NaN, and the share of the votes that agree, which is negative unless sure.
// Where there are votes but no agreement, twice the radius is asked.
kernel void elect_heights(global const uint* restrict votes, Boxes boxes, Grid grid,
                          global const float* restrict measured, global float2* restrict elected) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= boxes.columns || at.y >= boxes.rows) return;
  const float4 own = tally(votes, boxes, at, RADIUS);
  const float4 found = is_agreed(own) || own.z == 0 ? own : tally(votes, boxes, at, 2 * RADIUS);
  const float height = found.x;
  const Picture surface = picture_of(measured, grid.columns, grid.rows, 0);
  const float2 ground =
      is_agreed(found) ? ground_about(surface, grid, at * boxes.side + boxes.side / 2, 6 * RADIUS * boxes.side) : NAN;
  // A small match carries a shore's height some way into the water, so it takes more to vote for that level.
  const bool stands_out = height > ground.y + 2 * boxes.step || height > ground.x + 2 * CROWN_DEPTH * boxes.step;
  const bool sure = is_agreed(own) && height + boxes.step > ground.x && own.y >= SURE_SHARE &&
                    (stands_out ? own.z >= SURE_VOTES : own.w >= LEVEL_VOTES && height > ground.y - boxes.step);
  elected[at.y * boxes.columns + at.x] = (float2)(sure || stands_out ? height : NAN, sure ? found.y : -found.y);
}

// A height becomes sure beside two sure ones of the same crown.
kernel void spread_sureness(global const float2* restrict elected, Boxes boxes, global float2* restrict spread) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= boxes.columns || at.y >= boxes.rows) return;
  const float2 own = elected[at.y * boxes.columns + at.x];
  int sure = 0;
  for (int k = 0; k < 9; ++k) {
    const int2 box = clamp(at + (int2)(k % 3, k / 3) - 1, (int2)0, (int2)(boxes.columns, boxes.rows) - 1);
    const float2 other = elected[box.y * boxes.columns + box.x];
    sure += other.y > 0 && fabs(other.x - own.x) < CROWN_DEPTH * boxes.step;
  }
  spread[at.y * boxes.columns + at.x] = (float2)(own.x, sure >= 2 ? fabs(own.y) : own.y);
}

// Whether a measured height near a cell is far from this one. A vote cannot say where an edge is to within a box.
INLINE bool is_beside_edge(Picture measured, int2 at, int reach, float height, float tolerance) {
  int others = 0;
  for (int k = 0; k < 25; ++k) {
    const int2 other = at + ((int2)(k % 5, k / 5) - 2) * reach / 2;
    others += fabs(pixel_at(measured, other.x, other.y) - height) > tolerance;
  }
  return others > 3;
}

// Gives the holes the elected heights, interpolated among those of one crown.
kernel void take_elected(global const float2* restrict elected, Boxes boxes, Grid grid,
                         global const float* restrict measured, global float* restrict heights,
                         global float* restrict confidence) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  const int i = at.y * grid.columns + at.x;
  if (at.x >= grid.columns || at.y >= grid.rows) return;
  heights[i] = measured[i];
  const float2 own = elected[at.y / boxes.side * boxes.columns + at.x / boxes.side];
  if (!isnan(measured[i]) || !(own.y > 0)) return;
  const float2 place = fmax((convert_float2(at) + 0.5f) / boxes.side - 0.5f, 0.0f);
  float2 sum = 0;
  for (int k = 0; k < 4; ++k) {
    const int2 box = min(convert_int2(place) + (int2)(k % 2, k / 2), (int2)(boxes.columns, boxes.rows) - 1);
    const float height = elected[box.y * boxes.columns + box.x].x;
    if (fabs(height - own.x) < CROWN_DEPTH * boxes.step)
      sum += corner_weight(place - floor(place), k) * (float2)(height, 1);
  }
  const Picture surface = picture_of(measured, grid.columns, grid.rows, 0);
  if (is_beside_edge(surface, at, boxes.side, sum.x / sum.y, 2 * boxes.step)) return;
  heights[i] = sum.x / sum.y;
  if (confidence) confidence[i] = 0.25f * own.y;
}
