// From a lenslet sensor's picture to views. BAYER is -1, or the place of red in each 2 x 2 block.
#include "common/lattice.cl"
#include "common/sample.cl"

// Takes the Bayer pattern out, which would pass for a lattice.
kernel void smooth_white(global const float* restrict white, int width, int height, global float* restrict smooth) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int k = 0; k < 4; ++k)
    sum += bilinear_at(picture_of(white, width, height, 0), (float2)(x + k % 2, y + k / 2) - 0.5f);
  smooth[y * width + x] = BAYER < 0 ? white[y * width + x] : sum / 4;
}

// A colour of the raw picture less the dark one, and of the white one. A Bayer colour's pixels lie twice as far apart.
INLINE float2 sample_at(global const SOURCE* raw, global const float* dark, global const float* white, Cells cells,
                        float2 place, int colour) {
  const int reach = BAYER < 0 ? 1 : 2;
  place = clamp(place, (float2)0, (float2)(cells.width, cells.height) - 1);
  float3 sum = 0;
  for (int k = 0; k < 4 * reach * reach; ++k) {
    const int x = (int)place.x + 1 - reach + k % (2 * reach), y = (int)place.y + 1 - reach + k / (2 * reach),
              i = y * cells.width + x;
    const int site = (y & 1) * 2 + (x & 1), own = site == BAYER ? 0 : site == 3 - BAYER ? 2 : 1;
    if (x < 0 || y < 0 || x >= cells.width || y >= cells.height || (BAYER >= 0 && own != colour)) continue;
    const float2 away = fabs((float2)(x, y) - place);
    const float weight = BAYER >= 0 && colour == 1
                             ? fmax(2 - away.x - away.y, 0.0f) * fmax(2 - fmax(away.x, away.y), 0.0f)
                             : (reach - away.x) * (reach - away.y);
    const float value = raw[BAYER < 0 ? (size_t)i * CHANNELS + colour : i] - (dark ? dark[i] : 0);
    if (weight > 0 && isfinite(value)) sum += weight * (float3)(value, white ? white[i] : 1, 1);
  }
  return sum.xy / sum.z;
}

// Pixel (x, y) of a view lies at the lattice indices first + x (1, 0) + y down; between lenslets it is interpolated.
// Views are one sensor pixel apart. Where the white picture is darker than a tenth of `peak`, it counts as that.
kernel void resample_views(global const SOURCE* restrict raw, global const float* restrict dark,
                           global const float* restrict white, float peak, Cells cells, float2 first, float2 down,
                           int views, int width, int height, global float* restrict field) {
  const int x = get_global_id(0), y = get_global_id(1), view = get_global_id(2);
  if (x >= width || y >= height) return;
  const float2 along = normalize(step_a(cells)), steps = (float2)(view % views, view / views) - (views - 1) / 2.0f;
  const float2 offset = steps.x * along + steps.y * (float2)(-along.y, along.x),
               indices = first + (float2)(x, 0) + y * down;
  const Triangle triangle = triangle_around(cells, indices);
  for (int colour = 0; colour < CHANNELS; ++colour) {
    float2 sum = 0;
    for (int k = 0; k < 3; ++k) {
      if (triangle.cells[k] < 0 || triangle.weights[k] == 0) continue;
      const float2 value = sample_at(raw, dark, white, cells,
                                     cell_position(cells, cell_indices(cells, triangle.cells[k])) + offset, colour);
      sum += triangle.weights[k] * (float2)(white ? value.x * peak / fmax(value.y, 0.1f * peak) : value.x, 1);
    }
    field[(((size_t)view * height + y) * width + x) * CHANNELS + colour] = sum.x / sum.y;
  }
}
