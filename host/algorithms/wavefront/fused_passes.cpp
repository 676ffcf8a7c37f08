#include <bit>
#include <complex>
#include <numbers>
#include <numeric>
#include <opticl/integers.hpp>

#include "algorithms/common/records.hpp"
#include "algorithms/wavefront/passes.hpp"

namespace opticl::wavefront {
namespace {

/// Three such lines and a group's sums fit in 32 KiB of local memory.
constexpr int longest_line = 1024;
/// A stage costs its radix for each value.
constexpr int largest_radix = 61;

std::vector<int> radices_of(int length) {
  std::vector<int> radices;
  for (; length > 1; length /= radices.back()) radices.push_back(length % 4 ? smallest_prime_factor(length) : 4);
  return radices;
}

/// Of a step's work on a pair of lines, with their two transforms.
double line_cost(int length) {
  const std::vector<int> radices = radices_of(length);
  return length * (2000.0 + 60 * std::accumulate(radices.begin(), radices.end(), 0));
}

/// The transforms along one axis, as cosines.cl wants them.
struct Axis {
  Axis(const Device& device, const char* file, int length)
      : program(device.program(file, {{"LENGTH", length},
                                      {"RADICES", radices_of(length)},
                                      {"STAGES", radices_of(length).size()},
                                      {"GROUP", std::min<int>(device.group_size("wavefront.group"),
                                                              static_cast<int>(std::bit_ceil<unsigned>(length)))}})) {
    std::vector<std::complex<float>> table;
    const auto add_roots = [&](int count, int circle) {
      for (int k = 0; k < count; ++k) table.emplace_back(std::polar(1.0, -2 * std::numbers::pi * k / circle));
    };
    add_roots(length, 4 * length);
    int span = 1;
    for (const int radix : radices_of(length)) span *= radix, add_roots(span, span);
    turns = put_records(device, table);
  }

  Program program;
  DeviceArray turns;
};

class FusedPasses final : public Passes {
 public:
  FusedPasses(const Device& device, const Frames& phases)
      : phases_(phases),
        rows_(device, "wavefront/rows.cl", phases.width),
        columns_(device, "wavefront/columns.cl", phases.height),
        coefficients_(device.allocate(DType::float32, {phases.count, 4, phases.height, round_up(phases.width, 2)})),
        start_(rows_.program.kernel("start_rows")),
        middle_(columns_.program.kernel("solve_columns")),
        accept_(rows_.program.kernel("accept_rows")),
        step_(rows_.program.kernel("step_rows")),
        finish_(rows_.program.kernel("finish_rows")) {}

  Grid grid() const override { return {phases_.width, phases_.height, phases_.width, phases_.height}; }
  int parts() const override { return divide_up(phases_.height, 2); }

  void enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase, const DeviceArray& state, Step step,
               int iterations) const override {
    const Extent rows = start_.groups({parts(), phases_.count}, line_cost(phases_.width)),
                 columns = middle_.groups({divide_up(phases_.width, 2), phases_.count}, line_cost(phases_.height));
    queue.launch(start_, rows, slopes, step, rows_.turns, coefficients_);
    for (int i = 0; i <= iterations; ++i) {
      step.index = i;
      queue.launch(middle_, columns, state, step, columns_.turns, coefficients_);
      queue.launch(iterations == 0 ? accept_ : step_, rows, slopes, phase, state, step, rows_.turns, coefficients_);
    }
    if (iterations > 0) queue.launch(finish_, rows, phase, state, step);
  }

 private:
  Frames phases_;
  Axis rows_, columns_;
  DeviceArray coefficients_;
  Kernel start_, middle_, accept_, step_, finish_;
};

}  // namespace

std::unique_ptr<Passes> plan_fused_passes(const Device& device, const Frames& phases) {
  for (const int length : {phases.width, phases.height}) {
    if (length > longest_line || std::ranges::max(radices_of(length)) > largest_radix) return nullptr;
  }
  return std::make_unique<FusedPasses>(device, phases);
}

}  // namespace opticl::wavefront
