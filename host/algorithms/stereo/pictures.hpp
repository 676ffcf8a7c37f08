#pragma once

#include <future>
#include <list>
#include <mutex>

#include "algorithms/stereo/lookup.hpp"
#include "geometry/view.hpp"

namespace opticl::stereo {

/// The operations that finding a place in a photograph and sampling it take.
constexpr double sample_cost = 600;

/// For a file of kernels that read photographs like this one.
Program photograph_program(const Device& device, const std::string& file, const ArraySpec& picture);

/// Keeps the photographs that were last read, or strips of large ones, in bounded memory. Any thread may call.
class PictureCache {
 public:
  /// Of uint8, uint16 or float32. It is NaN under its mask, and in a black collar.
  HostArray read(const View& view, const Window& window);
  /// Starts to decode the first few of these on other threads.
  void read_ahead(const std::vector<const View*>& views);

 private:
  using Key = std::pair<const View*, int>;
  std::shared_future<HostArray> reading(const View& view, int index, std::launch when);
  HostArray strip(const View& view, int index);

  std::mutex mutex_;
  /// The latest first.
  std::list<std::pair<Key, std::shared_future<HostArray>>> kept_;
};

struct Held {
  DeviceArray values;
  Window window;
};

/// Puts the parts of photographs that kernels need on one device.
class Pictures {
 public:
  Pictures(Device device, PictureCache& cache) : device_(std::move(device)), cache_(cache) {}

  const Device& device() const { return device_; }
  /// At least these pixels, to be sampled `span` apart. Empty if they lie outside it.
  std::optional<Held> hold(const View& view, const Box& pixels, double span);
  /// (height, width[, 3]) float32: the photograph at the places that the nodes give, as the sum of its colours or all
  /// three.
  DeviceArray resample(const View& view, const Sampled& places, int width, int height, double span, int border,
                       int channels = 1);

 private:
  Device device_;
  PictureCache& cache_;
  /// Whole photographs, the latest first.
  std::list<std::pair<const View*, Held>> whole_;
};

}  // namespace opticl::stereo
