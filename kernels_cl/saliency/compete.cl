// Normalising the feature maps.
#include "common/reduce.cl"
#include "saliency/layout.cl"

// A contrast below this share of the picture's brightness is not stretched to full scale.
#define FAINTEST 0.01f
#define INHIBITION 0.02f

// Filters see only half of their surroundings at an edge, so maps fade within `border` pixels of one.
INLINE float fade_at(Size picture, int2 at, float border) {
  const int2 depth = min(16 * at, size_at(picture, 0) - 1 - 16 * at);
  return fmin((min(depth.x, depth.y) + 16) / (border + 16), 1.0f);
}

// A small map competes in local memory. For a larger one LOCAL_PIXELS is 0, and it gets `room` in global memory.
#if LOCAL_PIXELS
#define NEAR local
#else
#define NEAR global
#endif

// While it competes, a map is padded with zeros to whole tiles of 4 x 2 pixels. All weights have excitation beside
// inhibition. `bells` is centred on distance 0, and `shares` makes each column's, and then each row's, add up to one.
INLINE void compete(NEAR float4* sheet, int2 padded, NEAR const float2* bells, global const float2* shares,
                    NEAR float16* blurred) {
  const int2 tiles = padded / (int2)(4, 2);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, tiles.x * tiles.y) {
    const int x = i % tiles.x, y = i / tiles.x;
    const float4 share = ((global const float4*)(shares + padded.x))[y];
    float4 weights = bells[-2 * y - 1].xyxy;
    float16 sum = 0;
#pragma unroll 4
    for (int k = 0; k < padded.y; ++k) {
      weights = (float4)(bells[k - 2 * y], weights.lo);
      sum += sheet[k * tiles.x + x].s0000111122223333 * weights.s0123012301230123;
    }
    blurred[i] = sum * share.s0123012301230123;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  FOR_GROUP (i, tiles.x * tiles.y) {
    const int x = i % tiles.x, y = i / tiles.x, at = 2 * y * tiles.x + x;
    NEAR const float4* rows = (NEAR const float4*)(blurred + y * tiles.x);
    const float8 share = ((global const float8*)shares)[x];
    float8 weights = (float8)(bells[-4 * x - 1], bells[-4 * x - 2], bells[-4 * x - 3], 0, 0);
    float16 sum = 0;
#pragma unroll 4
    for (int k = 0; k < padded.x; ++k) {
      weights = (float8)(bells[k - 4 * x], weights.lo, weights.s45);
      sum += weights.s0123456701234567 * rows[k].s0101010123232323;
    }
    sum *= share.s0123456701234567;
    const float8 gain = 0.5f * sum.even - 1.5f * sum.odd - INHIBITION;
    sheet[at] = fmax(sheet[at] + gain.lo, 0.0f);
    sheet[at + tiles.x] = fmax(sheet[at + tiles.x] + gain.hi, 0.0f);
  }
}

// (max - mean of the other local maxima)^2
INLINE float peak_weight(NEAR const float* sheet, int2 padded, local float4* scratch) {
  float4 peaks = 0, most = 0;
  FOR_GROUP (i, padded.x * padded.y) {
    bool peak = sheet[i] > 0.1f;
    for (int k = 0; k < 9; ++k) {
      const int2 at = (int2)(i % padded.x + k % 3, i / padded.x + k / 3) - 1;
      if (k == 4 || at.x < 0 || at.y < 0 || at.x >= padded.x || at.y >= padded.y) continue;
      peak &= k < 4 ? sheet[i] > sheet[at.y * padded.x + at.x] : sheet[i] >= sheet[at.y * padded.x + at.x];
    }
    peaks.xy += peak ? (float2)(sheet[i], 1) : 0;
    most.x = fmax(most.x, sheet[i]);
  }
  peaks = group_sum(peaks, scratch);
  most = group_max(most, scratch);
  return pown(most.x - (peaks.y > 1 ? (peaks.x - most.x) / (peaks.y - 1) : 0), 2);
}

// A group has one map. `gaussians` is the shares and then the bells. A `resumed` launch goes on with the sheets
// that an earlier one left in `room`.
GROUP_KERNEL void normalise(global const float4* restrict pyramids, global const float* restrict features, Size picture,
                            float border, int resumed, int iterations, global const float2* restrict gaussians,
                            global float16* room, global float* restrict maps) {
  local float4 scratch[GROUP];
  const int2 size = size_at(picture, 4), padded = (size + (int2)(3, 1)) & ~(int2)(3, 1);
  const int count = size.x * size.y, area = padded.x * padded.y, index = group_index(0);
  const int feature = index % 10, slot = index / 10 * 12 + feature + (feature < 2 ? 0 : 2);
  // An opponent's two signs share a scale.
  const int own = slot % 4, partner = feature >= 2 && feature < 6 ? own ^ 1 : own;
  features += (size_t)(slot / 4) * count * 4;
  maps += (size_t)index * count;
  const int reach = max(padded.x, padded.y);
  global const float2* far_bells = gaussians + padded.x + padded.y;
#if LOCAL_PIXELS
  local float16 blurred[3 * LOCAL_PIXELS / 16];
  local float2 bells[2 * LOCAL_SIDE];
  FOR_GROUP (i, 2 * reach) bells[i] = far_bells[i];
#else
  global float16* blurred = room + (size_t)index * ((3 * area + 15) / 16);
  global const float2* bells = far_bells;
#endif
  NEAR float* sheet = (NEAR float*)(blurred + area / 8);
  float top = FAINTEST * brightness_of(pyramids, picture, index / MAPS);
  FOR_GROUP (i, resumed ? 0 : area) {
    const int2 at = (int2)(i % padded.x, i / padded.x), from = min(at, size - 1);
    global const float* pixel = features + 4 * (from.y * size.x + from.x);
    const float fade = all(at == from) ? fade_at(picture, at, border) : 0;
    sheet[i] = pixel[own] * fade;
    top = fmax(top, fmax(pixel[own], pixel[partner]) * fade);
  }
  top = group_max(top, scratch).x;
  FOR_GROUP (i, resumed ? 0 : area) sheet[i] = isnormal(top) && sheet[i] > 1e-3f * top ? sheet[i] / top : 0;
  for (int i = 0; !PEAKS && i < iterations; ++i)
    compete((NEAR float4*)sheet, padded, bells + reach, gaussians, blurred);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  const float weight = PEAKS ? peak_weight(sheet, padded, scratch) : 1;

  // A map counts for as much as its peak stands out.
  float2 totals = 0;
  FOR_GROUP (i, area) totals = (float2)(fmax(totals.x, weight * sheet[i]), totals.y + weight * sheet[i]);
  const float peak = group_max(totals.x, scratch).x, mean = group_sum(totals.y, scratch).x / count;
  FOR_GROUP (i, count) maps[i] = weight * sheet[i / size.x * padded.x + i % size.x] * (peak / (mean + 1e-3f));
}
