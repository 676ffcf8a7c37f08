#pragma once

#include "algorithms/speckle/reconstructor.hpp"

namespace opticl::speckle {

/// How a channel gets the frames: whole, or as the rows that it asks for.
struct Feed {
  DeviceArray frames;
  /// Makes `frames` hold a slab. If that follows the frames' shifts, the slots have them.
  std::function<void(const Slab& slab, const DeviceArray& slots)> load;
  /// Hears of each batch of tiles that has been queued.
  std::function<void(int tiles)> pace;
  /// The host may look at results on the way, to find field rotation and adaptive optics that were not described.
  bool may_wait = true;
};

/// Restores one colour of a burst, and a narrow band beside it.
class Channel {
 public:
  /// It may take `bytes` of the device's memory, the frames included.
  Channel(const Device& device, const Source& source, const SpeckleOptions& options, double wavelength,
          std::int64_t bytes);

  /// The rows of the frames that it needs on the device at once.
  int held_rows() const { return slab_.rows; }
  bool takes_whole() const { return slab_.rows == slab_.height; }
  const Source& source() const { return burst_.source(); }
  int tiles() const { return tiling_.count(); }
  void enqueue(Queue& queue, const Feed& feed, const Pictures& pictures);

  /// These wait for the last run. The first refuses a burst in which too few frames were usable.
  std::vector<std::string> doubts(Queue& queue) const;
  Selection selection(Queue& queue) const;
  Seeing seeing(Queue& queue) const;
  /// Whether masking holds less than the stack does, so that the image is mostly the stack's.
  bool fell_back(Queue& queue) const;
  /// The rms of a pixel's noise and of the fixed pattern, as shares of the brightness.
  Report camera(Queue& queue) const;
  std::vector<Slot> slots(Queue& queue) const;
  /// Of the last run.
  const SeeingModel& model() const { return model_; }
  double rotation() const { return angle_; }
  std::vector<int> bad_frames(Queue& queue) const { return burst_.bad_frames(queue); }

  static constexpr int fewest_frames = 10;

 private:
  void share_memory(const Device& device, std::int64_t bytes);
  void restore_tiles(Queue& queue, const Feed& feed);
  void fit_seeing(Queue& queue) const;
  /// How much further the tiles' drifts say that the field turned, or 0 if they leave that in doubt.
  double further_rotation(Queue& queue) const;
  void seek_correction(Queue& queue);
  std::optional<std::string> doubt_of_seeing(Queue& queue) const;
  bool is_light(Queue& queue) const;

  Device device_;
  SpeckleOptions options_;
  Aperture aperture_;
  Tiling tiling_;
  Slab slab_;
  SeeingModel described_, model_;
  NoiseModel noise_;
  SeeingMeter seeing_;
  Burst burst_;
  Mosaic mosaic_;
  DeviceArray narrow_frames_;
  std::optional<Burst> narrow_;
  std::optional<Mosaic> narrow_mosaic_;
  /// The rows of tiles, and of pixels, whose detail is held at once.
  int band_tile_rows_ = 0, band_rows_ = 0;
  float angle_ = 0;
  std::optional<TileReconstructor> reconstructor_;
};

}  // namespace opticl::speckle
