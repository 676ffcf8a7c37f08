#pragma once

#include <opticl/io.hpp>

namespace opticl::io {

/// Whether the last axis of an output is channels.
bool has_channels(const Output& output);

/// An output's values as (N, H, W[, C]).
HostArray as_planes(const Output& output);

}  // namespace opticl::io
