// One work-group grows a tile's Fourier phases outwards from the lowest frequencies, along the bispectrum's links.
#include "common/reduce.cl"
#include "speckle/layout.cl"

#define SWEEPS 5
#define FIRST_RING 3

INLINE int ring_end(int ring) { return ring * (ring + 1); }  // in squared bins
INLINE bool is_known(int2 k, int known) { return squared(k) > 0 && squared(k) <= known; }

// What the phases up to `known` say of the one at w, and the sum of their weights.
INLINE float3 votes_for(int2 w, int known, global const float2* phases, global const float2* links, Band band,
                        constant int2* steps) {
  float3 sum = 0;
#pragma unroll 4
  for (int i = 0; i < STEPS; ++i) {
    const int2 v = steps[i];
    const bool before = is_known(v, known) && is_known(w - v, known),
               after = is_known(v, known) && is_known(w + v, known);
    global const float2* row = links + i * band_size(band);
    const float2 step = is_known(v, known) ? phases[band_index(band, v)] : 0;
    const float2 a =
        before ? times(times(hermitian_at(phases, band, w - v), step), conjugate(row[band_index(band, w)])) : 0;
    const float2 b =
        after ? times(times(hermitian_at(phases, band, w + v), conjugate(step)), row[band_index(band, w + v)]) : 0;
    sum += (float3)(a + b, sqrt(dot(a, a)) + sqrt(dot(b, b)));
  }
  return sum;
}

// The amplitude, with noise taken off and filtered. The transfer function comes later, once r0 is settled.
INLINE float amplitude_at(int2 w, global const float4* moments, Band band, float noise, int frames) {
  float around = 0;
  for (int i = 0; i < 9; ++i) {
    const int2 k = w + (int2)(i % 3 - 1, i / 3 - 1);
    around += moments[band_index(band, squared(k) ? k : w)].z / 9;
  }
  const float signal = fmax(around - noise, 0.0f);
  return signal > 0 ? sqrt(fmax(moments[band_index(band, w)].z - noise, 0.0f)) * signal /
                          (signal + noise * rsqrt((float)frames))
                    : 0;
}

// `by_ring` and `by_row` list the same bins, up to the squared radius `limit`. `restored` gets the spectrum, and beside
// it that of the aligned mean.
GROUP_KERNEL void restore_phases(global const float2* restrict links, global const float4* restrict moments, Band band,
                                 constant int2* steps, global const int2* restrict by_ring,
                                 global const int* restrict ring_starts, int rings, global const int2* restrict by_row,
                                 int count, int limit, global const Selection* restrict selection,
                                 global const Tile* restrict tiles, int first_tile,
                                 global const float* restrict noise_shape, global float2* phases,
                                 global float4* restrict restored) {
  const int member = group_index(0), size = band_size(band);
  links += (size_t)member * STEPS * size;
  moments += member * size;
  phases += 2 * member * size;
  restored += (size_t)(first_tile + member) * size;
  FOR_GROUP (i, size) {
    phases[i] = phases[size + i] = unit(moments[i].xy);
    restored[i] = (float4)(0, 0, moments[i].xy);
  }
  for (int ring = FIRST_RING; ring < rings; ++ring) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    FOR_GROUP (i, ring_starts[ring + 1] - ring_starts[ring]) {
      const int2 w = by_ring[ring_starts[ring] + i];
      phases[band_index(band, w)] = unit(votes_for(w, ring_end(ring - 1), phases, links, band, steps).xy);
    }
  }
  for (int sweep = 0; sweep < SWEEPS; ++sweep) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    global float2 *old = phases + sweep % 2 * size, *new_phases = phases + (1 - sweep % 2) * size;
    FOR_GROUP (i, count) {
      const int2 w = by_row[i];
      const int at = band_index(band, w);
      if (!is_upper(w) || squared(w) == 0) continue;
      const float3 votes =
          squared(w) <= ring_end(FIRST_RING - 1) ? (float3)(old[at], 1) : votes_for(w, limit, old, links, band, steps);
      new_phases[at] = unit(votes.xy);
      if (sweep < SWEEPS - 1 || !isnormal(votes.z)) continue;
      // How well the votes agree scales the result.
      restored[at].xy =
          votes.xy / votes.z *
          amplitude_at(w, moments, band, tiles[first_tile + member].noise * noise_shape[at], selection->used);
    }
  }
}
