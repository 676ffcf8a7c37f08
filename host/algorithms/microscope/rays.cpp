#include "algorithms/microscope/rays.hpp"

#include <opticl/integers.hpp>

namespace opticl {
namespace {

constexpr int gathered_rows = 8;

}  // namespace

Rays::Rays(const Device& device, const LightField& field, const std::vector<std::array<double, 2>>& tangents,
           const Numbers& depths)
    : field_(field),
      gather_(device.program("microscope/rays.cl", {{"ROWS", gathered_rows}}).kernel("gather_rays", {32, 4})) {
  std::vector<float> shifts;
  for (const auto& [x, y] : tangents) {
    for (const double depth : depths) {
      shifts.push_back(static_cast<float>(std::clamp<double>(depth * x, -field.width, field.width)));
      shifts.push_back(static_cast<float>(std::clamp<double>(depth * y, -field.height, field.height)));
    }
  }
  const Shape shape{static_cast<int>(tangents.size()), static_cast<int>(depths.size()), 2};
  forward_ = device.put(HostArray::of(shifts, shape));
  std::ranges::transform(shifts, shifts.begin(), std::negate());
  backward_ = device.put(HostArray::of(shifts, shape).transposed({1, 0, 2}));
}

void Rays::project(Queue& queue, const DeviceArray& volume, const DeviceArray& views, Update update,
                   const DeviceArray& operand) const {
  gather(queue, forward_, volume, views, update, operand);
}

void Rays::backproject(Queue& queue, const DeviceArray& views, const DeviceArray& volume, Update update,
                       const DeviceArray& operand) const {
  gather(queue, backward_, views, volume, update, operand);
}

void Rays::gather(Queue& queue, const DeviceArray& shifts, const DeviceArray& from, const DeviceArray& to,
                  Update update, const DeviceArray& operand) const {
  const int sources = shifts.shape()[1];
  queue.launch(gather_,
               costing(15.0 * gathered_rows * sources,
                       {field_.row_values(), divide_up(field_.height, gathered_rows), shifts.shape()[0]}),
               from, shifts, sources, field_.row_values(), field_.height, field_.channels, update, operand, to);
}

}  // namespace opticl
