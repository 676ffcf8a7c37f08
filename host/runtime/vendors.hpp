#pragma once

#include <opticl/discovery.hpp>

namespace opticl {

/// Makes what a driver says of a device mean the same for all vendors, and adds what only their extensions tell.
void add_vendor_facts(DeviceInfo& info, std::string_view extensions);

}  // namespace opticl
