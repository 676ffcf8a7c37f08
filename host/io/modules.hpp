#pragma once

#include <opticl/georeference.hpp>

#include "io/file.hpp"

/// The parts that need large libraries. Each is a table of functions in a shared library beside this one.
namespace opticl::io {

/// The symbol opticl_<name> of libopticl-<name>.so. `needed` names what a build must have had to make it.
const void* load_module(const std::string& name, const std::string& needed);

struct PicturesModule {
  /// PNG, JPEG, BMP and the PPM family.
  Dataset (*read_picture)(const InputFile& file, const ReadOptions& options);
  /// Takes (H, W) or (H, W, 3), uint8 or uint16.
  void (*write_picture)(const Path& path, const std::string& extension, const HostArray& picture);
  /// Pictures to look at, all with one scale of brightness: (N, H, W[, 3]) of uint8, or of uint16 where the data have
  /// that scale and `keep_16_bits` is set.
  HostArray (*render)(const Output& output, bool keep_16_bits);
  /// All of an output on one picture.
  HostArray (*contact_sheet)(const Output& output, bool keep_16_bits);
};

struct GeoModule {
  std::string (*resolve_crs)(const std::string& text);
  void (*write_tiff)(const Path& path, const HostArray& raster, const Header& header);
  /// Empty if GDAL does not know the file.
  std::optional<Raster> (*open_raster)(const Path& path);
};

inline const PicturesModule& pictures() {
  static const void* const module = load_module("pictures", "OpenCV");
  return *static_cast<const PicturesModule*>(module);
}

inline const GeoModule& geo() {
  static const void* const module = load_module("geo", "GDAL (libgdal-dev)");
  return *static_cast<const GeoModule*>(module);
}

}  // namespace opticl::io
