#pragma once

#include "algorithms/common/records.hpp"

namespace opticl::wavefront {
#include "wavefront/records.cl"
}  // namespace opticl::wavefront
