// The light that a point in the specimen sends to each view of each lenslet (Broxton and others, 2013). Lengths are in
// lenslet pitches, on the image's side.
#include "common/base.cl"

INLINE float2 phasor(float angle) { return (float2)(cos(angle), sin(angle)); }
INLINE float2 times(float2 a, float2 b) { return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

// Bessel's integral by the midpoint rule, which converges at once; further out, Hankel's expansion.
INLINE float bessel_j0(float x) {
  if (x > 14) {
    const float phase = x - M_PI_4_F;
    return sqrt(M_2_PI_F / x) * ((1 - 9 / (128 * x * x)) * cos(phase) + sin(phase) / (8 * x));
  }
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += cos(x * sin((k + 0.5f) * M_PI_F / 16));
  return sum / 8;
}

// Debye's integral over the objective's pupil, at each radius. `across` and `along` are the wave number times a step of
// the radius in the specimen, and times the depth.
kernel void focus_point(int radii, int angles, float widest, float across, float along, global float2* field) {
  const int i = get_global_id(0);
  if (i >= radii) return;
  float2 sum = 0;
  for (int k = 0; k < angles; ++k) {
    const float angle = (k + 0.5f) / angles * widest;
    sum += sqrt(cos(angle)) * sin(angle) * bessel_j0(across * i * sin(angle)) *
           phasor(2 * along * pown(sin(angle / 2), 2));
  }
  field[i] = sum / angles;
}

// `side` x `side` lenslets lie at the lattice indices about 0, and each has `samples` x `samples` places over a square
// of `span`. The point lies at the indices `point`. `down` is the lattice's second step.
kernel void sample_apertures(global const float2* restrict field, int radii, float radial_step, int side, int samples,
                             float span, float2 down, float2 point, global float2* restrict apertures) {
  const int sample = get_global_id(0);
  const int lenslet = get_global_id(1);
  if (sample >= samples * samples) return;
  const float2 inside = span * (((float2)(sample % samples, sample / samples) + 0.5f) / samples - 0.5f);
  const float2 indices = (float2)(lenslet % side, lenslet / side) - side / 2 - point;
  const float radius = length(inside + (float2)(indices.x, 0) + indices.y * down) / radial_step;
  const float edge =
      fmax(fmax(fabs(inside.x), fabs(dot(inside, down))), down.x == 0 ? 0 : fabs(dot(inside, down) - inside.x));
  const float open = clamp((0.5f - edge) * samples / span + 0.5f, 0.0f, 1.0f);
  const int below = min((int)radius, radii - 2);
  apertures[lenslet * samples * samples + sample] =
      open * mix(field[below], field[below + 1], fmin(radius - below, 1.0f));
}

// On the sensor a lenslet gives the Fresnel transform of its aperture. `turns` has the phasors from each sample to
// each of two places in every view's pixel, along one axis. This is the transform along x.
kernel void transform_rows(global const float2* restrict apertures, global const float2* restrict turns, int samples,
                           int places, global float2* restrict rows) {
  const int i = get_global_id(0);
  if (i >= samples * places) return;
  apertures += (get_global_id(1) * samples + i / places) * samples;
  float2 sum = 0;
  for (int x = 0; x < samples; ++x) sum += times(apertures[x], turns[x * places + i % places]);
  rows[get_global_id(1) * samples * places + i] = sum;
}

// The same along y, and each pixel's intensity.
kernel void transform_columns(global const float2* restrict rows, global const float2* restrict turns, int samples,
                              int places, global float* restrict light) {
  const int view = get_global_id(0);
  const int views = places / 2;
  if (view >= views * views) return;
  rows += get_global_id(1) * samples * places;
  float total = 0;
  for (int k = 0; k < 4; ++k) {
    float2 sum = 0;
    for (int y = 0; y < samples; ++y)
      sum += times(rows[y * places + 2 * (view % views) + k % 2], turns[y * places + 2 * (view / views) + k / 2]);
    total += dot(sum, sum);
  }
  light[get_global_id(1) * views * views + view] = total;
}
