#include <fmt/format.h>

#include <opticl/hull.hpp>

#include "bench/bench.hpp"

namespace opticl::bench {

Workload hull(const Device& device, Size size) {
  const int side = side_for(size, 75, 1000, 6000);
  const HostArray raster = LandScene(device, {{side, side}, 3}).run({})[0];
  // A strictly convex polygon of selected pixels, with none outside it, is their hull. This counts the faults.
  const auto faults = [raster, side](const HostArrays& outputs) {
    const auto values = raster.values<std::uint8_t>();
    const auto selected = [&](int x, int y) {
      const auto pixel = values.subspan(std::size_t{3} * (y * side + x), 3);
      return pixel[2] > 2 * pixel[0] && pixel[1] != 0;
    };
    const auto polygons = polygons_of(outputs[0]);
    if (polygons.size() != 1 || polygons[0].vertices.size() < 3) return 1e9;
    const auto& corners = polygons[0].vertices;
    const auto turn = [&](std::size_t i, std::array<int, 2> point) {
      const auto &a = corners[i], &b = corners[(i + 1) % corners.size()];
      return (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0]);
    };
    double wrong = 0, count = 0;
    for (std::size_t i = 0; i < corners.size(); ++i)
      wrong += !selected(corners[i][0], corners[i][1]) || turn(i, corners[(i + 2) % corners.size()]) <= 0;
    for (int y = 0; y < side; ++y) {
      int first = -1, last = -1;
      for (int x = 0; x < side; ++x) {
        if (selected(x, y)) first = first < 0 ? x : first, last = x, ++count;
      }
      for (std::size_t i = 0; last >= 0 && i < corners.size(); ++i)
        wrong += turn(i, {first, y}) < 0 || turn(i, {last, y}) < 0;
    }
    return wrong + std::abs(count - static_cast<double>(polygons[0].count));
  };
  return {fmt::format("{0} x {0} RGB bytes, select and hull", side),
          plan_of<Hull>(raster.spec(), HullOptions{.where = "b3 > 2 * b1 && b2 != 0"}),
          {raster},
          faults,
          0};
}

}  // namespace opticl::bench
