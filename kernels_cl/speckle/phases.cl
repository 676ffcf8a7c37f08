// One work-group grows a tile's Fourier phases outwards from the lowest frequencies, along the bispectrum's links.
#include "common/reduce.cl"
#include "speckle/layout.cl"

// Odd numbers, which leave the result in the second of two buffers.
#define SWEEPS 5
#define SWEEPS_OF_HALVES 1
#define FIRST_RING 3

INLINE int ring_end(int ring) { return ring * (ring + 1); }  // in squared bins
INLINE bool is_known(int2 k, int known) { return squared(k) > 0 && squared(k) <= known; }

// Its direction, with its squared signal-to-noise ratio as length. `late` is the share of the burst's second half.
INLINE float2 link_of(float4 halves, float late) {
  const float2 link = mix(halves.xy, halves.zw, late);
  return link * sqrt(dot(link, link));
}

// What the phases up to `known` say of the one at w, and the sum of their weights.
INLINE float3 votes_for(int2 w, int known, global const float2* phases, global const float4* links, float late,
                        Band band, constant int2* steps) {
  float3 sum = 0;
#pragma unroll 4
  for (int i = 0; i < STEPS; ++i) {
    const int2 v = steps[i];
    const bool before = is_known(v, known) && is_known(w - v, known),
               after = is_known(v, known) && is_known(w + v, known);
    global const float4* row = links + i * band_size(band);
    const float2 step = is_known(v, known) ? phases[band_index(band, v)] : 0;
    const float2 a = before ? times(times(hermitian_at(phases, band, w - v), step),
                                    conjugate(link_of(row[band_index(band, w)], late)))
                            : 0;
    const float2 b = after ? times(times(hermitian_at(phases, band, w + v), conjugate(step)),
                                   link_of(row[band_index(band, w + v)], late))
                           : 0;
    sum += (float3)(a + b, sqrt(dot(a, a)) + sqrt(dot(b, b)));
  }
  return sum;
}

// The amplitude, with noise taken off and filtered. The transfer function comes later, once r0 is settled.
INLINE float amplitude_at(int2 w, global const float4* moments, Band band, global const float* noises, int frames) {
  const float noise = noises[band_index(band, w)];
  float around = 0;
  for (int i = 0; i < 9; ++i) {
    const int2 k = w + (int2)(i % 3 - 1, i / 3 - 1);
    const int at = band_index(band, squared(k) ? k : w);
    around += (moments[at].z - noises[at]) / 9;
  }
  const float signal = fmax(around, 0.0f);
  return signal > 0 ? sqrt(fmax(moments[band_index(band, w)].z - noise, 0.0f)) * signal /
                          (signal + noise * rsqrt((float)frames))
                    : 0;
}

// Three groups take a tile's early half, whole burst and late half. `by_ring` and `by_row` list the same bins, up to
// the squared radius `limit`. `masked` gets the whole burst's spectrum.
GROUP_KERNEL void restore_phases(global const float4* restrict links, global const float4* restrict moments, Band band,
                                 constant int2* steps, global const int2* restrict by_ring,
                                 global const int* restrict ring_starts, int rings, global const int2* restrict by_row,
                                 int count, int limit, global const Selection* restrict selection,
                                 global const float* restrict noises, global float2* phases,
                                 global float2* restrict masked) {
  const int member = group_index(0) / 3, size = band_size(band);
  const float late = group_index(0) % 3 / 2.0f;
  const bool whole = group_index(0) % 3 == 1;
  links += (size_t)member * STEPS * size;
  moments += member * size;
  phases += (size_t)2 * group_index(0) * size;
  masked += member * size;
  FOR_GROUP (i, size) {
    phases[i] = phases[size + i] = unit(moments[i].xy);
    if (whole) masked[i] = 0;
  }
  for (int ring = FIRST_RING; ring < rings; ++ring) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    FOR_GROUP (i, ring_starts[ring + 1] - ring_starts[ring]) {
      const int2 w = by_ring[ring_starts[ring] + i];
      phases[band_index(band, w)] = unit(votes_for(w, ring_end(ring - 1), phases, links, late, band, steps).xy);
    }
  }
  for (int sweep = 0; sweep < (whole ? SWEEPS : SWEEPS_OF_HALVES); ++sweep) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    global float2 *old = phases + sweep % 2 * size, *new_phases = phases + (1 - sweep % 2) * size;
    FOR_GROUP (i, count) {
      const int2 w = by_row[i];
      const int at = band_index(band, w);
      if (!is_upper(w) || squared(w) == 0) continue;
      const float3 votes = squared(w) <= ring_end(FIRST_RING - 1) ? (float3)(old[at], 1)
                                                                  : votes_for(w, limit, old, links, late, band, steps);
      new_phases[at] = unit(votes.xy);
      if (!whole || sweep < SWEEPS - 1 || !isnormal(votes.z)) continue;
      // How well the votes agree scales the result.
      masked[at] = votes.xy / votes.z * amplitude_at(w, moments, band, noises + member * size, selection->used);
    }
  }
}

// The phases of the two halves, weighted by the root of the amplitude.
kernel void pair_halves(global const float2* restrict phases, global const float2* restrict masked, int size,
                        global float4* restrict halves) {
  const int i = get_global_id(0), member = get_global_id(1);
  if (i >= size) return;
  phases += (size_t)6 * member * size + i;
  halves[member * size + i] = (float4)(phases[size], phases[5 * size]) * sqrt(length(masked[member * size + i]));
}
