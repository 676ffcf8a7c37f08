#include <cmath>
#include <opticl/fail.hpp>
#include <opticl/raster.hpp>

namespace opticl {
namespace {

/// The pixel of one grid in which a pixel of another has its centre.
std::array<double, 2> pixel_in(const Georeference& grid, const Georeference& other, int x, int y) {
  const auto& [left, a, b, top, c, d] = grid.transform;
  const Xy ground = other.ground(x, y);
  const double east = ground[0] - left, north = ground[1] - top, determinant = a * d - b * c;
  return {std::floor((d * east - b * north) / determinant), std::floor((a * north - c * east) / determinant)};
}

Raster on_ground_of(const Raster& labels, const ArraySpec& spec, const Georeference& place) {
  const Georeference own = labels.metadata.place.value();
  check_same_ground(Georeference{place.transform, own.crs}, place, spec);
  Raster result = labels;
  result.spec = {DType::float64, {spec.shape[0], spec.shape[1], 1}};
  result.read = [=](int first_row, const HostArray& rows) {
    const int height = labels.spec.shape[0], width = labels.spec.shape[1], columns = rows.shape()[1];
    double top = height, end = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const double row = pixel_in(own, place, corner % 2 * columns, first_row + corner / 2 * rows.shape()[0])[1];
      top = std::clamp(row, 0.0, top);
      end = std::clamp(row + 1, end, 1.0 * height);
    }
    const HostArray part(DType::float64, {std::max(static_cast<int>(end - top), 1), width, 1}),
        whole(DType::float64, rows.shape());
    if (top < end) labels.read(static_cast<int>(top), part);
    for (int i = 0; double& value : whole.values<double>()) {
      const auto [row, column] = std::div(i++, columns);
      const auto [x, y] = pixel_in(own, place, column, first_row + row);
      value = x >= 0 && x < width && y >= top && y < end
                  ? part.values<double>()[static_cast<std::size_t>((y - top) * width + x)]
                  : NAN;
    }
    whole.copy_to(rows);
  };
  return result;
}

}  // namespace

Training training_of(const Raster& labels) {
  return [labels](const ArraySpec& spec, const Metadata& metadata, const std::string& /*field*/) {
    const auto &own = labels.metadata.place, &place = metadata.place;
    const bool is_moved =
        own && place && labels.spec.shape[2] == 1 &&
        (own->transform != place->transform || labels.spec.shape != Shape{spec.shape[0], spec.shape[1], 1});
    if (!is_moved) check_same_ground(own, place, spec);
    return Labels{is_moved ? on_ground_of(labels, spec, *place) : labels};
  };
}

}  // namespace opticl
