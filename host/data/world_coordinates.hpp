#pragma once

#include <opticl/metadata.hpp>

/// The FITS standard's world coordinates, which stay in the user's own cards.
namespace opticl {

/// Those cards alone, if they give a position.
Header world_coordinates_in(const Header& cards);
/// The cards with those, and any sizes of a pixel, made true of the new grid.
Header regridded(Header cards, const Regridding& grid);
/// The axis stays in the world coordinates, with a length of one.
Header sliced(Header cards, int axis, int index);

}  // namespace opticl
