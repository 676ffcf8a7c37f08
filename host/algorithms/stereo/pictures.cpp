#include "algorithms/stereo/pictures.hpp"

#include <cstring>
#include <opticl/fail.hpp>
#include <opticl/integers.hpp>
#include <set>

#include "platform/host_memory.hpp"
#include "platform/system.hpp"

namespace opticl::stereo {
namespace {

constexpr int strip_height = 256;
/// Enough for all that see one tile of a block with much overlap.
constexpr std::size_t most_pictures = 16;
/// Enough for a row of tiles, so that the next row finds them.
constexpr int most_cached_pictures = 64;
constexpr std::int64_t most_cached_bytes = std::int64_t{2} << 30, most_strip_bytes = 512 << 20;

/// Shadows at a picture's edge are not black for so many pixels on end.
constexpr int narrowest_collar = 16;

/// For each row, the columns from which and up to which it is not black.
std::vector<std::pair<int, int>> within_collar(const HostArray& rows) {
  const int width = rows.shape()[1];
  std::vector<std::pair<int, int>> spans;
  for (int y = 0; y < rows.shape()[0]; ++y) {
    const auto bytes = rows.slice(y).bytes();
    const std::int64_t pixel = std::ssize(bytes) / width;
    const auto is_lit = [](std::byte byte) { return byte != std::byte{}; };
    spans.emplace_back((std::find_if(bytes.begin(), bytes.end(), is_lit) - bytes.begin()) / pixel,
                       width - (std::find_if(bytes.rbegin(), bytes.rend(), is_lit) - bytes.rbegin()) / pixel);
  }
  return spans;
}

/// With NaN in a black collar, and where the mask is not 0.
HostArray with_holes(const HostArray& rows, const HostArray& mask) {
  const int width = rows.shape()[1];
  const auto spans = within_collar(rows);
  const bool has_collar = std::ranges::any_of(
      spans, [&](auto span) { return std::max(span.first, width - span.second) >= narrowest_collar; });
  const bool is_plain = !has_collar && mask.empty();
  if (is_plain)
    return rows.dtype() == DType::uint8 || rows.dtype() == DType::uint16 ? rows : rows.converted(DType::float32);
  HostArray values(DType::float32, rows.shape());
  rows.copy_to(values);
  const std::int64_t bands = rows.spec().count() / rows.shape()[0] / width;
  const auto masked = mask.empty() ? std::span<float>() : mask.values<float>();
  for (int y = 0; y < rows.shape()[0]; ++y) {
    const auto row = values.slice(y).values<float>();
    for (int x = 0; x < width; ++x) {
      const bool in_collar = has_collar && (x < spans[y].first || x >= spans[y].second);
      if (in_collar || (!masked.empty() && masked[std::int64_t{y} * width + x] != 0))
        std::ranges::fill(row.subspan(x * bands, bands), NAN);
    }
  }
  return values;
}

HostArray read_strip(const View& view, int index) {
  const Photograph& photograph = view.photograph;
  const int first = index * strip_height;
  const int count = photograph.rows ? std::min(strip_height, view.height() - first) : view.height();
  const HostArray rows = photograph.rows ? photograph.rows(first, count) : photograph.picture();
  if (rows.shape()[1] != view.width() || rows.shape()[0] != count) refuse("{} has changed its size", photograph.file);
  return with_holes(rows, photograph.mask ? photograph.mask(first, count) : HostArray());
}

/// How many pictures or strips like this one's are kept.
std::int64_t room_for(const View& view) {
  const std::int64_t bytes = view.spec.bytes();
  if (view.photograph.rows) return std::max<std::int64_t>(most_strip_bytes / (bytes / view.height() * strip_height), 2);
  return std::clamp<std::int64_t>(std::min(most_cached_bytes, host_memory_limit() / 4) / bytes, 2,
                                  most_cached_pictures);
}

}  // namespace

Program photograph_program(const Device& device, const std::string& file, const ArraySpec& picture) {
  const DType dtype = picture.dtype;
  const int brightest = is_integer(dtype) ? (1 << 8 * size_of(dtype)) - 1 : 0;
  return device.program(
      file, {{"SOURCE", dtype}, {"CHANNELS", picture.rank() == 3 ? picture.shape[2] : 1}, {"BRIGHTEST", brightest}});
}

std::shared_future<HostArray> PictureCache::reading(const View& view, int index, std::launch when) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(kept_, Key(&view, index), [](const auto& entry) { return entry.first; });
  if (found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
  } else {
    kept_.emplace_front(Key(&view, index), std::async(when, read_strip, std::cref(view), index));
    while (std::ssize(kept_) > room_for(view)) kept_.pop_back();
  }
  return kept_.front().second;
}

HostArray PictureCache::strip(const View& view, int index) { return reading(view, index, std::launch::deferred).get(); }

void PictureCache::read_ahead(const std::vector<const View*>& views) {
  std::set<const View*> begun;
  for (const View* view : views) {
    // Another worker's pictures must stay too.
    if (std::ssize(begun) >= std::min<std::int64_t>(room_for(*view) / 3, usable_cores())) return;
    if (!view->photograph.rows && begun.insert(view).second) reading(*view, 0, std::launch::async);
  }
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
    // Only some strips may have holes.
    if (rows.dtype() != part.dtype()) {
      rows = rows.converted(DType::float32);
      part = part.converted(DType::float32);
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
  device_.compute().launch(
      photograph_program(device_, "stereo/rectify.cl", held->values.spec()).kernel("rectify", {32, 8}),
      costing(sample_cost * std::pow(span / held->window.stride + 1, 2), {width, height}), held->values, held->window,
      places.nodes, places.lookup, width, height, static_cast<float>(span), border, channels, picture);
  return picture;
}

}  // namespace opticl::stereo
