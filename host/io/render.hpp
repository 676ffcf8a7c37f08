#pragma once

#include <opticl/io.hpp>

namespace opticl::io {

/// Whether the last axis of an output is channels.
bool has_channels(const Output& output);

/// An output's values as (N, H, W[, C]).
HostArray as_planes(const Output& output);

/// Pictures to look at, all with one scale of brightness: (N, H, W[, 3]) of uint8, or of uint16 where the data have
/// that scale and `keep_16_bits` is set.
HostArray render(const Output& output, bool keep_16_bits);

/// All of an output on one picture.
HostArray contact_sheet(const Output& output, bool keep_16_bits);

}  // namespace opticl::io
