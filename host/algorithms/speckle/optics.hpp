#pragma once

#include <opticl/header.hpp>
#include <optional>

/// The telescope's figures in FITS headers.
namespace opticl::speckle {

std::optional<double> wavelength_nm(const Header& header);
std::optional<double> pixel_scale_arcsec(const Header& header);
std::optional<double> diameter_m(const Header& header);

/// In lower case, for the first pixel of the frames.
std::optional<std::string> bayer_pattern(const Header& header);

/// Cards that those three read back.
Header optics_cards(double diameter, double wavelength, double pixel_scale);

}  // namespace opticl::speckle
