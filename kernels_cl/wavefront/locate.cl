// One work-group finds a template in a picture, by normalised cross-correlation.
#include "wavefront/spot.cl"

#define LEAST_CORRELATION 0.6f
#define REFINEMENTS 4

// The pixels about one of a picture. With HELD_REACH, up to 12, which the template and the search must have, they are
// copied into local memory.
#ifdef HELD_REACH
typedef local const float* Patch;

// What the slopes read beyond the template, and what a fraction and its interpolation read beyond the search.
#define TEMPLATE_REACH (HELD_REACH + 2)
#define SEARCHED_REACH (2 * HELD_REACH + 4)
// Work-items that follow each other through a square then read from banks that follow each other.
#define HELD_PITCH (2 * HELD_REACH + 1 + 32)
#define HELD_PIXELS (HELD_PITCH * (2 * TEMPLATE_REACH + 2 * SEARCHED_REACH + 2))

INLINE Patch patch_of(Picture picture, int2 centre, bool is_template, local float* held) {
  const int reach = is_template ? TEMPLATE_REACH : SEARCHED_REACH;
  local float* middle = held + HELD_PITCH * (is_template ? reach : 2 * TEMPLATE_REACH + 1 + reach) + reach;
  const float level = pixel_at(picture, centre.x, centre.y);
  FOR_SQUARE (i, reach) {
    const int2 at = in_square(i, reach);
    middle[at.y * HELD_PITCH + at.x] = pixel_at(picture, centre.x + at.x, centre.y + at.y) - level;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return middle;
}

INLINE float value_at(Patch patch, int2 offset) { return patch[offset.y * HELD_PITCH + offset.x]; }
// What is taken from pixels near there, so that sums keep their precision. Held ones have lost their level already.
INLINE float level_at(Patch patch, int2 offset) { return 0; }
#else
typedef struct {
  Picture picture;
  int2 centre;
} Patch;

#define HELD_PIXELS 1

INLINE Patch patch_of(Picture picture, int2 centre, bool is_template, local float* held) {
  const Patch patch = {picture, centre};
  return patch;
}

INLINE float value_at(Patch patch, int2 offset) {
  return pixel_at(patch.picture, patch.centre.x + offset.x, patch.centre.y + offset.y);
}

INLINE float level_at(Patch patch, int2 offset) { return value_at(patch, offset); }
#endif

typedef struct {
  Patch patch;
  int reach;
  float level;
} Template;

INLINE Template template_of(Picture picture, int2 centre, int reach, local float* held) {
  const Patch patch = patch_of(picture, centre, true, held);
  const Template pattern = {patch, reach, level_at(patch, 0)};
  return pattern;
}

INLINE float pattern_at(Template pattern, int2 offset) { return value_at(pattern.patch, offset) - pattern.level; }

INLINE float slope_along(Template pattern, int2 offset, int2 step) {
  return (8 * (pattern_at(pattern, offset + step) - pattern_at(pattern, offset - step)) -
          pattern_at(pattern, offset + 2 * step) + pattern_at(pattern, offset - 2 * step)) /
         12;
}

// The template's value, its slopes, and 1.
INLINE float4 regressors_at(Template pattern, int2 offset) {
  return (float4)(slope_along(pattern, offset, (int2)(1, 0)), slope_along(pattern, offset, (int2)(0, 1)),
                  pattern_at(pattern, offset), 1);
}

// At whole pixels. A large template is thinned to about 25 a side.
INLINE float likeness(Template pattern, Patch searched, int2 place) {
  const int stride = max(pattern.reach / 12, 1);
  const float level = level_at(searched, place);
  float2 sums = 0, squares = 0;
  float product = 0, count = 0;
#pragma unroll 1
  for (int y = -pattern.reach; y <= pattern.reach; y += stride) {
#ifdef HELD_REACH
    UNROLL
#endif
    for (int x = -pattern.reach; x <= pattern.reach; x += stride) {
      const float2 both = (float2)(pattern_at(pattern, (int2)(x, y)), value_at(searched, place + (int2)(x, y)) - level);
      sums += both;
      squares += both * both;
      product += both.x * both.y;
      ++count;
    }
  }
  const float2 spreads = sqrt(squares - sums * sums / count);
  return spreads.x > 0 && spreads.y > 0 ? (product - sums.x * sums.y / count) / spreads.x / spreads.y : 0;
}

// Lagrange's six points. Cubic interpolation understates the slopes of fine detail, and so overstates small shifts.
INLINE void fill_weights(float part, float* weights) {
  UNROLL
  for (int i = 0; i < 6; ++i) {
    weights[i] = 1;
    UNROLL
    for (int j = 0; j < 6; ++j) weights[i] *= i == j ? 1 : (part + 2 - j) * (1.0f / (i - j));
  }
}

// The picture about a place, times the template's regressors.
INLINE float4 projected(Template pattern, Patch searched, float2 place, float level) {
  const int2 corner = convert_int2_sat_rtn(place) - 2;
  float across[6];
  float down[6];
  fill_weights(place.x - floor(place.x), across);
  fill_weights(place.y - floor(place.y), down);
  float4 sums = 0;
  FOR_SQUARE (i, pattern.reach) {
    const int2 at = corner + in_square(i, pattern.reach);
    float seen = 0;
    UNROLL
    for (int y = 0; y < 6; ++y) {
      float along = 0;
      UNROLL
      for (int x = 0; x < 6; ++x) along += across[x] * (value_at(searched, at + (int2)(x, y)) - level);
      seen += down[y] * along;
    }
    sums += seen * regressors_at(pattern, in_square(i, pattern.reach));
  }
  return sums;
}

// Where the template's middle lies, within `search` pixels of the `expected` place, and how much contrast the two have
// in common; 0 if they are unlike. The fraction comes from least squares with a free gain and level.
INLINE float3 locate(Template pattern, Picture picture, int2 expected, int search, local float* held,
                     local float4* scratch) {
  const Patch searched = patch_of(picture, expected, false, held);
  float top = -INFINITY;
  int top_index = 0;
  float4 totals = 0, with_value = 0, products = 0;
  FOR_SQUARE (i, search) {
    const float value = likeness(pattern, searched, in_square(i, search));
    if (value > top) top_index = i;
    top = fmax(top, value);
  }
  FOR_SQUARE (i, pattern.reach) {
    const float4 each = regressors_at(pattern, in_square(i, pattern.reach));
    totals += each;
    with_value += each * each.z;
    products.xyz += each.xyx * each.xyy;
  }
  const int2 whole = in_square(best_index(top, top_index, scratch), search);
  top = group_max(top, scratch).x;
  totals = group_sum(totals, scratch);
  const float4 means = totals / totals.w;
  with_value = group_sum(with_value, scratch) - means * totals.z;
  const float2 leaning = with_value.xy / with_value.z;
  const float3 normal =
      (group_sum(products, scratch).xyz - means.xyx * totals.xyy - leaning.xyx * with_value.xyy) / with_value.z;
  float2 fraction = 0;
  float gain = 0;
  for (int pass = 0; pass < REFINEMENTS; ++pass) {
    float4 sums =
        group_sum(projected(pattern, searched, convert_float2(whole) + fraction, level_at(searched, whole)), scratch);
    sums -= means * sums.w;
    gain = sums.z / with_value.z;
    const float2 pull = (sums.xy - leaning * sums.z) / sums.z;
    const float2 step = (normal.yx * pull - normal.z * pull.yx) / (normal.x * normal.y - normal.z * normal.z);
    fraction = clamp(fraction - (isfinite(step.x + step.y) ? step : 0), -1.5f, 1.5f);
  }
  return (float3)(convert_float2(expected + whole) + fraction,
                  top > LEAST_CORRELATION && gain > 0 ? gain * sqrt(with_value.z) : 0);
}
