#pragma once

#include <opticl/fft.hpp>

#include "algorithms/speckle/layout.hpp"

namespace opticl::speckle {

/// Rises as sin^2 over `taper` of the tile at each end.
std::vector<float> window_of(int side, double taper);
/// The transform of `values`, over their sum.
std::vector<Complex> normalised_spectrum(const std::vector<float>& values);

/// The kernels' table of phasors.
DeviceArray put_turns(const Device& device);

/// Restoring sharpens the window too. One that tapers faster than this rings beside the limb where tiles meet.
constexpr double tile_taper = 0.375;
constexpr double hann_taper = 0.5;

/// A batch of square transforms with their buffers, one for each pair of frames of each tile.
struct Transforms {
  /// Plans them at the first call, since most bursts need none.
  void run(Queue& queue) const { plan().enqueue(queue, input, output); }

  int tiles, pairs, side;
  std::function<const FftPlan&()> plan;
  DeviceArray input, output;
};

/// With buffers of its own, or within those of a larger one.
Transforms plan_transforms(const Device& device, int tiles, int pairs, int side, FftBackend backend,
                           const Transforms* within = nullptr);

/// Cuts tiles from a burst, and keeps a band of their spectra. Where `transforms` are smaller than the tile, pixels are
/// summed in squares first, which is cheaper for a low band.
class TileSpectra {
 public:
  /// The detail is in halves, unless `floats`. Of the transforms' output, only the bins of `probes` can be relied on.
  TileSpectra(const Device& device, const Tiling& tiling, Transforms transforms, Band band, double taper,
              const std::vector<Bin>& probes = {}, bool floats = false);

  /// `shifts` has (x, y) for each slot of each tile.
  /// Frames are turned back, if the field turned by an `angle` in all.
  void enqueue(Queue& queue, const Detail& detail, Batch batch, const DeviceArray& shifts, float angle = 0) const;

  /// The same, for a caller that works out the moments itself.
  void enqueue_spectra(Queue& queue, const Detail& detail, Batch batch, const DeviceArray& shifts, float angle) const;

  Band band() const { return band_; }
  /// (tiles, slots, bins), and (tiles, bins) of Moments.
  const DeviceArray& spectra() const { return spectra_; }
  const DeviceArray& moments() const { return moments_; }

 private:
  void plan_cutting() const;
  void enqueue_held(Queue& queue, const Detail& detail, Batch batch, const DeviceArray& shifts) const;

  Device device_;
  Tiling tiling_;
  Transforms transforms_;
  Band band_;
  float window_sum_ = 0;
  Macros macros_;
  DeviceArray window_, leak_, spectra_, moments_, turns_, probes_;
  /// Only where the transforms are done inside a kernel.
  Kernel transform_, sum_;
  /// There, these wait for the first field that turns.
  mutable Kernel cut_, gather_, turn_;
};

/// Finds the shifts that align each frame with the sum of the others, from a low band of their spectra.
class Aligner {
 public:
  /// `transforms` are half the tile's size, and `radius` is the highest frequency used.
  Aligner(const Device& device, Transforms transforms, Band band, double radius);

  /// Adds to `shifts`, leaving their mean at zero. Notes how they spread in `tiles`, if there are any.
  void enqueue(Queue& queue, const DeviceArray& spectra, const DeviceArray& moments, const DeviceArray& selection,
               int count, const DeviceArray& shifts, const DeviceArray& tiles = {}, int first = 0) const;
  /// Of aligned frames: weighs the bins, and fills the two below.
  void rate(Queue& queue, const DeviceArray& spectra, const DeviceArray& moments, const DeviceArray& selection,
            int count) const;

  /// For each slot of each tile, its sharpness and its weight in the stack.
  const DeviceArray& ratings() const { return ratings_; }
  /// For each bin of each tile, the terms of the plain spectral ratio and of the steadied one.
  const DeviceArray& powers() const { return powers_; }

 private:
  void weigh(Queue& queue, const DeviceArray& moments, int count) const;

  Transforms transforms_;
  Band band_;
  float radius_;
  DeviceArray ratings_, powers_, turns_;
  Kernel weigh_, align_, cross_, find_peaks_, centre_, sharpness_, rate_, cohere_;
};

}  // namespace opticl::speckle
