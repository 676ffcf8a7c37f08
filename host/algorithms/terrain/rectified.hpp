#pragma once

#include "algorithms/stereo/matcher.hpp"
#include "algorithms/stereo/pictures.hpp"
#include "algorithms/stereo/ties.hpp"
#include "geometry/epipolar.hpp"

namespace opticl::stereo {

/// In the photographs' pixels: the mean squares of the vertical parallax, and of what its model leaves.
struct Parallax {
  double ties = 0, whole = 0, left = 0;
};

/// What stays on a device from one pair to the next.
struct Workspace {
  Workspace(const Device& device, PictureCache& cache) : pictures(device, cache) {}

  Pictures pictures;
  SharedVolumes volumes;
};

/// A pair, or a part of one, resampled on the device. All but `match` wait for it.
class Rectified {
 public:
  Rectified(Workspace& workspace, Epipolar epipolar, int border);

  const Device& device() const { return pictures_.device(); }
  const Epipolar& epipolar() const { return epipolar_; }
  Matches match(const MatcherOptions& options, MatchJob job = {}) const;
  /// Without those that only the edges of missing or saturated areas support.
  void drop_blank_rims(const Matches& matches) const;
  /// The confident matches among those that are `apart` pixels apart, as guesses.
  std::vector<Tie> confident(const Matches& matches, double least_confidence, int apart = 1) const;
  /// The confident matches with the least and the most disparity in each square.
  std::vector<Tie> extremes(const Matches& matches, double least_confidence, int square) const;
  std::vector<Tie> ties(const std::vector<Tie>& guesses, int along, int across) const;
  /// Fits a polynomial to the ties' parallax, and resamples the right picture if that is `least` pixels or more.
  Parallax straighten(const std::vector<Tie>& ties, int order, double least);
  DeviceArray colours(int side) const { return resampled(side, 3); }

 private:
  DeviceArray resampled(int side, int channels = 1) const;
  /// Runs a kernel of scout.cl, which gives so many matches for `each` square.
  std::vector<Tie> picked(const char* kernel, const Matches& matches, double least_confidence, int square,
                          int each) const;

  Pictures& pictures_;
  SharedVolumes& volumes_;
  Epipolar epipolar_;
  int border_;
  DeviceArray left_, right_;
};

/// About so many, evenly among them.
std::vector<Tie> thinned(const std::vector<Tie>& ties, std::size_t count);

}  // namespace opticl::stereo
