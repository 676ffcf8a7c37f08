#include <opticl/georeference.hpp>

#include "runtime/fail.hpp"

namespace opticl {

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
