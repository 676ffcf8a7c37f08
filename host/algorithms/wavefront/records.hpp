#pragma once

#include "algorithms/basic/records.hpp"

namespace opticl::wavefront {
#include "wavefront/records.cl"
}  // namespace opticl::wavefront
