#pragma once

#include <opticl/stereo.hpp>

namespace opticl::stereo {

/// A left pixel, its disparity, and how far down the right picture shows it.
struct Tie {
  int x = 0, y = 0;
  double disparity = 0, parallax = 0, correlation = 0;
};

/// Searches so far along and across the rows from each guess, in two float32 pictures of one size. Gives those that
/// match sharply. It waits for the device.
std::vector<Tie> find_ties(const Device& device, const DeviceArray& left, const DeviceArray& right,
                           const std::vector<Tie>& guesses, int along, int across);

/// Spread evenly over a picture.
std::vector<Tie> even_guesses(int width, int height, int each_way, double disparity);

}  // namespace opticl::stereo
