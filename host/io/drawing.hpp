#pragma once

#include <array>
#include <opticl/array.hpp>

/// On pictures of (H, W) or (H, W, 3).
namespace opticl::io {

using Colour = std::array<std::uint8_t, 3>;

struct Box {
  int left, top, width, height;
};

/// The 256 colours of one of `colour_maps` other than grey.
std::vector<Colour> map_colours(const std::string& map);
/// Scales bytes into a box of the canvas, whose pixels each get the mean of what they cover. Grey may go on colour.
void paste(const HostArray& picture, const HostArray& canvas, Box box);
/// As much of the text as fits.
void write_caption(std::string_view text, const HostArray& canvas, Box box);
/// Bytes or 16-bit values, with one channel or three.
HostArray with_channels(const HostArray& picture, int channels);

}  // namespace opticl::io
