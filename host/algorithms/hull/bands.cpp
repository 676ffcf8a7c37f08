#include "algorithms/hull/bands.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <opticl/fail.hpp>
#include <utility>

namespace opticl::hull {

std::string literal(double value, DType dtype) {
  if (dtype == DType::float64) return fmt::format("{:#x}UL", std::bit_cast<std::uint64_t>(value));
  return is_integer(dtype) ? fmt::format("{:.0f}L", value) : Macro(value).text;
}

Port raster_port() {
  return {
      .name = "raster",
      .kind = Kind::raster,
      .help = "a picture, an array, anything that GDAL reads, or several files as bands",
      .dtypes = {DType::uint8, DType::int8, DType::uint16, DType::int16, DType::uint32, DType::int32, DType::float32},
      .takes_nodata = true,
      .check_shape = [](const ArraySpec& spec) { Bands(spec, {}); }};
}

Bands::Bands(const ArraySpec& spec, const Metadata& metadata) : dtype(spec.dtype) {
  if (spec.rank() != 2 && spec.rank() != 3)
    refuse("a raster is (H, W) or (H, W, bands), and this is {}", to_string(spec.shape));
  height = spec.shape[0], width = spec.shape[1], count = spec.rank() == 3 ? spec.shape[2] : 1;
  if (std::max(width, height) > 1 << 24 || count > 1024)
    refuse("the limits are 2^24 pixels a side and 1024 bands, and this is {}", to_string(spec.shape));
  for (int band = 1; band <= count; ++band) {
    const double value = metadata.band(band - 1).nodata.value_or(NAN);
    const double held = HostArray::of<double>({value}).converted(dtype).converted(DType::float64).values<double>()[0];
    nodata.push_back((is_integer(dtype) && held != value) || !std::isfinite(held) ? NAN : held);
  }
  alpha = metadata.alpha ? count - 1 : -1;
}

Macros Bands::macros() const {
  std::vector<int> given;
  std::vector<std::string> values;
  for (const double value : nodata) {
    given.push_back(!std::isnan(value));
    values.push_back(literal(std::isnan(value) ? 0 : value, dtype));
  }
  return {
      {"SOURCE", kernel_type(dtype)}, {"DOUBLES", dtype == DType::float64},   {"BANDS", count},       {"ALPHA", alpha},
      {"HAS_NODATA", given},          {"NODATA", "{" + joined(values) + "}"}, {"ROUNDED_DIVISION", 1}};
}

StripFeed::StripFeed(Device device, const Bands& bands, int extra_bytes) : device_(std::move(device)), bands_(bands) {
  const std::int64_t most =
      std::min({std::int64_t{128} << 20, device_.free_memory() / 2, device_.info().max_buffer_bytes});
  rows_ = static_cast<int>(std::clamp<std::int64_t>(
      most / (bands.rows(1).bytes() + std::int64_t{extra_bytes} * bands.width), 1, bands.height));
  strip_ = device_.allocate(bands.rows(rows_));
}

void StripFeed::run(const Raster& raster, const Use& use) {
  Queue& queue = device_.compute();
  // Pinning takes as long as one slow upload, so it pays only for buffers that are used again.
  const bool worth_pinning = bands_.height > 2 * rows_;
  Event earlier;
  for (int first = 0, index = 0; first < bands_.height; first += rows_, index ^= 1) {
    const int rows = std::min(rows_, bands_.height - first);
    if (buffers_[index].empty())
      buffers_[index] = worth_pinning ? device_.pinned(strip_.spec()) : HostArray(strip_.spec());
    const HostArray part = buffers_[index].slices(0, rows);
    raster.read(first, part);
    queue.wait(std::exchange(earlier, queue.upload(part, strip_.viewed_as(part.spec()))));
    use(strip_, first, rows);
    device_.progress("rows", first + rows, bands_.height);
  }
  queue.wait(earlier);
}

void StripFeed::run(const HostArray& raster, const Use& use) {
  const HostArray whole = raster.reshaped(bands_.rows(bands_.height).shape);
  for (int first = 0; first < bands_.height; first += rows_) {
    const int rows = std::min(rows_, bands_.height - first);
    rows == bands_.height ? device_.compute().upload(whole, strip_)
                          : device_.compute().upload(whole, strip_, {0, first, 0, rows});
    use(strip_, first, rows);
  }
}

}  // namespace opticl::hull
