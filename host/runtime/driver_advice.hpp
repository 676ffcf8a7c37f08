#pragma once

#include <set>
#include <string>
#include <vector>

namespace opticl {

/// Where to get an OpenCL driver for the cards of these PCI vendors, or for any card if none is known; and for the CPU.
std::vector<std::string> driver_advice(const std::set<unsigned>& vendors);

}  // namespace opticl
