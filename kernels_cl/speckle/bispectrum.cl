// B(w, v) = < F(v) F(w - v) conj F(w) >, for short steps v in the upper half plane. B(w, -v) is conj B(w + v, v).
#include "speckle/links.cl"

// Up to RUN steps with the same x, whose y count up from the first one's.
typedef struct {
  int first, count;
} Run;

// Adds one frame's terms. `own` points at the first w, `step` at the first v, and `rest` at their difference.
INLINE void add_terms(global const float2* restrict own, global const float2* restrict step,
                      global const float2* restrict rest, int width, int count, float2 sums[RUN][ROWS],
                      float squares[RUN][ROWS]) {
  float2 lasts[ROWS];
  float2 shorts[RUN];
  float2 rests[ROWS + RUN - 1];
  UNROLL
  for (int row = 0; row < ROWS; ++row) lasts[row] = conjugate(own[row * width]);
  UNROLL
  for (int i = 0; i < RUN; ++i) shorts[i] = i < count ? step[i * width] : 0;
  UNROLL
  for (int row = 1 - RUN; row < ROWS; ++row) rests[row + RUN - 1] = row > -count ? rest[row * width] : 0;
  UNROLL
  for (int i = 0; i < RUN; ++i) {
    if (i == count) break;
    UNROLL
    for (int row = 0; row < ROWS; ++row) {
      const float2 two = times(shorts[i], rests[row - i + RUN - 1]);
      sums[i][row] = fma(two.yy, times_i(lasts[row]), fma(two.xx, lasts[row], sums[i][row]));
      squares[i][row] = fma(dot(two, two), dot(lasts[row], lasts[row]), squares[i][row]);
    }
  }
}

// A work-item has a run of steps and ROWS bins of a column, whose terms share most of their factors. It leaves links: B
// of each half of the burst, over the standard deviation of its terms. `couplings` are the correlations that the window
// gives the noise of bins v apart.
kernel void bispectrum(global const float2* restrict spectra, global const float4* restrict moments, Band band,
                       int slots, global const Selection* restrict selection, global const int2* restrict columns,
                       int count, global const Run* restrict runs, int run_count, constant int2* steps,
                       constant float2* couplings, global const float* restrict noises, global uint* restrict links) {
  if (get_global_id(0) >= count || get_global_id(1) >= run_count) return;
  const Run run = runs[get_global_id(1)];
  const int member = get_global_id(2);
  const int size = band_size(band);
  const int width = band_width(band);
  const int frames = max(selection->used, 2);
  // The last columns move back into the band, and leave some rows to those before them.
  const int2 top = columns[get_global_id(0)];
  const int repeated = max(top.y + ROWS - 1 - band.reach, 0);
  const int here = band_index(band, top) - repeated * width;
  const int step = band_index(band, steps[run.first]);
  // A w - v beyond the band reads some other bin, for a link that is never used.
  const int rest = here - step + band_index(band, 0);
  float2 sums[RUN][ROWS] = {{0}};
  float2 early[RUN][ROWS];
  float squares[RUN][ROWS] = {{0}};
  global const float2* spectrum = spectra + (size_t)member * slots * size;
#pragma unroll 1
  for (int part = 0; part < 2; ++part) {
    UNROLL
    for (int i = 0; i < RUN * ROWS; ++i) early[i / ROWS][i % ROWS] = sums[i / ROWS][i % ROWS];
    const int part_frames = (part + 1) * frames / 2 - part * frames / 2;
    // A loop for each length of run has no branch, so that the loads of two frames are under way together.
    UNROLL
    for (int length = 1; length <= RUN; ++length) {
      if (length != run.count) continue;
#pragma unroll 2
      for (int frame = 0; frame < part_frames; ++frame, spectrum += size)
        add_terms(spectrum + here, spectrum + step, spectrum + rest, width, length, sums, squares);
    }
  }
  UNROLL
  for (int term = 0; term < RUN * ROWS; ++term) {
    const int i = term / ROWS;
    const int row = term % ROWS;
    if (i >= run.count || row < repeated) continue;
    const int at = here + row * width;
    const float2 plain = sums[i][row] / frames;
    const float2 bias =
        noises[member * size + at] * times(couplings[run.first + i], moments[member * size + step + i * width].xy);
    const float second = squares[i][row] / frames;
    const float variance = fmax(second - dot(plain, plain), 1e-3f * second);
    const float4 halves =
        (float4)(early[i][row] / (frames / 2), (sums[i][row] - early[i][row]) / (frames - frames / 2));
    const float4 link = (halves - bias.xyxy) * rsqrt(variance);
    UNROLL
    for (int part = 0; part < PARTS; ++part)
      links[(((size_t)member * PARTS + part) * STEPS + run.first + i) * size + at] =
          packed_link(mix(link.xy, link.zw, part / 2.0f));
  }
}
