// A tile's Fourier phases grow outwards from the lowest frequencies, along the bispectrum's links, and are then
// refined.
#include "common/reduce.cl"
#include "speckle/links.cl"

#define WHOLE 1
#define FIRST_RING 3
#define MOST_SHARES 12

INLINE int ring_end(int ring) { return ring * (ring + 1); }  // in squared bins
INLINE bool is_known(int2 k, int known) { return squared(k) > 0 && squared(k) <= known; }

// Without a branch, so that the loads of many steps can be under way together. An unknown phase is 0.
INLINE float2 phase_at(int2 k, bool is_wanted, global const float2* phases, Band band) {
  const int side = is_upper(k) ? 1 : -1;
  const float2 phase = phases[band_index(band, is_wanted ? side * k : (int2)0)];
  return is_wanted ? phase * (float2)(1, side) : (float2)0;
}

// What the phases up to `known` say of the one at w, and the sum of their weights. It asks one of so many shares of the
// steps.
INLINE float3 votes_for(int2 w, int known, global const float2* phases, global const uint* restrict links, Band band,
                        constant int2* steps, int share, int shares) {
  float3 sum = 0;
#pragma unroll 3
  for (int i = share; i < STEPS; i += shares) {
    const int2 v = steps[i];
    const bool has_before = is_known(w - v, known);
    const bool has_after = is_known(w + v, known);
    global const uint* row = links + i * band_size(band);
    const float2 step = phase_at(v, is_known(v, known), phases, band);
    const float2 before = times(times(phase_at(w - v, has_before, phases, band), step),
                                conjugate(link_of(row[band_index(band, has_before ? w : (int2)0)])));
    const float2 after = times(times(phase_at(w + v, has_after, phases, band), conjugate(step)),
                               link_of(row[band_index(band, has_after ? w + v : (int2)0)]));
    sum += (float3)(before + after, sqrt(dot(before, before)) + sqrt(dot(after, after)));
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

// Each of a tile's parts has a group, and two buffers of phases. `by_ring` lists the bins from the lowest frequency up.
// A ring has few bins and must wait for the one before, so work-items share out each bin's steps.
GROUP_KERNEL void grow_phases(global const uint* restrict links, global const float4* restrict moments, Band band,
                              constant int2* steps, global const int2* restrict by_ring,
                              global const int* restrict ring_starts, int rings, global float2* phases) {
  local float2 votes[GROUP];
  const int self = get_local_id(0);
  const int size = band_size(band);
  links += (size_t)group_index(0) * STEPS * size;
  moments += group_index(0) / PARTS * size;
  phases += (size_t)2 * group_index(0) * size;
  FOR_GROUP (i, size) phases[i] = phases[size + i] = unit(moments[i].xy);
  for (int ring = FIRST_RING; ring < rings; ++ring) {
    for (int first = ring_starts[ring]; first < ring_starts[ring + 1]; first += GROUP) {
      const int bins = min(ring_starts[ring + 1] - first, GROUP);
      const int shares = min(GROUP / bins, MOST_SHARES);
      const int2 w = by_ring[first + self % bins];
      barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
      if (self < shares * bins)
        votes[self] = votes_for(w, ring_end(ring - 1), phases, links, band, steps, self / bins, shares).xy;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (self < bins) {
        float2 sum = 0;
        for (int share = 0; share < shares; ++share) sum += votes[share * bins + self];
        phases[band_index(band, w)] = unit(sum);
      }
    }
  }
}

// The votes of all neighbours up to the squared radius `limit`, from one of a part's buffers into the other.
INLINE float3 swept(int2 w, int part, int from, global const uint* restrict links, Band band, constant int2* steps,
                    int limit, global float2* phases) {
  const size_t size = band_size(band);
  global const float2* old = phases + (2 * part + from) * size;
  const float3 votes = squared(w) <= ring_end(FIRST_RING - 1)
                           ? (float3)(old[band_index(band, w)], 1)
                           : votes_for(w, limit, old, links + part * STEPS * size, band, steps, 0, 1);
  phases[(2 * part + 1 - from) * size + band_index(band, w)] = unit(votes.xy);
  return votes;
}

// The first sweep takes all parts, and later ones the whole burst alone.
kernel void sweep_phases(global const uint* restrict links, Band band, constant int2* steps,
                         global const int2* restrict by_row, int count, int limit, int sweep, global float2* phases) {
  if (get_global_id(0) >= count) return;
  const int2 w = by_row[get_global_id(0)];
  const int part = sweep == 0 ? get_global_id(1) : PARTS * get_global_id(1) + WHOLE;
  if (is_upper(w) && squared(w) > 0) swept(w, part, sweep % 2, links, band, steps, limit, phases);
}

// A last sweep, whose votes scale the whole burst's spectrum by how well they agree.
kernel void mask_spectra(global const uint* restrict links, global const float4* restrict moments, Band band,
                         constant int2* steps, int limit, global const Selection* restrict selection,
                         global const float* restrict noises, global float2* phases, global float2* restrict masked) {
  const int member = get_global_id(1);
  const int size = band_size(band);
  if (get_global_id(0) >= size) return;
  const int2 w = band_bin(band, get_global_id(0));
  const float3 votes =
      is_upper(w) && is_known(w, limit) ? swept(w, PARTS * member + WHOLE, 0, links, band, steps, limit, phases) : 0;
  masked[member * size + get_global_id(0)] =
      isnormal(votes.z)
          ? votes.xy / votes.z * amplitude_at(w, moments + member * size, band, noises + member * size, selection->used)
          : 0;
}

// The phases of the two halves, weighted by the root of the amplitude.
kernel void pair_halves(global const float2* restrict phases, global const float2* restrict masked, int size,
                        global float4* restrict halves) {
  const int i = get_global_id(0), member = get_global_id(1);
  if (i >= size) return;
  phases += (size_t)6 * member * size + i;
  halves[member * size + i] = (float4)(phases[size], phases[5 * size]) * sqrt(length(masked[member * size + i]));
}
