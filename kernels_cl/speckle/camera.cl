// What the camera adds to a tile: noise, and a pattern that stays while the image moves.
#include "common/reduce.cl"
#include "speckle/agreement.cl"

#define CHANCE_OF_PATTERN 0.3f

// Where on the sensor a frame's tile was cut, from the tile's own place.
INLINE float2 offset_of(Slot slot, float2 shift) { return (float2)(slot.x, slot.y) + rint(shift); }

// `bins` hold no signal. Those on an axis give the stripes. Where `per_count` is given, white noise comes from the
// tile's brightness instead.
GROUP_KERNEL void measure_noise(global const float2* transforms, int side, int pairs, global const Selection* selection,
                                global const Slot* slots, global const float2* shifts, global const float2* turns,
                                global const int2* bins, int count, float per_count, global Tile* tiles,
                                int first_tile) {
  local float4 scratch[GROUP];
  const int frames = max(selection->used, 2);
  transforms += (size_t)group_index(0) * pairs * side * side;
  shifts += group_index(0) * 2 * pairs;
  float4 powers = 0, patterns = 0, counts = 0;
  FOR_GROUP (i, count) {
    const int2 k = bins[i];
    float3 sums = 0;
    for (int slot = 0; slot < selection->used; ++slot) {
      global const float2* both = transforms + (size_t)(slot / 2) * side * side;
      const float2 here = both[wrapped_index(k, side)], opposite = conjugate(both[wrapped_index(-k, side)]);
      const float2 own = (slot % 2 ? times_i(opposite - here) : here + opposite) / 2;
      sums += (float3)(times(own, turned(turns, -k, offset_of(slots[slot], shifts[slot]), side)), dot(own, own));
    }
    const float4 kind = (float4)(k.x != 0 && k.y != 0, k.x == 0, k.y == 0, 0);
    powers += kind * sums.z / frames;
    patterns += kind * (dot(sums.xy, sums.xy) - sums.z) / (frames * (frames - 1.0f));
    counts += kind;
  }
  counts = fmax(group_sum(counts, scratch), 1);
  patterns = fmax(group_sum(patterns, scratch) / counts, 0);
  powers = fmax(group_sum(powers, scratch) / counts - patterns, 0);
  if (get_local_id(0) != 0) return;
  global Tile* tile = tiles + first_tile + group_index(0);
  const float expected = per_count > 0 ? per_count * fabs(tile->level) / selection->scale / selection->scale : INFINITY;
  const Noise fresh = {fmin(powers.x, expected), fdim(powers.y, powers.x), fdim(powers.z, powers.x)};
  const Noise fixed = {patterns.x, fdim(patterns.y, patterns.x), fdim(patterns.z, patterns.x)};
  tile->fresh = fresh;
  tile->fixed = fixed;
}

// In a tile that follows the image, the pattern's phase turns with each frame's offset. Least squares part it from the
// image, in each half of the burst. `patterns` are over the bin's rms and times `separable`, which falls to 0 where the
// image moves too little to be told from the pattern. `moments` get the bins' power.
kernel void find_pattern(global const float2* restrict spectra, global float4* restrict moments, Band band, int side,
                         int slot_count, global const Selection* restrict selection, global const Slot* restrict slots,
                         global const float2* restrict shifts, global const float2* restrict turns,
                         global float4* restrict patterns, global float* restrict separable) {
  const int i = get_global_id(0), member = get_global_id(1), size = band_size(band);
  if (i >= size) return;
  const int2 k = band_bin(band, i);
  spectra += (size_t)member * slot_count * size + i;
  shifts += member * slot_count;
  float2 found[2];
  float stillness = 0;
  float power = 0;
  UNROLL
  for (int part = 0; part < 2; ++part) {
    const int first = part * selection->used / 2, end = (part + 1) * selection->used / 2;
    float2 aligned = 0, on_sensor = 0, turn = 0;
#pragma unroll 4
    for (int slot = first; slot < end; ++slot) {
      const float2 value = spectra[(size_t)slot * size];
      const float2 back = turned(turns, -k, offset_of(slots[slot], shifts[slot]), side);
      aligned += value;
      power += dot(value, value);
      on_sensor += times(value, back);
      turn += back;
    }
    const float frames = max(end - first, 1);
    turn /= frames;
    found[part] = (on_sensor - times(turn, aligned)) / (frames * fmax(1 - dot(turn, turn), 0.1f));
    stillness += dot(turn, turn) / 2;
  }
  const float share = 1 - smoothstep(0.2f, 0.5f, stillness);
  power /= max(selection->used, 1);
  moments[member * size + i] = (float4)(0, 0, power, 0);
  separable[member * size + i] = share;
  patterns[member * size + i] = (float4)(found[0], found[1]) * share * rsqrt(fmax(power, FLT_MIN));
}

// Takes the pattern off the spectra and their moments, and leaves the noise of each bin. `stacks` gets the weighted
// means of the burst's halves, aligned to a fraction of a pixel.
kernel void remove_pattern(global const float4* restrict patterns, global const float* restrict separable, Band band,
                           int side, int slot_count, global const Selection* restrict selection,
                           global const Slot* restrict slots, global const float2* restrict shifts,
                           global const float2* restrict turns, global const float2* restrict ratings,
                           global const Tile* restrict tiles, int first_tile, global const float* restrict noise_shape,
                           global float2* restrict spectra, global float4* restrict moments,
                           global float* restrict noises, global float4* restrict stacks) {
  const int i = get_global_id(0), member = get_global_id(1), size = band_size(band), at = member * size + i;
  if (i >= size) return;
  const int2 k = band_bin(band, i);
  spectra += (size_t)member * slot_count * size + i;
  shifts += member * slot_count;
  ratings += member * slot_count;
  const float trust = trust_in(agreement_at(patterns + member * size, band, k), CHANCE_OF_PATTERN);
  const float2 pattern = trust * sqrt(moments[at].z) * (patterns[at].xy + patterns[at].zw) / 2;
  float4 sums = 0, halves = 0;
#pragma unroll 4
  for (int slot = 0; slot < selection->used; ++slot) {
    float2 value = spectra[(size_t)slot * size];
    if (trust > 0) {
      value -= times(pattern, turned(turns, k, offset_of(slots[slot], shifts[slot]), side));
      spectra[(size_t)slot * size] = value;
    }
    sums.xyz += (float3)(value, dot(value, value));
    const float2 moved = times(value, turned(turns, k, shifts[slot] - rint(shifts[slot]), side));
    halves += (float4)(fmax(ratings[slot].y, 0.0f) * moved, fmax(-ratings[slot].y, 0.0f) * moved);
  }
  const Tile tile = tiles[first_tile + member];
  moments[at] = sums / max(selection->used, 1);
  noises[at] = noise_at(tile.fresh, k, noise_shape[i]) + (1 - separable[at]) * noise_at(tile.fixed, k, 1);
  stacks[at] = halves;
}
