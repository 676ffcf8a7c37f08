// Iterative back-projection (Irani and Peleg, 1991). A view's pixel is the mean of `factor` x `factor` fine pixels, at
// the place that its disparity gives.
#include "lightfield/warp.cl"

#define MISFIT_SHARE 0.3f
// How much noise and wrong disparities are held down, against a view's pull.
#define SMOOTHNESS 0.015f

#define FINE_PIXEL_OR_RETURN                                  \
  const int2 at = (int2)(get_global_id(0), get_global_id(1)); \
  const int2 fine_size = size * factor;                       \
  const size_t i = (size_t)at.y * fine_size.x + at.x;         \
  if (at.x >= fine_size.x || at.y >= fine_size.y) return

kernel void find_seen_disparities(global const float* restrict disparity, int2 size,
                                  global const PlacedView* restrict views, global const uint* restrict keys,
                                  global float* restrict seen) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  const size_t first = get_global_id(2) * size.x * size.y;
  const PlacedView view = views[get_global_id(2)];
  seen[first + at.y * size.x + at.x] =
      seen_disparity(picture_of(disparity, size.x, size.y, 0), keys + first, at, (float2)(view.u, view.v));
}

kernel void enlarge_picture(global const float* restrict picture, int2 size, int factor, global float* restrict fine) {
  FINE_PIXEL_OR_RETURN;
  const float2 place = (convert_float2(at) + 0.5f) / factor - 0.5f;
  SAMPLE_CUBIC(picture, size, place, fine + i * CHANNELS);
}

// The mean of the square whose first corner is each fine pixel.
kernel void average_squares(global const float* restrict fine, int2 size, int factor, global float* restrict means) {
  FINE_PIXEL_OR_RETURN;
  float sums[CHANNELS] = {0};
  for (int k = 0; k < factor * factor; ++k) {
    const int2 pixel = min(at + (int2)(k % factor, k / factor), fine_size - 1);
    for (int c = 0; c < CHANNELS; ++c) sums[c] += fine[((size_t)pixel.y * fine_size.x + pixel.x) * CHANNELS + c];
  }
  for (int c = 0; c < CHANNELS; ++c) means[i * CHANNELS + c] = sums[c] / (factor * factor);
}

// What each view has more than the fine picture explains, and after that how far it can be trusted. A misfit far
// beyond the picture's own local contrast is gloss, an occlusion or a wrong disparity.
kernel void find_misfits(global const SOURCE* restrict field, global const PlacedView* restrict views,
                         global const float* restrict seen, global const float* restrict means, int2 size, int factor,
                         global float* restrict misfits) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  if (at.x >= size.x || at.y >= size.y) return;
  const PlacedView view = views[get_global_id(2)];
  const size_t i = (get_global_id(2) * size.y + at.y) * size.x + at.x;
  const int2 fine_size = size * factor;
  const float2 place = (convert_float2(at) + seen[i] * (float2)(view.u, view.v)) * factor;
  misfits += i * (CHANNELS + 1);
  misfits[CHANNELS] = 0;
  if (!all(place >= 0 && place <= convert_float2(fine_size - factor))) return;
  field += (((size_t)view.source * size.y + at.y) * size.x + at.x) * CHANNELS;
  float expected[CHANNELS];
  SAMPLE_CUBIC(means, fine_size, place, expected);
  const int2 nearest = nearest_whole(place);
  float2 sizes = 0;
  for (int c = 0; c < CHANNELS; ++c) {
    misfits[c] = field[c] - expected[c];
    sizes += (float2)(fabs(misfits[c]), 0.02f * fabs(expected[c]));
    for (int k = 0; k < 4; ++k) {
      const int2 other =
          clamp(nearest + factor * (k < 2 ? (int2)(2 * k - 1, 0) : (int2)(0, 2 * k - 5)), (int2)0, fine_size - 1);
      sizes.y += MISFIT_SHARE / 4 * fabs(means[((size_t)other.y * fine_size.x + other.x) * CHANNELS + c] - expected[c]);
    }
  }
  // An error of disparity moves a view by as much as it lies from the middle.
  const float steadiness = 1 / (1 + view.u * view.u + view.v * view.v);
  if (isfinite(sizes.x + sizes.y)) misfits[CHANNELS] = steadiness / (1 + pown(sizes.x / fmax(sizes.y, FLT_MIN), 2));
}

// Adds to each fine pixel the misfits of the views' pixels that cover it. `next` holds the step before, for momentum.
kernel void project_back(global const float* restrict misfits, global const PlacedView* restrict views, int count,
                         global const float* restrict seen, global const float* restrict disparity, int2 size,
                         int factor, global const float* restrict fine, float momentum, global float* restrict next) {
  FINE_PIXEL_OR_RETURN;
  const float2 middle = (convert_float2(at) + 0.5f) / factor - 0.5f;
  const Picture surface = picture_of(disparity, size.x, size.y, 0);
  const float nearest = pixel_at(surface, at.x / factor, at.y / factor);
  const float between = bilinear_at(surface, middle);
  const float own = fabs(between - nearest) < 0.1f ? between : nearest;
  float sums[CHANNELS + 1] = {0};
  for (int index = 0; index < count && !isnan(own); ++index) {
    const float2 steps = (float2)(views[index].u, views[index].v);
    const float2 place = middle - own * steps;
    const float2 shares = clamp((place - floor(place) - 0.5f) * factor + 0.5f, (float2)0, (float2)1);
    for (int k = 0; k < 4; ++k) {
      const int2 pixel = convert_int2_sat_rtn(place) + (int2)(k % 2, k / 2);
      if (corner_weight(shares, k) == 0 || any(pixel < 0 || pixel >= size)) continue;
      const size_t there = ((size_t)index * size.y + pixel.y) * size.x + pixel.x;
      const float weight = corner_weight(shares, k) * misfits[there * (CHANNELS + 1) + CHANNELS];
      if (!(weight > 0 && fabs(seen[there] - own) * length(steps) < 1)) continue;
      for (int c = 0; c < CHANNELS; ++c) sums[c] += weight * misfits[there * (CHANNELS + 1) + c];
      sums[CHANNELS] += weight;
    }
  }
  for (int c = 0; c < CHANNELS; ++c) {
    const float value = fine[i * CHANNELS + c];
    float bend = 0;
    for (int k = 0; k < 4; ++k) {
      const int2 other = clamp(at + (k < 2 ? (int2)(2 * k - 1, 0) : (int2)(0, 2 * k - 5)), (int2)0, fine_size - 1);
      const float step = fine[((size_t)other.y * fine_size.x + other.x) * CHANNELS + c] - value;
      bend += isfinite(step) ? step : 0;
    }
    const float change = sums[c] / (sums[CHANNELS] + 0.1f) + SMOOTHNESS * bend;
    next[i * CHANNELS + c] = value + change + (momentum > 0 ? momentum * (value - next[i * CHANNELS + c]) : 0);
  }
}
