#pragma once

#include "io/modules.hpp"

namespace opticl::io {

HostArray render(const Output& output, bool keep_16_bits);
HostArray contact_sheet(const Output& output, bool keep_16_bits);
HostArray join_pictures(const HostArrays& pictures);
Interval shown_range(const Output& output);

}  // namespace opticl::io
