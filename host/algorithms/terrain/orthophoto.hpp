#pragma once

#include "algorithms/terrain/tile_frame.hpp"

namespace opticl::stereo {

/// A tile's part, from the photographs that were `matched` and from any that see a place more nearly from above.
HostArray make_orthophoto(const TileFrame& tile, Projections& projections, const std::vector<const View*>& matched,
                          const DeviceArray& heights);

}  // namespace opticl::stereo
