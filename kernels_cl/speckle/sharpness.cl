// Ranks the frames of a long recording, a few at a time.
#include "common/reduce.cl"

// The energy in the differences between neighbouring squares of 4 x 4 pixels, over the squared light. Those hold whole
// Bayer cells, and little noise.
GROUP_KERNEL void measure_sharpness(global const SOURCE* frames, int width, int height, int channels,
                                    global float* scores) {
  local float4 scratch[GROUP];
  const int columns = width / 8;
  frames += group_index(0) * width * height * channels;
  float4 largest = FLT_MIN, sums = 0;
  FOR_GROUP (i, columns * (height / 8))
    largest.x = fmax(largest.x, fabs((float)frames[(i / columns * width + i % columns) * 8 * channels]));
  const float unit = group_max(largest, scratch).x;
  FOR_GROUP (i, columns * (height / 8)) {
    float quarters[4] = {0};
    for (int y = 0; y < 8; ++y) {
      for (int x = 0; x < 8 * channels; ++x)
        quarters[y / 4 * 2 + x / (4 * channels)] +=
            frames[((i / columns * 8 + y) * width + i % columns * 8) * channels + x];
    }
    const float4 means = vload4(0, quarters) / unit, steps = means - means.ywxz;
    if (isfinite(dot(steps, steps))) sums.xy += (float2)(dot(steps, steps), dot(means, means));
  }
  sums = group_sum(sums, scratch);
  if (get_local_id(0) == 0) scores[group_index(0)] = sums.y > 0 ? sums.x / sums.y : 0;
}
