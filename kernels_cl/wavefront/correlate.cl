// Locates one subaperture's picture in every other. The template is the middle half of `model_cell`, in `model` or, if
// that is null, in the frame itself.
#include "wavefront/locate.cl"

// Where that cell's centre would lie, if its picture were at the place where the template is found.
INLINE Spot located(Picture picture, Cells cells, global const float* model, int model_cell, float2 own_model_place,
                    float2 expected, local float* held, local float4* scratch) {
  const float2 model_place = cell_position(cells, cell_indices(cells, model_cell));
  const int2 centre = convert_int2_rte(model ? model_place : own_model_place);
  const Template pattern =
      template_of(picture_of(model ? model : picture.values, cells.width, cells.height, 0), centre, REACH, held);
  const float3 found = locate(pattern, picture, convert_int2_rte(expected), REACH, held, scratch);
  const float2 place = found.xy + model_place - convert_float2(centre);
  const Spot spot = {place.x, place.y, depth_in_sensor(cells, found.xy) >= REACH ? found.z : 0, found.z, NAN, 0};
  return spot;
}

GROUP_KERNEL void correlate(global const float* frames, Cells cells, global const Drift* drifts,
                            global const float* model, int model_cell, global Spot* spots) {
  local float4 scratch[GROUP];
  local float held[HELD_PIXELS];
  const int cell = group_index(0), frame = get_global_id(1);
  const Drift none = {0};
  const Drift drift = drifts ? drifts[frame] : none;
  const Spot spot =
      located(picture_of(frames, cells.width, cells.height, frame), cells, model, model_cell,
              expected_place(cells, drift, model_cell), expected_place(cells, drift, cell), held, scratch);
  if (get_local_id(0) == 0) spots[frame * cell_count(cells) + cell] = spot;
}

// For a control loop, as `sense` does for spots.
GROUP_KERNEL void correlate_windows(global const float* frame, Cells cells, global const float* model, int model_cell,
                                    global const Window* windows, global float4* readings) {
  local float4 scratch[GROUP];
  local float held[HELD_PIXELS];
  const Window window = windows[group_index(0)];
  const float2 flat = (float2)(window.left + window.x, window.top + window.y);
  const Spot spot = located(picture_of(frame, cells.width, cells.height, 0), cells, model, model_cell,
                            cell_position(cells, cell_indices(cells, model_cell)), flat, held, scratch);
  if (get_local_id(0) == 0)
    readings[group_index(0)] = (float4)(spot.x - flat.x, spot.y - flat.y, spot.signal / window.signal, 0);
}
