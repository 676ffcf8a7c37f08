#include <bit>
#include <cmath>
#include <opticl/integers.hpp>

#include "fft/backend.hpp"

namespace opticl::fft {
namespace {

int bits_of(int length) { return std::countr_zero(static_cast<unsigned>(length)); }

struct Stage {
  Kernel kernel;
  int butterflies;
  int done_x;
  int done_y;
};

/// Radix 4 x 2 and 2 x 4 in turn; once an axis is done, the other goes on alone with radix 8.
std::vector<Stage> stages_of(const Device& device, int bits_x, int bits_y, int count) {
  std::vector<Stage> stages;
  for (int done_x = 0, done_y = 0; done_x < bits_x || done_y < bits_y;) {
    const int share_x = done_y == bits_y ? 3 : stages.size() % 2 == 0 ? 2 : 1;
    const int radix_x = std::min(bits_x - done_x, share_x);
    const int radix_y = std::min(bits_y - done_y, 3 - radix_x);
    const Program program = device.program("fft/pease.cl", {{"RADIX_BITS_X", radix_x}, {"RADIX_BITS_Y", radix_y}});
    stages.push_back({program.kernel("pease_stage", {device.tuned("pease.group", 256)}), count >> (radix_x + radix_y),
                      done_x, done_y});
    done_x += radix_x;
    done_y += radix_y;
  }
  return stages;
}

Step plan_pease(const Device& device, const FftProblem& problem) {
  const int count = static_cast<int>(problem.input().count());
  const int bits_x = bits_of(problem.lengths.back());
  const int bits_y = problem.lengths.size() == 2 ? bits_of(problem.lengths[0]) : 0;
  const float sign = problem.inverse ? 1 : -1;
  const float scale = problem.inverse ? std::ldexp(1.0F, -bits_x - bits_y) : 1;

  if (const int group = std::min(device.group_size("pease.group"), 256); bits_y == 0 && 1 << bits_x <= 8 * group) {
    const Kernel kernel = device.program("fft/pease.cl", {{"BITS", bits_x}, {"GROUP", group}}).kernel("pease_rows");
    return [=](Queue& queue, const DeviceArray& in, const DeviceArray& out) {
      queue.launch(kernel, {divide_up(count, 8)}, in, out, count, sign, scale);
    };
  }
  return [=, stages = stages_of(device, bits_x, bits_y, count), scratch = device.allocate(problem.input())](
             Queue& queue, const DeviceArray& in, const DeviceArray& out) {
    const DeviceArray* source = &in;
    for (std::size_t i = 0; i < stages.size(); ++i) {
      const Stage& stage = stages[i];
      const DeviceArray* target = (stages.size() - i) % 2 == 1 ? &out : &scratch;
      queue.launch(stage.kernel, {stage.butterflies}, *source, *target, stage.butterflies, bits_x, bits_y, stage.done_x,
                   stage.done_y, sign, i == 0 ? scale : 1.0F);
      source = target;
    }
  };
}

}  // namespace

const Backend pease{2, [](int length) { return std::has_single_bit(static_cast<unsigned>(length)); }, "powers of two",
                    plan_pease};

}  // namespace opticl::fft
