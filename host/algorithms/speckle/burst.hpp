#pragma once

#include "algorithms/speckle/layout.hpp"

namespace opticl::speckle {

/// One channel of a burst (T, H, W[, 3]).
struct Source {
  ArraySpec spec;
  int channel = 0;
  /// For a Bayer mosaic: the one or two of each 2 x 2 pixels that have this colour. The channel has half the size.
  std::optional<std::array<int, 2>> sites;
  /// (dark, gain) for each pixel, or empty.
  DeviceArray correction;

  int zoom() const { return sites ? 2 : 1; }
  int frames() const { return spec.shape[0]; }
  int height() const { return spec.shape[1] / zoom(); }
  int width() const { return spec.shape[2] / zoom(); }
  int pitch() const { return static_cast<int>(spec.count() / spec.shape[0] / spec.shape[1]); }
  /// Of one of the channel's rows in all frames.
  std::int64_t row_bytes() const { return spec.bytes() / spec.shape[1] * zoom(); }
};

/// Finds how far pictures without a background have moved against a reference.
class Registrar {
 public:
  /// It correlates at no more than about `samples` pixels.
  Registrar(const Device& device, int count, Bin size, Bin reach, int samples);
  /// Without a reference, the selection's best picture is that. Gives (x, y, correlation, at the end of the search).
  const DeviceArray& enqueue(Queue& queue, const DeviceArray& pictures, const DeviceArray& reference,
                             const DeviceArray& selection) const;

 private:
  int count_, stride_;
  Bin size_, reach_;
  DeviceArray scores_, shifts_;
  Kernel correlate_, find_;
};

/// Takes a channel's frames to their detail: drops the bad ones, ranks and aligns the rest, and takes off their
/// backgrounds.
class Burst {
 public:
  /// The frames are evenly spaced in time, unless they have `numbers`.
  Burst(const Device& device, Source source, const Tiling& tiling, const HostArray& numbers = {});
  /// Holds the detail of so many rows at a time.
  void reserve(const Device& device, int rows);

  const Source& source() const { return source_; }
  /// Looks at the rows that `frames` holds. All of them must have been seen before `select` or `follow`.
  void measure(Queue& queue, const DeviceArray& frames, const Slab& slab) const;
  /// Keeps the sharpest share.
  void select(Queue& queue, double keep) const;
  /// Takes another burst's frames and shifts.
  void follow(Queue& queue, const Burst& leader);
  void copy_best(Queue& queue, const DeviceArray& frames, const Slab& slab, const DeviceArray& best) const;
  /// From a row on. `frames` must hold those rows of each frame, and enough beyond to fill holes.
  const Detail& take_detail(Queue& queue, const DeviceArray& frames, const Slab& slab, int first_row);

  const DeviceArray& selection() const { return detail_.selection; }
  const DeviceArray& slots() const { return detail_.slots; }
  const DeviceArray& tiles() const { return tiles_; }
  /// In blocks: the aligned mean, its background, and the sigma of the Gaussian that makes backgrounds.
  const DeviceArray& mean() const { return mean_; }
  const DeviceArray& mean_background() const { return mean_background_; }
  float sigma() const { return sigma_; }
  /// Counted from 0. Waits for the queue.
  std::vector<int> bad_frames(Queue& queue) const;

  /// How far the kernels look to fill a hole.
  static constexpr int fill_reach = 24;

 private:
  void sum_frames(Queue& queue) const;
  void smooth(Queue& queue) const;
  void start_tiles(Queue& queue) const;

  Source source_;
  Tiling tiling_;
  Bin size_;
  float sigma_;
  Detail detail_;
  DeviceArray blocks_, smoothed_, backgrounds_, block_details_, typical_, totals_, scores_, ranks_, times_, tiles_,
      mean_, mean_background_;
  std::optional<Registrar> registrar_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace opticl::speckle
