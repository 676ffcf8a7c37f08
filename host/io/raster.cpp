#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <opticl/fail.hpp>
#include <utility>

#include "io/formats.hpp"
#include "io/modules.hpp"
#include "platform/parallel.hpp"

namespace opticl::io {
namespace {

/// Those of a stack of planes come first.
Stored with_bands_last(Stored stored, const ReadOptions& options) {
  const auto last_axis = options.last_axis ? options.last_axis : stored.metadata.last_axis;
  if (stored.spec.rank() == 3 && !stored.colour && last_axis == LastAxis::columns)
    stored = transposed(stored, {1, 2, 0});
  stored.metadata.last_axis.reset();
  stored.metadata.times.clear();
  return stored;
}

/// Of (A, B, C), which end has the bands. Empty where either might.
std::optional<LastAxis> plain_last_axis(const Shape& shape) {
  constexpr int usual_channels = 4;
  constexpr int few_bands = 16;
  const auto holds_bands = [&](int end, int other_end) {
    const int shorter_side = std::min(shape[1], other_end);
    return 2 * end <= shorter_side || (end <= few_bands && end < shorter_side) ||
           (shape[1] == other_end && end != other_end);
  };
  if (shape[2] <= usual_channels) return LastAxis::channels;
  const bool first = holds_bands(shape[0], shape[2]);
  const bool last = holds_bands(shape[2], shape[0]);
  return first == last ? std::nullopt : std::optional(last ? LastAxis::channels : LastAxis::columns);
}

Raster open_one(const Path& path, const ReadOptions& options) {
  Stored stored = open_detached(path, options);
  const int rank = stored.spec.rank();
  if (rank < 2 || rank > 3 || is_complex(stored.spec.dtype))
    refuse("{}: a raster is real, and (H, W) or (H, W, bands); this is {}", path.string(), to_string(stored.spec));
  stored = piecewise(with_bands_last(stored, options));
  Raster raster{.spec = stored.spec, .metadata = stored.metadata, .files = stored.files};
  raster.spec.shape.resize(3, 1);
  raster.metadata.alpha = stored.alpha;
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
  Raster whole{parts[0].spec, place_of(parts[0].metadata)};
  whole.metadata.as_stored = parts[0].metadata.as_stored;
  for (const Raster& part : parts) {
    for (int i = 0; i < part.spec.shape[2]; ++i) whole.metadata.bands.push_back(part.metadata.band(i));
    std::ranges::copy(part.files, std::back_inserter(whole.files));
  }
  whole.spec.shape[2] = static_cast<int>(whole.metadata.bands.size());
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
  const auto &from = coarse.metadata.place, &to = fine.metadata.place;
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
  result.metadata.place = {to->transform, from->crs};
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
  if (!raster.metadata.alpha) return raster;
  Raster result = raster;
  result.spec.dtype = DType::float32;
  result.spec.shape[2] -= 1;
  result.metadata.alpha = false;
  result.metadata.forget_nodata();
  result.read = [raster](int first_row, const HostArray& rows) {
    const HostArray own(raster.spec.dtype, {rows.shape()[0], rows.shape()[1], raster.spec.shape[2]});
    raster.read(first_row, own);
    with_nan(dataset_of({.colour = true, .alpha = true, .metadata = raster.metadata}, own)).array.copy_to(rows);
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
      check_same_ground(parts[i].metadata.place, grid.metadata.place, grid.spec);
    });
  }
  return parts.size() == 1 ? parts[0] : stacked(parts);
}

Raster as_raster(Dataset data, const ReadOptions& options) {
  const Shape shape = data.array.shape();
  std::optional<LastAxis> last_axis =
      options.last_axis ? options.last_axis : std::exchange(data.metadata.last_axis, {});
  if (shape.size() == 3 && !last_axis && !data.colour && !(last_axis = plain_last_axis(shape)))
    refuse(
        "{} may have its bands first or last; say which with layout={{'bands': 'first'}} or 'last', or give its "
        "rasterio profile as `header`",
        to_string(shape));
  if (shape.size() == 3 && last_axis == LastAxis::columns) {
    data.array = data.array.transposed({1, 2, 0});
    if (data.valid.spec().rank() == 3) data.valid = data.valid.transposed({1, 2, 0});
  }
  data.colour = shape.size() == 3;
  data = in_physical_units(data);
  if (!data.valid.empty()) data = with_nan(data, true);
  data.metadata.last_axis.reset();
  Raster raster = Raster::of(data.array, data.metadata);
  raster.warnings = [notes = data.notes] { return notes; };
  raster.files = data.files;
  return raster;
}

Training open_training(const Path& path, const ReadOptions& options) {
  const NetworkPermit permit(options.allow_network);
  const auto [file, layer] = split_part(path);
  const auto open_vectors = [&, &file = file, &layer = layer] { return geo().open_training(file, layer); };
  if (auto shapes = !has_data_extension(file) ? concerning(path.string(), open_vectors) : std::nullopt)
    return permitted(options, *shapes);
  const Training labels = training_of(
      without_alpha(open_raster({path}, {.palette = Palette::indices, .allow_network = options.allow_network})));
  return [path, labels](const auto&... raster) { return concerning(path.string(), [&] { return labels(raster...); }); };
}

Training training_of_geojson(const std::string& text) { return geo().training_of_geojson(text); }

Dataset read_raster(const Path& path, const ReadOptions& options) {
  const Raster raster = open_raster({path}, options);
  const HostArray array = concerning(path.string(), [&] { return HostArray(raster.spec); });
  raster.read(0, array);
  return {array, true, raster.metadata, raster.files};
}

}  // namespace opticl::io
