#pragma once

#include <opticl/discovery.hpp>

/// What the host does for faults of particular drivers. docs/portability.md lists these with the kernels' own.
namespace opticl::workarounds {

/// Any PoCL offers no device when it cannot write its own cache, so it is pointed elsewhere if the home is read-only.
void give_pocl_a_cache();

/// PoCL 6.0 on LLVM 18 or 19 runs a self-test of the optimiser that aborts on ordinary kernels, CLBlast's too, and
/// on other ones at other group sizes (pocl/pocl#1608). Its `cbs` method of forming groups does not.
void choose_pocl_method(const DeviceInfo& device);

/// Mesa 22's rusticl counts a kernel's local memory twice.
std::int64_t true_local_bytes(const DeviceInfo& device, std::int64_t reported);

}  // namespace opticl::workarounds
