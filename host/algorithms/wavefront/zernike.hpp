#pragma once

#include <opticl/text.hpp>

#include "algorithms/wavefront/passes.hpp"
#include "algorithms/wavefront/records.hpp"

namespace opticl::wavefront {

/// Fits Noll's first terms to each frame's slopes, without the isolated and outlying ones.
class ZernikeFit {
 public:
  /// `scale` multiplies the slopes.
  ZernikeFit(const Device& device, const Frames& phases, int terms, double scale);

  int terms() const { return terms_; }
  /// `parts` are cells of the whole cube. Each of them gets its piston from the fit.
  void set_pupil(const Device& device, const Circle& circle, const std::vector<std::vector<int>>& parts);
  void enqueue(Queue& queue, const DeviceArray& slopes, const DeviceArray& phase) const;
  /// (frames, terms + 1): the terms, and the rms of the slopes that they leave. NaN where they cannot be told apart.
  const DeviceArray& table() const { return table_; }
  /// (frames, terms): their standard errors, taking all that they leave for noise.
  const DeviceArray& errors() const { return errors_; }

 private:
  Frames phases_;
  Grid grid_;
  int terms_;
  float scale_;
  /// The normal equations are summed in pieces, which many work-items can share.
  int piece_cells_, pieces_;
  Circle circle_{};
  int largest_part_ = 0;
  DeviceArray trusted_, products_, table_, errors_, design_, part_starts_, part_cells_;
  Kernel screen_, fill_design_, multiply_design_, solve_, evaluate_, level_parts_, conclude_;
};

/// (terms - 1, H, W, 4): the x and y slopes of Noll's terms 2 and on, NaN outside the circle, their values, and the
/// root of the cell's weight.
HostArray tabulate_zernike(const Device& device, int width, int height, const Circle& circle, int terms);
/// (2, H, W) float32: those of a sum of Noll's terms, from the first; 0 outside the circle.
HostArray slopes_of_terms(const Device& device, int width, int height, const Circle& circle, const Numbers& terms,
                          double scale);

}  // namespace opticl::wavefront
