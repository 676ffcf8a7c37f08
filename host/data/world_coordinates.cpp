#include "data/world_coordinates.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <set>

namespace opticl {
namespace {

/// A card of the FITS standard's world coordinates, or of SIP's distortion, such as PC1_2A.
struct WcsKey {
  explicit WcsKey(std::string_view key) {
    stem = key.substr(0, key.find_first_of("_0123456789"));
    key.remove_prefix(stem.size());
    if (!key.empty() && key.back() >= 'A' && key.back() <= 'Z') {
      version = key.back();
      key.remove_suffix(1);
    }
    for (const std::string_view part : split(key, "_")) {
      if (!part.empty()) std::from_chars(part.begin(), part.end(), numbers.emplace_back(-1));
    }
  }

  bool is(std::initializer_list<std::string_view> stems, std::size_t count) const {
    return numbers.size() == count && std::ranges::count(stems, stem) > 0;
  }

  std::string_view stem;
  std::vector<int> numbers;
  std::string version;
};

bool is_world_card(const Card& card) {
  const WcsKey key(card.key);
  return key.is({"CRPIX", "CRVAL", "CDELT", "CTYPE", "CUNIT", "CROTA"}, 1) ||
         key.is({"CD", "PC", "PV", "A", "B", "AP", "BP"}, 2) || card.key.ends_with("_ORDER") ||
         std::ranges::any_of(std::array{"RADESYS", "RADECSYS", "EQUINOX", "LONPOLE", "LATPOLE", "DATE-OBS", "MJD-OBS",
                                        "HGLN_OBS", "HGLT_OBS", "DSUN_OBS", "RSUN_REF"},
                             [&](const char* start) { return card.key.starts_with(start); });
}

/// The standard's defaults are true of the old grid alone, so they are written out before it changes.
void add_defaults(Header& header, int x_axis) {
  std::set<std::string> versions, with_matrix;
  for (const Card& card : header) {
    const WcsKey key(card.key);
    if (key.is({"CRPIX", "CRVAL", "CTYPE"}, 1)) versions.insert(key.version);
    if (key.is({"CD"}, 2)) with_matrix.insert(key.version);
  }
  for (const std::string& version : versions) {
    for (const int axis : {x_axis, x_axis + 1}) {
      const std::string pixel = fmt::format("CRPIX{}{}", axis, version), step = fmt::format("CDELT{}{}", axis, version);
      if (!find_card(header, pixel)) header.push_back({pixel, 0.0});
      if (!find_card(header, step) && !with_matrix.contains(version)) header.push_back({step, 1.0});
    }
  }
}

double moved_value(const std::string& name, double value, const Regridding& grid) {
  const WcsKey key(name);
  const auto on = [&](const std::array<double, 2>& both, int axis, double otherwise) {
    return axis == grid.x_axis || axis == grid.x_axis + 1 ? both[axis - grid.x_axis] : otherwise;
  };
  const auto step = [&](int which) { return on(grid.step, key.numbers[which], 1); };
  if (key.is({"CRPIX"}, 1)) return (value - 0.5 - on(grid.origin, key.numbers[0], 0)) / step(0) + 0.5;
  if (key.is({"CDELT"}, 1)) return value * step(0);
  if (key.is({"CD"}, 2)) return value * step(1);
  if (key.is({"PC"}, 2)) return value * step(1) / step(0);
  if (key.is({"A", "B", "AP", "BP"}, 2))
    return value * std::pow(grid.step[0], key.numbers[0]) * std::pow(grid.step[1], key.numbers[1]) /
           grid.step[name[0] == 'B'];
  if (name == "YPIXSZ" || name == "SECPIX2") return value * grid.step[1];
  return name == "XPIXSZ" || name.starts_with("PIXSCAL") || name.starts_with("SECPIX") ? value * grid.step[0] : value;
}

}  // namespace

Header world_coordinates_in(const Header& cards) {
  const auto gives_position = [](const Card& card) { return WcsKey(card.key).is({"CRPIX", "CRVAL"}, 1); };
  Header world;
  if (std::ranges::any_of(cards, gives_position)) std::ranges::copy_if(cards, std::back_inserter(world), is_world_card);
  return world;
}

Header regridded(Header cards, const Regridding& grid) {
  add_defaults(cards, grid.x_axis);
  for (Card& card : cards) {
    const auto value = header_number({card}, {card.key});
    if (value && moved_value(card.key, *value, grid) != *value && !std::isnan(*value))
      card.value = moved_value(card.key, *value, grid);
  }
  // One size no longer describes an oblong pixel.
  if (std::abs(grid.step[0] / grid.step[1] - 1) > 0.01)
    std::erase_if(cards, [](const Card& card) { return card.key.starts_with("PIXSCAL") || card.key == "SECPIX"; });
  return cards;
}

Header sliced(Header cards, int axis, int index) {
  for (Card& card : cards) {
    if (card.key.starts_with("CRPIX" + std::to_string(axis)))
      card.value = header_number({card}, {card.key}).value_or(0) - index;
  }
  return cards;
}

}  // namespace opticl
