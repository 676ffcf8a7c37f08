#include "runtime/driver_advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "platform/system.hpp"

namespace opticl {
namespace {

struct DriverSource {
  unsigned pci_vendor;
  const char *maker, *website, *debian_package;
};

constexpr std::array<DriverSource, 3> driver_sources{
    {{0x10de, "NVIDIA", "https://www.nvidia.com/drivers", "nvidia-opencl-icd"},
     {0x1002, "AMD", "https://www.amd.com/support", "mesa-opencl-icd"},
     {0x8086, "Intel", "https://www.intel.com/support", "intel-opencl-icd"}}};

}  // namespace

std::vector<std::string> driver_advice(const std::set<unsigned>& vendors) {
  const auto is_present = [&](const DriverSource& source) { return vendors.contains(source.pci_vendor); };
  const bool knows_card = std::ranges::any_of(driver_sources, is_present);
  const bool on_debian = !on_windows && std::filesystem::exists("/etc/debian_version");
  std::vector<std::string> advice;
  for (const DriverSource& source : driver_sources) {
    if (knows_card && !is_present(source)) continue;
    advice.push_back(fmt::format(
        "For {} {} GPU, get the driver from {}{}.", knows_card ? "this machine's" : "an", source.maker, source.website,
        on_debian ? fmt::format(", or run sudo apt-get install {}", source.debian_package) : ""));
  }
  advice.push_back(fmt::format("To use the CPU, {}.", on_windows ? "install Intel's CPU Runtime for OpenCL Applications"
                                                      : on_debian ? "run sudo apt-get install pocl-opencl-icd"
                                                                  : "install your system's package of PoCL"));
  return advice;
}

}  // namespace opticl
