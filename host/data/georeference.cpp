#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/georeference.hpp>
#include <opticl/text.hpp>
#include <set>

namespace opticl {
namespace {

/// A card of the FITS standard's world coordinates, or of SIP's distortion, such as PC1_2A.
struct WcsKey {
  explicit WcsKey(std::string_view key) {
    stem = key.substr(0, key.find_first_of("_0123456789"));
    key.remove_prefix(stem.size());
    if (!key.empty() && key.back() >= 'A' && key.back() <= 'Z') version = key.back(), key.remove_suffix(1);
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

void check_same_ground(const Header& raster, const Header& other, const ArraySpec& spec) {
  const auto a = Georeference::of(raster), b = Georeference::of(other);
  if (!a || !b) return;
  const double pixel = std::hypot(b->transform[1], b->transform[4]);
  for (const auto& [x, y] : {std::pair(0, 0), {spec.shape[1], 0}, {0, spec.shape[0]}}) {
    const auto here = a->ground(x, y), there = b->ground(x, y);
    if (!(std::hypot(here[0] - there[0], here[1] - there[1]) <= pixel / 2))
      refuse("it covers other ground than the raster");
  }
  // Two systems that both carry an authority's code differ if the codes do. WKT ends with its own.
  const auto code = [](const std::string& crs) {
    const auto at = crs.rfind("ID[\"EPSG\",");
    const bool own = at != crs.npos && crs.find(']', at) == crs.size() - 2;
    return own ? crs.substr(at + 10, crs.size() - at - 12) : crs.starts_with("EPSG:") ? crs.substr(5) : "";
  };
  if (!code(a->crs).empty() && !code(b->crs).empty() && code(a->crs) != code(b->crs))
    refuse("it covers other ground than the raster: it is in EPSG:{}, and the raster in EPSG:{}", code(a->crs),
           code(b->crs));
}

Header place_of(const Header& header) {
  const auto place = Georeference::of(header);
  Header cards = place ? place->cards() : Header();
  const auto positions = [](const Card& card) { return WcsKey(card.key).is({"CRPIX", "CRVAL"}, 1); };
  if (std::ranges::any_of(header, positions)) std::ranges::copy_if(header, std::back_inserter(cards), is_world_card);
  return cards;
}

Header regridded(Header header, const Regridding& grid) {
  if (grid.origin == Regridding().origin && grid.step == Regridding().step) return header;
  add_defaults(header, grid.x_axis);
  for (Card& card : header) {
    const auto value = header_number({card}, {card.key});
    if (value && moved_value(card.key, *value, grid) != *value && !std::isnan(*value))
      card.value = moved_value(card.key, *value, grid);
  }
  // One size no longer describes an oblong pixel.
  if (std::abs(grid.step[0] / grid.step[1] - 1) > 0.01)
    std::erase_if(header, [](const Card& card) { return card.key.starts_with("PIXSCAL") || card.key == "SECPIX"; });
  if (const auto place = Georeference::of(header)) {
    const auto& t = place->transform;
    const auto [x, y] = place->ground(grid.origin[0] - 0.5, grid.origin[1] - 0.5);
    const auto [across, down] = grid.step;
    std::erase_if(header, [](const Card& card) { return card.key.starts_with("GEOTRAN"); });
    std::ranges::copy(Georeference{{x, t[1] * across, t[2] * down, y, t[4] * across, t[5] * down}}.cards(),
                      std::back_inserter(header));
  }
  return header;
}

Header Georeference::cards() const {
  Header header;
  for (int i = 0; i < 6; ++i) header.push_back({fmt::format("GEOTRAN{}", i), transform[i]});
  if (!crs.empty()) header.push_back({"CRS", crs});
  return header;
}

std::optional<Georeference> Georeference::of(const Header& header) {
  Georeference place{.crs = header_text(header, "CRS")};
  for (int i = 0; i < 6; ++i) {
    const auto value = header_number(header, {fmt::format("GEOTRAN{}", i)});
    if (!value) return {};
    place.transform[i] = *value;
  }
  return place;
}

}  // namespace opticl
