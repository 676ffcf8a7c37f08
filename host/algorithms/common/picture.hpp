#pragma once

#include <opticl/declaration.hpp>
#include <opticl/fail.hpp>

namespace opticl {

/// The axes of an (H, W[, C]) picture, by name.
struct PictureShape {
  explicit PictureShape(const ArraySpec& spec) {
    if (spec.rank() != 2 && (spec.rank() != 3 || spec.shape[2] > 4))
      refuse("a picture is (H, W) or (H, W, C) with up to 4 channels, and this is {}", to_string(spec.shape));
    height = spec.shape[0], width = spec.shape[1], channels = spec.rank() == 3 ? spec.shape[2] : 1;
    if (std::max(width, height) > 32768)
      refuse("a picture's sides may be up to 32768 pixels, and this is {} x {}", width, height);
  }
  int pixels() const { return width * height; }

  int height, width, channels;
};

inline Port picture_port(std::string name, std::string help) {
  return {.name = std::move(name),
          .kind = Kind::image,
          .help = std::move(help),
          .dtypes = {DType::uint8, DType::uint16, DType::float32},
          .check_shape = [](const ArraySpec& spec) { PictureShape{spec}; }};
}

}  // namespace opticl
