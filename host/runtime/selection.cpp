#include <fmt/format.h>

#include <algorithm>
#include <opticl/discovery.hpp>
#include <opticl/fail.hpp>
#include <opticl/text.hpp>
#include <tuple>

#include "platform/system.hpp"

namespace opticl {
namespace {

/// A card with its own memory goes before any integrated one.
bool faster(const DeviceInfo& a, const DeviceInfo& b) {
  const auto rank = [](const DeviceInfo& device) {
    const bool gpu = device.type == DeviceType::gpu;
    return std::tuple(gpu, gpu && !device.shares_host_memory, operations_per_second(device));
  };
  return rank(a) > rank(b);
}

bool matches(const DeviceInfo& device, const std::string& word) {
  if (word == "all") return true;
  if (word == "gpu" || word == "cpu") return word == name_of(device.type);
  // Longer numbers are parts of names, as in "4090".
  if (word.size() <= 2 && word.find_first_not_of("0123456789") == word.npos) return parsed<int>(word) == device.index;
  const std::string names =
      device.name + '\n' + device.vendor + '\n' + device.platform + '\n' + device.platform_version;
  return lower_case(names).find(word) != std::string::npos;
}

}  // namespace

double operations_per_second(const DeviceInfo& device) {
  constexpr int lanes_per_unit = 64;
  // Simulators state no real clock.
  constexpr int slowest_clock_mhz = 300;
  return 1e6 * device.compute_units * lanes_per_unit * std::max(device.clock_mhz, slowest_clock_mhz);
}

void Discovery::require_device() const {
  if (devices.empty()) fail("no OpenCL device was found. {}", joined(advice, " "));
}

std::vector<DeviceInfo> Discovery::select(std::string_view choice) const {
  require_device();
  const std::string words = lower_case(trimmed(choice.empty() ? environment("OPTICL_DEVICE") : choice));
  std::vector<DeviceInfo> by_speed = devices;
  std::stable_sort(by_speed.begin(), by_speed.end(), faster);
  if (words.empty()) return by_speed;

  std::vector<DeviceInfo> chosen;
  for (const std::string_view word : split(words, ",")) {
    bool found = false;
    for (const DeviceInfo& device : by_speed) {
      if (word.empty() || !matches(device, std::string(word)) || (found && word != "all")) continue;
      found = true;
      const auto same = [&](const DeviceInfo& other) { return other.index == device.index; };
      if (std::none_of(chosen.begin(), chosen.end(), same)) chosen.push_back(device);
    }
    if (!found) {
      std::vector<std::string> names;
      for (const DeviceInfo& device : devices) names.push_back(fmt::format("{} ({})", device.index, device.name));
      refuse("{}: no device matches '{}'. There are: {}.{}", choice.empty() ? "OPTICL_DEVICE" : "`device`", word,
             joined(names), unregistered_gpu ? " " + advice.front() : "");
    }
  }
  return chosen;
}

}  // namespace opticl
