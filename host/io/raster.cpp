#include <cmath>
#include <cstring>

#include "io/modules.hpp"
#include "runtime/fail.hpp"

namespace opticl::io {
namespace {

/// GDAL streams, and knows where a picture lies. It lacks .npy and PFM, and turns FITS over.
Raster open_one(const Path& path, bool colours) {
  const std::string extension = extension_of(path);
  const bool own = !OPTICL_WITH_GDAL || extension == ".npy" || extension == ".pfm" || extension.starts_with(".fit");
  const auto raster = own ? std::nullopt : concerning(path.string(), [&] { return geo().open_raster(path); });
  if (raster && !(colours && find_card(raster->header, "PALETTE"))) return *raster;
  const Dataset data = read(path);
  return concerning(path.string(), [&] { return Raster::of(data.array, raster ? raster->header : data.header); });
}

bool same_ground(const std::optional<Georeference>& a, const std::optional<Georeference>& b) {
  if (!a || !b) return true;
  return std::hypot(a->transform[0] - b->transform[0], a->transform[3] - b->transform[3]) <=
         std::hypot(a->transform[1], a->transform[4]) / 2;
}

Raster stacked(const std::vector<Raster>& parts) {
  const auto place = Georeference::of(parts[0].header);
  Raster whole{parts[0].spec, place ? place->cards() : Header()};
  int& bands = whole.spec.shape[2] = 0;
  for (const Raster& part : parts) {
    if (part.spec.dtype != whole.spec.dtype) whole.spec.dtype = DType::float32;
    for (int i = 1; i <= part.spec.shape[2]; ++i) {
      ++bands;
      if (const Card* card = find_card(part.header, fmt::format("NODATA{}", i)))
        whole.header.push_back({fmt::format("NODATA{}", bands), card->value});
    }
  }
  whole.read = [parts](int first_row, const HostArray& rows) {
    std::size_t offset = 0;
    const std::size_t stride = size_of(rows.dtype()) * rows.shape()[2];
    for (const Raster& part : parts) {
      HostArray own(part.spec.dtype, {rows.shape()[0], rows.shape()[1], part.spec.shape[2]});
      part.read(first_row, own);
      own = own.converted(rows.dtype());
      const std::size_t size = size_of(rows.dtype()) * part.spec.shape[2];
      const auto from = own.bytes(), to = rows.bytes();
      for (std::size_t i = 0; i < from.size() / size; ++i) std::memcpy(&to[i * stride + offset], &from[i * size], size);
      offset += size;
    }
  };
  return whole;
}

}  // namespace

Raster open_raster(const std::vector<Path>& paths, bool colours) {
  std::vector<Raster> parts;
  for (const Path& path : paths) {
    const Raster &part = parts.emplace_back(open_one(path, colours)), &first = parts[0];
    if (part.spec.shape[0] != first.spec.shape[0] || part.spec.shape[1] != first.spec.shape[1]) {
      refuse("{} has {} x {} pixels and {} has {} x {}; bands must match", path.string(), part.spec.shape[1],
             part.spec.shape[0], paths[0].string(), first.spec.shape[1], first.spec.shape[0]);
    }
    if (!same_ground(Georeference::of(part.header), Georeference::of(first.header))) {
      refuse("{} and {} cover different ground", path.string(), paths[0].string());
    }
  }
  return parts.size() == 1 ? parts[0] : stacked(parts);
}

Training open_training(const Path& path) {
  if (auto polygons = OPTICL_WITH_GDAL ? geo().open_training(path) : std::nullopt) return *polygons;
  return [path, own = Georeference::of(open_raster({path}).header)](const ArraySpec& /*raster*/, const Header& header,
                                                                    const std::string& /*field*/) {
    if (!same_ground(own, Georeference::of(header))) refuse("{} covers other ground than the raster", path.string());
    return Labels{open_raster({path})};
  };
}

Dataset read_raster(const Path& path) {
  const Raster raster = open_raster({path});
  const HostArray array = concerning(path.string(), [&] { return HostArray(raster.spec); });
  concerning(path.string(), [&] { raster.read(0, array); });
  return {array, true, raster.header, {path}};
}

}  // namespace opticl::io
