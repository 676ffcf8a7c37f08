#pragma once

#include <opticl/algorithm.hpp>
#include <opticl/georeference.hpp>

namespace opticl {

/// The axes of a ([T,] H, W) array, by name.
struct Frames {
  /// Refuses other shapes, and sides beyond 32768.
  explicit Frames(const ArraySpec& spec);

  int pixels() const { return height * width; }
  /// `shape`, behind the frame axis if there is one.
  Shape each(Shape shape) const;

  bool cube = false;
  int count = 1;
  int height = 0;
  int width = 0;
};

Port frames_port(std::string name, std::string help);

/// The mean (H, W) of the calibration frames that a parameter gave, which must have the size of `frames`. Empty stays
/// empty.
HostArray master_frame(const HostArray& calibration, const Frames& frames, std::string_view parameter);

/// (dark, gain) for each pixel, or empty without either frame. The gain is NaN where the flat has almost no light.
HostArray correction_of(const Frames& frames, const HostArray& dark, const HostArray& flat);

/// " in 3 of 10 frames" for a cube, and otherwise nothing.
std::string in_frames(std::int64_t count, const Frames& frames);

/// A number for one frame, and a list for a cube.
Figure per_frame(const std::vector<double>& values, bool cube);

}  // namespace opticl
