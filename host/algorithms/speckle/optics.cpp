#include "algorithms/speckle/optics.hpp"

#include <cmath>

#include "algorithms/common/frames.hpp"

namespace opticl::speckle {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(split(text, " []().,"),
                             [&](std::string_view word) { return std::ranges::count(words, word) > 0; });
}

/// From the keyword for it or the value's comment, or else from what makes the value optical light.
double nanometres_per_unit(const Header& header, const Card& card, double value) {
  if (const auto exponent = header_number(header, {"WAVEUNIT"}); exponent && *exponent < 0)
    return std::pow(10, *exponent + 9);
  const std::string unit = lower_case(header_text(header, "WAVEUNIT")) + " " + lower_case(card.comment);
  if (mentions(unit, {"nm", "nanometer", "nanometers", "nanometres"})) return 1;
  if (mentions(unit, {"angstrom", "angstroms", "aa"})) return 0.1;
  return value < 1e-4 ? 1e9 : value < 30 ? 1e3 : value < 3000 ? 1 : 0.1;
}

}  // namespace

std::optional<double> wavelength_nm(const Header& header) {
  for (const char* key : {"SPKLWAVE", "WAVELNTH", "WAVELEN", "WAVELENG", "LINEWAV", "WAVE", "LAMBDA"}) {
    const auto value = header_number(header, {key});
    if (value > 0)
      return *value *
             (key == std::string_view("SPKLWAVE") ? 1 : nanometres_per_unit(header, *find_card(header, key), *value));
  }
  return {};
}

std::optional<double> pixel_scale_arcsec(const Header& header) {
  if (const auto scale = header_number(header, {"PIXSCALE", "PIXSCAL", "SECPIX", "SECPIX1"}); scale > 0) return scale;
  // Capture programs give millimetres, and micrometres after binning.
  if (const auto focal = header_number(header, {"FOCALLEN"}), pixel = header_number(header, {"XPIXSZ"});
      focal > 0 && pixel > 0 && !find_card(header, "CUNIT1"))
    return 206.265 * *pixel / *focal;
  const double step = std::abs(header_number(header, {"CDELT1"}).value_or(0));
  const std::string unit = lower_case(header_text(header, "CUNIT1"));
  // A step of 1 with no unit is only the standard's default.
  if (step == 0 || (unit.empty() && step == 1)) return {};
  if (unit.starts_with("deg") || (unit.empty() && step < 1e-3)) return step * 3600;
  return unit.empty() || unit.starts_with("arcs") ? std::optional(step) : std::nullopt;
}

std::optional<double> diameter_m(const Header& header) {
  if (const auto metres = header_number(header, {"TELDIAM"}); metres > 0) return metres;
  const auto millimetres = header_number(header, {"APTDIA"});
  return millimetres > 0 ? std::optional(*millimetres / 1000) : std::nullopt;
}

std::optional<std::string> bayer_pattern(const Header& header) {
  const std::vector<std::string> patterns{"rggb", "grbg", "gbrg", "bggr"};
  const auto found = std::ranges::find(patterns, lower_case(trimmed(header_text(header, "BAYERPAT"))));
  if (found == patterns.end()) return {};
  const auto is_odd = [&](const char* key) { return std::fmod(header_number(header, {key}).value_or(0), 2) != 0; };
  return patterns[(found - patterns.begin()) ^ (is_odd("XBAYROFF") ? 1 : 0) ^ (is_odd("YBAYROFF") ? 2 : 0)];
}

Header optics_cards(double diameter, double wavelength, double pixel_scale) {
  return {{"TELDIAM", diameter, "[m] telescope aperture"},
          {"SPKLWAVE", wavelength, "[nm] wavelength"},
          {"PIXSCALE", pixel_scale, "[arcsec] size of a pixel"}};
}

}  // namespace opticl::speckle
