#pragma once

#include <opticl/wavefront.hpp>

namespace opticl::wavefront {

/// Centroids for a light field, whose views are the subapertures.
std::unique_ptr<Algorithm> plan_view_sensor(const Device& device, const ArraySpec& views,
                                            const CentroidsOptions& options);

}  // namespace opticl::wavefront
