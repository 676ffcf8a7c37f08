#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/parameter.hpp>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

Raster open_one(const Path& path, const ReadOptions& options) {
  Stored stored = open_stored(path, options);
  const int rank = stored.spec.rank();
  if (rank < 2 || rank > 3 || is_complex(stored.spec.dtype))
    refuse("{}: a raster is real, and (H, W) or (H, W, bands); this is {}", path.string(), to_string(stored.spec));
  if (rank == 3 && last_axis_of(stored.header) == LastAxis::columns) stored = transposed(stored, {1, 2, 0});
  stored = piecewise(stored);
  Raster raster{stored.spec, stored.header};
  raster.spec.shape.resize(3, 1);
  std::erase_if(raster.header, [](const Card& card) { return card.key == "LASTAXIS"; });
  if (stored.alpha) raster.header.push_back({"ALPHA", std::int64_t{raster.spec.shape[2]}});
  raster.read = [stored](int first_row, const HostArray& rows) {
    if (rows.dtype() == stored.spec.dtype) return stored.read(first_row, rows);
    const HostArray own(stored.spec.dtype, rows.shape());
    stored.read(first_row, own);
    own.copy_to(rows);
  };
  raster.warnings = [notes = stored.notes] { return notes; };
  return raster;
}

Raster stacked(std::vector<Raster> parts) {
  for (Raster& part : parts) part = without_alpha(part);
  if (std::ranges::any_of(parts, [&](const Raster& part) { return part.spec.dtype != parts[0].spec.dtype; })) {
    for (Raster& part : parts) part = converted(part, DType::float32);
  }
  const auto place = Georeference::of(parts[0].header);
  Raster whole{parts[0].spec, place ? place->cards() : Header()};
  int& bands = whole.spec.shape[2] = 0;
  for (const Raster& part : parts) {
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
  whole.warnings = [parts] {
    std::vector<std::string> all;
    for (const Raster& part : parts) std::ranges::copy(part.warnings(), std::back_inserter(all));
    return all;
  };
  return whole;
}

/// A coarser band on the grid of a finer, where each pixel takes the one that it lies in, so that no values mix.
Raster on_grid(const Raster& coarse, const Raster& fine) {
  const auto from = Georeference::of(coarse.header), to = Georeference::of(fine.header);
  const auto is_upright = [](const Georeference& place) { return place.transform[2] == 0 && place.transform[4] == 0; };
  if (!from || !to || !is_upright(*from) || !is_upright(*to) || !(from->transform[1] / to->transform[1] > 1.01) ||
      !(from->transform[5] / to->transform[5] > 1.01)) {
    refuse("it has {} x {} pixels, and not {} x {}; bands must match, or be georeferenced at different resolutions",
           coarse.spec.shape[1], coarse.spec.shape[0], fine.spec.shape[1], fine.spec.shape[0]);
  }
  std::array<std::vector<int>, 2> sources;
  for (int axis = 0; axis < 2; ++axis) {
    const int origin = axis == 0 ? 3 : 0, step = axis == 0 ? 5 : 1, length = coarse.spec.shape[axis];
    for (int i = 0; i < fine.spec.shape[axis]; ++i) {
      const double at = (to->ground(i, i)[1 - axis] - from->transform[origin]) / from->transform[step];
      if (!(at > -1 && at < length + 1)) refuse("it covers other ground than the raster");
      sources[axis].push_back(std::clamp(static_cast<int>(at), 0, length - 1));
    }
  }
  Raster result = coarse;
  result.spec.shape = {fine.spec.shape[0], fine.spec.shape[1], coarse.spec.shape[2]};
  std::ranges::copy(Georeference{to->transform, from->crs}.cards(), std::back_inserter(result.header));
  result.read = [coarse, sources](int first_row, const HostArray& rows) {
    const int top = sources[0][first_row], bands = coarse.spec.shape[2];
    const HostArray own(rows.dtype(),
                        {sources[0][first_row + rows.shape()[0] - 1] - top + 1, coarse.spec.shape[1], bands});
    coarse.read(top, own);
    const std::size_t size = size_of(rows.dtype()) * bands;
    parallel_for(rows.shape()[0], [&](std::size_t y) {
      const auto source = own.slice(sources[0][first_row + y] - top).bytes(),
                 target = rows.slice(static_cast<int>(y)).bytes();
      for (std::size_t x = 0; x < sources[1].size(); ++x)
        std::memcpy(&target[x * size], &source[sources[1][x] * size], size);
    });
  };
  return result;
}

}  // namespace

Raster without_alpha(const Raster& raster) {
  if (!find_card(raster.header, "ALPHA")) return raster;
  Raster result = raster;
  result.spec.dtype = DType::float32, result.spec.shape[2] -= 1, result.header = place_of(raster.header);
  result.read = [raster](int first_row, const HostArray& rows) {
    const HostArray own(raster.spec.dtype, {rows.shape()[0], rows.shape()[1], raster.spec.shape[2]});
    raster.read(first_row, own);
    with_nan(dataset_of({.colour = true, .alpha = true, .header = raster.header}, own)).array.copy_to(rows);
  };
  return result;
}

Raster open_raster(const std::vector<Path>& paths, const ReadOptions& options) {
  std::vector<Raster> parts;
  for (const Path& path : paths) parts.push_back(open_one(path, options));
  const auto pixels = [](const Raster& part) { return part.spec.count() / part.spec.shape[2]; };
  const std::size_t finest = std::ranges::max_element(parts, {}, pixels) - parts.begin();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Raster& grid = parts[finest];
    concerning(fmt::format("{}, as a band of {}", paths[i].string(), paths[finest].string()), [&] {
      if (parts[i].spec.shape[0] != grid.spec.shape[0] || parts[i].spec.shape[1] != grid.spec.shape[1])
        parts[i] = on_grid(parts[i], grid);
      check_same_ground(parts[i].header, grid.header, grid.spec);
    });
  }
  return parts.size() == 1 ? parts[0] : stacked(parts);
}

Training open_training(const Path& path) {
  const bool may_be_vectors = OPTICL_WITH_GDAL && !has_data_extension(path);
  if (auto polygons = may_be_vectors ? geo().open_training(path) : std::nullopt) return *polygons;
  return [path, labels = without_alpha(open_raster({path}))](const ArraySpec& raster, const Header& header,
                                                             const std::string& /*field*/) {
    concerning(path.string(), [&] { check_same_ground(labels.header, header, raster); });
    return Labels{labels};
  };
}

Dataset read_raster(const Path& path) {
  const Raster raster = open_raster({path});
  const HostArray array = concerning(path.string(), [&] { return HostArray(raster.spec); });
  raster.read(0, array);
  return {array, true, raster.header, {path}};
}

}  // namespace opticl::io
