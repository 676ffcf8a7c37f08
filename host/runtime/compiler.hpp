#pragma once

#include <opticl/device.hpp>

namespace opticl {

/// The cl_program, from the disk cache or else compiled.
std::shared_ptr<void> build_source(const Device& device, const std::string& name, const std::string& source,
                                   const std::string& options);

/// Empty if it does not compile.
std::string compiled_binary(const Device& device, const std::string& source, const std::string& options);

/// An embedded file. If the device's fast paths do not compile, it has their portable twins.
Program::Built build_program(const Device& device, const std::string& file, const Macros& macros);

Kernel::Built build_kernel(const Program::Built& program, const std::string& name, Extent group);

}  // namespace opticl
