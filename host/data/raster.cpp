#include <opticl/fail.hpp>
#include <opticl/raster.hpp>

namespace opticl {

Raster Raster::of(const HostArray& array, const Metadata& metadata) {
  if (array.spec().rank() < 2 || array.spec().rank() > 3 || is_complex(array.dtype()))
    refuse("a raster is real, and (H, W) or (H, W, bands); this is {}", to_string(array.spec()));
  return {{array.dtype(), {array.shape()[0], array.shape()[1], array.spec().rank() == 3 ? array.shape()[2] : 1}},
          metadata,
          [array](int first_row, const HostArray& rows) { array.slices(first_row, rows.shape()[0]).copy_to(rows); }};
}

double Polygon::area() const {
  std::int64_t twice = 0;
  for (std::size_t i = 2; i < vertices.size(); ++i) {
    const auto &a = vertices[0], &b = vertices[i - 1], &c = vertices[i];
    twice += std::int64_t{b[0] - a[0]} * (c[1] - a[1]) - std::int64_t{b[1] - a[1]} * (c[0] - a[0]);
  }
  return static_cast<double>(twice) / 2;
}

std::vector<Polygon> polygons_of(const HostArray& packed) {
  std::vector<Polygon> polygons;
  for (int i = 0; i < packed.shape()[0]; ++i) {
    const auto words = packed.slice(i).values<int>();
    if (words[1] < 0) continue;
    Polygon& polygon =
        polygons.emplace_back(Polygon{words[0], std::int64_t{words[3]} << 32 | static_cast<std::uint32_t>(words[2])});
    for (int k = 0; k < words[1]; ++k) polygon.vertices.push_back({words[4 + 2 * k], words[5 + 2 * k]});
  }
  std::ranges::sort(polygons, {}, &Polygon::label);
  return polygons;
}

}  // namespace opticl
