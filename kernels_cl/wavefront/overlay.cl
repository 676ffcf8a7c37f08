#include "wavefront/spot.cl"

// Black and white: the means of the lit cells' darkest and brightest pixels.
GROUP_KERNEL void find_range(global const float* frame, Cells cells, global const float2* reference,
                             global const float2* shifts, global float2* range) {
  local float4 scratch[GROUP];
  const Picture picture = picture_of(frame, cells.width, cells.height, 0);
  const int reach = (int)(pitch_of(cells) / 2);
  float4 sums = 0;
  FOR_GROUP (cell, cell_count(cells)) {
    if (isnan(shifts[cell].x)) continue;
    float2 extremes = -INFINITY;
    for (int i = 0; i < (2 * reach + 1) * (2 * reach + 1); ++i) {
      const int2 at = convert_int2_rte(reference[cell] + shifts[cell]) + in_square(i, reach);
      extremes = fmax(extremes, pixel_at(picture, at.x, at.y) * (float2)(-1, 1));
    }
    sums.xyz += (float3)(-extremes.x, extremes.y, 1);
  }
  sums = group_sum(sums, scratch);
  if (get_local_id(0) == 0) *range = sums.xy / sums.z;
}

// The first frame in grey, its lit cells outlined in green and the reference's others in blue. A line from each
// cell's centre shows its shift about the mean, scaled so that the largest nearly reaches the border.
kernel void draw_overlay(global const float* frame, Cells cells, global const float2* reference,
                         global const float2* shifts, global const Summary* summary, global const float2* range,
                         int zoom, global uchar* overlay) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= cells.width * zoom || y >= cells.height * zoom) return;
  const float2 place = ((float2)(x, y) + 0.5f) / zoom - 0.5f, mean = (float2)(summary->mean_x, summary->mean_y);
  const Picture picture = picture_of(frame, cells.width, cells.height, 0);
  float3 colour =
      powr(clamp((pixel_at(picture, x / zoom, y / zoom) - range->x) / (range->y - range->x), 0.0f, 1.0f), 0.8f) * 0.85f;
  const int2 corner = convert_int2_rtn(in_steps(cells, place - origin_of(cells)));
  for (int k = 0; k < 4; ++k) {
    const int cell = cell_at(cells, corner.x + k % 2, corner.y + k / 2);
    if (cell < 0 || isnan(reference[cell].x)) continue;
    const bool lit = !isnan(shifts[cell].x);
    const float2 away = place - cell_position(cells, cell_indices(cells, cell)) - mean;
    const float border = clamp(1 - zoom * fabs(depth_in_cell(cells, away)), 0.0f, 1.0f);
    colour = mix(colour, lit ? (float3)(0.2f, 0.8f, 0.3f) : (float3)(0.15f, 0.25f, 0.6f), 0.6f * border);
    if (!lit) continue;
    const float2 line = (shifts[cell] - mean) * 0.48f * pitch_of(cells) / fmax(summary->largest, 0.05f);
    const float along = clamp(dot(away, line) / fmax(dot(line, line), 1e-9f), 0.0f, 1.0f);
    colour = mix(colour, (float3)(1, 0.2f, 0.1f), clamp(1.5f - zoom * length(away - along * line), 0.0f, 1.0f));
  }
  vstore3(convert_uchar3_sat_rte(255 * colour), (size_t)y * cells.width * zoom + x, overlay);
}
