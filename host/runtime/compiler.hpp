#pragma once

#include <opticl/device.hpp>

namespace opticl {

/// Turns source into a cl_program, through the disk cache. `name` is for messages.
std::shared_ptr<void> build_program(const Device& device, const std::string& name, const std::string& source,
                                    const std::string& options);

}  // namespace opticl
