#include "algorithms/stereo/ties.hpp"

#include <cmath>

#include "algorithms/common/records.hpp"

namespace opticl::stereo {

std::vector<Tie> find_ties(const Device& device, const DeviceArray& left, const DeviceArray& right,
                           const std::vector<Tie>& guesses, int along, int across) {
  if (guesses.empty()) return {};
  std::vector<std::array<int, 4>> places;
  for (const Tie& guess : guesses) places.push_back({guess.x, guess.y, static_cast<int>(std::lround(guess.disparity))});
  const Kernel kernel =
      device.program("stereo/ties.cl", {{"GROUP", device.group_size("stereo.group")}}).kernel("find_ties");
  const DeviceArray held = put_records(device, places),
                    results = allocate_records<std::array<float, 4>>(device, std::ssize(places));
  device.compute().launch(kernel, kernel.groups({std::ssize(places)}, 4000.0 * (2 * along + 1) * (2 * across + 2)),
                          left, right, std::array{left.shape()[1], left.shape()[0]}, held, std::array{along, across},
                          results);
  std::vector<Tie> ties;
  auto guess = guesses.begin();
  for (const auto& [disparity, parallax, correlation, unused] :
       fetch_records<std::array<float, 4>>(device.compute(), results)) {
    if (!std::isnan(disparity)) ties.push_back({guess->x, guess->y, disparity, parallax, correlation});
    ++guess;
  }
  return ties;
}

std::vector<Tie> even_guesses(int width, int height, int each_way, double disparity) {
  std::vector<Tie> guesses;
  for (int i = 0; i < each_way * each_way; ++i)
    guesses.push_back({(2 * (i % each_way) + 1) * width / (2 * each_way),
                       (2 * (i / each_way) + 1) * height / (2 * each_way), disparity});
  return guesses;
}

}  // namespace opticl::stereo
