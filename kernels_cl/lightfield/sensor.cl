// Sampling a lenslet sensor's picture. BAYER is -1, or the place of red in each 2 x 2 block.
#include "common/lattice.cl"

// Between the pixels of one colour.
#define REACH (BAYER < 0 ? 1 : 2)

INLINE int2 beside(int2 at, int k) { return at + REACH * (k < 2 ? (int2)(2 * k - 1, 0) : (int2)(0, 2 * k - 5)); }
INLINE bool is_on_sensor(int2 at, int width, int height) { return (uint)at.x < width && (uint)at.y < height; }

// For each colour: weighted sums of the raw picture less the dark one, and of the white one.
typedef struct {
  float raw[CHANNELS], white[CHANNELS], weight[CHANNELS];
} Sample;

typedef struct {
  global const SOURCE* raw;
  global const float *dark, *white;
  int width, height;
} Sensor;

// The raw and the white value, whose sum is not finite if either is missing.
INLINE float2 read_pixel(Sensor sensor, int2 at, int colour) {
  const int i = at.y * sensor.width + at.x;
  return (float2)(sensor.raw[BAYER < 0 ? (size_t)i * CHANNELS + colour : i] - (DARK ? sensor.dark[i] : 0),
                  WHITE ? sensor.white[i] : 1);
}

// A lone missing pixel takes the mean of its neighbours.
INLINE float2 mended_pixel(Sensor sensor, int2 at, int colour) {
  const float2 own = read_pixel(sensor, at, colour);
  if (!MAY_LACK_VALUES || isfinite(own.x + own.y)) return own;
  float3 sum = 0;
#pragma unroll 1
  for (int k = 0; k < 4; ++k) {
    if (!is_on_sensor(beside(at, k), sensor.width, sensor.height)) continue;
    const float2 other = read_pixel(sensor, beside(at, k), colour);
    if (isfinite(other.x + other.y)) sum += (float3)(other, 1);
  }
  return sum.z >= 3 ? sum.xy / sum.z : NAN;
}

INLINE Sample sample_at(Sensor sensor, float2 place) {
  place = clamp(place, (float2)0, (float2)(sensor.width, sensor.height) - 1);
  Sample sum = {{0}, {0}, {0}};
  UNROLL
  for (int k = 0; k < 4 * REACH * REACH; ++k) {
    const int2 at = convert_int2(place) + 1 - REACH + (int2)(k % (2 * REACH), k / (2 * REACH));
    const int site = (at.y & 1) * 2 + (at.x & 1), own = site == BAYER ? 0 : site == 3 - BAYER ? 2 : 1;
    const float2 away = fabs(convert_float2(at) - place);
    const float weight = BAYER >= 0 && own == 1 ? fmax(2 - away.x - away.y, 0.0f) * fmax(2 - fmax(away.x, away.y), 0.0f)
                                                : (REACH - away.x) * (REACH - away.y);
    if (!(weight > 0) || !is_on_sensor(at, sensor.width, sensor.height)) continue;
    float2 value = mended_pixel(sensor, at, 0);
    UNROLL
    for (int c = 0; c < CHANNELS; ++c) {
      if (BAYER < 0 && c > 0) value = mended_pixel(sensor, at, c);
      if ((BAYER >= 0 && c != own) || (MAY_LACK_VALUES && !isfinite(value.x + value.y))) continue;
      sum.raw[c] += weight * value.x;
      sum.white[c] += weight * value.y;
      sum.weight[c] += weight;
    }
  }
  return sum;
}

// Where the white picture is darker than a tenth of `peak`, it counts as that.
INLINE float flat_value(Sample sample, int colour, float peak) {
  return sample.raw[colour] /
         (WHITE ? fmax(sample.white[colour] / peak, 0.1f * sample.weight[colour]) : sample.weight[colour]);
}
