#pragma once

#include <opticl/io.hpp>

namespace opticl::io {

/// Pictures to look at, all with one scale of brightness: (N, H, W[, 3]) of uint8, or of uint16 where the data have
/// that scale and `keep_16_bits` is set.
HostArray render(const Output& output, bool keep_16_bits);
/// All of an output on one picture.
HostArray contact_sheet(const Output& output, bool keep_16_bits);
Interval shown_range(const Output& output);

}  // namespace opticl::io
