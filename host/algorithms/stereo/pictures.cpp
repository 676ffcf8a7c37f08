#include "algorithms/stereo/pictures.hpp"

#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>

namespace opticl::stereo {
namespace {

constexpr int strip_height = 256;
/// Enough for all that see one tile of a block with much overlap.
constexpr std::size_t most_pictures = 16;
constexpr std::int64_t most_cached_bytes = std::int64_t{2} << 30, most_strip_bytes = 512 << 20;

}  // namespace

Program photograph_program(const Device& device, const ArraySpec& picture) {
  const DType dtype = picture.dtype;
  return device.program("stereo/photographs.cl", {{"SOURCE", dtype},
                                                  {"CONVERT", "convert_" + Macro(dtype).text},
                                                  {"CHANNELS", picture.rank() == 3 ? picture.shape[2] : 1},
                                                  {"BRIGHTEST", dtype == DType::uint8    ? 255
                                                                : dtype == DType::uint16 ? 65535
                                                                                         : 0}});
}

HostArray PictureCache::strip(const View& view, int index) {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find(kept_, Key(&view, index), [](const auto& entry) { return entry.first; });
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    kept_.emplace_front(
        Key(&view, index), std::async(std::launch::deferred, [&view, index] {
          const int first = index * strip_height;
          const HostArray array = view.photograph.rows
                                      ? view.photograph.rows(first, std::min(strip_height, view.height() - first))
                                      : view.photograph.picture();
          if (array.shape()[1] != view.width() || (!view.photograph.rows && array.shape()[0] != view.height()))
            refuse("{} has changed its size", view.photograph.file);
          return array.dtype() == DType::uint8 || array.dtype() == DType::uint16 ? array
                                                                                 : array.converted(DType::float32);
        }));
    const std::int64_t bytes =
        view.photograph.rows ? view.spec.bytes() / view.height() * strip_height : view.spec.bytes();
    const auto room = view.photograph.rows ? most_strip_bytes / bytes
                                           : std::min<std::int64_t>(most_cached_bytes / bytes, most_pictures);
    while (std::ssize(kept_) > std::max<std::int64_t>(room, 2)) kept_.pop_back();
  }
  const std::shared_future<HostArray> reading = kept_.front().second;
  lock.unlock();
  return reading.get();
}

HostArray PictureCache::read(const View& view, const Window& window) {
  const bool in_strips = view.photograph.rows != nullptr;
  if (!in_strips && window.width == view.width() && window.height == view.height()) return strip(view, 0);
  HostArray part, rows;
  for (int y = 0, index = -1; y < window.height; ++y) {
    const int row = window.top + y * window.stride, wanted = in_strips ? row / strip_height : 0;
    if (wanted != index) rows = strip(view, index = wanted);
    if (y == 0) {
      Shape shape = rows.shape();
      shape[0] = window.height, shape[1] = window.width;
      part = HostArray(rows.dtype(), shape);
    }
    const auto from = rows.slice(row - index * strip_height).bytes(), to = part.slice(y).bytes();
    const std::size_t pixel = to.size() / window.width;
    if (window.stride == 1) std::memcpy(to.data(), &from[window.left * pixel], to.size());
    for (std::size_t x = 0; window.stride > 1 && x < to.size() / pixel; ++x)
      std::memcpy(&to[x * pixel], &from[(window.left + x * window.stride) * pixel], pixel);
  }
  return part;
}

std::optional<Held> Pictures::hold(const View& view, const Box& pixels, double span) {
  const Box wanted = pixels.widened(span + 3).within({0, view.width() - 1.0, 0, view.height() - 1.0});
  if (wanted.empty()) return {};
  if (const auto found = std::ranges::find(whole_, &view, &decltype(whole_)::value_type::first);
      found != whole_.end()) {
    whole_.splice(whole_.begin(), whole_, found);
    return found->second;
  }
  // Sixteen samples to a coarse pixel are enough.
  Window window{view.width(), view.height(), 0, 0, std::max(static_cast<int>(span / 4), 1),
                view.width(), view.height()};
  const std::int64_t room = std::min<std::int64_t>(device_.info().memory_bytes / 8 / view.spec.bytes(), most_pictures);
  if (room >= 4 && !view.photograph.rows && window.stride == 1) {
    whole_.emplace_front(&view, Held{device_.put(cache_.read(view, window)), window});
    if (std::ssize(whole_) > room) whole_.pop_back();
    return whole_.front().second;
  }
  window.left = static_cast<int>(wanted.left), window.top = static_cast<int>(wanted.low);
  window.width = (static_cast<int>(wanted.right) - window.left) / window.stride + 1;
  window.height = (static_cast<int>(wanted.high) - window.top) / window.stride + 1;
  return Held{device_.put(cache_.read(view, window)), window};
}

DeviceArray Pictures::resample(const View& view, const Sampled& places, int width, int height, double span, int border,
                               int channels) {
  DeviceArray picture =
      device_.allocate(DType::float32, channels == 1 ? Shape{height, width} : Shape{height, width, channels});
  const auto held = hold(view, places.reach, span);
  if (!held) return device_.compute().fill(picture, 0xff), picture;
  device_.compute().launch(photograph_program(device_, held->values.spec()).kernel("rectify", {32, 8}),
                           costing(sample_cost * std::pow(span / held->window.stride + 1, 2), {width, height}),
                           held->values, held->window, places.nodes, places.lookup, width, height,
                           static_cast<float>(span), border, channels, picture);
  return picture;
}

}  // namespace opticl::stereo
