// A field that turns evenly during the burst, by `angle` radians in all.
#include "common/reduce.cl"
#include "speckle/layout.cl"

#define LOBES 3

INLINE float2 carried(Tiling tiling, int tile, float angle) {
  const float2 arm =
      convert_float2(tile_origin(tiling, tile) + tiling.side / 2) - (float2)(tiling.width, tiling.height) / 2;
  return times(arm, phasor(angle * M_1_PI_F / 2)) - arm;
}

kernel void start_shifts(Tiling tiling, int first_tile, float angle, global const Slot* slots,
                         global const Selection* selection, int slot_count, global float2* shifts) {
  const int slot = get_global_id(0), member = get_global_id(1);
  if (slot >= slot_count) return;
  shifts[member * slot_count + slot] =
      slot < selection->used ? carried(tiling, first_tile + member, angle * slots[slot].time) : 0;
}

// The slope of each tile's shifts against time, and how far it wanders on the sensor. `kept` has the shifts of all
// tiles.
GROUP_KERNEL void measure_drift(global const float2* shifts, global const Slot* slots,
                                global const Selection* selection, int slot_count, global Tile* tiles, int first_tile,
                                global float2* kept) {
  local float4 scratch[GROUP];
  float4 sums = 0, places = 0;
  FOR_GROUP (i, selection->used) {
    const float2 shift = shifts[group_index(0) * slot_count + i];
    kept[(first_tile + group_index(0)) * slot_count + i] = shift;
    sums += slots[i].time * (float4)(shift, slots[i].time, 1);
    const float2 place = shift + (float2)(slots[i].x, slots[i].y);
    places.xyz += (float3)(place, dot(place, place));
  }
  sums = group_sum(sums, scratch);
  places = group_sum(places, scratch) / max(selection->used, 1);
  if (get_local_id(0) != 0) return;
  tiles[first_tile + group_index(0)].motion = (places.z - dot(places.xy, places.xy)) / 2;
  const float2 drift = sums.xy / fmax(sums.z - sums.w * sums.w / max(selection->used, 1), FLT_MIN);
  tiles[first_tile + group_index(0)].drift_x = drift.x;
  tiles[first_tile + group_index(0)].drift_y = drift.y;
}

// With the sign that moves the transform's origin to the tile's middle, about which its spectrum is smooth.
INLINE float lanczos_weight(float distance, int step) {
  const float lobe =
      fabs(distance) < 1e-4f ? 1 : sinpi(distance) * sinpi(distance / LOBES) * LOBES / pown(M_PI_F * distance, 2);
  return step & 1 ? -lobe : lobe;
}

// Turns each pair of frames back about its tile's middle. Interpolating the pixels would blur them and colour the
// noise.
kernel void turn_transforms(global const float2* restrict transforms, int side, int pairs, float angle,
                            global const Slot* restrict slots, global const Selection* restrict selection,
                            global float2* restrict turned_back) {
  const int i = get_global_id(0), pair = get_global_id(1), last = max(selection->used - 1, 0);
  if (i >= side * side) return;
  const size_t first = ((size_t)get_global_id(2) * pairs + pair) * side * side;
  const float time = (slots[min(2 * pair, last)].time + slots[min(2 * pair + 1, last)].time) / 2;
  const int2 k = (int2)(signed_bin(i % side, side), signed_bin(i / side, side));
  const float2 from = times(convert_float2(k), phasor(angle * time * M_1_PI_F / 2));
  const int2 corner = convert_int2_rtn(from) + 1 - LOBES;
  float across[2 * LOBES];
  UNROLL
  for (int x = 0; x < 2 * LOBES; ++x) across[x] = lanczos_weight(from.x - corner.x - x, corner.x + x - k.x);
  float2 sum = 0;
  for (int y = 0; y < 2 * LOBES; ++y) {
    const float down = lanczos_weight(from.y - corner.y - y, corner.y + y - k.y);
    UNROLL
    for (int x = 0; x < 2 * LOBES; ++x)
      sum += down * across[x] * transforms[first + wrapped_index(corner + (int2)(x, y), side)];
  }
  turned_back[first + i] = sum;
}
