#include "algorithms/wavefront/slope_survey.hpp"

#include <cmath>

#include "algorithms/common/records.hpp"

namespace opticl::wavefront {
namespace {

/// As survey.cl leaves them.
struct GroupSums {
  struct {
    float count, sum, squares, left;
  } along[2];
  float unit, checksum[3];
};

/// The covariance of the x slopes of two square subapertures, in radians, for r0 = 1 subaperture.
double slope_covariance(int dx, int dy) {
  const auto between_edges = [&](int across) {
    constexpr int steps = 200;
    double sum = 0;
    for (int i = 0; i < steps; ++i) {
      const double along = (2 * i + 1.0) / steps - 1;
      sum += 2 * (1 - std::abs(along)) / steps * 6.88 * std::pow(std::hypot(across, dy + along), 5.0 / 3);
    }
    return sum;
  };
  return (between_edges(dx + 1) + between_edges(dx - 1)) / 2 - between_edges(dx);
}

}  // namespace

SlopeSurvey::SlopeSurvey(const Device& device, const Frames& phases)
    : phases_(phases),
      grid_{phases.width, phases.height},
      groups_(std::clamp(phases.pixels() / 1024, 1, 256)),
      program_(device.program("wavefront/survey.cl", {{"GROUP", device.group_size("reduce.group")}})),
      mask_(program_.kernel("apply_mask")),
      survey_(program_.kernel("survey")),
      sums_(allocate_records<GroupSums>(device, std::int64_t{phases.count} * groups_)),
      fetched_(device.pinned(sums_.spec())) {}

void SlopeSurvey::mask(Queue& queue, const DeviceArray& slopes, const DeviceArray& mask, const DeviceArray& known,
                       const DeviceArray& masked) const {
  queue.launch(mask_, {phases_.pixels(), 2LL * phases_.count}, slopes, mask, known, phases_.pixels(), masked);
}

SlopeSurvey::Findings SlopeSurvey::survey(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase,
                                          double scale) const {
  queue.launch(survey_, survey_.groups({groups_, phases_.count}, 500.0 * phases_.pixels() / groups_), slopes, phase,
               grid_, static_cast<float>(scale), groups_, sums_);
  queue.wait(queue.download(sums_, fetched_));
  Findings findings;
  for (auto rest = records_of<GroupSums>(fetched_); !rest.empty(); rest = rest.subspan(groups_)) {
    std::array<double, 2> counts{}, sums{};
    double squares = 0, left = 0;
    for (const GroupSums& group : rest.first(groups_)) {
      const double unit = group.unit;
      for (int k = 0; k < 2; ++k) {
        counts[k] += group.along[k].count, sums[k] += unit * group.along[k].sum;
        squares += unit * unit * group.along[k].squares, left += unit * unit * group.along[k].left;
        findings.checksum.push_back(group.checksum[k]);
      }
    }
    const double tilt = sums[0] * sums[0] / std::max(counts[0], 1.0) + sums[1] * sums[1] / std::max(counts[1], 1.0);
    const auto rms = [&](double sum) { return std::sqrt(std::max(sum, 0.0) / (counts[0] + counts[1])); };
    findings.frames.push_back({rms(left), rms(squares), rms(squares - tilt)});
  }
  return findings;
}

HostArray SlopeSurvey::lit(const Device& device, const DeviceArray& slopes) const {
  const DeviceArray flags = device.allocate(DType::uint8, {phases_.count, phases_.pixels()});
  device.compute().launch(program_.kernel("find_lit"), {phases_.pixels(), phases_.count}, slopes, grid_, flags);
  return device.compute().fetch(flags);
}

double SlopeSurvey::fried_parameter(const Device& device, const DeviceArray& slopes, double radians) const {
  const DeviceArray variances = device.allocate(DType::float32, {2, phases_.pixels()});
  const auto measured = [&](int lag) {
    device.compute().launch(program_.kernel("difference_variances"),
                            costing(150.0 * phases_.count, {phases_.pixels(), 2}), slopes, grid_, phases_.count, lag,
                            static_cast<float>(radians), variances);
    const HostArray values = device.compute().fetch(variances);
    double sum = 0, count = 0;
    for (const float value : values.values<float>()) {
      if (!std::isnan(value)) sum += value, ++count;
    }
    return sum / count;
  };
  const auto expected = [](int lag) {
    return 2 * (2 * slope_covariance(0, 0) - slope_covariance(lag, 0) - slope_covariance(0, lag));
  };
  // Noise is the same at both distances. The longer is short, so that the outer scale does not matter.
  const int far = std::clamp(std::max(phases_.width, phases_.height) / 3, 2, 4);
  return std::pow((measured(far) - measured(1)) / (expected(far) - expected(1)), -0.6);
}

}  // namespace opticl::wavefront
