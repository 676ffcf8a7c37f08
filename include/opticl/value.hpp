#pragma once

#include <opticl/raster.hpp>
#include <variant>

namespace opticl {

/// What goes with (N, 3) points.
struct PointCloud {
  /// (N, 3) float32, or empty.
  HostArray colours;
  /// x and y are measured from here, so that float32 can hold them.
  Xy origin{};
  std::string crs;
  /// (N) uint8 as LAS numbers them, or empty.
  HostArray classes;
};

/// What goes with the rows of a table.
struct Table {
  /// Otherwise a row that holds NaN is no row.
  bool keeps_every_row = false;
};

/// The bytes of a file that an algorithm wrote, and alone can read.
struct ModelFile {
  HostArray bytes;
};

/// Pictures of which an algorithm chooses one by its cards.
struct PictureLibrary {
  struct Picture {
    std::string name;
    Shape shape;
    Header cards;
    std::function<HostArray()> read;
  };

  std::vector<Picture> pictures;
  std::vector<std::filesystem::path> files;
};

/// What a parameter takes, and what an output or a pipeline's edge carries besides its array. Its Kind says which.
using Value = std::variant<std::monostate, std::string, HostArray, Raster, Scene, Training, StereoRig, PointCloud,
                           Table, ModelFile, ControlPoints, PictureLibrary>;

}  // namespace opticl
